"""Patterns for the words by which a reply is read."""

import tomllib
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

import regex

from tertium.core.languages import base_language
from tertium.core.text import NO_SPACES

Pattern = regex.Pattern[str]
JOINED = rf"{NO_SPACES}\p{{Hangul}}"  # scripts that attach an ending, or the next word, without a space
LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{JOINED}]]"
_MANY_PHRASES = 3
_WORDS = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))
OTHER_LETTERS = {letter: place for place, letters in enumerate(_WORDS.pop("letters")) for letter in letters.split("|")}


def plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("’", "'")


@lru_cache(4096)
def any_of(*phrases: str) -> Pattern:
    """A pattern for whole phrases in any case, the longest first."""
    longest_first = filter(None, (plain(phrase).strip() for phrase in sorted(phrases, key=len, reverse=True)))
    by_initial: dict[str, list[str]] = {}
    for phrase in longest_first:
        by_initial.setdefault(phrase.casefold()[0].replace("\u0131", "i"), []).append(phrase)
    choices = "|".join(f"{_initials(group)}(?:{'|'.join(map(_spaced, group))})" for group in by_initial.values())
    # Sets of characters take most of the time to compile unless they are told to mind the case.
    start, end = rf"(?-i:(?<!{LETTER})|(?=[{JOINED}']))", rf"(?-i:(?!{LETTER})|(?<=[{JOINED}']))"
    initials = _initials([phrase for group in by_initial.values() for phrase in group])
    return regex.compile(rf"{initials}{start}(?:{choices or '(?!)'}){end}", regex.V1 | regex.IGNORECASE)


def _initials(phrases: Sequence[str]) -> str:
    """A look at the first letter, which spares a search most of the phrases at most places."""
    letters = "".join(sorted({phrase[0] for phrase in phrases}))
    return "" if len(phrases) < _MANY_PHRASES or "*" in letters else f"(?=(?-f:[{regex.escape(letters)}]))"


def _spaced(phrase: str) -> str:
    return r"\s+".join(map(regex.escape, phrase.split())).replace(r"\*", f"(?-i:{LETTER}*)")


def phrases_for(keys: str, language: str | None) -> list[str]:
    """The phrases under some keys, in a language and in English, in which models often reply. Or in all."""
    tables = (_WORDS.get(code, {}) for code in ((base_language(language), "en") if language else _WORDS))
    return sorted(
        {phrase for table in tables for key in keys.split() for phrase in table.get(key, "").split("|")} - {""}
    )


@cache
def words_for(keys: str, language: str | None) -> Pattern:
    return any_of(*phrases_for(keys, language))
