"""The audited models, and their scores."""

import dagster as dg

from tertium.audit import scoring
from tertium.quality.scores import SCORE_CHECKS

from ..resources.liveness import MODEL_POOL
from ..resources.partitions_io import Upstream
from .checks import check_results, check_specs
from .layout import AuditParam, Context, Layout, ModelsParam, Result


def score_assets(layout: Layout) -> list[dg.AssetsDefinition]:
    @layout.asset(partitions_def=layout.models)
    def models(context: Context, audit: AuditParam) -> Result:
        """One model's revision and scoring settings. As its data version, they make only its own scores stale."""
        with audit.work(context) as work:
            return work.result(scoring.model_version(context.partition_key, work.plan.inputs(work.step)))

    @layout.asset(
        partitions_def=layout.grid,
        deps=[dg.AssetDep(models, partition_mapping=dg.MultiToSingleDimensionPartitionMapping("model"))],
        ins={"checked_items": dg.AssetIn(partition_mapping=dg.MultiToSingleDimensionPartitionMapping("language"))},
        pool=MODEL_POOL,
        check_specs=check_specs("scores", SCORE_CHECKS, layout.grid),
    )
    def scores(context: Context, audit: AuditParam, loaded: ModelsParam, checked_items: Upstream) -> Result:
        """One row per usable item and wording, scored by one model in one language. A blocked dataset has none."""
        with audit.work(context) as work:
            name = work.step.model or ""
            model = work.plan.locate(work.audit.model(name))
            partition = scoring.scores(
                work.audit, name, model, work.language, checked_items.table, checked_items.blocked, loaded
            )
            return work.result(partition, check_results(context, partition))

    return [models, scores]
