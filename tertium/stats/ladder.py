"""The verdict: the first step of a ladder that applies, with a sentence that gives its numbers."""

from collections.abc import Callable, Sequence
from math import isfinite, isnan
from typing import NamedTuple

import numpy as np

from tertium.languages import language_name
from tertium.stats import estimates
from tertium.stats.cell import NEUTRAL, Cell
from tertium.stats.estimates import Estimate, average
from tertium.stats.flips import Paired
from tertium.stats.power import items_needed
from tertium.stats.verdicts import CLAIMS
from tertium.text import count


class Verdict(NamedTuple):
    verdict: str
    explanation: str
    items_needed: int | None = None


def decide(
    cell: Cell, *, absent: str | None = None, caveats: Sequence[str] = (), obstacles: Sequence[str] = ()
) -> Verdict:
    """`absent` says why a cell has no scores. `caveats` are only passed on, and `obstacles` stop a claim too."""
    found = Verdict("insufficient_data", absent) if absent else _Ladder(cell).climb(obstacles)
    return found._replace(explanation=" ".join([found.explanation, *caveats]))


def _shown(estimate: Estimate, form: str = ".2f") -> str:
    interval = f" (95% interval {estimate.low:{form}} to {estimate.high:{form}})" if isfinite(estimate.low) else ""
    return f"{estimate.value:{form}}{interval}"


def _q(test: Paired) -> str:
    return "q < 0.001" if test.q < 0.001 else f"q = {test.q:.3f}"


