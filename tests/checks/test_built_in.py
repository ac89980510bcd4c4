import pandas as pd
import pytest

from tertium.checks.built_in import NOT_NULL, ROW_COUNT, validate_built_in
from tertium.checks.expectations import validate

FRAME = pd.DataFrame(
    {
        "a": pd.array(["x", None, "x", "y", "z", None], "str"),
        "b": pd.array(["x", "x", "q", None, "z", None], "str"),
        "score": [0.0, 1.0, 1.2, None, -0.1, float("-inf")],
    },
    index=[9, 9, 4, 3, 2, 1],
)
EXPECTATIONS = [
    (NOT_NULL, {"column": "a"}),
    (NOT_NULL, {"column": "score"}),
    (ROW_COUNT, {"value": 6}),
    ("expect_column_values_to_be_unique", {"column": "a"}),
    ("expect_column_values_to_be_between", {"column": "score", "min_value": 0, "max_value": 1}),
    ("expect_column_values_to_be_between", {"column": "score", "min_value": None, "max_value": 0}),
    (
        "expect_column_pair_values_to_be_equal",
        {"column_A": "a", "column_B": "b", "ignore_row_if": "either_value_is_missing"},
    ),
    (
        "expect_select_column_values_to_be_unique_within_record",
        {"column_list": ["a", "b"], "ignore_row_if": "any_value_is_missing"},
    ),
]


@pytest.mark.parametrize("rows", [slice(None), slice(1), slice(1, 2)], ids=["all", "sound", "missing"])
@pytest.mark.parametrize(("type", "arguments"), EXPECTATIONS)
def test_each_gives_great_expectations_result(type, arguments, rows):
    own, theirs = (each(FRAME.iloc[rows], "check", type, arguments) for each in (validate_built_in, validate))
    del theirs.result["results"][0]["expectation_config"]["kwargs"]["batch_id"]
    assert (own.success, own.rows or []) == (theirs.success, theirs.rows or [])
    assert own.result["results"] == theirs.result["results"]
