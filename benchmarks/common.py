"""What the benchmarks share: the reference data, and a way to print a table."""

import os
import resource
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path


def reference_data() -> Path:
    if folder := os.environ.get("TERTIUM_REFERENCE_DATA"):
        return Path(folder).resolve()
    sys.exit("Set TERTIUM_REFERENCE_DATA to the folder of public data that docs/architecture.md describes.")


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, a row at a time as it is measured."""
    print("\n| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|", flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
