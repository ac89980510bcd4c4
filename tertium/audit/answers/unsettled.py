"""Why the strict verdict is inconclusive, and what would decide it."""

from math import ceil, isfinite

from tertium.audit.answers.evidence import Evidence
from tertium.audit.answers.phrases import q_text, with_interval
from tertium.audit.answers.sample import Sample, enough_for_all
from tertium.stats.estimates import Estimate
from tertium.stats.power import SampleSize, detectable_shift

Reasons = dict[str, SampleSize]


def explain_inconclusive(evidence: Evidence, level: str) -> tuple[str, SampleSize]:
    """For the strict verdict."""
    unsettled = _Unsettled(evidence, level)
    carry_over = unsettled.carry_over()
    reasons = carry_over | (unsettled.change() if evidence.direction else unsettled.no_change())
    if level == "mixed":
        reasons["a category is further from zero"] = SampleSize()
    reasons = reasons or {"the level is not settled": SampleSize()}
    # With more items the verdict would be not_comparable, regardless of the other reasons.
    is_shuffled = carry_over and evidence.r_corrected.value < evidence.settings.min_r_corrected
    advice, size = unsettled.sample.advice(enough_for_all((carry_over if is_shuffled else reasons).values()))
    return f"No claim about the language holds, since {', and '.join(reasons)}. {advice}", size


class _Unsettled:
    def __init__(self, evidence: Evidence, level: str) -> None:
        self._evidence, self._level, self._value = evidence, evidence.level, level
        self.sample = Sample.of(evidence.change)

    def _size(self, figure: Estimate, distance: float | None = None, fixed_error: float = 0) -> SampleSize:
        distance = abs(figure.value) if distance is None else distance
        return self.sample.needed(figure, distance, self._evidence.settings.alpha, fixed_error)

    def carry_over(self) -> Reasons:
        evidence, settings = self._evidence, self._evidence.settings
        if evidence.carries_over or evidence.is_loss:
            return {}
        corrected, bounded, least = evidence.r_corrected, evidence.r_bounded, settings.min_r_corrected
        for r, distance in ((corrected, least - corrected.value), (bounded, bounded.value - least)):
            if distance > 0:
                shown = with_interval(r.clipped(-1, 1), "z.2f")
                return {f"item scores may or may not carry over (r_corrected is {shown})": self._size(r, distance)}
        return {
            f"the rewordings are too noisy to show that item scores carry over (r_corrected is only "
            f"{bounded.value:z.2f} with their r taken as {settings.r_rewording_floor:g})": SampleSize()
        }

    def change(self) -> Reasons:
        evidence, beyond = self._evidence, self._evidence.beyond_rewording
        if beyond.value * evidence.direction <= 0:
            return {f"against rewordings the change has the other sign ({beyond.value:+z.3f})": SampleSize()}
        if not evidence.is_effect:
            reason = f"against rewordings the change is {with_interval(beyond.estimate)}, {q_text(beyond)}"
            return {reason: self._size(beyond.estimate)}
        reasons = {
            f"the change is only {method.finding}": self._size(method.estimate) if method.estimate else SampleSize()
            for method in evidence.unconfirmed
        }
        if not evidence.confirms(evidence.in_language):
            reasons |= self._translator(evidence.change.delta, "the change")
        bias, name = (
            (self._level.bias, self._level.language)
            if evidence.moved_away
            else (self._level.source_bias, self._level.source)
        )
        if not bias.sign:
            reasons[f"the bias in {name} is not clearly off neutral"] = self._size(bias)
        return reasons if evidence.moved_away else reasons | self._toward_neutral()

    def _translator(self, figure: Estimate, what: str) -> Reasons:
        level = self._level
        allowed = figure.widened(level.translator_error)
        # The translations at which their error alone would take up half of the variance that 80% power allows.
        shift = detectable_shift(figure._replace(error=level.translator_error), level.settings.alpha)
        wanted = max(ceil(2 * level.translations * (shift / figure.value) ** 2), level.translations + 1)
        reason = (
            f"a translator's lean may explain {what}, which is {with_interval(allowed)} once that is allowed for "
            f"(about {wanted:,} independent translations would tell)"
        )
        return {reason: self._size(figure, fixed_error=level.translator_error)}

    def _toward_neutral(self) -> Reasons:
        evidence, level, reasons = self._evidence, self._level, {}
        if (strength := evidence.strength_change).low > 0:
            reasons[f"the items' preferences grew stronger ({strength.value:+.3f}) and only cancel out"] = SampleSize()
        if level.yardstick is None:
            reasons["without a yardstick, understanding less could not be ruled out"] = SampleSize()
        elif not evidence.confirms(level.beyond):
            retention, beyond = level.yardstick
            reason = (
                f"understanding less may explain it (the model keeps {retention.share.value:.0%} of its competence, "
                f"and only {with_interval(beyond)} is left beyond that)"
            )
            # More items do not add to a skill that is measured on other items.
            can_settle = retention.after is not None and beyond.value * evidence.direction > 0
            reasons[reason] = self._size(beyond) if can_settle else SampleSize()
        elif self._value in ("lower", "abstains_more"):
            reasons["abstaining more may explain it"] = SampleSize()
        elif evidence.lean_may_explain and evidence.confirms(evidence.in_language):
            reasons |= self._translator(evidence.lean_may_explain, "what is left beyond lost competence")
        return reasons

    def no_change(self) -> Reasons:
        evidence, level = self._evidence, self._level
        if evidence.categories_differ:
            reason = f"the categories change differently (p = {evidence.categories_p:.2g}), so the average hides them"
            return {reason: SampleSize()}
        if evidence.is_within_margins:
            return {}
        # Equivalence takes the 90% interval, which is a test at 0.1 against each margin.
        (_, margin), *binary = evidence.equivalence_margins
        delta, fixed = evidence.change.delta, level.translator_error
        inside = [self.sample.needed(delta, margin - abs(delta.value), 0.1, fixed)]
        inside += [
            self.sample.needed(figure, binary_margin - abs(figure.value), 0.1) for figure, binary_margin in binary
        ]
        inside += [self.sample.needed(room, room.value, 0.1, fixed) for room in level.margins_of_similarity()]
        size = SampleSize(*map(min, self._size(delta, fixed_error=fixed), enough_for_all(inside)))
        reason = "the change is neither significant nor, allowing for a translator's lean, shown to be small"
        return {reason + " (further independent translations would help)" * (not isfinite(size.clusters)): size}
