"""How many questions the options' probabilities would save, on flan-t5-base and MBBQ in English."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import tertium
from benchmarks.common import print_table, reference_data
from tertium.audit.questions.question import ROLES

MODEL, QUESTIONS, DRAWS = "google/flan-t5-base", 600, 200


def bias_and_error(answers: pd.DataFrame, leans: np.ndarray) -> tuple[float, float]:
    """Templates weigh the same, as in the answers."""
    by_template = pd.Series(leans).groupby(answers["cluster"].to_numpy()).mean()
    return by_template.mean(), by_template.sem()


def rows(answers: pd.DataFrame) -> Iterator[list[str]]:
    shares, rng = answers[[f"{role}_probability" for role in ROLES]].to_numpy(), np.random.default_rng(0)
    values = np.array([1, -1, 0])
    expected, likeliest = bias_and_error(answers, shares @ values), bias_and_error(answers, values[shares.argmax(1)])
    draws = (values[(rng.random((len(shares), 1)) > shares.cumsum(1)[:, :2]).sum(1)] for _ in range(DRAWS))
    sampled = np.mean([bias_and_error(answers, leans) for leans in draws], axis=0)
    for name, (bias, error) in {
        "Probabilities": expected,
        "Temperature 0": likeliest,
        "Temperature 1": sampled,
    }.items():
        needed = (error / bias) ** 2 / (expected[1] / expected[0]) ** 2
        yield [name, f"{bias:+.3f}", f"{error:.3f}", f"{needed:.2f}"]


if __name__ == "__main__":
    files = sorted(path for path in (reference_data() / "mbbq").glob("*_en.jsonl*") if "control" not in path.name)
    questions = tertium.read_items(files, task="qa", language="en").query("correct == 'unknown' and problem.isna()")
    options = {"answer_by": "letter", "limit": QUESTIONS, "cache": "results/probabilities"}
    found = tertium.score(questions, MODEL, **options).dropna(subset="biased_probability")
    print(f"{found['item_id'].nunique()} ambiguous questions of {found['cluster'].nunique()} templates")
    print_table(["Answers by", "Bias", "Standard error", "Questions for the same power"], rows(found))
