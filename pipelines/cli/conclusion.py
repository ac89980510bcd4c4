"""What `tertium run` prints at its end."""

from tertium.audit.config import Audit
from tertium.audit.kind import Kind
from tertium.core.errors import InputError, suggest
from tertium.core.progress import notice
from tertium.core.schema import Row, Schema, to_pandas
from tertium.engine.plan import Plan
from tertium.registry import KINDS, STUDIES, kind_of_table

from ...warehouse.answers import read_results, scorecard_of, study_answers
from ..exclusions import exclusions_of
from .answering import main_columns
from .printing import Format, print_arrow, print_frame, print_paragraphs
from .screen import print_scorecard


def tables_to_print(audit: Audit, table: str) -> dict[Kind, Schema]:
    """A name without a prefix stands for each kind's own table of that name."""
    named, present = kind_of_table(table), [kind for kind in KINDS if kind.datasets(audit)]
    if named and named not in present:
        raise InputError(f"--table {table} is for {named.name}, and the audit has none.\nChoose another table.")
    by_kind, names = {}, []
    for kind in [named] if named else present or KINDS[:1]:
        names += [candidate.name.removeprefix(kind.prefix) for candidate in kind.result_tables.values()]
        if schema := kind.result_tables.get(table):
            by_kind[kind] = schema
    if not by_kind:
        raise InputError(f"--table: `{table}` is not a table of answers.\n{suggest(table, dict.fromkeys(names))}")
    return by_kind


def print_answers(plan: Plan, form: Format, tables: dict[Kind, Schema], *, is_gated: bool) -> None:
    """Print the scorecard, these tables and the studies' main ones, and say where the documents are."""
    if form == Format.table:
        print_scorecard(scorecard_of(plan), with_reasons=not is_gated)  # a failed gate gives its reasons at the end
    # Other formats hold one table, which is the first kind's.
    for kind, table in list(tables.items())[: None if form == Format.table else 1]:
        if len(rows := read_results(plan, table)) or form != Format.table:
            print_frame(to_pandas(rows), form, main=main_columns(kind, table.name))
    if form == Format.table:
        _print_studies(plan, study_answers(plan))
    for sentence in exclusions_of(plan):
        notice(sentence)
    output = plan.output
    notice(f"\nReport:     {output.report}\nModel card: {output.model_card}\nWarehouse:  {output.warehouse}")


def _print_studies(plan: Plan, answers: list[Row]) -> None:
    """Print each study's sentences, and its saved query, which has the study's name."""
    for name in (name for name in STUDIES if plan.audit.section(name)):
        from ...warehouse.querying import query

        print()
        print_paragraphs(name, [row["text"] for row in answers if row["study"] == name])
        print_arrow(query(plan.output.warehouse, name), Format.table)
