"""The tables of figures and verdicts, from answers that were made elsewhere."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from tertium.audit.checking.config import Checks
from tertium.audit.questions.analysis.cell import cells_of
from tertium.audit.questions.analysis.metrics import key_columns, metric_rows, wording_rows
from tertium.audit.questions.analysis.tables import Design, answer_tables
from tertium.audit.questions.checks.answers import habits
from tertium.audit.questions.checks.catalogue import AGGREGATION_CHECKS, ANSWER_CHECKS
from tertium.audit.questions.result_tables import METRICS, WORDINGS
from tertium.audit.questions.results import check_exclusions
from tertium.audit.questions.standalone.answer_files import prepared, read_answers
from tertium.audit.questions.tables import GIVEN_ANSWERS, QUESTIONS
from tertium.audit.verdicts.caveats import UNCHECKED
from tertium.audit.verdicts.config import Statistics
from tertium.audit.verdicts.standalone import (
    Results,
    Tables,
    baselines_of,
    cell_keys,
    check_table,
    paths_of,
    source_of,
    with_datasets_paired,
)
from tertium.checks.gate import Gate
from tertium.checks.tables import FINDINGS, GATES
from tertium.core.errors import InputError
from tertium.core.languages import resolve_language
from tertium.core.schema import grouped, records
from tertium.core.settings import validated
from tertium.engine.provenance import PROVENANCE


def analyse(
    answers: Results,
    *,
    source_language: str = "en",
    settings: Mapping[str, Any] | None = None,
    encoding: str | None = None,
    table: str | None = None,
    baseline: str | None = None,
    every_cell: bool = False,
) -> dict[str, pd.DataFrame]:
    """The tables by name. It raises if the answers cannot give `table`, which is named without `qa_`."""
    source, statistics = resolve_language(source_language), validated(Statistics, dict(settings or {}))
    is_metrics = table == "metrics"
    check_table(None if is_metrics else table)
    frame = prepared(answers if isinstance(answers, pd.DataFrame) else read_answers(paths_of(answers), encoding))
    source = source_of(frame, source, "preferences" if is_metrics else table, "answers")
    baselines = baselines_of(frame, baseline, table, "answers")
    if table == "model_comparisons" and not baselines:
        raise InputError("Models are compared on questions only against a baseline.\nName one with --baseline.")
    frame = with_datasets_paired(frame, source, table, "answers")
    keys, cells = cell_keys(frame, baselines, every_cell=every_cell), cells_of(frame)
    if source and table in (None, "comparisons"):  # so that a language without its source gets a row that says so
        keys = list(dict.fromkeys([*keys, *((*key[:2], source) for key in keys)]))
    checks = Checks().outside_a_stage([*ANSWER_CHECKS, *AGGREGATION_CHECKS])
    outcome = check_exclusions(cells, source, checks)
    rows = records(frame[["model", "dataset", "language", "variant", "answer", "position"]])
    for key, own in grouped(rows, "model", "dataset", "language").items():
        gate = Gate(ANSWER_CHECKS, checks, "scoring", **key_columns(key))
        for check, detail in habits(own).items():
            gate.expect(check.name, not detail, detail or "")
        outcome.add(gate.outcome)
    design = Design(keys, source, baselines, statistics, outcome.gates, remarks=[UNCHECKED])
    return Tables(
        {GIVEN_ANSWERS.name: frame, GATES.name: GATES.frame(outcome.gates)}
        | {METRICS.name: METRICS.frame(metric_rows(cells, {})), WORDINGS.name: WORDINGS.frame(wording_rows(cells))}
        | answer_tables(cells, design),
        empty=(QUESTIONS, FINDINGS, PROVENANCE),
    )
