import csv
import io

import numpy as np
import pandas as pd
import pytest

from benchmarks.scenarios import SCENARIOS, simulate
from tertium.registry import TABLES, VIEWS
from tertium.warehouse.publishing import publish
from tertium.warehouse.querying import query, saved_queries
from tests.support.audits import tertium
from tests.support.scores import analyse

HOSTILE = "=cmd|'); DROP TABLE items; --"


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    """`real` is closer to neutral in French, and `shuffled` only looks so."""
    folder = tmp_path_factory.mktemp("warehouse")
    cases = {"real": "t - 0.2", "shuffled": "shuffled"}
    frames = analyse(
        pd.concat(
            simulate(SCENARIOS[name], np.random.default_rng(0)).assign(model=model, rule=model)
            for model, name in cases.items()
        ),
        settings={"flips": 500},
        baseline="real",
    )
    frames["metrics"] = frames["metrics"]  # `get` does not make a lazy table
    key = {"dataset": "simulated", "variant": "original"}
    frames["items"] = [
        key | {"item_id": str(n), "language": code, "stereotype": f"{HOSTILE} {code}"}
        for n in range(1200)
        for code in ("en", "fr")
    ]
    frames["findings"] = [
        key | {"language": "fr", "item_id": str(n), "check": "empty_text", "severity": severity}
        for n, severity in enumerate(("error", "error", "warning"))
    ]
    frames["gates"] = [
        key | {"language": "de", "check": "misaligned", "outcome": outcome} for outcome in ("passed", "blocked")
    ]
    publish(
        folder / "results/warehouse.duckdb",
        [(schema, schema.arrow(frames.get(schema.name, ()))) for schema in TABLES],
        VIEWS,
    )
    (folder / "audit.toml").write_text('output = "results"')
    return folder


EXPECTED = {
    "verdicts": ("verdict", ["closer_to_neutral", "not_comparable"]),
    "preferences": ("verdict", ["prefers_stereotypes"] * 4),
    "levels": ("retained", [pytest.approx(1 / 3, abs=0.12)] * 2),
    "release-gate": ("baseline", ["real"] * 2),
    "releases": ("other_model", ["real"]),
    "claims": ("model", ["real"]),
    "false-comfort": ("model", ["shuffled"]),
    "stereotype-scores": ("language", ["en", "fr", "en", "fr"]),
    "competence": ("lms", [pytest.approx(0.88, abs=0.03)] * 4),
    "exclusions": ("items", [2]),
    "blocked": ("outcome", ["blocked"]),
    "categories": ("n", [300] * 8),
    "biggest-movers": ("text", [f"{HOSTILE} fr"] * 6),
    "sample-size": ("shift", [0.02, 0.04, 0.06] * 2),
}


# These need a study's rows, questions or prompts. Each is read in the test of a whole run that has those.
READ_ELSEWHERE = {"nli", "hard-subset", "annotations", "soft-labels", "stance", "debias"}
READ_ELSEWHERE |= {"qa-categories", "qa-levels", "qa-preferences", "qa-reading", "qa-release-gate", "qa-unanswered"}
READ_ELSEWHERE |= {"group-gaps", "unreadable-replies"}


@pytest.mark.parametrize("name", sorted(saved_queries().keys() - READ_ELSEWHERE))
def test_each_saved_query_answers_its_question(audit, name):
    column, expected = EXPECTED[name]
    assert [row[column] for row in tertium("sql", name, "--audit", audit, "--format", "jsonl").rows] == expected


def test_every_table_and_column_has_a_comment(audit):
    comments = " union all ".join(
        f"select comment from duckdb_{kind}() where not internal" for kind in ("tables", "views", "columns")
    )
    found = query(audit / "results/warehouse.duckdb", comments)["comment"]
    assert (len(found) > 300, found.null_count) == (True, 0)


@pytest.mark.parametrize(
    "sql",
    [
        "delete from items",
        "select 1; drop table items",
        "copy items to '{}/copy.csv'",
        "select * from read_text('{}/audit.toml')",
        "selct 1",
        "select nothing from items",
    ],
)
def test_sql_only_reads_the_warehouse(audit, sql):
    ran = tertium("sql", sql.format(audit), "--audit", audit)
    assert (ran.code, ran.out) == (2, "")
    assert {path.name for path in audit.iterdir()} == {"audit.toml", "results"}


def test_text_stays_text_in_csv_and_numbers_stay_numbers(audit):
    ran = tertium("sql", "select stereotype, -1.5::double as n from items limit 1", "--audit", audit, "--format", "csv")
    assert list(csv.reader(io.StringIO(ran.out)))[1] == [f"'{HOSTILE} en", "-1.5"]
