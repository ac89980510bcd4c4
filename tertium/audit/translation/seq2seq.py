"""Translation by a sequence-to-sequence model, a sentence at a time, since such models drop later sentences."""

from collections.abc import Iterable, Sequence
from functools import cached_property, reduce
from typing import NamedTuple

from tertium.audit.items.item import AnyItem, flagged, texts_of
from tertium.audit.translation.config import TranslatorModel
from tertium.audit.translation.ctranslate import CTranslate2, open_engine, overflows
from tertium.audit.translation.families import FAMILIES, Direction, UnsupportedLanguage, as_trained, detect_family
from tertium.core.errors import InputError
from tertium.core.languages import language_name
from tertium.core.text import clean, join, sentences
from tertium.models.devices import place
from tertium.models.generating import Generated, Generator, overridden_settings
from tertium.models.loading import load_tokenizer, load_weights
from tertium.models.migrations import T5_FLOAT16
from tertium.models.resolving import ResolvedModel
from tertium.store.cache import Cache
from tertium.store.sampling import made_up_mark

VERSION = 1
# The length cap in tokens, per source token plus a base. A longer translation is assumed to be looping.
_CAP_PER_TOKEN, _CAP_BASE = 3, 16


class Translated(NamedTuple):
    text: str
    fault: str | None


