"""An asset for each stage. Its name, partitions, dependencies and checks all come from the `Stage`."""

import dagster as dg

from tertium.audit.config import Audit
from tertium.audit.kind import SCORES_JOB
from tertium.audit.stages.rechecking import has_changed, hosted_models, recheck_new_label
from tertium.core.errors import Stopped
from tertium.engine.graph import AUDIT
from tertium.engine.plan import Plan
from tertium.engine.running import make_partition
from tertium.engine.stage import Stage
from tertium.models.loaded import LoadedModels
from tertium.registry import KINDS
from tertium.store.sampling import SamplingCache

from ..resources.audit import attempt, refresh_of
from ..resources.liveness import MODEL_POOL, PUBLISH_POOL
from ..resources.partitions_io import Finished
from ..warehouse.publishing import publish
from .checks import check_results, check_specs

# For transient errors. Bad input raises a `dg.Failure` that allows no retry.
RETRIES = dg.RetryPolicy(max_retries=2, delay=2, backoff=dg.Backoff.EXPONENTIAL)


def stage_asset(stage: Stage, plan: Plan) -> dg.AssetsDefinition:
    partitions = _partitions(stage.dimensions(plan.audit))

    @dg.asset(
        name=stage.name,
        description=stage.make.__doc__,
        group_name=stage.study or AUDIT,
        partitions_def=partitions,
        deps=_dependencies(stage, plan),
        # Studies and publication leave out what is blocked and go on, so their checks need not stop the run.
        check_specs=check_specs(
            stage.name, stage.all_checks(plan.audit), partitions, blocking=not (stage.study or stage.publishes)
        ),
        pool=MODEL_POOL if stage.uses_model else PUBLISH_POOL if stage.publishes else None,
        retry_policy=RETRIES,
        code_version=plan.code_version(stage),
        dagster_type=dg.PythonObjectDagsterType(Finished, name=f"{stage.name}_partition"),
    )
    def asset(
        context: dg.AssetExecutionContext, audit: dg.ResourceParam[Audit], loaded: dg.ResourceParam[LoadedModels]
    ) -> dg.MaterializeResult:
        key = context.partition_key if partitions else None
        finished = make_step(audit, stage.name, key, loaded, refresh_of(context.run))
        partition = finished.partition
        blocked = {f"blocked: {dataset}": reason for dataset, reason in partition.blocked.items()}
        return dg.MaterializeResult(
            value=finished,
            data_version=dg.DataVersion(partition.content),
            metadata={"dagster/row_count": len(partition.table), "fingerprint": finished.fingerprint} | blocked,
            check_results=check_results(context, partition),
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


def _partitions(dimensions: dict[str, list[str]]) -> dg.PartitionsDefinition | None:
    sides: dict[str, dg.PartitionsDefinition] = {
        name: dg.StaticPartitionsDefinition(keys) for name, keys in dimensions.items()
    }
    return dg.MultiPartitionsDefinition(sides) if len(sides) > 1 else next(iter(sides.values()), None)


def _dependencies(stage: Stage, plan: Plan) -> list[dg.AssetDep]:
    """The stages that it reads, and those that write a file that it reads."""
    own = stage.dimensions(plan.audit)

    def mapping(upstream: Stage) -> dg.PartitionMapping | None:
        theirs = upstream.dimensions(plan.audit)
        if not own or not theirs or own == theirs:
            return None  # Dagster's default is right
        if stage.has_partitions_of(upstream, plan.audit):
            return dg.MultiToSingleDimensionPartitionMapping(*theirs)
        return dg.AllPartitionMapping()

    read = {name: mapping(plan.stages[name]) for name in stage.after if name in plan.stages}
    writers = {
        writer.asset: dg.AllPartitionMapping() for step in plan.steps(stage.name) for writer in plan.writers(step)
    }
    return [dg.AssetDep(name, partition_mapping=each) for name, each in (read | writers).items()]
