"""What `tertium run` prints at its end."""

from collections.abc import Sequence

from tertium.audit.answers.values import VERDICTS
from tertium.audit.config import Audit
from tertium.audit.kind import Kind
from tertium.audit.report.grid import verdict_grid
from tertium.core.errors import InputError, suggest
from tertium.core.progress import notice
from tertium.core.schema import Row, Schema, to_pandas
from tertium.engine.plan import Plan
from tertium.registry import KINDS, STUDIES, kind_of_table

from ..exclusions import exclusions_of
from ..outcome import answers_of, read_results, study_answers
from .answering import main_columns, print_statements
from .printing import Format, fits, print_arrow, print_frame, print_paragraphs, print_rows


def tables_to_print(audit: Audit, table: str) -> dict[Kind, Schema]:
    """A name without a prefix stands for each kind's own table of that name."""
    named, present = kind_of_table(table), [kind for kind in KINDS if kind.datasets(audit)]
    if named and named not in present:
        raise InputError(f"--table {table} is for {named.name}, and the audit has none.\nChoose another table.")
    found, names = {}, []
    for kind in [named] if named else present or KINDS[:1]:
        names += [each.name.removeprefix(kind.prefix) for each in kind.result_tables.values()]
        if schema := kind.result_tables.get(table):
            found[kind] = schema
    if not found:
        raise InputError(f"--table: `{table}` is not a table of answers.\n{suggest(table, dict.fromkeys(names))}")
    return found


def print_answers(plan: Plan, form: Format, tables: dict[Kind, Schema]) -> None:
    """Print the answers and the studies' main tables, and say where the documents are."""
    answers = answers_of(plan)
    for kind, own in answers.items() if form == Format.table else ():
        print_statements(kind, own)
    # Other formats hold one table, which is the first kind's.
    for kind, table in list(tables.items())[: None if form == Format.table else 1]:
        found = read_results(plan, table)
        if form == Format.table and table is kind.measure.tables.answers["comparisons"] and len(found):
            _print_grid(plan.audit, answers[kind]["comparisons"])
        elif form != Format.table or len(found):
            print_frame(to_pandas(found), form, main=main_columns(kind, table.name))
    if form == Format.table:
        _print_studies(plan, study_answers(plan))
    for sentence in exclusions_of(plan):
        notice(sentence)
    output = plan.output
    notice(f"\nReport:     {output.report}\nModel card: {output.model_card}\nWarehouse:  {output.warehouse}")


def _print_grid(audit: Audit, rows: Sequence[Row]) -> None:
    """Each strict verdict, with the change in the bias."""

    def shown(row: Row | None) -> str:
        if row is None:
            return ""
        return VERDICTS[row["verdict"]].title.lower() + ("" if row["change"] is None else f" ({row['change']:+z.3f})")

    languages, grid = audit.all_languages[1:], verdict_grid(rows).items()
    columns = ["dataset", "model", *languages]
    lines = [(*key, *map(shown, map(cells.get, languages))) for key, cells in grid]
    if not fits(columns, lines):
        columns = ["dataset", "model", "language", "verdict"]
        lines = [(*key, language, shown(cell)) for key, cells in grid for language, cell in cells.items()]
    print_rows(columns, lines, Format.table)


def _print_studies(plan: Plan, answers: list[Row]) -> None:
    """Print each study's sentences, and its saved query, which has the study's name."""
    for name in (name for name in STUDIES if plan.audit.section(name)):
        from ...warehouse.querying import query

        print()
        print_paragraphs(name, [row["text"] for row in answers if row["study"] == name])
        print_arrow(query(plan.output.warehouse, name), Format.table)
