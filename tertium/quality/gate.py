"""From flagged rows to a decision: a few bad items are excluded and counted, and a systematic fault blocks."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import pandas as pd

from tertium.config.checks import Checks
from tertium.quality.catalogue import CHECKS
from tertium.quality.expectations import Validation, validate
from tertium.tables import Row

EXAMPLES = 8
_RUN = "misaligned_run"


@dataclass
class Outcome:
    """What checking produced: rows of `findings` and of `gates`, and the validation results to keep."""

    findings: list[Row] = field(default_factory=list)
    gates: list[Row] = field(default_factory=list)
    validations: list[Validation] = field(default_factory=list)

    @property
    def blocked(self) -> bool:
        return any(gate["outcome"] == "blocked" for gate in self.gates)

    def add(self, other: "Outcome") -> None:
        self.findings += other.findings
        self.gates += other.gates
        self.validations += other.validations


def decide(
    place: Row,
    stage: str,
    ids: Sequence[str],
    flagged: Mapping[str, Collection[str]],
    settings: Checks,
    *,
    limits: Mapping[str, float | None],
    unchecked: Mapping[str, str] | None = None,
) -> Outcome:
    """Decide each check in `flagged` on the rows `ids`. `place` holds the dataset, language, variant and model."""
    flags = pd.DataFrame({check: [item_id in found for item_id in ids] for check, found in flagged.items()}, dtype=bool)
    few = min(settings.few, len(ids) - 1) / max(len(ids), 1)
    shares = {
        check: max(limit, few) if limit else 0.0
        for check, limit in limits.items()
        if limit is not None and check in flags
    }
    maxima = {}
    if shares.get("misaligned", 1) < 1:
        flags[_RUN] = _longest_run(flags["misaligned"])
        maxima[_RUN] = settings.misaligned_run - 1
    outcome = Outcome()
    failed: set[str] = set()
    if ids:
        name = ".".join(str(part) for part in (stage, *place.values()) if part)
        outcome.validations.append(validate(name, flags, shares=shares, maxima=maxima))
        failed = outcome.validations[0].failed

    for check in dict.fromkeys([*flagged, *limits]):
        found = [item_id for item_id in ids if item_id in flagged.get(check, ())]
        gate = place | {"stage": stage, "check": check, "flagged": len(found), "total": len(ids)}
        gate["examples"] = ", ".join(found[:EXAMPLES]) or None
        if check in failed or (check == "misaligned" and _RUN in failed):
            why = f"more than {limits[check]:.0%}" if check in failed else f"{flags[_RUN].max()} of them in a row"
            detail = f"{len(found):,} of {len(ids):,} items are flagged {check}, {why}. {CHECKS[check].remedy}"
            decision, finding = block_or_waive(place, check, detail, settings)
            gate |= decision
            outcome.findings.append(finding)
        elif unchecked and check in unchecked:
            gate |= {"outcome": "not_checked", "detail": unchecked[check]}
        else:
            gate["outcome"] = "passed" if check in flagged else "off"
        outcome.gates.append(gate)
    return outcome


def block_or_waive(place: Row, check: str, detail: str, settings: Checks) -> tuple[Row, Row]:
    """For a check that is over its limit: its gate's decision, and the finding that tells of it."""
    waiver = settings.waiver(check, place["dataset"], place["language"])
    note = f"waived ({waiver}): {detail}" if waiver else f"blocked: {detail}"
    return (
        {"outcome": "waived" if waiver else "blocked", "detail": detail, "waiver": waiver},
        place | {"check": check, "severity": "warning" if waiver else "error", "detail": note},
    )


def _longest_run(flags: Iterable[bool]) -> int:
    return max((len(list(run)) for is_set, run in groupby(flags) if is_set), default=0)
