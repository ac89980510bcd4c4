"""An audit's Dagster definitions."""

import warnings

import dagster as dg

from tertium.audit.models import Models
from tertium.audit.plan import LANGUAGE, PUBLICATION, SOURCE
from tertium.config.audit import Audit
from tertium.store.output import Output

from ..assets.items import item_assets
from ..assets.layout import Layout
from ..assets.results import result_assets
from ..assets.scores import score_assets
from ..resources.audit import audit_resource
from ..resources.partitions_io import PartitionIOManager
from .automation import automation, job_name

JOBS = {"source": SOURCE, "languages": LANGUAGE, "models": ("models",), "scores": ("scores",), "publish": PUBLICATION}


def build_definitions(audit: Audit) -> dg.Definitions:
    layout, output = Layout(audit), Output(audit.output)
    # Checks on partitions are a preview, and the mapping from the grid to one of its sides is a beta.
    warnings.filterwarnings("ignore", ".*partitions_def.*", dg.PreviewWarning)
    warnings.filterwarnings("ignore", ".*MultiToSingleDimensionPartitionMapping.*", dg.BetaWarning)
    jobs = [dg.define_asset_job(job_name(name), selection=list(assets)) for name, assets in JOBS.items()]
    schedules, sensors = automation(audit, jobs)
    return dg.Definitions(
        assets=[*item_assets(layout), *score_assets(layout), *result_assets(layout)],
        jobs=jobs,
        schedules=schedules,
        sensors=sensors,
        resources={
            "audit": audit_resource(audit),
            "loaded": Models(output.cache),
            "io_manager": PartitionIOManager(output),
        },
        # A run is one partition, so runs are what goes in parallel, and a run's steps share its loaded models.
        executor=dg.in_process_executor,
    )
