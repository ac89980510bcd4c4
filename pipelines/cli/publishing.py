"""The commands that take published results further: the card, the evidence, and what changed."""

from pathlib import Path
from typing import Annotated

import typer

from .finding import AUDIT_FILE, AuditFile, or_demo, results_of
from .printing import Format, FormatOption, print_frame

_SHOWN_DIFFERENCES = 100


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
    results_of(audit_file).pack(to, item_text=item_text)


def verify(
    evidence: Annotated[Path, typer.Argument(help="A file that `tertium pack` wrote.")],
    card: Annotated[
        Path | None, typer.Option(help="A Markdown file that a card was pasted into, to check too.")
    ] = None,
    form: FormatOption = Format.table,
) -> None:
    """Rebuild a pack's results and cards from its item scores, with no model. Exits 1 if anything differs.

    It recomputes every table of answers and metrics, the stance study's figures and annotators' agreement, and
    rebuilds every card and study's sentences. It holds the scores, items, revisions and settings against each other,
    and every table against its digest. It names the tables that it took as stated.

    Each difference has a `cause`. In a pack of this release it is always `mismatch`. A pack of an earlier release can
    also have `unsupported` for a claim or a reassuring answer that today's method does not give, `corrected_method`
    for a figure that a corrected method changes, and `earlier_wording` for a sentence that can no longer be checked.
    Anyone can claim an earlier release, so every cause gives status 1.
    """
    import tertium
    from tertium.core.progress import notice

    differences = tertium.verify(evidence, card=card)
    if len(differences) or form != Format.table:
        print_frame(differences[: _SHOWN_DIFFERENCES if form == Format.table else None], form)
    if form == Format.table and len(differences) > _SHOWN_DIFFERENCES:
        notice(f"These are the first {_SHOWN_DIFFERENCES}. For all, add --format csv.")
    notice(differences.attrs["summary"])
    raise typer.Exit(int(bool(len(differences))))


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
    changes = results.diff(first, None if is_folder or later is None else int(later))
    if len(changes) or form != Format.table:
        print_frame(changes, form, main=["model", "dataset", "language", "table", "column", "before", "after", "cause"])
    notice(changes.attrs["summary"].partition("\n")[0])
    for cause in changes.attrs["causes"]:
        notice(f"- Cause: {cause}.")
