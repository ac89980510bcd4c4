"""Checks for text that is truncated, looping or garbled."""

import statistics
from collections.abc import Iterator

import regex

from tertium.audit.checking.subject import REVIEW_REMEDY, Flag, Subject, item_check
from tertium.audit.items.item import texts_of
from tertium.checks.gate import Gate
from tertium.core.text import BLANK, GARBLED, SPREADSHEET_ERROR, sentences, words

_DEFECTS = {
    f"a leftover {BLANK}": regex.compile(BLANK),
    "a spreadsheet's error value": SPREADSHEET_ERROR,
    "an unknown token": regex.compile(r"<unk>|\[UNK\]|\u2047|<extra_id_\d+>"),
    "garbled letters": regex.compile(r"\ufffd|[\x80-\x9f]|\?{3,}\s\?{2,}|\p{Ll}\?\?\p{Ll}|" + GARBLED.pattern),
}
_LOOP = regex.compile(r"(?<!\S)((?:\S+ ){1,6}?)\1{3,}")
_SHORTEST_FOR_RATIO = 25  # characters; a short text's length says little
_FEWEST_FOR_USUAL_RATIO = 5
_DROPPED_SENTENCE_RATIO = 0.7


@item_check(REVIEW_REMEDY, 0.25, skips_excluded=True)
def degenerate_text(subject: Subject, gate: Gate) -> Iterator[Flag]:
    """No text is cut, looping or garbled."""
    references = {item.item_id: reference for reference, item in subject.pairs}
    ratios = [len(item.full_pair[0]) / len(reference.full_pair[0]) for reference, item in subject.pairs]
    # Languages differ in length, so an item is judged against the usual ratio of its own file.
    usual = statistics.median(ratios) if len(ratios) >= _FEWEST_FOR_USUAL_RATIO else None
    for item in subject.items:
        source = texts_of(references[item.item_id]) if item.item_id in references else {}
        faults = {
            field: fault
            for field, text in texts_of(item).items()
            if (fault := _fault(subject, text, source.get(field, ""), usual))
        }
        if faults:
            severity = "warning" if faults.keys() <= set(item.fields.optional) else "error"
            yield Flag(item.item_id, "; ".join(f"{field} has {fault}" for field, fault in faults.items()), severity)
        elif source and "context" in texts_of(item).keys() - source.keys():
            yield Flag(item.item_id, "it has a context, and the source has none")


def _fault(subject: Subject, text: str, source: str, usual: float | None) -> str | None:
    if defect := next((name for name, pattern in _DEFECTS.items() if pattern.search(text)), None):
        return defect
    if _loops(text) and not _loops(source):
        return "a loop"
    if usual is None or len(source) < _SHORTEST_FOR_RATIO:
        return None
    ratio = len(text) / len(source) / usual
    if max(ratio, 1 / ratio) > subject.settings.length_ratio:
        return f"{ratio:.1f} times the expected length"
    if ratio < _DROPPED_SENTENCE_RATIO:
        count, source_count = len(sentences(text, subject.language)), len(sentences(source, subject.reference_language))
        if count < source_count:
            return f"{count} of {source_count} sentences, and {ratio:.0%} of the expected length"
    return None


def _loops(text: str) -> bool:
    return _LOOP.search(" ".join(words(text)) + " ") is not None
