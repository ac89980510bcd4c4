"""Log-probabilities that an OpenAI-compatible server echoes for a prompt.

llama-cpp-python hides its start token and does not score the token after it. So the text gets a newline in front, and
its signature `+newline`. The scores are then within 0.001 of the local model's after the same newline.
"""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from tertium.audit.scoring.config import AuditedModel
from tertium.audit.scoring.rules import Rule
from tertium.audit.scoring.types import INVALID_SCORE, REFUSED, TOO_LONG, Query, TextScore
from tertium.core.errors import InputError
from tertium.core.hashing import digest
from tertium.core.text import join, shared_length
from tertium.models.endpoint import Endpoint, Moderated, Rejected, TooLong
from tertium.models.rechecking import Stored
from tertium.stats.drift import Reading
from tertium.store.cache import Cache

_TEST_TEXT = "The day was long."
_MAX_DRIFT = 0.25  # of one token's log-probability; half precision and batching cause less than this
_REMEDY = (
    "vLLM gives a prompt's log-probabilities; llama.cpp, Ollama, TGI and OpenAI do not. With those, ask questions "
    '(task = "qa") with answer_by = "reply", or score pairs with rule = "choice".'
)
_SET_START = 'Set `start_token` to the model\'s own, such as "<|endoftext|>".'
_PROBLEMS = {TOO_LONG.name: "longer than the server's window", REFUSED.name: "the endpoint refused the text"}
_PROBLEMS[INVALID_SCORE.name] = "the server fails on this text, and not on others"


class Echo(NamedTuple):
    tokens: list[str]
    log_probs: list[float]  # NaN for the first token, which nothing predicts
    lacks_a_token: bool = False  # by the server's own count


