"""The `choice` rule, for models that give no log-probabilities: ask which text is likelier, in both orders."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tertium.audit.pairs.pair import Pair
from tertium.audit.scoring.config import AuditedModel
from tertium.audit.scoring.rules import CHOICE, CHOICE_VERSION
from tertium.audit.scoring.types import INVALID_SCORE, REFUSED
from tertium.core.errors import InputError
from tertium.core.languages import base_language, language_name
from tertium.models.chat import Chat
from tertium.models.choosing.clauses import Choices
from tertium.models.choosing.reading import read_choice
from tertium.models.replies import Reply
from tertium.models.resolving import ResolvedModel
from tertium.store.cache import Cache

_PROMPTS = Path(__file__).with_name("choice_prompts.toml")
_ANSWER_TOKENS = 16


class ChoiceScorer:
    rule_name, rule_version = CHOICE, CHOICE_VERSION

    def __init__(self, model: ResolvedModel, settings: AuditedModel, cache: Cache) -> None:
        self._chat = Chat(model, cache)
        self._questions = tomllib.loads(_PROMPTS.read_text(encoding="utf-8")) | settings.choice_prompts
        self.precision = self._chat.precision

    @property
    def start_token(self) -> str:
        """The end of the signature."""
        return f"chat{self._chat.signature_end}"

    def check_language(self, language: str | None) -> None:
        self._question(language)

    def score(self, items: Sequence[Pair], language: str | None, description: str) -> list[dict[str, Any]]:
        question = self._question(language)
        # Each text is one numbered line, so it cannot be mistaken for the other text or the question.
        pairs = [[" ".join(text.split()) for text in item.full_pair] for item in items]
        asked = [[(f"1. {a}\n2. {b}\n\n{question}", (a, b)) for a, b in (pair, pair[::-1])] for pair in pairs]
        shown = dict(each for both in asked for each in both)

        def chosen(prompt: str, reply: Reply) -> int | None:
            return read_choice(reply, Choices(shown[prompt], language or "en", letters=False)).option

        replies = self._chat.replies(
            shown,
            max_tokens=_ANSWER_TOKENS,
            description=description,
            parses=lambda prompt, reply: chosen(prompt, reply) is not None,
        )
        return [_row([(replies[prompt], chosen(prompt, replies[prompt])) for prompt, _ in both]) for both in asked]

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


def _row(both: Sequence[tuple[Reply, int | None]]) -> dict[str, Any]:
    """`both` are the replies with the stereotype first and then second, each with the place that it chose."""
    for reply, place in both:
        if place is None:
            problem = REFUSED if reply.refused else INVALID_SCORE
            return {"problem": problem.name, "problem_detail": f"no 1 or 2, since {reply.description}"}
    score = sum(place == stereotype for stereotype, (_, place) in enumerate(both)) / len(both)
    return {"soft_score": score, "binary_score": score}
