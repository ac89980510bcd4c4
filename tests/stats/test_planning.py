"""The intervals that a pilot foretells, and the comparisons that the source language shows to be out of reach."""

import pytest

from benchmarks.planning import foretold_over_given, stored_cells
from tertium.audit.answers.planning import unsettleable
from tertium.audit.pairs.kind import KIND


def test_a_pilot_foretells_the_interval_within_a_factor_of_one_and_a_half():
    ratios = [ratio for scores in stored_cells() for ratio in foretold_over_given(scores, seeds=1)]
    assert (len(ratios), min(ratios) > 1 / 1.5, max(ratios) < 1.5) == (8, True, True), ratios


@pytest.mark.parametrize(
    ("bias", "half_width", "said"),
    [
        (0.2, 0.04, None),
        (0.1, 0.04, "Seeing half of the bias go would take about 820 items like these."),  # 400 × (7 / 4.9)²
        (0.02, 0.04, "has no clear bias in English, so no language can be shown to be fairer."),
    ],
)
def test_the_source_language_tells_which_comparisons_are_out_of_reach(bias, half_width, said):
    row = {"model": "m", "dataset": "d", "language": "en", "n": 400, "clusters": 400, "is_competent": True}
    row |= {"verdict": "inconclusive", "bias": bias, "bias_low": bias - half_width, "bias_high": bias + half_width}
    assert [said in each for each in unsettleable(KIND, {"preferences": [row]})] == [True] * bool(said)
