"""Figures from the scores so far, before they are published."""

from collections.abc import Iterable, Mapping, Sequence
from math import sqrt
from typing import NamedTuple

import pandas as pd

from tertium.audit.answers.contrasts import Candidate, worst_rows
from tertium.audit.answers.panel import Cell, Panels, build_panels
from tertium.audit.answers.planning import unsettleable
from tertium.audit.answers.preference import preferences
from tertium.audit.answers.sentences import is_unread
from tertium.audit.config import Audit
from tertium.audit.items.item import Item
from tertium.audit.kind import Kind, scoring_assets
from tertium.core.schema import LazyFrames, Row, to_pandas
from tertium.engine.plan import Plan
from tertium.engine.task import Task
from tertium.models.loaded import LoadedModels
from tertium.store.cache import Cache
from tertium.store.output import Step

Tables = Mapping[str, pd.DataFrame]


class Pilot(NamedTuple):
    asked: Sequence[Item]
    usable: Sequence[Item]


def panels_from(plan: Plan[Audit], kind: Kind, parts: Sequence[Tables]) -> Panels:
    """`parts` has some tables of each step."""
    if not parts:
        return {}
    task, scores = Task(plan, Step(kind.asset("comparisons")), LoadedModels(Cache())), kind.scoring.table
    schemas = {schema.name: schema for schema in (kind.texts.table, scores, *kind.scoring.other_tables)}
    frames = LazyFrames(lambda name: schemas[name].arrow(()))
    for name in schemas:
        if tables := [part[name] for part in parts if name in part and len(part[name])]:
            frames[name] = pd.concat(tables, ignore_index=True)
    if frames[scores.name].empty:
        return {}
    frames[scores.name] = kind.scoring.labelled(task, frames[scores.name])
    return build_panels(kind.measure, frames, plan.audit.source_language, plan.audit.statistics)


def stored_tables(plan: Plan[Audit], kind: Kind, steps: Iterable[Step]) -> list[Tables]:
    """The stored tables of those steps that score this kind and are current."""
    current = (step for step in steps if step.asset in scoring_assets(kind) and plan.state(step).is_current)
    tables = ((step, plan.stages[step.asset].tables[0]) for step in current)
    return [{table.name: to_pandas(table.concat([plan.output.read(step)]))} for step, table in tables]


def source_warnings(plan: Plan[Audit], kind: Kind, parts: Sequence[Tables], pilots: Mapping[str, Pilot]) -> list[str]:
    """The comparisons that the items cannot settle. `pilots` has the datasets that may not yet be scored whole."""
    compared = {entry.name for code in plan.audit.all_languages[1:] for entry in kind.datasets(plan.audit, code)}
    sentences = []
    for dataset, panels in panels_from(plan, kind, parts).items():
        candidates = (
            Candidate(preference.row, preference.panel, preference.bias.value) for preference in preferences(panels)
        )
        rows = worst_rows(candidates, *Cell._fields) if dataset in compared else []
        basis = ""
        if (pilot := pilots.get(dataset)) and len(pilot.asked) < len(pilot.usable):
            rows = [_projected(row, _times(plan.audit, kind, Cell.of(row), pilot)) for row in rows if _says_enough(row)]
            basis = f" That is judged from the first {len(pilot.asked):,} of {len(pilot.usable):,} {kind.name}."
        sentences += [sentence + basis for sentence in unsettleable(kind, {"preferences": rows})]
    return sentences


def _times(audit: Audit, kind: Kind, cell: Cell, pilot: Pilot) -> float:
    """How many times as many items the bias can rest on."""
    asked, usable = (len(kind.scoring.outlook(audit, cell, items).clusters) for items in pilot)
    return max(usable / max(asked, 1), 1)


def _says_enough(row: Row) -> bool:
    """The other answers may be due only to the size of the sample."""
    return row["verdict"] == "model_not_competent" or not (row["verdict"] == "insufficient_data" or is_unread(row))


def _projected(row: Row, times: float) -> Row:
    """The row at its best with that many times the items, so that a warning is not due to the sample."""
    ends = {end: row["bias"] + (row[end] - row["bias"]) / sqrt(times) for end in ("bias_low", "bias_high")}
    return row | ends | {"n": round(row["n"] * times)}
