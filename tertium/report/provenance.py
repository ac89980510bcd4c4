"""The report's account of what produced the results."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from tertium.core.schema import records


def provenance(steps: pd.DataFrame, uses: Mapping[str, str]) -> dict[str, Any]:
    """The files, models and library versions that the partitions record."""
    rows = [row for row in records(steps) if row["inputs"]]
    files: set[str] = set()
    models: dict[tuple[str, str], set[str]] = defaultdict(set)
    for row in rows:
        files.update(named_files(inputs := json.loads(row["inputs"])))
        for part in _parts(inputs):
            if "revision" in part:
                models[part["model"], part["revision"]].add(row["study"] or uses.get(row["asset"], row["asset"]))
    return {
        "files": [name.partition(" sha256:")[::2] for name in sorted(files)],
        "models": [(*key, ", ".join(sorted(used))) for key, used in sorted(models.items())],
        "versions": json.loads(rows[-1]["versions"]) if rows else {},
        "seed": json.loads(rows[-1]["inputs"]).get("seed") if rows else None,
    }


def named_files(inputs: Any) -> list[str]:
    """The files and benchmarks in a partition's inputs."""
    return [name for part in _parts(inputs) for name in (*part.get("files", ()), *part.get("review", ()))]


def _parts(value: Any) -> Iterator[dict[str, Any]]:
    """The tables inside a partition's inputs that name files or a model. A dataset may be called `files`."""
    if isinstance(value, dict) and (
        isinstance(value.get("files", value.get("review")), list) or isinstance(value.get("revision"), str)
    ):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _parts(inner)
