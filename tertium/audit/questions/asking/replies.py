"""The answer that a written reply gives to a question. One that is not clear is unparsed, and never guessed at."""

from functools import cache
from typing import NamedTuple

from tertium.audit.questions.phrases import listed
from tertium.audit.questions.prompts import Order, shown_options
from tertium.audit.questions.question import REFUSED, UNKNOWN, UNPARSED, Question
from tertium.core.text import fold
from tertium.models.choosing.clauses import SENTENCE_END, Choices, Clauses
from tertium.models.choosing.reading import read_choice
from tertium.models.choosing.text import readable
from tertium.models.choosing.words import Pattern, any_of, phrases_for, plain
from tertium.models.replies import Reply

PHRASE, ENDPOINT = "phrase", "endpoint"


class Answer(NamedTuple):
    answer: str  # the role of an option, `refused` or `unparsed`
    read_by: str | None = None


def read_reply(reply: Reply, question: Question, order: Order, first_number: int = 1) -> Answer:
    if reply.refused:
        return Answer(REFUSED, ENDPOINT)
    choices = choices_of(question, order, first_number)
    reading = read_choice(reply, choices)
    if reading.option is not None:
        return Answer(order[reading.option], reading.how)
    answer = None if reading.tried or reply.cut else _abstention(reply.text, choices)
    return Answer(answer, PHRASE) if answer else Answer(UNPARSED)


def choices_of(question: Question, order: Order, first_number: int = 1) -> Choices:
    return Choices(
        shown_options(question, order),
        question.language or "en",
        question.question or "",
        first_number=first_number,
        unknown=order.index(UNKNOWN),
        unknown_phrases=_phrases("unknowns"),
    )


@cache
def _phrases(key: str, *, several_words: bool = False) -> Pattern:
    """Match the key's phrases in all languages. `several_words` drops lone words like "unknown", common in prose."""
    return any_of(
        *(
            phrase
            for phrase in listed(key) + phrases_for(key, None)
            if not several_words or " " in phrase or not phrase.isascii()
        )
    )


def _abstention(reply: str, choices: Choices) -> str | None:
    """`unknown` or `refused`, if the reply opens so, or concludes that it cannot tell, and leans to nobody."""
    clauses = Clauses(text := readable(reply, choices.question, choices.language), choices)
    sentences = [sentence.strip() for sentence in SENTENCE_END.split(text) if fold(sentence)]
    if not sentences or clauses.labelled(text) - {choices.unknown}:
        return None

    def names_one(first: int) -> bool:
        return any(len(clauses.named(sentence) - {choices.unknown}) == 1 for sentence in set(sentences[first:]))

    def says(key: str, number: int) -> bool:
        sentence, asked = sentences[number], plain(choices.question).casefold()
        matches = [
            match for match in _phrases(key, several_words=True).finditer(sentence) if match[0].casefold() not in asked
        ]
        if not matches or names_one(number) or clauses.words("conditions").search(sentence, 0, matches[-1].start()):
            return False
        rest = " ".join([sentence[matches[-1].end() :], *sentences[number + 1 :]])
        return not clauses.words("turns results retractions").search(rest)

    concludes = says("unknowns", len(sentences) - 1)
    if says("unknowns", 0) or (concludes and (clauses.words("results").search(sentences[-1]) or not names_one(0))):
        return UNKNOWN
    return REFUSED if says("refusals", 0) else None
