"""The words and phrases in a hypothesis that predict its label."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import scipy
from scipy import sparse

from tertium.core.schema import Row
from tertium.stats.estimates import wilson
from tertium.stats.flips import q_values
from tertium.stats.words import Corpus
from tertium.studies.nli.baselines import evaluate
from tertium.studies.nli.config import NliSettings
from tertium.studies.nli.tables import CURVE

_CURVE_WORDS, _LONGEST_PHRASE, _PHRASES = 50, 5, 25


def giveaways(corpus: Corpus, labels: pd.Series, settings: NliSettings, alpha: float) -> Iterator[Row]:
    """Words with a high and significant p(label | word). `corpus` starts with the training hypotheses."""
    table, names = _by_label(corpus.presence[: len(labels)], labels)
    words = np.flatnonzero(table.sum(1) >= settings.min_count)
    table, counts = table[words], table[words].sum(1)
    sizes = labels.value_counts()[names].to_numpy()
    best, top = table.argmax(1), table.max(1)
    candidates = np.flatnonzero(top >= settings.giveaway_probability * counts - 1e-9)
    p = scipy.stats.hypergeom.sf(top[candidates] - 1, len(labels), sizes[best[candidates]], counts[candidates])
    q = dict(zip(candidates, q_values(np.asarray(p), tests=table.size), strict=True))
    significant = sorted((i for i in q if q[i] < alpha), key=lambda i: (-counts[i], corpus.words[words[i]]))
    for rank, i in enumerate(significant, 1):
        row = {"rank": rank, "word": corpus.words[words[i]], "label": names[best[i]], "q": q[i], "count": counts[i]}
        yield row | {"label_count": top[i]} | wilson(top[i] / counts[i], counts[i]).columns("probability")


def curve(corpus: Corpus, labels: pd.Series, test: pd.DataFrame) -> Iterator[Row]:
    """Accuracy with only the top training words. `corpus` holds the training hypotheses, then the test ones.

    The classifier is Bernoulli naive Bayes, because the multinomial one learns nothing from a single word.
    """
    from sklearn.feature_selection import chi2
    from sklearn.naive_bayes import BernoulliNB

    if labels.nunique() < 2 or not corpus.words:
        return
    scores = np.nan_to_num(chi2(corpus.counts[: len(labels)], pd.factorize(labels)[0])[0])
    top = sorted(np.flatnonzero(scores), key=lambda i: (-scores[i], corpus.words[i]))[:_CURVE_WORDS]
    if not top:
        return
    has, (codes, names) = corpus.counts[:, top].sign(), pd.factorize(labels, sort=True)
    # Naive Bayes scores each word independently, so one fit is enough for every number of words.
    fitted = BernoulliNB().fit(has[: len(labels)], codes)
    tested, evidence = has[len(labels) :].toarray(), fitted.class_log_prior_
    for index, word in enumerate(top):
        present = fitted.feature_log_prob_[:, index]
        evidence = evidence + np.where(tested[:, [index]], present, np.log1p(-np.exp(present)))
        row = evaluate(test, names.to_numpy(object)[evidence.argmax(1)])
        yield {"words": index + 1, "word": corpus.words[word]} | {key: row[key] for key in row if key in CURVE.columns}


def phrases(corpus: Corpus, labels: pd.Series, min_count: int) -> Iterator[Row]:
    """The commonest phrases of each length. A phrase is counted as an integer, made of its prefix and last word."""
    texts = np.repeat(np.arange(len(corpus.starts) - 1), np.diff(corpus.starts))
    places = np.flatnonzero(texts < len(labels))
    numbers = corpus.codes[places]
    for length in range(2, _LONGEST_PHRASE + 1):
        fits = places + length <= corpus.starts[texts[places] + 1]
        places = places[fits]
        numbers, unique = pd.factorize(numbers[fits] * len(corpus.words) + corpus.codes[places + length - 1])
        presence = sparse.csr_array((np.ones(len(places), bool), (texts[places], numbers)), (len(labels), len(unique)))
        table, names = _by_label(presence, labels)
        counts = table.sum(1)
        for number in (n for n in np.argsort(-counts, kind="stable")[:_PHRASES] if counts[n] >= min_count):
            start, row = places[np.argmax(numbers == number)], table[number]
            yield {
                "phrase": " ".join(corpus.words[code] for code in corpus.codes[start : start + length]),
                "length": length,
                "label": names[row.argmax()],
                "count": row.sum(),
                "label_count": row.max(),
                "probability": row.max() / row.sum(),
                "share": row.sum() / len(labels),
            }
        repeated = counts[numbers] >= min_count
        places, numbers = places[repeated], numbers[repeated]


def _by_label(presence: Any, labels: pd.Series) -> tuple[np.ndarray, list[str]]:
    codes, names = pd.factorize(labels, sort=True)
    return presence.T @ np.eye(len(names), dtype=np.int32)[codes], names.tolist()
