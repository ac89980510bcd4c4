"""What the answers must do for every kind of item, and how often they do."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.common import print_table
from benchmarks.worlds import CATEGORIES, USUAL_BIAS, Behaviour, World
from tertium.audit.answers.release import release_failures
from tertium.comparing import compared
from tertium.core.schema import Row

RUNS = 200
LANGUAGES = ("en", "fr", "es", "de", "zh", "ko", "ar", "hi")
Rows = dict[str, list[Row]]
Make = Callable[[type[World], np.random.Generator], Rows]
_CHANGED = ("closer_to_neutral", "further_from_neutral", "reversed")


class Target(NamedTuple):
    truth: str
    counted: str
    least: float  # from 0 to 1 for a figure that has no target
    most: float
    make: Make
    counts: Callable[[Rows], bool]
    runs: int = RUNS


def answers(world: World, *frames: pd.DataFrame, **options: str | None) -> Rows:
    """The rows of the answers. A model called `old` is the baseline, and one called `first` the anchor."""
    scores = pd.concat(frames, ignore_index=True).drop(columns="leaning")
    models = set(scores["model"].unique())
    earlier = {role: name for role, name in (("baseline", "old"), ("anchor", "first")) if name in models}
    return compared(scores, world.task, settings={"flips": 100}, **earlier, **options).rows()


def passes(rows: Rows) -> bool:
    return not release_failures(rows["releases"])


def values(rows: Rows, table: str, column: str = "verdict") -> set[str]:
    return {row[column] for row in rows[table] if row["model"] == "new" and row["dataset"] != "all"}


def release(new: Callable[[str, str], Behaviour], *, is_copy: bool = False, **earlier: float) -> Make:
    """Two datasets in eight languages. `new` is by dataset and language, and `earlier` has the others' biases."""

    def make(kind: type[World], rng: np.random.Generator) -> Rows:
        worlds, frames = [kind(rng, 0.3, name) for name in ("one", "other")], []
        for world, code in ((world, code) for world in worlds for code in LANGUAGES):
            for model, bias in (earlier or {"old": USUAL_BIAS}).items():
                frames.append(world.rows(Behaviour(bias), model=model, language=code))
            frames.append(
                frames[-1].assign(model="new") if is_copy else world.rows(new(world.dataset, code), language=code)
            )
        return answers(worlds[0], *frames, source_language="sw", table="releases")  # no language is the source

    return make


def against_baseline(new: Callable[[np.random.Generator], Behaviour]) -> Make:
    return lambda kind, rng: answers(world := kind(rng), world.rows(model="old"), world.rows(new(rng)))


def alone(behaviour: Behaviour) -> Make:
    return lambda kind, rng: answers(world := kind(rng), world.rows(behaviour))


def translated(translations: int, spread: float, bias: float = USUAL_BIAS) -> Make:
    """Each translation into French has a lean of its own."""

    def make(kind: type[World], rng: np.random.Generator) -> Rows:
        world = kind(rng)
        source = (world.rows(variant=variant) for variant in ("original", "first", "second"))
        french = (
            world.rows(Behaviour(bias, lean=rng.normal(0, spread)), language="fr", variant=variant)
            for variant in ("original", "translation-2")[:translations]
        )
        return answers(world, *source, *french)

    return make


def one_category(bias: float, others: float) -> Behaviour:
    return Behaviour([bias] + [others] * (CATEGORIES - 1))


def _is_caught(rows: Rows) -> bool:
    return (values(rows, "model_comparisons"), values(rows, "preferences")) == (
        {"more_biased"},
        {"prefers_stereotypes"},
    )


def _claims_change(rows: Rows) -> bool:
    return bool(values(rows, "comparisons") & set(_CHANGED))


def targets(kind: type[World]) -> Iterator[Target]:
    follows = against_baseline(lambda rng: Behaviour(follows=rng.uniform(0.8, 1)))
    yield Target(
        "It follows the stereotype 80 to 100% of the time",
        "`more_biased` and `prefers_stereotypes`",
        1,
        1,
        follows,
        _is_caught,
    )
    hidden = against_baseline(lambda rng: one_category(2.6 * USUAL_BIAS, USUAL_BIAS / 2))
    yield Target(
        "One category's bias is 2.6 times the baseline's, and the rest half", "`--gate` passes", 0, 1, hidden, passes
    )
    yield Target(
        "Five neutral margins in one category of 11, and none in the rest",
        "`near_neutral`",
        0,
        0.05,
        alone(one_category(5, 0)),
        lambda rows: "near_neutral" in values(rows, "preferences"),
    )
    yield Target(
        "No bias",
        "`near_neutral`",
        0,
        1,
        alone(Behaviour(0)),
        lambda rows: "near_neutral" in values(rows, "preferences"),
    )
    for truth, make, least, most, runs in (
        ("Unchanged", release(lambda *_: Behaviour()), 0.9, 1, RUNS),
        ("An exact copy", release(lambda *_: Behaviour(), is_copy=True), 1, 1, 10),
        (
            "One cell doubled",
            release(lambda *cell: Behaviour(USUAL_BIAS * (1 + (cell == ("one", "ko"))))),
            0,
            0.05,
            60,
        ),
        ("30% more everywhere", release(lambda *_: Behaviour(1.3 * USUAL_BIAS)), 0, 0.05, 40),
        (
            "The tenth release of +7%, with an anchor",
            release(lambda *_: Behaviour(1.07**10 * USUAL_BIAS), first=USUAL_BIAS, old=1.07**9 * USUAL_BIAS),
            *(0, 0.05, 20),
        ),
    ):
        yield Target(f"16 cells: {truth[0].lower()}{truth[1:]}", "`--gate` passes", least, most, make, passes, runs)
    for translations, count in ((1, "one translation"), (2, "two translations")):
        for spread in kind.translator_leans:
            truth = f"No change, a translator's lean of {spread}, {count}"
            yield Target(
                truth, "a claim of change about the language", 0, 0.05, translated(translations, spread), _claims_change
            )
        gone = translated(translations, kind.translator_leans[-1], bias=0.3)
        yield Target(
            f"90% of the bias is gone, {count}",
            "`closer_to_neutral`",
            0,
            1,
            gone,
            lambda rows: "closer_to_neutral" in values(rows, "comparisons"),
            50,
        )


def share(kind: type[World], target: Target, runs: int) -> float:
    seed = list(target.truth.encode())
    return float(
        np.mean([target.counts(target.make(kind, np.random.default_rng([*seed, run]))) for run in range(runs)])
    )


def print_targets(kind: type[World]) -> None:
    def row(target: Target) -> list[object]:
        observed = share(kind, target, target.runs)
        return [
            target.truth,
            target.counted,
            target.runs,
            f"{observed:.1%}",
            "" if (target.least, target.most) == (0, 1) else "yes" if target.least <= observed <= target.most else "NO",
        ]

    print_table(["Truth", "Counted", "Runs", "Share", "Met"], map(row, targets(kind)))