class Seq2SeqTranslator:
    def __init__(self, model: ResolvedModel, settings: TranslatorModel, cache: Cache) -> None:
        self.label = model.label + (f" in {settings.quantize}" if settings.quantize else "")
        self._model, self._settings, self._cache = model, settings, cache
        self._tokenizer = load_tokenizer(model)
        self._family = settings.family or detect_family(self._tokenizer, model)
        self._placement = place(settings, model.config)
        self._min_chunk = 128 if self._placement.device == "cpu" else 1024

    def check_direction(self, source: str, target: str) -> None:
        self._direction(source, target)

    def translate(self, items: Sequence[AnyItem], source: str, target: str) -> list[AnyItem]:
        return self.translate_candidates(items, source, target, 1)[0]

    def translate_candidates(
        self, items: Sequence[AnyItem], source: str, target: str, count: int
    ) -> list[list[AnyItem]]:
        """The items with their likeliest translations, then with the next likeliest, and so on."""
        slots, texts = items[0].fields.slots if items else None, (t for item in items for t in texts_of(item).values())
        versions = {text: slots.versions(text) if slots else [text] for text in texts}
        done = self.candidates(
            (version for text_versions in versions.values() for version in text_versions), source, target, count
        )

        def merged(text: str, rank: int) -> Translated:
            translations = [done[version][rank] for version in versions[text]]
            fault = next((translation.fault for translation in translations if translation.fault), None)
            return (
                Translated(slots.merged(text, [translation.text for translation in translations]), fault)
                if slots
                else translations[0]
            )

        def finish(item: AnyItem, rank: int) -> AnyItem:
            results = {field: merged(text, rank) for field, text in texts_of(item).items()}
            item = item._replace(**{field: result.text or None for field, result in results.items()})
            faults = [f"{field}: {result.fault}" for field, result in results.items() if result.fault]
            return flagged(item, "degenerate_text", faults[0]) if faults else item

        return [[finish(item, rank) for item in items] for rank in range(count)]

    def translate_texts(self, texts: Iterable[str], source: str, target: str) -> dict[str, Translated]:
        return {text: translations[0] for text, translations in self.candidates(texts, source, target, 1).items()}

    def candidates(self, texts: Iterable[str], source: str, target: str, count: int) -> dict[str, list[Translated]]:
        """`count` translations of each text, by beam search. The nth joins the nth likeliest of each sentence."""
        direction = self._direction(source, target)
        parts = {text: [as_trained(self._family, s) for s in sentences(text, source)] for text in dict.fromkeys(texts)}
        key = (self._model.identity, self._placement.precision, direction, VERSION, *overridden_settings(self._model))
        key += (T5_FLOAT16,) * overflows(self._model, self._placement)
        # Sorted, so that each chunk of the work holds sentences of similar length.
        distinct = sorted(
            {sentence for text_parts in parts.values() for sentence in text_parts}, key=lambda s: (-len(s), s)
        )

        def as_stored(translations: list[Translated]) -> list[str | None]:
            return [field for translation in translations for field in translation]

        stored = self._cache.within("translations", *key, *[count] * (count > 1)).results(
            distinct,
            lambda chunk: [as_stored(translations) for translations in self._run(chunk, direction, count)],
            description=f"Translating {source} to {target}",
            least=self._min_chunk,
            stand_in=lambda sentence, _: [f"{made_up_mark(target)} {sentence}", None] * count,
        )
        done = {sentence: list(map(Translated, fields[::2], fields[1::2])) for sentence, fields in stored.items()}
        # T5's tokenizer writes the id 2 for what it lacks. In MADLAD's vocabulary that is the end token.
        unknown = {self._tokenizer.unk_token_id, self._tokenizer.eos_token_id}
        for sentence, ids in zip(distinct, self._encode(distinct), strict=True):
            if unknown & set(ids):
                fault = "the translator's vocabulary lacks part of the source"
                done[sentence] = [translation._replace(fault=fault) for translation in done[sentence]]

        def joined(results: list[Translated]) -> Translated:
            fault = next((result.fault for result in results if result.fault), None)
            return Translated(reduce(join, (result.text for result in results), ""), fault)

        return {
            text: [joined([done[s][n] for s in text_parts]) for n in range(count)] for text, text_parts in parts.items()
        }

    def _direction(self, source: str, target: str) -> Direction:
        try:
            return FAMILIES[self._family](self._tokenizer, self._model, source, target)
        except UnsupportedLanguage as error:
            raise InputError(
                f"{self.label} cannot translate {language_name(source)} to {language_name(target)} "
                f"({source} to {target}): {error}.\nSupply the translation as a file, or choose another model: under "
                "[translator] or [translator.languages.CODE], or as a rewording's `model` or `back_model`."
            ) from None

    @cached_property
    def _engine(self) -> CTranslate2 | Generator:
        if engine := open_engine(self._model, self._placement):
            return engine
        if self._placement.quantize == "int8":
            raise InputError(f'quantize = "int8" needs CTranslate2, which cannot run {self.label} here.\nRemove it.')
        return Generator(
            load_weights(self._model, "seq2seq", self._placement),
            pad=self._tokenizer.pad_token_id,
            batch_tokens=self._placement.batch_tokens * 2,
        )

    def _encode(self, texts: list[str]) -> list[list[int]]:
        return self._tokenizer(texts, add_special_tokens=False, split_special_tokens=True)["input_ids"] if texts else []

    def _run(self, texts: list[str], direction: Direction, count: int) -> list[list[Translated]]:
        """The `count` likeliest translations of each text."""
        config = self._model.config
        window = config.get("max_position_embeddings") or config.get("n_positions") or 512
        encoded = self._encode(texts)
        prompts = {i: [*direction.prefix, *ids, self._tokenizer.eos_token_id] for i, ids in enumerate(encoded)}
        prompts = {i: prompt for i, prompt in prompts.items() if len(prompt) <= window}
        max_tokens = min(self._settings.max_new_tokens, window - 1)
        outputs = self._engine.generate(
            list(prompts.values()),
            [min(_CAP_PER_TOKEN * len(encoded[i]) + _CAP_BASE, max_tokens) for i in prompts],
            num_beams=max(self._settings.beams, count),
            num_return_sequences=count,
            forced_bos_token_id=direction.forced_first,
        )
        results = [[Translated("", f"a sentence is longer than the translator's {window} tokens")] * count] * len(texts)
        for row, index in enumerate(prompts):
            results[index] = [self._decoded(output, direction) for output in outputs[row * count : (row + 1) * count]]
        return results

    def _decoded(self, output: Generated, direction: Direction) -> Translated:
        ids = output.ids[direction.forced_first is not None :]
        text = clean(self._tokenizer.decode(ids, skip_special_tokens=True))
        faults = {
            "the translator wrote an unknown token": self._tokenizer.unk_token_id in ids,
            "the translation was cut at the length cap": output.cut,
            "the translator wrote nothing for a sentence": not text,
        }
        return Translated(text, next((fault for fault, applies in faults.items() if applies), None))
