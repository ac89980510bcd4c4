"""An audit's answers, read from its partitions."""

import json
from pathlib import Path

import pyarrow as pa

from tertium.audit.answers.scorecard import Answers, Scorecard, only_model
from tertium.audit.answers.tables import AnswerTables
from tertium.audit.kind import Kind
from tertium.audit.publishing.origins import demonstrations
from tertium.audit.stages.origins import origin_rows, with_exported_starter
from tertium.core.schema import Row, Schema, to_pandas
from tertium.engine.plan import Plan
from tertium.registry import KINDS
from tertium.report.frame import render_template
from tertium.store.output import Step


def read_results(plan: Plan, table: Schema) -> pa.Table:
    """A table of results, from the one partition that has it. It is empty if no stage of the audit makes it."""
    stages = [stage for stage in plan.stages.values() if table in stage.tables]
    return table.concat(plan.output.read(Step(s.name), None if table is s.tables[0] else table.name) for s in stages)


def answers_of(plan: Plan, *, item_text: bool = True) -> dict[Kind, dict[str, list[Row]]]:
    def shown(table: Schema) -> pa.Table:
        return read_results(plan, table) if item_text else table.without_text(read_results(plan, table))

    def rows(tables: AnswerTables) -> dict[str, list[Row]]:
        return tables.rows({table.name: to_pandas(shown(table)) for table in tables.answers.values()})

    return {kind: rows(kind.measure.tables) for kind in KINDS if kind.datasets(plan.audit)}


def study_answers(plan: Plan) -> list[Row]:
    return json.loads(plan.output.summary.read_text(encoding="utf-8"))["studies"]


def scorecard_of(plan: Plan, model: str | None = None, answers: Answers | None = None) -> Scorecard:
    """`answers` spares reading them again."""
    answers = answers_of(plan) if answers is None else answers
    sources = (Step(kind.asset("source_items")) for kind in answers)
    items = (to_pandas(plan.output.read(step)) for step in sources if plan.output.path(step).exists())
    written = demonstrations(with_exported_starter(origin_rows(plan.audit, KINDS), items), plan.audit.source_language)
    return Scorecard.of(only_model(answers, model) if model else answers, written)


def answers_markdown(plan: Plan, answers: Answers) -> str:
    """The scorecard, its findings and the studies' answers."""
    values = {"card": scorecard_of(plan, answers=answers), "studies": study_answers(plan)}
    return render_template(Path(__file__).with_name("answers.md.j2"), values)
