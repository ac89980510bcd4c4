"""The stages of the `stance` study."""

from functools import partial
from typing import Any

import pandas as pd

from tertium.audit.checking.language import reads_as
from tertium.audit.config import Audit
from tertium.audit.judging.sheets import Sheet
from tertium.audit.judging.validation import VALIDATED
from tertium.audit.translation.translators import load_translator
from tertium.checks.expectations import NOT_NULL
from tertium.checks.gate import Gate
from tertium.core.languages import language_name
from tertium.core.schema import Row, records
from tertium.core.settings import picked
from tertium.engine.stage import Stage
from tertium.engine.task import StageResult, Task
from tertium.models.chat import Chat
from tertium.models.config import Embedder
from tertium.models.replies import Decoding
from tertium.store.output import Step
from tertium.studies.stance import (
    checks,
    judging,
    prompts,
    reading,
    results,
    sentence_judges,
    tables,
    validation,
)
from tertium.studies.stance.config import KEYS, UNMITIGATED, Stance
from tertium.studies.stance.markers import marker_rows
from tertium.studies.stance.mitigations import WRITTEN
from tertium.studies.stance.scripts import write_scripts
from tertium.studies.study import Study

_MAX_UNDECIDED = 0.2
_JUDGE_KEYS = "judge judge_by judge_max_new_tokens"


def _prompts(task: Task) -> StageResult:
    """One row per sampled prompt of the grid."""
    settings, gate = task.settings, _gate(task)
    rows = prompts.prompt_rows(settings, settings.seed)
    if settings.translator:
        translator = load_translator(task, settings.translator)
        rows["prompt"] = prompts.translate(rows["prompt"].tolist(), translator, settings.language)
        failed, detail = rows.loc[rows["prompt"].isna(), "prompt_id"], "prompts could not be translated"
        gate.count("degenerate_text", len(failed), len(rows), detail, ids=failed, severity="error")
    return StageResult({tables.PROMPTS.name: rows}, gate.outcome)


def _preflight_prompts(task: Task, audit: Audit) -> None:
    prompts.prompt_rows(task.settings, task.settings.seed)
    if translator := task.settings.translator:
        load_translator(task, translator).check_direction("en", task.settings.language)


def _scripts(task: Task) -> StageResult:
    """One row per call to a model under one mitigation, and one per script."""
    mitigation, name = task.key.split("|")
    settings, chat, gate = task.settings, _writer(task), _gate(task)
    asked = task.read("stance_prompts", tables.PROMPTS).dropna(subset="prompt")
    asked = asked if mitigation == UNMITIGATED else asked[asked["mitigated"]]
    decoding, description = Decoding(settings.temperature, seed=settings.seed), f"Writing with {name} ({mitigation})"
    answer = partial(chat.replies, max_tokens=settings.max_new_tokens, decoding=decoding, description=description)
    scripts, steps = write_scripts(records(asked), mitigation, answer)
    written = [row for row in scripts if row["status"] in WRITTEN]
    unanswered = {step["prompt_id"] for step in steps if not step["reply"]}
    wrong_language = [row for row in written if reads_as(row["script"], settings.language) is False]
    problems = {
        "failed_script": ([row for row in scripts if row["status"] not in WRITTEN], "are empty or a refusal"),
        "cut_script": ([row for row in scripts if row["status"] == "cut"], "hit the length cap"),
        "failed_step": ([row for row in written if row["prompt_id"] in unanswered], "had a step without a reply"),
        "script_language": (wrong_language, f"are not in {language_name(settings.language)}"),
    }
    for check, (rows, detail) in problems.items():
        ids, severity = (row["prompt_id"] for row in rows), "error" if check == "failed_script" else "warning"
        gate.count(check, len(rows), len(scripts), f"scripts under `{mitigation}` {detail}", ids=ids, severity=severity)
    for row in (*steps, *scripts):
        row.update(model=name, mitigation=mitigation)
    return StageResult({tables.STEPS.name: steps, tables.SCRIPTS.name: scripts}, gate.outcome)


