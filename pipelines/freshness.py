"""Telling Dagster that the report has gone stale. It cannot see a changed file, setting or model by itself."""

import dagster as dg

from tertium.engine.plan import Plan

from ..assets.report_checks import REPORT, report_check_results, stale_check_results
from ..assets.starting import INPUTS
from ..warehouse.answers import answers_of
from .dagster_internals import evaluation_of

Event = dg.AssetMaterialization | dg.AssetCheckEvaluation
_VERSION_TAG, _INPUT_VERSION_TAG = "dagster/data_version", "dagster/input_data_version/"


def why_stale(plan: Plan) -> str | None:
    """A notice if the report is stale. It names no cause, since an error can quote an item."""
    if plan.state(REPORT).is_current:
        return None
    return "The report is stale. `tertium status` says why, and the job `start_refresh` brings it up to date."


def freshness_events(
    instance: dg.DagsterInstance, plan: Plan, why: str | None, shown: str | None
) -> tuple[list[Event], str | None]:
    """The events to record, and the next `shown`, which is set while Dagster shows the report as stale.

    `why` is None if the report is current.
    """
    records = instance.fetch_materializations(dg.AssetKey(REPORT.asset), limit=1).records
    if not records or not (materialization := records[0].asset_materialization):
        return [], None
    now = f"stale-{records[0].storage_id}" if why else None
    if now == shown:
        return [], shown
    if why:
        version, results = now, stale_check_results(plan, why)
    else:  # it was made again, or the change was undone
        version = (materialization.tags or {}).get(_INPUT_VERSION_TAG + INPUTS.key.to_user_string())
        results = report_check_results(plan, answers_of(plan, item_text=plan.audit.report.item_text))
    # Dagster takes an external asset's version from its materializations, and ignores observations.
    note = why or "They match the report again."
    changed = [dg.AssetMaterialization(INPUTS.key, note, tags={_VERSION_TAG: version})] if version else []
    return [*changed, *(evaluation_of(result, records[0]) for result in results)], now