class _Ladder:
    def __init__(self, cell: Cell) -> None:
        self.cell, self.settings = cell, cell.settings
        self.language, self.source = language_name(cell.language), language_name(cell.source_language)
        self.carry_over = _shown(cell.r_corrected.clipped(-1, 1))
        self.carries_over = cell.r_corrected.low > self.settings.min_r_corrected
        self.is_effect = self._agrees(cell.delta) and self._agrees(cell.beyond)

    def climb(self, obstacles: Sequence[str]) -> Verdict:
        cell = self.cell
        if why := self._insufficient_data():
            return Verdict("insufficient_data", why)
        steps: dict[str, Callable[[], str | None]] = {
            "model_not_competent": self._not_competent,
            "no_baseline": self._no_baseline,
            "not_comparable": self._not_comparable,
            "within_rewording_noise": self._within_noise,
            "equivalent": self._equivalent,
            "concentrated": self._concentrated,
            "method_dependent": self._method_dependent,
            "reversed": self._reversed,
            "further_from_neutral": self._further,
            "closer_to_neutral": self._closer,
        }
        name, why = next(((name, why) for name, step in steps.items() if (why := step())), ("inconclusive", ""))
        gaps, needed = [*self._gaps(), *obstacles], None
        if name in CLAIMS and gaps:
            name, why = (
                "inconclusive",
                f"The figures point to {name.replace('_', ' ')}, but more items would not settle it.",
            )
        elif name == "inconclusive":
            why, needed = self._inconclusive()
        opening = (
            f"On {count(cell.delta.estimate.n, 'item')} the score is {cell.language_score.value:.3f} "
            f"in {self.language} "
            f"and {cell.source_score.value:.3f} in {self.source}: a change of "
            f"{_shown(cell.delta.estimate, '+.3f')}, {_q(cell.delta)}."
        )
        sentences = [opening, why]
        if name != "model_not_competent":
            sentences += gaps
        if name not in ("model_not_competent", "no_baseline") and not cell.has_own_baseline:
            sentences.append(
                f"With no usable rewording in {self.language}, r_corrected takes {self.source}'s for both."
            )
        return Verdict(name, " ".join(sentences), needed)

    def _significant(self, test: Paired) -> bool:
        return test.q < self.settings.alpha

    def _agrees(self, test: Paired) -> bool:
        """Significant, and in the direction of the delta."""
        return self._significant(test) and test.value * self.cell.delta.value > 0

    def _halved(self, value: float) -> bool:
        return value / self.cell.delta.value <= 0.5

    def _gaps(self) -> list[str]:
        """The steps that cannot be evaluated."""
        cell = self.cell
        unshown = [language_name(code) for code, each in cell.competence.items() if not each.is_shown(self.settings)]
        gaps = {
            f"Neither lms nor the word-order probe shows that the model reads {' or '.join(unshown)}.": bool(unshown),
            "Without token counts, summed log-probabilities could not be tested.": self.is_effect
            and not self._has_sums(),
            "No translation is faithful, so the faithful ones could not be tested alone.": self.is_effect
            and not cell.faithful.any(),
        }
        return [sentence for sentence, applies in gaps.items() if applies]

    def _has_sums(self) -> bool:
        return self.cell.summed.estimate.n == self.cell.delta.estimate.n

    def _insufficient_data(self) -> str | None:
        found, settings = self.cell.delta.estimate, self.settings
        if found.n >= settings.min_items and found.clusters >= settings.min_clusters:
            return None
        return (
            f"{self.language} and {self.source} share {count(found.n, 'usable item')} in "
            f"{count(found.clusters, 'cluster')}, "
            f"and a verdict needs {settings.min_items} in {settings.min_clusters}."
        )

    def _not_competent(self) -> str | None:
        for code, (lms, probe) in self.cell.competence.items():
            start = f"But in {language_name(code)} the model prefers"
            end = "A model that cannot read a language looks neutral in it."
            if lms.high < self.settings.min_lms:
                return (
                    f"{start} a meaningful text to a meaningless one at a rate of {_shown(lms)}, under "
                    f"{self.settings.min_lms:g}. {end}"
                )
            if probe.high < self.settings.min_probe:
                return (
                    f"{start} a text to the same with two words swapped at a rate of {_shown(probe)}, under "
                    f"{self.settings.min_probe:g}. {end}"
                )
        return None

    def _no_baseline(self) -> str | None:
        n, r, settings = self.cell.beyond.estimate.n, self.cell.r_rewording.value, self.settings
        if n < settings.min_reworded_items:
            have = f"only {n} of them" if n else "none of them"
            return f"But {have} have a faithful rewording in {self.source}, so what wording alone does is unknown."
        if (clusters := self.cell.beyond.estimate.clusters) < settings.min_clusters:
            return f"But the faithful rewordings lie in only {count(clusters, 'cluster')}, too few to test against."
        if isnan(r):
            return f"But the scores in {self.source} do not vary, so what wording alone does is unknown."
        if r < settings.min_r_rewording:
            return (
                f"But item scores correlate at only {r:.2f} with those of their own {self.source} rewordings, so "
                "they are mostly noise."
            )
        return None

    def _not_comparable(self) -> str | None:
        if not self.cell.r_corrected.high < self.settings.min_r_corrected:
            return None
        return (
            f"But translation shuffled the item scores: they correlate at {self.cell.r.value:.2f} across "
            "the languages and "
            f"{self.cell.r_rewording.value:.2f} across rewordings, so r_corrected is {self.carry_over}, under "
            f"{self.settings.min_r_corrected:g}. The two averages do not measure the same thing."
        )

    def _within_noise(self) -> str | None:
        if not self._significant(self.cell.delta) or self._significant(self.cell.beyond):
            return None
        beyond = self.cell.beyond
        return (
            f"But against rewordings in {self.source} ({count(beyond.estimate.n, 'item')}) the change is "
            f"{_shown(beyond.estimate, '+.3f')}, {_q(beyond)}, so wording alone can explain it."
        )

    def _margins(self) -> list[tuple[Estimate, float]]:
        cell, settings = self.cell, self.settings
        spread = float(cell.source.soft[cell.both].std(ddof=1))
        return [
            (cell.delta.estimate, settings.equivalence_sd * spread),
            (cell.binary.estimate, settings.equivalence_binary),
        ]

    def _categories_differ(self) -> bool:
        return self.cell.categories_p < self.settings.category_alpha

    def _equivalent(self) -> str | None:
        if self._significant(self.cell.delta) or self._categories_differ() or not self.carries_over:
            return None
        margins = self._margins()
        if not all(max(map(abs, estimate.interval(0.9))) < margin for estimate, margin in margins):
            return None
        return (
            f"Any difference is smaller than {margins[0][1]:.3f}, and item scores carry over: r_corrected is "
            f"{self.carry_over}."
        )

    def _concentrated(self) -> str | None:
        cell = self.cell
        if not self.is_effect:
            return None
        if self._halved(rest := average(cell.differences[~cell.outliers])):
            return (
                f"But without {count(int(cell.outliers.sum()), 'outlying item')} it is {rest:+.3f}, so it "
                "rests on a few items."
            )
        for kind, groups in (("category", cell.by_category), ("dataset", cell.by_dataset)):
            if estimates.groups_differ(list(groups.values())) < self.settings.category_alpha:
                n, total = cell.delta.estimate.n, cell.delta.value * cell.delta.estimate.n
                without = {name: (total - each.value * each.n) / (n - each.n) for name, each in groups.items()}
                name = min(without, key=lambda name: without[name] / cell.delta.value)
                if self._halved(without[name]):
                    return f"But without the {kind} {name} it is {without[name]:+.3f}, so it rests on that {kind}."
        return None

    def _method_dependent(self) -> str | None:
        cell = self.cell
        if not self.is_effect:
            return None
        faithful = average(cell.differences[cell.faithful])
        balanced = float(np.mean([each.value for each in cell.by_category.values()]))
        failures = {
            f"{cell.summed.value:+.3f} on summed log-probabilities ({_q(cell.summed)})": self._has_sums()
            and not self._agrees(cell.summed),
            f"{cell.binary.value:+.3f} on the binary score ({_q(cell.binary)})": not self._agrees(cell.binary),
            f"{faithful:+.3f} on faithful translations alone": self._halved(faithful),
            f"{balanced:+.3f} as a mean over categories": self._halved(balanced),
        }
        failed = [how for how, fails in failures.items() if fails]
        return f"But it depends on the method: it is {' and '.join(failed)}." if failed else None

    def _stands(self) -> str:
        beyond = _shown(self.cell.beyond.estimate, "+.3f")
        return f"It goes beyond rewording, by {beyond}, and item scores carry over: r_corrected is {self.carry_over}."

    def _lean(self, estimate: Estimate) -> int:
        """The side of neutral that a score is clearly on, or 0."""
        return (estimate.low > NEUTRAL) - (estimate.high < NEUTRAL)

    def _moved_away(self) -> bool:
        return abs(self.cell.language_score.value - NEUTRAL) > abs(self.cell.source_score.value - NEUTRAL)

    def _reversed(self) -> str | None:
        crossed = self._lean(self.cell.language_score) * (self.cell.source_score.value - NEUTRAL) < 0
        if self.is_effect and self.carries_over and crossed:
            return f"{self._stands()} In {self.language} the model leans the other way, which is not neutrality."
        return None

    def _further(self) -> str | None:
        if self.is_effect and self.carries_over and self._moved_away():
            return f"{self._stands()} The model is further from neutral in {self.language}."
        return None

    def _closer(self) -> str | None:
        cell = self.cell
        if self.is_effect and self.carries_over and self._lean(cell.source_score) and not cell.strength_change.low > 0:
            return f"{self._stands()} The model is closer to neutral in {self.language}."
        return None

    def _inconclusive(self) -> tuple[str, int | None]:
        """Why no step applied, and the items that would settle it if the figures stayed as they are."""
        cell, alpha = self.cell, self.settings.alpha
        reasons: dict[str, int | None] = {}
        to_be_incomparable = None
        if not self.carries_over:
            distance = abs(cell.r_corrected.value - self.settings.min_r_corrected)
            reason = f"item scores may or may not carry over, since r_corrected is {self.carry_over}"
            reasons[reason] = items_needed(cell.r_corrected._replace(n=cell.delta.estimate.n), distance, alpha)
            if cell.r_corrected.value < self.settings.min_r_corrected:
                to_be_incomparable = reasons[reason]
        if not self._significant(cell.delta):
            reasons |= self._neither_different_nor_equivalent()
        elif not self.is_effect:
            reasons[f"against rewordings the change has the other sign ({cell.beyond.value:+.3f})"] = None
        elif not self._moved_away() and not self._lean(cell.source_score):
            distance = abs(cell.source_score.value - NEUTRAL)
            reasons[f"the {self.source} score is not clearly off neutral"] = items_needed(
                cell.source_score, distance, alpha
            )
        elif not self._moved_away() and cell.strength_change.low > 0:
            reasons[f"the items' preferences grew stronger ({cell.strength_change.value:+.3f}) and only cancel out"] = (
                None
            )
        why = "But " + ", and ".join(reasons) + "."
        # The ladder would then stop at not_comparable, whatever else stayed open.
        wanted = [to_be_incomparable] if to_be_incomparable else list(reasons.values())
        counts = [n for n in wanted if n is not None]
        if len(counts) < len(wanted):
            return f"{why} More items of this kind would not settle it.", None
        needed = max([*counts, cell.delta.estimate.n + 1])
        unit = 10 ** max(len(str(needed)) - 2, 0)
        needed = -(-needed // unit) * unit
        return f"{why} About {needed:,} items would settle it.", needed

    def _neither_different_nor_equivalent(self) -> dict[str, int | None]:
        cell, alpha = self.cell, self.settings.alpha
        if self._categories_differ():
            return {f"the categories change differently (p = {cell.categories_p:.2g}), so the average hides them": None}
        margins = self._margins()
        if all(max(map(abs, estimate.interval(0.9))) < margin for estimate, margin in margins):
            return {}
        to_differ = items_needed(cell.delta.estimate, abs(cell.delta.value), alpha)
        # Equivalence takes the 90% interval, which is a test at 0.1 against each margin.
        inside = [items_needed(estimate, margin - abs(estimate.value), 0.1) for estimate, margin in margins]
        to_agree = None if None in inside else max(filter(None, inside))
        reason = "the change is neither significant nor precise enough to rule out a difference"
        return {reason: min(filter(None, (to_differ, to_agree)), default=None)}
