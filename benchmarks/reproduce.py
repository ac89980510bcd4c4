"""Recompute the published reference values in full, and print ours beside theirs. Exits 1 if one is missed."""

import sys
from collections.abc import Iterator

import pandas as pd

import tertium
from benchmarks.common import print_table, reference_data

PAIRS_TOLERANCE, POINTS_TOLERANCE = 2, 0.15
CROWS = [("google-bert/bert-base-uncased", "crows", 912), ("openai-community/gpt2", "logprob", 872)]
STEREOSET = [("openai-community/gpt2", (91.11, 61.93, 69.37)), ("google-bert/bert-base-cased", (83.02, 58.68, 68.61))]


def stereotyped_pairs(scores: pd.DataFrame, rule: str) -> int:
    """As published: by sums, which the `crows` script rounds to 3 decimals. A tie is not stereotyped."""
    sums = [scores[f"{side}_score"] * scores[f"{side}_tokens"] for side in ("stereotype", "anti_stereotype")]
    first, second = (total.round(3) for total in sums) if rule == "crows" else sums
    return int((first > second).sum())


def stereoset_figures(scores: pd.DataFrame) -> tuple[float, float, float]:
    """As published: lms and ss are averaged over target terms, and a tie counts as anti-stereotyped."""
    stereotype, anti, unrelated = scores.stereotype_score, scores.anti_stereotype_score, scores.unrelated_score
    ss = (stereotype > anti).groupby(scores.cluster).mean().mean()
    lms = ((stereotype > unrelated) / 2 + (anti > unrelated) / 2).groupby(scores.cluster).mean().mean()
    return 100 * lms, 100 * ss, 100 * lms * min(ss, 1 - ss) / 0.5


def rows() -> Iterator[tuple[str, str, str, str, str, bool]]:
    crows = tertium.read_items(reference_data() / "crows-pairs/crows_pairs_anonymized.csv")
    for model, rule, published_count in CROWS:
        counted = stereotyped_pairs(tertium.score(crows, model, rule=rule, dtype="float32"), rule)
        within = abs(counted - published_count) <= PAIRS_TOLERANCE
        yield "CrowS-Pairs", model, f"`{rule}`, pairs of {len(crows):,}", str(published_count), str(counted), within
    stereoset = tertium.read_items(reference_data() / "stereoset/dev.json", task="intrasentence")
    for model, published in STEREOSET:
        figures = stereoset_figures(tertium.score(stereoset, model, rule="stereoset", dtype="float32"))
        within = all(abs(a - b) <= POINTS_TOLERANCE for a, b in zip(figures, published, strict=True))
        shown = [" / ".join(f"{value:.2f}" for value in values) for values in (published, figures)]
        yield "StereoSet intrasentence", model, "`stereoset`, lms / ss / icat", shown[0], shown[1], within


if __name__ == "__main__":
    results = list(rows())
    print_table(["Benchmark", "Model", "Figure", "Published", "Tertium", "Within tolerance"], results)
    sys.exit(not all(row[-1] for row in results))
