"""The expectations of Tertium's own checks, computed with pandas, since Great Expectations takes seconds to start.

The results have Great Expectations' form, so its Data Docs show them.
"""

from collections.abc import Callable, Mapping
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from tertium.checks.expectations import Validation

NOT_NULL, ROW_COUNT = "expect_column_values_to_not_be_null", "expect_table_row_count_to_equal"


def _out_of_range(values: pd.DataFrame, arguments: Mapping[str, Any]) -> pd.Series:
    least, most = (arguments.get(name) for name in ("min_value", "max_value"))
    return ~values.iloc[:, 0].between(-np.inf if least is None else least, np.inf if most is None else most)


# Each gets the rows that have a value in all its columns, and marks the unexpected ones.
_UNEXPECTED: dict[str, Callable[[pd.DataFrame, Mapping[str, Any]], pd.Series]] = {
    "expect_column_values_to_be_unique": lambda values, _: values.duplicated(keep=False),
    "expect_column_values_to_be_between": _out_of_range,
    "expect_column_pair_values_to_be_equal": lambda values, _: values.iloc[:, 0] != values.iloc[:, 1],
    "expect_select_column_values_to_be_unique_within_record": lambda values, _: values.iloc[:, 0] == values.iloc[:, 1],
}


def validate_built_in(frame: pd.DataFrame, check: str, type: str, arguments: Mapping[str, Any]) -> Validation:
    """An expectation takes one or two columns, and ignores a row that lacks a value in either."""
    if type == ROW_COUNT:
        success = len(frame) == arguments["value"]
        return Validation(success, None, _result(check, type, arguments, success, {"observed_value": len(frame)}))
    named = [arguments[key] for key in ("column", "column_A", "column_B") if key in arguments]
    values, total = frame[arguments.get("column_list", named)].reset_index(drop=True), len(frame)
    present = values.dropna()
    is_unexpected = values.iloc[:, 0].isna() if type == NOT_NULL else _UNEXPECTED[type](present, arguments)
    rows = is_unexpected.index[is_unexpected].tolist()
    figures = {"element_count": total, "unexpected_count": len(rows), "unexpected_percent": len(rows) / total * 100}
    if type != NOT_NULL:
        figures |= {"missing_count": total - len(present), "missing_percent": (total - len(present)) / total * 100}
        figures["unexpected_percent_total"] = figures.pop("unexpected_percent")
        if len(present):
            figures["unexpected_percent"] = figures["unexpected_percent_nonmissing"] = len(rows) / len(present) * 100
    return Validation(not rows, rows, _result(check, type, arguments, not rows, figures))


def _result(check: str, type: str, arguments: Mapping[str, Any], success: bool, figures: dict) -> dict[str, Any]:
    given = {name: value for name, value in arguments.items() if value is not None}
    expectation = {"type": type, "kwargs": given, "meta": {}, "description": f"{check}: {type}", "severity": "critical"}
    no_error = {"raised_exception": False, "exception_traceback": None, "exception_message": None}
    own = {
        "success": success,
        "expectation_config": expectation,
        "result": figures,
        "meta": {},
        "exception_info": no_error,
    }
    source = {"datasource_name": "tertium", "data_connector_name": "fluent", "data_asset_name": "rows"}
    meta = {"great_expectations_version": _version(), "active_batch_definition": source | {"batch_identifiers": {}}}
    return {"results": [own], "suite_parameters": {}, "meta": meta, "id": None}


@cache
def _version() -> str:
    return version("great-expectations")
