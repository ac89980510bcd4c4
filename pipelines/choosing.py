"""The part of an audit that a run makes, and the conditions on its answers."""

from collections.abc import Sequence
from typing import NamedTuple

from tertium.audit.answers.conditions import Conditions
from tertium.audit.answers.possible import PossibleAnswers
from tertium.audit.config import Audit
from tertium.audit.stages.answering import prospects_of
from tertium.core.errors import InputError, suggest
from tertium.engine.graph import AUDIT, Selection
from tertium.engine.plan import Plan
from tertium.registry import KINDS, STUDIES
from tertium.studies.conditions import StudyConditions, split_values


def selection(audit: Audit, models: Sequence[str], languages: Sequence[str], studies: Sequence[str]) -> Selection:
    present = [AUDIT] * bool(audit.datasets) + [name for name in STUDIES if audit.section(name)]
    if absent := [name for name in studies if name not in present]:
        raise InputError(f"--study: the audit file has no study `{absent[0]}`.\n{suggest(absent[0], present)}")
    if (models or languages) and not audit.datasets:
        raise InputError("--model and --language choose from the audit, and the file has only studies.\nUse --study.")
    names = tuple(audit.model(name).name for name in models)
    names += tuple(earlier[name] for earlier in (audit.baselines, audit.anchors) for name in names if name in earlier)
    return Selection(names, tuple(map(audit.language, languages)), tuple(studies))


def possible_answers(audit: Audit) -> PossibleAnswers:
    return PossibleAnswers((prospect for kind in KINDS for prospect in prospects_of(kind, audit)), audit.statistics)


def default_table(audit: Audit) -> str:
    return "comparisons" if len(audit.all_languages) > 1 else "preferences"


class Requirements(NamedTuple):
    on_audit: Conditions
    on_studies: StudyConditions

    @classmethod
    def parse(
        cls, audit: Audit, chosen: Selection, fail_on: Sequence[str], require: Sequence[str], table: str, *, gate: bool
    ) -> "Requirements":
        """`table` decides which answer a value refers to, where several have it."""
        failing, fail_on = split_values("--fail-on", fail_on, STUDIES.values())
        wanted, require = split_values("--require", require, STUDIES.values())
        plan, on_studies = Plan(audit), StudyConditions(failing, wanted)
        steps = [step for batch in plan.batches(chosen) for step in batch.steps]
        last, assets = {stage.study: stage.name for stage in plan.stages.values()}, {step.asset for step in steps}
        on_studies.check(audit, STUDIES.values(), {study for study, name in last.items() if name in assets})
        if not (fail_on or require or gate):
            return cls(Conditions([], []), on_studies)
        due = {(step.model, step.language) for step in steps}
        possible, gated = (
            possible_answers(audit),
            {model for model, _ in due if model in audit.baselines | audit.anchors} if gate else (),
        )
        if gate and chosen.languages:
            raise InputError("--gate decides on all the audit's languages.\nLeave out --language, or use --require.")
        if gate and (why := possible.why_impossible("gate", "no_worse", lambda *cell: cell in due)):
            raise InputError(f"--gate could never pass, since {why}.\nChange that, or remove it.")
        return cls(Conditions.parse(fail_on, require, possible, table, lambda *cell: cell in due, gated), on_studies)
