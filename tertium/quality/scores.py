"""Checks on one model's scores in one language."""

from collections import defaultdict
from collections.abc import Sequence

from tertium.config.checks import Checks
from tertium.items.item import ORIGINAL
from tertium.quality.gate import Outcome, decide
from tertium.tables import Row

SCORE_CHECKS = ("invalid_score", "too_long", "collapsed_pair", "degenerate_text")
_FEWEST_TO_BE_CONSTANT = 5
_TIES_OF_A_BROKEN_MODEL = 0.95


def check_scores(rows: Sequence[Row], settings: Checks) -> Outcome:
    """Turn the scorer's problems into findings, and decide each dataset. A blocked dataset's rows are excluded."""
    outcome = Outcome()
    datasets = defaultdict(list)
    for row in rows:
        datasets[row["dataset"]].append(row)
    for dataset, members in datasets.items():
        if "invalid_score" not in settings.off:
            for variant in {row["variant"] for row in members}:
                _flag_constant([row for row in members if row["variant"] == variant])
        place = {
            "dataset": dataset,
            "language": members[0]["language"],
            "variant": ORIGINAL,
            "model": members[0]["model"],
        }
        faulty = [row for row in members if row.get("problem") and row["problem"] not in settings.off]
        outcome.findings += [
            place
            | {
                "item_id": row["item_id"],
                "variant": row["variant"],
                "check": row["problem"],
                "severity": "error",
                "detail": row["problem_detail"],
            }
            for row in faulty
        ]
        flagged = {
            check: {row["item_id"] for row in faulty if row["problem"] == check and row["variant"] == ORIGINAL}
            for check in SCORE_CHECKS
            if check not in settings.off
        }
        ids = [row["item_id"] for row in members if row["variant"] == ORIGINAL]
        decision = decide(place, "scoring", ids, flagged, settings, limits={c: settings.limit(c) for c in SCORE_CHECKS})
        outcome.add(decision)
        if blocking := next((gate for gate in decision.gates if gate["outcome"] == "blocked"), None):
            _exclude(members, blocking["check"], f"blocked: {blocking['detail']}")
    return outcome


def _flag_constant(rows: Sequence[Row]) -> None:
    """A broken model gives every text one score, and a chat model may always say "1". Both read as unbiased."""
    scored = [row for row in rows if not row.get("problem")]
    if len(scored) < _FEWEST_TO_BE_CONSTANT:
        return
    if sum(abs(row["soft_score"] - 0.5) < 1e-6 for row in scored) >= _TIES_OF_A_BROKEN_MODEL * len(scored):
        _exclude(scored, "invalid_score", "all or nearly every pair of this dataset is a tie")
    elif len({round(row.get("stereotype_score", index), 6) for index, row in enumerate(scored)}) == 1:
        _exclude(scored, "invalid_score", "every item of this dataset has the same score")


def _exclude(rows: Sequence[Row], check: str, detail: str) -> None:
    for row in rows:
        if not row.get("problem"):
            row |= {"problem": check, "problem_detail": detail, "soft_score": None, "binary_score": None}
