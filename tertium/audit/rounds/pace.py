"""How large each round is. A round that the budget ends is not published, so they shrink as it runs out."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf

_GROWTH = 4
_OF_WHAT_IS_LEFT = 0.5
_LEAST_GAIN = 0.02  # of the sample so far
_LEAST_GAIN_AHEAD = 0.25


@dataclass
class Progress:
    """How far one model has got in one language, and what that has cost."""

    reached: float = 0  # the share of the items that it has answered
    paid: float = 0  # as a share of the budget
    paid_for: float = 0  # the share of the items since it first cost anything

    def advance(self, share: float, paid: float) -> None:
        self.paid += paid
        self.paid_for += max(share - self.reached, 0) * (self.paid > 0)
        self.reached = max(self.reached, share)


class Pace:
    def __init__(self, smallest: float, *, is_ahead: bool = False) -> None:
        """`smallest` is the share of one item. Rounds that go ahead of the others stop before they get small."""
        self._smallest, self._is_ahead, self._step = smallest, is_ahead, 0.0

    def next(self, share: float, paying: Iterable[Progress], left: float) -> float | None:
        """The share of the items to have after the next round. `left` is a share of the budget."""
        paying = list(paying)
        if (free := min((progress.reached for progress in paying), default=1)) > share:
            return free
        rates = {id(progress): progress.paid / progress.paid_for for progress in paying if progress.paid_for}
        dearest = max(rates.values(), default=0)
        rate = sum(rates.get(id(progress), dearest) for progress in paying if progress.reached < 1)
        affordable = _OF_WHAT_IS_LEFT * left / rate if rate else inf
        if self._is_ahead and affordable < min(max(_LEAST_GAIN_AHEAD * share, self._smallest), 1 - share):
            return None
        self._step = max(min(_GROWTH * self._step, affordable), self._smallest, _LEAST_GAIN * share)
        return share + self._step
