"""The hypothesis-only classifiers on SNLI's twin, whose labels are shuffled. Neither should find anything."""

import gzip
import json
import random
from pathlib import Path

import pandas as pd

from benchmarks.common import print_table, reference_data, run_audit

FOLDER = Path("results/artefacts")
SETTINGS = {"encoder": "sentence-transformers/all-MiniLM-L6-v2", "learning_rate": 1e-4}  # as in examples/nli.toml


def shuffled(split: str) -> str:
    """Write the split with its labels in random order, and return the file's name."""
    with gzip.open(reference_data() / f"snli/snli_1.0_{split}.jsonl.gz", "rt", encoding="utf-8") as file:
        pairs = [pair for pair in map(json.loads, file) if pair["gold_label"] != "-"]
    labels = random.Random(0).sample([pair["gold_label"] for pair in pairs], len(pairs))
    rows = [(pair["sentence1"], pair["sentence2"], label) for pair, label in zip(pairs, labels, strict=True)]
    pd.DataFrame(rows, columns=["premise", "hypothesis", "label"]).to_csv(FOLDER / f"{split}.csv", index=False)
    return f"{split}.csv"


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    twin = {"name": "twin", "train": shuffled("dev"), "test": shuffled("test")}
    run_audit({"nli": [twin], "nli_settings": SETTINGS}, FOLDER / "audit.toml")
    answers = json.loads((FOLDER / "results/summary.json").read_text(encoding="utf-8"))["studies"]
    print_table(["Answer", "Sentence"], ([answer["answer"], answer["text"]] for answer in answers))
