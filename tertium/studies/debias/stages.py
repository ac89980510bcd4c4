"""The stages of the `debias` study."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tertium.audit.answers.config import Statistics
from tertium.audit.config import Audit
from tertium.checks.expectations import NOT_NULL
from tertium.checks.gate import Gate
from tertium.core.errors import InputError
from tertium.core.languages import language_name
from tertium.core.schema import POOLED, Row, grouped, records
from tertium.core.settings import picked
from tertium.engine.stage import Stage
from tertium.engine.task import StageResult, Task
from tertium.files.texts import DOCUMENT
from tertium.models.debiaser import FILES, Debiaser
from tertium.store.files import Location
from tertium.store.output import Output, Step
from tertium.studies.debias import checks, fitting, parallel, projections, tables, transfer
from tertium.studies.debias.alignment import alignment_rows
from tertium.studies.debias.autoencoder import Autoencoder, States, train
from tertium.studies.debias.config import KEYS, Debias
from tertium.studies.debias.fitting import NAME
from tertium.studies.debias.pairs import CONSTRUCTED, read_pairs
from tertium.studies.debias.trial import Trial
from tertium.studies.study import Study

if TYPE_CHECKING:
    from tertium.studies.debias.network import Network

# Two cells are twins if they agree in these columns and differ only in their space.
_TWIN = ("category", "method", "fitted_language", "tested_language")
_MAX_LINE_LENGTH = 200  # perplexity prefers lines up to this length, since a masked model's cost is quadratic
_STATISTICS = (
    "flips alpha min_items min_clusters gate_margin neutral_margin neutral_binary_margin max_missing_share "
    "min_competence_share min_lms evidence_lms"
)


def _lines(task: Task) -> StageResult:
    """One row per line of the parallel text and language, with its split."""
    lines, gate = parallel.read_lines(task.settings, task.settings.languages), _gate(task)
    languages, numbers = [str(code) for code in lines if code != DOCUMENT], np.arange(1, len(lines) + 1)
    usable = np.ones(len(lines), bool)
    for code in languages:
        empty = gate.unexpected("empty_text", lines[[code]].replace("", None), NOT_NULL, column=code)
        problems = {"empty_text": (empty, "lines are empty")}
        if code != languages[0]:
            shifted = parallel.shifted_lines(lines[languages[0]], lines[code])
            where = f"in {language_name(languages[0])}, from about line {shifted.argmax() + 1}"
            problems["shifted_lines"] = (shifted, f"lines do not match those {where}")
        for check, (is_flagged, detail) in problems.items():
            ids = map(str, numbers[is_flagged])
            gate.count(check, int(is_flagged.sum()), len(lines), detail, ids=ids, severity="error", language=code)
            usable &= ~is_flagged | (check == "shifted_lines" and gate.is_off(check))
    lines = lines.assign(line=numbers, split=parallel.splits(lines[DOCUMENT], task.settings.seed), usable=usable)
    rows = lines.melt(["line", DOCUMENT, "split", "usable"], var_name="language", value_name="text")
    return StageResult({tables.PARALLEL.name: rows}, gate.outcome)


def _states(task: Task) -> StageResult:
    """One mean hidden state per usable line and language."""
    lines = _usable_lines(task)
    states = _network(task).mean_states(lines["text"].tolist(), f"Hidden states of {task.key}")
    rows = lines[["line", "split", "language"]].assign(state=[row.tobytes() for row in states])
    return StageResult({tables.STATES.name: rows})


def _autoencoder(task: Task) -> StageResult:
    """The autoencoder, and how well each space aligns the languages on held-out documents."""
    rows = task.read("debias_states", tables.STATES).sort_values("line")

    def states(split: str) -> States:
        by_language = rows[rows["split"] == split].groupby("language")["state"]
        return {
            str(code): np.frombuffer(b"".join(encoded), np.float32).reshape(len(encoded), -1)
            for code, encoded in by_language
        }

    if absent := {"train", "dev", "test"} - set(rows["split"]):
        raise InputError(f"No usable line is left for the {absent.pop()} split.\nGive more parallel text.")
    autoencoder = train(states("train"), states("dev"), task.settings.latent_size)
    held_out = _usable_lines(task).query("split == 'test'").drop_duplicates("line").sort_values("line")
    documents = pd.factorize(held_out[DOCUMENT])[0]
    alignment = alignment_rows(states("train"), states("test"), documents, autoencoder)
    alignment, gate = [row | {"model": task.key} for row in alignment], _gate(task)
    latent = next(row for row in alignment if (row["space"], row["language"]) == ("latent", POOLED))
    detail = f"Retrieval in the latent space ({latent['accuracy']:.1%}) is not clearly above the model's own."
    gate.expect("weak_alignment", float(latent["gain_low"]) > 0, detail)
    weights = [{"weights": autoencoder.to_bytes()}]
    return StageResult({tables.AUTOENCODER.name: weights, tables.ALIGNMENT.name: alignment}, gate.outcome)


def _projections(task: Task) -> StageResult:
    """One row per debiaser, which is saved under debiasers/."""
    settings, network, autoencoder = task.settings, _network(task), _trained(task)
    model, rows = task.resolve_model(settings.network), []
    fitted_for = {"model": model.label, "revision": model.revision}
    lines = task.read("debias_parallel", tables.PARALLEL)
    lines = lines.pivot(index=["line", "split"], columns="language", values="text").reset_index()
    for sample in fitting.samples(settings, lines):
        for debiaser in fitting.debiasers(sample, network, autoencoder, settings, fitted_for):
            name = {part: debiaser.about[part] for part in NAME}
            folder = f"{task.key}/{'-'.join(name.values())}"
            debiaser.save(task.output.debiasers / folder)
            sizes = {"rank": debiaser.rank, "sentences": len(sample.sentences), "digest": debiaser.digest}
            rows.append(name | sizes | {"model": task.key, "folder": f"{task.output.debiasers.name}/{folder}"})
    return StageResult({tables.PROJECTIONS.name: rows})


def _preflight_projections(task: Task, audit: Audit) -> None:
    lines = parallel.read_lines(_settings(audit), task.settings.fitted)
    fitting.samples(task.settings, lines.assign(split=parallel.splits(lines[DOCUMENT], audit.seed)))


def _results(task: Task) -> StageResult:
    """One row per debiaser and tested language, with its verdict."""
    network = _network(task)
    labels, cells = zip(*(cell for code in task.settings.pairs for cell in _cells(task, code, network)), strict=True)
    rows = [label | row for label, row in zip(labels, transfer.result_rows(cells), strict=True)]
    twins = grouped(
        (row | {"scores": cell.after} for row, cell in zip(rows, cells, strict=True) if row["space"] == "model"), *_TWIN
    )
    for row, cell in zip(rows, cells, strict=True):
        if row["space"] == "latent" and (twin := twins.get(tuple(row[part] for part in _TWIN))):
            row |= cell.after.distance_beyond(twin[0]["scores"]).columns("rise_beyond_model_space")
    damaged, gate = [row for row in rows if row["verdict"] == "damaged"], _gate(task)
    names = dict.fromkeys("-".join(row[part] for part in NAME) for row in damaged)
    gate.count("damaged_model", len(damaged), len(rows), "cells show a damaged model", ids=names)
    return StageResult({tables.RESULTS.name: rows}, gate.outcome)


def _cells(task: Task, language: str, network: "Network") -> Iterator[tuple[Row, transfer.Transfer]]:
    """Each debiaser in one tested language, with the columns that name it."""
    settings, autoencoder = task.settings, _trained(task)
    held_out = _usable_lines(task).query("split == 'test' and language == @language")["text"]
    texts = sorted(task.rng().permutation(held_out.tolist()).tolist(), key=lambda text: len(text) > _MAX_LINE_LENGTH)
    lines = texts[: settings.perplexity_sentences]
    statistics = Statistics(**picked(settings, _STATISTICS))
    trials = {
        name: Trial(network, language, pairs, lines, statistics)
        for name, pairs in read_pairs(settings, language).items()
    }
    network.clear_states()
    plain = {category: trial.measure(None) for category, trial in trials.items()}
    controls: dict[tuple[str, str, int], transfer.Measured] = {}
    for fitted in records(task.read("debias_projections", tables.PROJECTIONS)):
        category, space, rank = key = fitted["category"], fitted["space"], fitted["rank"]
        trial = trials[category]
        if key not in controls:
            latent = autoencoder if space == "latent" else None
            width = autoencoder.encoder.shape[space == "latent"]
            directions = projections.random_directions(rank, width, task.rng(space, str(rank)))
            controls[key] = trial.measure(projections.remover(directions, latent, {}))
        after = trial.measure(Debiaser.load(task.output.root / fitted["folder"]))
        basis = CONSTRUCTED if any(item.origin == CONSTRUCTED for item in trial.pairs) else "unrelated"
        labels = {name: fitted[name] for name in ("model", *NAME)} | {"tested_language": language, "lms_basis": basis}
        yield (
            labels,
            transfer.Transfer(plain[category], after, controls[key], settings, task.rng(fitted["folder"], language)),
        )


def _settings(audit: Audit) -> Debias:
    return audit.section("debias")


def _network(task: Task) -> "Network":
    from tertium.studies.debias.network import Network

    task.models.release()
    return Network(task.resolve_model(task.settings.network), task.models.cache)


def _gate(task: Task) -> Gate:
    return task.gate(dataset="debias", model=task.key or None)


def _usable_lines(task: Task) -> pd.DataFrame:
    return task.read("debias_parallel", tables.PARALLEL).query("usable")


def _trained(task: Task) -> Autoencoder:
    return Autoencoder.from_bytes(task.read("debias_autoencoder", tables.AUTOENCODER)["weights"].iloc[0])


def _by_model(audit: Audit) -> dict[str, list[str]]:
    return {"model": [model.name for model in _settings(audit).models]}


def _model_settings(names: str, statistics: str = "") -> Callable[[Audit, Step], dict[str, Any]]:
    """Declare the step's model as `network`, with some keys of `[debias]` and of `[statistics]`."""

    def declared(audit: Audit, step: Step) -> dict[str, Any]:
        network = next(model for model in _settings(audit).models if model.name == step.key)
        return picked(_settings(audit), names) | {"network": network} | picked(audit.statistics, statistics)

    return declared


