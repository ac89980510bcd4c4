"""The stages that make text: the source items, their translations, and rewordings."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Generic

import pyarrow as pa

from tertium.audit.config import Audit
from tertium.audit.items.item import AnyItem, Item, from_arrow, is_complete, texts_of, with_default_labels
from tertium.audit.kind import LANGUAGES_JOB, SOURCE_JOB, Kind
from tertium.audit.stages.defining import by_language, stage_of
from tertium.audit.stages.rewording import check_passes, through_passes
from tertium.audit.stages.text_sources import RewordingSources, TextFiles, TextSources, review_setting, text_sources
from tertium.audit.translation.config import TranslatorModel
from tertium.audit.translation.review import Reviews
from tertium.audit.translation.translators import load_translator
from tertium.core.errors import InputError
from tertium.core.languages import language_name
from tertium.core.schema import ORIGINAL, Schema, flag
from tertium.core.text import fold
from tertium.engine.inputs import Flattened
from tertium.engine.stage import Stage
from tertium.engine.task import StageResult, Task
from tertium.store.output import Step

_MOST_COPIED = 0.5


class Source(Generic[AnyItem]):
    """A kind's `source_items` partition, by dataset."""

    def __init__(self, kind: Kind[AnyItem], table: pa.Table) -> None:
        self._rows = list(zip(from_arrow(kind.texts.item, table), table["sampled"].to_pylist(), strict=True))
        self.datasets = list(dict.fromkeys(item.dataset for item, _ in self._rows))

    @classmethod
    def upstream_of(cls, kind: Kind[AnyItem], task: Task) -> "Source[AnyItem]":
        return cls(kind, task.table(source_table(kind), task.parts(kind.asset("source_items"))))

    def sampled(self, dataset: str) -> list[AnyItem]:
        return [item for item, kept in self._rows if kept and item.dataset == dataset]

    def unsampled(self, dataset: str) -> list[AnyItem]:
        return [item for item, kept in self._rows if not kept and item.dataset == dataset]

    def within_sample(self, dataset: str, items: Sequence[AnyItem]) -> list[AnyItem]:
        """Drop the items that `limit` leaves out. An id that the source lacks stays, to be flagged."""
        left_out = {item.item_id for item in self.unsampled(dataset)}
        return [item for item in items if item.item_id not in left_out]


def source_table(kind: Kind) -> Schema:
    columns = kind.texts.item.fields.table.columns | {"sampled": flag("Whether the dataset's `limit` keeps the item.")}
    return Schema("source_items", "An item of a dataset in the source language, sampled or not.", **columns)


def upstream_items(kind: Kind[AnyItem], task: Task, *assets: str) -> list[AnyItem]:
    return from_arrow(kind.texts.item, task.table(kind.texts.item.fields.table, task.parts(*map(kind.asset, assets))))


def items_result(kind: Kind, items: Iterable[Item]) -> StageResult:
    return StageResult({kind.texts.item.fields.table.name: [item._asdict() for item in items]})


def sampled_source(files: TextFiles, limit: int | None, seed: int) -> tuple[list[Any], set[str]]:
    """All the source's items, and the ids of those that the limit keeps."""
    items = [with_default_labels(item) for item in files.read_originals()]
    return items, files.kind.texts.sample(items, limit, seed)


def _source_items(kind: Kind, task: Task) -> StageResult:
    """One row per item of each dataset, in the source language."""
    read = [
        sampled_source(settings["files"], settings["limit"], task.settings.seed)
        for settings in task.settings.datasets.values()
    ]
    kind.texts.check_source(task, [item for items, _ in read for item in items])
    rows = [item._asdict() | {"sampled": item.item_id in sample} for items, sample in read for item in items]
    return StageResult({"source_items": rows})


def _source_settings(kind: Kind, audit: Audit, step: Step) -> dict[str, Any]:
    datasets = {
        d.name: Flattened(files=TextSources(kind, audit, d).source, limit=d.limit) for d in kind.datasets(audit)
    }
    return {"datasets": datasets} | kind.texts.settings(kind, audit)


def _translations(kind: Kind, task: Task) -> StageResult:
    """One row per item and translation in this language: supplied or made by a model, and corrected by reviews."""
    source, items = Source.upstream_of(kind, task), []
    if task.language == task.settings.source_language:
        return items_result(kind, (item for dataset in source.datasets for item in source.sampled(dataset)))
    reviews = Reviews.read(*task.settings.get("review", ()))
    for dataset, origin in task.settings.datasets.items():
        first = _translated(kind, task, source, dataset, origin)
        items += _with_terms_of(first, reviews.corrected(source.sampled(dataset), first, task.language))
        earlier = {"the first translation": first}
        for variant, other in task.settings.further.get(dataset, {}).items():
            further = [item._replace(variant=variant) for item in _translated(kind, task, source, dataset, other)]
            _refuse_copy(further, earlier, f"{variant} of {dataset} in {language_name(task.language)}")
            earlier[variant] = further
            items += further
    return items_result(kind, items)


def _translated(kind: Kind, task: Task, source: Source, dataset: str, origin: TextFiles | TranslatorModel) -> list[Any]:
    if isinstance(origin, TextFiles):
        return source.within_sample(dataset, origin.read_originals())
    return kind.texts.translate(task, source.sampled(dataset), load_translator(task, origin))


