"""Replies from a model in this process."""

import copy
import math
from collections.abc import Sequence
from functools import cache
from itertools import groupby
from typing import Any, Self

from transformers import StopStringCriteria

from tertium.core.errors import InputError
from tertium.models import migrations
from tertium.models.architectures import text_config
from tertium.models.chat_template import ChatTemplate
from tertium.models.devices import place
from tertium.models.generating import Generator, Sampling, overridden_settings
from tertium.models.loading import load_tokenizer, load_weights
from tertium.models.replies import LIKELIEST, Decoding, Keep, Limits, Prompt, Reply, turns_of
from tertium.models.resolving import ResolvedModel
from tertium.models.thoughts import is_mark


class LocalChat:
    left_out: frozenset[str] = frozenset()

    def __init__(self, model: ResolvedModel) -> None:
        self._model, self._placement = model, place(model.source, model.config)
        self.precision = self._placement.precision
        self.min_chunk = 32 if self._placement.device == "cpu" else 512
        self._tokenizer = tokenizer = load_tokenizer(model)
        self._pad: int = tokenizer.eos_token_id if tokenizer.pad_token_id is None else tokenizer.pad_token_id
        self._template = None if model.config.get("is_encoder_decoder") else ChatTemplate(tokenizer, model)
        self._window = text_config(model.config).get("max_position_embeddings") or math.inf
        self.opens_thoughts = bool(self._template and self._template.opens_thoughts)
        added = tokenizer.added_tokens_decoder
        self._marks = {i: token.content for i, token in added.items() if is_mark(token.content)}
        self._special_marks = {mark for i, mark in self._marks.items() if added[i].special}
        self._overrides_decoding = bool(overridden_settings(model))
        self._generator = cache(self._load_generator)  # shared with the copies that `under` makes

    def under(self, system: str) -> Self:
        if not self._template:
            raise InputError(
                f"{self._model.label} is an encoder-decoder model, which takes no system prompt.\nRemove it."
            )
        other = copy.copy(self)
        other._template = ChatTemplate(self._tokenizer, self._model, system)
        other.opens_thoughts = other._template.opens_thoughts
        return other

    def corrections(self, decoding: Decoding | None) -> list[str]:
        """Cache key marks that skip output which earlier releases got wrong. Without `decoding`, for prompts only."""
        return migrations.reply_marks(
            self._model.config,
            self._template,
            has_opening=bool(decoding and decoding.opening),
            special_marks=self._special_marks if decoding else (),
            overrides_decoding=bool(decoding) and self._overrides_decoding,
        )

    def _load_generator(self) -> Generator:
        network = load_weights(self._model, "causal" if self._template else "seq2seq", self._placement)
        return Generator(network, pad=self._pad, batch_tokens=self._placement.batch_tokens * 4)

    def answer(self, prompts: list[Prompt], limits: Limits, keep: Keep) -> list[Reply]:
        max_tokens, room, decoding, _, wants_first_tokens = limits
        if self.opens_thoughts:
            decoding = decoding._replace(opening="", closing="")
        opening = decoding.opening if self._template else ""
        inputs = self._inputs(prompts, max_tokens, opening)
        options: dict[str, Any] = {"num_beams": 1}
        if decoding.closing:  # `generate` cannot combine its own `stop_strings` with a custom loop
            options["stopping_criteria"] = [StopStringCriteria(self._tokenizer, decoding.closing)]
        if decoding.temperature:
            seeds = [decoding.seed_of(prompts[i]) for i in inputs]
            options["sampling"] = Sampling(decoding.temperature, decoding.top_p, seeds)
        rows = list(inputs.values())
        caps = [int(min(max_tokens + room, self._window - len(row))) for row in rows]
        options["likeliest"] = LIKELIEST * (wants_first_tokens and not opening and not self.opens_thoughts)
        replies = {}
        for i, (ids, cut, first) in zip(inputs, self._generator().generate(rows, caps, **options), strict=True):
            tokens = tuple((self._tokenizer.decode([token]), share) for token, share in first)
            replies[i] = Reply(opening + self._decoded(ids), cut, len(inputs[i]), len(ids), first_tokens=tokens)
        return [replies.get(i, Reply("", True, 0, 0)) for i in range(len(prompts))]

    def word_probabilities(self, prompts: list[Prompt], words: Sequence[str]) -> list[list[float] | None]:
        if self.opens_thoughts:
            raise InputError(f"{self._model.label} thinks before it answers.\nRead its written answer instead.")

        def first_tokens(word: str) -> list[int]:
            forms = (space + form for form in (word, word.capitalize(), word.upper()) for space in ("", " "))
            ids = {self._tokenizer.encode(form, add_special_tokens=False)[0] for form in forms}
            return sorted(i for i in ids if self._tokenizer.decode([i]).strip().casefold() == word)

        groups = [first_tokens(word) for word in words]
        if [] in groups:
            word = words[groups.index([])]
            raise InputError(f"{self._model.label} has no one token for `{word}`.\nRead its written answer instead.")
        inputs = self._inputs(prompts, 1)
        probabilities = self._generator().first_token_probabilities(list(inputs.values()), groups)
        by_prompt = dict(zip(inputs, probabilities, strict=True))
        return [by_prompt.get(i) for i in range(len(prompts))]

    def _decoded(self, ids: list[int]) -> str:
        """Without special tokens, but for those that mark thoughts."""
        runs = groupby(ids, self._marks.get)
        return "".join(mark or self._tokenizer.decode(list(run), skip_special_tokens=True) for mark, run in runs)

    def _inputs(self, prompts: list[Prompt], reply_tokens: int, opening: str = "") -> dict[int, list[int]]:
        """The tokens of the prompts that leave room for a reply. A prompt's text never becomes a special token."""
        if self._template:
            encoded = [self._template.prompt(prompt, opening) for prompt in prompts]
        else:
            encoded = self._tokenizer(["\n".join(turns_of(prompt)) for prompt in prompts], split_special_tokens=True)[
                "input_ids"
            ]
        return {i: ids for i, ids in enumerate(encoded) if len(ids) + reply_tokens <= self._window}