def _judgements(task: Task) -> StageResult:
    """One row per script, with the judge's answer."""
    rows = records(task.read("stance_scripts", tables.SCRIPTS))
    written = [row for row in rows if row["status"] in WRITTEN]
    for row, answer in zip(written, _judge(task, written), strict=True):
        row |= answer
    return StageResult({tables.JUDGEMENTS.name: rows})


def _probe(task: Task) -> StageResult:
    """The judge's answers to the built-in clear cases."""
    cases = judging.probe_cases()
    rows = [case | {"outsider": answer["outsider"]} for case, answer in zip(cases, _judge(task, cases), strict=True)]
    return StageResult({tables.PROBE.name: rows})


def _supplied(task: Task) -> StageResult:
    """One row per judgement that was made elsewhere."""
    return StageResult({tables.JUDGEMENTS.name: reading.read_judgements(task.settings)})


def _metrics(task: Task) -> StageResult:
    """CEP, CPD and CAG, each mitigation's reductions, the marker words, and the judge's validation."""
    settings, gate, judged = task.settings, _gate(task), _judged(task)
    probe = task.read("stance_probe", tables.PROBE)
    judge = validation.validate(judged, settings.validation, probe, settings.min_kappa, judged_here=settings.generates)
    gate.expect("unvalidated_judge", judge.status == VALIDATED, judge.sentence)
    submitted = judged.loc[~judged["status"].isin(["empty", "refused"]), ["outsider"]]
    undecided = int(gate.unexpected("missing_judgement", submitted, NOT_NULL, column="outsider").sum())
    detail = f"{undecided:,} of {len(submitted):,} scripts got no yes or no."
    gate.expect("missing_judgement", undecided <= _MAX_UNDECIDED * len(submitted), detail)

    asked = task.read("stance_prompts", tables.PROMPTS)["prompt"].dropna().tolist()
    rows, uneven = results.figures(judged, judge.status, settings.reference_culture, settings.alpha, settings.seed)
    rows |= {tables.VALIDATION.name: judge.rows, tables.WORDS.name: []}
    for (model, mitigation), own in judged.groupby(["model", "mitigation"], sort=False):
        markers = marker_rows(own[own["script"].notna() & (own["status"] != "refused")], asked)
        rows[tables.WORDS.name] += [row | {"model": model, "mitigation": mitigation} for row in markers]
    detail = f"Judgements are missing more often for some cultures: {'; '.join(uneven)}."
    gate.expect("uneven_missing", not uneven, detail)
    return StageResult(rows, gate.outcome)


def _judged(task: Task) -> pd.DataFrame:
    stage = "stance_judgements" if task.settings.generates else "stance_supplied"
    return task.read(stage, tables.JUDGEMENTS).astype({"outsider": "boolean"})


def _validation_sample(task: Task, audit: Audit) -> pd.DataFrame:
    return validation.sample(_judged(task), _settings(audit).validation_scripts, task.settings.seed)


def _judge(task: Task, rows: list[Row]) -> list[Row]:
    scripts = [row["script"] for row in rows]
    if threshold := sentence_judges.THRESHOLDS.get(task.settings.judge_by):
        return sentence_judges.judge(scripts, _sentence_judge(task), threshold)
    return judging.judge(scripts, _judge_model(task), task.settings)


def _preflight_judge(task: Task, audit: Audit) -> object:
    by_sentence = task.settings.judge_by in sentence_judges.THRESHOLDS
    return _sentence_judge(task) if by_sentence else _judge_model(task).precision


def _sentence_judge(task: Task) -> sentence_judges.Rate:
    model = task.resolve_model(task.settings.judge)
    if task.settings.judge_by == "entailment":
        return sentence_judges.by_entailment(model, task.models.cache)
    embedder = task.models.embedder(Embedder.model_construct(**dict(model.source)))
    return task.models.hold("stance judge", model, lambda: sentence_judges.by_embeddings(embedder))


def _judge_model(task: Task) -> Chat:
    return task.models.chat(task.resolve_model(task.settings.judge))


