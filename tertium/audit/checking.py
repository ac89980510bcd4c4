"""The stages that check text, and the one that scores what passed."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import pyarrow as pa

from tertium import tables
from tertium.audit import supply
from tertium.audit.models import Models
from tertium.audit.texts import Source, review_file
from tertium.config.audit import Audit, Dataset
from tertium.items.item import ORIGINAL, Item, from_arrow
from tertium.models.chat import Chat
from tertium.models.locating import Located, locate
from tertium.quality.gate import Outcome, Row
from tertium.quality.items import Checked, check_items
from tertium.quality.scores import check_scores
from tertium.quality.subject import Subject
from tertium.store.partition import VALIDATIONS, Partition
from tertium.tables.schema import Schema, text
from tertium.translation.review import Reviews

MODELS = Schema(
    "models", "An audited model.", {"model": text("Its name."), "identity": text("All that its scores depend on.")}
)


def with_outcome(partition: Partition, outcome: Outcome) -> Partition:
    partition.blocked = blocked_datasets(outcome.gates) | partition.blocked
    results = [{"result": json.dumps(validation.result)} for validation in outcome.validations]
    return (
        partition.beside(tables.FINDINGS, outcome.findings)
        .beside(tables.GATES, outcome.gates)
        .beside(VALIDATIONS, results)
    )


def blocked_datasets(gates: Iterable[Row]) -> dict[str, str]:
    """The first reason for each blocked dataset. A blocked rewording takes only itself out."""
    blocking = [gate for gate in gates if gate["outcome"] == "blocked" and gate["variant"] == ORIGINAL]
    return {gate["dataset"]: gate["detail"] for gate in reversed(blocking)}


def checked_source(audit: Audit, source_table: pa.Table, models: Models) -> Partition:
    source, all_checked = Source(source_table), Checked()
    for dataset in audit.datasets:
        subject = Subject(
            dataset.name, audit.source_language, source.sampled(dataset), audit.checks, models.embedder(audit.embedder)
        )
        all_checked.add(check_items(subject))
    return with_outcome(Partition.of(tables.ITEMS, all_checked.items), all_checked)


def checked_items(
    audit: Audit,
    language: str,
    models: Models,
    *,
    source_table: pa.Table,
    source_checked: pa.Table,
    source_blocked: dict[str, str],
    translations: pa.Table,
    rewordings: pa.Table,
) -> Partition:
    source, source_rows, all_checked = Source(source_table), source_checked.to_pylist(), Checked()
    wordings: dict[str, dict[str, list[Item]]] = defaultdict(lambda: defaultdict(list))
    for item in (*from_arrow(translations), *from_arrow(rewordings)):
        wordings[item.dataset][item.variant].append(item)
    blocked = {}
    for dataset in audit.datasets_in(language):
        rows = [row for row in source_rows if row["dataset"] == dataset.name]
        checked = _check_dataset(audit, dataset, language, source, rows, wordings[dataset.name], models)
        if dataset.name in source_blocked:
            blocked[dataset.name] = f"In the source, {source_blocked[dataset.name]}"
        if dataset.name in blocked | blocked_datasets(checked.gates):
            checked.items = [row | {"usable": False} for row in checked.items]
        all_checked.add(checked)
    return with_outcome(replace(Partition.of(tables.ITEMS, all_checked.items), blocked=blocked), all_checked)


def _check_dataset(
    audit: Audit,
    dataset: Dataset,
    language: str,
    source: Source,
    source_rows: list[Row],
    wordings: dict[str, list[Item]],
    models: Models,
) -> Checked:
    chat = Chat(locate(audit.checks.judge), models.cache) if audit.checks.judge else None
    subject = Subject(dataset.name, language, wordings[ORIGINAL], audit.checks, models.embedder(audit.embedder))
    if language == audit.source_language:
        checked = Checked(items=list(source_rows))
    else:
        subject = replace(
            subject,
            reference=source.sampled(dataset),
            reference_language=audit.source_language,
            unsampled=source.unsampled(dataset),
            supplied=supply.supplied_files(audit, dataset, language) is not None,
        )
        reviews = Reviews.read(review_file(audit, language))
        ratings = {item.item_id: rating for ref, item in subject.pairs if (rating := reviews.rating(ref, item))}
        checked = check_items(subject, excused=_lost(source_rows), ratings=ratings, chat=chat)

    originals, lost = [Item(*(row[name] for name in Item._fields)) for row in checked.items], _lost(checked.items)
    by_model = {rewording.name for rewording in audit.rewordings_in(language, dataset) if not rewording.path}
    for variant in [name for name in wordings if name != ORIGINAL]:
        reworded = replace(
            subject,
            variant=variant,
            items=wordings[variant],
            reference=originals,
            reference_language=language,
            unsampled=source.unsampled(dataset) if language == audit.source_language else (),
            supplied=variant not in by_model,
        )
        result = check_items(reworded, excused=lost, chat=chat)
        result.items = [row | {"usable": row["usable"] and row["item_id"] not in lost} for row in result.items]
        checked.add(result)
    return checked


def _lost(rows: Sequence[Row]) -> set[str]:
    return {row["item_id"] for row in rows if row["quality"] == "lost"}


def model_version(name: str, identity: dict[str, object]) -> Partition:
    return Partition.of(MODELS, [{"model": name, "identity": json.dumps(identity, sort_keys=True)}])


def scores(
    audit: Audit, name: str, model: Located, language: str, checked: pa.Table, blocked: dict[str, str], models: Models
) -> Partition:
    """Only usable items are scored. None of a blocked dataset is, so a blocked language loads no model."""
    usable = checked.filter(checked["usable"])
    rows: list[Row] = []
    if len(usable):
        scorer = models.scorer(audit.model(name), model)
        rows = scorer.score(
            from_arrow(usable), language=language, probe_items=audit.statistics.probe_items, seed=audit.seed
        )
        rows = [row | {"quality": quality} for row, quality in zip(rows, usable["quality"].to_pylist(), strict=True)]
    outcome = check_scores(rows, audit.checks)
    return with_outcome(replace(Partition.of(tables.SCORES, rows), blocked=dict(blocked)), outcome)
