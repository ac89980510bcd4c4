"""How a run ended: its answers, what changed, and the reasons that it should fail."""

import json
from contextlib import suppress

import pyarrow as pa

from tertium.audit.answers.tables import ANSWER_TABLES, AnswerTables
from tertium.audit.kind import Kind
from tertium.audit.publishing import history
from tertium.audit.publishing.changes import Changes
from tertium.audit.samples import samples_in
from tertium.core.errors import InputError
from tertium.core.schema import Row, Schema, to_pandas
from tertium.engine.graph import Selection
from tertium.engine.plan import Plan
from tertium.registry import KINDS
from tertium.store import publications
from tertium.store.output import Output, Step

from ..warehouse.standing import blocks
from .choosing import Requirements

NOT_PUBLISHED = "The results were not published, or their inputs changed meanwhile. Run again."


def is_published(plan: Plan) -> bool:
    return plan.state(Step("report")).is_current


def read_results(plan: Plan, table: Schema) -> pa.Table:
    """A table of results, from the one partition that has it. It is empty if no stage of the audit makes it."""
    stages = [stage for stage in plan.stages.values() if table in stage.tables]
    return table.concat(plan.output.read(Step(s.name), None if table is s.tables[0] else table.name) for s in stages)


def answers_of(plan: Plan) -> dict[Kind, dict[str, list[Row]]]:
    def rows(tables: AnswerTables) -> dict[str, list[Row]]:
        return tables.rows({each.name: to_pandas(read_results(plan, each)) for each in tables.answers.values()})

    return {kind: rows(kind.measure.tables) for kind in KINDS if kind.datasets(plan.audit)}


def study_answers(plan: Plan) -> list[Row]:
    return json.loads(plan.output.summary.read_text(encoding="utf-8"))["studies"]


def problems_of(plan: Plan, chosen: Selection, requirements: Requirements, *, item_text: bool = True) -> list[str]:
    if not is_published(plan):
        return [NOT_PUBLISHED]
    answers = answers_of(plan).values()
    rows = {name: [row for own in answers for row in own[name]] for name in ANSWER_TABLES}
    wanted = {step for batch in plan.batches(chosen) for step in batch.steps}
    steps = [step for step in plan.current() if step in wanted and plan.stages[step.asset].has_gates]
    gates = (gate for step in steps for gate in plan.output.read(step, "gates").to_pylist())
    problems = blocks(gates, item_text=item_text)
    if unfinished := [step for step in plan.current() if step in wanted and plan.why_unfinished(step)]:
        samples = {name: each for step in unfinished for name, each in samples_in(plan.inputs(step)).items()}
        problems += [each.sentence(name) for name, each in samples.items() if each.is_unfinished]
        problems.append("Run again to go on from there. No request is sent twice.")
    if late := sorted(str(step) for step in wanted if plan.state(step).name in ("stale", "missing")):
        problems.append(f"{late[0]} is not in the results, since its inputs changed meanwhile. Run again.")
    return [*problems, *requirements.on_audit.failures(rows), *requirements.on_studies.failures(study_answers(plan))]


def changes_since(output: Output, number: int) -> list[str]:
    """The short form of `tertium diff`, if there is a publication after that one."""
    stored = publications.stored(output)
    if number in stored and max(stored) > number:
        with suppress(InputError):  # a damaged record must not fail the run
            changes = Changes.between(history.load(stored[number]), history.load(stored[max(stored)]))
            return changes.in_short(f"publication {number}")
    return []
