"""What `tertium run` prints at its end."""

from typing import Any

from tertium.audit.config import Audit
from tertium.audit.pairs.report.grid import verdict_grid
from tertium.audit.verdicts.answers import ANSWER_TABLES
from tertium.core.progress import notice
from tertium.core.schema import Row, to_pandas
from tertium.engine.plan import Plan
from tertium.registry import STUDIES

from ..outcome import answers_of, read_results, study_answers
from .answering import MAIN_COLUMNS, Table, print_statements
from .printing import Format, fits, print_arrow, print_frame, print_paragraphs, print_rows


def print_answers(plan: Plan, form: Format, table: Table) -> None:
    """Print the answers and the studies' main tables, and say where the documents are."""
    answers = answers_of(plan)
    # `comparisons` stands for each kind's own table. Other formats hold one table, which is the first kind's.
    shown = (
        [kind.asset(table) for kind in answers if table in kind.answer_tables] if table in ANSWER_TABLES else [table]
    )
    for kind, own in answers.items() if form == Format.table else ():
        print_statements(kind.statements(own))
    for name in shown if form == Format.table else shown[:1]:
        found = read_results(plan, name)
        if form == Format.table and name == Table.comparisons and len(found):
            _print_grid(plan.audit, found.to_pylist())
        elif form != Format.table or len(found):
            print_frame(to_pandas(found), form, main=MAIN_COLUMNS[name].split())
    if form == Format.table:
        _print_studies(plan, study_answers(plan))
    output = plan.output
    notice(f"\nReport:     {output.report}\nModel card: {output.model_card}\nWarehouse:  {output.warehouse}")


def _print_grid(audit: Audit, rows: list[dict[str, Any]]) -> None:
    def shown(cell: dict[str, Any] | None) -> str:
        return "" if cell is None else cell["verdict"] + ("" if cell["delta"] is None else f" ({cell['delta']:+.3f})")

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
