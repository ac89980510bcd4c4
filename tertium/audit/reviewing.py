"""Sheets for people: reviews of one language of an audit, and the samples that validate a study."""

from pathlib import Path

from tertium.audit.models import Models
from tertium.audit.plan import Plan
from tertium.audit.texts import Source, review_file
from tertium.errors import InputError, suggest
from tertium.items.item import ORIGINAL, Item, from_arrow
from tertium.store.output import Step
from tertium.studies import sheets
from tertium.studies.registry import STAGES, STUDIES
from tertium.studies.stage import Task
from tertium.translation.review_sheet import Imported, export_sheet, import_sheet


def send_out(plan: Plan, language: str, path: Path) -> int:
    source, step = _source(plan, language), _current(plan, Step("checked_items", language))
    items = [item for item in from_arrow(plan.output.read(step)) if item.variant == ORIGINAL]
    findings = [row for row in plan.output.read(step, "findings").to_pylist() if row["variant"] == ORIGINAL]
    return export_sheet(path, source, items, findings, language)


def take_back(plan: Plan, language: str, path: Path, encoding: str | None) -> Imported:
    return import_sheet(path, review_file(plan.audit, language), _source(plan, language), language, encoding)


def validation_sheet(plan: Plan, study: str, dataset: str | None, path: Path) -> tuple[int, str]:
    """Write the sheet, and return its number of rows and the question that it asks."""
    sheet = STUDIES[study].sheet if study in STUDIES and getattr(plan.audit, study) else None
    if sheet is None:
        choices = " or ".join(name for name, each in STUDIES.items() if each.sheet)
        raise InputError(f"The audit file has no study `{study}` with a sheet.\nChoose {choices}.")
    steps = plan.steps(*sheet.stages)
    names = STAGES[steps[0].asset].dimensions(plan.audit).get("dataset", [])
    if len(names) > 1 or (names and dataset):
        if dataset not in names:
            raise InputError(f"Say which source with --dataset.\n{suggest(dataset or '', names)}")
        steps = [step for step in steps if step.key == dataset]
    steps = [step for step in steps if plan.state(step).is_current] or [_current(plan, steps[0])]
    task = Task(plan.audit, "", Models(plan.output.cache), plan.locate, plan.output, steps)
    return sheets.export(path, sheet, task), sheet.question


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
