"""`tertium estimate`: the run itself in a scratch folder, with a sample of each model's work and the rest made up."""

import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from tertium.audit.answers.planning import Forecast
from tertium.audit.config import Audit
from tertium.audit.kind import Kind
from tertium.audit.scoring.config import AuditedModel
from tertium.audit.stages.rechecking import has_lost_replies, hosted_models, stored_requests
from tertium.audit.stored_models import StoredModel
from tertium.core.progress import notice
from tertium.core.schema import Row
from tertium.core.text import count
from tertium.engine.graph import Batch, Selection
from tertium.engine.inputs import models_in
from tertium.engine.plan import Plan
from tertium.engine.running import preflight
from tertium.models.config import Budget
from tertium.models.rechecking import Stored, next_recheck, recheck_size
from tertium.models.resolving import ResolvedModel, model_file
from tertium.models.served import Served
from tertium.models.sizes import Size, size_of
from tertium.models.usage import METER, Meter, Usage, metered
from tertium.registry import KINDS
from tertium.store.output import Output, Step
from tertium.store.sampling import Log, SamplingCache

from .assembly import build_definitions
from .driver import outstanding_steps, run_batches
from .pilot import forecasts
from .sequence import LONG_ASKING_S, rechecked_models

COLUMNS = ("model", "items", "inputs", *Usage._fields, "download_gb", "memory_gb", "seconds")
TOTAL = "all"
_GB = 1e9


class Estimated(NamedTuple):
    costs: list[Row]  # one for each model, and one for the whole run
    forecasts: Sequence[tuple[Kind, Forecast]] = ()
    errors: Sequence[str] = ()  # of the steps that failed in the trial


def estimate(audit: Audit, chosen: Selection, most_download_gb: float, precision: float | None = None) -> Estimated:
    began, rechecked = time.monotonic(), rechecked_models(audit, chosen)
    _record_lost_replies(Plan(audit), rechecked)
    plan = Plan(audit)
    steps = outstanding_steps(plan, chosen)
    models = _models_of(plan, steps) | {model.label: model for model in map(plan.resolve_model, rechecked)}
    sizes = {name: size_of(model) for name, model in models.items()}
    rows = {name: _size_row(name, [size]) for name, size in sizes.items()} | {
        TOTAL: _size_row(TOTAL, [*sizes.values()])
    }
    if rows[TOTAL]["download_gb"] > most_download_gb:
        notice("The models are not downloaded, so there was no trial. For one, raise --download-gb.")
        return Estimated(list(rows.values()))
    seconds = time.monotonic() - began
    for name, size in sizes.items():
        for file in size.to_download:
            model_file(models[name].weights, file)
    expected = forecasts(plan, chosen, precision or audit.statistics.precision)

    began, log, cache = time.monotonic() - seconds, Log(lambda: METER.total), plan.output.cache
    left = {name: most - METER.total.amounts[name] for name, most in audit.budget if most}
    with TemporaryDirectory() as folder, metered(Budget.model_construct(**left)):
        scratch = _scratch_copy(plan, Path(folder))
        preflight(Plan(scratch), steps)
        errors = _try(scratch, _sampled_batches(plan, chosen, steps), SamplingCache(cache.folder, log=log))
        later = _after_the_recheck(plan, rechecked)
        stored = {m.name: list(stored_requests(Plan(scratch), KINDS, m, cache, later)) for m in rechecked if not errors}
        items, seconds = _items(Plan(scratch), steps), time.monotonic() - began

    # A run repeats all that the trial did outside its samples: loading models, testing endpoints and publishing.
    totals = defaultdict(
        lambda: np.zeros(1 + len(Usage._fields)), {n: np.array([0, *u]) for n, u in METER.by_model.items()}
    )
    inputs: Counter[str] = Counter()
    for work in log.work:
        totals[work.model] = totals[work.model] + work.predicted - work.done * (np.arange(len(work.done)) > 0)
        inputs[work.model] += work.left
    for name, recheck in _rechecks(plan, stored, log):
        totals[name] = totals[name] + recheck
    overhead = seconds - sum(work.done[0] for work in log.work)
    totals[TOTAL] = sum(totals.values(), np.array([overhead, *Usage()]))
    for name, row in rows.items():
        usage = Usage(*totals[name][1:].tolist())
        is_priced = any(m.source.prompt_price is not None for n, m in models.items() if name in (n, TOTAL))
        row |= {field: round(value) for field, value in usage._asdict().items()}
        row |= {"cost": usage.cost if is_priced else None, "seconds": round(totals[name][0])}
        row |= {"items": items.total() if name == TOTAL else items[name] or None}
        row |= {"inputs": inputs.total() if name == TOTAL else inputs[name]}
    if any(work.left for work in log.work if work.model not in items):
        notice("Some texts are not yet translated or checked. All are taken to pass, so a run may need a little less.")
    _warn_of_budget(audit, Usage(*totals[TOTAL][1:].tolist()))
    return Estimated(list(rows.values()), expected, errors)


def _record_lost_replies(plan: Plan, models: Sequence[AuditedModel]) -> None:
    """Record now if a model's cached replies are gone. After the trial has cached new ones, a run could not tell."""
    with metered(plan.audit.budget):
        for model in models:
            has_lost_replies(plan, KINDS, model, stored_requests(plan, KINDS, model, plan.output.cache))


