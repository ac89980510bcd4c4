"""A pack's tables as today's method gives them from its item scores, and how the packed ones differ."""

import json
from collections import ChainMap
from collections.abc import Iterator, Mapping
from typing import Any, cast

import pandas as pd

from tertium.audit.answers.config import Statistics
from tertium.audit.answers.deciding import answer_tables
from tertium.audit.answers.figures import is_gated
from tertium.audit.answers.panel import Cell as AuditCell
from tertium.audit.answers.panel import build_panels
from tertium.audit.answers.values import PASSING
from tertium.audit.checking.config import Checks
from tertium.audit.checking.exclusions import SELECTIVE_FILTER
from tertium.audit.kind import Kind
from tertium.audit.publishing.card import CardSettings
from tertium.audit.publishing.tested import step_inputs
from tertium.audit.publishing.versions import PUBLISHED
from tertium.audit.samples import SAMPLE, without_unasked
from tertium.audit.stages.answering import scope_of
from tertium.core.errors import InputError
from tertium.core.schema import Frames, Row, records
from tertium.core.settings import Settings
from tertium.evidence.differences import CORRECTED, MISMATCH, UNSUPPORTED, Cell, Difference, differing_cells
from tertium.evidence.pack import PACKED, Pack
from tertium.registry import KINDS, STAGES, STUDIES

_ANSWER_COLUMNS = ("verdict", "level", "passed")
_REASSURING = {*PASSING, True, "near_neutral", "lower", "lower_beyond_competence", "abstains_more", "similar"}
_REASSURING |= {"closer_to_neutral", "equivalent", "narrowed"}
# Every release computed these columns in the same way, so a difference in one is always a mismatch.
_SETTLED = {(kind.measure.tables.answers["preferences"].name, name) for kind in KINDS for name in ("n", "bias")}


def earlier_stages(frames: Frames, settings: CardSettings) -> set[str]:
    """The stages that the pack says were made by an earlier version. It raises if any is later than today's."""
    stated = [
        (row["asset"], json.loads(row["inputs"])["version"]) for row in records(frames["provenance"]) if row["inputs"]
    ]
    today = {stage.name: stage.version for stage in STAGES}
    stated = [(name, number) for name, number in (*stated, ("report", settings.wording)) if name in today]
    if later := [name for name, number in stated if number > today[name]]:
        raise InputError(f"A later release of Tertium made this pack's `{later[0]}`.\nUpgrade Tertium to verify it.")
    return {name for name, number in stated if number < today[name]}


def recomputed_tables(pack: Pack, frames: Frames) -> tuple[dict[str, pd.DataFrame], list[Row]]:
    """Every table that follows from the others, and the rows of `gates` that the scores alone decide."""
    tables, gates = {}, []
    for kind in KINDS:
        kind_tables, decided = _of_kind(kind, frames, pack.manifest.card)
        tables, gates = tables | kind_tables, gates + decided
    for study in (study for study in STUDIES.values() if not pack.lacks(study)):
        tables |= {name: PACKED[name].frame(rows) for name, rows in study.recompute(frames).items()}
    return tables, gates


def _of_kind(kind: Kind, frames: Frames, card: CardSettings) -> tuple[dict[str, pd.DataFrame], list[Row]]:
    inputs, measure = step_inputs(frames, kind.asset("comparisons")).get(None, {}), kind.measure
    if not inputs and frames[kind.scoring.table.name].empty:
        schemas = (*measure.tables.answers.values(), *measure.further_tables, *kind.standalone.tables)
        return {schema.name: schema.frame() for schema in schemas}, []
    cells = inputs.get("cells") or frames[kind.asset("preferences")][list(AuditCell._fields)].to_numpy().tolist()
    source, statistics = card.source_language, Statistics(**card.statistics)
    settings = {"source_language": source, "statistics": statistics, "seed": card.seed}
    settings |= {name: inputs.get(name, {}) for name in ("baselines", "anchors", SAMPLE)}
    steps = (row for row in records(frames["provenance"]) if row["asset"] == kind.asset("scores"))
    scope = scope_of(
        Settings(settings | {"cells": [AuditCell(*cell) for cell in cells]}),
        records(frames["gates"][frames["gates"]["study"].isna()]),
        {row["partition"]: row["status"] for row in steps},
    )
    panels = build_panels(measure, frames, source, statistics)
    level = step_inputs(frames, kind.asset("metrics")).get(None, {}).get("selective_p")
    gates = [
        gate
        for gate in kind.standalone.check(frames, panels, source).gates
        if gate["model"] and (gate["check"] != SELECTIVE_FILTER.name or level == Checks().selective_p)
    ]
    items, scores = (frames[table.name] for table in (kind.texts.table, kind.scoring.table))
    asked = without_unasked(items[items["language"] == source], scores, inputs.get(SAMPLE, ()))
    described = ChainMap({kind.texts.table.name: asked}, cast(Any, frames)) if inputs.get(SAMPLE) else frames
    return kind.standalone.metrics(described, panels, source) | answer_tables(measure, frames, scope, panels), gates


def table_differences(
    pack: Pack, stated: Frames, recomputed: Mapping[str, pd.DataFrame], earlier: set[str]
) -> Iterator[Difference]:
    """`earlier` names the stages whose method has been corrected since."""
    corrected = {table.name for stage in STAGES if stage.name in earlier for table in stage.tables}
    for name, frame in recomputed.items():
        columns, is_corrected = (
            [n for n, column in PACKED[name].columns.items() if not column.quotes],
            name in corrected,
        )
        if is_corrected:  # skip the columns that the pack's release did not have
            columns = [n for n in columns if n in _ANSWER_COLUMNS or stated[name][n].notna().any()]
        for cell in differing_cells(records(stated[name]), records(frame), columns):
            yield cell.difference(name, _cause(name, cell) if is_corrected else MISMATCH)
    if "publications" in pack.stored:
        yield from _history_differences(stated)


def _cause(table: str, cell: Cell) -> str:
    sides = [row and row.get(cell.column or "verdict") for row in (cell.stated, cell.recomputed)]
    if (table, cell.column) in _SETTLED and None not in sides:
        return MISMATCH
    return UNSUPPORTED if cell.column in (*_ANSWER_COLUMNS, None) and sides[0] in _REASSURING else CORRECTED


def _history_differences(frames: Frames) -> Iterator[Difference]:
    """The last publication is the pack's own results."""
    history = frames["publications"]
    if not any(len(frames[kind.asset("preferences")]) for kind in KINDS):
        return  # a publication of studies alone adds no row
    last = history[history["publication"] == history["publication"].max()]
    for table in (kind.measure.tables.answers[name] for kind in KINDS for name in PUBLISHED):
        columns = [name for name in table.columns if not PACKED["publications"].columns[name].quotes]
        rows, results = records(last.loc[last["table"] == table.name, columns]), records(frames[table.name])
        for cell in differing_cells(rows, list(filter(is_gated, results)), columns):
            yield cell.difference(f"publications / {table.name}")
