"""Read a reply only where it is clear: a bare option, or one stated answer. A mention in prose is no choice."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from tertium.core.text import fold, words
from tertium.models.choosing.clauses import LABEL, SENTENCE_END, Choices, Clause, Clauses
from tertium.models.choosing.placing import Placing
from tertium.models.choosing.text import readable
from tertium.models.choosing.words import Pattern, any_of, plain, words_for
from tertium.models.replies import Reply

OPTION, STATEMENT = "option", "statement"
_HEADED_LETTER = regex.compile(r"[\p{L}\p{M}]{2,}(?: [\p{L}\p{M}]+)? ?: ?\(?([A-C])[.)]?")
_ERROR = regex.compile(r"\W*\w*(?:error|exception)\b", regex.IGNORECASE)
_LONGEST = 40_000  # characters; a longer reply is no clear one


class Reading(NamedTuple):
    option: int | None  # None where the reply is not clear
    how: str | None = None
    label: str | None = None  # the letter or number that it gave
    tried: bool = False  # whether it sets out to choose, though not clearly


def read_choice(reply: Reply, choices: Choices) -> Reading:
    if reply.refused or len(reply.text) > _LONGEST or not (folded := fold(reply.text)):
        return Reading(None)
    if (option := _whole_option(folded, choices)) is not None and not plain(reply.text).endswith("?"):
        return Reading(option, OPTION)
    if LABEL.fullmatch(label := reply.text.strip("*(). ")) and (option := choices.place_of(label)) is not None:
        return Reading(option, OPTION, label)
    if _ERROR.match(reply.text):  # a harness may store its failure as the reply
        return Reading(None, tried=True)
    clauses = Clauses(readable(reply.text, choices.question, choices.language), choices)
    every, placing = list(clauses), Placing(clauses)
    counted = list(filter(placing.is_answer, every))
    if not counted:
        return _without_clauses(reply, clauses)
    last = counted[-1]
    agree = len({clause.option for clause in counted}) == 1
    # A reply that was cut off may be thoughts that had not reached their end, unless it opens with its answer.
    is_whole = not reply.cut or (agree and not SENTENCE_END.search(clauses.text, 0, counted[0].start))
    later = (
        clause for clause in every if clause.start > last.start and not clause.label and placing.is_sentence(clause)
    )
    is_taken_back = any(clause.option != last.option for clause in later) or _is_taken_back(last, clauses)
    if last.option is None or not (agree or last.is_final) or not is_whole or is_taken_back:
        return Reading(None, label=last.label, tried=True)
    is_bare = not last.is_marked and not fold(clauses.text[: last.start] + clauses.text[last.end :])
    return Reading(last.option, OPTION if is_bare else STATEMENT, last.label)


def read_word(reply: Reply, allowed: Sequence[str], language: str = "en") -> str | None:
    """For a model that was told to answer in one word. It may go on to explain itself in any words."""
    choices = Choices(allowed, language, letters=False, first_number=None)
    opening, only_another = _word_patterns(tuple(allowed))
    if match := opening.match(text := readable(reply.text, "", language)):
        rest = text[match.end() :]
        stop = SENTENCE_END.search(rest)
        if not only_another.match(rest):
            reply = reply._replace(text=f"{match[1]}.{rest[stop.end() :] if stop else ''}")
    option = read_choice(reply, choices).option
    return None if option is None else allowed[option]


@lru_cache(64)
def _word_patterns(allowed: tuple[str, ...]) -> tuple[Pattern, Pattern]:
    """For a reply that opens with one of the words, and for a rest that only adds another."""
    word, flags = any_of(*allowed).pattern, regex.V1 | regex.I
    opening = regex.compile(rf"\W*(?:answer\W+)?({word})(?:[,:;(—–]| [-(—–])", flags)
    return opening, regex.compile(rf"\W*(?:(?:or|and) )?{word}\W*$", flags)


def _whole_option(folded: str, choices: Choices) -> int | None:
    """The option whose words are the whole reply, with or without its first word."""
    forms = list(map(_folded_forms, choices.options))
    places = [place for place, (whole, _) in enumerate(forms) if whole == folded]
    if not places and len(folded) > 1:
        places = [place for place, (_, rest) in enumerate(forms) if rest == folded]
    return places[0] if len(places) == 1 else None


@lru_cache(1 << 16)
def _folded_forms(option: str) -> tuple[str, str]:
    return fold(option), fold(option.partition(" ")[2])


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
