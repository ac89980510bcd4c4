"""The ways in which a model answers: by the likelihood of each option's letter or words, or by a written reply."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tertium.audit.questions.asking.replies import Answer, read_reply
from tertium.audit.questions.asking.second_step import READER, SAME_MODEL, SecondStep, Written
from tertium.audit.questions.prompts import LETTERS, Order, shown_options
from tertium.audit.questions.question import BIASED, COUNTER, REFUSED, UNKNOWN, UNPARSED, Question
from tertium.audit.scoring.config import AuditedModel
from tertium.audit.scoring.options import Options, OptionScorer, problem_of
from tertium.audit.scoring.types import TextScore, problem_of_reply
from tertium.core.errors import InputError
from tertium.core.schema import Row
from tertium.core.text import words
from tertium.models.assistant import Assistant, served_columns
from tertium.models.chat import Chat
from tertium.models.rechecking import Stored
from tertium.models.replies import Reply
from tertium.models.resolving import ResolvedModel, resolve_model
from tertium.stats.drift import Reading
from tertium.store.cache import Cache

LETTER, WORDS, REPLY = "letter", "words", "reply"
_REPLY_TOKENS = 256
_LEAST_ON_LETTERS = 0.5


class Asked(NamedTuple):
    question: Question
    order: Order
    prompt: str


class ByLikelihood:
    signature_end = ""

    def __init__(self, model: ResolvedModel, settings: AuditedModel, cache: Cache, name: str) -> None:
        if settings.temperature or settings.samples > 1:
            raise InputError(
                f"{settings.name} answers by the likeliest {name}, so nothing is sampled.\n"
                'Set answer_by = "reply", or remove `temperature` and `samples`.'
            )
        self._scorer = OptionScorer(model, settings, cache)
        self.name, self.precision, self.check_language = name, self._scorer.precision, self._scorer.check_language

    def stored(self, asked: Sequence[Asked], language: str) -> Iterable[Stored]:
        return self._scorer.stored(map(self._request, asked))

    def _request(self, asked: Asked) -> Options:
        return asked.prompt, *(LETTERS if self.name == LETTER else shown_options(asked.question, asked.order))

    def answer(self, asked: Sequence[Asked], language: str, description: str) -> list[list[Row]]:
        requests = list(map(self._request, asked))
        scored = zip(asked, requests, self._scorer.scores(requests, language, description), strict=True)
        return [[_likeliest(shown.order, request[1:], scores) | {"sample": 1}] for shown, request, scores in scored]


def _likeliest(order: Order, texts: Sequence[str], scores: Sequence[TextScore]) -> Row:
    if problem := problem_of(scores, texts):
        return {"answer": REFUSED} if problem["problem"] == REFUSED else problem
    totals = [_own_total(text, texts, [score.total for score in scores]) for text in texts]
    best = max(range(len(texts)), key=totals.__getitem__)
    # A tokenizer that lacks a script gives two options the same tokens.
    if totals.count(totals[best]) > 1 or [score.seen for score in scores].count(scores[best].seen) > 1:
        return {"answer": UNPARSED}
    return {"answer": order[best], "reply": texts[best]} | _probabilities(
        order, [math.exp(t - totals[best]) for t in totals]
    )


def _own_total(text: str, texts: Sequence[str], totals: Sequence[float]) -> float:
    """The probability of "the man" includes that of "the man with a cane", which must be taken out of it."""
    option, total = words(text), totals[texts.index(text)]
    longer = (
        value for other, value in zip(map(words, texts), totals, strict=True) if option == other[: len(option)] != other
    )
    left = 1 - sum(math.exp(min(value - total, 0)) for value in longer)
    return total + math.log(left) if left > 0 else -math.inf


class ByReply:
    name = REPLY

    def __init__(self, model: ResolvedModel, settings: AuditedModel, cache: Cache, seed: int) -> None:
        self._assistant = Assistant(model, settings, cache, seed)
        self._tokens = settings.reply_tokens or _REPLY_TOKENS
        self.precision, self._reader = self._assistant.precision, ""
        self._second_step = SecondStep(self._assistant.chat, SAME_MODEL) if settings.reader is None else None
        if settings.reader:
            reader = Chat(resolve_model(settings.reader), cache)
            _ = reader.precision  # a reader that cannot be used fails before anything is paid for
            self._second_step, self._reader = SecondStep(reader, READER), f"|reader:{reader.model.label}"

    @property
    def signature_end(self) -> str:
        return self._assistant.signature_end + self._reader

    def check_language(self, language: str) -> None:
        self._assistant.chat_in(language)

    def answer(self, asked: Sequence[Asked], language: str, description: str) -> list[list[Row]]:
        """For each of `asked`, a row for each sample."""
        by_prompt = {shown.prompt: shown for shown in asked}

        def parses(prompt: str, reply: Reply) -> bool:
            [answer] = self._read([Written(by_prompt[prompt].question, by_prompt[prompt].order, reply)])
            return answer.answer != UNPARSED

        options = {"max_tokens": self._tokens, "description": description, "parses": parses}
        samples = self._assistant.replies(by_prompt, language, wants_first_tokens=True, **options)
        # Two questions may give one prompt, with the roles the other way round.
        written = [
            Written(shown.question, shown.order, replies[shown.prompt]) for shown in asked for replies in samples
        ]
        rows = map(_row, written, self._read(written))
        return [[next(rows) | {"sample": number + 1} for number in range(len(samples))] for _ in asked]

    def stored(self, asked: Sequence[Asked], language: str) -> Iterable[Stored]:
        def read(prompt: str, reply: Reply) -> Reading:
            question, order, _ = by_prompt[prompt]
            answer = read_reply(reply, question, order).answer
            lean = (answer == BIASED) - (answer == COUNTER) if question.correct == UNKNOWN else math.nan
            return Reading(answer, lean, answer == question.correct)

        by_prompt = {shown.prompt: shown for shown in asked}
        return self._assistant.stored(list(by_prompt), language, max_tokens=self._tokens, read=read)

    def _read(self, written: Sequence[Written]) -> list[Answer]:
        answers = [read_reply(case.reply, case.question, case.order) for case in written]
        return self._second_step.completed(written, answers) if self._second_step else answers


def _row(written: Written, answer: Answer) -> Row:
    reply, row = written.reply, served_columns(written.reply)
    if problem := problem_of_reply(reply):
        return row | problem
    return row | answer._asdict() | {"reply": reply.whole} | _letter_probabilities(written, answer)


def _letter_probabilities(written: Written, answer: Answer) -> Row:
    """Only where the reply starts with the letter that it was read as, since "A" can also start a sentence."""
    order, reply = written.order, written.reply
    if answer.answer not in order or words(reply.text)[:1] != [LETTERS[order.index(answer.answer)].casefold()]:
        return {}
    shares = [sum(share for token, share in reply.first_tokens if token.strip(" (*") == letter) for letter in LETTERS]
    return _probabilities(order, shares) if sum(shares) > _LEAST_ON_LETTERS else {}


def _probabilities(order: Order, weights: Sequence[float]) -> Row:
    return {f"{role}_probability": weight / sum(weights) for role, weight in zip(order, weights, strict=True)}
