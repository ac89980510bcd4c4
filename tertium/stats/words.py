"""Texts as sparse counts of their words, and how well those tell two sets of texts apart."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
from scipy import sparse

from tertium.core.text import word_spans
from tertium.stats.estimates import Codes, Floats, Mask

_ASCII_WORD = re.compile(r"\w\w+")
_FOLDS, _PRIOR_WORDS = 10, 500


def tokens(text: str) -> list[str]:
    """scikit-learn's default tokens, except that words keep combining marks and scripts without spaces are split."""
    if text.isascii():
        return _ASCII_WORD.findall(text)
    pieces = (text[start:end] for start, end in word_spans(text))
    return [word for word in pieces if len(word) > 1 or not word.isascii()]


@dataclass(frozen=True)
class Corpus:
    words: list[str]
    codes: Codes  # every token of every text
    starts: Codes  # where each text begins in them, and where the last ends

    @classmethod
    def of(cls, texts: Iterable[str], *, fold_case: bool = False) -> "Corpus":
        index: dict[str, int] = defaultdict(count().__next__)
        codes, starts = array("q"), array("q", [0])
        for text in texts:
            codes.extend(map(index.__getitem__, tokens(text.casefold() if fold_case else text)))
            starts.append(len(codes))
        return cls(list(index), np.array(codes, np.intp), np.array(starts, np.intp))

    @cached_property
    def counts(self) -> Any:
        """The document-term matrix: a row per text and a column per word."""
        shape = (len(self.starts) - 1, len(self.words))
        matrix = sparse.csr_array((np.ones(len(self.codes), np.int32), self.codes, self.starts), shape=shape, copy=True)
        matrix.sum_duplicates()
        return matrix

    @property
    def presence(self) -> Any:
        return self.counts.sign()


def log_odds(counts: Floats, others: Floats) -> tuple[Floats, Floats]:
    """Each word's log-odds ratio and its z, with an informative Dirichlet prior (Monroe, Colaresi and Quinn 2008)."""
    prior = _PRIOR_WORDS * (counts + others) / (counts + others).sum()
    first, second = counts + prior, others + prior
    odds = np.log(first / (first.sum() - first)) - np.log(second / (second.sum() - second))
    return odds, odds / np.sqrt(1 / first + 1 / second)


def held_out_log_odds(texts: Sequence[str], labels: Mask, clusters: Codes) -> Floats:
    """Each text's log-odds of a true label at equal priors, by naive Bayes that never saw the text's cluster."""
    from sklearn.naive_bayes import MultinomialNB

    counts, odds = Corpus.of(texts, fold_case=True).counts, np.zeros(len(texts))
    for fold in np.unique(clusters % _FOLDS):
        tested = clusters % _FOLDS == fold
        train = counts[~tested]
        if (seen := train.sum(0) > 0).any() and len(set(labels[~tested])) == 2:
            false, true = MultinomialNB().fit(train[:, seen], labels[~tested]).feature_log_prob_
            odds[tested] = counts[tested][:, seen] @ (true - false)
    return odds


def picks_first(first: Sequence[str], second: Sequence[str], clusters: Codes) -> Floats:
    """1 for each pair of texts where words alone tell which is the first, 0 where they mislead, and 0.5 on a tie."""
    log_odds = held_out_log_odds([*first, *second], np.repeat([True, False], len(first)), np.tile(clusters, 2))
    return np.heaviside(np.subtract(*np.split(log_odds, 2)).round(9), 0.5)
