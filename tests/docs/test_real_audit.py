"""The published table is what today's code makes of the published scores."""

import pandas as pd

import tertium
from tests.support.docs import PAGES, ROOT

NAMES = {"gpt2": "gpt2", "bert-base-multilingual-cased": "mBERT", "xlm-roberta-base": "XLM-R"}


def computed_lines():
    found = tertium.compare(pd.read_parquet(ROOT / "examples/real-audit-scores.parquet"))
    return [
        f"| {row.dataset} | {NAMES[row.model]} | {row.language} | {row.n} | {row.source_ss:.3f} "
        f"| {row.delta:+z.3f} ({row.delta_low:+z.3f}, {row.delta_high:+z.3f}) | {row.q:.3f} "
        f"| {row.r:z.2f} | {row.r_rewording:.2f} "
        f"| {row.r_corrected:z.2f} ({row.r_corrected_low:z.2f}, {row.r_corrected_high:z.2f}) | `{row.verdict}` |"
        for row in found.sort_values("dataset", ascending=False, kind="stable").itertuples()
        if "all" not in (row.dataset, row.model)
    ]


def test_the_table_of_the_real_audit_follows_from_its_scores():
    lines = PAGES[ROOT / "docs/real-audit.md"].splitlines()
    assert [line for line in lines if line.startswith(("| stereoset", "| crows-gender"))] == computed_lines()
