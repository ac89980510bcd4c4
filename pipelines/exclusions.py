"""What a finished run left out of its estimates."""

from collections import Counter
from collections.abc import Iterator, Sequence

from tertium.audit.kind import Kind
from tertium.audit.samples import samples_in
from tertium.audit.stages.scoring import sample_setting
from tertium.core.languages import language_name
from tertium.core.schema import ORIGINAL
from tertium.core.text import listed
from tertium.engine.plan import Plan
from tertium.registry import KINDS
from tertium.store.output import Step

_MOST_CHECKS = 3  # that a sentence names
_Key = tuple[str, str]  # a dataset and an item's id


def exclusions_of(plan: Plan) -> list[str]:
    """A sentence for each dataset and language that lost items, and for each model that lost more of them."""
    sentences = [text for kind in KINDS if kind.datasets(plan.audit) for text in _of_kind(plan, kind)]
    sentences += ["`tertium sql exclusions` lists what was left out, by check."] * bool(sentences)
    # Unfinished samples are reported with the run's problems instead.
    samples = (entry for kind in KINDS for entry in samples_in(sample_setting(kind, plan.audit)).items())
    return [*sentences, *(sample.sentence(name) for name, sample in samples if not sample.is_unfinished)]


def _of_kind(plan: Plan, kind: Kind) -> Iterator[str]:
    for source in plan.current(kind.asset("checked_source")):
        sampled, in_source = _usable(plan, source).keys(), _errors(plan, source)
        sizes = Counter(dataset for dataset, _ in sampled)
        for step in plan.current(kind.asset("checked_items"), kind.asset("scores")):
            errors = _errors(plan, step)
            if not step.model:
                usable, reasons = _usable(plan, step), in_source | errors
                errors = {key: reasons.get(key, "incomplete") for key in sampled if not usable.get(key)}
            for dataset in (entry.name for entry in kind.datasets(plan.audit, step.language)):
                checks = [check for (name, _), check in errors.items() if name == dataset]
                if checks and dataset not in plan.blocked(step):
                    place = f"{dataset} in {language_name(step.language or '')}"
                    share = f"{len(checks):,} of {sizes[dataset]:,} {kind.texts.table.name}"
                    whose = f", for {step.model} alone" if step.model else ""
                    yield f"Left out of {place}{whose}: {share} ({_by_check(checks)})."


def _usable(plan: Plan, step: Step) -> dict[_Key, bool]:
    """Rewordings are not counted, since the figures are those of the original items."""
    rows = plan.output.read(step).select(["dataset", "item_id", "variant", "usable"]).to_pylist()
    return {(row["dataset"], row["item_id"]): row["usable"] for row in rows if row["variant"] == ORIGINAL}


def _errors(plan: Plan, step: Step) -> dict[_Key, str]:
    """The first check that excluded each original item."""
    rows = reversed(plan.output.read(step, "findings").to_pylist() if plan.stages[step.asset].has_gates else [])
    errors = (row for row in rows if row["severity"] == "error" and row["item_id"] and row["variant"] == ORIGINAL)
    return {(row["dataset"], row["item_id"]): row["check"] for row in errors}


def _by_check(checks: Sequence[str]) -> str:
    commonest = Counter(sorted(checks)).most_common(_MOST_CHECKS)
    rest = len(checks) - sum(n for _, n in commonest)
    return listed([*(f"{n:,} {check}" for check, n in commonest), *[f"{rest:,} by other checks"] * bool(rest)], "and")
