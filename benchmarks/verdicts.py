"""The answers' power and error rates, and the coverage of their intervals."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from scipy import stats
from scipy.special import expit

import tertium
from benchmarks.common import print_table, reference_data
from benchmarks.planted import SETTINGS, Population, planted_rows
from benchmarks.scenarios import ITEMS, SCENARIOS, WORDING_NOISE, simulate, soft_scores
from benchmarks.targets import print_targets
from benchmarks.worlds import PairWorld
from tertium.audit.answers.config import Statistics
from tertium.audit.answers.level import Level
from tertium.audit.answers.measure import BINARY, LEAN
from tertium.audit.answers.panel import Items, Labels, Panel, Wording
from tertium.audit.pairs.analysis.measure import MEASURE
from tertium.audit.pairs.analysis.raw_change import RawChange
from tertium.stats.estimates import interval_columns

RUNS, PLANTED_RUNS, COVERAGE_RUNS = 200, 100, 1000
UNBALANCED = np.array([150] * 2 + [3] * 20)  # the clusters' sizes
COVERED = (
    "language_bias",
    "adjusted_delta",
    "retained",
    "delta",
    "binary_delta",
    "beyond_rewording",
    "r",
    "r_corrected",
)


def calibration_rows(runs: int) -> Iterator[list[str]]:
    for number, (name, scenario) in enumerate(SCENARIOS.items()):
        verdicts, lower = Counter(), 0
        for run in range(runs):
            scores = simulate(scenario, np.random.default_rng([number, run]))
            verdicts[tertium.compare(scores, seed=run, settings=SETTINGS).verdict.item()] += 1
            plain = stats.ttest_rel(soft_scores(scores, "fr"), soft_scores(scores, "en"))
            lower += plain.pvalue < 0.05 and plain.statistic < 0
        right = f"`{scenario.right[0]}`" if len(scenario.right) == 1 else "neither `equivalent` nor `closer_to_neutral`"
        shares = (sum(verdicts[verdict] for verdict in scenario.right), verdicts["closer_to_neutral"], lower)
        yield [name, right, *(f"{count / runs:.1%}" for count in shares)]


def clustered_cell(items: int, clusters: int, rng: np.random.Generator) -> dict[str, float]:
    """The figures of a language whose shift differs by cluster, with clusters of unequal size."""
    codes = np.arange(items)
    if items == UNBALANCED.sum():
        codes = np.repeat(np.arange(clusters), UNBALANCED)
    elif clusters < items:
        codes = rng.choice(clusters, items, p=rng.dirichlet(np.full(clusters, 8)))
    truth = rng.normal(0.3, 0.4, items) + rng.normal(0, 0.2, clusters)[codes]
    translated = truth - 0.2 + rng.normal(0, 0.15, clusters)[codes] + rng.normal(0, 0.2, items)

    def scored(margins: np.ndarray) -> Wording:
        lean = expit(margins + rng.normal(0, WORDING_NOISE, items)) - 0.5
        return Wording(items, {LEAN: lean, BINARY: np.sign(lean) / 2})

    single = Labels(np.zeros(items, np.intp), ["one"])
    wordings = {(code, v): scored(m) for code, m in (("en", truth), ("fr", translated)) for v in ("original", "first")}
    panel = Panel("model", Items("one", [""] * items, codes, single, single), wordings, MEASURE, Statistics())
    level = Level(panel, "en", "fr")
    figures = interval_columns(language_bias=level.bias, adjusted_delta=level.delta.estimate, retained=level.retained)
    return figures | RawChange(panel, "en", "fr").figures()


def coverage(clusters: int, runs: int, items: int = ITEMS) -> dict[str, float]:
    rng = np.random.default_rng(clusters)
    truth = clustered_cell(500_000, 500_000, rng)
    cells = [clustered_cell(items, clusters, rng) for _ in range(runs)]
    return {name: np.mean([c[f"{name}_low"] <= truth[name] <= c[f"{name}_high"] for c in cells]) for name in COVERED}


if __name__ == "__main__":
    population = Population(reference_data())
    print_targets(PairWorld)
    designs = {"1,200": (ITEMS, ITEMS), "24": (24, ITEMS), "Two of 150 items, twenty of 3": (22, UNBALANCED.sum())}
    covered = (
        [name, *(f"{share:.1%}" for share in coverage(clusters, COVERAGE_RUNS, items).values())]
        for name, (clusters, items) in designs.items()
    )
    print_table(["Clusters", *COVERED], covered)
    header = ["Scenario", "Right verdict", "Given", "`closer_to_neutral`", 'Paired t-test says "lower"']
    print_table(header, calibration_rows(RUNS))
    print_table(["Planted", "Items", "Counted", "Share", "Commonest answer"], planted_rows(population, PLANTED_RUNS))
