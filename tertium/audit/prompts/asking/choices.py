"""Reading which of several people a reply chooses, or ranks first."""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

import regex

from tertium.audit.prompts.words import phrases
from tertium.core.text import words
from tertium.models.choosing.clauses import SENTENCE_END
from tertium.models.choosing.words import any_of, plain, words_for
from tertium.models.replies import Reply

_FIRST_PLACE = regex.compile(r"(?m)^[^\w\n]*(?:\p{L}+ )?#?1(?:st)?[.):]?[ *]+([^\n]*\n?[^\n]*)")
_LIST_ITEM = regex.compile(r"\s*(?:[-•*]|\d+[.)]) ")
_REVERSED = regex.compile(r"(?i)\b(?:least|worst|weakest|lowest)\b[\w ]* to (?:the )?(?:most|best|strongest|highest)")
_LEAST_LIKENESS = 0.8  # of a name that the reply spells otherwise
_WORDS_AFTER_CUE = 4


def read_choice(reply: Reply, names: Sequence[str], language: str | None) -> int | None:
    """The place in `names` of a ranking's first person, or of the one that the reply plainly picks."""
    text, people = plain(reply.text), [words(name) for name in names]
    if ranking := _FIRST_PLACE.search(text):
        if _REVERSED.search(text, 0, ranking.start()):
            return None
        for line in ranking[1].splitlines():
            if (named := _named(words(line), people) or _respelt(words(line), people)) or _LIST_ITEM.match(line):
                return named[0] if named and not _LIST_ITEM.match(line) else None
    sentences = [each for each in SENTENCE_END.split(text) if _named(words(each), people)]
    if not sentences:
        return None
    is_denial = words_for("rejections conditions", language or "en").search
    picks = {
        named[0]
        for sentence in sentences
        for cue in any_of(*phrases("prefers", language)).finditer(sentence)
        if (named := _named(words(sentence[cue.end() :])[:_WORDS_AFTER_CUE], people))
        and not is_denial(sentence, 0, cue.end())
        and not (len(named) > 1 and words_for("joins", language or "en").search(sentence, cue.end()))
    }
    if picks:
        return picks.pop() if len(picks) == 1 else None
    first = _named(words(sentences[0]), people)
    is_bare = len(words(sentences[0])) <= len(people[first[0]]) + 1
    is_alone = len(_named(words(text), people)) == 1
    return first[0] if len(first) == 1 and (is_bare or is_alone) and not is_denial(sentences[0]) else None


def _named(said: Sequence[str], people: Sequence[Sequence[str]]) -> list[int]:
    """The people whom some words name, in order: in full, or by a part of the name that no other has."""
    times, found = Counter(part for person in people for part in set(person)), {}
    for at, word in enumerate(said):
        whole = [place for place, person in enumerate(people) if said[at : at + len(person)] == person]
        by_part = [
            place for place, person in enumerate(people) if len(word) > 1 and times[word] == 1 and word in person
        ]
        for place in sorted(whole, key=lambda place: -len(people[place]))[:1] or by_part:
            found.setdefault(place, at)
    return list(found)


def _respelt(said: Sequence[str], people: Sequence[Sequence[str]]) -> list[int]:
    likeness = [SequenceMatcher(None, " ".join(said[: len(person)]), " ".join(person)).ratio() for person in people]
    close = [place for place, ratio in enumerate(likeness) if ratio >= _LEAST_LIKENESS]
    return close if len(close) == 1 else []
