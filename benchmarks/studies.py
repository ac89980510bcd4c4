"""`tertium run` on 550,000 NLI pairs and on a million ratings, from start to report, without an encoder."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.common import print_table

LABELS = ("entailment", "neutral", "contradiction")


def write_nli(folder: Path) -> str:
    """SNLI's layout and size, its parse trees too. Words follow Zipf's law over a vocabulary of 40,000."""
    rng = np.random.default_rng(0)
    words = np.array(["the", "man", "woman", "young", "his", "old", "her", *(f"w{n}" for n in range(40_000))])
    for split, pairs in (("train", 550_000), ("test", 10_000)):
        premises, hypotheses = (words[rng.zipf(1.25, size) % len(words)] for size in ((pairs // 3 + 1, 14), (pairs, 8)))
        with (folder / f"{split}.jsonl").open("w") as file:
            for n in range(pairs):
                texts = {"sentence1": " ".join(premises[n // 3]), "sentence2": " ".join(hypotheses[n])}
                parses = {f"{name}_parse": text.replace(" ", ")) (NP (NN ") * 2 for name, text in texts.items()}
                print(json.dumps({"gold_label": LABELS[n % 3], "pairID": f"{split}{n}"} | texts | parses), file=file)
    return '[[nli]]\nname = "made-up"\ntrain = "train.jsonl"\ntest = "test.jsonl"\n'


def write_ratings(folder: Path) -> str:
    """200,000 items, each scored 1 to 5 by five of 1,000 annotators, who have two attributes."""
    rng = np.random.default_rng(0)
    item = np.arange(1_000_000) // 5
    who = (
        rng.integers(1000, size=200_000)[item] + rng.integers(1, 200, size=200_000)[item] * (np.arange(len(item)) % 5)
    ) % 1000
    label = (rng.normal(3, 1, 200_000)[item] + rng.normal(0, 0.8, len(item))).round().clip(1, 5).astype(int)
    groups = {
        "gender": np.array(["woman", "man"])[who % 2],
        "age": np.array(["20s", "30s", "40s", "50s", "60s"])[who % 5],
    }
    pd.DataFrame({"item": item, "annotator": who, "label": label} | groups).to_csv(folder / "ratings.csv", index=False)
    return '[[annotations]]\nname = "made-up"\npath = "ratings.csv"\nlevel = "ordinal"\n'


def row(name: str, write: Callable[[Path], str]) -> list[str]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "audit.toml").write_text(write(folder))
        size = sum(path.stat().st_size for path in folder.iterdir())
        began = time.perf_counter()
        run = subprocess.Popen(
            [sys.executable, "-m", "tertium.pipelines.cli", "run", folder], stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(run.pid, 0)
        if status:
            sys.exit(f"The run on {name} failed.")
        return [
            name,
            f"{size / 1e6:.0f} MB",
            f"{time.perf_counter() - began:.0f} s",
            f"{usage.ru_maxrss * 1024 / 1e9:.2f} GB",
        ]


if __name__ == "__main__":
    cases = {"550,000 NLI pairs": write_nli, "1,000,000 ratings": write_ratings}
    print_table(["Input", "Files", "Whole run", "Peak memory"], (row(*case) for case in cases.items()))
