"""When an audit's hosted models are asked a sample of their stored prompts again."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

import pyarrow as pa

from tertium.audit.config import Audit
from tertium.audit.items.item import from_arrow
from tertium.audit.kind import Kind
from tertium.audit.scoring.config import AuditedModel
from tertium.audit.stages.scoring import usable_rows
from tertium.engine.plan import Plan
from tertium.engine.task import Task
from tertium.models.assistant import SERVED_COLUMNS
from tertium.models.loaded import LoadedModels
from tertium.models.rechecking import Stored, recheck, record_change
from tertium.models.served import Served
from tertium.store.cache import Cache


def hosted_models(audit: Audit) -> list[AuditedModel]:
    return [model for model in audit.models if model.is_rechecked]


def has_changed(audit: Audit, kinds: Sequence[Kind], model: AuditedModel, refresh: str | None) -> bool:
    """Recheck a model, unless that was done earlier in this `refresh`, which names the runs that belong together."""
    plan = Plan(audit)
    cache, served = plan.output.cache, Served(model, plan.output.cache)
    if refresh and served.last_check(model.name).get("refresh") == refresh:
        return False
    stored = list(stored_requests(plan, kinds, model, cache))
    is_changed = has_lost_replies(plan, kinds, model, stored) or recheck(
        model, cache, stored, models=len(hosted_models(audit))
    )
    if refresh:
        served.record_check(model.name, refresh=refresh)
    return is_changed


def has_lost_replies(plan: Plan, kinds: Sequence[Kind], model: AuditedModel, stored: Iterable[Stored]) -> bool:
    """Whether the model has current scores but no cached replies. If so, record it as a change of the model."""
    assets = [kind.asset("scores") for kind in kinds if SERVED_COLUMNS.keys() <= kind.scoring.table.columns.keys()]
    scored = (plan.header(step) for step in plan.current(*assets) if step.model == model.name)
    if not any(header and header.rows and not header.blocked for header in scored) or any(stored):
        return False
    number = len(Served(model, plan.output.cache).changes()) + 1
    record_change(model, plan.output.cache, number, "its stored replies are gone, so that cannot be ruled out")
    return True


def recheck_new_label(audit: Audit, kinds: Sequence[Kind], model: AuditedModel, scores: pa.Table) -> bool:
    """Recheck a model if these scores show a new served name or fingerprint, and return whether it has changed.

    A label counts as known only after the recheck, so a recheck that failed is tried again.
    """
    if "served_model" not in scores.column_names:
        return False
    pairs = Counter(zip(scores["served_model"].to_pylist(), scores["fingerprint"].to_pylist(), strict=True))
    # A label that comes with few replies is a request's own id.
    labels = {f"{name} {mark}" for (name, mark), times in pairs.items() if (name or mark) and 20 * times > len(scores)}
    served = Served(model, Plan(audit).output.cache)
    last, changes = served.last_check(model.name), len(served.changes())
    known = set(last.get("labels", ()) if last.get("changes") == changes else ())
    is_changed = bool(labels - known) and len(known | labels) > 1 and has_changed(audit, kinds, model, None)
    if labels - known:
        served.record_check(model.name, labels=sorted(known | labels), changes=changes)
    return is_changed


def stored_requests(
    plan: Plan, kinds: Sequence[Kind], model: AuditedModel, cache: Cache, but_for: Collection[str] = ()
) -> Iterator[Stored]:
    """The model's cached requests for the checked items, in all languages except those in `but_for`."""
    loaded = LoadedModels(cache)
    for kind in kinds:
        steps = (step for step in plan.steps(kind.asset("scores")) if step.language not in but_for)
        for step in (step for step in steps if step.model == model.name):
            task = Task(plan, step, loaded)
            checked = task.table(kind.texts.table, task.parts(kind.asset("checked_items")))
            if len(usable := usable_rows(checked, task.settings.get("datasets"))):
                yield from kind.scoring.stored(task, from_arrow(kind.texts.item, usable))
