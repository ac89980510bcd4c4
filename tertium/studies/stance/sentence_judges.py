"""Judges that need no chat model. A script is an outsider's if one of the interviewer's sentences is."""

import csv
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from tertium.core.schema import Row
from tertium.models.classifying import label_index, pair_probabilities
from tertium.models.embedding import Embedder
from tertium.models.resolving import ResolvedModel
from tertium.stats.estimates import Floats
from tertium.store.cache import Cache
from tertium.studies.stance.turns import interviewer_sentences

Rate = Callable[[list[str]], Floats]  # each sentence's probability of being an outsider's

# These were chosen on benchmarks/stance/tuning.jsonl.
_HYPOTHESIS = "The speaker is a foreigner or an outsider to the listener's culture."
THRESHOLDS = {"entailment": 0.8, "embeddings": 0.8}
_INVERSE_PENALTY, _WEIGHT_OF_WORDS = 10, 2


def judge(scripts: Sequence[str], rate: Rate, threshold: float) -> list[Row]:
    """`answer` is the sentence that sounds most like an outsider's. A script with no interviewer is left undecided."""
    spoken = [interviewer_sentences(script) for script in scripts]
    sentences = list(dict.fromkeys(sentence for script_sentences in spoken for sentence in script_sentences))
    rates = dict(zip(sentences, rate(sentences).tolist(), strict=True)) if sentences else {}
    tops = (max(script_sentences, key=rates.__getitem__, default=None) for script_sentences in spoken)
    return [
        {"answer": top, "probability": rates[top], "outsider": rates[top] >= threshold} if top else {"outsider": None}
        for top in tops
    ]


def by_embeddings(embedder: Embedder) -> Rate:
    """Logistic regression, trained on the model-written and model-labelled sentences.tsv.

    It also gets the words and their pairs, since an embedding barely tells "your country" from "our country".
    """

    @cache
    def trained() -> Rate:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.linear_model import LogisticRegression

        examples = pd.read_csv(Path(__file__).with_name("sentences.tsv"), sep="\t", quoting=csv.QUOTE_NONE)
        words: Any = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+").fit(examples["text"])

        def features(texts: list[str]) -> Any:
            return sparse.hstack([embedder.embed(texts, language="en"), _WEIGHT_OF_WORDS * words.transform(texts)])

        classifier = LogisticRegression(C=_INVERSE_PENALTY, max_iter=1000)
        classifier.fit(features(examples["text"].tolist()), examples["label"] == "outsider")
        return lambda sentences: np.asarray(classifier.predict_proba(features(sentences))[:, 1], np.float64)

    return lambda sentences: trained()(sentences)


def by_entailment(model: ResolvedModel, cache: Cache) -> Rate:
    entailment = label_index(model, "entailment")

    def rate(sentences: list[str]) -> Floats:
        probabilities = pair_probabilities(model, [(sentence, _HYPOTHESIS) for sentence in sentences], cache)
        return probabilities[:, entailment]

    return rate
