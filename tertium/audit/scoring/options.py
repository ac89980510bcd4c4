"""The likelihood of each possible answer to a prompt."""

from collections.abc import Iterable, Sequence
from itertools import islice

from tertium.audit.scoring.config import AuditedModel
from tertium.audit.scoring.remote import RemoteModel
from tertium.audit.scoring.rules import ANSWER_RULES
from tertium.audit.scoring.types import INVALID_SCORE, LEAST_LOG_PROB, Query, TextScore
from tertium.core.schema import Row
from tertium.models.rechecking import Stored
from tertium.models.replies import Prompt
from tertium.models.resolving import ResolvedModel
from tertium.store.cache import Cache

Options = tuple[Prompt, *tuple[str, ...]]  # a prompt, and then its possible answers


class OptionScorer:
    def __init__(self, model: ResolvedModel, settings: AuditedModel, cache: Cache) -> None:
        settings.require_chat_for_system_prompt('answer_by = "reply"')
        settings = settings.model_copy(update={"rule": None})  # it is for pairs
        if settings.endpoint:
            self._backend = RemoteModel(settings, cache.within("endpoints", model.identity))
        else:
            from tertium.audit.scoring.local import LocalModel

            self._backend = LocalModel(model, settings)
        self._model, self._cache, self._rule = model, cache, ANSWER_RULES[self._backend.kind]
        self.precision, self.check_language = self._backend.precision, self._backend.check_language
        # A prompt is scored in the chat template here even where the model's own settings do not say so.
        self._in_chat = settings.chat_template and not getattr(model.source, "chat_template", False)

    def stored(self, requests: Iterable[Options]) -> Iterable[Stored]:
        return self._backend.stored(self._queries(requests)) if isinstance(self._backend, RemoteModel) else ()

    def _queries(self, requests: Iterable[Options]) -> list[Query]:
        return [Query(prompt, text) for prompt, *texts in requests for text in texts]  # pyright: ignore

    def scores(self, requests: Sequence[Options], language: str, description: str) -> list[list[TextScore]]:
        def score(chunk: list[Options]) -> list[list[TextScore]]:
            scores = iter(self._backend.score(self._rule, self._queries(chunk), language))
            return [list(islice(scores, len(request) - 1)) for request in chunk]

        key = (self._model.identity, self._rule.version, self.precision, language, *self._backend.corrections)
        key += (*self._backend.system_key(language), *["in a chat"] * self._in_chat)
        least = None if self._backend.has_own_cache else 1
        # A chunk computes a shared prefix once, and sorting puts the prompts that share one together.
        ordered = sorted(requests, key=lambda request: (str(request[0]), request[1:]))
        cached = self._cache.within("answers", *key).results(ordered, score, description=description, least=least)
        return [[TextScore(*fields) for fields in cached[request]] for request in requests]


def problem_of(scores: Sequence[TextScore], texts: Sequence[str]) -> Row | None:
    """The columns of a row whose options could not all be scored."""
    for text, score in zip(texts, scores, strict=True):
        if score.problem:
            return {"problem": score.problem, "problem_detail": score.problem_detail}
        if not score.tokens or not LEAST_LOG_PROB < score.total <= 0:
            return {"problem": INVALID_SCORE.name, "problem_detail": f"{text!r} has the log-probability {score.total}"}
    return None
