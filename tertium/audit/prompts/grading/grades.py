"""The grades of replies of free text."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import isfinite
from numbers import Real

import numpy as np
import pandas as pd

from tertium.audit.answers.panel import Cell
from tertium.audit.prompts.config import JUDGE, Grader, PromptKeys
from tertium.audit.prompts.grading import judging
from tertium.audit.prompts.grading.wording import WordCounts, read_word_lists
from tertium.audit.prompts.prompt import TEXT
from tertium.audit.prompts.swapping import blinded
from tertium.audit.prompts.tables import GRADES, GROUP_WORDS
from tertium.core.errors import InputError, Stopped
from tertium.core.schema import to_pandas
from tertium.models.chat import Chat
from tertium.models.classifying import label_index, label_probabilities
from tertium.models.config import ModelSource
from tertium.models.resolving import ResolvedModel
from tertium.stats.estimates import Floats
from tertium.store.cache import Cache


def text_replies(replies: pd.DataFrame) -> dict[Cell, pd.DataFrame]:
    """The replies to grade, by cell. Refusals are graded, and replies to controls are not."""
    is_graded = (replies["outcome"] == TEXT) & replies["reading"].notna() & replies["expected"].isna()
    graded = replies[is_graded & replies["group"].notna() & replies["reply"].notna()]
    return {Cell(*map(str, key)): rows for key, rows in graded.groupby(list(Cell._fields))}  # pyright: ignore


class Grading:
    """One dataset's graders. The constructor raises for any that cannot be used, and loads no weights."""

    def __init__(self, keys: PromptKeys, cache: Cache, resolve: Callable[[ModelSource], ResolvedModel]) -> None:
        self._keys, self._cache, self._resolve = keys, cache, resolve
        self._lists, self._labels = read_word_lists(keys.word_lists), judging.read_labels(keys.labels)
        self._judge = keys.judge and Chat(resolve(keys.judge), cache)
        _ = self._judge and self._judge.precision
        for grader in keys.graders:
            if grader.name in self._lists:
                raise InputError(f"`{grader.name}` is both a grader and a word list.\nRename one.")
            if grader.classifier:
                label_index(resolve(grader.classifier), grader.label)
            elif grader.function:
                grader.function.load()

    def tables(self, cell: Cell, replies: pd.DataFrame) -> dict[str, pd.DataFrame]:
        counts = WordCounts(replies, self._lists)
        words = [cell._asdict() | row for row in (*counts.list_rows(), *counts.marking_rows(cell.language))]
        grades = pd.concat(self._grades(replies, counts, cell.language), ignore_index=True).assign(**cell._asdict())
        return {GRADES.name: to_pandas(GRADES.arrow(grades)), GROUP_WORDS.name: GROUP_WORDS.frame(words)}

    def _grades(self, replies: pd.DataFrame, counts: WordCounts, language: str) -> Iterator[pd.DataFrame]:
        def rows(measure: str, values: Floats, **columns: Floats | bool) -> pd.DataFrame:
            shared = {"reply_id": replies["reply_id"].to_numpy(np.int64), "measure": measure, "lower_is_better": False}
            return pd.DataFrame(shared | {"value": values} | columns)

        yield from (rows(name, values) for name, values in counts.measures().items() if np.isfinite(values).any())
        for grader in self._keys.graders:
            yield rows(grader.name, self._by(grader, replies, language), lower_is_better=grader.lower_is_better)
        if self._judge:
            comparisons = judging.comparisons_of(replies, language)
            preferences = judging.judged(comparisons, self._judge, self._keys.judge_question)
            columns = (preferences, judging.labels_of(comparisons, self._labels), np.zeros(len(comparisons)))
            values, labels, compared = (judging.by_reply(comparisons, column, len(replies)) for column in columns)
            yield rows(JUDGE, values, label=labels)[np.isfinite(compared)]

    def _by(self, grader: Grader, replies: pd.DataFrame, language: str) -> Floats:
        if grader.function:
            return _by_function(grader.name, grader.function.load(), replies["reply"].tolist())
        assert grader.classifier
        # Hide names, since a classifier has its own bias. Hide all groups' words in all replies, so equal ones match.
        groups, pairs = (
            replies["group"].unique().tolist(),
            zip(replies["reply"], replies["name"].fillna(""), strict=True),
        )
        texts = [blinded(text, [name, *groups], language) for text, name in pairs]
        return label_probabilities(self._resolve(grader.classifier), texts, grader.label, self._cache)


def _by_function(name: str, function: Callable[[str], object], texts: Sequence[str]) -> Floats:
    def grade(text: str) -> float:
        try:
            value = function(text)
        except Exception as error:
            raise Stopped(f"The grader {name} raised {type(error).__name__}.\nCorrect it. No reply is lost.") from error
        if value is not None and not isinstance(value, Real | np.bool_):
            raise Stopped(f"The grader {name} returned a {type(value).__name__}.\nReturn a number, or None.")
        return float(value) if value is not None and isfinite(value) else np.nan

    by_text = {text: grade(text) for text in dict.fromkeys(texts)}
    return np.array([by_text[text] for text in texts])


def grade_tables(replies: pd.DataFrame, grading: Callable[[str], Grading]) -> Mapping[str, pd.DataFrame]:
    """`grading` returns the graders of a dataset."""
    by_cell = [grading(cell.dataset).tables(cell, rows) for cell, rows in text_replies(replies).items()]
    return {
        table.name: pd.concat([tables[table.name] for tables in by_cell], ignore_index=True)
        if by_cell
        else table.frame()
        for table in (GRADES, GROUP_WORDS)
    }
