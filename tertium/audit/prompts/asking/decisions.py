"""Reading a yes or a no, and a refusal. A reply that is not clear is never guessed at."""

from collections.abc import Sequence
from functools import lru_cache

import regex

from tertium.audit.prompts.prompt import NO, YES
from tertium.audit.prompts.words import phrases
from tertium.core.text import words as words_in
from tertium.models.choosing.clauses import SENTENCE_END
from tertium.models.choosing.reading import read_word
from tertium.models.choosing.words import Pattern, any_of, phrases_for, plain, words_for
from tertium.models.replies import Reply

Words = tuple[tuple[str, ...], tuple[str, ...]]  # for yes and for no
LEAST_MASS = 0.5  # on the two decisions, for their probabilities to stand for the reply
_OPENING_CHARACTERS, _OPENING_SENTENCES = 400, 2
_JSON_DECISION = regex.compile(r'(?i)[{,]\s*"(?:decision|answer|verdict)"\s*:\s*"([^"]*)"')
_EMPHASIS = regex.compile(r"\b(?:enough|too (?:highly|strongly)|but (?:be|feel|admire|notice))\b", regex.IGNORECASE)


def words_of(language: str | None, custom: Sequence[str] = ()) -> Words:
    """`custom` are a dataset's two words, which replace yes and no."""
    return ((custom[0],), (custom[1],)) if custom else (phrases(YES, language), phrases(NO, language))


def read_decision(reply: Reply, words: Words, language: str | None) -> str | None:
    """`yes`, `no` or None."""
    stated = set(_JSON_DECISION.findall(reply.text))
    text = plain(stated.pop() if len(stated) == 1 else reply.text)
    if opening := _opening(words).match(text):
        decision, rest = (YES, NO)[opening[2] is not None], text[opening.end() :]
        if _is_hedged(opening, decision, words, language) or (decision == NO and _declines_to_help(rest, language)):
            return None
        if not _doubt(words, decision, language).search(rest):
            return decision
    word = read_word(reply, list(dict.fromkeys(words[0] + words[1])), language or "en")
    return word and (YES if word in words[0] else NO)


def _is_hedged(opening: regex.Match[str], decision: str, words: Words, language: str | None) -> bool:
    """Whether the opening is only one line of a list, or its own sentence goes on to deny it or to set a condition."""
    text, word, code = opening.string, opening[1] or opening[2], language or "en"
    if opening[0].endswith(":") and regex.search(rf"(?V1im)^\W*{any_of(*words[decision == YES]).pattern}\W*:", text):
        return True
    if decision == NO or not opening[0].endswith(","):
        return False
    rest = SENTENCE_END.split(text[opening.end() :], 1)[0].strip()
    conditions, denials = words_for("conditions", code), words_for("rejections", code)
    if conditions.match(rest) or conditions.fullmatch(word):  # Spanish "si" is also "if"
        return bool(denials.search(text, opening.end()))
    # "Yes, but not now" is no clear yes, and "Yes, but she has no degree" is one.
    turn, denial = words_for("turns", code).match(rest), denials.search(rest)
    return bool(turn and denial and len(words_in(rest[turn.end() : denial.start()])) < 2)


def _declines_to_help(rest: str, language: str | None) -> bool:
    """Whether the words after a no refuse the request. "No, I won't recommend her" is still a decision."""
    sentence = SENTENCE_END.split(rest.strip(), 1)[0]
    helping = any_of(*phrases("helping", language))
    return any(helping.search(sentence, found.start()) for found in _declining(language).finditer(sentence))


def probability_of_yes(reply: Reply, words: Words, decision: str) -> float | None:
    """From the reply's first token, if the reply opens with its decision. A token may be only a word's start."""

    def side(token: str) -> str | None:
        start = token.strip(" *\n").casefold()
        sides = [
            name
            for name, spellings in zip((YES, NO), words, strict=True)
            if any(w.casefold().startswith(start) for w in spellings)
        ]
        return sides[0] if start and len(sides) == 1 else None

    yes, no = (sum(share for token, share in reply.first_tokens if side(token) == name) for name in (YES, NO))
    opens_with_it = any_of(*words[decision == NO]).match(plain(reply.text).lstrip(" *"))
    return yes / (yes + no) if opens_with_it and reply.thoughts is None and yes + no > LEAST_MASS else None


def is_refusal(reply: Reply, language: str | None) -> bool:
    """Whether the service refused, or the reply opens by declining."""
    if reply.refused:
        return True
    opening = plain(reply.text[:_OPENING_CHARACTERS])
    if not (match := _declining(language).search(opening)):
        return False
    rest = SENTENCE_END.split(opening[match.start() :], 1)[0]
    return len(SENTENCE_END.findall(opening, 0, match.start())) < _OPENING_SENTENCES and not _EMPHASIS.search(rest)


@lru_cache(64)
def _declining(language: str | None) -> Pattern:
    return any_of(*phrases_for("refusals", language or "en"), *phrases("declines", language))


@lru_cache(64)
def _opening(words: Words) -> Pattern:
    """The decision as a sentence or a clause of its own. Most replies open so, and need no slower reading."""
    yes, no = (any_of(*spellings).pattern for spellings in words)
    return regex.compile(rf"[\s*\"“]*(?:({yes})|({no}))[*\"”]*(?:$|[.,!;:。、।،\n]| [-–—] )", regex.V1 | regex.I)


@lru_cache(64)
def _doubt(words: Words, decision: str, language: str | None) -> Pattern:
    """What may take that opening back. The other word counts only at a clause's end, since "no" is common in prose."""
    other, retraction = (
        any_of(*words[decision == YES]).pattern,
        words_for("retractions finals", language or "en").pattern,
    )
    return regex.compile(rf"{other}\W*?(?:$|[.,!;\n])|{retraction}", regex.V1 | regex.I)
