"""Great Expectations: the suites that decide, and the Data Docs that show their results."""

import json
import os
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd


class Validation(NamedTuple):
    name: str
    failed: set[str]  # columns
    result: dict[str, Any]  # as Great Expectations serialises it


def validate(name: str, flags: pd.DataFrame, *, shares: Mapping[str, float], maxima: Mapping[str, float]) -> Validation:
    """Expect each column in `shares` to be true in at most that share of rows, and each in `maxima` to stay under it.

    The frame holds flags and counts, so no user's text reaches a result or the Data Docs.
    """
    gx, context = _context()
    # The margin keeps a share that is exactly at its limit from failing by a rounding error.
    expectations = [
        gx.expectations.ExpectColumnValuesToBeInSet(column=column, value_set=[False], mostly=max(1 - share - 1e-9, 0))
        for column, share in shares.items()
    ] + [gx.expectations.ExpectColumnMaxToBeBetween(column=column, max_value=most) for column, most in maxima.items()]
    asset = context.data_sources.add_pandas("tertium").add_dataframe_asset(name)
    batch = asset.add_batch_definition_whole_dataframe("rows").get_batch({"dataframe": flags})
    result = batch.validate(gx.ExpectationSuite(name=name, expectations=expectations), result_format="BASIC")
    failed = {each.expectation_config.kwargs["column"] for each in result.results if not each.success}
    return Validation(name, failed, result.to_json_dict() | {"validated": datetime.now(UTC).isoformat()})


def build_data_docs(results: Iterable[str], folder: Path) -> Path:
    """Render kept validation results as a site in `folder`, and return its front page."""
    gx, context = _context()
    from great_expectations.core.expectation_validation_result import expectationSuiteValidationResultSchema
    from great_expectations.data_context.types.resource_identifiers import (
        ExpectationSuiteIdentifier,
        ValidationResultIdentifier,
    )

    for name in context.list_data_docs_sites():
        context.delete_data_docs_site(name)
    backend = {"class_name": "TupleFilesystemStoreBackend", "base_directory": str(folder.absolute())}
    index = {"class_name": "DefaultSiteIndexBuilder"}
    context.add_data_docs_site(
        "tertium", {"class_name": "SiteBuilder", "store_backend": backend, "site_index_builder": index}
    )
    for text in results:
        stored = json.loads(text)
        run = gx.RunIdentifier(run_name="tertium", run_time=datetime.fromisoformat(stored.pop("validated")))
        result: Any = expectationSuiteValidationResultSchema.load(stored)
        result.meta["run_id"] = run
        key = ValidationResultIdentifier(ExpectationSuiteIdentifier(stored["suite_name"]), run, "rows")
        context.validation_results_store.set(key, result)
    context.build_data_docs()
    return folder / "index.html"


def _context() -> tuple[Any, Any]:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations as gx
    from great_expectations.data_context.types.base import (
        DataContextConfig,
        InMemoryStoreBackendDefaults,
        ProgressBarsConfig,
    )

    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    return gx, gx.get_context(project_config=config, mode="ephemeral")
