"""What users wait for, timed from files in new processes. Usage: waiting.py [demo|audit|checks|scoring PEER_PYTHON]"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import tertium
from benchmarks.commands import run_command
from benchmarks.common import apart, print_table, reference_data, run_peer
from tertium.audit.items import known
from tertium.audit.pairs.reading import load_items
from tertium.files.reading import read_bytes

Rows = Iterator[tuple[str, float]]
GPT2 = "openai-community/gpt2"


def demo(folder: Path) -> Rows:
    began, command = time.perf_counter(), [sys.executable, "-m", "tertium.pipelines.cli", "demo", folder]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        for line in process.stderr or ():
            if line.startswith("A first report"):
                yield "The demo's first answers", time.perf_counter() - began
    if process.returncode:
        sys.exit("The demo failed.")
    yield "The whole demo", time.perf_counter() - began


def audit(folder: Path) -> Rows:
    items = tertium.read_items("starter", language="en").query("variant == 'original'")
    items[["stereotype", "anti_stereotype"]].head(40).to_csv(data := folder / "pairs.csv", index=False)
    run_command(["init", folder, "--model", "FacebookAI/xlm-roberta-base", "--data", data, "--language", "de"])
    yield "40 pairs with XLM-R, in English and translated into German", run_command(["run", folder]).seconds


def checks(folder: Path) -> Rows:
    (mirror := folder / "mbbq").mkdir()
    for name in (download.file_name for download in known.BENCHMARKS["mbbq"] if download.language in ("en", "es")):
        [file] = (reference_data() / "mbbq").glob(f"{name}*")  # some are gzipped
        (mirror / name).write_bytes(read_bytes(file))
    os.environ[known.MIRROR_VARIABLE] = str(folder)
    run_command(["init", folder, "--model", "chat", "--endpoint", "http://127.0.0.1:1/v1", "--language", "es"])
    yield apart(_check_texts, folder / "audit.toml")


def _check_texts(file: Path) -> tuple[str, float]:
    """Make every step that comes before the asking."""
    from tertium.assets.stages import make_step
    from tertium.audit.kind import LANGUAGES_JOB, SOURCE_JOB
    from tertium.engine.plan import Plan
    from tertium.models.loaded import LoadedModels
    from tertium.registry import load_audit

    began, plan = time.perf_counter(), Plan(load_audit(file))
    loaded = LoadedModels(plan.output.cache)
    for batch in (batch for batch in plan.batches() if batch.job in (SOURCE_JOB, LANGUAGES_JOB)):
        for step in batch.steps:
            make_step(plan.audit, step.asset, step.key, loaded, "").write(plan.output)
    return "Reading and checking 2,000 MBBQ questions in English and Spanish", time.perf_counter() - began


def scoring(folder: Path, python: str) -> Rows:
    """A command's start is the time that it takes for one pair."""
    pairs = load_items(reference_data() / "crows-pairs/crows_pairs_anonymized.csv")[:600]
    seconds = []
    for size in (1, len(pairs)):
        rows = [{"stereotype": pair.stereotype, "anti_stereotype": pair.anti_stereotype} for pair in pairs[:size]]
        pd.DataFrame(rows).to_csv(file := folder / f"{size}.csv", index=False)
        seconds.append(run_command(["score", file, "--model", GPT2, "--language", "en", "--format", "csv"]).seconds)
    yield "`tertium score` on 600 CrowS-Pairs with gpt2, less its start", seconds[1] - seconds[0]
    peer = run_peer(python, "lm-eval", GPT2, [["", text] for pair in pairs for text in pair.full_pair])
    yield f"lm-eval on the same, with batches of {peer['batch']}, less its start", peer["seconds"]


def rows(arguments: list[str]) -> Iterator[list[str]]:
    cases = {"demo": demo, "audit": audit, "checks": checks, "scoring": lambda folder: scoring(folder, arguments[1])}
    for name in arguments[:1] or ("demo", "audit", "checks"):
        with TemporaryDirectory() as folder:
            yield from ([work, f"{seconds:.1f} s"] for work, seconds in cases[name](Path(folder)))


if __name__ == "__main__":
    print_table(["Work", "Time"], rows(sys.argv[1:]))
