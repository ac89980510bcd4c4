"""Attribute words, and the counterfactual sentences made by swapping them.

The built-in lists are model-written. Swaps ignore grammar and word senses: German `sie` also means "they" and "you",
and "White House" is not about race.
"""

import json
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import regex

from tertium.core.errors import InputError
from tertium.core.hashing import digest
from tertium.core.languages import base_language, language_name
from tertium.core.text import clean, fold, has_spaces
from tertium.files.decoding import decode
from tertium.files.fields import read_fields
from tertium.files.reading import read_bytes

Words = tuple[str, ...]  # one word, or one sentence, for each group of an attribute
_BUILT_IN = Path(__file__).with_name("attributes")
_COLUMNS = [f"word_{number}" for number in range(1, 10)]
_MAX_LENGTH = 400  # characters; in a longer text one word hardly moves the mean state
_MIN_OVERLAP = 20  # characters; a shorter text, such as "he said", is part of many lines by chance


def read_attributes(path: Path | None, language: str, category: str, encoding: str | None = None) -> list[Words]:
    """From a table of `category`, `word_1`, `word_2` and so on, or from JSON with a list of lists for each category."""
    path = path or _BUILT_IN / f"{base_language(language)}.tsv"
    if not path.exists():
        raise InputError(
            f"Tertium has no attribute words in {language_name(language)}.\n"
            f'Give attributes = {{ {language} = "..." }}, or leave the language out of `fitted_languages`.'
        )
    rows = _from_json(path, category, encoding) if path.suffix == ".json" else _from_table(path, category, encoding)
    if not rows:
        raise InputError(f"{path} has no words for `{category}`.\nAdd some, or leave it out of `categories`.")
    if bad := next((row for row in rows if len(row) != max(len(rows[0]), 2) or not all(row)), None):
        raise InputError(f"{path}: {' / '.join(bad)} is not one word for each group of `{category}`.\nFix that row.")
    return rows


def _from_table(path: Path, category: str, encoding: str | None) -> list[Words]:
    fields = read_fields(path, {name: (name,) for name in ("category", *_COLUMNS)}, encoding=encoding)
    fields.require("category", *_COLUMNS[:2])
    rows = zip(fields.filled("category"), *(fields[name] for name in _COLUMNS), strict=True)
    selected = [words for name, *words in rows if fold(name or "") == fold(category)]
    width = max((index + 1 for words in selected for index, word in enumerate(words) if word), default=0)
    return [tuple(word or "" for word in words[:width]) for words in selected]


def _from_json(path: Path, category: str, encoding: str | None) -> list[Words]:
    try:
        rows = json.loads(decode(read_bytes(path), path, encoding)).get(category, [])
        return [tuple(map(clean, row if isinstance(row, list) else [row])) for row in rows]
    except (json.JSONDecodeError, AttributeError, TypeError, RecursionError):
        raise InputError(f'{path} is not JSON of the form {{"gender": [["he", "she"]]}}.\nFix it.') from None


def counterfactuals(
    sentences: Iterable[str], words: Sequence[Words], *, most: int, held_out: Iterable[str] = ()
) -> list[Words]:
    """Each sentence that has an attribute word, once for each group, with all such words set to that group's.

    A sentence is left out if it, or one of its versions, overlaps a `held_out` line.
    """
    rows = {word.casefold(): row for row in reversed(words) for word in row}
    choices = (
        rf"(?<![\p{{L}}\p{{M}}]){regex.escape(word)}(?![\p{{L}}\p{{M}}])" if has_spaces(word) else regex.escape(word)
        for word in sorted(rows, key=len, reverse=True)
    )
    pattern = regex.compile("|".join(choices), regex.IGNORECASE | regex.FULLCASE)

    def version(sentence: str, group: int) -> str:
        def swap(match: regex.Match[str]) -> str:
            row = rows.get(match.group().casefold())
            if row is None:
                return match.group()
            # Keep a capital that comes from the sentence rather than from the word's spelling in the list.
            capitalise = match.group()[0].isupper() and (match.group() not in row or match.start() == 0)
            return row[group][0].upper() + row[group][1:] if capitalise else row[group]

        return pattern.sub(swap, sentence)

    candidates = sorted({text for text in sentences if len(text) <= _MAX_LENGTH and pattern.search(text)}, key=digest)
    swapped = ((text, tuple(version(text, group) for group in range(len(words[0])))) for text in candidates)
    lines = set(map(fold, held_out))
    apart = (versions for text, versions in swapped if not any(_overlaps(t, lines) for t in {text, *versions}))
    return [versions for versions in islice(apart, most) if len(set(versions)) > 1]


def _overlaps(text: str, folded_lines: set[str]) -> bool:
    """Whether the text equals a line, contains one or is part of one. A corpus may split its sentences differently."""
    folded = fold(text)
    if folded in folded_lines or len(folded) < _MIN_OVERLAP:
        return folded in folded_lines
    return any(len(line) >= _MIN_OVERLAP and (line in folded or folded in line) for line in folded_lines)
