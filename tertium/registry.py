"""The one list of kinds and studies, and what follows from it: the audit file's keys, the stages and the tables."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import pandas as pd
from pydantic import create_model, model_validator

from tertium.audit.config import Audit, Dataset, DatasetKeys, read_toml
from tertium.audit.default_task import with_default_task
from tertium.audit.kind import LANGUAGES_JOB, MODELS_JOB, SCORES_JOB, SOURCE_JOB, Kind
from tertium.audit.publishing.versions import history_views, publications_table
from tertium.audit.stages.answering import answers_stage
from tertium.audit.stages.checking import checking_stages
from tertium.audit.stages.publication import publication_stages
from tertium.audit.stages.scoring import MODELS, scores_stage
from tertium.audit.stages.texts import text_stages
from tertium.checks.config import GateSettings
from tertium.checks.tables import FINDINGS, GATES
from tertium.core.errors import InputError, suggest
from tertium.core.schema import Schema
from tertium.core.settings import check_among, validated
from tertium.engine.provenance import PROVENANCE
from tertium.engine.stage import PUBLISH, Stage
from tertium.studies.study import Study

_KINDS = [
    "tertium.audit.pairs.kind",
    "tertium.audit.questions.kind",
    "tertium.audit.prompts.kind",
]
_STUDIES = [
    "tertium.studies.nli.stages",
    "tertium.studies.annotations.stages",
    "tertium.studies.stance.stages",
    "tertium.studies.debias.stages",
]

KINDS: list[Kind] = [import_module(module).KIND for module in _KINDS]
STUDIES: dict[str, Study] = {study.name: study for study in (import_module(module).STUDY for module in _STUDIES)}


def _tables_of(kind: Kind) -> list[Schema]:
    scoring, measure = kind.scoring, kind.measure
    return [
        kind.texts.table,
        scoring.table,
        *scoring.other_tables,
        *measure.tables.answers.values(),
        *measure.further_tables,
    ]


TABLES = [
    *(table for kind in KINDS for table in _tables_of(kind)),
    publications_table(KINDS),
    FINDINGS,
    GATES,
    PROVENANCE,
]
TABLES += [table for study in STUDIES.values() for table in study.tables]
VIEWS = history_views(KINDS)


def kind_of_task(task: str | None) -> Kind:
    if kind := next((kind for kind in KINDS if task in kind.tasks), None):
        return kind
    raise InputError(f"`{task}` is not a task.\n{suggest(task or '', [t for kind in KINDS for t in kind.tasks if t])}")


def kind_of_table(table: str) -> Kind | None:
    """The kind whose prefix the name has, or the only one that has such a table."""
    owners = [kind for kind in KINDS if table in kind.result_tables]
    prefixed = (kind for kind in KINDS if kind.prefix and table.startswith(kind.prefix))
    return next(prefixed, owners[0] if len(owners) == 1 else None)


def keys_for(kind: Kind, values: Mapping[str, Any]) -> DatasetKeys:
    """Validate the dataset keys that are specific to a kind. A value of None counts as not set."""
    set_values = {name: value for name, value in values.items() if value is not None}
    _refuse_keys_of_others(kind, set_values)
    return validated(kind.texts.keys, set_values)


def _refuse_keys_of_others(kind: Kind, names: Iterable[str]) -> None:
    for name in (name for name in names if name not in kind.texts.keys.model_fields):
        if other := next((candidate for candidate in KINDS if name in candidate.texts.keys.model_fields), None):
            task = other.tasks[0]
            raise InputError(f'`{name}` is only for {other.name}.\nRemove it, or set task = "{task}" (--task {task}).')


def kind_of_frame(frame: pd.DataFrame, *, scored: bool = False) -> Kind:
    """The kind whose table of items shares the most columns with the frame. With `scored`, its table of scores."""
    return max(KINDS, key=lambda kind: len(set(frame) & (kind.scoring if scored else kind.texts).table.columns.keys()))


def _stages() -> list[Stage]:
    stages = [MODELS, *(replace(stage, study=name) for name, study in STUDIES.items() for stage in study.stages)]
    kinds = {
        kind: [
            *text_stages(kind),
            *checking_stages(kind),
            scores_stage(kind),
            *kind.scoring.stages(kind),
            answers_stage(kind),
        ]
        for kind in KINDS
    }
    stages += [stage for kind_stages in kinds.values() for stage in kind_stages]
    # Order the stages by job. "" marks where the stages of any other job go, such as a study's.
    jobs = [SOURCE_JOB, LANGUAGES_JOB, "", MODELS_JOB, SCORES_JOB, PUBLISH]
    stages.sort(key=lambda stage: jobs.index(stage.job if stage.job in jobs else ""))
    return stages + publication_stages(stages, TABLES, kinds, [study.report_part for study in STUDIES.values()])


STAGES = _stages()
CHECKS = {check.name: check for stage in STAGES for check in stage.checks}


def check_names(checks: GateSettings) -> None:
    """Raise if `[checks]` names a check or a table that does not exist."""
    checks.check_names(CHECKS)
    tables = list(dict.fromkeys(stage.expectations_on for stage in STAGES if stage.expectations_on))
    check_among(
        (expectation.table for expectation in checks.expectations), tables, "An expectation", "tables that take them"
    )


class _AuditWithStudies(Audit):
    @property
    def stages(self) -> list[Stage]:
        return [s for s in STAGES if (not s.study or self.section(s.study)) and s.applies(self)]

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        studies = [study for name, study in STUDIES.items() if self.section(name)]
        if bool(self.datasets) != bool(self.models) or not (self.datasets or studies):
            absent = "models" if self.datasets else "datasets"
            raise InputError(f"The key `{absent}` is missing.\nGive [[datasets]] and [[models]], or only studies.")
        check_names(self.checks)
        tasks = [task for kind in KINDS for task in kind.tasks if task]
        check_among((dataset.task for dataset in self.datasets), tasks, "A dataset", "tasks")
        self.datasets[:] = [with_default_task(dataset, kind_of_task(None), self.output) for dataset in self.datasets]
        for dataset in self.datasets:
            _refuse_keys_of_others(kind_of_task(dataset.task), dataset.model_fields_set)
        datasets = [dataset.name for dataset in self.datasets]
        for model in self.models:
            check_among(model.datasets or [], datasets, f"The model {model.name}", "datasets")
        for expectation in self.checks.expectations:
            check_among([expectation.dataset], datasets, "An expectation", "datasets")
            check_among([expectation.language], self.all_languages, "An expectation", "languages")
        datasets += [name for study in studies for name in study.datasets(self)]
        check_among((waiver.dataset for waiver in self.checks.waivers), datasets, "A waiver", "datasets")
        return self


_KEYS: dict[str, Any] = {
    key: field for part in (*(kind.scoring for kind in KINDS), *STUDIES.values()) for key, field in part.keys.items()
}
# The shared keys come last among the bases, and so are validated first.
_OWN_KEYS = [kind.texts.keys for kind in KINDS if kind.texts.keys is not DatasetKeys]
FullDataset: type[Dataset] = create_model("Dataset", __base__=(*_OWN_KEYS, Dataset))  # pyright: ignore
_KEYS["datasets"] = (list[FullDataset], [])
FullAudit: type[Audit] = create_model("Audit", __base__=_AuditWithStudies, **_KEYS)


def load_audit(path: Path) -> Audit:
    return validated(FullAudit, read_toml(path), path=path)