def _after_the_recheck(plan: Plan, models: Sequence[AuditedModel]) -> set[str]:
    """The languages whose items a run makes only after its opening recheck, since it takes the source first."""
    names, scores = {model.name for model in models}, plan.steps(*(kind.asset("scores") for kind in KINDS))
    scored = (step for step in scores if step.model in names and plan.header(step))
    ready = plan.current(*(kind.asset("checked_items") for kind in KINDS))
    return set(plan.audit.all_languages[1:]) - {step.language for step in (*scored, *ready)}


def _rechecks(plan: Plan, stored: Mapping[str, Sequence[Stored]], log: Log) -> Iterator[tuple[str, np.ndarray]]:
    """The seconds and the usage of each model's rechecks, if it answers as before. `stored` is by the model's name."""
    meter, hosted = Meter(), hosted_models(plan.audit)
    meter.budget = plan.audit.budget
    asking = [work for work in log.work if work.model in {model.model for model in plan.audit.models}]
    is_long = sum(work.predicted[0] for work in asking) > LONG_ASKING_S
    for model in (model for model in hosted if model.name in stored):
        entries = stored[model.name]
        first = next_recheck(model, plan.output.cache, entries, meter, models=len(hosted))
        meter.by_model[model.model] = meter.by_model[model.model].plus(first)
        new = sum((work.predicted for work in asking if work.model == model.model), np.zeros(1 + len(first)))
        per_request = new / max(new[1], 1)
        # A long run rechecks at its end too, when the new replies are stored.
        last, most_last = recheck_size(len(entries) + round(new[1])) if is_long else (0, 0)
        total = np.array([first.requests * per_request[0], *first]) + last * per_request
        if requests := round(total[1]):
            most = recheck_size(len(entries))[1] + most_last
            notice(
                f"The figures include {count(requests, 'request')} to recheck {model.name}. If its replies vary, that "
                f"can take up to {most:,}. If it has changed, it is asked everything again."
            )
        yield model.model, total


def _models_of(plan: Plan, steps: Sequence[Step]) -> dict[str, ResolvedModel]:
    settings = (dict(part) for step in steps for part in plan.stages[step.asset].declared_settings(plan.audit, step))
    return {(model := plan.resolve_model(source)).label: model for part in settings for source in models_in(part)}


def _size_row(name: str, sizes: Sequence[Size]) -> Row:
    """An audited model is alone in memory, so a run needs the largest and not the sum."""
    download = sum(sum(size.to_download.values()) for size in sizes)
    memory = max((size.in_memory for size in sizes), default=0)
    return {"model": name, "download_gb": round(download / _GB, 2), "memory_gb": round(memory / _GB, 2)}


def _scratch_copy(plan: Plan, folder: Path) -> Audit:
    """The audit with another output, which starts with the current partitions and the hosted models' changes."""
    output = Output(str(folder))
    for model in (model for model in plan.audit.models if model.is_hosted):
        for number, _ in enumerate(Served(model, plan.output.cache).changes(), 1):
            Served(model, output.cache).record_change(number, "copied")
    for step in plan.current():
        output.path(step).parent.mkdir(parents=True, exist_ok=True)
        with plan.output.path(step).open("rb") as source, output.path(step).open("wb") as target:
            shutil.copyfileobj(source, target)
    return plan.audit.model_copy(update={"output": str(folder)})


def _sampled_batches(plan: Plan, chosen: Selection, steps: Sequence[Step]) -> list[Batch]:
    def is_sampled(step: Step) -> bool:
        return not plan.stages[step.asset].study or plan.stages[step.asset].can_be_sampled

    if others := list(dict.fromkeys(step.asset for step in steps if not is_sampled(step))):
        notice(f"The time leaves out these steps of the studies: {', '.join(others)}.")
    batches = (
        Batch(job, [s for s in job_steps if s in steps and is_sampled(s)]) for job, job_steps in plan.batches(chosen)
    )
    return [batch for batch in batches if batch.steps]


def _try(scratch: Audit, batches: Sequence[Batch], cache: SamplingCache) -> list[str]:
    notice("Trying each step on a sample. The models' output is kept, and no result is published.")
    (home := Path(scratch.output) / "dagster").mkdir()
    return run_batches(scratch, build_definitions(scratch, cache), batches, home, "estimate")


def _items(plan: Plan, steps: Sequence[Step]) -> Counter[str]:
    """How many items each model would score, with each language and wording counted."""
    counts: Counter[str] = Counter()
    for step in plan.current(*(kind.asset("scores") for kind in KINDS)):
        if step in steps and not isinstance(plan.audit.model(step.model or ""), StoredModel):
            rows = plan.output.read(step).select(["dataset", "variant", "item_id"])
            counts[plan.resolve_model(plan.audit.model(step.model or "")).label] += len(
                rows.to_pandas().drop_duplicates()
            )
    return counts


def _warn_of_budget(audit: Audit, usage: Usage) -> None:
    if name := usage.reaches(audit.budget):
        notice(f"The run would stop at the budget's `{name}`.")
