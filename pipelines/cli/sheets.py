"""The commands that send sheets to people, and take them back."""

from pathlib import Path
from typing import Annotated

import typer

from tertium.core.errors import InputError

from .finding import AUDIT_FILE, AuditFile, plan_of


def review(
    language: Annotated[str, typer.Option(help="The language to review.")],
    audit_file: AuditFile = AUDIT_FILE,
    export: Annotated[Path | None, typer.Option(help="Write the sheet here: .xlsx, .csv or .tsv.")] = None,
    edited: Annotated[Path | None, typer.Option("--import", help="Take this edited sheet back.")] = None,
    encoding: Annotated[str | None, typer.Option(help="The edited sheet's encoding, if it is not Unicode.")] = None,
) -> None:
    """Export translations for a native speaker, or import their corrections and ratings."""
    from tertium.audit.stages import reviewing
    from tertium.core.progress import notice
    from tertium.registry import KINDS

    plan = plan_of(audit_file, or_the_demo=not edited)
    kinds = [kind for kind in KINDS if kind.datasets(plan.audit)]
    language = plan.audit.language(language)
    if edited and export:
        raise InputError("--export and --import do not go together.\nGive one of them.")
    if edited:
        done = reviewing.import_review(plan, kinds, language, edited, encoding)
        notice(
            f"{done.corrected:,} corrected, {done.rated:,} rated, {done.untouched:,} untouched. `tertium "
            "run` applies them."
        )
    else:
        path = export or Path(f"review-{language}.xlsx")
        notice(
            f"Wrote {reviewing.export_review(plan, kinds, language, path):,} items to {path}, worst first.\n"
            "Correct the translations in place, and rate any row faithful, imperfect or lost. Then use --import."
        )


def sheet(
    audit_file: AuditFile = AUDIT_FILE,
    study: Annotated[str | None, typer.Option(help="nli or stance. By default a dataset that has a judge.")] = None,
    dataset: Annotated[str | None, typer.Option(help="The dataset or NLI source, where there are several.")] = None,
    export: Annotated[Path | None, typer.Option(help="Write the sheet here: .xlsx, .csv or .tsv.")] = None,
) -> None:
    """Export a blind sample for people to label, to check a judge or validate an NLI source."""
    from tertium.audit.judging.sheets import export_sample
    from tertium.core.progress import notice
    from tertium.registry import KINDS, STUDIES

    plan = plan_of(audit_file)
    if study and study not in (kind.name for kind in KINDS):
        sheets = {name: entry.sheet for name, entry in STUDIES.items() if entry.sheet}
        if study not in sheets or not plan.audit.section(study):
            raise InputError(f"The audit file has no study `{study}` with a sheet.\nChoose {' or '.join(sheets)}.")
        name, chosen, part = dataset or study, sheets[study], dataset
    else:
        candidates = (
            (entry.name, kind.scoring.sheet(kind, entry)) for kind in KINDS for entry in kind.datasets(plan.audit)
        )
        judged = {name: sample for name, sample in candidates if sample}
        name, part = dataset or next(iter(judged), ""), None
        if name not in judged or (len(judged) > 1 and not dataset):
            choices = f"Give --dataset {' or '.join(judged)}" if judged else "No dataset has a `judge`. Give --study"
            raise InputError(f"It is not clear what people should label.\n{choices}.")
        chosen = judged[name]
    rows = export_sample(plan, chosen, part, path := export or Path(f"{name}-validation.xlsx"))
    notice(
        f"Wrote {rows:,} rows to {path}. Give each person a copy.\n{chosen.question}\n"
        f"Then list the copies as `{chosen.key}`."
    )
