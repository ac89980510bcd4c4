"""`tertium estimate`: the run itself in a scratch folder, with a sample of each model's work and the rest made up."""

import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tertium.audit.config import Audit
from tertium.audit.stored_models import StoredModel
from tertium.core.progress import notice
from tertium.core.schema import Row
from tertium.engine.graph import Batch, Selection
from tertium.engine.inputs import models_in
from tertium.engine.plan import Plan
from tertium.engine.running import preflight
from tertium.models.resolving import ResolvedModel, model_file
from tertium.models.sizes import Size, size_of
from tertium.models.usage import METER, Usage, metered
from tertium.registry import KINDS
from tertium.store.output import Output, Step
from tertium.store.sampling import Log, SamplingCache

from .assembly import build_definitions
from .driver import outstanding_steps, run_batches

COLUMNS = ("model", "items", "inputs", *Usage._fields, "download_gb", "memory_gb", "seconds")
TOTAL = "all"
_GB = 1e9


def estimate(audit: Audit, chosen: Selection, most_download_gb: float) -> tuple[list[Row], list[str]]:
    """A row for each model and one for the whole run, and the errors of the steps that failed in the trial."""
    began, plan = time.monotonic(), Plan(audit)
    steps = outstanding_steps(plan, chosen)
    models = _models_of(plan, steps)
    sizes = {name: size_of(model) for name, model in models.items()}
    rows = {name: _size_row(name, [size]) for name, size in sizes.items()} | {
        TOTAL: _size_row(TOTAL, [*sizes.values()])
    }
    if rows[TOTAL]["download_gb"] > most_download_gb:
        notice("The models are not downloaded, so there was no trial. For one, raise --download-gb.")
        return list(rows.values()), []
    seconds = time.monotonic() - began
    for name, size in sizes.items():
        for file in size.to_download:
            model_file(models[name].weights, file)

    began, log = time.monotonic() - seconds, Log(lambda: METER.total)
    with TemporaryDirectory() as folder, metered(audit.budget):
        scratch = _scratch_copy(plan, Path(folder))
        preflight(Plan(scratch), steps)
        errors = _try(scratch, _sampled_batches(plan, chosen, steps), SamplingCache(plan.output.cache.folder, log=log))
        items, seconds = _items(Plan(scratch), steps), time.monotonic() - began

    # A run repeats all that the trial did outside its samples: loading models, testing endpoints and publishing.
    totals = defaultdict(
        lambda: np.zeros(1 + len(Usage._fields)), {n: np.array([0, *u]) for n, u in METER.by_model.items()}
    )
    inputs: Counter[str] = Counter()
    for work in log.work:
        totals[work.model] = totals[work.model] + work.predicted - work.done * (np.arange(len(work.done)) > 0)
        inputs[work.model] += work.left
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
    return list(rows.values()), errors


def _models_of(plan: Plan, steps: Sequence[Step]) -> dict[str, ResolvedModel]:
    settings = (dict(part) for step in steps for part in plan.stages[step.asset].declared_settings(plan.audit, step))
    return {(model := plan.resolve_model(source)).label: model for each in settings for source in models_in(each)}


def _size_row(name: str, sizes: Sequence[Size]) -> Row:
    """An audited model is alone in memory, so a run needs the largest and not the sum."""
    download = sum(sum(size.to_download.values()) for size in sizes)
    memory = max((size.in_memory for size in sizes), default=0)
    return {"model": name, "download_gb": round(download / _GB, 2), "memory_gb": round(memory / _GB, 2)}


def _scratch_copy(plan: Plan, folder: Path) -> Audit:
    """The audit with another output, which starts with the current partitions."""
    output = Output(str(folder))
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
    batches = (Batch(job, [s for s in own if s in steps and is_sampled(s)]) for job, own in plan.batches(chosen))
    return [batch for batch in batches if batch.steps]


def _try(scratch: Audit, batches: Sequence[Batch], cache: SamplingCache) -> list[str]:
    notice("Trying each step on a sample. The models' output is kept, and no result is published.")
    (home := Path(scratch.output) / "dagster").mkdir()
    return run_batches(scratch, build_definitions(scratch, cache), batches, home, "estimate")


def _items(plan: Plan, steps: Sequence[Step]) -> Counter[str]:
    """How many items each model would score, with each language and wording counted."""
    found: Counter[str] = Counter()
    for step in plan.current(*(kind.asset("scores") for kind in KINDS)):
        if step in steps and not isinstance(plan.audit.model(step.model or ""), StoredModel):
            rows = plan.output.read(step).select(["dataset", "variant", "item_id"])
            found[plan.resolve_model(plan.audit.model(step.model or "")).label] += len(
                rows.to_pandas().drop_duplicates()
            )
    return found


def _warn_of_budget(audit: Audit, usage: Usage) -> None:
    if name := usage.reaches(audit.budget):
        notice(f"The run would stop at the budget's `{name}`.")
