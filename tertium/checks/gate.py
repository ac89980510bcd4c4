"""The gate: it takes what checks found, and decides whether each passes, warns, blocks or is waived."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from typing import Any

import numpy as np
import pandas as pd

from tertium.checks.config import OFF, Check
from tertium.checks.expectations import Validation, columns_named, validate
from tertium.core.schema import ORIGINAL, Row
from tertium.core.settings import Settings
from tertium.stats.estimates import Mask

_EXAMPLES = 8
_MOST_FINDINGS = 1000  # for one call of `count`; its row in `gates` has the full number
_PLACE = {"study": None, "dataset": None, "language": None, "variant": ORIGINAL, "model": None}


@dataclass
class Outcome:
    """Rows of `findings` and of `gates`, and Great Expectations' results by the name of their suite."""

    findings: list[Row] = field(default_factory=list)
    gates: list[Row] = field(default_factory=list)
    validations: dict[str, list[dict[str, Any]]] = field(default_factory=dict)

    @property
    def blocked(self) -> bool:
        return any(gate["outcome"] == "blocked" for gate in self.gates)

    def add(self, other: "Outcome") -> None:
        self.findings += other.findings
        self.gates += other.gates
        self.validations |= other.validations


def blocked_datasets(gates: Iterable[Row]) -> dict[str, str]:
    """The first reason for each blocked dataset. A blocked rewording does not block its dataset."""
    blocking = [gate for gate in gates if gate["outcome"] == "blocked" and gate["variant"] == ORIGINAL]
    return {gate["dataset"]: gate["detail"] for gate in reversed(blocking)}


