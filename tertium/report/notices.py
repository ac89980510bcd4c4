"""What a reader must know before the results: blocks, waivers, checks that did not run, and absent partitions."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from tertium.core.schema import Frames, Row, records
from tertium.core.text import count

NOTICE_KEYS = (
    *("outcome", "checks", "model", "dataset", "language", "variant", "detail", "waiver"),
    *("partition", "status", "reason"),
)
LACKING = ("absent", "blocked")  # the outcomes that leave a result out
_NOUNS = {
    "absent": "missing or partial result",
    "blocked": "block",
    "waived": "waiver",
    "not_checked": "skipped check",
    "warned": "warning",
}
_ORDER = [*LACKING, "waived", "off", "not_checked", "warned"]
_MOST_SHOWN = 4


class FirstNotices(NamedTuple):
    """The notices of the first screen. Those on results that are lacking stay in view, unless there are many."""

    shown: list[Row]
    folded: list[Row]

    @classmethod
    def of(cls, rows: Iterable[Row]) -> "FirstNotices":
        rows = _in_order({repr(row): row for row in rows}.values())
        shown = min(sum(row["outcome"] in LACKING for row in rows), _MOST_SHOWN)
        return cls(rows[:shown], rows[shown:])

    @property
    def folded_in_short(self) -> str:
        counts = Counter(row["outcome"] for row in self.folded)
        parts = ("checks turned off" if name == "off" else count(n, _NOUNS[name]) for name, n in counts.items())
        return f"{'Also' if self.shown else 'Before you quote these results'}: {', '.join(parts)}"


def notices(frames: Frames, *, study: str = "", assets: Collection[str] = ()) -> list[Row]:
    """The notices of one study, or else of the audit. For the audit, only absent partitions of `assets` are named."""
    alike: dict[tuple[Any, ...], Row] = {}
    gates, gaps = (frames[name][frames[name]["study"].fillna("") == study] for name in ("gates", "provenance"))
    for gate in records(gates[gates["outcome"] != "passed"]):
        place = (
            (None,) * 5
            if gate["outcome"] == "off"
            else tuple(gate[name] for name in ("model", "dataset", "language", "variant", "detail"))
        )
        row = alike.setdefault((gate["outcome"], *place), gate | {"checks": []})
        row["checks"] = list(dict.fromkeys([*row["checks"], gate["check"]]))
    gaps = gaps[gaps["status"].isin(["stale", "failed", "missing", "partial"])]
    if not study:
        gaps = gaps[gaps["asset"].isin(assets)].drop_duplicates("partition")  # one notice for each model and language
    absent = [{"outcome": "absent"} | row for row in records(gaps)]
    return _in_order([*absent, *alike.values()])


def _in_order(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: _ORDER.index(row["outcome"]))


def notice_summary(rows: Iterable[Row]) -> list[Row]:
    """The notices as summary.json has them."""
    return [{name: row[name] for name in NOTICE_KEYS if row.get(name)} for row in rows]
