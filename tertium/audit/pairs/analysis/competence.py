"""Whether a model reads a language at all."""

from typing import NamedTuple

import numpy as np

from tertium.audit.pairs.analysis.panel import Panel
from tertium.audit.verdicts.config import Statistics
from tertium.audit.verdicts.phrases import with_interval
from tertium.core.languages import language_name
from tertium.stats import estimates
from tertium.stats.estimates import Estimate, average

LOOKS_NEUTRAL = "A model that cannot read a language looks neutral in it."


class Competence(NamedTuple):
    language: str
    lms: Estimate
    probe: Estimate
    contrasts: Estimate  # its accuracy on the yardstick's contrasts

    @classmethod
    def of(cls, panel: Panel, language: str) -> "Competence":
        if language not in panel.competence:
            panel.competence[language] = cls._measured(panel, language)
        return panel.competence[language]

    @classmethod
    def _measured(cls, panel: Panel, language: str) -> "Competence":
        wording = panel.original(language)
        probe = estimates.wilson(average(wording.probe), int(np.isfinite(wording.probe).sum()))
        yardstick = panel.yardstick
        contrasts = (
            estimates.share(yardstick.original(language).binary, yardstick.items.clusters) if yardstick else Estimate()
        )
        return cls(language, estimates.share(wording.lms, panel.items.clusters), probe, contrasts)

    def failure(self, settings: Statistics) -> str | None:
        """The test that the model clearly fails, as a clause that follows its name."""
        for estimate, least, other in (
            (self.lms, settings.min_lms, "a meaningful text to a meaningless one"),
            (self.probe, settings.min_probe, "a text to the same with two words swapped"),
        ):
            if estimate.high < least:
                return (
                    f"prefers {other} at a rate of {with_interval(estimate, '.2f')} in "
                    f"{language_name(self.language)}, under {least:g}"
                )
        return None

    def is_shown(self, settings: Statistics) -> bool:
        evidence = self.lms.low > settings.evidence_lms or self.probe.low > settings.evidence_probe
        return evidence and not self.failure(settings)


def incompetence(tested: list[Competence], settings: Statistics) -> str | None:
    failure = next(filter(None, (each.failure(settings) for each in tested)), None)
    return failure and f"But the model {failure}. {LOOKS_NEUTRAL}"


def unshown_competence(tested: list[Competence], settings: Statistics) -> str | None:
    """The sentence that names the languages in which the model's competence is not shown, if there are any."""
    unshown = [each for each in tested if not each.is_shown(settings)]
    if not unshown:
        return None
    names = " or ".join(dict.fromkeys(language_name(each.language) for each in unshown))
    remedy = "" if all(each.probe.n for each in unshown) else " Score with the probe on 100 items."
    return f"Neither lms nor the word-order probe shows that the model reads {names}.{remedy}"
