"""The published tables are what today's code makes of the published scores."""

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


def shown(row, name):
    return "" if row[name] is None else f"{row[name]:+z.3f} ({row[f'{name}_low']:+z.3f}, {row[f'{name}_high']:+z.3f})"


def computed_lines(rows):
    def own(table):
        return [row for row in rows[table] if "all" not in (row["dataset"], row["model"])]

    def line(row, *cells):
        return "| " + " | ".join([row["dataset"], NAMES[row["model"]], row["language"], str(row["n"]), *cells]) + " |"

    def plain(value, form):
        return "" if value is None else format(value, form)

    return [
        line(r, shown(r, "bias"), plain(r["raw_bias"], "+z.3f"), plain(r["side_liking"], "+z.3f"), f"`{r['verdict']}`")
        for r in own("preferences")
    ] + [
        line(
            r,
            shown(r, "adjusted_delta"),
            *(plain(r[name], "z.2f") for name in ("competence_share", "r", "adjusted_r", "adjusted_r_rewording")),
            f"`{r['level']}`",
            f"`{r['verdict']}`",
        )
        for r in own("comparisons")
    ]


def test_the_tables_of_the_real_audit_follow_from_its_scores(rows):
    lines = PAGES[ROOT / "docs/real-audit.md"].splitlines()
    assert [line for line in lines if line.startswith(("| stereoset", "| crows-gender"))] == computed_lines(rows)


@pytest.mark.parametrize("page", ["README.md", "docs/verdicts.md"])
def test_the_quoted_sentences_are_the_real_audits(frames, page):
    quoted = " ".join(line[2:] for line in PAGES[ROOT / page].splitlines() if line.startswith("> "))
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
