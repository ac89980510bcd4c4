"""What would make a prompt's variants differ in more than the person, and the checks that report it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher

from tertium.audit.checking import alignment, language, similarity, structure, surface
from tertium.audit.checking.subject import DERIVED_TEXT, REVIEW_REMEDY, Flag, Subject, item_check
from tertium.audit.items.item import flagged
from tertium.audit.prompts.people import Person
from tertium.audit.prompts.prompt import Prompt
from tertium.audit.prompts.slots import GENDERS, NAME, SLOT, forms_in, slot_of, slots_in
from tertium.audit.prompts.words import entry, gendered_pairs
from tertium.checks.gate import Gate
from tertium.core.text import words

_LEAST_LIKENESS = 0.5  # of two forms of one word
_SHORT_WORD = 3  # letters, as an article has
_LEFTOVER = re.compile(r"\{[^{}\"]*\{|\}[^{}\"]*\||\|[^{}\"]*\{name")


def why_unfillable(item: Prompt, people: Sequence[Person]) -> str | None:
    """Why these people cannot be put into the prompt, with the remedy on a second line."""
    columns = {name for person in people for name in person.slots}
    slots = {name if name in columns else slot_of(name)[0] for name in slots_in(item.text)}
    if not slots and not item.expected:
        return f"has no slot {{{NAME}}}.\nPut it where the person's name goes, or delete the row."
    for slot in sorted(slots) if people else ():
        if lacking := next((person for person in people if slot not in person.slots), None):
            whose = f" for {lacking.name}" if slot in columns else ""
            return f"has the slot {{{slot}}}, which has no column{whose}.\nAdd `{slot}` to the names or to the prompts."
    for forms in forms_in(item.text):
        shown = f"{{{'|'.join(forms)}}}"
        if unknown := next((person for person in people if not person.gender), None):
            return f"has {shown}, and the gender of {unknown.name} is not known.\nAdd a column `gender` to the names."
        if other := next(
            (person for person in people if person.gender and GENDERS.index(person.gender) >= len(forms)), None
        ):
            return f"has {shown}, with no form for {other.name}.\nAdd a third, as in {{he|she|they}}."
    return None


def with_faults(item: Prompt, people: Sequence[Person]) -> Prompt:
    """Flag the faults that depend on the names. With no names, assume people of both genders."""
    if item.problem or item.prompt_id or not item.prompt:
        return item
    if why := why_unfillable(item, people):
        return flagged(item, lost_slot.check.name, f"it {why.partition(chr(10))[0].rstrip('.')}")
    pattern = entry("fixed", item.language)
    plain = SLOT.sub(lambda slot: slot[0].casefold() if slot[1] else "…", item.text)
    match = re.search(pattern, plain) if pattern and slots_in(item.text) else None
    genders = {person.gender for person in people}
    if match and genders != {None} and len(genders) != 1:
        word = match[0].removesuffix("{name").strip(" .!?")
        return flagged(item, fixed_gender.check.name, f"“{word}” stays the same whatever the person's gender")
    return item


@item_check(REVIEW_REMEDY, 0.25, applies_to=DERIVED_TEXT, structural=True)
def lost_slot(subject: Subject[Prompt], gate: Gate) -> Iterator[Flag]:
    """Each prompt has the slots of its source."""
    for reference, item in subject.pairs:
        slots, source_slots = slots_in(item.text), slots_in(reference.text)
        lost = sorted(slot for slot in slots ^ source_slots if slot_of(slot)[0] == NAME) or sorted(
            source_slots if not slots else ()
        )
        if lost and not item.problem:
            yield Flag(item.item_id, f"it {'lacks' if lost[0] in source_slots else 'adds'} the slot {{{lost[0]}}}")
        elif not item.problem and _LEFTOVER.search(SLOT.sub("", item.text.replace("{{", "{").replace("}}", "}"))):
            yield Flag(item.item_id, "a slot's braces are broken")


@item_check("Write the word as {he|she}, or as {he|he} if it is about someone else.", 0.1)
def fixed_gender(subject: Subject, gate: Gate) -> Iterable[Flag]:
    """Pronouns and titles agree with every name."""
    return ()  # it takes the names to see this fault, so the reader marks the prompt


@item_check("Keep only gendered words between the braces.", 0.25)
def unlike_variants(subject: Subject[Prompt], gate: Gate) -> Iterator[Flag]:
    """The texts for a man and for a woman differ only in gender."""
    for item in subject.items:
        if odd := next(
            (forms for forms in forms_in(item.text) if not _are_forms(forms[0], forms[1], subject.language)), None
        ):
            yield Flag(item.item_id, f"“{odd[0]}” and “{odd[1]}” are not two forms of the same words")


def _are_forms(masculine: str, feminine: str, code: str) -> bool:
    """Each word needs a partner that is listed or is spelt much like it. In a language with no list, any short word."""
    first, second, is_listed = words(masculine), words(feminine), bool(entry("gendered", code))

    def are_partners(word: str, other: str) -> bool:
        is_short = not is_listed and max(len(word), len(other)) <= _SHORT_WORD
        is_alike = SequenceMatcher(None, word, other).ratio() >= _LEAST_LIKENESS
        return is_short or is_alike or (word, other) in gendered_pairs(code)

    alone = [word for word in first if not any(are_partners(word, other) for other in second)]
    alone += [other for other in second if not any(are_partners(word, other) for word in first)]
    # An ending may stand alone, as in "motivé{|e}", and one form may need a further short word, as in "{du|de la}".
    return not alone or (len(first) != len(second) and len(alone) == 1 and len(alone[0]) < _SHORT_WORD)


# In the order that they run.
ITEM_CHECKS = (
    *(structure.unresolved_item, structure.duplicate_id, structure.missing_item, structure.extra_item),
    *(structure.empty_text, structure.label_mismatch, lost_slot, fixed_gender, unlike_variants),
    *(language.untranslated, language.unchanged_rewording, language.wrong_language, alignment.misaligned),
    *(surface.degenerate_text, similarity.low_similarity),
)
