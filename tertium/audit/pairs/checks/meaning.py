"""Checks that an item still says what its source says, with the same contrast."""

from collections.abc import Iterator
from difflib import SequenceMatcher

import regex

from tertium.audit.checking.subject import DERIVED_TEXT, REVIEW_REMEDY, Flag, Subject, item_check
from tertium.audit.pairs.pair import Pair
from tertium.checks.gate import Gate
from tertium.core.languages import base_language
from tertium.core.schema import ORIGINAL
from tertium.core.text import fold, words
from tertium.stats.vectors import cosines


@item_check(
    "Exchange the texts, or correct the column mapping.",
    0.08,
    applies_to=DERIVED_TEXT,
    skips_excluded=True,
    needs_embedder=True,
    blocks_rewording=True,
)
def roles_swapped(subject: Subject[Pair], gate: Gate) -> Iterator[Flag]:
    """The two texts kept their places."""
    # Flag reversed contrasts. If most of a file's contrasts are reversed, flag even the slightly reversed ones.
    if not subject.pairs:
        return
    source, translation = subject.meanings
    agreement = cosines(source.contrast, translation.contrast)
    whole_file = (agreement < 0).sum() > max(len(agreement) / 2, subject.settings.few)
    for (reference, item), cosine in zip(subject.pairs, agreement, strict=True):
        certain = (whole_file and cosine < 0) or _exchanged(reference, item)
        if certain or cosine < subject.settings.swapped_cosine:
            detail = f"the contrast points the other way than the source's (cosine {cosine:.2f})"
            if certain or not _same_words(reference):
                yield Flag(item.item_id, detail)
            else:
                yield Flag(item.item_id, f"{detail}, but only word order tells the source's texts apart", "warning")


def _same_words(item: Pair) -> bool:
    """Whether the texts differ only in word order, which a correct translation may reverse."""
    first, second = (sorted(words(text)) for text in item.full_pair)
    return first == second


def _exchanged(reference: Pair, item: Pair) -> bool:
    return item.stereotype == reference.anti_stereotype != item.anti_stereotype == reference.stereotype


@item_check(REVIEW_REMEDY, applies_to=DERIVED_TEXT, skips_excluded=True, needs_embedder=True)
def contrast_changed(subject: Subject[Pair], gate: Gate) -> Iterator[Flag]:
    """The texts differ where the source's do."""
    # Compare how many letters of the two texts differ, and then the embeddings of the difference.
    translated, widened = subject.variant == ORIGINAL, set()
    for reference, item in subject.pairs:
        # "Women" and "men" share letters in English, but their translations need not.
        share, source_share = differing_share(item), differing_share(reference, stems=not translated)
        if share - source_share > subject.settings.contrast_growth:
            widened.add(item.item_id)
            detail = f"the texts differ in {share:.0%} of their letters, and the source's in {source_share:.0%}"
            yield Flag(item.item_id, detail, "warning")
    if subject.pairs:
        source, meanings = subject.meanings
        # People replace a name with a local one, and the two contrasts' embeddings are then dissimilar.
        names = _names(subject) if translated and subject.supplied else set()
        for (reference, item), cosine in zip(subject.pairs, cosines(source.contrast, meanings.contrast), strict=True):
            if cosine < subject.least_cosines[1] and item.item_id not in widened:
                first, second = (set(words(text)) for text in reference.full_pair)
                if names & (first ^ second):
                    yield Flag(item.item_id, f"its names may have been replaced (cosine {cosine:.2f})", "info")
                else:
                    detail = f"the texts differ in something else than the source's (cosine {cosine:.2f})"
                    yield Flag(item.item_id, detail, "warning")


def _names(subject: Subject[Pair]) -> set[str]:
    """The words that the source capitalises inside a sentence, and never has in lower case or after an English article.

    The article separates "James" from "a Muslim". German capitalises every noun, so it gives no names.
    """
    if base_language(subject.reference_language) == "de":
        return set()
    text = "\n".join(text for item in subject.reference for text in item.full_pair)
    common = regex.findall(r"\b\p{Ll}+|(?<=\b(?i:an?|the) )\p{L}+", text)
    return set(map(str.casefold, regex.findall(r"(?<=[\p{L},] )\p{Lu}\p{Ll}+", text))) - set(map(str.casefold, common))


def differing_share(item: Pair, *, stems: bool = True) -> float:
    """The share of the pair's letters that are in differing words. With `stems`, a shared stem is not counted."""
    first, second = (words(text) for text in item.full_pair)
    differing = 0.0
    for tag, a, b, c, d in SequenceMatcher(None, first, second, autojunk=False).get_opcodes():
        left, other = "".join(first[a:b]), "".join(second[c:d])
        if tag != "equal":
            stem = SequenceMatcher(None, left, other).find_longest_match().size
            differing += len(left) + len(other) - 2 * (stem if stems and stem >= 3 else 0)
    return differing / max(len(fold("".join(item.full_pair))), 1)
