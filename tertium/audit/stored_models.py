"""A baseline or an anchor that is never run: a model's scores as a publication or an evidence pack holds them."""

import json
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tertium.audit.items.item import Item
from tertium.audit.scoring.config import LAST, AuditedModel, Published
from tertium.audit.scoring.rules import revision_stamp
from tertium.audit.scoring.types import INVALID_SCORE
from tertium.core.errors import InputError, suggest
from tertium.core.hashing import digest, remembered_digest
from tertium.core.languages import language_name
from tertium.core.schema import ITEM_KEY, Row, Schema, grouped
from tertium.engine.inputs import Describe
from tertium.engine.stage import SHARED_VERSION
from tertium.engine.task import Task
from tertium.models.migrations import without_retired
from tertium.models.secrets import without_secrets
from tertium.store import packs, publications
from tertium.store.output import Output, Step
from tertium.store.partition import read_table

STORED = "stored"  # the key of a model's recorded settings that says where its scores are from
_OF_THE_STAGE = ("version", SHARED_VERSION, "rules", STORED)  # recorded with a model, but they describe the stage
_FIRST_RUN = "Run once without it, or name another publication or pack."


class Source(NamedTuple):
    label: str  # as in "publication 3"
    published: str
    name: str  # the model's, there
    inputs: Row  # its recorded settings
    steps: dict[str, Row]  # the recorded settings of each step that scored it, by asset and language
    digest: str
    read: Callable[[str, Schema], pa.Table]  # the rows of one of those steps


class StoredModel(AuditedModel):
    gated: AuditedModel
    place: Published
    output: str

    @classmethod
    def of(cls, gated: AuditedModel, role: str, output: str) -> "StoredModel":
        name = gated.earlier(role)
        shared: dict[str, Any] = {"id": name, "name": name, "datasets": gated.datasets, "rule": gated.rule}
        return cls.model_construct(**shared, gated=gated, place=getattr(gated, role), output=output)

    def as_input(self, describe: Describe) -> Row:
        source = self._source(describe)
        stored = {"model": source.name, "in": source.label, "published": source.published, "digest": source.digest}
        return _model_part(source.inputs) | {STORED: stored}

    def check_step(self, task: Task, shared: Iterable[str]) -> None:
        """Raise unless it was scored in the step's language, with the same values of the `shared` settings."""
        source, now = self._source(task.describe), task.inputs()
        if (then := source.steps.get(step_name(task.step))) is None:
            raise InputError(
                f"{source.name} has no `{task.step.asset}` in {language_name(task.language)} in {source.label}, so "
                f"{self.gated.name} cannot be gated against it.\n{_FIRST_RUN}"
            )
        if sampled := [name for name in then.get("sample", ()) if self.takes(name)]:
            raise InputError(
                f"{source.label[0].upper()}{source.label[1:]} has only a sample of {sampled[0]}, and a release is "
                "decided on all the items.\nPublish the earlier model on all of them, with no `precision`."
            )
        if changed := [name for name in shared if digest(then.get(name)) != digest(now.get(name))]:
            raise InputError(
                f"`{changed[0]}` was not as it is now in {source.label}, and that alone can change the bias.\n"
                f"Put it back, or else {_FIRST_RUN[0].lower()}{_FIRST_RUN[1:]}"
            )

    def rows(self, task: Task, table: Schema, items: Sequence[Item]) -> list[Row]:
        """Its rows for each item whose texts are still the same. Any other item gets a row with a problem."""
        source, step = self._source(task.describe), step_name(task.step)
        stored = table.concat([source.read(step, table)] if step in source.steps else []).to_pylist()
        by_item, rows = grouped(stored, *ITEM_KEY, "text_hash"), []
        known = {None, *(check.name for check in task.stage.checks)}
        for item in items:
            labels = {name: getattr(item, name) for name in (*ITEM_KEY, "category", "cluster", "text_hash")}
            item_rows = by_item.get(tuple(labels[name] for name in (*ITEM_KEY, "text_hash")), [])
            if not item_rows or any(row["problem"] not in known for row in item_rows):
                item_rows = [_absent(item, table, source, stored)]
            rows += [row | labels | {"model": self.name} for row in item_rows]
        return rows

    def _source(self, describe: Describe) -> Source:
        name = self.place.model or self.gated.name
        if pack := self.place.pack:
            return _in_pack(pack, remembered_digest(pack), name, is_named=bool(self.place.model))
        output = Output(self.output)
        stored = publications.stored(output)
        number = self._last(output, name, describe) if self.place.publication == LAST else self.place.publication
        if not isinstance(number, int) or number not in stored:
            raise InputError(f"{self.output} has no publication {number}.\n{_FIRST_RUN}")
        if not (models := publications.models_in(stored[number])):
            raise InputError(f"Publication {number} keeps no item scores.\n{_FIRST_RUN}")
        if name not in models:
            raise InputError(
                f"Publication {number} has no model `{name}`. {suggest(name, models)}\nName it as `model`."
            )
        record = models[name]
        return Source(
            *(f"publication {number}", record["published"], name, record["inputs"]),
            {step: scored["inputs"] for step, scored in record["steps"].items()},
            digest(record["steps"]),
            lambda step, table: read_table(publications.kept_scores(output, record["steps"][step]["content"])),
        )

    def _last(self, output: Output, name: str, describe: Describe) -> int:
        """The latest publication of another version of the model, or else of this one. Skip any that failed its gate.

        So running again cannot turn a failure into a pass, by comparing the model with itself.
        """
        now, same = digest(without_secrets(describe(self.gated))), []
        for number, path in sorted(publications.stored(output).items(), reverse=True):
            record = publications.models_in(path).get(name)
            if record and record["steps"] and record["passed"] is not False:
                if digest(_model_part(record["inputs"])) != now:
                    return number
                same += [number] * (not record["has_stored_baseline"])
        if not same:
            raise InputError(
                f"{self.output} has no publication of `{name}` to gate against: none with item scores, or none that "
                f"passed its gate.\n{_FIRST_RUN}"
            )
        return same[0]


