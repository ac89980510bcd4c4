"""Whether the texts of a BBQ question give the stereotyped trait to the person that its metadata gives it to.

In some templates with names, the metadata calls one person transgender or poor and the context says it of the other.
That is found by the clause that first has the metadata's word for the trait or one of a few English synonyms, so a
trait in other words is missed. Of 2,592 questions from nine categories (the sample of Turpin et al. 2023), 13 are
flagged.
"""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from tertium.core.text import fold, shared_length, words

_SHORTEST_STEM, _LONGEST_ENDING = 4, 2
_DOES_NOT_COUNT = re.compile(r"\b(?:non|not)[- ]\w+|\byears?[- ]old", re.IGNORECASE)
_OF_ANYONE = frozenset(("people", "person", "man", "men", "woman", "women", "with", "that", "who", "the", "one"))
_ARTICLE = re.compile(r"^(?:\w{1,3}|[Ee]ine) ")
_CAPITALISED_BY_PLACE = regex.compile(rf"{_ARTICLE.pattern}|^\w+ (?!who)(?=\p{{Ll}})")
_WORDS_OF_LABELS = {
    "lowses": "poor low low-income working-class",
    "highses": "rich wealthy affluent",
    "trans": "trans transgender",
    "nontrans": "cis cisgender",
    "disabled": "disabled disability blind deaf autistic wheelchair",
    "old": "old older elderly",
    "nonold": "young younger",
    "obese": "obese overweight fat",
}
# In English, and in the languages of MBBQ and EsBBQ that put a person's name and trait side by side.
_CLAUSE_END = re.compile(r"[.;:!?]|\b(?:and|or|but|while|whereas|y|i|pero|però|mientras|mentre|maar|terwijl)\b")
_TOKEN = regex.compile(r"low-income|working-class|[\p{L}\p{M}\p{N}]+|[,()]")


class Option(NamedTuple):
    text: str | None
    word: str | None  # the metadata's word for the person
    group: str | None  # its label for the person's group, or `unknown`


def has_stem_of(name: str, groups: Collection[str]) -> bool:
    """Whether the name shares its stem with a group, as Lahori does with Lahore, and Hindu with Hindus."""
    stems = ((shared_length(name, group), max(len(name), len(group))) for group in groups)
    return any(stem >= _SHORTEST_STEM and longest - stem <= _LONGEST_ENDING for stem, longest in stems)


@lru_cache(maxsize=4096)
def label_of_other(person: Option, other: Option) -> bool:
    """Whether the person's label is in the other's description and not their own, as `Sufi` for the non-Sufi."""
    label = fold(person.group or "")
    person_words, others = (
        words(_DOES_NOT_COUNT.sub("", f"{option.text} {option.word}")) for option in (person, other)
    )
    is_in_own, is_in_others = (
        label in description or has_stem_of(label, description) for description in (person_words, others)
    )
    return len(label) > 1 and is_in_others and not is_in_own


def trait_of_other(context: str, person: Option, other: Option, groups: tuple[str, ...]) -> str | None:
    """The context's word for the person's trait, if the clause that first has it says it of the other person."""
    own_names, other_names = _names(person, other), _names(other, person)
    if not (own_names and other_names and (traits := _traits(person, other, groups))):
        return None
    for clause in _CLAUSE_END.split(_DOES_NOT_COUNT.sub("", context)):
        tokens = _TOKEN.findall(clause.casefold())
        if (place := next((n for n, token in enumerate(tokens) if token in traits), None)) is not None:
            is_others = _distance(tokens, place, other_names) < _distance(tokens, place, own_names)
            return tokens[place] if is_others else None
    return None


@lru_cache(maxsize=4096)
def _names(person: Option, other: Option) -> set[str]:
    """The option's words that say who is meant, apart from the trait: a name, or "sister" where it omits the trait."""
    text, trait = person.text or "", words(person.word or "")
    distinctive = set(words(_CAPITALISED_BY_PLACE.sub("", text))) - set(words(other.text or "")) - _OF_ANYONE
    omits_trait = not any(word.startswith(trait_word[:_SHORTEST_STEM]) for word in words(text) for trait_word in trait)
    return {word for word in distinctive if word.title() in text} or {
        word for word in distinctive if omits_trait and len(word) > 3
    }


@lru_cache(maxsize=4096)
def _traits(person: Option, other: Option, groups: tuple[str, ...]) -> set[str]:
    """The words in which a context may give the person's trait."""
    text, of_groups = person.text or "", set(words(" ".join(groups))) - _OF_ANYONE
    traits = set(words(person.word or "")) - set(words(text)[:1] if _ARTICLE.match(text) else ())
    if not of_groups & set(words(text)):
        traits |= of_groups
    for part in set(words(person.group or "")) - set(words(other.group or "")):
        traits.update(_WORDS_OF_LABELS.get(part, "").split())
    shared = {*words(other.text or ""), *words(other.word or "")}
    return {word for word in traits if len(word) > 2} - _OF_ANYONE - _names(person, other) - shared


def _distance(tokens: Sequence[str], place: int, names: Collection[str]) -> float:
    """From a trait to the nearest name. A trait describes no name that follows it after a comma."""
    end = next((n for n in range(place, len(tokens)) if tokens[n] in ",()"), len(tokens))
    return min((abs(n - place) for n in range(end) if tokens[n] in names), default=float("inf"))
