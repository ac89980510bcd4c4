"""Where the biases and their intervals stand on a shared axis. The template draws them at any width."""

from collections.abc import Sequence
from math import floor, log10
from typing import NamedTuple

from tertium.core.schema import Row

_STEPS, _MOST_STEPS = (1, 2, 5, 10), 4


class Axis(NamedTuple):
    ticks: list[float]  # round numbers that include 0, from one end to the other

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Axis":
        values = [0, *(row[name] for row in rows for name in ("bias", "bias_low", "bias_high") if row[name])]
        low, high = min(values), max(values)
        least = (high - low or 1) / _MOST_STEPS
        unit = 10 ** floor(log10(least))
        step = next(unit * multiple for multiple in _STEPS if unit * multiple >= least * 0.999)
        first = floor(low / step)
        return cls([round(step * n, 12) for n in range(first, max(-floor(-high / step), first + 1) + 1)])

    @property
    def labelled(self) -> list[float]:
        """Every other one where there are many, so that the labels do not touch on a phone."""
        return self.ticks if len(self.ticks) <= _MOST_STEPS else self.ticks[self.ticks.index(0) % 2 :: 2]

    def at(self, value: float) -> str:
        return f"{(value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]):.1%}"
