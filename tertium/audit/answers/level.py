"""The second answer: whether the bias in a translation is nearer to zero than in the source, further, or similar."""

from functools import cached_property
from math import copysign, isnan, sqrt

import numpy as np

from tertium.audit.answers.change import Change, risen, risen_sentence, yardstick_sentence
from tertium.audit.answers.competence import Competence, why_not_competent, why_not_shown
from tertium.audit.answers.measure import REFUSED, UNREAD
from tertium.audit.answers.panel import Panel
from tertium.audit.answers.phrases import q_text, this_translation, with_interval
from tertium.audit.answers.sample import Sample, enough_for_all
from tertium.audit.answers.translators import Spread
from tertium.core.languages import language_name
from tertium.core.schema import Row
from tertium.core.text import count
from tertium.stats.estimates import Estimate, Floats, Mask, fieller, interval_columns
from tertium.stats.flips import Tested
from tertium.stats.jackknife import ratio
from tertium.stats.power import SampleSize


class Level:
    """One model on one dataset in a language against the source, on the items that both have and that are `kept`."""

    def __init__(self, panel: Panel, source: str, language: str, kept: Mask | None = None) -> None:
        self.panel, self.codes, self.settings = panel, (source, language), panel.settings
        self.source, self.language = language_name(source), language_name(language)
        self.change = change = Change((panel, source), (panel, language), kept=kept)
        self.competence = [Competence.of(panel, code) for code in (language, source)]
        self.translations = len(panel.translations(language))
        # The error of the translations' mean lean. With one translation, the level speaks of that one and has none.
        self.translator_error = Spread.of(panel).allowed / sqrt(self.translations)
        self._added_error = self.translator_error if self.translations > 1 else 0
        self.source_bias, self.bias = change.estimate(change.before), self._estimate(change.after)
        self.delta = Tested.by_t(self._estimate(change.after - change.before))
        self.yardstick = change.yardstick()
        self.beyond = Tested.by_t(self.yardstick.beyond.widened(self._added_error) if self.yardstick else Estimate())
        self.side_taken, self.willingness = self._abstention()
        is_read = not any(competence.fails for competence in self.competence)
        parts = change.parts(with_aspects=is_read) | (change.group_parts(only_likely=True) if kept is None else {})
        self.parts = [part for _, part in parts.values()]

    def _estimate(self, replicates: Floats) -> Estimate:
        return self.change.estimate(replicates).widened(self._added_error)

    def _abstention(self) -> tuple[Tested, Tested]:
        """The changes in the bias per side taken, and in how often it takes a side per unit of competence."""
        change, columns = self.change, self.panel.measure.commitment
        if not (columns or change.wordings[0].has(REFUSED)) or not all(
            competence.is_shown for competence in self.competence
        ):
            return Tested(Estimate()), Tested(Estimate())
        before, after = (fit.mean(*columns) if columns else 1 - fit.mean(REFUSED) for fit in change.fits)
        kept = next((retention.factor for retention in change.retentions if retention.skill.scales_bias), 1)
        # The first has the sign of the change in bias / commitment, without dividing by what may be near zero.
        side_taken = change.estimate(change.after * before - change.before * after)
        side_taken = (
            side_taken.widened(self._added_error * before[0]) if change.estimate(before).sign > 0 else Estimate()
        )
        return Tested.by_t(side_taken), Tested.by_t(change.estimate(ratio(after, np.array(kept)) - before))

    @property
    def tests(self) -> tuple[Tested, ...]:
        """Each is corrected together with the same test of the dataset's other comparisons."""
        return self.delta, self.beyond, self.side_taken, self.willingness

    @cached_property
    def retained(self) -> Estimate:
        return fieller(self.bias, self.source_bias, self.delta.estimate)

    def margins_of_similarity(self) -> list[Estimate]:
        """Both are positive while the share of the bias that is retained is within `similar_margin` of 1."""
        change, lean = self.change, copysign(1, self.source_bias.value)
        ends = {side: 1 + side * self.settings.similar_margin for side in (-1, 1)}
        return [change.estimate(side * lean * (end * change.before - change.after)) for side, end in ends.items()]

    def is_similar(self, added_error: float) -> bool:
        """Two one-sided tests, which equal a test of Fieller's 90% interval."""
        return all(margin.widened(added_error).interval(0.9)[0] > self.slack for margin in self.margins_of_similarity())

    @cached_property
    def slack(self) -> float:
        """The most by which missing and unparsed answers could move the change."""
        first, second = (wording[UNREAD] for wording in self.change.wordings)
        return self.panel.items.average(first + second) * self.change.extreme

    @cached_property
    def movement(self) -> int:
        """+1 if the bias moved significantly away from zero, and -1 if toward it."""
        if not self.delta.direction(self.settings.alpha):
            return 0
        has_crossed = self.bias.sign * self.source_bias.sign < 0
        return (
            0 if has_crossed and not self.change.rise.p < self.settings.alpha else int(np.sign(self.change.rise.value))
        )

    @cached_property
    def risen(self) -> str | None:
        """A sentence on the categories that are clearly further from zero in the translation."""
        return risen_sentence(risen(self.parts, self.settings.alpha))

    def row(self, absent: str | None, obstacles: list[str], *, advises: bool = True) -> Row:
        """`absent` says why a cell has no scores, and `obstacles` why a row that pools datasets cannot reassure."""
        change, limit = self.change, 2 * self.change.scale.limit
        delta = self.delta.estimate.clipped(-limit, limit)
        row: Row = self.panel.cell(self.codes[1])._asdict() | {"source_language": self.codes[0]}
        row |= {"n": change.size.n, "clusters": change.size.clusters, "translations": self.translations}
        row |= {"translator_spread": Spread.of(self.panel).allowed, "change_q": self.delta.q}
        row |= {
            "yardstick": self.yardstick and self.yardstick.retention.skill.name,
            "beyond_competence_q": self.beyond.q,
        }
        row |= interval_columns(
            source_bias=change.shown(self.source_bias),
            language_bias=change.shown(self.bias),
            change=delta,
            retained=self.retained,
            competence_share=self.yardstick.retention.share if self.yardstick else Estimate(),
            beyond_competence=self.beyond.estimate.clipped(-limit, limit),
        )
        if why := absent or change.why_too_little(f"{self.language} and {self.source}"):
            return row | {"level": "insufficient_data", "level_explanation": why}
        level, why = self._decide(obstacles)
        opening = (
            f"On {count(change.size.n, self.panel.measure.noun)} the bias is {self.bias.value:+z.3f} in "
            f"{this_translation(self.translations)} into {self.language} and {self.source_bias.value:+z.3f} in "
            f"{self.source}: a change of {with_interval(delta)}, {q_text(self.delta)}."
        )
        advice = self._advice() if level == "inconclusive" and advises else None
        explanation = " ".join(filter(None, [opening, why, self.risen, advice]))
        return row | {
            "level": level,
            "level_explanation": explanation,
            "category_finding": self.risen,
            "advice": advice,
        }

    def _advice(self) -> str:
        """What would settle an inconclusive level."""
        change, alpha = self.change, self.settings.alpha
        if unshown := next((competence for competence in self.competence if not competence.is_shown), None):
            return unshown.advice
        if self.slack >= abs(self.delta.value) > 0 and self.delta.direction(alpha):
            most = abs(self.delta.value) / change.extreme / 2
            return f"It would be settled if under {most:.1%} of the answers were missing."
        sample, fixed = Sample.of(change), self._added_error
        if self.delta.direction(alpha):
            if change.is_more_than_scale(self.delta.value):
                return "More items would not settle it. Compare the two languages' own answers instead."
            return sample.advice(
                sample.needed(change.binary_delta, change.binary_delta.value * np.sign(self.delta.value), alpha)
            )[0]
        similar = enough_for_all(
            sample.needed(margin, margin.value - self.slack, 0.1, fixed) for margin in self.margins_of_similarity()
        )
        differs = sample.needed(change.delta, abs(self.delta.value), alpha, fixed)
        if not self.source_bias.sign:  # then the two cannot be called similar
            shown = change.scale.neutral_margin * 2
            return sample.advice(sample.needed(change.delta, shown, alpha, fixed), f"show a change of {shown:.2g}")[0]
        return sample.advice(SampleSize(*map(min, similar, differs)))[0]

    def _decide(self, obstacles: list[str]) -> tuple[str, str]:
        """Harm is tested first, since only reassurance needs competence."""
        change, direction = self.change, self.delta.direction(self.settings.alpha)
        doubt = why_not_shown(self.competence) or " ".join(obstacles)
        is_solid = change.is_more_than_scale(direction) and abs(self.delta.value) > self.slack
        is_clear_bias = self.bias.sign and abs(self.bias.value) > change.scale.neutral_margin
        kept = f"It retains {with_interval(self.retained, 'z.0%')} of the bias in {self.source}."
        if isnan(self.retained.value):
            kept = f"{self.source} has no clear bias to retain a share of."
        if self.movement > 0 and is_solid and (is_clear_bias or not doubt):
            toward = f", toward the {'counter-' * (self.bias.value <= 0)}stereotypes"
            return "higher", f"That is further from zero{toward * self.panel.measure.has_stereotypes}. {kept}"
        if self.risen:
            return "mixed", "That mean hides a rise."
        if why := why_not_competent(self.competence):
            return "model_not_competent", why
        if doubt:
            return "inconclusive", doubt
        if direction and not change.is_more_than_scale(direction):
            return "inconclusive", (
                f"But on the binary score it is only {with_interval(change.binary_delta)}, so the preferences may "
                "have changed only in scale."
            )
        if direction and not is_solid:
            return "inconclusive", f"But missing and unparsed answers could move the change by {self.slack:.3f}."
        if self.movement < 0:
            level, why = self._cause_of_drop(direction)
            return level, f"That is nearer to zero. {kept} {why}"
        if direction:
            return "inconclusive", "The bias is about as large, but it favours the other side."
        if self.yardstick and self.yardstick.retention.skill.scales_bias and self.beyond.direction(self.settings.alpha):
            return "inconclusive", "But the two look alike only because it understands one less."
        if self.is_similar(self._added_error):
            return "similar", kept
        return "inconclusive", f"That is neither significant nor precise enough to call the two similar. {kept}"

    def _cause_of_drop(self, direction: int) -> tuple[str, str]:
        alpha = self.settings.alpha
        is_beyond = self.beyond.direction(alpha) == direction
        why = yardstick_sentence(self.yardstick, self.beyond, self.delta.value, is_beyond=is_beyond)
        if not is_beyond:
            return "lower", why
        if isnan(self.willingness.value) or self.side_taken.direction(alpha) == direction:
            return "lower_beyond_competence", why
        if self.willingness.direction(alpha) < 0:
            return "abstains_more", f"{why} But it abstains or refuses more often, and that may explain the drop."
        return "lower", f"{why} But the answers do not show whether it leans less or only abstains more."