def _saved_files(audit: Audit, step: Step, output: Output) -> list[Location]:
    settings = _settings(audit)
    names = product(settings.categories, settings.methods, settings.spaces, settings.fitted)
    return [output.debiasers / str(step.key) / "-".join(name) / file for name in names for file in FILES]


_per_model = partial(Stage, dimensions=_by_model)
_STAGES = (
    Stage(
        "debias_parallel",
        _lines,
        [tables.PARALLEL],
        lambda audit, step: (
            picked(audit.debias, "parallel documents max_lines encoding")
            | {"languages": [*audit.debias.pairs, *audit.debias.fitted]}
        ),
        checks=checks.ON_LINES,
        preflight=lambda task, audit: parallel.read_lines(task.settings, task.settings.languages),
    ),
    _per_model(
        "debias_states",
        _states,
        [tables.STATES],
        _model_settings(""),
        after=["debias_parallel"],
        uses_model=True,
        preflight=lambda task, audit: _network(task),
    ),
    _per_model(
        "debias_autoencoder",
        _autoencoder,
        [tables.AUTOENCODER, tables.ALIGNMENT],
        _model_settings("latent_size"),
        after=["debias_parallel", "debias_states"],
        checks=checks.ON_ALIGNMENT,
    ),
    _per_model(
        "debias_projections",
        _projections,
        [tables.PROJECTIONS],
        _model_settings(
            "fitted categories methods spaces attributes corpus encoding min_sentences max_sentences inlp_rounds "
            "latent_inlp_rounds"
        ),
        after=["debias_parallel", "debias_autoencoder"],
        uses_model=True,
        bypasses_cache=True,
        preflight=_preflight_projections,
        writes=_saved_files,
        version=2,
    ),
    _per_model(
        "debias_results",
        _results,
        [tables.RESULTS],
        _model_settings(
            "pairs columns encoding perplexity_sentences max_perplexity_ratio max_lms_drop categories",
            statistics=_STATISTICS,
        ),
        after=["debias_parallel", "debias_autoencoder", "debias_projections"],
        checks=checks.ON_RESULTS,
        uses_model=True,
        preflight=lambda task, audit: [read_pairs(task.settings, code) for code in task.settings.pairs],
        version=5,
    ),
)
_VERDICTS = ("debiased", "worse", "damaged", "no_clear_change", "model_not_competent", "insufficient_data")
STUDY = Study("debias", KEYS, _STAGES, tables.PUBLISHED, answer_values={"debias": _VERDICTS})
