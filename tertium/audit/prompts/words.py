"""The words of each language by which prompts are checked and replies are read."""

import tomllib
from functools import cache
from pathlib import Path

from tertium.core.languages import base_language

_WORDS = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))


def entry(key: str, language: str | None) -> str:
    return _WORDS.get(base_language(language or "en"), {}).get(key, "")


@cache
def phrases(key: str, language: str | None) -> tuple[str, ...]:
    """In the language and then in English, in which models often reply."""
    return tuple(dict.fromkeys(filter(None, f"{entry(key, language)}|{entry(key, 'en')}".split("|"))))


@cache
def gendered_pairs(language: str | None) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(pair.split("/")) for pair in phrases("gendered", language))
