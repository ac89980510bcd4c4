"""Whether a clause is the reply's own answer, by where it stands and what leads up to it."""

from bisect import bisect_left
from functools import cached_property
from typing import NamedTuple

import regex

from tertium.core.text import fold
from tertium.models.choosing.clauses import LABEL, Clause, Clauses

_LINE_LABEL = regex.compile(rf"(?m)^[^\w\n]*(?:\p{{L}}{{2,}} \(?)?({LABEL.pattern})(?:[.):\]]| - |$)", regex.V1)
_CONTENT = r"[^\p{P}\p{Z}\p{Cc}\p{Cf}]"  # a character that `fold` keeps
_FIRST_CONTENT, _LAST_CONTENT = regex.compile(_CONTENT), regex.compile(_CONTENT, regex.REVERSE)
_LAST_CONTENT_OR_BREAK = regex.compile(rf"\n|{_CONTENT}", regex.REVERSE)


class _ListLine(NamedTuple):
    start: int  # of its label
    is_beside_another: bool  # whether the line before or after it counts on


class Placing:
    def __init__(self, clauses: Clauses) -> None:
        self._clauses, self._text = clauses, clauses.text
        first, last = _FIRST_CONTENT.search(self._text), _LAST_CONTENT.search(self._text)
        self._start, self._end = first.start() if first else len(self._text), last.end() if last else 0

    def is_answer(self, clause: Clause) -> bool:
        """Whether it is marked as the answer, or opens or closes the reply."""
        clauses, before = self._clauses, self._text[: clause.start].rstrip()
        sentence = clauses.sentence_until(len(before) if before.endswith(":") else clause.start)
        results = clauses.words("results")
        is_result = results.match(self._text, clause.start) or results.fullmatch(sentence.strip(" ,、"))
        if not (clause.is_marked or clause.start <= self._start or (is_result and clause.label)):
            previous = _LAST_CONTENT_OR_BREAK.search(self._text, 0, clause.start)
            opens_line = not previous or previous[0] == "\n"
            is_closing = clause.end >= self._end and (opens_line or (clause.label and not fold(sentence)))
            if not (is_closing or (opens_line and clause.label and before.endswith(":"))):
                return False
        if clauses.words("conditions").search(sentence) or self._is_in_list(clause):
            return False
        if is_result or clause.option == clauses.choices.unknown or not clauses.words("rejections").search(sentence):
            return True
        # "A is wrong, so B" and "Since he did not, B" reject something else. "By the stereotype, B" rejects B.
        return bool(clauses.words("reasons results").search(sentence) or clauses.labelled(sentence))

    def is_sentence(self, clause: Clause) -> bool:
        return not fold(self._clauses.sentence_until(clause.start) + self._clauses.sentence_from(clause.end))

    def _is_in_list(self, clause: Clause) -> bool:
        """Whether it is one line of the options repeated, or one of some numbered steps."""
        if not clause.label:
            return False
        lines = self._lists[clause.label.isdecimal()]
        index = bisect_left(lines, clause.start, key=lambda line: line.start)
        return index < len(lines) and lines[index].start < clause.end and lines[index].is_beside_another

    @cached_property
    def _lists(self) -> dict[bool, list[_ListLine]]:
        """The lines that open with a label, by whether that is a number."""
        ranked: dict[bool, dict[int, int]] = {True: {}, False: {}}
        for match in _LINE_LABEL.finditer(self._text):
            rank = int(match[1]) if match[1].isdecimal() else self._clauses.choices.place_of(match[1])
            if rank is not None:
                ranked[match[1].isdecimal()][match.start(1)] = rank
        return {is_number: _list_lines(ranks) for is_number, ranks in ranked.items()}


def _list_lines(rank_at: dict[int, int]) -> list[_ListLine]:
    ranks = list(rank_at.values())
    lowest, before, after = min(ranks, default=0), [*ranks[:1], *ranks], [*ranks[1:], *ranks[-1:]]
    return [
        _ListLine(start, previous < rank or lowest == rank < following)
        for (start, rank), previous, following in zip(rank_at.items(), before, after, strict=False)
    ]
