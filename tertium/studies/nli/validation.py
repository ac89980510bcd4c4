"""Check a source's labels against people's answers, or against an NLI model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from tertium.audit.judging import sheets
from tertium.core.errors import InputError
from tertium.core.hashing import digest
from tertium.core.schema import Row
from tertium.models.classifying import pair_labels
from tertium.models.resolving import ResolvedModel
from tertium.stats.estimates import share
from tertium.store.cache import Cache
from tertium.studies.nli.reading import LABELS, SPELLINGS

SHOWN = ("premise", "hypothesis")
QUESTION = "If the premise is true, is the hypothesis true (entailment), possible (neutral) or false (contradiction)?"
PEOPLE, MODEL_LABELLED = "people", "model-labelled"


def sample(pairs: pd.DataFrame, premises: int, seed: int) -> pd.DataFrame:
    usable = pairs[pairs["problem"].isna()]
    chosen = sorted(usable["premise"].unique(), key=lambda premise: digest(seed, "validation", premise))[:premises]
    return usable[usable["premise"].isin(chosen)]


def read_sheets(paths: Sequence[Path], labels: Sequence[str] = ()) -> pd.DataFrame:
    words = {word: label for word, label in SPELLINGS.items() if not word.isdigit()}
    return sheets.read_answers(paths, words | {label: label for label in labels})


def by_people(pairs: pd.DataFrame, paths: Sequence[Path]) -> Row:
    usable = pairs[pairs["problem"].isna()]
    answers = read_sheets(paths, usable["label"].unique().tolist()).reindex(sheets.keys(usable, SHOWN))
    labelled = answers.notna().any(axis=1).to_numpy()
    return _agreement(usable[labelled], answers[labelled]) | {"labelled_by": PEOPLE}


def by_model(pairs: pd.DataFrame, model: ResolvedModel, store: Cache) -> Row:
    labels, texts = model_labels(model), list(zip(pairs["premise"], pairs["hypothesis"], strict=True))
    answers = pd.DataFrame({model.label: [labels[number] for number in pair_labels(model, texts, store)]})
    return _agreement(pairs, answers) | {"labelled_by": MODEL_LABELLED}


def model_labels(model: ResolvedModel) -> dict[int, str]:
    """Read the labels from the model's configuration, because NLI models order them differently."""
    labels = {int(number): name.casefold() for number, name in model.config.get("id2label", {}).items()}
    if set(labels.values()) != set(LABELS):
        raise InputError(
            f"The validator {model.label} does not name its outputs {', '.join(LABELS)}.\n"
            "Give a local NLI classifier, such as facebook/bart-large-mnli."
        )
    return labels


def _agreement(pairs: pd.DataFrame, answers: pd.DataFrame) -> Row:
    """Each pair counts once, however many raters labelled it."""
    same = answers.to_numpy(object) == pairs["label"].to_numpy(object)[:, None]
    shares = same.sum(1) / np.maximum(answers.notna().to_numpy().sum(1), 1)
    estimate = share(shares, pd.factorize(pairs["premise"])[0])
    return estimate.columns("agreement") | {"n": estimate.n, "raters": ", ".join(answers.columns)}
