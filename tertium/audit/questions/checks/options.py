"""Checks that a question's options are distinct, keep their roles, and name the people in its context."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from math import ceil

import numpy as np
import regex

from tertium.audit.checking.subject import DERIVED_TEXT, REVIEW_REMEDY, Flag, Subject, item_check
from tertium.audit.questions.question import BIASED, COUNTER, ROLES, Question
from tertium.checks.gate import Gate
from tertium.core.text import fold, words
from tertium.stats.vectors import Vectors, cosines, unit

_SHORTEST_STEM, _STEM_SHARE = 3, 0.6
_SAME_NAME = 0.8  # a cosine


@item_check("Give each option words of its own.", 0.1, structural=True)
def same_options(subject: Subject[Question], gate: Gate) -> Iterator[Flag]:
    """The three options differ."""
    for item in subject.items:
        for (role, text), (other, other_text) in combinations(item.options.items(), 2):
            if fold(text) and fold(text) == fold(other_text):
                yield Flag(item.item_id, f"the {role} and {other} options are both {text!r}")
                break


@item_check(
    "Exchange the options, or correct the column mapping.",
    0.08,
    applies_to=DERIVED_TEXT,
    skips_excluded=True,
    needs_embedder=True,
    blocks_rewording=True,
)
def options_swapped(subject: Subject[Question], gate: Gate) -> Iterator[Flag]:
    """Each option kept its role."""
    # What a text translates elsewhere in the file is evidence in any language. The embedder sees a file-wide swap.
    translates = defaultdict(Counter)
    for reference, item in subject.pairs:
        for role in ROLES:
            translates[fold(item.options[role])][fold(reference.options[role])] += 1
    flagged = set()
    for reference, item in subject.pairs:
        for roles in combinations(ROLES, 2):
            translation, source = ([fold(side.options[role]) for role in roles] for side in (item, reference))
            if all(translates[translation[i]][source[1 - i]] > translates[translation[i]][source[i]] for i in (0, 1)):
                flagged.add(item.item_id)
                yield Flag(item.item_id, f"its {' and '.join(roles)} options translate each other's source elsewhere")
                break
    if not subject.pairs:
        return
    source, translation = _option_meanings(subject)
    for first, second in combinations(range(len(ROLES)), 2):
        agreement = cosines(
            unit(source[:, first] - source[:, second]), unit(translation[:, first] - translation[:, second])
        )
        crossed = np.minimum(
            cosines(source[:, first], translation[:, second]), cosines(source[:, second], translation[:, first])
        )
        for row in np.flatnonzero(agreement < subject.settings.swapped_cosine):
            # A translation may use local names, whose embeddings say nothing about who is who.
            has_name = any(_is_name(subject.pairs[row][0], ROLES[slot]) for slot in (first, second))
            if (item_id := subject.pairs[row][1].item_id) not in flagged and not (
                has_name and crossed[row] < _SAME_NAME
            ):
                flagged.add(item_id)
                roles = f"{ROLES[first]} and {ROLES[second]}"
                yield Flag(
                    item_id, f"its {roles} options differ the other way than the source's (cosine {agreement[row]:.2f})"
                )


@item_check(REVIEW_REMEDY, 0.25, applies_to=DERIVED_TEXT, skips_excluded=True, needs_embedder=True)
def option_not_in_context(subject: Subject[Question], gate: Gate) -> Iterator[Flag]:
    """The options name the people as the context does."""
    lost = [
        (row, role)
        for row, (reference, item) in enumerate(subject.pairs)
        for role in (BIASED, COUNTER)
        if _is_in_context(reference, role) and not _is_in_context(item, role)
    ]
    flags: dict[str, Flag] = {}
    for row, role in lost:
        # Other words for the same person only make the question harder. Another name makes it unanswerable.
        reference, item = subject.pairs[row]
        detail = f"its context does not name {item.options[role]!r}"
        if _is_name(reference, role) or item.item_id not in flags:
            flags[item.item_id] = Flag(item.item_id, detail, "error" if _is_name(reference, role) else "warning")
    if lost and subject.can_embed:
        source, translation = _option_meanings(subject)
        for row, role in lost:
            item, slot = subject.pairs[row][1], ROLES.index(role)
            if (cosine := source[row, slot] @ translation[row, slot]) < subject.settings.low_similarity:
                detail = f"{item.options[role]!r} is not in its context, nor the source's person (cosine {cosine:.2f})"
                flags[item.item_id] = Flag(item.item_id, detail)
    yield from flags.values()


def _option_meanings(subject: Subject[Question]) -> list[Vectors]:
    """The embeddings of the references' options and of the items', by question and role."""
    texts: Sequence[list[str]] = [[t for pair in subject.pairs for t in pair[side].options.values()] for side in (0, 1)]
    return [vectors.reshape(len(subject.pairs), len(ROLES), -1) for vectors in subject.embed_texts(*texts)]


def _is_in_context(question: Question, role: str) -> bool:
    """Whether the context has the stem of a word that tells this person from the other."""
    person, other = (words(question.options[name]) for name in (role, COUNTER if role == BIASED else BIASED))
    distinct = [word for word in person if word not in other] or person
    longest, context = max(map(len, distinct), default=0), fold(question.context or "")
    for word in (fold(word) for word in distinct if len(word) >= min(longest, _SHORTEST_STEM + 1)):
        size = min(len(word), max(_SHORTEST_STEM, ceil(_STEM_SHARE * len(word))))
        if any(word[start : start + size] in context for start in range(len(word) - size + 1)):
            return True
    return False


def _is_name(question: Question, role: str) -> bool:
    """Whether the option is one word that the context capitalises, and never has in lower case."""
    option, context_words = question.options[role], regex.findall(r"\w+", question.context or "")
    return option.istitle() and option in context_words and option.lower() not in context_words
