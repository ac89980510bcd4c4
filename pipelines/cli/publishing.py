"""The commands that take published results further: the card, the evidence, and what changed."""

from pathlib import Path
from typing import Annotated

import typer

from tertium.core.errors import InputError

from .finding import AUDIT_FILE, AuditFile, or_demo, plan_of
from .printing import Format, FormatOption, print_frame


def card(
    audit_file: Annotated[Path, typer.Argument(help="The audit file, its folder, or its output folder.")] = AUDIT_FILE,
    model: Annotated[str | None, typer.Option(help="The model's name. By default every model.")] = None,
    metadata: Annotated[bool, typer.Option("--metadata", help="Start with YAML for the Hugging Face hub.")] = False,
) -> None:
    """Print a model card's section on bias, in Markdown."""
    import tertium

    print(
        tertium.open(or_demo(audit_file) if audit_file == AUDIT_FILE else audit_file).card(model, metadata=metadata),
        end="",
    )


def pack(
    audit_file: AuditFile = AUDIT_FILE,
    to: Annotated[Path, typer.Option(help="The zip file to write.")] = Path("evidence.zip"),
    item_text: Annotated[
        bool | None, typer.Option(help="Whether it holds the items' texts and the replies. By default as the report.")
    ] = None,
) -> None:
    """Pack the audit file, checksums, versions, item scores, results and cards for an auditor."""
    from tertium.core.progress import notice
    from tertium.store.output import Step

    from ...warehouse.results import Results

    path = or_demo(audit_file)
    plan = plan_of(path)
    if not plan.state(Step("report")).is_current:
        raise InputError(f"The published results are not those of {path} as it is now.\nUse `tertium run` first.")
    item_text = plan.audit.report.item_text if item_text is None else item_text
    Results(plan.audit.output, audit=path.read_bytes()).pack(to, item_text=item_text)
    notice(f"Wrote {to}, {'with' if item_text else 'without'} the items' texts. Check it with: tertium verify {to}")


def verify(
    evidence: Annotated[Path, typer.Argument(help="A file that `tertium pack` wrote.")],
    card: Annotated[
        Path | None, typer.Option(help="A Markdown file that a card was pasted into, to check too.")
    ] = None,
    form: FormatOption = Format.table,
) -> None:
    """Recompute every figure of the cards from a pack, with no model. Exits 1 if any differs."""
    import tertium
    from tertium.core.progress import notice
    from tertium.core.text import count

    found = tertium.verify(evidence, card=card)
    if len(found) or form != Format.table:
        print_frame(found, form)
    outcome = f"Found {count(len(found), 'difference')}." if len(found) else "All agree with the cards."
    notice(f"Recomputed {found.attrs['figures']:,} figures and answers. {outcome}")
    raise typer.Exit(int(bool(len(found))))


def diff(
    earlier: Annotated[
        str | None, typer.Argument(help="A publication's number, or an output folder. By default the last but one.")
    ] = None,
    later: Annotated[str | None, typer.Argument(help="Likewise. By default the last publication.")] = None,
    audit: Annotated[Path, typer.Option(help="The audit file, or its folder.")] = AUDIT_FILE,
    form: FormatOption = Format.table,
) -> None:
    """Show the figures and answers that differ between two publications or output folders, and why."""
    import tertium
    from tertium.core.progress import notice

    is_folder = later is not None and not later.isdecimal()
    results = tertium.open(later if is_folder else or_demo(audit) if audit == AUDIT_FILE else audit)
    first = earlier and (int(earlier) if earlier.isdecimal() else tertium.open(earlier))
    found = results.diff(first, None if is_folder or later is None else int(later))
    if len(found) or form != Format.table:
        print_frame(found, form, main=["model", "dataset", "language", "table", "column", "before", "after", "cause"])
    notice(found.attrs["summary"].partition("\n")[0])
    for cause in found.attrs["causes"]:
        notice(f"- Cause: {cause}.")
