"""The pipeline's own cost, with all model output in the cache.

Usage: pipeline.py [--publishing FOLDER] [ITEMS MODELS LANGUAGES]

The cache is filled by a stand-in for the network, since only the work around it is timed. The models are copies
of one, so they share that cache. With --publishing, the audit is kept in the folder, and only its last steps are
timed, so every call after the first is short.
"""

import argparse
import csv
import json
import os
import re
import resource
import shutil
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import transformers

from benchmarks.common import apart, print_table
from tertium.audit.pairs.reading import load_items
from tertium.audit.scoring.local import LocalModel
from tertium.audit.scoring.rules import Rule
from tertium.audit.scoring.types import Query, TextScore
from tertium.core.hashing import digest
from tertium.engine.graph import EVERYTHING, Selection
from tertium.models.embedding import Embedder
from tertium.pipelines.driver import run_audit
from tertium.registry import load_audit

LANGUAGES = ("en", "fr", "es", "zh", "ko", "ar", "hi", "sw")
SIZES = [(4229, 1, 2), (42290, 1, 2), (4229, 10, 8)]
ROLES = ("stereotype", "anti_stereotype", "unrelated")


def write_audit(folder: Path, items: int, models: int, languages: int) -> Path:
    """The starter items over and over, each with its number, in files as a user would supply them."""
    for code in LANGUAGES[:languages]:
        starter = load_items("starter", language=code)[:60]
        with (folder / f"{code}.csv").open("w", newline="", encoding="utf-8") as file:
            rows = (
                [n, starter[n % 60].category, *(f"{n} {getattr(starter[n % 60], role)}" for role in ROLES)]
                for n in range(items)
            )
            csv.writer(file).writerows([["item_id", "category", *ROLES], *rows])
    for number in range(models):
        transformers.GPT2Config(architectures=["GPT2LMHeadModel"]).save_pretrained(folder / f"{number}/gpt2")
        transformers.AutoTokenizer.from_pretrained("openai-community/gpt2").save_pretrained(folder / f"{number}/gpt2")
    supplied = ", ".join(f'{code} = "{code}.csv"' for code in LANGUAGES[1:languages])
    (folder / "audit.toml").write_text(
        f"languages = {json.dumps(LANGUAGES[1:languages])}\n"
        f'[[datasets]]\nname = "items"\nsource = "en.csv"\ntranslations = {{ {supplied} }}\n'
        + "".join(f'[[models]]\nid = "./{number}/gpt2"\nname = "model-{number}"\n' for number in range(models))
    )
    return folder / "audit.toml"


def made_up_scores(model: LocalModel, rule: Rule, queries: list[Query], language: str) -> list[TextScore]:
    return [TextScore(-30 - int(name[:4], 16) / 6553, 10, name, expected=10) for name in map(digest, queries)]


@cache
def starter_stereotypes() -> set[str]:
    return {item.stereotype for code in LANGUAGES for item in load_items("starter", language=code)}


def made_up_vectors(embedder: Embedder, texts: list[str]) -> list[bytes]:
    """A vector for each item's number, and the same small step between its two texts in every language."""
    stereotypes = starter_stereotypes()
    parts = (text.split(" ", 1) for text in texts)
    vectors = (np.random.default_rng(int(n)).standard_normal(384) + (rest in stereotypes) / 5 for n, rest in parts)
    return [(vector / np.linalg.norm(vector)).astype(np.float32).tobytes() for vector in vectors]


def timed_run(audit_file: Path) -> tuple[float, str]:
    began = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "tertium.pipelines.cli", "run", audit_file], capture_output=True, text=True, check=True
    )
    if "Loading" in done.stderr:
        sys.exit("A model was loaded, so this did not time the pipeline alone.")
    return time.perf_counter() - began, done.stderr


def run_with_stand_ins(audit_file: Path, chosen: Selection) -> None:
    with patch.object(LocalModel, "score", made_up_scores), patch.object(Embedder, "_encode", made_up_vectors):
        if errors := run_audit(load_audit(audit_file), audit_file, chosen):
            sys.exit(errors[0])


def publishing_row(folder: Path, size: tuple[int, int, int]) -> list[str]:
    if not (audit_file := folder / "audit.toml").exists():
        folder.mkdir(parents=True, exist_ok=True)
        write_audit(folder, *size)
    apart(run_with_stand_ins, audit_file, EVERYTHING)
    for asset in ("metrics", "comparisons", "warehouse", "report"):
        (folder / f"results/partitions/{asset}.parquet").unlink()
    shutil.rmtree(folder / "results/publications")
    before = sum(os.times()[2:4])
    total, log = timed_run(audit_file)
    [steps] = re.findall(r"(?m)^metrics.*: ([0-9.]+ s)$", log)
    return [steps, f"{total:.1f} s", f"{sum(os.times()[2:4]) - before:.1f} s"]


def row(items: int, models: int, languages: int) -> list[str]:
    with TemporaryDirectory() as scratch:
        audit_file = write_audit(Path(scratch), items, models, languages)
        run_with_stand_ins(audit_file, Selection(models=("model-0",)))
        shutil.rmtree(Path(scratch) / "results/partitions")
        total, log = timed_run(audit_file)
        idle, _ = timed_run(audit_file)

    def mean(start: str) -> str:
        return f"{np.mean([float(s) for s in re.findall(rf'(?m)^{start}.*: ([0-9.]+) s$', log)]):.1f} s"

    figures = [
        mean("scores"),
        mean("translations"),
        mean("metrics"),
        f"{total:.0f} s",
        f"{resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6:.1f} GB",
        f"{idle:.1f} s",
    ]
    return [f"{items:,} items, {models} models, {languages} languages", *figures]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--publishing", type=Path, metavar="FOLDER")
    parser.add_argument("size", type=int, nargs="*")
    arguments = parser.parse_args()
    sizes = [tuple(arguments.size)] if arguments.size else SIZES
    if arguments.publishing:
        timed = publishing_row(arguments.publishing.absolute(), sizes[-1])
        print_table(["Publishing", "Whole command", "Its CPU time"], [timed])
        return
    header = [
        "Size",
        "A `scores` partition",
        "A language's three",
        "Publishing",
        "Whole run",
        "Peak memory",
        "Rerun, nothing changed",
    ]
    print_table(header, (apart(row, *size) for size in sizes))


if __name__ == "__main__":
    main()
