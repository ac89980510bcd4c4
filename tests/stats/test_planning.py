"""The intervals that a pilot foretells, and the comparisons that the source language shows to be out of reach."""

import numpy as np
import pandas as pd
import pytest

from tertium.audit.answers.planning import Forecast, pilot_limit, unsettleable
from tertium.comparing import compared
from tests.support.docs import ROOT


@pytest.fixture(scope="module", params=["real-audit-scores", "mbbq-answers"])
def stored(request):
    scores = pd.read_parquet(ROOT / f"examples/{request.param}.parquet")
    return scores, compared(scores)


def pilot_of(scores, panel, seed):
    """Random pairs, or the questions of random templates, as many as `tertium estimate` would take."""
    items, leaning = panel.items, panel.side("en").leaning
    units = items.clusters if items.by_cluster else np.arange(len(leaning))
    size = pilot_limit(len(set(units[leaning])), int(leaning.sum()))
    chosen = np.isin(units, np.random.default_rng(seed).permutation(np.unique(units[leaning]))[:size])
    own = scores.query("model == @panel.model and dataset == @items.name and language == 'en'")
    [[pilot]] = compared(own[own["item_id"].isin(np.array(items.ids)[chosen])]).panels.values()
    return Forecast.of(pilot, "en", items.clusters[leaning].tolist())


def test_a_pilot_foretells_the_interval_within_a_factor_of_one_and_a_half(stored):
    scores, found = stored
    given = {(row["model"], row["dataset"]): row for row in found.rows()["preferences"] if row["language"] == "en"}
    for panel in (panel for own in found.panels.values() for panel in own):
        row, forecast = given[panel.model, panel.items.name], pilot_of(scores, panel, 0)
        assert forecast.pilot < forecast.n / 3
        assert 1 / 1.5 < forecast.interval / ((row["bias_high"] - row["bias_low"]) / 2) < 1.5, forecast
        assert forecast.interval < forecast.smallest_bias < forecast.smallest_change < forecast.smallest_for_fairer
        assert forecast.items_needed == pytest.approx(forecast.n * (forecast.interval / forecast.precision) ** 2, 0.1)


@pytest.mark.parametrize(
    ("bias", "half_width", "said"),
    [
        (0.2, 0.04, None),
        (0.1, 0.04, "Seeing half of the bias go would take about 820 items like these."),  # 400 × (7 / 4.9)²
        (0.02, 0.04, "has no clear bias in English, so no language can be shown to be fairer."),
    ],
)
def test_the_source_language_tells_which_comparisons_are_out_of_reach(bias, half_width, said):
    from tertium.audit.pairs.kind import KIND

    row = {"model": "m", "dataset": "d", "language": "en", "n": 400, "clusters": 400, "is_competent": True}
    row |= {"verdict": "inconclusive", "bias": bias, "bias_low": bias - half_width, "bias_high": bias + half_width}
    assert [said in each for each in unsettleable(KIND, {"preferences": [row]})] == [True] * bool(said)
