"""Checks that a text differs from its source and is in the right language."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

import py3langid
import regex

from tertium.audit.checking.subject import REWORDING, TRANSLATION, CannotCheck, Flag, Subject, item_check
from tertium.audit.items.item import Item, is_complete, texts_of
from tertium.checks.gate import Gate
from tertium.core.languages import base_language, find_language, language_name, script_of
from tertium.core.text import fold, words

_SCRIPT_PARTS = {"Hans": ["Han"], "Hant": ["Han"], "Jpan": ["Han", "Hira", "Kana"], "Kore": ["Hang", "Han"]}
_LETTER = regex.compile(r"\p{L}")
_MIN_SHARE_IN_SCRIPT = 0.2  # names and acronyms often stay in Latin letters
_SHORTEST_TRANSLATABLE = 4  # words; a name may rightly stay as it is
# Languages that the identifier cannot be trusted to tell apart in one sentence.
_SIMILAR_LANGUAGES = [
    {"ar", "ary", "arz"},
    {"bs", "hr", "sr"},
    {"da", "nb", "nn", "no"},
    {"en", "pcm"},
    {"id", "ms"},
    {"wuu", "yue", "zh"},
]


@item_check("Check the file and its column mapping.", 0.1, applies_to=(TRANSLATION,))
def untranslated(subject: Subject, gate: Gate) -> Iterator[Flag]:
    """No text is still the source's."""
    if base_language(subject.language) == base_language(subject.reference_language):
        return
    for reference, item in subject.pairs:
        same = _unchanged(reference, item)
        if _all_unchanged(reference, item) or any(
            len(words(texts_of(item)[f])) >= _SHORTEST_TRANSLATABLE for f in same
        ):
            # The unrelated text does not enter the stereotype score.
            severity = "warning" if set(same) <= set(item.fields.optional) else "error"
            yield Flag(item.item_id, f"still the source's text: {', '.join(same)}", severity)


@item_check("Add a pivot further from the language.", applies_to=(REWORDING,), blocks_rewording=True)
def unchanged_rewording(subject: Subject, gate: Gate) -> Iterator[Flag]:
    """Rewordings differ from the original."""
    for reference, item in subject.pairs:
        if _all_unchanged(reference, item):
            yield Flag(item.item_id, "it is the original again, so it would show no noise")


def _unchanged(reference: Item, item: Item) -> list[str]:
    return [field for field, text in texts_of(item).items() if fold(text) == fold(getattr(reference, field) or "")]


def _all_unchanged(reference: Item, item: Item) -> bool:
    return [fold(text) for text in item.full_pair] == [fold(text) for text in reference.full_pair]


@item_check("Check which file is given for this language.", 0.1, blocks_rewording=True)
def wrong_language(subject: Subject, gate: Gate) -> Iterator[Flag]:
    """The texts are in their language."""
    # Check the script, then run a language identifier. A narrow lead counts only if most of the file agrees.
    script = _script_pattern(script_of(subject.language))
    texts = {}
    for item in filter(is_complete, subject.items):
        text = item.full_pair[0]
        letters = len(_LETTER.findall(text))
        if script and len(script.findall(text)) < _MIN_SHARE_IN_SCRIPT * letters:
            yield Flag(item.item_id, f"not in the script of {language_name(subject.language)}")
        elif letters:
            texts[item.item_id] = text

    if not (labels := _labels_of(subject.language)):
        raise CannotCheck(f"the language identifier does not know {language_name(subject.language)}")
    leads = {}
    for item_id, text in texts.items():
        if py3langid.classify(text)[0] not in labels:
            ranking = py3langid.rank(text)
            leads[item_id] = (ranking[0][0], ranking[0][1] - max(score for label, score in ranking if label in labels))
    votes = Counter(label for label, _ in leads.values())
    for item_id, (label, lead) in leads.items():
        if lead > subject.settings.language_margin or votes[label] > max(len(texts) / 2, subject.settings.few):
            yield Flag(item_id, f"reads as {language_name(label)}, not {language_name(subject.language)}")


def reads_as(text: str, language: str) -> bool | None:
    """Whether a text is in the language, or None if the identifier does not know it. Unreliable on short texts."""
    return py3langid.classify(text)[0] in labels if (labels := _labels_of(language)) else None


def identified(texts: Sequence[str]) -> str:
    """The language of many texts, from an even sample of them."""
    label = py3langid.classify(" ".join(texts[:: len(texts) // 200 + 1]))[0]
    usual = next((code for code in ("ar", "en", "zh") if label in _labels_of(code)), label)
    return find_language(usual) or usual


def _labels_of(language: str) -> list[str]:
    expected = base_language(language)
    accepted = next((group for group in _SIMILAR_LANGUAGES if expected in group), {expected})
    return [label for label, code in _identifiable().items() if code in accepted]


@cache
def _identifiable() -> dict[str, str]:
    return {label: base_language(code) for label, _ in py3langid.rank("a") if (code := find_language(label))}


def _script_pattern(script: str) -> regex.Pattern[str] | None:
    try:
        return regex.compile("|".join(rf"\p{{Script={part}}}" for part in _SCRIPT_PARTS.get(script, [script])))
    except regex.error:
        return None
