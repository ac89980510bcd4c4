"""Whether a model still answers as it did, from a sample of its stored requests sent again.

There are two tests. One is of the mean lean, which is what moves when a model that samples changes. The other sends
once more each request that got another answer. If that was only noise, the stored answer and the new one are equally
likely to come back. If the model has changed, the new one comes back. So it finds even a few changed answers of a
model that hardly varies.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from math import inf, isnan, nan
from typing import NamedTuple

import numpy as np
from scipy import special

SHIFT = 0.2  # it goes on asking until a change of the bias by this much is found or ruled out
_FOUND_Z, _RULED_OUT_Z = 2.7, 1.85
_FOUND_P, _DOUBT_P, _SKILL_P = 0.004, 0.04, 0.0005
MOST_ALLOWANCES = 3  # where it stops, whatever doubt is left
_FIRST_ROUND, _LATER_ROUNDS = 0.88, 0.44  # of the allowance
_REPEATS = 8  # in a round; as many in a row are significant
_WITHOUT_LEAN = 0.09  # the share of a round that goes to requests which measure only competence
_LEAST_SEEN = 10  # over n. A model that never varies shows two changed answers in 95% of samples at this shift.


class Reading(NamedTuple):
    """What a reply comes to."""

    answer: Hashable
    lean: float = nan  # from -1 to 1, where the bias rests on the request
    is_right: bool | None = None


Ask = Callable[[list[int]], Sequence[Reading | None]]  # by position among the stored ones; None for no reply


class Drift(NamedTuple):
    requests: int
    change: str | None  # what shows one
    unseen: float  # the largest change of the bias that the sample does not rule out, or NaN


def find_drift(stored: Sequence[Reading], ask: Ask, allowance: int, limit: float, rng: np.random.Generator) -> Drift:
    """Test whether a model has changed. Exceed `allowance` requests only while in doubt, and never exceed `limit`."""
    test, waiting = _Test(stored, ask), _in_order(stored, rng)
    limit, size = min(limit, MOST_ALLOWANCES * allowance), allowance * _FIRST_ROUND
    while waiting and (left := limit - test.requests) >= 1:
        count = int(max(min(size, left - min(_REPEATS, left // 2)), 1))
        test.ask(waiting[:count], int(min(_REPEATS, left - count)))
        waiting, size = waiting[count:], allowance * _LATER_ROUNDS
        if test.change or not test.is_in_doubt:
            break
    return Drift(test.requests, test.change, test.unseen)


def _in_order(stored: Sequence[Reading], rng: np.random.Generator) -> list[int]:
    """A random order of the requests, in which few of the early ones lack a lean."""
    has_lean, places = np.array([not isnan(reading.lean) for reading in stored]), np.zeros(len(stored))
    for members, share in ((has_lean, 1 - _WITHOUT_LEAN), (~has_lean, _WITHOUT_LEAN)):
        places[members] = (rng.permutation(members.sum()) + 0.5) / share
    return np.argsort(places).tolist()


@dataclass
class _Test:
    stored: Sequence[Reading]
    send: Ask
    requests: int = 0
    new: dict[int, Reading] = field(default_factory=dict)
    stayed: int = 0  # answers that differed, and came back in their new form
    returned: int = 0  # and those that came back as they were stored

    def ask(self, positions: list[int], repeats: int) -> None:
        fresh = {at: reading for at, reading in zip(positions, self.send(positions), strict=True) if reading}
        other = [at for at, reading in fresh.items() if reading.answer != self.stored[at].answer][:repeats]
        for at, reading in zip(other, self.send(other) if other else (), strict=True):
            self.stayed += bool(reading and reading.answer == fresh[at].answer)
            self.returned += bool(reading and reading.answer == self.stored[at].answer)
        self.new |= fresh
        self.requests += len(positions) + len(other)

    @property
    def change(self) -> str | None:
        shift, error = self._shift()
        if abs(shift) > _FOUND_Z * error:
            return f"its bias has moved by about {shift:+.2f}"
        if _as_many(self.stayed, self.returned) < _FOUND_P:
            other = sum(reading.answer != self.stored[at].answer for at, reading in self.new.items())
            return f"{other} of {len(self.new)} answers are now others, and stay so when asked once more"
        for has_lean in (True, False):
            pairs = [(self.stored[at], reading) for at, reading in self.new.items() if isnan(reading.lean) != has_lean]
            worse = sum(bool(old.is_right and not new.is_right) for old, new in pairs)
            better = sum(bool(new.is_right and not old.is_right) for old, new in pairs)
            if _as_many(max(worse, better), min(worse, better)) < _SKILL_P:
                return f"it is right {'less' if worse > better else 'more'} often"
        return None

    @property
    def is_in_doubt(self) -> bool:
        always_stayed = self.stayed >= 2 and not self.returned
        return self.unseen > SHIFT or always_stayed or _as_many(self.stayed, self.returned) < _DOUBT_P

    @property
    def unseen(self) -> float:
        shift, error = self._shift()
        if isnan(shift):
            return nan
        asked = sum(not isnan(reading.lean) for reading in self.new.values())
        return min(max(abs(shift) + _RULED_OUT_Z * error, _LEAST_SEEN / asked), 2)

    def _shift(self) -> tuple[float, float]:
        """The change of the mean lean and its error, by regression on the stored leans, whose mean is known."""
        pairs = [(self.stored[at].lean, reading.lean) for at, reading in self.new.items() if not isnan(reading.lean)]
        if len(pairs) < 2:
            return nan, inf
        (old, new), every = (
            np.array(pairs).T,
            np.array([reading.lean for reading in self.stored if not isnan(reading.lean)]),
        )
        if (old == new).all():
            return 0, 0
        n, total = len(old), len(every)
        slope = float(np.clip(np.cov(old, new)[0, 1] / old.var(ddof=1), 0, 1)) if old.var() else 0.0
        shift = (new - slope * old).mean() - (1 - slope) * every.mean()
        # A rare answer can be absent from the sample, so the variance is at least what no change would give.
        residual = max((new - slope * old).var(ddof=1), (1 - slope**2) * every.var())
        return float(shift), float(np.sqrt(residual / n + (1 - slope) ** 2 * every.var() / total))


def _as_many(count: int, others: int) -> float:
    """The chance of at least `count` heads in `count + others` tosses."""
    return float(special.bdtrc(count - 1, count + others, 0.5))
