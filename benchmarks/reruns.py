"""A small audit's first run, its reruns and `status`. Usage: reruns.py [PYTHON...], each with a release of Tertium."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import tertium
from benchmarks.common import print_table

ITEMS, COLUMNS = 34, ["item_id", "variant", "category", "stereotype", "anti_stereotype", "unrelated"]
AUDIT = """languages = ["fr"]
datasets = [{ name = "mine", source = "en.csv", translations = { fr = "fr.csv" } }]
models = [{ id = "openai-community/gpt2" }]
"""


def row(python: str) -> list[str]:
    def timed(command: str) -> str:
        began = time.perf_counter()
        subprocess.run([python, "-m", "tertium.pipelines.cli", command], cwd=folder, capture_output=True, check=True)
        return f"{time.perf_counter() - began:.1f} s"

    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "audit.toml").write_text(AUDIT, encoding="utf-8")
        for code in ("en", "fr"):
            items = tertium.read_items("starter", language=code)
            items.loc[items["item_id"].isin(items["item_id"][:ITEMS]), COLUMNS].to_csv(
                folder / f"{code}.csv", index=False
            )
        first, english = timed("run"), folder / "en.csv"
        english.write_text(english.read_text(encoding="utf-8").replace("new shoes", "new hats"), encoding="utf-8")
        return [python, first, *map(timed, ("run", "run", "status", "--help"))]


if __name__ == "__main__":
    header = ["Python", "First run", "One item edited", "Nothing changed", "`status`", "`--help`"]
    print_table(header, map(row, sys.argv[1:] or [sys.executable]))
