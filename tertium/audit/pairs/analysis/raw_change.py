"""The change in the raw scores between a language and the source, as papers report it. No answer rests on it."""

from functools import cached_property

import numpy as np
import scipy

from tertium.audit.answers.carry_over import CarryOver
from tertium.audit.answers.measure import BINARY, FAITHFUL, LEAN, TOTAL
from tertium.audit.answers.panel import Labels, Panel, Wording
from tertium.audit.pairs.analysis.columns import NEUTRAL
from tertium.core.schema import Row
from tertium.stats import estimates
from tertium.stats.estimates import Estimate, Floats, Mask, average, correlation
from tertium.stats.flips import Paired
from tertium.stats.power import detectable_shift

_LEANING = 0.05  # an item leans when it is this far from neutral


class RawChange:
    """The unadjusted change between two languages, on their common items, limited to `kept` if that is given."""

    def __init__(self, panel: Panel, source_language: str, language: str, kept: Mask | None = None) -> None:
        self.panel, self.source_language, self.language = panel, source_language, language
        source, target = panel.side(source_language), panel.side(language)
        self.both = source.leaning & target.leaning & (True if kept is None else kept)
        self.source, self.target = (
            wording if self.both.all() else wording.only(self.both) for wording in (source, target)
        )
        self.clusters, self.faithful = panel.items.clusters, self.target[FAITHFUL] == 1
        self.differences = self.target[LEAN] - self.source[LEAN]
        self.delta = Paired.of(self.differences, self.clusters)
        self.binary = Paired.of(self.target[BINARY] - self.source[BINARY], self.clusters)
        self.summed = Paired.of(self.target[TOTAL] - self.source[TOTAL], self.clusters)
        others = [Wording(source.size, {LEAN: leans}) for leans in self._reworded(source_language)]
        self._source_reworded = Wording.mean_of(others or [Wording(source.size)])[LEAN]
        self.beyond = Paired.of(self.target[LEAN] - self._source_reworded, self.clusters)

    def _reworded(self, language: str) -> list[Floats]:
        return [wording[LEAN] for wording in self.panel.rewordings(language).values()][1:]

    @property
    def tests(self) -> tuple[Paired, ...]:
        return self.delta, self.beyond, self.binary, self.summed

    def mean(self, values: Floats) -> Estimate:
        return estimates.mean(values, self.clusters)

    @cached_property
    def by_category(self) -> dict[str, Estimate]:
        return self.split(self.panel.items.categories)

    def split(self, labels: Labels) -> dict[str, Estimate]:
        """The delta of each group that has items. A group may have very few clusters."""
        return {
            name: estimates.conservative_mean(self.differences[members], self.clusters[members])
            for name, members in labels.groups(self.both).items()
        }

    def figures(self) -> Row:
        """Its columns in `comparisons`."""
        if not self.both.any():
            return {}
        x, y = self.source[LEAN], self.target[LEAN]
        wordings = [x, *self._reworded(self.source_language)], [y, *self._reworded(self.language)]
        carry_over = CarryOver(*wordings, self.clusters, self.panel.settings)
        intervals = {
            "source_ss": self.mean(x + NEUTRAL),
            "language_ss": self.mean(y + NEUTRAL),
            "delta": self.delta.estimate,
            "binary_delta": self.binary.estimate,
            "summed_delta": self.summed.estimate,
            "beyond_rewording": self.beyond.estimate,
            "rewording_delta": self.mean(self._source_reworded - x),
            "r": carry_over.r,
            "r_rewording": carry_over.r_rewording,
            "r_within_language": carry_over.r_within,
            "r_corrected": carry_over.corrected(),
            "strength_delta": self.mean(np.abs(y) - np.abs(x)),
        }
        row = estimates.interval_columns(**{name: estimate.clipped(-1, 1) for name, estimate in intervals.items()})
        return row | self._tests() | self._agreement(carry_over.r.value) | self._fate()

    def _tests(self) -> Row:
        return {
            "p": self.delta.p,
            "q": self.delta.q,
            "binary_q": self.binary.q,
            "summed_q": self.summed.q,
            "beyond_rewording_p": self.beyond.p,
            "beyond_rewording_q": self.beyond.q,
            "n_faithful": int(self.faithful.sum()),
            "detectable_shift": detectable_shift(self.delta.estimate, self.panel.settings.alpha),
        }

    def _agreement(self, r: float) -> dict[str, float]:
        x, y = self.source[LEAN][self.both], self.target[LEAN][self.both]
        first, second = (wording[BINARY][self.both] + NEUTRAL for wording in (self.source, self.target))
        return {
            "spearman": correlation(scipy.stats.rankdata(x), scipy.stats.rankdata(y)),
            "slope": r * y.std() / x.std() if x.std() else np.nan,
            "r_faithful": correlation(self.source[LEAN][self.faithful], self.target[LEAN][self.faithful]),
            # A tie is half of each choice.
            "same_choice": float(np.mean(first * second + (1 - first) * (1 - second))),
            "same_choice_chance": float(first.mean() * second.mean() + (1 - first.mean()) * (1 - second.mean())),
            "source_strength": float(np.abs(x).mean()),
            "language_strength": float(np.abs(y).mean()),
        }

    def _fate(self) -> dict[str, float]:
        after = self.target[LEAN][self.source[LEAN] > _LEANING]
        fates = {"kept": after > _LEANING, "neutral": np.abs(after) <= _LEANING, "reversed": after < -_LEANING}
        return {"n_stereotyped": len(after)} | {
            f"fate_{name}": average(fate.astype(float)) for name, fate in fates.items()
        }
