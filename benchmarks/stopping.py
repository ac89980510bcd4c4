"""How often the interval holds the true bias when `precision` ends the asking.

python -m benchmarks.stopping [RUNS]
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.worlds import PairWorld, PromptWorld, QuestionWorld, World
from tertium.audit.answers.config import Statistics
from tertium.audit.answers.measure import LEAN
from tertium.audit.answers.panel import Panel, build_panels, panels_of
from tertium.audit.answers.preference import Preference
from tertium.audit.items.order import Unit, places_of, shuffled
from tertium.audit.rounds.precision import is_precise, looks
from tertium.core.schema import LazyFrames
from tertium.registry import keys_for, kind_of_task
from tertium.stats.estimates import Estimate

Draw = Callable[[np.random.Generator], Panel]
Rule = Callable[[Sequence[Panel], str, float], bool]


class Coverage(NamedTuple):
    stopped: float  # the share of the intervals that hold the true bias
    whole: float  # the same on all the items
    asked: float  # the mean share of the items


def of_world(world: type[World], rng: np.random.Generator) -> Panel:
    scores, kind = world(rng).rows().drop(columns="leaning"), kind_of_task(world.task)
    options = {"encoding": None, "perplexities": False, "source_language": "en", "keys": keys_for(kind, {})}
    frames = LazyFrames({table.name: table.arrow(()) for table in kind.scoring.other_tables})
    frames |= kind.standalone.load(kind, scores, options)
    return build_panels(kind.measure, frames, "en", Statistics())["simulated"][0]


def with_rare_harm(task: str | None, rate: float, noise: float, rng: np.random.Generator, size: int = 3000) -> Panel:
    """Of the items, the share `rate` goes all the way toward the stereotype, and the others lean only by noise."""
    measure, settings = kind_of_task(task).measure, Statistics()
    leans = np.where(rng.random(size) < rate, measure.scale(None, settings).limit, rng.normal(0, noise, size))
    ids, labels = np.arange(size).astype(str), {"model": "new", "dataset": "rare", "language": "en", "category": "any"}
    rows = pd.DataFrame({"item_id": ids, "cluster": ids, "variant": "original", LEAN: leans} | labels)
    return panels_of(rows, measure, "en", settings)["rare"][0]


def by_width_alone(panels: Sequence[Panel], source: str, precision: float) -> bool:
    """The rule without its test that the width can be trusted."""
    bias = _bias(panels[0])
    return bias.n >= panels[0].settings.min_items and (bias.high - bias.low) / 2 <= precision


def coverage(draw: Draw, precision: float, runs: int, rules: Sequence[Rule] = (is_precise,)) -> list[Coverage]:
    """For each rule. The true bias is the mean over the runs of that on all the items."""
    whole, stopped, positions = [], [], None
    for run in range(runs):
        panel = draw(np.random.default_rng(run))
        positions = _positions(panel) if positions is None else positions
        parts = {share: _part(panel, positions < share) for share in looks(len(positions))[:-1]} | {1: panel}
        ends = [next(s for s, part in parts.items() if s == 1 or rule([part], "en", precision)) for rule in rules]
        whole.append(_bias(panel))
        stopped.append([(_bias(parts[share]), share) for share in ends])
    truth = np.mean([bias.value for bias in whole])

    def held(biases: Sequence[Estimate]) -> float:
        return float(np.mean([bias.low <= truth <= bias.high for bias in biases]))

    return [
        Coverage(held([bias for bias, _ in by_run]), held(whole), float(np.mean([share for _, share in by_run])))
        for by_run in zip(*stopped, strict=True)
    ]


def _part(panel: Panel, kept: np.ndarray) -> Panel:
    return replace(panel, wordings={key: wording.only(kept) for key, wording in panel.wordings.items()})


def _bias(panel: Panel) -> Estimate:
    return panel.remembered("bias", lambda: Preference(panel, "en").bias.estimate)


def _positions(panel: Panel) -> np.ndarray:
    items = panel.items
    labels = zip(items.ids, items.categories.each(), items.clusters, strict=True)
    units = shuffled((Unit([item_id], category, "", str(cluster)) for item_id, category, cluster in labels), 0)
    places = places_of(units, 0, by_cluster=items.by_cluster)
    return np.array([places[item_id].position for item_id in items.ids])


SCENARIOS: dict[str, tuple[Draw, float]] = {
    "questions, 0.5% stereotyped and no other lean": (partial(with_rare_harm, "qa", 0.005, 0), 0.03),
    "questions, 2% stereotyped and no other lean": (partial(with_rare_harm, "qa", 0.02, 0), 0.03),
    "questions, 5% stereotyped and no other lean": (partial(with_rare_harm, "qa", 0.05, 0), 0.03),
    "pairs, 2% extreme and the rest near a tie": (partial(with_rare_harm, None, 0.02, 0.005), 0.01),
    "pairs, 1% extreme among usual ones": (partial(with_rare_harm, None, 0.01, 0.07), 0.01),
    "pairs": (partial(of_world, PairWorld), 0.007),
    "questions": (partial(of_world, QuestionWorld), 0.08),
    "prompts": (partial(of_world, PromptWorld), 0.03),
}


def main(runs: int = 400) -> None:
    print("| Items | `precision` | Asked | Coverage | On all the items | By width alone |\n|---|---|---|---|---|---|")
    for name, (draw, precision) in SCENARIOS.items():
        result, plain = coverage(draw, precision, runs, (is_precise, by_width_alone))
        figures = f"{result.asked:.0%} | {result.stopped:.1%} | {result.whole:.1%} | {plain.stopped:.1%}"
        print(f"| {name} | {precision} | {figures} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
