"""An audit's Dagster definitions."""

import warnings
from pathlib import Path

import dagster as dg

from tertium.audit.config import Audit
from tertium.audit.kind import LANGUAGES_JOB, MODELS_JOB, SCORES_JOB, SOURCE_JOB
from tertium.engine.plan import Plan
from tertium.engine.stage import PUBLISH
from tertium.models.loaded import LoadedModels
from tertium.store.cache import Cache

from ..assets.stages import stage_asset
from ..assets.starting import INPUTS, requests_asset
from ..resources.audit import audit_resource
from ..resources.partitions_io import PartitionIOManager
from .automation import job_name, keep_current_sensor
from .refreshing import refresh_job, refresh_schedules
from .webhook import webhook_sensors

_JOBS = {
    SOURCE_JOB: "Reads and checks the items in the source language.",
    LANGUAGES_JOB: "Translates, rewords and checks the items in one language.",
    MODELS_JOB: "Records one model's version.",
    SCORES_JOB: "Runs one model on the checked items of one language.",
    PUBLISH: "Computes the answers from the current scores, and writes the warehouse and the report.",
}


def build_definitions(audit: Audit, cache: Cache | None = None, *, audit_file: Path | None = None) -> dg.Definitions:
    """`audit_file` is for the code location, which outlasts edits to that file.

    Only then do assets list their columns, since Dagster stores those with every run.
    """
    plan = Plan(audit)
    # Checks on partitions are a preview, and the mapping from the grid to one of its sides is a beta.
    warnings.filterwarnings("ignore", ".*partitions_def.*", dg.PreviewWarning)
    warnings.filterwarnings("ignore", ".*MultiToSingleDimensionPartitionMapping.*", dg.BetaWarning)
    assets_by_job = {batch.job: [step.asset for step in batch.steps] for batch in plan.batches()}
    jobs = [
        dg.define_asset_job(job_name(name), selection=assets, description=_JOBS.get(name, "Makes a step of a study."))
        for name, assets in assets_by_job.items()
    ]
    assets = [stage_asset(stage, plan, with_columns=bool(audit_file)) for stage in plan.stages.values()]
    start_refresh = refresh_job(plan)
    return dg.Definitions(
        assets=[INPUTS, *([requests_asset(audit)] if audit.models else []), *assets],
        jobs=[*jobs, start_refresh],
        schedules=refresh_schedules(audit, audit_file, start_refresh),
        sensors=[keep_current_sensor(plan, audit_file, jobs), *webhook_sensors(audit)],
        resources={
            "audit": audit_resource(audit),
            "loaded": LoadedModels(cache or plan.output.cache),
            "io_manager": PartitionIOManager(audit),
        },
        # A run is one partition. Runs go in parallel, and the steps of a run share its loaded models.
        executor=dg.in_process_executor,
    )
