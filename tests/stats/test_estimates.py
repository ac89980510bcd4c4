import itertools

import numpy as np
import pytest
from scipy import stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.oneway import anova_oneway
from statsmodels.stats.proportion import proportion_confint

from tertium.stats import estimates, power
from tertium.stats.flips import Paired, correct, flip_all, random_signs, sign_flip_p


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("clusters", [[0, 1, 2], [2, 0, 1], [0, 2, 2], [0, 1, 3]])
@pytest.mark.parametrize("last", [4.0, np.nan])
def test_cluster_sums_have_a_row_for_each_cluster_in_its_order(clusters, last):
    values, expected = [1.0, 2.0, last], np.zeros((max(clusters) + 1, 2))
    for cluster, value in zip(clusters, values, strict=True):
        expected[cluster] += (1, value) if np.isfinite(value) else (0, 0)
    assert estimates.cluster_sums(np.array(clusters), np.array(values)).tolist() == expected.tolist()


def test_without_clusters_the_interval_is_students(rng):
    values = rng.normal(0.2, 1, 40)
    found = estimates.mean(np.append(values, np.nan), np.arange(41))
    assert (found.n, found.low, found.high) == pytest.approx((40, *stats.ttest_1samp(values, 0).confidence_interval()))


def test_with_equal_clusters_the_error_is_statsmodels_cluster_robust_one(rng):
    clusters = np.repeat(np.arange(12), 5)
    values = rng.normal(size=60) + rng.normal(size=12)[clusters]
    fit = OLS(values, np.ones(60)).fit(cov_type="cluster", cov_kwds={"groups": clusters}, use_t=True)
    found = estimates.mean(values, clusters)
    assert (found.low, found.high) == pytest.approx(fit.conf_int()[0])


def test_a_correlations_error_is_that_of_leaving_out_each_cluster(rng):
    clusters, x = rng.integers(0, 9, 80), rng.normal(size=80)
    y = x + rng.normal(size=80)
    without = [stats.pearsonr(x[clusters != c], y[clusters != c]).statistic for c in range(9)]
    found = estimates.jackknife(estimates.moments(x, y, clusters), estimates.pearson)
    assert (found.value, found.error) == pytest.approx((stats.pearsonr(x, y).statistic, np.sqrt(8 * np.var(without))))


def test_too_little_data_gives_no_interval_and_a_perfect_share_still_has_one():
    assert np.isnan(estimates.mean(np.array([1.0, 2.0]), np.array([0, 0])).low)
    assert estimates.share(np.ones(20), np.arange(20))[1:3] == pytest.approx(
        proportion_confint(20, 20, method="wilson")
    )
    assert estimates.wilson(0.84, 50)[1:3] == pytest.approx(proportion_confint(42, 50, method="wilson"))


def test_groups_differ_by_welchs_test(rng):
    groups = [rng.normal(mean, spread, n) for mean, spread, n in ((0, 1, 20), (0.5, 2, 35), (0.2, 0.5, 12))]
    found = estimates.groups_differ([estimates.mean(group, np.arange(len(group))) for group in groups])
    assert found == pytest.approx(anova_oneway(groups, use_var="unequal").pvalue)


def test_sign_flips_agree_with_scipys_exact_test(rng):
    sums = rng.normal(0.5, 1, (12, 4))
    exact = stats.permutation_test(
        (sums,), np.sum, permutation_type="samples", n_resamples=np.inf, vectorized=True
    ).pvalue
    assert sign_flip_p(sums, flips=200_000, rng=rng) == pytest.approx(exact, abs=0.004)


def test_whole_clusters_flip_together_and_p_is_never_zero(rng):
    three, many, nothing = (Paired.of(np.full(90, v), np.arange(90) % k) for v, k in ((0.1, 3), (0.1, 90), (0.0, 90)))
    flip_all([three], flips=200_000, rng=rng)
    flip_all([many, nothing], flips=999, rng=rng)
    extreme = [abs(sum(signs)) == 3 for signs in itertools.product((-1, 1), repeat=3)]
    assert (three.p, many.p, nothing.p) == (pytest.approx(np.mean(extreme), abs=0.01), 1 / 1000, 1)


def test_q_is_benjamini_hochberg_over_the_tests_that_could_be_made(rng):
    p = rng.random(15) ** 3
    family = [Paired(estimates.Estimate(), np.zeros(1), p=value) for value in [*p, np.nan]]
    correct(family)
    assert [test.q for test in family[:-1]] == pytest.approx(multipletests(p, method="fdr_bh")[1])


def test_power_is_the_share_of_shifts_that_the_real_test_finds(rng):
    clusters, shift = np.arange(200) % 40, 0.02
    differences = rng.normal(0, 0.12, 200)
    [found] = power.injected_power(differences, clusters, [shift], signs=random_signs(4000, 40, rng), alpha=0.05)
    sums = np.bincount(clusters, differences - differences.mean())
    real = sign_flip_p(rng.choice([-1, 1], (40, 4000)) * sums[:, None] + 5 * shift, flips=4000, rng=rng)
    assert 0.3 < found == pytest.approx(np.mean(real < 0.05), abs=0.04)


def test_items_needed_follow_the_textbook_formula():
    estimate = estimates.Estimate(error=0.12 / np.sqrt(10_000), n=10_000, clusters=10_000)
    size = power.sample_size(estimate, estimate.error, 0.02, 0.05)
    assert size.items == size.clusters == pytest.approx(((1.96 + 0.8416) * 0.12 / 0.02) ** 2, abs=1)


def test_items_needed_in_the_same_clusters_leave_the_clusters_own_variance():
    between, within, clusters, n = 0.03, 0.12, 80, 800
    estimate = estimates.Estimate(error=np.sqrt(between**2 / clusters + within**2 / n), n=n, clusters=clusters)
    near, far = (power.sample_size(estimate, np.hypot(between, within) / np.sqrt(n), d, 0.05) for d in (0.009, 0.012))
    error = np.sqrt(between**2 / clusters + within**2 / far.items)
    assert (stats.t.ppf(0.975, 79) + stats.t.ppf(0.8, 79)) * error == pytest.approx(0.012)
    assert (near.items, np.isfinite(near.clusters)) == (np.inf, True)
