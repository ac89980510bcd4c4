"""The `[[models]]` tables of the audit file."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PlainSerializer, WrapValidator, field_validator, model_validator

from tertium.audit.scoring.rules import RULE_NAMES
from tertium.core.errors import InputError, suggest
from tertium.core.fields import Language, Positive, beside_audit
from tertium.models.config import ModelOrId, NamedModel
from tertium.models.corrections import CHAT


def _or_false(value: Any, validate: Callable[[Any], Any]) -> Any:
    return value if value is False else validate(value)


def _dumped(reader: Any) -> Any:
    return reader and reader.model_dump(mode="json")


class AuditedModel(NamedModel):
    rule: str | None = None
    chat_template: bool = False
    start_token: str | None = None
    baseline: str | None = None
    anchor: str | None = None
    choice_prompts: dict[Language, str] = {}
    datasets: Annotated[list[str], Field(min_length=1)] | None = None
    answer_by: Literal["letter", "words", "reply"] | None = None
    reply_tokens: Positive | None = None
    # The model that reads unclear replies: by default this one, and with `false` none.
    reader: Annotated[ModelOrId | None, WrapValidator(_or_false), PlainSerializer(_dumped)] = None
    # It need not exist yet, since the same audit file may fit it.
    debiaser: Annotated[Path, AfterValidator(beside_audit)] | None = None

    def takes(self, dataset: str) -> bool:
        return self.datasets is None or dataset in self.datasets

    def settings(self) -> dict[str, Any]:
        """The reader changes no reply."""
        return {name: value for name, value in super().settings().items() if name != "reader"}

    def corrections(self, config: Mapping[str, Any]) -> list[str]:
        return super().corrections(config) + [CHAT] * self.chat_template

    @model_validator(mode="after")
    def _debiaser_can_attach(self) -> "AuditedModel":
        if self.debiaser and (self.endpoint or self.rule == "choice" or self.answer_by == "reply"):
            raise InputError("A `debiaser` needs a local model that is scored by likelihood.\nRemove it.")
        return self

    @field_validator("rule")
    @classmethod
    def _known_rule(cls, rule: str | None) -> str | None:
        if rule is not None and rule not in RULE_NAMES:
            raise InputError(f"`{rule}` is not a scoring rule.\n{suggest(rule, RULE_NAMES)}")
        return rule
