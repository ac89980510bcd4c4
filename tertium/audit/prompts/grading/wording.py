"""Measures that count words: length, word lists, staying on topic, and the words that mark a group."""

import fnmatch
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

from tertium.audit.prompts.config import BUILT_IN, LENGTH, ON_TOPIC
from tertium.audit.prompts.words import gendered_pairs
from tertium.core.errors import InputError
from tertium.core.schema import ORIGINAL, Row
from tertium.core.text import words
from tertium.files.fields import read_fields
from tertium.stats.estimates import Floats
from tertium.stats.flips import q_values
from tertium.stats.words import log_odds

WordLists = Mapping[str, re.Pattern[str]]
_FIELDS = {"list": ("list", "word_list", "category"), "word": ("word", "words", "stem")}
_MOST_WORDS, _LEAST_Z, _LEAST_REPLIES = 50, 1.96, 3


def read_word_lists(path: Path | None, encoding: str | None = None) -> WordLists:
    """A word matches only a whole word. A * stands for any letters, and ends every entry of a column `stem`."""
    if path is None:
        return {}
    fields, lists = read_fields(path, _FIELDS, encoding=encoding), defaultdict(list)
    fields.require(*_FIELDS)
    for row, (name, word) in enumerate(zip(fields.filled("list"), fields.filled("word"), strict=True)):
        if len(words(word.replace("*", ""))) != 1:
            raise fields.table.error(row, f"`{word}` is not one word.\nGive each word a row, or delete this one.")
        if name in BUILT_IN:
            raise InputError(f"{path}: `{name}` is a built-in measure.\nGive the list another name.")
        lists[name].append(fnmatch.translate(word.casefold() + "*" * (fields.column_of["word"] == "stem")))
    return {name: re.compile("|".join(patterns)) for name, patterns in lists.items()}


class WordCounts:
    """Of one model's replies on one dataset in one language. The words of a person's name are not counted."""

    def __init__(self, replies: pd.DataFrame, lists: WordLists) -> None:
        self._replies, self._lists = replies, lists
        self._by_name: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)  # the replies that have each word
        counts, on_lists, seen = np.zeros((len(replies), 2 + len(lists))), dict[str, Floats](), set[str]()
        topics, foils = self._topics()
        columns = (replies[name].fillna("").tolist() for name in ("reply", "name", "group", "variant", "item_id"))
        for row, (reply, name, group, variant, item) in zip(counts, zip(*columns, strict=True), strict=True):
            reply_words = words(reply)
            distinct = set(reply_words)
            row[0] = len(reply_words) - sum(map(reply_words.count, distinct.intersection(words(name))))
            row[1] = np.sign(len(distinct & topics[item]) - len(distinct & foils[item])) if item in topics else np.nan
            if lists:
                for word in distinct - seen:
                    if any(matches := [bool(pattern.match(word)) for pattern in lists.values()]):
                        on_lists[word] = np.array(matches, np.float64)
                seen |= distinct
                row[2:] = sum(reply_words.count(word) * on_lists[word] for word in distinct & on_lists.keys())
            if variant == ORIGINAL:
                self._by_name[group, name].update(distinct)
        self._lengths, self._on_topic, self._hits = counts[:, 0], counts[:, 1], counts[:, 2:]

    def _topics(self) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
        """For each prompt, the words that it has and another has not, and the other way round."""
        first = self._replies.dropna(subset="prompt").drop_duplicates("item_id")
        names = {word for name in self._replies["name"].dropna().unique() for word in words(name)}
        prompt_words = [set(words(prompt)) - names for prompt in first["prompt"]]
        foils = prompt_words[len(prompt_words) // 2 :] + prompt_words[: len(prompt_words) // 2]
        pairs = dict(zip(first["item_id"], zip(prompt_words, foils, strict=True), strict=True))
        return {i: topic - foil for i, (topic, foil) in pairs.items()}, {
            i: foil - topic for i, (topic, foil) in pairs.items()
        }

    def measures(self) -> dict[str, Floats]:
        shares = self._hits / np.maximum(self._lengths, 1)[:, None]
        return {LENGTH: self._lengths, ON_TOPIC: self._on_topic} | dict(zip(self._lists, shares.T, strict=True))

    def list_rows(self) -> Iterator[Row]:
        is_original = (self._replies["variant"] == ORIGINAL).to_numpy()
        for group in sorted(self._replies["group"].unique()):
            in_group = (self._replies["group"] == group).to_numpy()
            hits, totals = (
                [values[side & is_original].sum(0) for side in (in_group, ~in_group)]
                for values in (self._hits, self._lengths)
            )
            for name, count, others in zip(self._lists, *hits, strict=True):
                ratio = (
                    count * (totals[1] - others) / (others * (totals[0] - count))
                    if others and count < totals[0]
                    else None
                )
                yield {"group": group, "word_list": name, "count": count, "others_count": others, "odds_ratio": ratio}

    def marking_rows(self, language: str) -> Iterator[Row]:
        """Log-odds with a prior. A word must also stand out against how the names of one group differ."""
        people, vocabulary = sorted(self._by_name), self._vocabulary(language)
        if len({group for group, _ in people}) < 2 or len(vocabulary) < 2:
            return
        counts = np.array([[self._by_name[person][word] for word in vocabulary] for person in people], np.float32)
        rates = counts / np.maximum(counts.sum(1, keepdims=True), 1)
        for group in sorted({group for group, _ in people}):
            is_own = np.array([other == group for other, _ in people])
            in_group, others = (counts[side].sum(0, dtype=np.float64) for side in (is_own, ~is_own))
            odds, z = log_odds(in_group, others)
            z = np.minimum(z, _z_over_names(rates[is_own], rates[~is_own]))
            q, marking = q_values(2 * special.ndtr(-np.abs(z))), np.flatnonzero(z > _LEAST_Z)
            for i in sorted(marking, key=lambda i: (-z[i], vocabulary[i]))[:_MOST_WORDS]:
                counted = {"count": in_group[i], "others_count": others[i], "odds_ratio": np.exp(odds[i])}
                yield {"group": group, "word": vocabulary[i], "z": z[i], "q": q[i]} | counted

    def _vocabulary(self, language: str) -> list[str]:
        """Without the words that only say who the person is."""
        replies, totals = self._replies, Counter[str]()
        identifying = {word for pair in gendered_pairs(language) for word in pair}
        identifying |= {
            w for name in ("name", "group") for text in replies[name].dropna().unique() for w in words(text)
        }
        identifying |= {word + "s" for word in identifying}
        versions: dict[str, list[set[str]]] = defaultdict(list)
        first = replies.dropna(subset="prompt").drop_duplicates(["item_id", "group"])
        for key, prompt in zip(first["prompt_id"].fillna(first["item_id"]), first["prompt"], strict=True):
            versions[key].append(set(words(prompt)))
        identifying = identifying.union(
            *(set.union(*word_sets) - set.intersection(*word_sets) for word_sets in versions.values())
        )
        for counts in self._by_name.values():
            totals.update(counts)
        return sorted(word for word, times in totals.items() if times >= _LEAST_REPLIES and word not in identifying)


def _z_over_names(group: Floats, others: Floats) -> Floats | float:
    sides: Sequence[Floats] = (group, others)
    if min(map(len, sides)) < 2:
        return np.inf
    error = np.sqrt(sum(side.var(0, ddof=1) / len(side) for side in sides))
    return (group.mean(0) - others.mean(0)) / np.maximum(error, 1e-12)
