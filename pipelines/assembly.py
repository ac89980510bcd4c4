"""An audit's Dagster definitions."""

import warnings

import dagster as dg

from tertium.audit.config import Audit
from tertium.engine.plan import Plan
from tertium.models.loaded import LoadedModels
from tertium.store.cache import Cache

from ..assets.stages import stage_asset
from ..resources.audit import audit_resource
from ..resources.partitions_io import PartitionIOManager
from .automation import automation, job_name, start_refresh


def build_definitions(audit: Audit, cache: Cache | None = None) -> dg.Definitions:
    plan = Plan(audit)
    # Checks on partitions are a preview, and the mapping from the grid to one of its sides is a beta.
    warnings.filterwarnings("ignore", ".*partitions_def.*", dg.PreviewWarning)
    warnings.filterwarnings("ignore", ".*MultiToSingleDimensionPartitionMapping.*", dg.BetaWarning)
    assets_by_job = {batch.job: [step.asset for step in batch.steps] for batch in plan.batches()}
    jobs = [dg.define_asset_job(job_name(name), selection=assets) for name, assets in assets_by_job.items()]
    schedules, sensors = automation(audit, jobs)
    return dg.Definitions(
        assets=[stage_asset(stage, plan) for stage in plan.stages.values()],
        jobs=[*jobs, start_refresh],
        schedules=schedules,
        sensors=sensors,
        resources={
            "audit": audit_resource(audit),
            "loaded": LoadedModels(cache or plan.output.cache),
            "io_manager": PartitionIOManager(audit),
        },
        # A run is one partition. Runs go in parallel, and the steps of a run share its loaded models.
        executor=dg.in_process_executor,
    )
