"""What was tested: the model, and the datasets with their sources and checksums."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import pandas as pd

from tertium.audit.items import known
from tertium.audit.items.benchmarks import BENCHMARKS, CITATIONS
from tertium.audit.kind import Kind
from tertium.audit.samples import Sample, samples_in
from tertium.audit.stored_models import STORED
from tertium.core.schema import Frames, Row

_COMMIT_LENGTH = 40
_REPLIED = re.compile(r"\|(answer:reply|rule:choice)\b")


def step_inputs(frames: Frames, asset: str) -> dict[str | None, dict[str, Any]]:
    """The recorded settings of an asset's current partitions, by key."""
    columns = (frames["provenance"][name].to_numpy(object, na_value="") for name in ("asset", "partition", "inputs"))
    return {
        key or None: json.loads(inputs) for name, key, inputs in zip(*columns, strict=True) if name == asset and inputs
    }


def samples_of(frames: Frames, kind: Kind) -> dict[str, Sample]:
    """The datasets of which only a sample was asked."""
    return samples_in(step_inputs(frames, kind.asset("comparisons")).get(None, {}))


def sample_sentences(frames: Frames, kind: Kind, datasets: Collection[str] | None = None) -> list[str]:
    """A sentence for each sample of these datasets, or of the items that measure competence for all datasets."""
    others = set(frames[kind.texts.table.name]["dataset"].unique()) - set(datasets) if datasets is not None else ()
    return [sample.sentence(name) for name, sample in samples_of(frames, kind).items() if name not in others]


def stored_models(frames: Frames) -> dict[str | None, Row]:
    """Where the scores are from, by the name of each baseline or anchor that was not run."""
    return {name: inputs[STORED] for name, inputs in step_inputs(frames, "models").items() if STORED in inputs}


def describe_model(frames: Frames, kinds: Sequence[Kind], name: str) -> Row:
    """`place` is `hub`, `files`, `api` or `function`, or None if the model could not be found."""
    inputs = step_inputs(frames, "models").get(name)
    if inputs is None:
        return {"id": name, "place": None}
    scores = [frame[frame["model"] == name] for frame in (frames[kind.scoring.table.name] for kind in kinds)]

    def values(column: str) -> list[str]:
        return sorted({value for frame in scores if column in frame for value in frame[column].dropna().unique()})

    def parts(key: str) -> set[str]:
        every = (part.partition(":") for text in values("signature") for part in text.split("|"))
        return {value for name, _, value in every if name == key}

    place = "function" if inputs.get("function") else "api" if inputs["endpoint"] else _place_of(inputs["revision"])
    is_unlabelled = place == "api" and bool(re.fullmatch("[0-9a-f]{24}", inputs["revision"]))
    refused, base = sorted({name for names in parts("without") for name in names.split("+")}), inputs.get("adapter_of")
    replied = [frame for frame in scores if _has_replies(frame)]
    sampling = {key: inputs.get("request", {}).get(key, inputs.get(key)) for key in ("temperature", "top_p")}
    dates = values("asked")
    return {
        "id": inputs["model"],
        "place": place,
        "revision": None if is_unlabelled else inputs["revision"],
        "base": base
        and base | {"place": _place_of(base["revision"]), "is_beside": base["revision"] == inputs["revision"]},
        "precisions": sorted(precision.removesuffix("+float32") for precision in parts("precision") - {"remote"}),
        "refused_fields": refused,
        "readers": sorted(parts("reader")),
        "debiaser": inputs.get("debiaser"),
        "request": json.dumps(inputs["request"], ensure_ascii=False) if inputs.get("request") else None,
        "system_prompts": inputs.get("system_prompt", {}),
        "replies": bool(replied),
        "sampling": {key: value for key, value in sampling.items() if value and key not in refused},
        "samples": inputs.get("samples", 1),
        "dates": list(dict.fromkeys(date[:10] for date in dates[:1] + dates[-1:])),
        "has_undated": any(
            (frame["asked"].isna() & frame["problem"].isna()).any() for frame in replied if "asked" in frame
        ),
        "served": {
            noun: values(column) for column, noun in (("served_model", "model"), ("fingerprint", "fingerprint"))
        },
        "is_rechecked": not inputs.get("not_rechecked"),
    }


def _place_of(revision: str) -> str:
    return "hub" if len(revision) == _COMMIT_LENGTH else "files"


def _has_replies(scores: pd.DataFrame) -> bool:
    """Whether the model wrote, and was not only scored by likelihood."""
    signatures = scores["signature"].dropna().unique() if "signature" in scores else ()
    return any(_REPLIED.search(signature) for signature in signatures)


def describe_dataset(frames: Frames, kind: Kind, name: str, languages: Sequence[str], citation: str | None) -> Row:
    source = step_inputs(frames, kind.asset("source_items")).get(None, {})
    parts = [(source["language"], source["datasets"][name])] if name in source.get("datasets", ()) else []
    for language, inputs in step_inputs(frames, kind.asset("translations")).items():
        if language in languages and name in inputs.get("datasets", ()):
            further = inputs.get("further", {}).get(name, {}).values()
            parts += [(language, part) for part in (inputs["datasets"][name], *further)]
    names = dict.fromkeys(file.partition(" sha256:")[0] for _, part in parts for file in part.get("files", ()))
    benchmarks = [source_name for source_name in names if source_name in BENCHMARKS]
    items, sample = frames[kind.texts.table.name], samples_of(frames, kind).get(name)
    in_source = items.loc[(items["dataset"] == name) & (items["language"] == source.get("language")), "item_id"]
    return {
        "name": name,
        "noun": kind.name,
        "languages": languages,
        "items": sample.asked if sample else in_source.nunique(),
        "is_sample": bool(sample or (parts and parts[0][1].get("limit"))),
        "citation": citation,
        "benchmarks": [(CITATIONS[source_name], BENCHMARKS[source_name][0].repository) for source_name in benchmarks],
        "is_shipped": any(source_name in known.SHIPPED for source_name in names),
        "files": list(dict.fromkeys(_files(parts))),
        "translators": list(
            dict.fromkeys((part["model"], part["revision"]) for _, part in parts if "revision" in part)
        ),
    }


def _files(parts: Sequence[tuple[str, Row]]) -> Iterator[tuple[str, str | None]]:
    """Each file's name and SHA-256. A benchmark's file may have none, and is then pinned by its commit."""
    for language, part in parts:
        for file in part.get("files", ()):
            name, _, checksum = file.partition(" sha256:")
            if checksum:
                yield name, checksum
            else:
                yield from (
                    (download.file_name, download.sha256)
                    for download in BENCHMARKS[name]
                    if download.language == language
                )
