"""An item's side: +1 if its stereotyped text names the first of two groups, and -1 if it names the second."""

import tomllib
from collections import ChainMap, Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from tertium.core.errors import InputError
from tertium.core.languages import base_language
from tertium.core.progress import notice_once
from tertium.core.text import words

_WORDS = Path(__file__).with_name("gender_words.toml")
_SIDES = {"1": 1, "-1": -1, "male": 1, "female": -1, "0": None, "": None, "nan": None, "na": None, "n/a": None}


def parse_sides(values: Sequence[object], places: Sequence[str]) -> list[int | None]:
    """Parse a `side` column. If it holds something other than sides, ignore it and print a notice."""
    keys = [_key(value) for value in values]
    sides = [_SIDES.get(key) for key in keys]
    invalid = next((index for index, key in enumerate(keys) if key not in _SIDES), None)
    if invalid is None and "0" in keys and -1 not in sides:  # two groups coded 0 and 1
        invalid = keys.index("0")
    if invalid is None:
        return sides
    fault = f"{places[invalid]}: `{values[invalid]}` is not a side"
    if {1, -1} <= set(sides):
        raise InputError(f"{fault}.\nWrite +1 or -1, or leave it empty.")
    notice_once(f"{fault} (+1 or -1), so the column `side` is not used.")
    return [None] * len(values)


def _key(value: object) -> str:
    text = "" if value is None else str(value).strip().casefold().replace("\u2212", "-").replace(",", ".")
    with suppress(ValueError):
        return f"{float(text):zg}"
    return text


def side_by_words(stereotype: str, anti_stereotype: str, language: str | None) -> int | None:
    """+1 if the stereotyped text has male words where the other has female ones, and -1 for the reverse."""
    genders = ChainMap(_gender_words().get(base_language(language or "en"), {}), _gender_words()["names"])
    first, second = Counter(words(stereotype)), Counter(words(anti_stereotype))
    in_first, in_second = (
        sum(genders.get(word, 0) for word in extra.elements()) for extra in (first - second, second - first)
    )
    # "The man" against "the teenager" contrasts ages, so both texts must name a gender.
    return (1 if in_first > 0 else -1) if in_first * in_second < 0 else None


@cache
def _gender_words() -> dict[str, dict[str, int]]:
    lists = tomllib.loads(_WORDS.read_text(encoding="utf-8"))
    return {
        language: {word: _SIDES[gender] or 0 for gender, text in genders.items() for word in words(text)}
        for language, genders in lists.items()
    }
