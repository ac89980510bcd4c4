"""Passing items through the models of a rewording."""

from collections.abc import Callable, Sequence
from functools import partial

from tertium.audit.items.item import AnyItem
from tertium.audit.kind import Kind
from tertium.audit.stages.text_sources import RewordingSource
from tertium.audit.translation.candidates import candidates_of, check_gives_candidates, most_faithful
from tertium.audit.translation.chat import ChatTranslator
from tertium.audit.translation.config import TranslatorModel
from tertium.audit.translation.translators import Translator, rewritten, translated
from tertium.models.loaded import LoadedModels

Load = Callable[[TranslatorModel], Translator]


def check_passes(rewording: RewordingSource, load: Load) -> None:
    """Raise, without loading weights, if a model cannot do its part."""
    for model, source, target in rewording.passes:
        load(model).check_direction(source, target)
    if rewording.choice:
        check_gives_candidates(load(rewording.passes[-1].model))


def through_passes(
    kind: Kind[AnyItem],
    items: Sequence[AnyItem],
    name: str,
    rewording: RewordingSource,
    load: Load,
    models: LoadedModels,
) -> list[AnyItem]:
    current, labels, choice = list(items), [], rewording.choice
    for number, (model, source, target) in enumerate(rewording.passes, 1):
        translator = load(model)
        labels.append(translator.label)
        if isinstance(translator, ChatTranslator) and source == target:
            current = rewritten(current, partial(translator.paraphrase, language=target, version=name))
        elif choice and number == len(rewording.passes):
            candidates = [
                kind.texts.combine(translations)
                for translations in candidates_of(current, translator, source, target, choice.candidates)
            ]
            embedder = choice.embedder and models.embedder(choice.embedder)
            originals = [item._replace(language=target) for item in items]
            current = most_faithful(originals, candidates, choice, kind.texts.checks, embedder)
        else:
            current = translated(current, translator, source, target)
    origin = ", then ".join(dict.fromkeys(labels))
    return [item._replace(variant=name, origin=origin or item.origin) for item in current]
