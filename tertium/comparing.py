"""`compare`: the answers from scores that were made elsewhere, for any kind of item."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from tertium.audit.answers import outside_scores
from tertium.audit.answers.caveats import UNCHECKED
from tertium.audit.answers.config import Statistics
from tertium.audit.answers.deciding import Scope, answer_tables
from tertium.audit.answers.outside_scores import Results
from tertium.audit.answers.panel import Panels, build_panels
from tertium.audit.answers.possible import PossibleAnswers, prospects_of_scores
from tertium.audit.kind import Kind
from tertium.checks.tables import FINDINGS, GATES
from tertium.core.errors import InputError, suggest
from tertium.core.languages import resolve_language
from tertium.core.schema import LazyFrames, Row
from tertium.core.settings import validated
from tertium.registry import KINDS, TABLES, keys_for, kind_of_frame, kind_of_table, kind_of_task

_GATED = ("model_comparisons", "releases")


class Compared(NamedTuple):
    kind: Kind
    frames: Mapping[str, pd.DataFrame]  # every table by name; one that these scores do not give is empty
    table: str  # the one that was asked for
    panels: Panels
    settings: Statistics

    def rows(self) -> dict[str, list[Row]]:
        return self.kind.measure.tables.rows(self.frames)

    def possible_answers(self) -> PossibleAnswers:
        return PossibleAnswers(prospects_of_scores(self.kind.measure, self.panels, self.rows()), self.settings)

    def report(self) -> str:
        from tertium.audit.report.documents import kind_part
        from tertium.report.config import ReportSettings
        from tertium.report.frame import render

        part = kind_part(self.kind, self.frames, ReportSettings(), self.settings)
        return render([part], self.frames["provenance"], ReportSettings(), self.settings).report


def compared(
    results: Results,
    task: str | None = None,
    *,
    source_language: str = "en",
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    table: str | None = None,
    baseline: str | None = None,
    anchor: str | None = None,
    every_cell: bool = False,
    pairs_all_models: bool = True,
    encoding: str | None = None,
    perplexities: bool = False,
    keys: Mapping[str, Any] | None = None,
    **reading: Any,
) -> Compared:
    """It raises if the scores cannot give `table`. With `every_cell`, each model gets a row wherever any has scores.

    `keys` are those of a dataset of the kind. `reading` holds `grade`'s `model`, `language`, `columns` and `cache`.
    """
    kind, statistics = _kind_of(results, task, table), validated(Statistics, dict(settings or {}))
    if table is not None and table not in kind.result_tables:
        names = [name for name in kind.result_tables if not (kind.prefix and name.startswith(kind.prefix))]
        raise InputError(f"`{table}` is not a table of answers.\n{suggest(table, names)}")
    table, source_language = table and table.removeprefix(kind.prefix), resolve_language(source_language)
    schemas = {schema.name: schema for schema in TABLES}

    def other_table(name: str) -> pa.Table:
        if schemas[name] not in kind.standalone.tables:
            return schemas[name].arrow(())
        frames.update(kind.standalone.metrics(frames, panels, source))
        return schemas[name].arrow(frames[name])

    frames = LazyFrames(other_table)
    reading |= {"encoding": encoding, "perplexities": perplexities, "source_language": source_language}
    frames |= kind.standalone.load(kind, results, reading | {"keys": keys_for(kind, keys or {})})
    noun = kind.scoring.table.name
    source = outside_scores.source_of(frames[noun], source_language, table, noun)
    baselines = outside_scores.gated_against(frames[noun], "baseline", baseline, [anchor])
    anchors = outside_scores.gated_against(frames[noun], "anchor", anchor, [baseline])
    can_compare_all = table == "model_comparisons" and kind.measure.pools and frames[noun]["model"].nunique() > 1
    if table in _GATED and not (baselines or anchors or can_compare_all):
        raise InputError(f"The table {table} needs a model and an earlier one.\nName the earlier with --baseline.")
    frames[noun] = outside_scores.with_datasets_paired(frames[noun], source, table, noun)
    cells = outside_scores.expected_cells(frames[noun], [*baselines.items(), *anchors.items()], every_cell=every_cell)

    panels = build_panels(kind.measure, frames, source, statistics)
    outcome = kind.standalone.check(frames, panels, source)
    frames |= {FINDINGS.name: FINDINGS.frame(outcome.findings), GATES.name: GATES.frame(outcome.gates)}
    scope = Scope(
        source, statistics, seed, cells, baselines, anchors, outcome.gates, remarks=[UNCHECKED], is_from_outside=True
    )
    frames |= answer_tables(kind.measure, frames, replace(scope, pairs_all_models=pairs_all_models), panels)
    if baselines or anchors:
        frames[kind.asset("model_comparisons")] = (
            frames[kind.asset("model_comparisons")].query("gated").reset_index(drop=True)
        )
    default = "comparisons" if len({cell.language for cell in cells}) > 1 else "preferences"
    return Compared(kind, frames, kind.result_tables[table or default].name, panels, statistics)


def _kind_of(results: Results, task: str | None, table: str | None) -> Kind:
    if task:
        return kind_of_task(task)
    if table and (kind := kind_of_table(table)):
        return kind
    return kind_of_frame(results, scored=True) if isinstance(results, pd.DataFrame) else KINDS[0]
