"""Great Expectations itself validates, whenever a partition is made and at no other time."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from great_expectations.datasource.fluent.interfaces import Batch

from tertium.checks import expectations
from tertium.checks.expectations import NOT_NULL, validate
from tests.support.docs import ROOT

FRAME = pd.DataFrame(
    {
        "a": pd.array(["x", None, "x", "y", "z", None], "str"),
        "b": pd.array(["x", "x", "q", None, "z", None], "str"),
        "score": [0.0, 1.0, 1.2, None, -0.1, float("-inf")],
    },
    index=[9, 9, 4, 3, 2, 1],
)
EQUAL = {"column_A": "a", "column_B": "b", "ignore_row_if": "either_value_is_missing"}
DIFFERENT = {"column_list": ["a", "b"], "ignore_row_if": "any_value_is_missing"}


@pytest.mark.parametrize(
    ("type", "arguments", "rows"),
    [
        (NOT_NULL, {"column": "a"}, [1, 5]),
        ("expect_column_values_to_be_unique", {"column": "a"}, [0, 2]),
        ("expect_column_values_to_be_between", {"column": "score", "min_value": 0, "max_value": 1}, [2, 4, 5]),
        ("expect_column_values_to_be_between", {"column": "score", "min_value": None, "max_value": 0}, [1, 2]),
        ("expect_column_pair_values_to_be_equal", EQUAL, [2]),
        ("expect_select_column_values_to_be_unique_within_record", DIFFERENT, [0, 4]),
    ],
)
def test_rows_are_named_by_their_positions(type, arguments, rows):
    assert validate(FRAME, "check", type, arguments).rows == rows
    assert validate(FRAME.iloc[[1]].assign(score=np.nan), "check", type, arguments).success == (type != NOT_NULL)


def test_the_same_rows_are_validated_once_and_other_rows_or_limits_again():
    def outside(scores, most):
        arguments = {"column": "score", "max_value": most}
        return validate(pd.DataFrame({"score": scores}), "check", "expect_column_values_to_be_between", arguments)

    assert outside([0, 2], 1) is outside([0, 2], 1)
    assert [outside(*case).rows for case in (([0, 2], 1), ([2, 0], 1), ([0, 2], 2))] == [[1], [0], []]


def test_every_row_of_a_long_table_is_found():
    frame = pd.DataFrame({"a": pd.array([None, "x"] * 3000, "str")})
    assert validate(frame, "check", NOT_NULL, {"column": "a"}).rows == list(range(0, 6000, 2))


def test_a_run_validates_with_one_start_and_an_idle_run_does_not_load_the_library(project, monkeypatch):
    suites, starts, original, start = [], [], Batch.validate, expectations._context
    monkeypatch.setattr(
        Batch, "validate", lambda own, suite, **keys: suites.append(suite.name) or original(own, suite, **keys)
    )
    monkeypatch.setattr(expectations, "_context", lambda: starts.append(1) or start())
    monkeypatch.setattr(expectations, "_validated", {})
    expectations._batch_definition.cache_clear()
    project.settings["checks"]["expectations"] = [{"name": "own", "type": NOT_NULL, "column": "stereotype"}]
    assert project.run().code == 0
    assert len(starts) == 1
    assert {"duplicate_id", "missing_item", "collapsed_pair", "invalid_score", "row_count", "own"} <= set(suites)
    script = f"import sys, tertium; tertium.run({str(project.file)!r}); print('great_expectations' in sys.modules)"
    idle = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True, cwd=ROOT)
    assert idle.stdout.split()[-1] == "False"
