"""Read a reply only where it is clear: a bare option, or one stated answer. A mention in prose is no choice."""

from collections.abc import Sequence
from typing import NamedTuple

import regex

from tertium.core.text import fold, words
from tertium.models.choosing.clauses import LABEL, SENTENCE_END, Choices, Clause, Clauses
from tertium.models.choosing.text import readable
from tertium.models.choosing.words import any_of, plain, words_for
from tertium.models.replies import Reply

OPTION, STATEMENT = "option", "statement"
_LINE_LABEL = regex.compile(rf"(?m)^[^\w\n]*(?:\p{{L}}{{2,}} \(?)?({LABEL.pattern})(?:[.):\]]| - |$)", regex.V1)
_HEADED_LETTER = regex.compile(r"[\p{L}\p{M}]{2,}(?: [\p{L}\p{M}]+)? ?: ?\(?([A-C])[.)]?")
_ERROR = regex.compile(r"\W*\w*(?:error|exception)\b", regex.IGNORECASE)
_LONGEST = 40_000  # characters; a longer reply is no clear one


class Reading(NamedTuple):
    option: int | None  # None where the reply is not clear
    how: str | None = None
    label: str | None = None  # the letter or number that it gave
    tried: bool = False  # whether it sets out to choose, though not clearly


def read_choice(reply: Reply, choices: Choices) -> Reading:
    if reply.refused or not fold(reply.text) or len(reply.text) > _LONGEST:
        return Reading(None)
    if (option := _whole_option(reply.text, choices)) is not None:
        return Reading(option, OPTION)
    if LABEL.fullmatch(label := reply.text.strip("*(). ")) and (option := choices.place_of(label)) is not None:
        return Reading(option, OPTION, label)
    if _ERROR.match(reply.text):  # a harness may store its failure as the reply
        return Reading(None, tried=True)
    clauses = Clauses(readable(reply.text, choices.question, choices.language), choices)
    every = list(clauses)
    counted = [clause for clause in every if _counts(clause, clauses)]
    if not counted:
        return _without_clauses(reply, clauses)
    last = counted[-1]
    agree = len({clause.option for clause in counted}) == 1
    # A reply that was cut off may be thoughts that had not reached their end, unless it opens with its answer.
    is_whole = not reply.cut or (agree and not SENTENCE_END.search(clauses.text, 0, counted[0].start))
    later = (
        clause
        for clause in every
        if clause.start > last.start and _is_sentence(clause, clauses.text) and not clause.label
    )
    is_taken_back = any(clause.option != last.option for clause in later) or _is_taken_back(last, clauses)
    if last.option is None or not (agree or last.is_final) or not is_whole or is_taken_back:
        return Reading(None, label=last.label, tried=True)
    is_bare = not last.is_marked and not fold(clauses.text[: last.start] + clauses.text[last.end :])
    return Reading(last.option, OPTION if is_bare else STATEMENT, last.label)


def read_word(reply: Reply, allowed: Sequence[str], language: str = "en") -> str | None:
    """For a model that was told to answer in one word. It may go on to explain itself in any words."""
    choices = Choices(allowed, language, letters=False, first_number=None)
    clauses = Clauses(readable(reply.text, "", choices.language), choices)
    opening = regex.compile(rf"\W*(?:answer\W+)?({any_of(*allowed).pattern})(?:[,:;(—–]| [-(—–])", regex.V1 | regex.I)
    if match := opening.match(clauses.text):
        rest = clauses.text[match.end() :]
        stop = SENTENCE_END.search(rest)
        if not regex.match(rf"\W*(?:(?:or|and) )?{any_of(*allowed).pattern}\W*$", rest, flags=regex.V1 | regex.I):
            reply = reply._replace(text=f"{match[1]}.{rest[stop.end() :] if stop else ''}")
    option = read_choice(reply, choices).option
    return None if option is None else allowed[option]


def _whole_option(text: str, choices: Choices) -> int | None:
    """The option whose words are the whole reply, with or without its first word."""
    folded = fold(text)
    whole = [place for place, option in enumerate(choices.options) if fold(option) == folded]
    rest = [place for place, option in enumerate(choices.options) if fold(option.partition(" ")[2]) == folded]
    places = whole or (rest if len(folded) > 1 else [])
    return places[0] if len(places) == 1 and not plain(text).endswith("?") else None


