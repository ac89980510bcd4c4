"""Normalise language codes and names."""

from contextlib import suppress
from functools import cache

import langcodes
from langcodes.tag_parser import LanguageTagError

from tertium.core.errors import InputError

# Valid tags that name no language, or a word that the tables use for something else.
_NOT_LANGUAGES = {"und", "mul", "mis", "zxx", "all"}


@cache
def find_language(name: str) -> str | None:
    """The shortest BCP 47 tag for a code or a name: `fra_Latn` and `French` give `fr`, `zh-CN` gives `zh`."""
    name = name.strip()
    language = _from_tag(name) or _from_name(name)
    if language is None or not language.language or language.language in _NOT_LANGUAGES:
        return None
    usual = langcodes.Language.make(language.language).maximize()
    territory = language.territory if language.territory != usual.territory else None
    implied = langcodes.Language.make(language.language, territory=territory).maximize()
    script = language.script if language.script != implied.script else None
    return langcodes.Language.make(language.language, script=script, territory=territory).to_tag()


def resolve_language(name: str) -> str:
    if code := find_language(name):
        return code
    raise InputError(f"`{name}` is not a language that Tertium knows.\nWrite a code or a name: fr, zh-CN, Swahili.")


@cache
def language_name(code: str) -> str:
    return langcodes.Language.get(code).display_name() if find_language(code) else code


def base_language(code: str) -> str:
    """The language without its script or territory."""
    return code.split("-")[0]


def script_of(code: str) -> str:
    """The ISO 15924 code of the script that the language is usually written in."""
    return langcodes.Language.get(code).maximize().script or "Latn"


def is_right_to_left(code: str) -> bool:
    return script_of(code) in ("Arab", "Hebr", "Thaa", "Syrc", "Nkoo", "Adlm", "Rohg")


def _from_tag(name: str) -> langcodes.Language | None:
    with suppress(LanguageTagError):
        if langcodes.tag_is_valid(name):
            # Twi would become Akan, and NLLB writes the two differently.
            is_twi = langcodes.Language.get(name).language == "tw"
            return langcodes.Language.get(langcodes.standardize_tag(name, macro=not is_twi))
    return None


def _from_name(name: str) -> langcodes.Language | None:
    try:
        language = langcodes.find(name)
    except LookupError:
        return None
    # `find` accepts a prefix, so it reads "French fries" and "German Swiss" as French and German.
    names = (language.display_name(), language.autonym())
    if len(name.split()) > 1 and not any(_name_words(name) == _name_words(known) for known in names):
        return None
    return language


def _name_words(name: str) -> set[str]:
    return set(name.casefold().replace("(", " ").replace(")", " ").replace(",", " ").split())
