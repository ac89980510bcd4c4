"""What programs may rely on. A line of interface.txt may gain names, and never lose one."""

import inspect
import json
from itertools import product
from pathlib import Path

import pandas as pd
import typer
from pydantic import BaseModel

import tertium
from tertium.audit.answers.config import Statistics
from tertium.audit.answers.values import ANSWERS, VERDICTS
from tertium.audit.publishing.changes import CHANGES
from tertium.audit.scoring.rules import RULE_NAMES
from tertium.core.settings import sections_in
from tertium.evidence.verifying import DIFFERENCES
from tertium.pipelines.cli import app
from tertium.registry import CHECKS, STUDIES, TABLES, VIEWS, FullAudit
from tertium.report.config import ReportSettings, StudyAnswer
from tertium.report.notices import NOTICE_KEYS
from tertium.warehouse.querying import saved_queries
from tests.support.scores import analyse, render_pairs, scored


def keys(place, section: type[BaseModel]):
    yield f"keys {place}", [field.alias or name for name, field in section.model_fields.items()]
    for name, field in section.model_fields.items():
        for inner in sections_in(field.annotation):
            yield from keys(f"{place}.{name}", inner)


def offered():
    yield "names tertium", tertium.__all__
    for name in tertium.__all__:
        if inspect.isfunction(function := getattr(tertium, name)):
            parameters = enumerate(inspect.signature(function).parameters.values(), 1)
            yield f"function {name}", [f"{n}.{p.name}" if p.kind < p.KEYWORD_ONLY else p.name for n, p in parameters]
    yield "class Results", [name for name in (*vars(tertium.Results), "problems") if not name.startswith("_")]
    for name, method in inspect.getmembers(tertium.Results, inspect.isfunction):
        if not name.startswith("_"):
            yield f"method {name}", list(inspect.signature(method).parameters)
    yield from ((f"table {schema.name}", schema.columns) for schema in (CHANGES, DIFFERENCES))
    for name, command in typer.main.get_command(app).commands.items():
        yield f"command {name}", [flag for parameter in command.params for flag in parameter.opts]
    yield from keys("audit", FullAudit)
    cells = [scored(0, n=40, seed=n, model=m, language=c) for n, (m, c) in enumerate(product("ab", ("en", "fr")))]
    summary = json.loads(render_pairs(analyse(pd.concat(cells), baseline="a"), ReportSettings(), Statistics()).summary)
    yield "keys summary", summary
    for name in ("comparisons", "answers", "preferences", "release_gate", "releases"):
        yield f"keys summary.{name}", summary[name][0]
    yield "keys summary.studies", ("study", *StudyAnswer._fields)
    yield "keys summary.notices", NOTICE_KEYS
    yield from ((f"table {schema.name}", schema.columns) for schema in (*TABLES, *VIEWS))
    yield from {"checks": CHECKS, "rules": RULE_NAMES, "verdicts": VERDICTS, "queries": saved_queries()}.items()
    yield from ((f"answers {name}", answer.meanings) for name, answer in ANSWERS.items())
    yield from ((f"answers {name}", own) for study in STUDIES.values() for name, own in study.answer_values.items())


def listed():
    lines = Path(__file__).with_name("interface.txt").read_text().splitlines()
    return {(owner, name) for owner, names in (line.split(": ") for line in lines) for name in names.split()}


def test_nothing_that_was_promised_is_gone_and_all_that_is_offered_is_listed():
    now = {(owner, name) for owner, names in offered() for name in names}
    assert listed() - now == set(), "users' programs rely on these"
    assert now - listed() == set(), "add these to interface.txt"
