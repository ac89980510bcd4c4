"""The gates' decisions as Dagster asset checks."""

from collections.abc import Collection, Sequence
from functools import partial

import dagster as dg

from tertium.checks.config import OFF, Check
from tertium.checks.tables import FINDINGS, GATES
from tertium.core.schema import Row, grouped
from tertium.engine.plan import Plan
from tertium.engine.stage import Stage
from tertium.store.partition import Partition


def check_specs(
    stage: Stage, plan: Plan, partitions: dg.PartitionsDefinition | None, *, blocking: bool
) -> list[dg.AssetCheckSpec]:
    spec = partial(dg.AssetCheckSpec, asset=stage.name, blocking=blocking, partitions_def=partitions)
    return [spec(check.name, description=check.statement) for check in stage.all_checks(plan.audit)]


def check_results(stage: Stage, plan: Plan, partition: Partition) -> list[dg.AssetCheckResult]:
    """One result for each of the asset's checks, over the partition's datasets and wordings."""
    if not stage.has_gates:
        return []
    gates, findings = grouped(partition.side[GATES.name].to_pylist(), "check"), partition.side[FINDINGS.name]
    of_rows = findings.select(["check", "severity", "item_id"]).drop_null()
    severities = set(zip(of_rows["check"].to_pylist(), of_rows["severity"].to_pylist(), strict=True))
    return [
        _result(
            check,
            _limit(check, stage, plan),
            plan,
            gates.get(check.name, []),
            {severity for name, severity in severities if name == check.name},
        )
        for check in stage.all_checks(plan.audit)
    ]


def _result(
    check: Check, limit: str, plan: Plan, gates: Sequence[Row], severities: Collection[str]
) -> dg.AssetCheckResult:
    outcomes, flagged = {gate["outcome"] for gate in gates}, sum(gate["flagged"] for gate in gates)
    metadata: dict[str, str | int] = {
        "flagged": flagged,
        "rows": sum(gate["total"] for gate in gates),
        "outcome": ", ".join(sorted(outcomes)) or "nothing to check",
        "limit": limit,
    }
    if flagged:
        metadata["flagged rows"] = _fate(outcomes, severities)
    for gate in gates:
        if gate["flagged"] or gate["detail"]:
            place = " ".join(filter(None, (gate[part] for part in ("model", "dataset", "language", "variant"))))
            parts = [gate["detail"], gate["examples"] and f"Examples: {gate['examples']}"]
            detail, examples = parts if plan.audit.report.item_text else (None, None)
            metadata[place] = " ".join(
                filter(None, (detail or f"{gate['flagged']} flagged.", examples, gate["waiver"]))
            )
    return dg.AssetCheckResult(
        check_name=check.name,
        # A check that could not run has not passed, and does not block.
        passed=not outcomes & {"blocked", "warned", "not_checked"},
        severity=dg.AssetCheckSeverity.ERROR if "blocked" in outcomes else dg.AssetCheckSeverity.WARN,
        metadata=metadata,
    )


def _limit(check: Check, stage: Stage, plan: Plan) -> str:
    limit = plan.audit.checks.limits([check]).get(check.name, check.blocks_above)
    if limit is None:
        return "None: it never blocks."
    if isinstance(limit, str):
        return f"None: it is {OFF}."
    if not limit:
        return "Any flagged row blocks."
    few = 0 if stage.study else plan.audit.checks.few
    return f"It blocks when more than {100 * limit:g}% of the rows are flagged{f', and more than {few}' * bool(few)}."


def _fate(outcomes: Collection[str], severities: Collection[str]) -> str:
    """`severities` are those of the check's findings on single rows."""
    if "blocked" in outcomes:
        return "Left out, with all the other rows where it blocked."
    if "error" in severities:
        return (
            "Left out of the results." if len(severities) == 1 else "Some are left out of the results, and some kept."
        )
    return "Kept, unless another check leaves them out."
