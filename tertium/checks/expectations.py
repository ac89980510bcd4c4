"""Great Expectations: finding the rows that break an expectation, and showing the results as Data Docs.

The library starts at a process's first validation, since starting takes seconds that an idle run must not pay. Only
counts are kept of its results, since they quote rows.
"""

import hashlib
import json
import os
import pickle
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from tertium.core.errors import InputError, suggest
from tertium.core.garbage import collection_paused
from tertium.core.settings import Settings

NOT_NULL, ROW_COUNT = "expect_column_values_to_not_be_null", "expect_table_row_count_to_equal"


class Validation(NamedTuple):
    success: bool
    rows: list[int] | None  # the positions of the unexpected rows; None for an expectation on the whole table
    result: dict[str, Any]  # as Great Expectations serialises a suite's result, without values from the rows


_validated: dict[bytes, Validation] = {}  # by a digest of the rows and the expectation


def validate(frame: pd.DataFrame, check: str, type: str, arguments: Mapping[str, Any]) -> Validation:
    """The first call in a process starts the library, which takes seconds.

    Languages, wordings and models share their ids and labels, so the same rows are validated only once in a process.
    """
    frame = frame.reset_index(drop=True)
    key = hashlib.sha256(pickle.dumps((frame, check, type, dict(arguments)))).digest()
    if key not in _validated:
        _validated[key] = _validation(frame, check, type, arguments)
    return _validated[key]


def columns_named(arguments: Mapping[str, Any]) -> list[str]:
    single = [arguments[key] for key in ("column", "column_A", "column_B") if key in arguments]
    return [str(name) for name in (*single, *arguments.get("column_list", ()))]


def _validation(frame: pd.DataFrame, check: str, type: str, arguments: Mapping[str, Any]) -> Validation:
    gx, rows = _batch_definition()
    suite = gx.ExpectationSuite(name=check, expectations=[_expectation(check, type, arguments, frame.columns)])
    batch = rows.get_batch({"dataframe": frame})
    result = batch.validate(suite, result_format="COMPLETE").to_json_dict()
    [outcome] = result["results"]
    errors = [outcome["exception_info"], *outcome["exception_info"].values()]
    if causes := [e["exception_message"] for e in errors if isinstance(e, dict) and e.get("raised_exception")]:
        raise InputError(f"The expectation `{check}` cannot run: {causes[0].strip()}\nCorrect it in the audit file.")
    positions = outcome["result"].get("unexpected_index_list")
    # Keep only counts and figures, so that no item's text reaches a partition's footer or the Data Docs.
    outcome["result"] = {key: value for key, value in outcome["result"].items() if isinstance(value, int | float)}
    return Validation(outcome["success"], positions, result)


def check_expectations(settings: Settings, columns: Collection[str]) -> None:
    """Raise for an expectation of the audit file that could not run on these columns."""
    for expectation in settings.get("expectations", ()):
        _expectation(expectation.name, expectation.type, expectation.arguments, columns)


def _expectation(check: str, type: str, arguments: Mapping[str, Any], columns: Collection[str]) -> Any:
    from great_expectations.expectations import registry

    if type not in (types := registry.list_registered_expectation_implementations()):
        raise InputError(f"The expectation `{check}` has the unknown type `{type}`.\n{suggest(type, types)}")
    if absent := [name for name in columns_named(arguments) if name not in columns]:
        raise InputError(f"The expectation `{check}` names no column `{absent[0]}`.\n{suggest(absent[0], columns)}")
    try:
        return registry.get_expectation_impl(type)(**{"description": f"{check}: {type}", **arguments})
    except Exception as error:  # each expectation has validators, and error types, of its own
        cause = " ".join(str(error).split())
        raise InputError(f"The expectation `{check}` is not valid: {cause}\nCorrect it in the audit file.") from None


def suite_result(name: str, parts: Sequence[dict[str, Any]]) -> str:
    """Join the results of single expectations into one suite's, as JSON."""
    results = [result for part in parts for result in part["results"]]
    passed = sum(result["success"] for result in results)
    statistics = {
        "evaluated_expectations": len(results),
        "successful_expectations": passed,
        "unsuccessful_expectations": len(results) - passed,
        "success_percent": 100 * passed / len(results),
    }
    joined = {"suite_name": name, "results": results, "success": passed == len(results), "statistics": statistics}
    return json.dumps(parts[0] | joined | {"validated": datetime.now(UTC).isoformat()})


@cache
def _batch_definition() -> tuple[Any, Any]:
    with collection_paused():
        gx, context = _context()
    asset = context.data_sources.add_pandas("tertium").add_dataframe_asset("rows")
    return gx, asset.add_batch_definition_whole_dataframe("rows")


def build_data_docs(results: Iterable[str], folder: Path) -> Path:
    """Render kept validation results as a site in `folder`, and return its front page."""
    gx, context = _context()
    from great_expectations.core.expectation_validation_result import expectationSuiteValidationResultSchema
    from great_expectations.data_context.types import resource_identifiers as identifiers

    for name in context.list_data_docs_sites():
        context.delete_data_docs_site(name)
    backend = {"class_name": "TupleFilesystemStoreBackend", "base_directory": str(folder.absolute())}
    site = {"store_backend": backend, "site_index_builder": {"class_name": "DefaultSiteIndexBuilder"}}
    context.add_data_docs_site("tertium", {"class_name": "SiteBuilder"} | site)
    for text in results:
        stored = json.loads(text)
        run = gx.RunIdentifier(run_name="tertium", run_time=datetime.fromisoformat(stored.pop("validated")))
        result: Any = expectationSuiteValidationResultSchema.load(stored)
        result.meta["run_id"] = run
        suite = identifiers.ExpectationSuiteIdentifier(stored["suite_name"])
        context.validation_results_store.set(identifiers.ValidationResultIdentifier(suite, run, "rows"), result)
    context.build_data_docs()
    return folder / "index.html"


def _context() -> tuple[Any, Any]:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations as gx
    from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=base.ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    return gx, gx.get_context(project_config=config, mode="ephemeral")
