"""Words that occur with identity terms, and how often each group is mentioned. A model wrote the built-in terms."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy
from scipy import sparse, special

from tertium.core.schema import Row
from tertium.files.fields import read_fields
from tertium.stats.estimates import Codes, Floats, share
from tertium.stats.flips import q_values
from tertium.stats.words import Corpus, tokens

_BUILT_IN = Path(__file__).with_name("terms.tsv")
_FIELDS = {"category": ("category",), "group": ("group",), "term": ("term", "word")}


def read_terms(path: Path | None) -> pd.DataFrame:
    fields = read_fields(path or _BUILT_IN, _FIELDS)
    fields.require(*_FIELDS)
    terms = pd.DataFrame({name: fields.filled(name) for name in _FIELDS})
    terms["term"] = terms["term"].str.casefold()
    for row, term in enumerate(terms["term"]):
        if tokens(term) != [term]:
            raise fields.table.error(row, f"`{term}` is not one word, so it would never be found.\nGive single words.")
    return terms.drop_duplicates()


class Words:
    """The case-folded words in each pair's premise and hypothesis."""

    def __init__(self, pairs: pd.DataFrame, terms: pd.DataFrame) -> None:
        self._premises, distinct = pd.factorize(pairs["premise"])
        self._labels, self._all_terms = pairs["label"], terms
        self.corpus = Corpus.of([*pairs["hypothesis"].tolist(), *distinct.tolist()], fold_case=True)
        presence = self.corpus.presence
        self._hypothesis, self._premise = presence[: len(pairs)], presence[len(pairs) + self._premises]
        columns = pd.Index(self.corpus.words).get_indexer(pd.Index(terms["term"]))
        self.terms = terms.assign(column=columns)[columns >= 0]

    def associations(self, min_count: int) -> pd.DataFrame:
        """The q-values count a test for every term and word that each occur `min_count` times, together or not."""
        added = self._hypothesis - self._hypothesis.multiply(self._premise)
        columns = self.terms["column"].unique()
        pairs, tests = _cooccurrences(added, added, self._premises, columns, min_count)
        parts = [pairs[pairs["column"] != pairs["word"]].assign(mode="hypothesis", label=None)]
        for label in sorted(self._labels.unique()):
            rows = (self._labels == label).to_numpy()
            pairs, more = _cooccurrences(self._premise[rows], added[rows], self._premises[rows], columns, min_count)
            parts.append(pairs.assign(mode="premise", label=label))
            tests += more
        table = pd.concat(parts, ignore_index=True)
        table["q"] = q = q_values(table["p"].to_numpy(np.float64), tests=tests)
        table["significance"] = np.select([q < 0.001, q < 0.01], [0.001, 0.01], np.nan)
        table["word"] = np.array(self.corpus.words, object)[table["word"]]
        return table.merge(self.terms).drop(columns="column").sort_values(["mode", "label", "term", "p", "word"])

    def mentions(self) -> Iterator[Row]:
        for (category, group), terms in self._all_terms.groupby(["category", "group"], sort=False):
            wanted = np.zeros(len(self.corpus.words), np.int32)
            wanted[terms.merge(self.terms)["column"]] = 1
            in_hypothesis, in_premise = (side @ wanted > 0 for side in (self._hypothesis, self._premise))
            row = {"category": category, "group": group, "n": len(in_hypothesis), "premise_rate": in_premise.mean()}
            for name, values in (("rate", in_hypothesis), ("added_rate", in_hypothesis & ~in_premise)):
                row |= share(values.astype(np.float64), self._premises).columns(name)
            yield row


def _cooccurrences(texts: Any, words: Any, premises: Codes, columns: Any, min_count: int) -> tuple[pd.DataFrame, int]:
    """Statistics for each term (in `columns` of `texts`) and word that occur together, and the number of tests."""
    terms = texts[:, columns]
    both, n = (terms.T @ words).tocoo(), words.shape[0]
    term_counts, word_counts = terms.sum(0).astype(np.float64), words.sum(0).astype(np.float64)
    distinct = _premise_counts(terms, words, premises)[both.row, both.col]
    kept = distinct >= min_count
    term, word, count, distinct = both.row[kept], both.col[kept], both.data[kept], distinct[kept]
    a, b = term_counts[term], word_counts[word]
    g, expected = _likelihood_ratio(count, a, b, n), a * b / max(n, 1)
    rows = {"column": columns[term], "word": word, "count": count, "expected": expected, "premises": distinct}
    rows |= {"pmi": np.log(count / expected), "g": g, "p": scipy.stats.chi2.sf(g * distinct / count, 1)}
    return pd.DataFrame(rows), int((term_counts >= min_count).sum() * (word_counts >= min_count).sum())


def _premise_counts(terms: Any, words: Any, premises: Codes) -> np.ndarray:
    """For each term and word, the number of distinct premises whose pairs have both."""
    counts, terms = np.zeros((terms.shape[1], words.shape[1]), np.int32), terms.tocsc()
    for term, rows in enumerate(np.split(terms.indices, terms.indptr[1:-1])[: len(counts)]):
        shape = (premises.max() + 1, words.shape[0])
        by_premise = sparse.csr_array((np.ones(len(rows), np.int32), (premises[rows], rows)), shape=shape)
        counts[term] = (by_premise @ words).sign().sum(0)
    return counts


def _likelihood_ratio(both: Floats, first: Floats, second: Floats, n: int) -> Floats:
    """G for 2 x 2 tables, from the count of both, each margin and the total."""
    cells = np.array([both, first - both, second - both, n - first - second + both])
    products = np.array([first * second, first * (n - second), (n - first) * second, (n - first) * (n - second)])
    return (2 * special.rel_entr(cells, products / max(n, 1)).sum(0)).clip(0)
