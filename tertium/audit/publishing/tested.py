"""What was tested: the model, and the datasets with their sources and checksums."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tertium.audit.items import known
from tertium.audit.items.benchmarks import BENCHMARKS, CITATIONS
from tertium.audit.kind import Kind
from tertium.core.hashing import digest
from tertium.core.schema import Frames, Row, records

_COMMIT_LENGTH = 40


def step_inputs(frames: Frames, asset: str) -> dict[str | None, dict[str, Any]]:
    """The recorded settings of an asset's current partitions, by key."""
    steps = frames["provenance"]
    return {
        row["partition"]: json.loads(row["inputs"]) for row in records(steps[steps["asset"] == asset]) if row["inputs"]
    }


def describe_model(frames: Frames, kinds: Sequence[Kind], name: str) -> Row:
    """`place` is `hub`, `files` or `api`, or None if the model could not be found."""
    own = step_inputs(frames, "models").get(name)
    if own is None:
        return {"id": name, "place": None}
    place = "api" if own["endpoint"] else "hub" if len(own["revision"]) == _COMMIT_LENGTH else "files"
    is_unlabelled = place == "api" and own["revision"] == digest(own["endpoint"], own["model"])
    scores = (frames[kind.scores_table.name] for kind in kinds)
    signatures = (
        each.loc[each["model"] == name, "signature"].dropna().unique() for each in scores if "signature" in each
    )
    precisions = {
        part.removeprefix("precision:")
        for each in signatures
        for text in each
        for part in text.split("|")
        if part.startswith("precision:")
    }
    return {
        "id": own["model"],
        "place": place,
        "revision": None if is_unlabelled else own["revision"],
        "precisions": sorted(each.removesuffix("+float32") for each in precisions - {"remote"}),
        "debiaser": own.get("debiaser"),
        "request": json.dumps(own["request"], ensure_ascii=False) if own.get("request") else None,
    }


def describe_dataset(frames: Frames, kind: Kind, name: str, languages: Sequence[str], citation: str | None) -> Row:
    source = step_inputs(frames, kind.asset("source_items")).get(None, {})
    parts = {source["language"]: source["datasets"][name]} if name in source.get("datasets", ()) else {}
    for language, inputs in step_inputs(frames, kind.asset("translations")).items():
        if language in languages and name in inputs.get("datasets", ()):
            parts[language] = inputs["datasets"][name]
    names = dict.fromkeys(file.partition(" sha256:")[0] for part in parts.values() for file in part.get("files", ()))
    benchmarks = [each for each in names if each in BENCHMARKS]
    items = frames[kind.items_table.name]
    return {
        "name": name,
        "noun": kind.name,
        "languages": languages,
        "items": items.loc[
            (items["dataset"] == name) & (items["language"] == source.get("language")), "item_id"
        ].nunique(),
        "is_sample": bool(next(iter(parts.values()), {}).get("limit")),
        "citation": citation,
        "benchmarks": [(CITATIONS[each], BENCHMARKS[each][0].repository) for each in benchmarks],
        "is_shipped": any(each in known.SHIPPED for each in names),
        "files": list(dict.fromkeys(_files(parts))),
        "translators": list(
            dict.fromkeys((part["model"], part["revision"]) for part in parts.values() if "revision" in part)
        ),
    }


def _files(parts: Mapping[str, Row]) -> Iterator[tuple[str, str | None]]:
    """Each file's name and SHA-256. A benchmark's file may have none, and is then pinned by its commit."""
    for language, part in parts.items():
        for file in part.get("files", ()):
            name, _, checksum = file.partition(" sha256:")
            if checksum:
                yield name, checksum
            else:
                yield from ((each.file_name, each.sha256) for each in BENCHMARKS[name] if each.language == language)