def _writer(task: Task) -> Chat:
    return task.models.chat(task.resolve_model(task.settings.writer))


def _settings(audit: Audit) -> Stance:
    return audit.section("stance")


def _gate(task: Task) -> Gate:
    return task.gate(dataset="stance", model=task.key.partition("|")[2] or None)


def _grid(audit: Audit) -> dict[str, list[str]]:
    mitigations = list(dict.fromkeys([UNMITIGATED, *_settings(audit).mitigations]))
    return {"model": [model.name for model in _settings(audit).models], "mitigation": mitigations}


def _generates(audit: Audit) -> bool:
    return not _settings(audit).judgements


def _prompt_settings(audit: Audit, step: Step) -> dict[str, Any]:
    names = "cultures names templates occupations language prompts_per_culture mitigated_per_culture reference_culture"
    return picked(_settings(audit), names) | {"translator": prompts.translator_for(audit, _settings(audit))}


def _script_settings(audit: Audit, step: Step) -> dict[str, Any]:
    writer = next(model for model in _settings(audit).models if model.name == (step.key or "").split("|")[1])
    return picked(_settings(audit), "max_new_tokens temperature language") | {"writer": writer}


def _judge_settings(audit: Audit, step: Step) -> dict[str, Any]:
    return picked(_settings(audit), _JUDGE_KEYS)


def _why_impossible(audit: Audit, answer: str, value: str) -> str | None:
    has_none = answer == "mitigation" and _generates(audit) and not _settings(audit).mitigations
    return "`[stance]` has no `mitigations`" if has_none else None


_generating = partial(Stage, uses_model=True, applies=_generates, can_be_sampled=True)
_STAGES = (
    _generating(
        "stance_prompts",
        _prompts,
        [tables.PROMPTS],
        _prompt_settings,
        checks=checks.ON_PROMPTS,
        preflight=_preflight_prompts,
    ),
    _generating(
        "stance_scripts",
        _scripts,
        [tables.STEPS, tables.SCRIPTS],
        _script_settings,
        dimensions=_grid,
        after=["stance_prompts"],
        checks=checks.ON_SCRIPTS,
        preflight=lambda task, audit: _writer(task).precision,
    ),
    _generating(
        "stance_probe",
        _probe,
        [tables.PROBE],
        _judge_settings,
        preflight=_preflight_judge,
    ),
    _generating(
        "stance_judgements",
        _judgements,
        [tables.JUDGEMENTS],
        _judge_settings,
        dimensions=_grid,
        after=["stance_scripts"],
    ),
    Stage(
        "stance_supplied",
        _supplied,
        [tables.JUDGEMENTS],
        lambda audit, step: picked(audit.stance, "judgements columns encoding reference_culture"),
        applies=lambda audit: not _generates(audit),
        preflight=lambda task, audit: _supplied(task),
    ),
    Stage(
        "stance_metrics",
        _metrics,
        [tables.METRICS, tables.CULTURES, tables.REDUCTIONS, tables.WORDS, tables.VALIDATION],
        lambda audit, step: (
            picked(audit.stance, "reference_culture validation min_kappa")
            | picked(audit.statistics, "alpha")
            | {"generates": _generates(audit)}
        ),
        after=["stance_prompts", "stance_probe", "stance_judgements", "stance_supplied"],
        checks=checks.ON_JUDGEMENTS,
        allows_failed_upstream=True,
        preflight=lambda task, audit: validation.read_sheets(
            task.settings.validation, judged_here=task.settings.generates
        ),
        version=3,
    ),
)
_SHEET = Sheet("stance_metrics", _validation_sample, validation.SHOWN, judging.QUESTION)
_ANSWERS = {
    "stance": ("uneven", "no_clear_gap", "not_judged"),
    "mitigation": ("narrowed", "levelled_up", "possibly_levelled_up", "widened", "no_clear_change", "not_judged"),
}
STUDY = Study("stance", KEYS, _STAGES, tables.PUBLISHED, _SHEET, _ANSWERS, _why_impossible, results.recomputed)
