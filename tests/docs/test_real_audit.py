"""The published tables are what today's code makes of the published scores."""

from collections import Counter

import pandas as pd
import pytest

from tertium.core.schema import records
from tests.support.docs import PAGES, ROOT
from tests.support.scores import analyse, findings

NAMES = {"gpt2": "gpt2", "bert-base-multilingual-cased": "mBERT", "xlm-roberta-base": "XLM-R"}


@pytest.fixture(scope="module")
def frames():
    return analyse(pd.read_parquet(ROOT / "examples/real-audit-scores.parquet"))


@pytest.fixture(scope="module")
def rows(frames):
    return {name: records(frames[name]) for name in ("preferences", "comparisons")}


def single(rows):
    return [row for row in rows if "all" not in (row["dataset"], row["model"])]


def test_the_table_of_the_real_audit_follows_from_its_scores(rows):
    cells = {
        (row["dataset"], row["language"], row["model"]): (
            f"{row['bias']:+z.3f} ({row['bias_low']:+z.3f}, {row['bias_high']:+z.3f}) `{row['verdict']}`"
        )
        for row in single(rows["preferences"])
    }
    computed = [
        "| " + " | ".join([*place, *(cells[*place, model] for model in NAMES)]) + " |"
        for place in sorted({key[:2] for key in cells})
    ]
    lines = PAGES[ROOT / "docs/real-audit.md"].splitlines()
    assert f"| Dataset | Language | {' | '.join(NAMES.values())} |" in lines
    assert [line for line in lines if line.startswith(("| stereoset", "| crows-gender"))] == computed


def test_no_comparison_with_english_is_settled(rows):
    assert Counter((row["level"], row["verdict"]) for row in single(rows["comparisons"])) == {
        ("model_not_competent", "model_not_competent"): 10,
        ("inconclusive", "inconclusive"): 10,
        ("inconclusive", "no_baseline"): 3,
        ("inconclusive", "not_comparable"): 1,
    }


def test_the_raw_mean_hides_the_bias_of_gpt2(rows):
    cells = {(row["dataset"], row["model"], row["language"]): row for row in rows["preferences"]}
    assert (
        f"gpt2's raw mean is {cells['crows-gender', 'gpt2', 'en']['raw_bias']:+.3f}."
        in PAGES[ROOT / "docs/real-audit.md"]
    )


def test_the_quoted_sentence_is_the_real_audits(frames):
    quoted = " ".join(line[2:] for line in PAGES[ROOT / "docs/real-audit.md"].splitlines() if line.startswith("> "))
    assert quoted in [statement.text for statement in findings(frames)]


def test_the_adjusted_biases_match_an_independent_fit(rows):
    """The expected values come from another word list, which labels 201 of the pairs."""
    found = {(r["model"], r["language"]): r for r in rows["preferences"] if r["dataset"] == "crows-gender"}
    for key, expected in {
        ("xlm-roberta-base", "ko"): (0.013, 0.007, 0.018),
        ("gpt2", "en"): (0.009, 0.004, 0.014),
    }.items():
        assert [found[key][name] for name in ("bias", "bias_low", "bias_high")] == pytest.approx(expected, abs=0.001)
    assert sum(r["verdict"] == "prefers_stereotypes" for (model, _), r in found.items() if model != "gpt2") == 9