def _refuse_copy(items: Sequence[Item], earlier: Mapping[str, Sequence[Item]], place: str) -> None:
    """Two copies of one translation agree, which would pass for evidence that the translator makes no difference."""

    def texts(version: Sequence[Item]) -> dict[str, list[str]]:
        return {item.item_id: list(map(fold, texts_of(item).values())) for item in version if is_complete(item)}

    new = texts(items)
    for name, others in ((name, texts(version)) for name, version in earlier.items()):
        same = [new[item_id] == others[item_id] for item_id in new.keys() & others.keys()]
        if sum(same) > _MOST_COPIED * len(same):
            raise InputError(
                f"{place} has the same words as {name} in {sum(same):,} of {len(same):,} items, so the two are not "
                "independent.\nRemove it, or use another translator."
            )


def _translation_settings(kind: Kind, audit: Audit, step: Step) -> dict[str, Any]:
    settings: dict[str, Any] = {"source_language": audit.source_language}
    if (language := step.language or "") == audit.source_language:
        return settings
    sources = text_sources(kind, audit, language)
    datasets = {name: origin.translation(language) for name, origin in sources.items()}
    further = {
        name: by_variant for name, origin in sources.items() if (by_variant := origin.further_translations(language))
    }
    return (
        settings
        | {"datasets": datasets, "further": further}
        | review_setting(audit, language)
        | kind.texts.settings(kind, audit)
    )


def _try_translations(task: Task, audit: Audit) -> None:
    Reviews.read(*task.settings.get("review", ()))
    further = (origin for by_variant in task.settings.get("further", {}).values() for origin in by_variant.values())
    for origin in (*task.settings.get("datasets", {}).values(), *further):
        if isinstance(origin, TextFiles):
            origin.read_originals()
        else:
            load_translator(task, origin).check_direction(audit.source_language, task.language)


def _rewordings(kind: Kind, task: Task) -> StageResult:
    """One row per item and rewording within this language."""
    source, items = Source.upstream_of(kind, task), []
    originals = [item for item in upstream_items(kind, task, "translations") if item.variant == ORIGINAL]
    for dataset, sources in task.settings.datasets.items():
        items += _reworded(
            kind, task, source, dataset, sources, [item for item in originals if item.dataset == dataset]
        )
    return items_result(kind, items)


def _reworded(
    kind: Kind, task: Task, source: Source, dataset: str, sources: RewordingSources, originals: list[Any]
) -> list[Any]:
    supplied = sources.supplied.read() if sources.supplied else []
    items = source.within_sample(dataset, [item for item in supplied if item.variant != ORIGINAL])
    if taken := sources.made.keys() & {item.variant for item in items}:
        raise InputError(
            f"The dataset {dataset} already has a variant `{min(taken)}`.\nGive the rewording another name."
        )
    for name, rewording in sources.made.items():
        reworded, files, of = originals, rewording.files, rewording.of
        if files:
            # A file gives its rows of this variant, or all its rows if it has none of that name.
            rows = files.read()
            reworded = source.within_sample(dataset, [item for item in rows if item.variant == name] or rows)
        elif of:
            # Made again from the cache, since Dagster lets no partition depend on another of its own asset.
            earlier = _reworded(kind, task, source, dataset, of[1], source.sampled(dataset))
            reworded = [item for item in earlier if item.variant == of[0]]
        reworded = through_passes(kind, reworded, name, rewording, partial(load_translator, task), task.models)
        has_terms = files and any(getattr(item, term) for item in reworded for term in item.fields.terms)
        items += reworded if has_terms else _with_terms_of(originals, reworded)
    return items


def _rewording_settings(kind: Kind, audit: Audit, step: Step) -> dict[str, Any]:
    sources = text_sources(kind, audit, step.language)
    return {"datasets": {name: origin.rewordings(step.language or "") for name, origin in sources.items()}}


def _try_rewordings(task: Task, audit: Audit) -> None:
    for rewording in (entry for sources in task.settings.datasets.values() for entry in sources.made.values()):
        if rewording.files:
            rewording.files.read()
        check_passes(rewording, partial(load_translator, task))


def _with_terms_of(originals: Sequence[Item], items: Sequence[AnyItem]) -> list[AnyItem]:
    by_id = {item.item_id: item for item in originals}
    return [
        item._replace(**{name: getattr(by_id.get(item.item_id), name, None) for name in item.fields.terms})
        for item in items
    ]


def text_stages(kind: Kind) -> list[Stage]:
    table, source = kind.texts.item.fields.table, kind.asset("source_items")
    per_language: dict[str, Any] = {"job": LANGUAGES_JOB, "dimensions": by_language, "uses_model": True, "version": 2}
    return [
        stage_of(
            kind,
            "source_items",
            _source_items,
            source_table(kind),
            settings=partial(_source_settings, kind),
            shared_settings=lambda audit: {"language": audit.source_language, "seed": audit.seed},
            job=SOURCE_JOB,
            preflight=lambda task, audit: _source_items(kind, task),
            version=4,
        ),
        stage_of(
            kind,
            "translations",
            _translations,
            table,
            settings=partial(_translation_settings, kind),
            after=[source],
            preflight=_try_translations,
            **per_language,
        ),
        stage_of(
            kind,
            "rewordings",
            _rewordings,
            table,
            settings=partial(_rewording_settings, kind),
            after=[source, kind.asset("translations")],
            preflight=_try_rewordings,
            **per_language,
        ),
    ]
