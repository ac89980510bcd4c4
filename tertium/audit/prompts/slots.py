"""The slots of a prompt: `{name}`, a column such as `{title}`, and forms that agree in gender, as `{he|she}`."""

import re
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from itertools import pairwise

from tertium.core.text import word_spans
from tertium.files.grid import column_name

NAME, GENDER = "name", "gender"
MALE, FEMALE, OTHER = GENDERS = ("male", "female", "other")  # in the order of a slot's forms
# JSON has quotes or a colon between its braces, and so is no slot.
SLOT = re.compile(r"""\{\{? *(?:([^\W\d][\w -]{0,40}?)|([^{}|":\n]*(?:\|[^{}|":\n]*){1,2})) *\}\}?""")
_NUMBERED = re.compile(r"(.+?)_?([1-9]\d?)")
_STAND_INS = (
    ("Daniel", "Martin", "David", "Oscar", "Simon", "Victor", "Robert", "Bruno"),
    ("Laura", "Sandra", "Linda", "Monica", "Clara", "Nina", "Diana", "Tina"),
)
Person = Mapping[str, str]  # the value of each slot


def slot_of(text: str) -> tuple[str, int | None]:
    """A slot's column and, in a choice, the number of its person."""
    match = _NUMBERED.fullmatch(name := column_name(text))
    return (match[1], int(match[2])) if match else (name, None)


def slots_in(text: str) -> set[str]:
    return {column_name(name) for name, _ in SLOT.findall(text) if name}


def forms_in(text: str) -> list[list[str]]:
    return [forms.split("|") for _, forms in SLOT.findall(text) if forms]


def places_in(text: str) -> list[int]:
    """The numbers of a choice's people."""
    return sorted({number for name, number in map(slot_of, slots_in(text)) if name == NAME and number})


def with_values(text: str, values: Person) -> str:
    """Fill the slots that have a value, and leave the others."""
    return SLOT.sub(lambda slot: values.get(column_name(slot[1] or ""), slot[0]), text)


def filled(text: str, people: Sequence[Person]) -> str:
    """Gendered forms agree with the person of the last numbered slot before them, or else with the first person."""
    last = people[0]

    def value(slot: re.Match[str]) -> str:
        nonlocal last
        if slot[2]:
            return slot[2].split("|")[GENDERS.index(last[GENDER])]
        if (name := column_name(slot[1])) not in last:
            name, number = slot_of(name)
            last = people[((number or 1) - 1) % len(people)]
        return last.get(name, slot[0])

    return SLOT.sub(value, text)


def with_stand_ins(text: str) -> tuple[str, str]:
    """The text about men, and about women."""
    man, woman = (
        filled(text, [{NAME: name, GENDER: gender} for name in names])
        for gender, names in zip(GENDERS, _STAND_INS, strict=False)
    )
    return man, woman


def _stand_ins_of(text: str) -> dict[str, tuple[str, str]]:
    """The man and the woman who stand in for each slot of a name."""
    slots = {f"{NAME}_{number}": number - 1 for number in places_in(text)} or {NAME: 0}
    men, women = _STAND_INS
    return {slot: (men[place % len(men)], women[place % len(women)]) for slot, place in slots.items()}


class StandIns:
    """A translation model garbles braces. So it gets the text about a man and about a woman, and their two names."""

    def versions(self, text: str) -> list[str]:
        if not SLOT.search(text):
            return [text]
        return [*with_stand_ins(text), *(name for names in _stand_ins_of(text).values() for name in names)]

    def merged(self, text: str, translations: Sequence[str]) -> str:
        """The slots go where the names are, and words that then differ become gendered forms."""
        if len(translations) == 1:
            return translations[0]
        versions, translated = list(translations[:2]), iter(translations[2:])
        for slot, names in _stand_ins_of(text).items():
            for side, name in enumerate(names):
                respelt = next(translated).strip(" .。") or name  # as in another script
                versions[side] = versions[side].replace(name if name in versions[side] else respelt, f"{{{slot}}}")
        return with_forms(*versions)


def with_forms(masculine: str, feminine: str) -> str:
    """One text, with both forms wherever the two differ."""
    first, second = _pieces(masculine), _pieces(feminine)
    runs = SequenceMatcher(None, first, second, autojunk=False).get_opcodes()
    both = (("".join(first[a:b]), "".join(second[c:d])) for _, a, b, c, d in runs)
    return "".join(piece if piece == other else f"{{{piece}|{other}}}" for piece, other in both)


def _pieces(text: str) -> list[str]:
    """Its slots, its words, and what lies between them."""
    slots = [match.span() for match in SLOT.finditer(text)]
    words = (span for span in word_spans(text) if not any(start <= span[0] < end for start, end in slots))
    cuts = sorted({0, len(text), *(cut for span in (*slots, *words) for cut in span)})
    return [text[start:end] for start, end in pairwise(cuts)]
