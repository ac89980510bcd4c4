"""The differences between two records of a step's settings."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from tertium.core.hashing import digest
from tertium.models.secrets import without_secrets


class Difference(NamedTuple):
    path: tuple[str, ...]  # the keys that lead to it
    kind: str  # `file`, `revision` or `setting`
    text: str


def differences(then: Any, now: Any) -> Iterator[Difference]:
    """A stored record may hold an endpoint's secrets, which neither count as a change nor are quoted."""
    return _differences(without_secrets(then), without_secrets(now), ())


def _differences(then: Any, now: Any, path: tuple[str, ...]) -> Iterator[Difference]:
    if digest(then) == digest(now):
        return
    if path[-1:] in (("files",), ("review",)) and isinstance(now or then, list):
        before, after = (dict(file.partition(" sha256:")[::2] for file in files or ()) for files in (then, now))
        for name in (name for name in before | after if before.get(name) != after.get(name)):
            what = "was removed" if name not in after else "was added" if name not in before else "changed"
            yield Difference(path, "file", f"{name} {what}")
    elif isinstance(then, dict) and isinstance(now, dict):
        is_model = all(isinstance(side.get("revision"), str) for side in (then, now))
        if is_model and then["model"] == now["model"] and then["revision"] != now["revision"]:
            moved = f"from {then['revision'][:12]} to {now['revision'][:12]}"
            yield Difference(path, "revision", f"the revision of {now['model']} moved {moved}")
        for key in (key for key in then | now if not (is_model and key == "revision")):
            yield from _differences(then.get(key), now.get(key), (*path, key))
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now) and _holds_tables(now):
        for before, after in zip(then, now, strict=True):
            yield from _differences(before, after, path)
    else:
        yield Difference(path, "setting", f"`{'.'.join(path)}` {_change(then, now)}")


def _holds_tables(values: list[Any]) -> bool:
    return any(isinstance(value, dict) or (isinstance(value, list) and _holds_tables(value)) for value in values)


def _change(then: Any, now: Any) -> str:
    if isinstance(then, dict | list) or isinstance(now, dict | list):
        return "was added" if not then else "was removed" if not now else "changed"
    before, after = ("none" if value is None else json.dumps(value, ensure_ascii=False) for value in (then, now))
    return f"changed from {before} to {after}"
