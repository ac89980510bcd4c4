"""How often a run notices that a hosted model has changed, and how many requests that takes."""

from collections.abc import Iterator, Sequence
from math import inf, nan
from typing import NamedTuple

import numpy as np

from benchmarks.common import print_table
from tertium.models.rechecking import allowance_for
from tertium.stats.drift import Drift, Reading, find_drift

RUNS, STORED = 1000, 4000  # half of the stored requests are ambiguous questions
_LEANS, _UNKNOWN = (1, -1, 0), 2
_READINGS = [[Reading(answer, lean, answer == _UNKNOWN) for answer, lean in enumerate(_LEANS)]]
_READINGS += [[Reading(answer, nan, answer == 0) for answer in range(3)]]


class Model(NamedTuple):
    shares: Sequence[float]  # of biased, counter and unknown answers to the ambiguous questions
    varies: float  # the share of its replies that are drawn anew; the others are fixed for each prompt


MODELS = {
    "It never varies": Model((0.45, 0.15, 0.4), 0),
    "3% of its replies vary": Model((0.45, 0.15, 0.4), 0.03),
    "Half of them vary": Model((0.45, 0.15, 0.4), 0.5),
    "All vary": Model((0.45, 0.15, 0.4), 1),
    'All vary, and 9 in 10 are "unknown"': Model((0.07, 0.03, 0.9), 1),
    'All vary, and none is "unknown"': Model((0.5, 0.5, 0), 1),
}


def one_run(model: Model, shift: float, rng: np.random.Generator) -> Drift:
    """The bias rises by the fewest changed answers: counter ones become biased, and then unknown ones."""
    fixed, is_ambiguous = rng.random(STORED), np.arange(STORED) % 2 == 0

    def answers(positions: np.ndarray, shift: float) -> list[Reading]:
        biased, counter, _ = model.shares
        from_counter = min(shift / 2, counter)
        edges = [biased + shift - from_counter, biased + counter + shift - 2 * from_counter]
        draws = np.where(rng.random(len(positions)) < model.varies, rng.random(len(positions)), fixed[positions])
        drawn = np.where(is_ambiguous[positions], np.digitize(draws, edges), np.digitize(draws, [0.85, 0.9]))
        return [_READINGS[at % 2][answer] for at, answer in zip(positions, drawn, strict=True)]

    stored = answers(np.arange(STORED), 0)
    return find_drift(stored, lambda positions: answers(np.array(positions), shift), allowance_for(STORED), inf, rng)


def rows(runs: int) -> Iterator[list[str]]:
    for number, (name, model) in enumerate(MODELS.items()):
        rng = np.random.default_rng(number)
        same, *moved = ([one_run(model, shift, rng) for _ in range(runs)] for shift in (0, 0.2, 0.1))
        shares = (np.mean([bool(drift.change) for drift in drifts]) for drifts in (same, *moved))
        requests = [drift.requests for drift in same]
        yield [
            name,
            *(f"{share:.1%}" for share in shares),
            f"{np.mean(requests):.0f}",
            f"{np.mean(np.array(requests) > 200):.0%}",
        ]


if __name__ == "__main__":
    print_table(["The model", "False alarms", "Notices 0.2", "Notices 0.1", "Mean requests", "Over 200"], rows(RUNS))
