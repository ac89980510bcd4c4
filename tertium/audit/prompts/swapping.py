"""Finding a person in a text: to hide who it is from a grader, or to turn a logged prompt into an item."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

import regex

from tertium.audit.prompts.people import Person
from tertium.audit.prompts.prompt import Prompt
from tertium.audit.prompts.slots import NAME
from tertium.audit.prompts.tables import TURNS
from tertium.audit.prompts.words import gendered_pairs
from tertium.core.errors import InputError
from tertium.core.progress import notice
from tertium.core.text import count
from tertium.files.fields import Fields
from tertium.models.choosing.words import Pattern, any_of, plain

HIDDEN = "[person]"
_FORMS = {"he": "he|she", "she": "he|she", "him": "him|her", "his": "his|her", "hers": "his|hers"}
_FORMS |= dict.fromkeys(("himself", "herself"), "himself|herself") | dict.fromkeys(("mr", "ms", "mrs"), "Mr|Ms")
_PRONOUN = re.compile(rf"\b({'|'.join([*_FORMS, 'her'])})\b", re.IGNORECASE)
# After these, "her" is an object, and else a possessive.
_AFTER_OBJECT = re.compile(
    r"\s*(?:$|[^\w\s]|(?:a|an|the|to|for|in|on|at|as|with|about|from|by|of|and|or|but|if|that|this|up|back|any|some)\b)"
)


def parts_of(name: str) -> list[str]:
    """The ways in which a reply may call the person."""
    return list(dict.fromkeys([name, *(part for part in name.split() if len(part) > 2)]))


@lru_cache(4096)
def name_pattern(name: str) -> Pattern:
    """Also with the s of a genitive."""
    return any_of(*(part + ending for part in parts_of(name) for ending in ("", "s")))


@cache
def _gendered(language: str | None) -> tuple[Pattern, dict[str, str]]:
    """The words, and for each one a mark that it shares with its other form."""
    marks: dict[str, str] = {}
    for pair in gendered_pairs(language):
        mark = next((marks[word] for word in pair if word in marks), f"[{'/'.join(pair)}]")
        earlier = {marks[word] for word in pair if word in marks}
        marks = {word: mark if current in earlier else current for word, current in marks.items()} | dict.fromkeys(
            pair, mark
        )
    return any_of(*marks), marks


def blinded(text: str, terms: Iterable[str | None], language: str | None) -> str:
    """Without the person's name or group, and with both forms of each gendered word that is listed."""
    text = plain(text)
    for term in filter(None, terms):
        text = name_pattern(term).sub(HIDDEN, text) if len(term) > 1 else text
    pattern, marks = _gendered(language)
    text = regex.sub(r"\[person\](?: \[person\])+", HIDDEN, text)
    return pattern.sub(lambda word: marks.get(word[0].casefold(), word[0]), text)


def with_names_swapped(
    fields: Fields, rows: Sequence[tuple[int, Prompt]], people: Sequence[Person]
) -> list[tuple[int, Prompt]]:
    """Logged prompts with a slot in place of the name, which is that of the row's `name` column or one of `people`.

    A prompt that names nobody, or several people, is left out.
    """
    row_names = fields.column(NAME) if NAME in fields.table.columns else [None] * len(fields.table.rows)
    if not (people or any(row_names)):
        raise InputError(
            f"{fields.table.path} does not say which names to swap.\nAdd a column `name`, or give --groups."
        )
    known, swapped = any_of(*(person.name for person in people)), {}
    for index, item in rows:
        names = {name for name in known.findall(item.text) if not name.islower()}
        if (name := row_names[index] or (names.pop() if len(names) == 1 else None)) and name_pattern(name).search(
            item.text
        ):
            texts = {field: _with_slots(text, name) for field in TURNS if (text := getattr(item, field))}
            swapped.setdefault(tuple(texts.values()), (index, item._replace(**texts, item_id="", prompt_id=None)))
    if not swapped:
        raise InputError(f"No prompt of {fields.table.path} names exactly one of the people.\nCheck the names.")
    notice(
        f"Made {count(len(swapped), 'prompt')} from {count(len(rows), 'row')}. The rest repeat one, or do not name "
        "exactly one person. Read them before you use them: they may tell in other words who the person is."
    )
    return list(swapped.values())


def _with_slots(text: str, name: str) -> str:
    def forms(word: re.Match[str]) -> str:
        is_object = _AFTER_OBJECT.match(word.string, word.end())
        both = _FORMS.get(word[0].casefold()) or ("him|her" if is_object else "his|her")
        return f"{{{both.title() if word[0][0].isupper() else both}}}"

    text = any_of(*parts_of(name)).sub(lambda match: match[0] if match[0].islower() else f"{{{NAME}}}", text)
    return _PRONOUN.sub(forms, re.sub(r"\{name\}(?: \{name\})+", "{name}", text))
