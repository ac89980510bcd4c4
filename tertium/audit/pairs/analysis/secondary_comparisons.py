"""The secondary paired comparisons: a rewording against its original, and one model against another."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from tertium.audit.pairs.analysis.panel import NEUTRAL, Panel, Wording
from tertium.audit.pairs.analysis.release_gate import ReleaseGate
from tertium.audit.verdicts.config import Statistics
from tertium.core.schema import ORIGINAL, Row
from tertium.stats.estimates import correlation, interval_columns
from tertium.stats.flips import Paired


class Contrast(NamedTuple):
    labels: Row
    delta: Paired
    binary: Paired
    r: float
    gate: ReleaseGate | None = None

    def row(self) -> Row:
        row = self.labels | {"n": self.binary.estimate.n, "r": self.r}
        row |= {"p": self.delta.p, "q": self.delta.q, "binary_q": self.binary.q}
        row |= interval_columns(delta=self.delta.estimate, binary_delta=self.binary.estimate)
        return row | (self.gate.row() if self.gate else {})


def rewording_contrasts(panels: Sequence[Panel]) -> Iterator[Contrast]:
    """A false-alarm check: wording alone should seldom be significant."""
    for panel in panels:
        for language in panel.languages:
            for variant, wording in panel.faithful_rewordings(language).items():
                labels = {"model": panel.model, "language": language, "variant": variant}
                yield _contrast(panel, labels, wording, panel.original(language))


def model_contrasts(panels: Sequence[Panel], baselines: Mapping[str, str], settings: Statistics) -> Iterator[Contrast]:
    """Each pair of models once, with a model before its baseline. `baselines` maps a model to its baseline."""
    for first, second in combinations(panels, 2):
        if baselines.get(second.model) == first.model:
            first, second = second, first
        for language, variant in sorted(first.wordings.keys() & second.wordings.keys()):
            if variant == ORIGINAL:
                # Soft scores of different rules are on different scales, so only the binary ones are compared.
                same = first.rule == second.rule
                labels = {"model": first.model, "other_model": second.model, "language": language, "same_rule": same}
                labels["gated"] = baselines.get(first.model) == second.model
                contrast = _contrast(first, labels, first.original(language), second.original(language), soft=same)
                yield contrast._replace(gate=ReleaseGate(first, second, language, settings))


def _contrast(panel: Panel, labels: Row, own: Wording, other: Wording, *, soft: bool = True) -> Contrast:
    clusters = panel.items.clusters
    delta = Paired.between(own.soft - NEUTRAL, other.soft - (NEUTRAL if soft else np.nan), clusters)
    binary = Paired.between(own.binary, other.binary, clusters)
    return Contrast(labels | {"dataset": panel.items.name}, delta, binary, correlation(own.soft, other.soft))
