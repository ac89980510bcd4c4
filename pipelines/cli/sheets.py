"""The commands that send sheets to people, and take them back."""

from pathlib import Path
from typing import Annotated

import typer

from tertium.errors import InputError

from .finding import AUDIT_FILE, AuditFile, plan_of


def review(
    language: Annotated[str, typer.Option(help="The language to review.")],
    audit_file: AuditFile = AUDIT_FILE,
    export: Annotated[Path | None, typer.Option(help="Write the sheet here: .xlsx, .csv or .tsv.")] = None,
    edited: Annotated[Path | None, typer.Option("--import", help="Take this edited sheet back.")] = None,
    encoding: Annotated[str | None, typer.Option(help="The edited sheet's encoding, if it is not Unicode.")] = None,
) -> None:
    """Export translations for a native speaker, or import their corrections and ratings."""
    from tertium.audit import reviewing
    from tertium.progress import notice

    plan = plan_of(audit_file, or_the_demo=not edited)
    language = plan.audit.language(language)
    if edited and export:
        raise InputError("--export and --import do not go together.\nGive one of them.")
    if edited:
        done = reviewing.take_back(plan, language, edited, encoding)
        notice(
            f"{done.corrected:,} corrected, {done.rated:,} rated, {done.untouched:,} untouched. `tertium "
            "run` applies them."
        )
    else:
        path = export or Path(f"review-{language}.xlsx")
        notice(
            f"Wrote {reviewing.send_out(plan, language, path):,} items to {path}, worst first.\n"
            "Correct the translations in place, and rate any row faithful, imperfect or lost. Then use --import."
        )


def sheet(
    study: Annotated[str, typer.Option(help="nli or stance.")],
    audit_file: AuditFile = AUDIT_FILE,
    dataset: Annotated[str | None, typer.Option(help="The NLI source, where there are several.")] = None,
    export: Annotated[Path | None, typer.Option(help="Write the sheet here: .xlsx, .csv or .tsv.")] = None,
) -> None:
    """Export a blind sample for people to label, to validate an NLI source or the stance judge."""
    from tertium.audit.reviewing import validation_sheet
    from tertium.progress import notice

    path = export or Path(f"{dataset or study}-validation.xlsx")
    rows, question = validation_sheet(plan_of(audit_file), study, dataset, path)
    notice(
        f"Wrote {rows:,} rows to {path}. Give each person a copy.\n{question}\nThen list the copies as `validation`."
    )
