"""The comparisons of every publication, each with the versions of its model, data and settings."""

import hashlib
import uuid
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from tertium.audit.config import Audit
from tertium.audit.pairs.pair import TEXTS
from tertium.audit.pairs.result_tables import HISTORY
from tertium.core.hashing import digest
from tertium.core.progress import notice
from tertium.core.schema import POOLED
from tertium.core.settings import Settings, picked
from tertium.engine.task import Task
from tertium.store.files import DamagedFile, files_in, read_parquet, write_parquet
from tertium.store.output import Step
from tertium.store.partition import now


def settings(audit: Audit) -> dict[str, Any]:
    """What `settings_version` is a digest of. An empty `expectations` is left out, as in stored histories."""
    checks = audit.checks.model_dump(exclude={"judge"} if audit.checks.expectations else {"judge", "expectations"})
    return picked(audit, "seed statistics source_language") | {"checks": checks}


def record_publication(task: Task, published: Mapping[str, pa.Table], number: int) -> pa.Table:
    """Add this publication, unless it repeats the last one, as after a crash. Return the whole history."""
    rows = _versioned(task, published)
    content = digest(rows)
    files = files_in(task.output.history, ".parquet")
    if rows and not (files and content in files[-1].name):
        table = HISTORY.arrow(row | {"published": now()} for row in rows)
        write_parquet(task.output.history / f"{number:08d}-{content}-{uuid.uuid4().hex[:8]}.parquet", table)
    parts, number = [], 0
    for path in files_in(task.output.history, ".parquet"):
        number = max(int(path.name.split("-")[0]), number + 1)  # two machines may have published at once
        try:
            table = read_parquet(path)
            parts.append(table.set_column(0, "publication", pa.array([number] * len(table), pa.int64())))
        except DamagedFile:
            notice(f"{path} is damaged, so publication {number} is left out of `history`. Restore it from a backup.")
    return HISTORY.concat(parts)


def _versioned(task: Task, published: Mapping[str, pa.Table]) -> list[dict[str, object]]:
    declared, rows = Settings(task.settings.history["pairs"]), published["comparisons"].to_pylist()
    steps = {step.model: task.header(step) for step in task.steps("models")}
    models = {name: header.content if header else None for name, header in steps.items()}
    texts = _text_versions(published["items"])
    families = defaultdict(list)
    for row in rows:
        families[row["dataset"], row["model"] == POOLED].append(
            (row["model"], row["language"], row["p"], row["beyond_rewording_p"])
        )

    def versions(row: dict[str, str]) -> dict[str, str]:
        own_models, datasets = ((row[f"pooled_{kind}s"] or row[kind]).split(", ") for kind in ("model", "dataset"))
        checked = task.header(Step("checked_items", row["language"]))
        checkers = [checked.inputs.get(name) for name in ("embedder", "judge")] if checked else None
        others = [
            test
            for test in families[row["dataset"], row["model"] == POOLED]
            if test[:2] != (row["model"], row["language"])
        ]
        return {
            "model_version": digest([models.get(name) for name in own_models]),
            "data_version": digest(
                [texts.get((name, code)) for name in datasets for code in (declared.source_language, row["language"])]
            ),
            "settings_version": digest(declared.seed, declared.checks, checkers, declared.statistics.model_dump()),
            "family_version": digest(others),
        }

    return [row | versions(row) for row in rows]


def _text_versions(items: pa.Table) -> dict[object, str]:
    frame = items.to_pandas()
    # A person's rating is data too.
    frame["rating"] = frame["quality"].where(frame["quality_by"] == "person")
    hashes = pd.util.hash_pandas_object(
        frame[["item_id", "variant", "category", "cluster", "rating", *TEXTS]], index=False
    )
    groups = hashes.groupby([frame["dataset"], frame["language"]])
    return {key: hashlib.sha256(group.sort_values().to_numpy().tobytes()).hexdigest() for key, group in groups}