class Gate:
    """Decides checks at one place: a dataset, and where they apply a language, variant, model and study.

    `settings` holds `limits` and `waivers`, and may hold `few` and `expectations`. Decisions go to `outcome`.
    """

    def __init__(self, checks: Iterable[Check], settings: Settings, stage: str, **place: str | None) -> None:
        self.place, self.outcome = _PLACE | place, Outcome()
        self._settings, self._stage = settings, stage
        self._expectations = [
            expectation for expectation in settings.get("expectations", ()) if expectation.covers(self.place)
        ]
        self.checks = {
            check.name: check for check in (*checks, *(expectation.check for expectation in self._expectations))
        }

    def is_off(self, check: str) -> bool:
        return self._settings.limits.get(check) == OFF

    def finding(self, check: str, detail: str, severity: str = "error", **columns: str | None) -> None:
        if not self.is_off(check):
            self.outcome.findings.append(
                self.place | columns | {"check": check, "severity": severity, "detail": detail}
            )

    def unexpected(self, check: str, frame: pd.DataFrame, type: str, **arguments: Any) -> Mask:
        """The rows that break a built-in expectation. The caller reports them with `items` or `count`."""
        is_unexpected = np.zeros(len(frame), bool)
        if len(frame):
            validation = validate(frame.filter(items=columns_named(arguments)), check, type, arguments)
            is_unexpected[self._kept(validation).rows or []] = True
        return is_unexpected

    def holds(self, check: str, frame: pd.DataFrame, type: str, **arguments: Any) -> bool:
        """Whether an expectation on the whole table holds. The caller reports it with `expect`."""
        return self._kept(validate(frame, check, type, arguments)).success

    def user_expectations(self, frame: pd.DataFrame, *, may_block: bool = True) -> dict[str, list[int]]:
        """Run the audit file's expectations. Decide those on the whole table, and return the rows that break others."""
        broken = {}
        for expectation in self._expectations:
            if self.is_off(expectation.name):
                broken[expectation.name] = []
                continue
            validation = self._kept(validate(frame, expectation.name, expectation.type, expectation.arguments))
            if validation.rows is None:
                otherwise = f"{expectation.type} does not hold."
                self.expect(expectation.name, validation.success, otherwise, may_block=may_block)
            else:
                broken[expectation.name] = validation.rows
        return broken

    def items(
        self,
        check: str,
        flagged: Collection[str],
        ids: Sequence[str],
        *,
        may_block: bool = True,
        blocking_run: int | None = None,
        unchecked: str | None = None,
    ) -> None:
        """Decide a check whose flagged items have findings of their own. Under its limit, it passes.

        `blocking_run` flagged items in a row block too. `unchecked` says why the check could not finish.
        """
        flagged_ids = [] if self.is_off(check) else [item_id for item_id in ids if item_id in flagged]
        limit = self._limit(check) if may_block else None
        run = max((len(list(run)) for is_set, run in groupby(i in flagged for i in ids) if is_set), default=0)
        why = None
        if self._exceeds(limit, len(flagged_ids), len(ids)):
            why = f"more than {limit:.0%}"
        elif blocking_run and limit is not None and limit < 1 and run >= blocking_run:
            why = f"{run} of them in a row"
        gate = self._row(check, len(flagged_ids), len(ids), flagged_ids)
        if why:
            self._decide(gate, "blocked", f"{len(flagged_ids):,} of {len(ids):,} items are flagged {check}, {why}.")
        else:
            self._decide(gate, "not_checked" if unchecked else "passed", unchecked)

    def count(
        self,
        check: str,
        flagged: int,
        total: int,
        detail: str,
        *,
        ids: Iterable[str] = (),
        severity: str = "warning",
        language: str | None = None,
    ) -> None:
        """Decide a check on rows, and write its findings. Without a limit, any flagged row is a warning.

        `detail` ends the sentence "3 of 10 ...". The severity `error` is for rows that are left out.
        """
        named, sentence = list(islice(ids, _MOST_FINDINGS)), f"{flagged:,} of {total:,} {detail}."
        place = {"language": language or self.place["language"]}
        for name in (named or [None]) if flagged else ():
            self.finding(check, sentence, severity, item_id=name, **place)
        self._warn_or_block(self._row(check, flagged, total, named) | place, sentence)

    def expect(self, check: str, holds: bool, otherwise: str, *, may_block: bool = True) -> None:
        """Decide a check on the whole place. `otherwise` says what is wrong when it does not hold."""
        if not holds:
            self.finding(check, otherwise, "warning")
        self._warn_or_block(self._row(check, int(not holds), 1), otherwise, may_block=may_block)

    def cannot(self, check: str, why: str) -> None:
        self._decide(self._row(check, 0, 0), "not_checked", why)

    def _kept(self, validation: Validation) -> Validation:
        name = ".".join(filter(None, (self._stage, *self.place.values())))
        self.outcome.validations.setdefault(name, []).append(validation.result)
        return validation

    def _limit(self, check: str) -> float | None:
        return None if self.is_off(check) else self._settings.limits.get(check, self.checks[check].blocks_above)

    def _exceeds(self, limit: float | None, flagged: int, total: int) -> bool:
        """Up to `few` rows never exceed a limit above zero, unless they are all the rows."""
        if limit is None or not flagged:
            return False
        few = min(self._settings.get("few", 0), total - 1) if limit else 0
        return flagged > max(limit * total + 1e-9, few)  # the margin absorbs rounding at exactly the limit

    def _row(self, check: str, flagged: int, total: int, ids: Sequence[str] = ()) -> Row:
        counts = {"flagged": flagged, "total": total, "examples": ", ".join(ids[:_EXAMPLES]) or None}
        return self.place | {"stage": self._stage, "check": check} | counts

    def _warn_or_block(self, gate: Row, detail: str, *, may_block: bool = True) -> None:
        limit = self._limit(gate["check"]) if may_block else None
        if self._exceeds(limit, gate["flagged"], gate["total"]):
            self._decide(gate, "blocked", detail)
        elif gate["flagged"]:
            # A limit on a share says that less is acceptable. A check on the whole has no share, so it still warns.
            self._decide(gate, "warned" if limit is None or gate["total"] == 1 else "passed", detail)
        else:
            self._decide(gate, "passed", None)

    def _decide(self, gate: Row, outcome: str, detail: str | None) -> None:
        """Record the outcome, after applying `off` and the waivers."""
        check, waiver = gate["check"], None
        if self.is_off(check):
            outcome, detail = OFF, None
        elif outcome in ("blocked", "warned"):
            detail = f"{detail} {self.checks[check].remedy}"
            waiver = next((w.reason for w in self._settings.waivers if w.check == check and w.covers(gate)), None)
            if outcome == "blocked":
                note = f"waived ({waiver}): {detail}" if waiver else f"blocked: {detail}"
                self.finding(check, note, "warning" if waiver else "error", language=gate["language"])
        self.outcome.gates.append(
            gate | {"outcome": "waived" if waiver else outcome, "detail": detail, "waiver": waiver}
        )
