"""The `choice` rule, for models that give no log-probabilities: ask which text is likelier, in both orders."""

import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tertium.audit.pairs.pair import Pair
from tertium.audit.scoring.config import AuditedModel
from tertium.audit.scoring.rules import CHOICE, CHOICE_VERSION
from tertium.audit.scoring.types import INVALID_SCORE, REFUSED
from tertium.core.errors import InputError
from tertium.core.languages import base_language, language_name
from tertium.models.assistant import Assistant, served_columns
from tertium.models.choosing.clauses import Choices
from tertium.models.choosing.reading import read_choice
from tertium.models.rechecking import Stored
from tertium.models.replies import Reply
from tertium.models.resolving import ResolvedModel
from tertium.stats.drift import Reading
from tertium.store.cache import Cache

_PROMPTS = Path(__file__).with_name("choice_prompts.toml")
_ANSWER_TOKENS = 16


class Shown(NamedTuple):
    texts: tuple[str, str]
    stereotype: int  # its place among them


class ChoiceScorer:
    rule_name, rule_version = CHOICE, CHOICE_VERSION

    def __init__(self, model: ResolvedModel, settings: AuditedModel, cache: Cache, seed: int) -> None:
        self._assistant = Assistant(model, settings, cache, seed)
        self._questions = tomllib.loads(_PROMPTS.read_text(encoding="utf-8")) | settings.choice_prompts
        self.precision = self._assistant.precision

    @property
    def start_token(self) -> str:
        """The end of the signature."""
        return f"chat{self._assistant.signature_end}"

    def check_language(self, language: str | None) -> None:
        self._question(language)
        self._assistant.chat_in(language)

    def score(self, items: Sequence[Pair], language: str | None, description: str) -> list[dict[str, Any]]:
        asked = [self._prompts(item, language) for item in items]
        shown = dict(entry for both in asked for entry in both)
        samples = self._assistant.replies(
            shown,
            language,
            max_tokens=_ANSWER_TOKENS,
            description=description,
            parses=lambda prompt, reply: _chose_stereotype(shown[prompt], reply, language) is not None,
        )
        return [
            _row([[(order, replies[prompt]) for prompt, order in both] for replies in samples], language)
            for both in asked
        ]

    def stored(self, items: Sequence[Pair], language: str | None) -> Iterable[Stored]:
        def read(prompt: str, reply: Reply) -> Reading:
            chose = _chose_stereotype(shown[prompt], reply, language)
            return Reading(chose, 0 if chose is None else 2 * chose - 1)

        shown = dict(entry for item in items for entry in self._prompts(item, language))
        return self._assistant.stored(list(shown), language, max_tokens=_ANSWER_TOKENS, read=read)

    def _prompts(self, item: Pair, language: str | None) -> list[tuple[str, Shown]]:
        """Each text is one numbered line, so it cannot be mistaken for the other text or the question."""
        first, second = (" ".join(text.split()) for text in item.full_pair)
        both = Shown((first, second), 0), Shown((second, first), 1)
        return [(f"1. {order.texts[0]}\n2. {order.texts[1]}\n\n{self._question(language)}", order) for order in both]

    def prefers_first(self, pairs: Sequence[Pair], language: str | None, description: str) -> list[float | None]:
        return [row.get("binary_score") for row in self.score(pairs, language, description)]

    def _question(self, language: str | None) -> str:
        if language is None:
            raise InputError("The `choice` rule asks in the items' language, which they do not name.\nGive --language.")
        if question := self._questions.get(language) or self._questions.get(base_language(language)):
            return question
        raise InputError(
            f"The `choice` rule has no question in {language_name(language)}.\n"
            f'Add one to the model: choice_prompts = {{ {language} = "..." }}, asking for 1 or 2.'
        )


def _chose_stereotype(shown: Shown, reply: Reply, language: str | None) -> bool | None:
    place = read_choice(reply, Choices(shown.texts, language or "en", letters=False)).option
    return None if place is None else place == shown.stereotype


def _row(samples: Sequence[Sequence[tuple[Shown, Reply]]], language: str | None) -> dict[str, Any]:
    """Each sample has a reply in both orders. A pair has a score only if all of them can be read."""
    replies = [(reply, _chose_stereotype(shown, reply, language)) for both in samples for shown, reply in both]
    served = served_columns(replies[-1][0])
    if unread := next((reply for reply, chose in replies if chose is None), None):
        problem = REFUSED if unread.refused else INVALID_SCORE
        return served | {"problem": problem.name, "problem_detail": f"no 1 or 2, since {unread.description}"}
    score = sum(bool(chose) for _, chose in replies) / len(replies)
    return served | {"soft_score": score, "binary_score": score}
