"""The stages that check text."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from tertium.audit.checking.grading import Checked, check_items, decided_checks
from tertium.audit.checking.subject import REWORDING, SOURCE, TRANSLATION, Subject
from tertium.audit.config import Audit
from tertium.audit.items.item import Item, from_arrow
from tertium.audit.kind import LANGUAGES_JOB, SOURCE_JOB, Kind
from tertium.audit.stages.defining import by_language, stage_of
from tertium.audit.stages.text_sources import TextSources, review_setting
from tertium.audit.stages.texts import Source, upstream_items
from tertium.audit.translation.review import Reviews
from tertium.checks.expectations import check_expectations
from tertium.checks.gate import blocked_datasets
from tertium.core.errors import InputError
from tertium.core.schema import ORIGINAL, Row, Schema, is_rewording
from tertium.core.settings import picked
from tertium.engine.stage import Stage
from tertium.engine.task import StageResult, Task
from tertium.models.chat import Chat
from tertium.store.output import Step


def _checked_source(kind: Kind, task: Task) -> StageResult:
    """One row per sampled source item, flagged by the checks at ingestion."""
    source, checked = Source.upstream_of(kind, task), Checked()
    for dataset in source.datasets:
        subject = Subject(dataset, task.settings.source_language, source.sampled(dataset), task.settings, None)
        checked.add(check_items(subject, kind.texts.checks))
    return StageResult({kind.texts.table.name: checked.items}, checked)


def _checked_items(kind: Kind, task: Task) -> StageResult:
    """One row per item and wording in this language, with its quality and whether it may be scored."""
    source, [source_step] = Source.upstream_of(kind, task), task.parts(kind.asset("checked_source"))
    source_rows, source_blocked = task.table(kind.texts.table, [source_step]).to_pylist(), task.blocked(source_step)
    wordings: dict[str, dict[str, list[Item]]] = defaultdict(lambda: defaultdict(list))
    for item in upstream_items(kind, task, "translations", "rewordings"):
        wordings[item.dataset][item.variant].append(item)
    all_checked, blocked = Checked(), {}
    for dataset, _ in task.settings.made_by_model:
        rows = [row for row in source_rows if row["dataset"] == dataset]
        checked = _check_dataset(kind, task, dataset, source, rows, wordings[dataset])
        if dataset in source_blocked:
            blocked[dataset] = f"In the source, {source_blocked[dataset]}"
        if dataset in blocked | blocked_datasets(checked.gates):
            checked.items = [row | {"usable": False} for row in checked.items]
        all_checked.add(checked)
    return StageResult({kind.texts.table.name: all_checked.items}, all_checked, blocked)


def _check_dataset(
    kind: Kind, task: Task, dataset: str, source: Source, source_rows: list[Row], wordings: dict[str, list[Item]]
) -> Checked:
    settings, language, chat = task.settings, task.language, _judge(task)
    by_model, is_source = dict(settings.made_by_model)[dataset], language == settings.source_language
    embedder = task.models.embedder(settings.embedder) if settings.get("embedder") else None
    subject = Subject(dataset, language, wordings[ORIGINAL], settings, embedder)
    if is_source:
        checked = Checked(items=list(source_rows))
    else:
        subject = replace(
            subject,
            reference=source.sampled(dataset),
            reference_language=settings.source_language,
            unsampled=source.unsampled(dataset),
            supplied=ORIGINAL not in by_model,
        )
        reviews = Reviews.read(*settings.get("review", ()))
        ratings = {item.item_id: rating for ref, item in subject.pairs if (rating := reviews.rating(ref, item))}
        checked = check_items(subject, kind.texts.checks, excused=_lost(source_rows), ratings=ratings, chat=chat)

    originals, lost = from_arrow(kind.texts.item, kind.texts.table.arrow(checked.items)), _lost(checked.items)
    for variant in [name for name in wordings if name != ORIGINAL and not is_rewording(name)]:
        if is_source:
            raise InputError(f"{dataset} has the variant `{variant}` in its source language.\nGive it another name.")
        further = replace(subject, variant=variant, items=wordings[variant], supplied=variant not in by_model)
        checked.add(check_items(further, kind.texts.checks, excused=_lost(source_rows), chat=chat))
    for variant in filter(is_rewording, wordings):
        reworded = replace(
            subject,
            variant=variant,
            items=wordings[variant],
            reference=originals,
            reference_language=language,
            unsampled=source.unsampled(dataset) if is_source else (),
            supplied=variant not in by_model,
        )
        result = check_items(reworded, kind.texts.checks, excused=lost, chat=chat)
        result.items = [row | {"usable": row["usable"] and row["item_id"] not in lost} for row in result.items]
        checked.add(result)
    return checked


def _lost(rows: Sequence[Row]) -> set[str]:
    return {row["item_id"] for row in rows if row["quality"] == "lost"}


def _judge(task: Task) -> Chat | None:
    """Load the judge without releasing the embedder, since the checks alternate between the two."""
    return task.models.chat(task.resolve_model(judge), alone=False) if (judge := task.settings.get("judge")) else None


def _item_settings(kind: Kind, audit: Audit, step: Step) -> dict[str, Any]:
    language, checks = step.language or "", audit.checks
    has_reference, made_by_model = language != audit.source_language, []
    for dataset in kind.datasets(audit, language):
        sources, rewordings = TextSources(kind, audit, dataset), audit.rewordings_in(language, dataset)
        variants = [ORIGINAL] * (not sources.supplied(language)) + [
            rewording.name for rewording in rewordings if not rewording.path
        ]
        variants += [
            translation.variant for translation in audit.translations_in(language, dataset) if translation.model
        ]
        made_by_model.append((dataset.name, variants))
        has_reference = has_reference or bool(rewordings) or any(v != ORIGINAL for _, v in sources.contents.wordings)
    settings: dict[str, Any] = {"source_language": audit.source_language, "made_by_model": made_by_model}
    if has_reference and checks.judge:
        settings["judge"] = checks.judge
    if has_reference and any(
        item_check.needs_embedder and item_check.check.name not in checks.off for item_check in kind.texts.checks
    ):
        settings["embedder"] = audit.embedder
    return settings | review_setting(audit, language)


def checking_stages(kind: Kind) -> list[Stage]:
    def preflight(task: Task, audit: Audit) -> None:
        check_expectations(task.settings, kind.texts.item.fields.table.columns)
        if judge := _judge(task):
            _ = judge.precision

    items = kind.texts.table
    shared: dict[str, Any] = {"expectations_on": items.name, "preflight": preflight}
    return [
        stage_of(
            kind,
            "checked_source",
            _checked_source,
            Schema(items.name, "A sampled source item. `checked_items` publishes it.", **items.columns),
            settings=lambda audit, step: picked(audit, "source_language"),
            shared_settings=lambda audit: picked(audit.checks, "language_margin"),
            after=[kind.asset("source_items")],
            checks=decided_checks(kind.texts.checks, SOURCE),
            job=SOURCE_JOB,
            version=2,
            **shared,
        ),
        stage_of(
            kind,
            "checked_items",
            _checked_items,
            items,
            settings=partial(_item_settings, kind),
            shared_settings=lambda audit: audit.checks.thresholds,
            dimensions=by_language,
            after=[kind.asset(name) for name in ("source_items", "checked_source", "translations", "rewordings")],
            checks=decided_checks(kind.texts.checks, TRANSLATION, REWORDING),
            job=LANGUAGES_JOB,
            uses_model=True,
            version=4,
            **shared,
        ),
    ]
