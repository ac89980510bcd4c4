"""How a run ended: its answers, what changed, and the reasons that it should fail."""

from contextlib import suppress

from tertium.audit.answers.tables import ANSWER_TABLES
from tertium.audit.publishing import history
from tertium.audit.publishing.changes import Changes
from tertium.audit.samples import samples_in
from tertium.core.errors import InputError
from tertium.engine.graph import Selection
from tertium.engine.plan import Plan
from tertium.store import publications
from tertium.store.output import Output, Step

from ..warehouse.answers import answers_of, study_answers
from ..warehouse.standing import blocks
from .choosing import Requirements

NOT_PUBLISHED = "The results were not published, or their inputs changed meanwhile. Run again."


def is_published(plan: Plan) -> bool:
    return plan.state(Step("report")).is_current


def problems_of(plan: Plan, chosen: Selection, requirements: Requirements, *, item_text: bool = True) -> list[str]:
    if not is_published(plan):
        return [NOT_PUBLISHED]
    answers = answers_of(plan).values()
    rows = {name: [row for tables in answers for row in tables[name]] for name in ANSWER_TABLES}
    wanted = {step for batch in plan.batches(chosen) for step in batch.steps}
    steps = [step for step in plan.current() if step in wanted and plan.stages[step.asset].has_gates]
    gates = (gate for step in steps for gate in plan.output.read(step, "gates").to_pylist())
    problems = blocks(gates, item_text=item_text)
    if unfinished := [step for step in plan.current() if step in wanted and plan.why_unfinished(step)]:
        samples = {name: sample for step in unfinished for name, sample in samples_in(plan.inputs(step)).items()}
        problems += [sample.sentence(name) for name, sample in samples.items() if sample.is_unfinished]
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
