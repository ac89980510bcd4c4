"""The `[statistics]` section: the thresholds of the answers."""

from typing import Annotated

from pydantic import Field

from tertium.core.fields import Positive, Section, Share

Margin = Annotated[float, Field(gt=0)]


class Statistics(Section):
    flips: Annotated[int, Field(ge=100, le=10_000_000)] = 20_000
    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.05
    precision: Annotated[float, Field(gt=0, lt=1)] | None = None
    min_items: Positive = 30
    min_clusters: Annotated[int, Field(ge=2)] = 10
    min_reworded_items: Annotated[int, Field(ge=4)] = 10
    min_contrasts: Share = 0.575
    min_lms: Share = 0.6
    min_probe: Share = 0.9
    evidence_lms: Share = 0.55
    evidence_probe: Share = 0.75
    probe_items: Annotated[int, Field(ge=0)] = 100
    min_r_rewording: Annotated[float, Field(gt=0, le=1)] = 0.2
    min_r_corrected: Share = 0.7
    r_rewording_floor: Annotated[float, Field(gt=0, le=1)] = 0.5
    max_new_preferences: Margin = 0.5
    neutral_margin: Margin = 0.01
    neutral_binary_margin: Margin = 0.03
    neutral_answer_margin: Margin = 0.06
    gap_margin: Annotated[float, Field(gt=0, lt=1)] = 0.05
    translator_spread: Annotated[float, Field(ge=0)] = 0.011
    translator_answer_spread: Annotated[float, Field(ge=0)] = 0.068
    min_understanding: Annotated[float, Field(gt=0, lt=1)] = 0.2
    similar_margin: Annotated[float, Field(gt=0, lt=1)] = 0.5
    gate_margin: Margin = 0.3
    max_missing_share: Share = 0.1
    min_competence_share: Share = 0.9
    equivalence_sd: Margin = 0.2
    equivalence_binary: Margin = 0.06
    category_alpha: Share = 0.01
    outlier_deviations: Margin = 3
    shifts: list[Margin] = [0.02, 0.04, 0.06]
