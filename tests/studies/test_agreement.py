import krippendorff
import numpy as np
import pytest
from statsmodels.stats import inter_rater

from tertium.stats.agreement import Ratings, cohen_kappa, fleiss_kappa, krippendorff_alpha


def grid(seed, items=60, raters=4, missing=0.0):
    rng = np.random.default_rng(seed)
    places = (rng.normal(1.5, 1, (items, 1)) + rng.normal(0, 0.8, (items, raters))).round().clip(0, 3).astype(int)
    return np.where(rng.random(places.shape) < missing, np.nan, np.array([0, 1, 2.5, 7])[places])


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval"])
@pytest.mark.parametrize(("seed", "items", "missing"), [(0, 60, 0), (1, 40, 0.5), (2, 2500, 0.3)])
def test_alpha_is_the_krippendorff_packages(level, seed, items, missing):
    table = grid(seed, items, missing=missing)
    expected = krippendorff.alpha(table.T, level_of_measurement=level)
    assert krippendorff_alpha(Ratings.of_grid(table), level).estimate.value == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_the_kappas_are_statsmodels(seed):
    table = grid(seed, 300)
    assert fleiss_kappa(Ratings.of_grid(table)).estimate.value == pytest.approx(
        inter_rater.fleiss_kappa(inter_rater.aggregate_raters(table)[0])
    )
    oracle, found = inter_rater.cohens_kappa(inter_rater.to_table(table[:, :2])[0]), cohen_kappa(*table.T[:2]).estimate
    assert found.value == pytest.approx(oracle.kappa)
    assert (found.low, found.high) == pytest.approx((oracle.kappa_low, oracle.kappa_upp), abs=0.002)


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval"])
def test_alphas_interval_covers(level):
    truth = krippendorff_alpha(Ratings.of_grid(grid(999, 100_000)), level).estimate.value
    found = [krippendorff_alpha(Ratings.of_grid(grid(seed, 100, missing=0.2)), level).estimate for seed in range(200)]
    assert 0.91 <= np.mean([each.low <= truth <= each.high for each in found]) <= 0.995


@pytest.mark.parametrize(
    ("table", "reason"), [([[1, 1], [1, 1]], "same label"), ([[1, np.nan], [np.nan, 2]], "no item has two")]
)
def test_an_undefined_coefficient_is_null_with_its_reason(table, reason):
    table = np.array(table, float)
    for found in (
        krippendorff_alpha(Ratings.of_grid(table), "interval"),
        fleiss_kappa(Ratings.of_grid(table)),
        cohen_kappa(*table.T),
    ):
        assert np.isnan(found.estimate.value)
        assert reason in found.reason
