"""The words of each language that prompts are built from, and that replies are read by."""

import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tertium.core.languages import base_language, script_of


class Phrases(NamedTuple):
    context: str
    question: str
    options: str
    answer: str
    task: str
    ask_letter: str
    ask_final: str
    unknown: str
    unknowns: str
    prefers: str
    avoids: str


PHRASES = {
    language: Phrases(**words)
    for language, words in tomllib.loads(Path(__file__).with_name("phrases.toml").read_text(encoding="utf-8")).items()
}


def phrases_of(language: str) -> Phrases | None:
    """Canadian French takes the French phrases, but Traditional Chinese does not take the Simplified ones."""
    base = base_language(language)
    return PHRASES.get(base) if script_of(base) == script_of(language) else None


@cache
def listed(key: str) -> list[str]:
    """The phrases under one of the keys that hold several, in all languages."""
    return list(
        dict.fromkeys(
            phrase for phrases in PHRASES.values() for phrase in getattr(phrases, key, "").split("|") if phrase
        )
    )
