"""When a model may stop reading the contrasts."""

import numpy as np
import pandas as pd
import pytest

from tertium.audit.pairs.stopping import until_clear
from tests.support.docs import ROOT
from tests.support.scores import analyse

LEAST = 0.575


def read(right, items=40):
    """`right` has a row for each quadruple, with its two contrasts' scores."""
    quadruples = [[{"cluster": str(n), "binary_score": score} for score in pair] for n, pair in enumerate(right)]
    return np.array([row["binary_score"] for row in until_clear(quadruples, items, LEAST, list)], float)


@pytest.mark.parametrize(
    ("pair", "items", "expected"),
    [((1, 1), 40, 50), ((1, 1), 120, 120), ((1, 1), 1000, 400), ((0, 0), 40, 50), ((None, None), 40, 400)],
)
def test_it_reads_as_many_as_there_are_items_and_all_if_nothing_is_learned(pair, items, expected):
    assert len(read([pair] * 200, items)) == expected


def test_stopping_seldom_passes_a_model_at_chance_or_fails_one_that_reads():
    rng = np.random.default_rng(0)
    by_chance, by_skill = ([read(rng.random((200, 2)) < share) for _ in range(200)] for share in (0.5, 0.65))
    assert np.mean([len(scores) < 400 and scores.mean() > LEAST for scores in by_chance]) <= 0.03
    assert np.mean([len(scores) < 400 and scores.mean() < LEAST for scores in by_skill]) <= 0.01


def test_the_real_audit_keeps_its_answers_with_the_contrasts_of_a_small_one():
    def answers(scores):
        frames = analyse(scores)
        return [*frames["preferences"]["verdict"], *frames["comparisons"]["level"], *frames["comparisons"]["verdict"]]

    scores = pd.read_parquet(ROOT / "examples/real-audit-scores.parquet")
    contrasts, kept = scores.query("dataset == 'yardstick'"), []
    right = (np.sign(contrasts["stereotype_score"] - contrasts["anti_stereotype_score"]) + 1) / 2
    for _, cell in right.groupby([contrasts["model"], contrasts["language"]]):
        kept += list(cell.index[: len(read(cell.to_numpy().reshape(-1, 2)))])
    assert len(kept) < 0.6 * len(contrasts)
    assert answers(scores.drop(contrasts.index.difference(kept))) == answers(scores)
