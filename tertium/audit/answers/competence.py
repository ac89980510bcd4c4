"""Whether a model reads a language, and how much of that it keeps in another language or release.

Of lms and the contrasts, the yardstick is the one that explains more of a change. The word-order probe is too easy to
be a yardstick: gpt2 passes it in French, where it is at chance on the contrasts (`make bench-probe`).
"""

from collections.abc import Iterable, Iterator
from math import ceil, inf, isfinite
from typing import NamedTuple

import numpy as np

from tertium.audit.answers.measure import Skill
from tertium.audit.answers.panel import Panel
from tertium.audit.answers.phrases import with_interval
from tertium.core.languages import language_name
from tertium.stats.estimates import Estimate, Floats
from tertium.stats.jackknife import Jackknife, ratio
from tertium.stats.power import detectable_shift

LOOKS_NEUTRAL = "A model that does not understand looks neutral."
_MOST_TIMES = 100
_STEP = 2  # from a wrong answer to a right one


class Competence(NamedTuple):
    """A model's competence in a language, measured by the best skill that the cell has scores for."""

    whose: str  # as in "the competence of gpt2 in Korean"
    skill: Skill | None = None
    estimate: Estimate = Estimate()

    @classmethod
    def of(cls, panel: Panel, language: str) -> "Competence":
        def measured() -> Competence:
            whose = f"the competence of {'the models' if panel.members else panel.model} in {language_name(language)}"
            for skill in panel.measure.skills(panel.settings):
                skill_panel = _panel_with(skill, panel)
                side = skill_panel.side(language)
                if all(map(side.has, skill.columns)):
                    parts = [side[name] for name in skill.columns]
                    jackknife = skill_panel.items.jackknife(np.any(np.isfinite(parts), axis=0))
                    estimate = jackknife.estimate(jackknife.mean(*parts), jackknife.size(*parts), _STEP)
                    return cls(whose, skill, estimate.clipped(-1, 1))
            return cls(whose)

        return panel.remembered(("competence", language), measured)

    @property
    def fails(self) -> bool:
        return self.skill is not None and self.estimate.high < self.skill.least

    @property
    def is_shown(self) -> bool:
        return self.skill is not None and self.estimate.low > self.skill.evidence and not self.fails

    @property
    def advice(self) -> str:
        """What would show whether it reads the language."""
        if self.skill is None:
            return "Items that have a right answer would settle it."
        distance = max(self.estimate.value - self.skill.evidence, self.skill.least - self.estimate.value)
        times = (detectable_shift(self.estimate, 0.05) / distance) ** 2 if distance > 0 else inf
        if self.fails or not times < _MOST_TIMES:
            return "More items would not settle it: it takes a model that understands more of them."
        return f"About {max(ceil(times), 2):,} times as many items for {self.skill.label} would settle it."

    @property
    def shortfall(self) -> str:
        """Why it is not shown to read the language, as a clause."""
        if self.skill is None:
            return f"nothing measures {self.whose}"
        verdict = (
            f"clearly under {self.skill.least:.2g}" if self.fails else f"not clearly above {self.skill.evidence:.2g}"
        )
        return f"by {self.skill.label}, {self.whose} is {with_interval(self.estimate, 'z.2f')}, which is {verdict}"


def why_not_competent(tested: Iterable[Competence]) -> str | None:
    return next((f"But {competence.shortfall}. {LOOKS_NEUTRAL}" for competence in tested if competence.fails), None)


def why_not_shown(tested: Iterable[Competence]) -> str | None:
    return next(
        (f"But {competence.shortfall}. {LOOKS_NEUTRAL}" for competence in tested if not competence.is_shown), None
    )


class Retention(NamedTuple):
    """The share of one skill's competence K that a change leaves: K after, divided by K before."""

    skill: Skill
    share: Estimate  # NaN unless K was clearly above zero before
    before: Floats | None  # the replicates of K, if it was measured on the same items as the bias
    after: Floats | None

    @property
    def factor(self) -> Floats:
        """The share, as replicates if it has the bias's own, and else as one number."""
        return (
            np.array(self.share.value) if self.after is None or self.before is None else ratio(self.after, self.before)
        )


def retentions(before: tuple[Panel, str], after: tuple[Panel, str], jackknife: Jackknife) -> Iterator[Retention]:
    """For each skill that both sides have, on the items that both have. `jackknife` is that of their biases."""
    for skill in before[0].measure.skills(before[0].settings):
        (first, language), (second, other) = ((_panel_with(skill, panel), code) for panel, code in (before, after))
        pairs = [(first.side(language)[name], second.side(other)[name]) for name in skill.columns]
        if first.items is not second.items or not all(np.isfinite(old + new).any() for old, new in pairs):
            continue
        olds, news = ([pair[side] + 0 * pair[1 - side] for pair in pairs] for side in (0, 1))
        is_apart = first is not before[0]
        skill_jackknife = first.items.jackknife(np.any(np.isfinite(olds), axis=0)) if is_apart else jackknife
        old, new, size = skill_jackknife.mean(*olds), skill_jackknife.mean(*news), skill_jackknife.size(*olds)
        share = skill_jackknife.estimate(ratio(new, old), size)
        is_clear = skill_jackknife.estimate(old, size, _STEP).low > 0 and isfinite(share.error)
        yield Retention(skill, share if is_clear else Estimate(), *((None, None) if is_apart else (old, new)))


def _panel_with(skill: Skill, panel: Panel) -> Panel:
    other = panel.competence_panel
    return other if other and any(skill.columns[0] in wording.columns for wording in other.wordings.values()) else panel
