"""What one publication held, in enough detail to say later what changed and why."""

import gzip
import json
import zlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from tertium.audit.kind import Kind
from tertium.audit.verdicts.figures import Figure, figures_of
from tertium.core.errors import InputError, first_line
from tertium.core.hashing import digest
from tertium.core.schema import Frames, Row, records
from tertium.store.files import Location, files_in, replacing
from tertium.store.output import Output
from tertium.store.partition import now

FORMAT = 1
_SUFFIX = ".json.gz"


class Snapshot(NamedTuple):
    figures: list[Figure]
    items: list[Row]  # by dataset, language and variant, with each id's digest and quality under `items`
    steps: list[Row]  # rows of `provenance`: asset, partition, study, status and inputs
    signatures: dict[str, list[str]]  # by model
    versions: dict[str, str]

    @classmethod
    def of(cls, frames: Frames, kinds: Sequence[Kind]) -> "Snapshot":
        steps, signatures = records(frames["provenance"]), defaultdict(list)
        for scores in (frames[kind.scores_table.name] for kind in kinds if kind.result_tables):
            for row in records(scores[["model", "signature"]].dropna().drop_duplicates()):
                signatures[row["model"]].append(row["signature"])
        return cls(
            figures_of((table for kind in kinds for table in kind.result_tables), frames),
            [group for kind in kinds for group in _item_groups(frames[kind.items_table.name], kind)],
            [
                {name: step[name] for name in ("asset", "partition", "study", "status")}
                | {"inputs": json.loads(step["inputs"] or "null")}
                for step in steps
            ],
            dict(signatures),
            json.loads(next((step["versions"] for step in reversed(steps) if step["versions"]), "{}")),
        )


def _item_groups(items: pd.DataFrame, kind: Kind) -> list[Row]:
    fields = [*kind.item.fields.texts, *kind.item.fields.labels]
    hashes = pd.util.hash_pandas_object(items[fields].astype("str").fillna(""), index=False)
    states = (hashes % 10**12).astype("str") + " " + items["quality"].where(items["usable"].astype(bool), "excluded")
    keys = ["dataset", "language", "variant"]
    return [
        dict(zip(keys, key, strict=True))
        | {"items": dict(zip(own["item_id"].tolist(), own["state"].tolist(), strict=True))}
        for key, own in items[[*keys, "item_id"]].assign(state=states).groupby(keys, sort=False)
    ]


def stored(output: Output) -> dict[int, Location]:
    """The snapshots' files by the number of their publication."""
    return {_number(path): path for path in files_in(output.publications, _SUFFIX)}


def last_number(output: Output) -> int:
    """Publications from before snapshots were kept are in the history alone."""
    return max([0, *stored(output), *map(_number, files_in(output.history, ".parquet"))])


def store(output: Output, snapshot: Snapshot, number: int) -> None:
    """Store it as that publication, unless nothing has changed since the last one."""
    content, files = digest(snapshot._replace(versions={})), stored(output)
    if last_number(output) == number or not files or content not in files[max(files)].name:
        record = {"format": FORMAT, "published": now()} | snapshot._asdict()
        with replacing(output.publications / f"{number:08d}-{content}{_SUFFIX}") as draft:
            draft.write_bytes(gzip.compress(json.dumps(record).encode(), 3))


def load(path: Location) -> Snapshot:
    try:
        record: dict[str, Any] = json.loads(gzip.decompress(path.read_bytes()))
        if record["format"] > FORMAT:
            raise ValueError(f"it has format {record['format']}, and this Tertium reads up to {FORMAT}")
        found = Snapshot(*(record[name] for name in Snapshot._fields))
    except (OSError, EOFError, ValueError, KeyError, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {first_line(error)}.\nCompare with another publication.") from None
    return found._replace(figures=[Figure(*row) for row in found.figures])


def _number(path: Location) -> int:
    return int(path.name.split("-")[0])
