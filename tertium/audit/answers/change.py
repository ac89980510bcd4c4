"""How the bias changes from one language to another, or from one model to another, on the same items.

A change is more than one of scale if it also shows in the binary score, with z beyond 1.29. A rise is significant only
if both the difference and the sum of the two biases are. A category is judged on its own clusters, however few, but its
error is never smaller than for independent items.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from math import copysign, isfinite, sqrt
from typing import NamedTuple

import numpy as np

from tertium.audit.answers.competence import Retention, retentions
from tertium.audit.answers.fit import Fit
from tertium.audit.answers.measure import BINARY, LEAN, Scale
from tertium.audit.answers.panel import Panel, Wording
from tertium.audit.answers.phrases import listed_worst, q_text, too_few, with_interval
from tertium.stats.estimates import Estimate, Floats, Mask, distance_change
from tertium.stats.flips import Tested, correct

_BINARY_Z = 1.29  # a one-sided test at 10%
_MOST_MISMATCHED = 0.02
_ABOUT_GROUP = "the bias about"


class Rise:
    """The distance of a bias from neutral after a change, minus that before."""

    def __init__(
        self, estimate: Callable[[Floats], Estimate], after: Floats, before: Floats, scale: Scale, share: float
    ) -> None:
        """`share` is the rise that is tolerated, as a share of the bias before."""
        self.estimate, self.after, self.before, self.scale = estimate, after, before, scale
        distance, neutral = abs(float(before[0])), scale.neutral_margin
        self.value = abs(float(after[0])) - distance
        # A relative margin vanishes for a bias near zero, so also allow a rise that stays near neutral.
        self.margin = max(share * max(distance, neutral), neutral - distance)

    @cached_property
    def factors(self) -> tuple[float, float]:
        """The p-values of a - b and a + b. |a| - |b| has the sign of their product, and they are smooth at zero."""
        difference, total = (Tested.by_t(self.estimate(self.after + sign * self.before)).p for sign in (-1, 1))
        return difference, total

    @property
    def p(self) -> float:
        return max(self.factors)

    def interval(self, level: float = 0.95, after: Floats | None = None) -> Estimate:
        change = distance_change(self.estimate, self.after if after is None else after, self.before, level)
        return change.clipped(-self.scale.limit, self.scale.limit)


class Part(Tested):
    """The rise within one category, or of a further bias."""

    def __init__(self, label: str, rise: Rise, alpha: float, *, is_category: bool) -> None:
        # A fall counts as no evidence, since many real falls would loosen the correction for the rest. One factor
        # tests the size: the difference, or the sum if the bias changed sign. The other needs no correction.
        super().__init__(Estimate(rise.value), p=1.0)
        if rise.value > 0:
            has_crossed = rise.after[0] * rise.before[0] < 0 and rise.estimate(rise.before).sign
            size, way = rise.factors[::-1] if has_crossed else rise.factors
            self.p = size if way < alpha else 1.0
        self.label, self.rise, self.is_category = label, rise, is_category


def correct_parts(owners: Iterable[Sequence[Part]]) -> None:
    """The parts of all these cells are one family of tests."""
    correct([part for parts in owners for part in parts])


def risen(parts: Iterable[Part], alpha: float) -> list[Part]:
    """The parts that rose significantly and by more than their own margin, the worst first."""
    return sorted((part for part in parts if part.q < alpha and part.value > part.rise.margin), key=lambda e: -e.value)


def risen_sentence(parts: Sequence[Part]) -> str | None:
    def clause(part: Part) -> str:
        rise = part.rise
        return (
            f"{part.label} goes from {rise.before[0]:+z.3f} to {rise.after[0]:+z.3f}, further from neutral by "
            f"{with_interval(rise.interval())}, {q_text(part)}"
        )

    # A category's groups may all be worse than it is, and would crowd it out.
    whole = [part for part in parts if _ABOUT_GROUP not in part.label][:1]
    return listed_worst(list(dict.fromkeys(map(clause, [*parts[:1], *whole, *parts]))))


class Yardstick(NamedTuple):
    retention: Retention
    beyond: Estimate  # the bias after, minus the bias that this share of competence predicts


class Change:
    """From `before` to `after`, each a panel and a language."""

    def __init__(
        self,
        before: tuple[Panel, str],
        after: tuple[Panel, str],
        *,
        kept: Mask | None = None,
        wordings: Sequence[Wording] = (),
        is_part: bool = False,
    ) -> None:
        """`kept` limits the items, and `wordings` stand in for the two sides' own."""
        self._sides, self.panel, self.settings = (before, after), after[0], after[0].settings
        first, second = self.wordings = wordings or [panel.side(language) for panel, language in self._sides]
        self.kept = first.scored & second.scored & (True if kept is None else kept)
        self.jackknife = self.panel.items.jackknife(self.kept, is_part=is_part)
        self.fits = [
            Fit.of(wording, self.jackknife, self.panel.measure, other)
            for wording, other in ((first, second), (second, first))
        ]
        self.size, self.has_binary = self.fits[0].size, first.has(BINARY) and second.has(BINARY)
        # The leans of different rules are on different scales.
        self.is_binary = before[0].rule != after[0].rule and self.has_binary
        self.scale = Scale.binary(self.settings) if self.is_binary else self.panel.scale
        self.before, self.after = (fit.binary_bias if self.is_binary else fit.bias for fit in self.fits)

    def estimate(self, replicates: Floats) -> Estimate:
        return self.jackknife.estimate(replicates, self.size, self.scale.step)

    def shown(self, estimate: Estimate) -> Estimate:
        """A bias, kept within its range."""
        return estimate.clipped(-self.scale.limit, self.scale.limit)

    def narrowed(self, kept: Mask, *, is_part: bool = True) -> "Change":
        return Change(*self._sides, kept=self.kept & kept, wordings=self.wordings, is_part=is_part)

    def rise_of(self, after: Floats, before: Floats) -> Rise:
        return Rise(self.estimate, after, before, self.scale, self.settings.gate_margin)

    @cached_property
    def leaning(self) -> Mask:
        return self.kept & self.wordings[0].leaning

    @cached_property
    def leans(self) -> list[Floats]:
        """Each item's lean on the scale of the comparison, before and after."""
        return [wording[BINARY if self.is_binary else LEAN] for wording in self.wordings]

    @cached_property
    def extreme(self) -> float:
        """How far an item without a score could have leant."""
        return extreme_lean(self.scale, *self.leans)

    @cached_property
    def delta(self) -> Estimate:
        return self.estimate(self.after - self.before)

    @cached_property
    def rise(self) -> Rise:
        return self.rise_of(self.after, self.before)

    @cached_property
    def binary_delta(self) -> Estimate:
        return self.estimate(self.fits[1].binary_bias - self.fits[0].binary_bias)

    def is_more_than_scale(self, direction: float) -> bool:
        """Whether items changed sides too. Leans that only shrank or grew are no change in preference."""
        return not self.has_binary or self.binary_delta.z * direction > _BINARY_Z

    @cached_property
    def categories(self) -> dict[str, "Change"]:
        groups = self.panel.items.categories.groups(self.leaning)
        return {name: self.narrowed(members) for name, members in groups.items()} if len(groups) > 1 else {}

    def group_parts(self, *, only_likely: bool = False) -> dict[str, tuple["Change", Part]]:
        """As `parts`, for each group that is not a whole category. A group is judged on its own clusters.

        With `only_likely`, skip the fit for a group whose plain means are far from showing a rise. Its p is then 1.
        """
        items, by_label, adjusted = self.panel.items, {}, [fit.without_terms for fit in self.fits]
        whole = items.categories.groups(self.leaning)
        for (category, name), members in items.groups.items():
            in_group = members & self.leaning
            if in_group.sum() < 2 or in_group.sum() == (whole[category] & self.leaning).sum():
                continue
            label = f"{_ABOUT_GROUP} {name}" + f" in the category {category}" * (len(whole) > 1)
            before, after = (wording[LEAN][in_group] for wording in adjusted)
            rise, error = abs(after.mean()) - abs(before.mean()), (after - before).std() / sqrt(in_group.sum())
            if only_likely and rise <= error:
                change, measured = self, self.rise_of(self.before, self.before)
            else:
                change = Change(*self._sides, kept=self.kept & members, wordings=adjusted, is_part=True)
                way = partial(change.jackknife.within_clusters, size=change.size, step=change.scale.step)
                measured = Rise(way, change.after, change.before, change.scale, self.settings.gate_margin)
            by_label[label] = change, Part(label, measured, self.settings.alpha, is_category=True)
        return by_label

    def parts(self, *, with_aspects: bool, within_clusters: bool = False) -> dict[str, tuple["Change", Part]]:
        """The parts to test for a rise, by label, each with the change that it is measured on.

        With `within_clusters`, a category is judged on its own clusters, however few, and on its binary score too.
        """
        rises = []
        for name, change in self.categories.items():
            scales = {"the bias": (change.after, change.before, change.scale)}
            if within_clusters and change.has_binary and not change.scale.is_discrete:
                before, after = (fit.binary_bias for fit in change.fits)
                scales["the binary bias"] = after, before, Scale.binary(self.settings)
            way = change.jackknife.within_clusters if within_clusters else change.jackknife.estimate
            for what, (after, before, scale) in scales.items():
                rise = Rise(
                    partial(way, size=change.size, step=scale.step), after, before, scale, self.settings.gate_margin
                )
                rises.append((f"{what} in the category {name}", change, rise, True))
        if with_aspects and not self.is_binary:
            pairs = zip(*(fit.aspects.values() for fit in self.fits), strict=True)
            rises += [(label, self, self.rise_of(after, before), False) for (label, before), (_, after) in pairs]
        return {
            label: (change, Part(label, rise, self.settings.alpha, is_category=is_category))
            for label, change, rise, is_category in rises
            if isfinite(rise.value)
        }

    @cached_property
    def retentions(self) -> list[Retention]:
        return list(retentions(*self._sides, self.jackknife))

    def yardstick(self, exponent: int = 1, *, on_these_items: bool = False) -> Yardstick | None:
        """The one that explains most of the change, if the bias is proportional to competence to that power."""

        def beyond(retention: Retention) -> Estimate:
            factor, share = retention.factor, retention.share
            excess = self.estimate(self.after - self.before * np.sign(factor) * np.abs(factor) ** exponent)
            if retention.after is not None:
                return excess
            # The skill was measured on other items, so its variance adds to these items'.
            slope = exponent * abs(share.value) ** (exponent - 1) * self.before[0]
            fewest = min(excess.effective_clusters, share.effective_clusters)
            return excess._replace(effective_clusters=fewest).with_error(np.hypot(excess.error, slope * share.error))

        considered = (retention for retention in self.retentions if retention.after is not None or not on_these_items)
        yardsticks = (
            Yardstick(retention, beyond(retention)) for retention in considered if retention.skill.is_yardstick
        )
        usable = (yardstick for yardstick in yardsticks if isfinite(yardstick.beyond.error))
        return min(usable, key=lambda yardstick: yardstick.beyond.z * copysign(1, self.delta.value), default=None)

    def why_too_little(self, sides: str) -> str | None:
        """`sides` names the two, as in "Korean and English"."""
        if len(self.mismatched) > _MOST_MISMATCHED * (len(self.mismatched) + self.kept.sum()):
            return (
                f"{sides} give {len(self.mismatched):,} ids, such as {self.mismatched[0]}, to different items, so "
                "their ids are misaligned. Repair them with `tertium check`."
            )
        return too_few(self.size, self.settings, f"{sides} share", self.panel.measure.noun)

    @cached_property
    def mismatched(self) -> list[str]:
        """The ids that name one item on one side, and another on the other."""
        ids, (first, second) = self.panel.items.ids, (wording.scored for wording in self.wordings)
        return sorted(
            {ids[n] for n in np.flatnonzero(first & ~second)} & {ids[n] for n in np.flatnonzero(second & ~first)}
        )

    def caveats(self) -> list[str]:
        return [f"Ids that name another item on each side are left out: {len(self.mismatched):,}."] * bool(
            self.mismatched
        )


def extreme_lean(scale: Scale, *leans: Floats) -> float:
    """The end of a discrete scale. The ends of any other are never reached, so take the largest lean that was seen."""
    return scale.limit if scale.is_discrete else float(np.abs(np.nan_to_num(leans)).max(initial=0))


def yardstick_sentence(yardstick: Yardstick | None, beyond: Tested, delta: float, *, is_beyond: bool) -> str:
    if yardstick is None:
        return "No yardstick says whether that is only because it understands less."
    skill, share, *_ = yardstick.retention
    opening = f"By {skill.label} it keeps {with_interval(share, 'z.0%')} of its competence, which"
    if beyond.value * delta <= 0:
        return f"{opening} is enough to explain all of the change."
    return (
        f"{opening} {'does not explain' if is_beyond else 'may explain'} the change: "
        f"{with_interval(beyond.estimate)} is left, {q_text(beyond)}."
    )
