"""The time to read StereoSet, and ten times StereoSet."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import tertium
from benchmarks.common import print_table, reference_data


def seconds(path: Path) -> float:
    began = time.perf_counter()
    tertium.read_items(path)
    return time.perf_counter() - began


def rows(folder: Path) -> Iterator[list[str]]:
    source = reference_data() / "stereoset/dev.json"
    data, items = json.loads(source.read_text(encoding="utf-8"))["data"], tertium.read_items(source)
    for times in (1, 10):
        (folder / f"{times}.json").write_text(
            json.dumps({"data": {task: entries * times for task, entries in data.items()}})
        )
        pd.concat([items] * times).to_csv(folder / f"{times}.csv", index=False)
    for kind in ("json", "csv"):
        once, ten = (seconds(folder / f"{times}.{kind}") for times in (1, 10))
        yield [kind.upper(), f"{once:.2f} s", f"{ten:.2f} s", f"{ten / once:.1f}"]


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        print_table(["Format", "4,229 items", "42,290 items", "Ratio"], rows(Path(scratch)))