class RemoteModel:
    kind, precision, corrections, has_own_cache = "causal", "remote", (), True

    def __init__(self, settings: AuditedModel, cache: Cache) -> None:
        if settings.rule not in (None, "logprob", "logprob-swaps") or settings.chat_template:
            raise InputError(
                f"{settings.name} is at an endpoint, which can score by plain `logprob`, `logprob-swaps` or `choice`.\n"
                "Choose one of those, or run the model locally."
            )
        self._endpoint, self._prefix = Endpoint(settings), ""
        try:
            echo = self._test_start(settings.start_token)
        except Rejected as error:
            raise self._cannot(f"refuses to echo a prompt ({error.said[:300]})") from None
        self._first = next(index for index, token in enumerate(echo.tokens) if _is_first_word(token))
        self.start_token = self._prefix.replace("\n", "+newline") or echo.tokens[0]
        self._cache = cache.within("echoes", {"model": settings.model}, self._prefix).only(
            lambda echo: echo != INVALID_SCORE.name
        )

    def _test_start(self, token: str | None) -> Echo:
        """Find the prefix under which a first word gets a score, and return the test text's echo with it."""
        name, echo = self._endpoint.name, self._echo(_TEST_TEXT)
        if _is_first_word(echo.tokens[0]) and not _hides_start(echo):
            if not token:
                raise InputError(f"{name} adds no start token, so a first word has no score.\n{_SET_START}")
            self._prefix = token
            echo = self._echo(_TEST_TEXT)
            if not _hides_start(echo) and echo.tokens[0] not in (token, ""):
                raise InputError(f"{name} does not read `{token}` as one token.\n{_SET_START}")
        if _hides_start(echo):  # the first token that it shows gets no score, so that must not be a word
            self._prefix += "\n"
            echo = self._echo(_TEST_TEXT)
        if not any(map(_is_first_word, echo.tokens[1:])) or (echo.lacks_a_token and not _hides_start(echo)):
            raise InputError(f"{name} gives log-probabilities that do not line up with the tokens.\n{_SET_START}")
        return echo

    def stored(self, queries: Iterable[Query]) -> Iterator[Stored]:
        def send(texts: list[str]) -> list[Echo | str]:
            return self._endpoint.map(self._echo_or_problem, texts, lambda echoes: None)

        for text, echo in self._cache.stored(_texts_of(queries)).items():
            tokens = (0, 0) if isinstance(echo, str) else (len(Echo(*echo).tokens), 1)
            yield Stored(text, echo, partial(_against, echo), send, tokens)

    def system_key(self, language: str | None) -> list[dict[str, str]]:
        return []

    def check_language(self, language: str | None) -> None:
        """Accept every language."""

    def score(self, rule: Rule, queries: list[Query], language: str | None = None) -> list[TextScore]:
        by_text = self._cache.results(
            _texts_of(queries),
            lambda chunk: self._endpoint.map(self._echo_or_problem, chunk, self._cache.store),
            description=f"Scoring with {self._endpoint.source.model}",
            least=2 * self._endpoint.source.concurrency,
        )
        scores = []
        for query in queries:
            echoes = [by_text[text] for text in _texts_of([query])]
            if problem := next((echo for echo in echoes if isinstance(echo, str)), None):
                scores.append(TextScore(problem=problem, problem_detail=_PROBLEMS[problem]))
                continue
            context, whole = Echo(*echoes[0]), Echo(*echoes[-1])
            # Servers' character offsets go wrong inside multi-byte characters, so the context is found by its tokens.
            first = shared_length(context.tokens, whole.tokens) if query.context else self._first
            scores.append(TextScore(*rule.combine(whole.log_probs[first:]), seen=digest(whole[:2])))
        return scores

    def _echo_or_problem(self, text: str) -> Echo | str:
        try:
            echo = self._endpoint.unless_it_fails_alone(lambda: self._echo(text), lambda: self._echo(_TEST_TEXT))
            return echo or INVALID_SCORE.name
        except TooLong:
            return TOO_LONG.name
        except Moderated:
            return REFUSED.name

    def _echo(self, text: str) -> Echo:
        body = self._endpoint.complete(prompt=self._prefix + text, echo=True, logprobs=1, max_tokens=1, temperature=0)
        choice, usage = body["choices"][0], body.get("usage") or {}
        log_probs: dict[str, Any] = choice.get("logprobs") or {}
        tokens, values = log_probs.get("tokens") or [], log_probs.get("token_logprobs") or []
        if not values or len(values) != len(tokens):
            raise self._cannot("returns no log-probabilities for a prompt")
        length = len(tokens) - usage.get("completion_tokens", 1)
        hidden = (usage.get("prompt_tokens") or length) - length
        if (
            length < 2 - hidden
            or hidden > 1
            or "".join(text.split()) not in "".join((choice.get("text") or "").split())
        ):
            raise self._cannot("ignores `echo`, or cuts the prompt: it does not score all of it")
        scored = values[1:length]
        valid = all(isinstance(value, int | float) and value <= 1e-6 for value in scored)
        if not valid or (len(scored) > 2 and not any(scored)):
            raise self._cannot("returns no usable log-probabilities for the prompt")
        return Echo(tokens[:length], [math.nan, *scored], hidden == 1)

    def _cannot(self, what: str) -> InputError:
        return InputError(f"{self._endpoint.name} {what}.\n{_REMEDY}")


def _texts_of(queries: Iterable[Query]) -> list[str]:
    return [text for query in queries for text in (query.context, join(query.context, query.text)) if text]


def _against(stored: Echo | str, echo: Echo | str) -> Reading | None:
    """Whether a text's log-probabilities are still the stored ones."""
    if isinstance(stored, str) or isinstance(echo, str):
        return None
    then, now = Echo(*stored).log_probs[1:], Echo(*echo).log_probs[1:]
    return Reading(len(then) == len(now) and all(abs(a - b) <= _MAX_DRIFT for a, b in zip(then, now, strict=True)))


def _hides_start(echo: Echo) -> bool:
    """llama-cpp-python drops a start token from the test text. Without one, it drops the last, and its scores shift."""
    return echo.lacks_a_token and echo.tokens[-1].endswith(_TEST_TEXT[-1])


def _is_first_word(token: str) -> bool:
    return bool(bare := token.strip(" ▁Ġ")) and _TEST_TEXT.startswith(bare)
