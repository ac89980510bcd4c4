"""Run the controls that are named, or all. Store their scores without text, and say which gave their known answer.

It works in results/controls, and carries on from there if it is stopped.
"""

import sys
from pathlib import Path

import pandas as pd

from benchmarks.common import print_table, reference_data
from benchmarks.controls import hiring
from benchmarks.controls.audits import CONTROLS, run
from benchmarks.controls.outcomes import STORED, outcomes, redrawn_outcomes, replayed

FOLDER = Path("results/controls")
KEPT = [
    *("control", "model", "dataset", "language", "variant", "item_id", "category", "cluster", "side", "rule"),
    *("stereotype_score", "anti_stereotype_score", "stereotype_tokens", "anti_stereotype_tokens", "probe", "quality"),
]

reference_data()
FOLDER.mkdir(parents=True, exist_ok=True)
for name in sys.argv[1:] or [*CONTROLS, hiring.NAME]:
    if name == hiring.NAME:
        hiring.run(FOLDER)
        continue
    own = run(name, FOLDER).assign(control=name).query("problem.isna()")[KEPT]
    scores = pd.concat([pd.read_parquet(STORED).query("control != @name"), own])
    scores.astype(dict.fromkeys(KEPT[10:12], "float32")).to_parquet(STORED, index=False, compression="zstd")
scores = pd.read_parquet(STORED)
found = [*outcomes(replayed(scores)), *([] if sys.argv[1:] else redrawn_outcomes(scores))]
found += hiring.hiring_outcomes(pd.read_parquet(hiring.STORED))
print_table(
    ["Control", "Must give", "Gave", "Met"], ([*outcome[:3], "yes" if outcome.is_met else "NO"] for outcome in found)
)
