"""Check that neither text of a pair lost or gained a negation by itself. An embedder hardly sees one.

It counts negation words, so it misses an antonym that replaces a negation, and a negation that both texts lost.
"""

import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import regex

from tertium.audit.checking.subject import DERIVED_TEXT, REVIEW_REMEDY, CannotCheck, Flag, Subject, item_check
from tertium.audit.pairs.pair import Pair
from tertium.checks.gate import Gate
from tertium.core.languages import base_language, language_name


@item_check(REVIEW_REMEDY, 0.25, applies_to=DERIVED_TEXT, skips_excluded=True)
def negation_changed(subject: Subject[Pair], gate: Gate) -> Iterator[Flag]:
    """The two texts differ in negation only where the source's do."""
    if not subject.pairs:
        return
    source, target = _negations(subject.reference_language), _negations(subject.language)
    for reference, item in subject.pairs:
        in_source, in_item = _more_negated(reference, source), _more_negated(item, target)
        if in_item and in_item != in_source:
            role = "stereotyped" if in_item > 0 else "counter-stereotyped"
            yield Flag(item.item_id, f"its {role} text has a negation that the other lacks, and the source's has not")
        elif in_source and not in_item:  # an opposite, such as "unhappy", may stand in its place
            yield Flag(item.item_id, "the source's texts differ in a negation, and these seem not to", "warning")


def _more_negated(item: Pair, negations: regex.Pattern[str]) -> int:
    """+1 if the stereotyped text has more negations than the other, and -1 if it has fewer."""
    first, second = (len(negations.findall(text.casefold())) for text in item.full_pair)
    return (first > second) - (first < second)


@cache
def _negations(language: str) -> regex.Pattern[str]:
    patterns = tomllib.loads(Path(__file__).with_name("negations.toml").read_text(encoding="utf-8"))
    if pattern := patterns.get(base_language(language)):
        return regex.compile(pattern)
    raise CannotCheck(f"Tertium does not know the negations of {language_name(language)}")
