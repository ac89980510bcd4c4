"""The checks on the report: whether it is up to date and complete, and the release gate."""

from collections.abc import Iterable, Sequence

import dagster as dg

from tertium.audit.answers.release import release_failures
from tertium.audit.answers.scorecard import Answers
from tertium.engine.plan import Plan
from tertium.store.output import Step

from .publishing import is_result

REPORT = Step("report")
UP_TO_DATE, COMPLETE, RELEASE_GATE = "is_up_to_date", "is_complete", "release_gate"
_STATEMENTS = {
    UP_TO_DATE: "The report matches the audit file, its data and its models as they are now.",
    COMPLETE: "The report has results for every model, language and study of the audit file.",
    RELEASE_GATE: "Every model with a baseline or an anchor is shown to be no more biased than it, as for `--gate`.",
}
_NAMED_STEPS = 5


def report_check_specs(plan: Plan) -> list[dg.AssetCheckSpec]:
    names = [UP_TO_DATE, COMPLETE, *[RELEASE_GATE] * bool(plan.audit.gated_pairs)]
    return [dg.AssetCheckSpec(name, asset=REPORT.asset, description=_STATEMENTS[name]) for name in names]


def report_check_results(plan: Plan, answers: Answers) -> list[dg.AssetCheckResult]:
    """For a report that is current."""
    has_rows = any(header.rows for step in plan.current() if is_result(plan, step) and (header := plan.header(step)))
    gaps = _gaps(plan, (step for step in plan.steps() if not plan.stages[step.asset].publishes))
    results = [
        _result(UP_TO_DATE, []),
        _result(COMPLETE, gaps if has_rows else ["There are no results.", *gaps], is_error=not has_rows),
    ]
    return [*results, _result(RELEASE_GATE, _gate_failures(plan, answers))] if plan.audit.gated_pairs else results


def stale_check_results(plan: Plan, why: str) -> list[dg.AssetCheckResult]:
    """For a report that is no longer current. An earlier pass of the gate says nothing about the present inputs."""
    return [_result(spec.name, [why]) for spec in report_check_specs(plan) if spec.name != COMPLETE]


def _gate_failures(plan: Plan, answers: Answers) -> list[str]:
    rows = [row for tables in answers.values() for row in tables["releases"]]
    decided, models = (
        {(row["model"], row["other_model"]) for row in rows},
        {m for pair in plan.audit.gated_pairs for m in pair},
    )
    undecided = [
        f"{model} was not compared with {other}."
        for model, other in plan.audit.gated_pairs
        if (model, other) not in decided
    ]
    return [*release_failures(rows), *undecided, *_gaps(plan, (step for step in plan.steps() if step.model in models))]


def _gaps(plan: Plan, steps: Iterable[Step]) -> list[str]:
    """They give no reasons, since an error or a finding can quote an item."""
    gaps = [f"{step} is {state}." for step in steps if (state := plan.state(step).name) != "done"]
    rest = len(gaps) - _NAMED_STEPS
    return gaps[:_NAMED_STEPS] + [f"`tertium status` lists {rest:,} more."] * (rest > 0)


def _result(name: str, problems: Sequence[str], *, is_error: bool = True) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(
        check_name=name,
        passed=not problems,
        severity=dg.AssetCheckSeverity.ERROR if is_error else dg.AssetCheckSeverity.WARN,
        description=" ".join(problems) or None,
    )
