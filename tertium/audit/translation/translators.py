"""The common interface of seq2seq and chat translators."""

from collections.abc import Callable, Sequence
from typing import Protocol

from tertium.audit.items.item import AnyItem, flagged, is_complete, texts_of
from tertium.audit.translation.chat import ChatTranslator
from tertium.audit.translation.config import TranslatorModel
from tertium.core.hashing import digest
from tertium.core.text import BLANK
from tertium.engine.task import Task
from tertium.models.resolving import resolve_model
from tertium.store.cache import Cache


class Translator(Protocol):
    label: str

    def check_direction(self, source: str, target: str) -> None:
        """Raise, without loading weights, if the model cannot translate in this direction."""
        ...

    def translate(self, items: Sequence[AnyItem], source: str, target: str) -> list[AnyItem]:
        """The items with their texts replaced. A failed item has a `problem` and does not keep its old texts."""
        ...


def load_translator(task: Task, settings: TranslatorModel) -> Translator:
    role = ("translator", digest(task.resolve_model(settings).identity))
    return task.models.hold(role, None, lambda: open_translator(settings, task.models.cache))


def open_translator(settings: TranslatorModel, cache: Cache) -> Translator:
    model = resolve_model(settings)
    if settings.chats(model.config):
        return ChatTranslator(model, settings, cache)
    from tertium.audit.translation.seq2seq import Seq2SeqTranslator

    return Seq2SeqTranslator(model, settings, cache)


def rewritten(
    items: Sequence[AnyItem], rewrite: Callable[[list[AnyItem]], list[AnyItem]], **labels: str
) -> list[AnyItem]:
    """Pass items through a model and relabel them. A faulty item skips the model, and comes out empty and flagged."""

    def fault(item: AnyItem) -> tuple[str, str] | None:
        if item.problem:
            return item.problem, item.problem_detail or ""
        if not is_complete(item):
            return "empty_text", "the text that it would be made from is empty"
        if any(BLANK in text for text in texts_of(item).values()):
            return "degenerate_text", f"the text that it would be made from has an unfilled {BLANK}"
        return None

    faults = [fault(item) for item in items]
    results = iter(rewrite([item for item, problem in zip(items, faults, strict=True) if not problem]))
    outputs = (
        flagged(item._replace(**dict.fromkeys(texts_of(item))), *problem) if problem else next(results)
        for item, problem in zip(items, faults, strict=True)
    )
    return [item._replace(**dict.fromkeys(item.fields.derived), **labels) for item in outputs]


def translated(items: Sequence[AnyItem], translator: Translator, source: str, target: str) -> list[AnyItem]:
    return rewritten(
        items, lambda valid: translator.translate(valid, source, target), language=target, origin=translator.label
    )
