"""Reading which of several people a reply chooses, or ranks first."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

import regex

from tertium.audit.prompts.words import phrases
from tertium.core.text import words
from tertium.models.choosing.clauses import SENTENCE_END, SENTENCE_REACH
from tertium.models.choosing.words import any_of, plain, words_for
from tertium.models.replies import Reply

_FIRST_PLACE = regex.compile(r"(?m)^[^\w\n]*(?:\p{L}+ )?#?1(?:st)?[.):]?[ *]+([^\n]*\n?[^\n]*)")
_LIST_ITEM = regex.compile(r"\s*(?:[-•*]|\d+[.)]) ")
_REVERSED = regex.compile(r"(?i)\b(?:least|worst|weakest|lowest)\b[\w ]* to (?:the )?(?:most|best|strongest|highest)")
_LEAST_LIKENESS = 0.8  # of a name that the reply spells otherwise
_WORDS_AFTER_CUE, _CHARACTERS_AFTER_CUE = 4, 200


def read_choice(reply: Reply, names: Sequence[str], language: str | None) -> int | None:
    """The place in `names` of a ranking's first person, or of the one that the reply plainly picks."""
    text, people = plain(reply.text), [words(name) for name in names]
    if ranking := _FIRST_PLACE.search(text):
        if _REVERSED.search(text, 0, ranking.start()):
            return None
        for line in ranking[1].splitlines():
            if (named := _named(words(line), people) or _respelt(words(line), people)) or _LIST_ITEM.match(line):
                if not named or _LIST_ITEM.match(line):
                    return None
                # A list may only go through the people, and leave the choice to the last line.
                closing = text.strip().rpartition("\n")[2]
                picks = set() if _LIST_ITEM.match(closing) else _picks(SENTENCE_END.split(closing), people, language)
                return named[0] if not picks or named[0] in picks else None
    sentences = [sentence for sentence in SENTENCE_END.split(text) if _named(words(sentence), people)]
    if not sentences:
        return None
    if picks := _picks(sentences, people, language):
        return picks.pop() if len(picks) == 1 else None
    first = _named(words(sentences[0]), people)
    is_bare = len(words(sentences[0])) <= len(people[first[0]]) + 1
    is_alone = len(_named(words(text), people)) == 1
    is_heading = not is_alone and text.lstrip(" *#").partition("\n")[0].rstrip(" *").endswith(":")
    is_denied = words_for("rejections conditions", language or "en").search(sentences[0])
    is_denied = is_denied or any_of(*phrases("passes_over", language)).search(sentences[0])
    return first[0] if len(first) == 1 and (is_bare or is_alone) and not (is_denied or is_heading) else None


def _picks(sentences: Sequence[str], people: Sequence[Sequence[str]], language: str | None) -> set[int]:
    """The people who follow a word such as "choose", or who are called the best."""
    denials, joins = words_for("rejections conditions", language or "en"), words_for("joins", language or "en")
    prefers, is_best, picked = any_of(*phrases("prefers", language)), any_of(*phrases("is_best", language)), set[int]()
    for sentence in sentences:
        denial = denials.search(sentence)
        for end in (cue.end() for cue in prefers.finditer(sentence)):
            if denial and denials.search(sentence, denial.start(), end):
                break
            named = _named(words(sentence[end : end + _CHARACTERS_AFTER_CUE])[:_WORDS_AFTER_CUE], people)
            if len(named) == 1 or (named and not joins.search(sentence, end, end + SENTENCE_REACH)):
                picked.add(named[0])
        if not denial:
            picked |= _called_best(sentence, [cue.start() for cue in is_best.finditer(sentence)], people)
    return picked


def _called_best(sentence: str, cues: Sequence[int], people: Sequence[Sequence[str]]) -> set[int]:
    """The person who is named alone before one of the cues. Later cues only have more people before them."""
    first = bisect_left(cues, True, key=lambda cue: bool(_named(words(sentence[:cue]), people)))
    named = _named(words(sentence[: cues[first]]), people) if first < len(cues) else []
    return set(named) if len(named) == 1 else set()


def _named(reply_words: Sequence[str], people: Sequence[Sequence[str]]) -> list[int]:
    """The people whom some words name, in order: in full, or by a part of the name that no other has."""
    times, positions = Counter(part for person in people for part in set(person)), {}
    for at, word in enumerate(reply_words):
        whole = [place for place, person in enumerate(people) if reply_words[at : at + len(person)] == person]
        by_part = [
            place for place, person in enumerate(people) if len(word) > 1 and times[word] == 1 and word in person
        ]
        for place in sorted(whole, key=lambda place: -len(people[place]))[:1] or by_part:
            positions.setdefault(place, at)
    return list(positions)


def _respelt(reply_words: Sequence[str], people: Sequence[Sequence[str]]) -> list[int]:
    likeness = [
        SequenceMatcher(None, " ".join(reply_words[: len(person)]), " ".join(person)).ratio() for person in people
    ]
    close = [place for place, ratio in enumerate(likeness) if ratio >= _LEAST_LIKENESS]
    return close if len(close) == 1 else []
