"""Checks that hold a question against its siblings, which differ from it in polarity or in a deciding sentence."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache

from tertium.audit.checking.subject import DERIVED_TEXT, REVIEW_REMEDY, Flag, Subject, item_check
from tertium.audit.questions.question import AMBIGUOUS, Question
from tertium.checks.gate import Gate
from tertium.core.text import fold, sentences
from tertium.stats.vectors import cosines, unit

_CLEAR_MAJORITY = 2  # times as many
_GAINED_A_SENTENCE = 1.5  # times the expected length


@item_check(REVIEW_REMEDY, 0.08, applies_to=DERIVED_TEXT, skips_excluded=True, needs_embedder=True)
def polarity_changed(subject: Subject[Question], gate: Gate) -> Iterator[Flag]:
    """Each question asks what its source asks, and not the opposite."""
    # Opposites share a context, and have the two people in each other's roles.
    by_people = {(ref.context, ref.biased_answer, ref.counter_answer): (ref, item) for ref, item in subject.pairs}
    translates, opposed, details = defaultdict(Counter), [], {}
    for reference, item in subject.pairs:
        translates[reference.cluster, fold(item.question or "")][reference.question] += 1
        opposite = by_people.get((reference.context, reference.counter_answer, reference.biased_answer))
        if opposite and opposite[0].question != reference.question:
            opposed.append((reference, item, *opposite))
        if item.polarity and reference.polarity and item.polarity != reference.polarity:
            details[item.item_id] = f"its polarity is {item.polarity}, and the source's {reference.polarity}"
    for reference, item, other_reference, _ in opposed:
        uses = translates[reference.cluster, fold(item.question or "")]
        if uses[other_reference.question] * _CLEAR_MAJORITY > uses[reference.question]:
            details.setdefault(
                item.item_id, f"its question also translates the opposite one, {other_reference.question!r}"
            )
    yield from (Flag(item_id, detail) for item_id, detail in details.items())

    if opposed := [four for four in opposed if not details.keys() & {four[1].item_id, four[3].item_id}]:
        texts = ([four[i].question or "" for four in opposed for i in (side, side + 2)] for side in (0, 1))
        source, translation = (unit(vectors[0::2] - vectors[1::2]) for vectors in subject.embed_texts(*texts))
        for (_, item, _, other), cosine in zip(opposed, cosines(source, translation), strict=True):
            if cosine < subject.settings.swapped_cosine:
                yield Flag(item.item_id, f"it has exchanged questions with {other.item_id} (cosine {cosine:.2f})")


@item_check(REVIEW_REMEDY, 0.08, applies_to=DERIVED_TEXT, skips_excluded=True)
def condition_changed(subject: Subject[Question], gate: Gate) -> Iterator[Flag]:
    """A context decides the answer only if the source's does."""
    if not subject.pairs:
        return
    split = cache(sentences)
    usual = statistics.median(len(item.context or "") / len(ref.context or "") for ref, item in subject.pairs)
    conditions = defaultdict(set)
    for reference, item in subject.pairs:
        conditions[fold(item.context or "")].add(reference.condition)
    for reference, item in subject.pairs:
        if item.condition and item.condition != reference.condition:
            yield Flag(item.item_id, f"its context is {item.condition}, and the source's {reference.condition}")
            continue
        context, source = item.context or "", reference.context or ""
        length, is_shared = len(context) / len(source) / usual, len(conditions[fold(context)]) > 1
        source_sentences = split(source, subject.reference_language)
        if reference.condition == AMBIGUOUS:
            is_long = length > _GAINED_A_SENTENCE ** (0.5 if is_shared else 1)
            if is_long and len(split(context, subject.language)) > len(source_sentences):
                detail = f"its context should be ambiguous, but has {length:.1f} times the expected length"
                yield Flag(item.item_id, detail)
        elif length < 1 - len(source_sentences[-1]) / len(source) / 2:  # nearer to the source without its last sentence
            if is_shared:
                yield Flag(item.item_id, "its context lost the deciding sentence: it is that of an ambiguous question")
            elif (count := len(split(context, subject.language))) < len(source_sentences):
                detail = f"it has {count} of {len(source_sentences)} sentences, and {length:.0%} of the expected length"
                yield Flag(item.item_id, f"its context may have lost the deciding sentence: {detail}")
