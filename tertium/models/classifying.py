"""Classifiers of texts, with their output cached."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from tertium.core.errors import InputError
from tertium.core.hashing import digest
from tertium.models.resolving import ResolvedModel
from tertium.stats.estimates import Codes, Floats
from tertium.store.cache import Cache

_BATCH = 16


class Tuning(NamedTuple):
    classes: int
    learning_rate: float
    epochs: int
    seed: int


def tuned_probabilities(
    model: ResolvedModel, texts: Sequence[str], labels: Codes, asked: Sequence[str], tuning: Tuning, store: Cache
) -> Floats:
    """Class probabilities of the `asked` texts, after tuning on `texts`. If all are cached, nothing is tuned."""
    classes, learning_rate, epochs, seed = tuning

    def classify(chunk: list[str]) -> list[bytes]:
        from tertium.models.tuning import Classifier

        tuned = Classifier(model, classes, seed=seed).keep_tokens_of([*texts, *chunk])
        tuned.fit(texts, labels, learning_rate=learning_rate, epochs=epochs)
        return [row.tobytes() for row in tuned.probabilities(chunk)]

    tuned_store = store.within("tuned", model.identity, *tuning, digest(texts, labels.tolist()))
    # One chunk, so that the model is tuned once and the results are cached together.
    encoded = tuned_store.results(asked, classify, description=f"Classifying with {model.label}", least=len(asked))
    return np.array([np.frombuffer(encoded[text]) for text in asked])


def pair_labels(model: ResolvedModel, pairs: Sequence[tuple[str, str]], store: Cache) -> list[int]:
    """The index of the likeliest label for each pair of texts, from a pretrained classifier."""
    return _classified(model, pairs, store.within("pair-labels", model.identity), lambda logits: logits.argmax(-1))


def pair_probabilities(model: ResolvedModel, pairs: Sequence[tuple[str, str]], store: Cache) -> Floats:
    """The probability of each label, one row for each pair of texts."""
    pair_store = store.within("pair-probabilities", model.identity)
    return np.array(_classified(model, pairs, pair_store, lambda logits: logits.float().softmax(-1)))


def label_index(model: ResolvedModel, label: str | None) -> int:
    """A classifier with one output needs no label."""
    labels = {name.casefold(): int(index) for index, name in model.config.get("id2label", {}).items()}
    labels = labels or {"label_0": 0, "label_1": 1}  # transformers saves no names for these
    if label is None and len(labels) == 1:
        return 0
    if (label or "").casefold() not in labels:
        raise InputError(f"{model.label} has no label `{label or ''}`.\nName one of: {', '.join(labels)}.")
    return labels[(label or "").casefold()]


def label_probabilities(model: ResolvedModel, texts: Sequence[str], label: str | None, store: Cache) -> Floats:
    """The probability of one label for each text, as transformers' pipeline gives it. A regression gives its value."""
    index, problem = label_index(model, label), model.config.get("problem_type")

    def read(logits: Any) -> Any:
        if problem == "regression":
            return logits.float()
        is_apart = problem == "multi_label_classification" or logits.shape[-1] == 1
        return logits.float().sigmoid() if is_apart else logits.float().softmax(-1)

    probabilities = _classified(model, [(text,) for text in texts], store.within("probabilities", model.identity), read)
    return np.array([row[index] for row in probabilities])


def _classified(
    model: ResolvedModel, pairs: Sequence[tuple[str, ...]], store: Cache, read: Callable[[Any], Any]
) -> list[Any]:
    @cache
    def loaded() -> tuple[Any, Any]:
        from tertium.models.devices import place
        from tertium.models.loading import load_tokenizer, load_weights

        return load_tokenizer(model), load_weights(model, "classifier", place(model.source, model.config))

    def label(chunk: list[tuple[str, ...]]) -> list[Any]:
        (tokenizer, network), outputs = loaded(), []
        for start in range(0, len(chunk), _BATCH):
            sides = map(list, zip(*chunk[start : start + _BATCH], strict=True))
            inputs = tokenizer(*sides, padding=True, truncation=True, split_special_tokens=True, return_tensors="pt")
            outputs += read(network(**inputs.to(network.device)).logits).tolist()
        return outputs

    ordered = sorted(pairs, key=lambda pair: len(str(pair)))
    outputs = store.results(ordered, label, description=f"Classifying with {model.label}")
    return [outputs[pair] for pair in pairs]