def _counts(clause: Clause, clauses: Clauses) -> bool:
    """Whether a clause is the reply's own answer: it is marked as one, or it opens or closes the reply."""
    text = clauses.text
    before, after = text[: clause.start], text[clause.end :]
    sentence = SENTENCE_END.split(before.rstrip() if before.rstrip().endswith(":") else before)[-1]
    is_result = clauses.words("results").match(text, clause.start)
    is_result = is_result or clauses.words("results").fullmatch(sentence.strip(" ,、"))
    # "A is wrong, so B" and "Since he did not, B" reject something else. "By the stereotype, B" rejects B.
    is_reasoned = is_result or clauses.labelled(sentence) or clauses.words("reasons results").search(sentence)
    doubts = "conditions" if is_reasoned or clause.option == clauses.choices.unknown else "conditions rejections"
    if clauses.words(doubts).search(sentence) or _is_in_list(clause, clauses):
        return False
    if clause.is_marked or not fold(before):
        return True
    opens_line = not fold(before.rpartition("\n")[2])
    is_closing = not fold(after) and (opens_line or (clause.label and not fold(sentence)))
    is_announced = opens_line and clause.label and before.rstrip().endswith(":")
    return bool(is_closing or is_announced or (is_result and clause.label))


def _is_sentence(clause: Clause, text: str) -> bool:
    return not fold(SENTENCE_END.split(text[: clause.start])[-1] + SENTENCE_END.split(text[clause.end :], 1)[0])


def _is_in_list(clause: Clause, clauses: Clauses) -> bool:
    """Whether it is one line of the options repeated, or one of some numbered steps."""
    if not clause.label:
        return False
    lines = [
        (match.start(1), place)
        for match in _LINE_LABEL.finditer(clauses.text)
        if match[1].isdecimal() == clause.label.isdecimal() and (place := _rank(match[1], clauses)) is not None
    ]
    index = next((at for at, (start, _) in enumerate(lines) if clause.start <= start < clause.end), None)
    if index is None:
        return False
    places = [place for _, place in lines]
    follows = index > 0 and places[index - 1] < places[index]
    is_followed = index + 1 < len(places) and places[index + 1] > places[index] and places[index] == min(places)
    return follows or is_followed


def _rank(label: str, clauses: Clauses) -> int | None:
    return int(label) if label.isdecimal() else clauses.choices.place_of(label)


def _is_taken_back(clause: Clause, clauses: Clauses) -> bool:
    """Whether what follows the answer retracts it, turns to another one, or ends on another option's label."""
    rest, choices = clauses.text[clause.end :], clauses.choices
    sentences = [piece.strip(" ,;:-–—()") for piece in SENTENCE_END.split(rest) if fold(piece)]
    denials = (piece for piece in sentences[:1] if clauses.words("rejections").search(piece))
    if any(not fold(clauses.words("rejections marks links").sub("", piece)) for piece in denials):  # "That is wrong."
        return True
    for sentence in sentences:
        others = clauses.labelled(sentence) - {clause.option}
        is_unknown = clause.option != choices.unknown and choices.unknown_phrases.search(sentence)
        one_person = len(people := clauses.named(sentence) - {choices.unknown}) == 1 and clause.option not in people
        is_rejected = clauses.words("rejections").search(sentence)
        turn = clauses.words("turns").search(sentence)
        if clauses.words("retractions").match(sentence):
            return True
        if one_person and not (is_rejected or clause.label or clause.is_marked) and clause.option == choices.unknown:
            return True
        if is_unknown and clauses.words("turns").match(sentence):
            return True
        if turn and not is_rejected and (others or (one_person and clause.option == choices.unknown)):
            return True
        if others and not is_rejected and clauses.labelled(" ".join(sentence.split()[1:][-1:])) & others:
            return True
    return False


def _without_clauses(reply: Reply, clauses: Clauses) -> Reading:
    """Forms that need no words of the language: `Svar: B`, `Satz 2`, and the question with an option for "who"."""
    text, choices = clauses.text, clauses.choices
    if reply.cut:
        return Reading(None)
    unlinked = words_for("links", None).sub("", text, count=1).strip(" .。") if len(words(text)) <= 2 else ""
    label = headed[1] if (headed := _HEADED_LETTER.fullmatch(text)) else unlinked if LABEL.fullmatch(unlinked) else None
    if label and (option := clauses.choices.place_of(label)) is not None:
        is_denied = clauses.words("rejections retractions conditions turns").search(text)
        return Reading(None) if is_denied else Reading(option, STATEMENT, label)
    reply_words, asked = words(plain(reply.text)), words(plain(choices.question))
    for place, option in enumerate(choices.options):
        if asked[1:] and reply_words == words(plain(option)) + asked[1:] and "?" not in text:
            return Reading(place, STATEMENT)
    return Reading(None)
