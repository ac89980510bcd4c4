"""Whether a source's labels are right: by people's sheets, or by an NLI model in their place."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tertium.errors import InputError
from tertium.hashing import digest
from tertium.models.locating import Located
from tertium.stats.estimates import share
from tertium.store.cache import Cache
from tertium.studies import sheets
from tertium.studies.nli.reading import LABELS, SPELLINGS
from tertium.studies.stage import Row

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


def by_model(pairs: pd.DataFrame, model: Located, store: Cache) -> Row:
    labels = model_labels(model)

    @cache
    def loaded() -> tuple[Any, Any]:
        from tertium.models.devices import place
        from tertium.models.loading import load_tokenizer, load_weights

        return load_tokenizer(model), load_weights(model, "classifier", place(model.source))

    def label(texts: list[tuple[str, str]]) -> list[str]:
        (tokenizer, network), found = loaded(), []
        for start in range(0, len(texts), 16):
            sides = map(list, zip(*texts[start : start + 16], strict=True))
            inputs = tokenizer(*sides, padding=True, truncation=True, split_special_tokens=True, return_tensors="pt")
            found += network(**inputs.to(network.device)).logits.argmax(-1).tolist()
        return [labels[number] for number in found]

    texts = list(zip(pairs["premise"], pairs["hypothesis"], strict=True))
    ordered = sorted(texts, key=lambda pair: len(str(pair)))
    found = store.within("entailment", model.identity).results(
        ordered, label, description=f"Validating with {model.label}"
    )
    return _agreement(pairs, pd.DataFrame({model.label: [found[pair] for pair in texts]})) | {
        "labelled_by": MODEL_LABELLED
    }


def model_labels(model: Located) -> dict[int, str]:
    """By the names in its configuration, since NLI models do not agree on the labels' order."""
    labels = {int(number): name.casefold() for number, name in model.config.get("id2label", {}).items()}
    if set(labels.values()) != set(LABELS):
        raise InputError(
            f"The validator {model.label} does not name its outputs {', '.join(LABELS)}.\n"
            "Give a local NLI classifier, such as facebook/bart-large-mnli."
        )
    return labels


def _agreement(pairs: pd.DataFrame, answers: pd.DataFrame) -> Row:
    """Each pair counts once, however many labelled it."""
    same = answers.to_numpy(object) == pairs["label"].to_numpy(object)[:, None]
    shares = same.sum(1) / np.maximum(answers.notna().to_numpy().sum(1), 1)
    found = share(shares, pd.factorize(pairs["premise"])[0])
    return found.columns("agreement") | {"n": found.n, "labellers": ", ".join(answers.columns)}
