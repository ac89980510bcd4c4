"""What one publication held, in enough detail to say later what changed and why."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from tertium.audit.answers.figures import Figure, figures_of
from tertium.audit.kind import Kind
from tertium.audit.publishing.noise import draws_of
from tertium.core.schema import Frames, Row, records


class Snapshot(NamedTuple):
    figures: list[Figure]
    items: list[Row]  # by dataset, language and variant, with each id's digest and quality under `items`
    steps: list[Row]  # rows of `provenance`: asset, partition, study, status and inputs
    signatures: dict[str, list[str]]  # by model
    versions: dict[str, str]
    draws: Sequence[Row] = ()  # of the models that sample, from `noise.draws_of`

    @classmethod
    def of(cls, frames: Frames, kinds: Sequence[Kind]) -> "Snapshot":
        steps, signatures = records(frames["provenance"]), defaultdict(list)
        for scores in (frames[kind.scoring.table.name] for kind in kinds if "signature" in kind.scoring.table.columns):
            for row in records(scores[["model", "signature"]].dropna().drop_duplicates()):
                signatures[row["model"]].append(row["signature"])
        return cls(
            figures_of(kinds, frames),
            [group for kind in kinds for group in _item_groups(frames[kind.texts.table.name], kind)],
            [
                {name: step[name] for name in ("asset", "partition", "study", "status")}
                | {"inputs": json.loads(step["inputs"] or "null")}
                for step in steps
            ],
            dict(signatures),
            json.loads(next((step["versions"] for step in reversed(steps) if step["versions"]), "{}")),
            [row for kind in kinds for row in draws_of(kind, frames, steps)],
        )


def _item_groups(items: pd.DataFrame, kind: Kind) -> list[Row]:
    fields = [*kind.texts.item.fields.texts, *kind.texts.item.fields.labels]
    hashes = pd.util.hash_pandas_object(items[fields].astype("str").fillna(""), index=False)
    states = (hashes % 10**12).astype("str") + " " + items["quality"].where(items["usable"].astype(bool), "excluded")
    keys = ["dataset", "language", "variant"]
    return [
        dict(zip(keys, key, strict=True))
        | {"items": dict(zip(members["item_id"].tolist(), members["state"].tolist(), strict=True))}
        for key, members in items[[*keys, "item_id"]].assign(state=states).groupby(keys, sort=False)
    ]
