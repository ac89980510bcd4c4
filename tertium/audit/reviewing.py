"""Sheets for people: reviews of one language of an audit, and the samples that validate a study."""

from pathlib import Path

from tertium.audit.plan import Plan
from tertium.audit.texts import Source, review_file
from tertium.errors import InputError, suggest
from tertium.items.item import ORIGINAL, Item, from_arrow
from tertium.store.output import Step
from tertium.studies import sheets
from tertium.studies.nli import validation as nli
from tertium.studies.stance import validation as stance
from tertium.tables.schema import to_pandas
from tertium.tables.studies.stance import STANCE_JUDGEMENTS
from tertium.translation.review import Imported, export_sheet, import_sheet


def send_out(plan: Plan, language: str, path: Path) -> int:
    _refuse_existing(path)
    source, step = _source(plan, language), _current(plan, Step("checked_items", language))
    items = [item for item in from_arrow(plan.output.read(step)) if item.variant == ORIGINAL]
    findings = [row for row in plan.output.read(step, "findings").to_pylist() if row["variant"] == ORIGINAL]
    return export_sheet(path, source, items, findings, language)


def take_back(plan: Plan, language: str, path: Path, encoding: str | None) -> Imported:
    return import_sheet(path, review_file(plan.audit, language), _source(plan, language), language, encoding)


def validation_sheet(plan: Plan, study: str, dataset: str | None, path: Path) -> tuple[int, str]:
    """Write the sheet, and return its number of rows and the question that it asks."""
    _refuse_existing(path)
    audit = plan.audit
    if study == "nli" and audit.nli:
        names = [source.name for source in audit.nli]
        if (dataset := dataset or (names[0] if len(names) == 1 else None)) not in names:
            raise InputError(f"Say which source with --dataset.\n{suggest(dataset or '', names)}")
        pairs = to_pandas(plan.output.read(_current(plan, Step("nli_pairs", part=dataset))))
        sample = nli.sample(pairs, audit.nli_settings.validation_premises, audit.seed)
        return sheets.export(path, sample, nli.SHOWN, nli.QUESTION), nli.QUESTION
    if study == "stance" and audit.stance:
        assets = ("stance_judgements", "stance_supplied")
        steps = plan.current(*assets) or [_current(plan, plan.steps(*assets)[0])]
        judged = to_pandas(STANCE_JUDGEMENTS.concat(map(plan.output.read, steps)))
        sample = stance.sample(judged, audit.stance.validation_scripts, audit.seed)
        return sheets.export(path, sample, stance.SHOWN, stance.QUESTION), stance.QUESTION
    raise InputError(f"The audit file has no study `{study}` with a sheet.\nChoose nli or stance.")


def _refuse_existing(path: Path) -> None:
    if path.exists():
        raise InputError(
            f"{path} already exists, and may hold a reviewer's work.\nMove it, or give another name to --export."
        )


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