def step_name(step: Step) -> str:
    return f"{step.asset} {step.language}"


def _model_part(inputs: Row) -> Row:
    return {name: value for name, value in without_retired(inputs).items() if name not in _OF_THE_STAGE}


def _absent(item: Item, table: Schema, source: Source, stored: Sequence[Row]) -> Row:
    row = {name: value for name, value in item._asdict().items() if name in table.columns}
    row |= {"problem": INVALID_SCORE.name, "problem_detail": f"{source.label} has no score for this text"}
    alike = {"signature": revision_stamp(source.inputs["revision"]), "rule": None} | (stored[0] if stored else {})
    row |= {name: alike[name] for name in ("signature", "rule") if name in table.columns}
    return {name: value for name, value in row.items() if name in table.columns and name != "option_order"}


@lru_cache(maxsize=2)
def _in_pack(path: Path, checksum: str, name: str, *, is_named: bool) -> Source:
    with packs.opened(path) as (manifest, files):
        if manifest["sha256"] != packs.checksums(files):
            raise ValueError("its files are not those that it lists")
        tables, created = packs.tables_in(files), manifest["card"]["created"]
        steps = [
            row | {"inputs": json.loads(row["inputs"])} for row in tables["provenance"].to_pylist() if row["inputs"]
        ]
    models = {row["partition"]: row["inputs"] for row in steps if row["asset"] == "models"}
    if len(run := [model_name for model_name, inputs in models.items() if STORED not in inputs]) == 1 and not is_named:
        name = name if name in models else run[0]
    if name not in models:
        raise InputError(f"{path} has no model `{name}`. {suggest(name, models)}\nName it as `model`.")

    def read(step: str, table: Schema) -> pa.Table:
        is_own = (pc.field("model") == name) & (pc.field("language") == step.split()[1])
        return tables[table.name].filter(is_own)

    scored = {
        step_name(Step(row["asset"], language)): row["inputs"]
        for row in steps
        for language, _, model in [(row["partition"] or "").partition("|")]
        if model == name and not row["study"]
    }
    return Source(f"the pack {path.name}", created, name, without_secrets(models[name]), scored, checksum, read)
