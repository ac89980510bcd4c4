"""What `run` and `compare` share: the flags that choose a table and gate on its answers."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from tertium.audit.kind import Kind

TableOption = Annotated[
    str | None,
    typer.Option(
        help="The table to print: preferences, category_preferences, group_preferences, comparisons, "
        "model_comparisons, releases, metrics or group_gaps."
    ),
]
Gate = Annotated[
    bool, typer.Option("--gate", help="Decide the release. Exit 1 unless each gated model is shown to be no worse.")
]
FailOn = Annotated[
    list[str] | None,
    typer.Option(
        help="Exit 1 if any cell has this answer, such as more_biased or level=inconclusive. Repeat it for more."
    ),
]
Require = Annotated[
    list[str] | None,
    typer.Option(help="Exit 1 unless every cell has one of these values, such as near_neutral, for each answer named."),
]
# The columns that `--format table` shows, by the shared names. A kind's own go before those after the bar.
_MAIN_COLUMNS = {
    "preferences": "model dataset language n bias bias_low bias_high competence | q verdict",
    "category_preferences": "model dataset language category n bias bias_low bias_high | q verdict",
    "group_preferences": "model dataset language category group n bias bias_low bias_high | q verdict examples",
    "comparisons": "model dataset language n change change_low change_high retained competence_share | level verdict",
    "model_comparisons": "model other_model dataset language n bias other_bias rise rise_low rise_high | verdict",
    "releases": "model other_model dataset languages n rise rise_low rise_high rise_bound margin | verdict passed",
}


def main_columns(kind: "Kind", table: str) -> list[str]:
    """The columns to print of one of a kind's tables of figures."""
    shared = _MAIN_COLUMNS.get(table.removeprefix(kind.prefix), "model dataset language |")
    first, last = ([kind.measure.tables.column(name) for name in names.split()] for names in shared.split("|"))
    return [*first, *kind.presentation.columns.get(table, "").split(), *last]
