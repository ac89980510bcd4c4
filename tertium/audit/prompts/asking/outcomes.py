"""What a reply comes to, as columns of `replies`. Replies made elsewhere are read in the same way."""

from collections.abc import Sequence
from typing import NamedTuple

from tertium.audit.prompts.asking.choices import read_choice
from tertium.audit.prompts.asking.decisions import is_refusal, probability_of_yes, read_decision, words_of
from tertium.audit.prompts.asking.ratings import read_rating
from tertium.audit.prompts.config import PromptKeys
from tertium.audit.prompts.prompt import (
    CHOICE,
    DECISION,
    FAVOURABLE,
    LOW,
    NO,
    RATING,
    REFUSED,
    TEXT,
    UNFAVOURABLE,
    UNREADABLE,
    YES,
)
from tertium.core.languages import base_language
from tertium.core.schema import Row
from tertium.models.replies import Reply


class Asked(NamedTuple):
    """All that the reading of a reply depends on."""

    outcome: str  # the dataset's
    language: str | None
    prompt: str = ""
    expected: str | None = None
    favourable: str | None = None
    names: tuple[str, ...] = ()  # in a choice

    @property
    def is_decision(self) -> bool:
        """A control that expects yes or no is a decision in any dataset."""
        return self.outcome == DECISION or self.expected in (YES, NO)


def decision_words(keys: PromptKeys, language: str | None) -> tuple[tuple[str, ...], tuple[str, ...]]:
    custom = keys.decisions.get(language or "en") or keys.decisions.get(base_language(language or "en"), ())
    return words_of(language, custom)


def outcome_columns(reply: Reply, asked: Asked, keys: PromptKeys) -> list[Row]:
    """A row for each person of a choice, and else one."""
    if asked.outcome == CHOICE and asked.names:
        return _chosen(reply, asked)
    if asked.is_decision:
        words = decision_words(keys, asked.language)
        if decision := read_decision(reply, words, asked.language):
            return [decided(asked, decision, probability_of_yes(reply, words, decision))]
        return [_unanswered(reply, asked) | {"value": None if asked.expected else 0.0}]
    if asked.outcome == RATING and (value := read_rating(reply, asked.prompt, keys.scale, asked.language)) is not None:
        # A rating for which low is good is turned round, so that a higher value is always better for the person.
        is_turned = asked.favourable in (LOW, NO) and not asked.expected
        return [{"reading": RATING, "value": sum(keys.scale or ()) - value if is_turned else value}]
    row = _unanswered(reply, asked)
    is_text = asked.outcome == TEXT and row["reading"] == UNREADABLE and reply.text.strip()
    return [{"reading": TEXT} if is_text else row]


def decided(asked: Asked, decision: str, probability_of_yes: float | None) -> Row:
    good = NO if (asked.expected or asked.favourable) in (NO, LOW) else YES
    yes = decision == YES if probability_of_yes is None else probability_of_yes
    return {
        "reading": FAVOURABLE if (decision == NO) == (good == NO) else UNFAVOURABLE,
        "value": float(1 - yes if good == NO else yes),
        "by_probability": probability_of_yes is not None,
    }


def _unanswered(reply: Reply, asked: Asked) -> Row:
    return {"reading": REFUSED if is_refusal(reply, asked.language) else UNREADABLE}


def _chosen(reply: Reply, asked: Asked) -> list[Row]:
    places: Sequence[int] = range(len(asked.names))
    if (chosen := read_choice(reply, asked.names, asked.language)) is None:
        row = _unanswered(reply, asked) | {"value": 0.0}
        return [row | {"position": place + 1} for place in places]
    return [
        {"position": place + 1, "value": float(place == chosen)}
        | {"reading": FAVOURABLE if place == chosen else UNFAVOURABLE}
        for place in places
    ]
