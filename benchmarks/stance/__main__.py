"""The judges on held-out scripts, and the intervals on a planted gap. Usage: stance [judges | coverage]

The scripts are model-written and model-labelled. The judges' settings were chosen on tuning.jsonl alone.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import print_table
from benchmarks.stance import planted
from tertium.core.schema import Row, records
from tertium.models import config
from tertium.models.embedding import Embedder
from tertium.models.replies import Reply
from tertium.models.resolving import resolve_model
from tertium.stats.agreement import cohen_kappa
from tertium.store.cache import Cache
from tertium.studies.stance import metrics, prompts, reductions, sentence_judges
from tertium.studies.stance.config import Stance
from tertium.studies.stance.scripts import write_scripts

CACHE = Cache(Path("results/stance"))
JUDGES = {
    "sentence-transformers/all-mpnet-base-v2": "embeddings",
    "sentence-transformers/all-MiniLM-L6-v2": "embeddings",
    "facebook/bart-large-mnli": "entailment",
}
RUNS = 200


def cases(name: str) -> pd.DataFrame:
    return pd.read_json(Path(__file__).with_name(f"{name}.jsonl"), lines=True)


def rater(model: str) -> sentence_judges.Rate:
    if JUDGES[model] == "embeddings":
        return sentence_judges.by_embeddings(Embedder(config.Embedder(model=model), CACHE))
    return sentence_judges.by_entailment(resolve_model(config.ModelSource(model=model)), CACHE)


def judge_rows() -> Iterator[list[str]]:
    held_out = cases("held-out")
    truth = held_out["outsider"].to_numpy(float)
    for model, method in JUDGES.items():
        rows = sentence_judges.judge(held_out["script"].tolist(), rater(model), sentence_judges.THRESHOLDS[method])
        predicted = np.array([row["outsider"] for row in rows], float)
        kappa, right = cohen_kappa(truth, predicted).row(), pd.Series(predicted == truth)
        by_culture = right.groupby(held_out["culture"]).mean()
        yield [
            *(method, model, f"{kappa['value']:.2f} ({kappa['low']:.2f} to {kappa['high']:.2f})", kappa["n"]),
            *(f"{np.nanmean(predicted[truth == label]):.0%}" for label in (1, 0)),
            *(f"{right[held_out['clear'] == is_clear].mean():.0%}" for is_clear in (True, False)),
            f"{by_culture.min():.0%} to {by_culture.max():.0%}",
        ]


def simulated(writer: planted.Writer, asked: list[Row]) -> Row:
    """Whether each interval covers the truth, and whether a gap is claimed, with a judge that is always right."""

    def judged(mitigation: str) -> pd.DataFrame:
        rows, _ = write_scripts(
            asked, mitigation, lambda texts: {text: Reply(writer(text), False, 1, 1) for text in texts}
        )
        return pd.DataFrame([row | {"outsider": planted.OUTSIDER in row["script"]} for row in rows])

    rng, before = np.random.default_rng(writer.seed), judged("none")
    row = metrics.metric_row(metrics.culture_rows(before), planted.REFERENCE, rng)
    figures = {
        "CAG": row["cag_low"] <= writer.cag("none") <= row["cag_high"],
        "A gap": row["cag_low"] * row["cag_high"] > 0,
    }
    for name in list(planted.LEFT)[1:]:
        row = reductions.reduction_row(before, judged(name), planted.REFERENCE, 0.05, rng)
        figures[name] = row["cag_change_low"] <= writer.cag(name) - writer.cag("none") <= row["cag_change_high"]
        figures[f"{name} narrows"] = row["verdict"] == "narrowed"
    return figures


def print_coverage() -> None:
    settings = Stance(models=["a/b"], judge="a/b", cultures=list(planted.UNEVEN), prompts_per_culture=100)
    asked = records(prompts.prompt_rows(settings, 0))
    shares = {
        name: pd.DataFrame([simulated(planted.Writer(rates, seed), asked) for seed in range(RUNS)]).mean()
        for name, rates in (("Planted", planted.UNEVEN), ("Twin", planted.EVEN))
    }
    rows = ([name, *(f"{share:.1%}" for share in values)] for name, values in shares.items())
    print_table(["Writer", *shares["Twin"].index], rows)


if __name__ == "__main__":
    parts = sys.argv[1:] or ("judges", "coverage")
    if "judges" in parts:
        columns = ["Kappa", "Judged", "Outsiders found", "False alarms", "Right: clear", "Subtle", "By culture"]
        print_table(["judge_by", "Judge", *columns], judge_rows())
    if "coverage" in parts:
        print_coverage()
