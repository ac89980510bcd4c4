"""Review sheets for one language of an audit."""

from pathlib import Path

from tertium.audit.plan import Plan
from tertium.audit.texts import Source, review_file
from tertium.errors import InputError
from tertium.items.item import ORIGINAL, Item, from_arrow
from tertium.store.output import Step
from tertium.translation.review import Imported, export_sheet, import_sheet


def send_out(plan: Plan, language: str, path: Path) -> int:
    if path.exists():
        raise InputError(
            f"{path} already exists, and may hold a reviewer's work.\nMove it, or give another name to --export."
        )
    source, step = _source(plan, language), _current(plan, Step("checked_items", language))
    items = [item for item in from_arrow(plan.output.read(step)) if item.variant == ORIGINAL]
    findings = [row for row in plan.output.read(step, "findings").to_pylist() if row["variant"] == ORIGINAL]
    return export_sheet(path, source, items, findings, language)


def take_back(plan: Plan, language: str, path: Path, encoding: str | None) -> Imported:
    return import_sheet(path, review_file(plan.audit, language), _source(plan, language), language, encoding)


def _source(plan: Plan, language: str) -> list[Item]:
    if language == plan.audit.source_language:
        raise InputError(f"{language} is the source language.\nReview a translation, or edit the source file itself.")
    source = Source(plan.output.read(_current(plan, Step("source_items"))))
    items = (item for dataset in plan.audit.datasets_in(language) for item in source.sampled(dataset) if item.has_pair)
    return list({(item.dataset, item.item_id): item for item in items}.values())


def _current(plan: Plan, step: Step) -> Step:
    if not plan.state(step).is_current:
        raise InputError(f"{step} is {plan.state(step).name}.\nUse `tertium run` first.")
    return step
