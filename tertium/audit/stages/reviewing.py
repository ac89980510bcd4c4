"""Sending one language of an audit to a reviewer, and taking the sheet back."""

from collections.abc import Sequence
from pathlib import Path

from tertium.audit.config import Audit
from tertium.audit.items.item import Item, from_arrow, is_complete
from tertium.audit.kind import Kind
from tertium.audit.stages.text_sources import review_file
from tertium.audit.stages.texts import Source
from tertium.audit.translation.review_sheet import Imported, export_sheet, import_sheet
from tertium.checks.tables import FINDINGS
from tertium.core.errors import InputError
from tertium.core.schema import ORIGINAL
from tertium.engine.plan import Plan
from tertium.store.output import Step


def export_review(plan: Plan[Audit], kinds: Sequence[Kind], language: str, path: Path) -> int:
    source, items, findings = _source(plan, kinds, language), [], []
    for kind in kinds:
        step = plan.require_current(Step(kind.asset("checked_items"), language))
        items += [item for item in from_arrow(kind.texts.item, plan.output.read(step)) if item.variant == ORIGINAL]
        findings += [row for row in plan.output.read(step, FINDINGS.name).to_pylist() if row["variant"] == ORIGINAL]
    return export_sheet(path, source, items, findings, language)


def import_review(
    plan: Plan[Audit], kinds: Sequence[Kind], language: str, path: Path, encoding: str | None
) -> Imported:
    return import_sheet(path, review_file(plan.audit, language), _source(plan, kinds, language), language, encoding)


def _source(plan: Plan[Audit], kinds: Sequence[Kind], language: str) -> list[Item]:
    if language == plan.audit.source_language:
        raise InputError(f"{language} is the source language.\nReview a translation, or edit the source file itself.")
    items = []
    for kind in kinds:
        source = Source(kind, plan.output.read(plan.require_current(Step(kind.asset("source_items")))))
        items += [item for dataset in kind.datasets(plan.audit, language) for item in source.sampled(dataset.name)]
    return list({(item.dataset, item.item_id): item for item in items if is_complete(item)}.values())
