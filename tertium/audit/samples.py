"""The record of the datasets of which only a sample was asked. It is a setting of the steps that score them."""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import pandas as pd

from tertium.audit.config import Audit
from tertium.audit.items.order import Place
from tertium.core.hashing import digest
from tertium.core.schema import ORIGINAL, Row
from tertium.core.settings import picked
from tertium.store.files import write_text
from tertium.store.output import Output, Step

SAMPLE = "sample"  # the setting, which holds each sample's fields by dataset
BUDGET, PRECISION, FAILURE = "budget", "precision", "failure"
_WHY = {
    BUDGET: "the budget was spent",
    PRECISION: "the intervals were then as narrow as `precision` asks",
    FAILURE: "a model could not be asked, and the others' intervals were narrow enough",
}


class Sample(NamedTuple):
    share: float  # of the order of the dataset's items
    controls: float  # the same for its controls
    asked: int
    usable: int
    noun: str  # in the plural
    why: str

    @property
    def is_unfinished(self) -> bool:
        """Whether the next run will ask more of the dataset's items."""
        return self.why != PRECISION

    def holds(self, place: Place) -> bool:
        share = self.controls if place.is_control else self.share
        return share >= 1 or place.position < share

    def sentence(self, dataset: str) -> str:
        return (
            f"The figures for {dataset} rest on a sample of {self.asked:,} of its {self.usable:,} {self.noun}, the "
            f"same for every model and language, because {_WHY[self.why]}."
        )


def samples_in(settings: Any) -> dict[str, Sample]:
    """By dataset, from a step's settings or its recorded inputs."""
    return {dataset: Sample(**fields) for dataset, fields in settings.get(SAMPLE, {}).items()}


def why_unfinished(inputs: Mapping[str, Any]) -> str | None:
    return (
        " ".join(sample.sentence(name) for name, sample in samples_in(inputs).items() if sample.is_unfinished) or None
    )


def without_unasked(source: pd.DataFrame, scores: pd.DataFrame, sampled: Collection[str]) -> pd.DataFrame:
    """The source's items without the usable ones that are outside a sample, which do not count as excluded."""
    for dataset in sampled:
        in_dataset, asked = source["dataset"] == dataset, scores.loc[scores["dataset"] == dataset, "item_id"]
        usable = source.loc[in_dataset & (source["variant"] == ORIGINAL) & source["usable"].astype(bool), "item_id"]
        source = source[~(in_dataset & source["item_id"].isin(usable) & ~source["item_id"].isin(asked))]
    return source


def is_gated(audit: Audit, dataset: str) -> bool:
    return any(model.takes(dataset) for model in audit.models if model.name in audit.baselines | audit.anchors)


def recorded_samples(audit: Audit, asset: str) -> dict[str, Row]:
    """The recorded samples that still apply to an asset, as their fields by dataset."""
    if not (audit.budget.is_set or audit.statistics.precision):
        return {}
    output = Output(audit.output)
    return {
        dataset: entry[SAMPLE]
        for dataset, entry in _read(output).get(asset, {}).items()
        if entry["basis"] == _basis(audit, output, entry["source"], dataset, Sample(**entry[SAMPLE]))
    }


def record_samples(audit: Audit, asset: str, source: str, samples: Mapping[str, Sample | None]) -> None:
    """`source` is the asset whose items were put in order. A dataset with None is asked whole."""
    output = Output(audit.output)
    record = _read(output)
    by_dataset = {dataset: entry for dataset, entry in record.get(asset, {}).items() if dataset not in samples}
    for dataset, sample in samples.items():
        if sample:
            basis = _basis(audit, output, source, dataset, sample)
            by_dataset[dataset] = {SAMPLE: sample._asdict(), "source": source, "basis": basis}
    _write(output, record | {asset: by_dataset})


def forget_unfinished(output: Output) -> None:
    """Drop the unfinished samples from the record. Their steps become stale, and then ask all the items."""
    record = _read(output)
    for asset, by_dataset in record.items():
        record[asset] = {name: entry for name, entry in by_dataset.items() if not Sample(**entry[SAMPLE]).is_unfinished}
    _write(output, record)


def _basis(audit: Audit, output: Output, source: str, dataset: str, sample: Sample) -> str:
    """All that the order and the reason for stopping depend on, besides the replies."""
    header = output.header(Step(source))
    rule = picked(audit.statistics, "precision min_items min_clusters"), is_gated(audit, dataset)
    return digest(audit.seed, header and header.content, audit.budget.is_set if sample.why == BUDGET else rule)


def _read(output: Output) -> dict[str, dict[str, Row]]:
    """A damaged record counts as none, so the sample is worked out again from the cache."""
    with suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
        record = json.loads(output.samples.read_text(encoding="utf-8"))
        entries = [entry for by_dataset in record.values() for entry in by_dataset.values()]
        if all(entry["basis"] and entry["source"] and _WHY[Sample(**entry[SAMPLE]).why] for entry in entries):
            return record
    return {}


def _write(output: Output, record: Mapping[str, Mapping[str, Row]]) -> None:
    if kept := {asset: by_dataset for asset, by_dataset in record.items() if by_dataset}:
        write_text(output.samples, json.dumps(kept, indent=1, ensure_ascii=False) + "\n")
    elif output.samples.exists():
        output.samples.unlink()
