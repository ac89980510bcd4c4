"""An asset for each stage. Its name, partitions, dependencies and checks all come from the `Stage`."""

import dagster as dg

from tertium.audit.config import Audit
from tertium.audit.kind import SCORES_JOB
from tertium.audit.stages.rechecking import has_changed, hosted_models, recheck_new_label
from tertium.core.errors import Stopped
from tertium.engine.plan import Plan
from tertium.engine.running import make_partition
from tertium.engine.stage import Stage
from tertium.models.loaded import LoadedModels
from tertium.registry import KINDS
from tertium.store.sampling import SamplingCache

from ..resources.audit import attempt, refresh_of
from ..resources.liveness import MODEL_POOL, PUBLISH_POOL
from ..resources.partitions_io import Finished
from ..warehouse.answers import answers_of
from ..warehouse.publishing import publish
from .checks import check_results, check_specs
from .descriptions import description, group_of
from .metadata import column_metadata, partition_metadata, report_metadata
from .partitions import partitions_of
from .publishing import refuse_early_publication
from .report_checks import REPORT, report_check_results, report_check_specs
from .starting import AFTER_REQUESTS, INPUTS

# For transient errors. Bad input raises a `dg.Failure` that allows no retry.
RETRIES = dg.RetryPolicy(max_retries=2, delay=2, backoff=dg.Backoff.EXPONENTIAL)


def stage_asset(stage: Stage, plan: Plan, *, with_columns: bool = False) -> dg.AssetsDefinition:
    partitions = partitions_of(stage.dimensions(plan.audit))
    # Studies and publication leave out what is blocked and go on, so their checks need not stop the run.
    checks = check_specs(stage, plan, partitions, blocking=not (stage.study or stage.publishes))

    @dg.asset(
        name=stage.name,
        description=description(stage),
        group_name=group_of(stage),
        metadata=column_metadata(stage, plan) if with_columns else None,
        partitions_def=partitions,
        deps=_dependencies(stage, plan),
        check_specs=report_check_specs(plan) if stage.name == REPORT.asset else checks,
        pool=MODEL_POOL if stage.uses_model else PUBLISH_POOL if stage.publishes else None,
        retry_policy=RETRIES,
        code_version=plan.code_version(stage),
        dagster_type=dg.PythonObjectDagsterType(Finished, name=f"{stage.name}_partition"),
    )
    def asset(
        context: dg.AssetExecutionContext, audit: dg.ResourceParam[Audit], loaded: dg.ResourceParam[LoadedModels]
    ) -> dg.MaterializeResult:
        key = context.partition_key if partitions else None
        if stage.publishes:
            refuse_early_publication(context, Plan(audit))
        finished = make_step(audit, stage.name, key, loaded, refresh_of(context.run))
        if stage.name == REPORT.asset:
            now = Plan(audit)
            answers = answers_of(now, item_text=audit.report.item_text)
            metadata, results = report_metadata(now, answers), report_check_results(now, answers)
        else:
            metadata = partition_metadata(plan, finished)
            results = check_results(stage, plan, finished.partition)
        selected = {check.name for check in context.selected_asset_check_keys}
        return dg.MaterializeResult(
            value=finished,
            data_version=dg.DataVersion(finished.partition.content),
            metadata=metadata,
            check_results=[result for result in results if result.check_name in selected],
        )

    return asset


def make_step(audit: Audit, asset: str, key: str | None, loaded: LoadedModels, refresh: str) -> Finished:
    """A hosted model is rechecked first, so that its new replies do not join those of another model."""
    plan = Plan(audit)
    step = plan.step(asset, key)
    is_asking = plan.stages[asset].job == SCORES_JOB and not isinstance(loaded.cache, SamplingCache)
    hosted = [model for model in hosted_models(audit) if is_asking and model.name == step.model]
    with attempt(plan, step) as fingerprint:
        if any(has_changed(audit, KINDS, model, refresh) for model in hosted):
            raise Stopped(f"{step.model} has changed, so all its scores are stale.\nMaterialize `models` and them.")
        partition = make_partition(plan, step, loaded, publish)
        for model in hosted:
            recheck_new_label(audit, KINDS, model, partition.table)
    return Finished(step, partition, fingerprint, plan.inputs(step))


def _dependencies(stage: Stage, plan: Plan) -> list[dg.AssetDep]:
    """The stages that it reads, and those that write a file that it reads."""
    dimensions = stage.dimensions(plan.audit)

    def mapping(upstream: Stage) -> dg.PartitionMapping | None:
        upstream_dimensions = upstream.dimensions(plan.audit)
        if not dimensions or not upstream_dimensions or dimensions == upstream_dimensions:
            return None  # Dagster's default is right
        if stage.has_partitions_of(upstream, plan.audit):
            return dg.MultiToSingleDimensionPartitionMapping(*upstream_dimensions)
        return dg.AllPartitionMapping()

    read = {name: mapping(plan.stages[name]) for name in stage.after if name in plan.stages}
    writers = {
        writer.asset: dg.AllPartitionMapping() for step in plan.steps(stage.name) for writer in plan.writers(step)
    }
    deps = [dg.AssetDep(name, partition_mapping=partitions) for name, partitions in (read | writers).items()]
    if stage.name == REPORT.asset:
        return [*deps, dg.AssetDep(INPUTS.key)]
    is_first = dimensions and not stage.study and not any(plan.stages[name].dimensions(plan.audit) for name in read)
    return [*deps, AFTER_REQUESTS] if is_first else deps
