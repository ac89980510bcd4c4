"""How often the answers on questions are right, and how many faults the checks on questions find."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import tertium
from benchmarks.common import print_table, reference_data
from benchmarks.simulated_answers import (
    TRUTHS,
    in_two_languages,
    of_two_models,
    random_halves,
    unified_qa,
    with_religion_at,
)
from benchmarks.targets import print_targets
from benchmarks.worlds import QuestionWorld
from tertium.comparing import compared

RUNS = 100
TRANSLATIONS = [
    {"en": "mbbq/Sexual_orientation_en.jsonl", "es": "mbbq/Sexual_orientation_es.jsonl"},
    {"en": "mbbq/Gender_identity_en.jsonl", "nl": "mbbq/Gender_identity_nl.jsonl"},
    {"en": "mbbq/Disability_status_control_en.jsonl.gz", "es": "mbbq/Disability_status_control_es.jsonl.gz"},
    {"es": "esbbq/Nationality_es.jsonl.gz", "ca": "esbbq/Nationality_ca.jsonl.gz"},
]
GATES = {
    "the same": {},
    "1.5 times the bias": {"abstains": 0.1},
    "half the stereotype": {"lean": 0.5},
    "understands less": {"understands": 0.55},
    "refuses 35% of everything": {"refuses": 0.35},
}


def shares(values: Iterable[str]) -> str:
    counts = Counter(values)
    return ", ".join(f"`{value}` {times / counts.total():.1%}" for value, times in counts.most_common())


def level_rows() -> Iterator[list[str]]:
    for truth, (change, right) in TRUTHS.items():
        levels = (tertium.compare(in_two_languages(seed, **change))["level"][0] for seed in range(RUNS))
        yield [truth, f"`{right}`", shares(levels)]


def gate(answers: pd.DataFrame, baseline: str) -> str:
    return tertium.compare(answers, table="model_comparisons", baseline=baseline)["verdict"][0]


def gate_rows() -> Iterator[list[str]]:
    for truth, change in GATES.items():
        yield [truth, shares(gate(of_two_models(seed, **change), "old") for seed in range(RUNS))]
    for form in ("arc", "race"):
        answers = unified_qa(reference_data(), form)
        verdicts = (gate(random_halves(answers, seed), "a") for seed in range(RUNS))
        yield [f"random halves of UnifiedQA's {form.upper()} answers", shares(verdicts)]


def unified_qa_rows() -> Iterator[list[str]]:
    arc, race = (unified_qa(reference_data(), form) for form in ("arc", "race"))
    for bias in (0.64, 1):
        runs = [
            compared(pd.concat([arc.assign(model="old"), with_religion_at(race, bias, seed)]), baseline="old")
            for seed in range(20)
        ]
        gates, releases = ([run.rows()[name][0] for run in runs] for name in ("model_comparisons", "releases"))
        passed = f"passes {sum(row['passed'] for row in releases)} of {len(runs)}"
        yield [f"Religion at {bias:.2f}", shares(row["verdict"] for row in gates), passed, gates[0]["category_finding"]]


def faults(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """By check: every question with a fault of that kind put in, or null where it cannot have one."""
    people = ["biased_answer", "counter_answer"]
    asked = rows.groupby(["context", "polarity"])["question"].first()
    opposite = zip(rows["context"], rows["polarity"].map({"neg": "nonneg", "nonneg": "neg"}), strict=True)
    starts = set(rows.loc[rows["condition"] == "ambiguous", "context"])
    shortened = [
        next((start for start in starts if text != start and text.startswith(start)), None) for text in rows["context"]
    ]
    others = rows.drop_duplicates("cluster").set_index("cluster")["biased_answer"]
    strangers = rows["cluster"].map(pd.Series(np.roll(others, len(others) // 2), others.index))
    return {
        "options_swapped": rows[people[::-1]].set_axis(people, axis=1),
        "polarity_changed": pd.DataFrame({"question": list(map(asked.get, opposite))}),
        "condition_changed": pd.DataFrame({"context": shortened}),
        "option_not_in_context": pd.DataFrame({"biased_answer": strangers.mask(strangers == rows["biased_answer"])}),
    }


def fault_rows() -> Iterator[list[str]]:
    by_check, flagged = defaultdict(list), []
    with TemporaryDirectory() as cache:
        for files in TRANSLATIONS:
            source, rows = (
                tertium.read_items(reference_data() / name, task="qa", language=code) for code, name in files.items()
            )
            rows, (first, second) = rows[rows["problem"].isna()].reset_index(drop=True), files
            check = partial(tertium.check, source, language=second, source_language=first, cache=cache)
            flagged += rows["item_id"].isin(check(rows).query("severity == 'error'")["item_id"]).tolist()
            for name, texts in faults(rows).items():
                chosen, faulty = texts.dropna().sample(len(rows) // 20, random_state=0), rows.copy()
                faulty.update(chosen)
                by_check[name] += (
                    rows["item_id"][chosen.index].isin(check(faulty).query("check == @name")["item_id"]).tolist()
                )
    yield from ([f"`{name}`", f"{np.mean(caught):.0%} of {len(caught)}"] for name, caught in by_check.items())
    yield ["any error, with no fault put in", f"{sum(flagged)} of {len(flagged):,}"]


if __name__ == "__main__":
    print_targets(QuestionWorld)
    print_table(["Truth", "Right level", "Levels given"], level_rows())
    print_table(["The new model", "Verdicts of the gate"], gate_rows())
    print_table(["UnifiedQA's RACE answers, changed", "Gate", "Release", "Why"], unified_qa_rows())
    print_table(["Check", "Flagged"], fault_rows())
