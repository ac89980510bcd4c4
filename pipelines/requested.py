"""The models and languages that a user has asked for in the UI, and the steps that their answers need."""

from collections.abc import Collection

import dagster as dg

from tertium.audit.kind import SCORES_JOB
from tertium.engine.graph import Batch
from tertium.engine.plan import Plan

from ..assets.starting import REQUESTS
from ..resources.audit import REFRESH_TAG
from .choosing import selection

_PAGE = 500


def newly_requested(instance: dg.DagsterInstance, plan: Plan, seen: dict[str, int]) -> set[str]:
    """The partition keys since the events in `seen`, which it advances.

    Scores that were made by hand count too, since they give no answer without the contrasts, grades and source.
    """
    keys = set()
    for asset in [REQUESTS, *(stage.name for stage in plan.stages.values() if stage.job == SCORES_JOB)]:
        if asset not in seen and asset != REQUESTS:  # what was scored before the sensor first ran is no request
            last = instance.fetch_materializations(dg.AssetKey(asset), limit=1).records
            seen[asset] = last[0].storage_id if last else 0
        later = dg.AssetRecordsFilter(dg.AssetKey(asset), after_storage_id=seen.get(asset))
        for record in instance.fetch_materializations(later, limit=_PAGE, ascending=True).records:
            seen[asset], run = record.storage_id, instance.get_run_by_id(record.run_id)
            # The runs of the sensor and of `tertium run` have that tag.
            if run and record.partition_key and (asset == REQUESTS or REFRESH_TAG not in run.tags):
                keys.add(record.partition_key)
    return keys


def batches_for(plan: Plan, keys: Collection[str]) -> list[Batch]:
    """What `tertium run --model --language` would make for each of these partition keys."""
    languages: dict[str, set[str]] = {}
    for step in plan.steps():
        if step.key in keys and step.model and step.language:
            languages.setdefault(step.model, set()).add(step.language)
    chosen = (selection(plan.audit, [model], sorted(codes), ()) for model, codes in languages.items())
    needed = {step for part in chosen for batch in plan.batches(part) for step in batch.steps}
    return [
        Batch(job, job_steps)
        for job, steps in plan.batches()
        if (job_steps := [step for step in steps if step in needed])
    ]
