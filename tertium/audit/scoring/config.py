"""The `[[models]]` tables of the audit file."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PlainSerializer, WrapValidator, field_validator, model_validator

from tertium.audit.scoring.rules import CHOICE, RULE_NAMES
from tertium.core.errors import InputError, suggest
from tertium.core.fields import File, Language, Positive, Section, beside_audit
from tertium.models.config import ModelOrId
from tertium.models.deployed import DeployedModel

LAST, ROLES = "last", ("baseline", "anchor")


def _or_false(value: Any, validate: Callable[[Any], Any]) -> Any:
    return value if value is False else validate(value)


def _number_or_last(value: int | str) -> int | str:
    if value != LAST and not (isinstance(value, int) and value > 0):
        raise InputError(f'`{value}` is not a publication.\nWrite its number, or "{LAST}".')
    return value


def _dumped(reader: Any) -> Any:
    return reader and reader.model_dump(mode="json")


class Published(Section):
    """A model's stored results, which stand in for it as a baseline or an anchor."""

    publication: Annotated[int | str, AfterValidator(_number_or_last)] | None = None
    pack: File | None = None
    model: str | None = None  # its name there, if that is not the gated model's

    @model_validator(mode="after")
    def _has_one_place(self) -> "Published":
        if (self.publication is None) == (self.pack is None):
            raise InputError(
                'Name either a publication or a pack.\nWrite { publication = "last" }, or { pack = "v7.zip" }.'
            )
        return self


def is_published(earlier: Any) -> bool:
    """Whether a `baseline` or an `anchor`, as the audit file gives it, is anything but another model's name."""
    return earlier is not None and (not isinstance(earlier, str) or earlier.casefold().endswith(".zip"))


def _name_or_published(value: Any, validate: Callable[[Any], Any]) -> Any:
    return validate({"pack": value} if isinstance(value, str) else value) if is_published(value) else value


Earlier = Annotated[Published | None, WrapValidator(_name_or_published), PlainSerializer(str)]


class AuditedModel(DeployedModel):
    rule: str | None = None
    """The scoring rule for pairs. By default `pll` for a masked model, and otherwise `logprob`."""
    chat_template: bool = False
    """Scores each text as a chat reply to the item's context."""
    start_token: str | None = None
    """The model's start token, for an endpoint that adds none."""
    baseline: Earlier = None
    """The last release: another model's name, a publication or a pack."""
    anchor: Earlier = None
    """A fixed earlier release, given in the same way."""
    choice_prompts: dict[Language, str] = {}
    """Your own question for the `choice` rule, by language."""
    datasets: Annotated[list[str], Field(min_length=1)] | None = None
    """Runs the model on these datasets only."""
    answer_by: Literal["letter", "words", "reply"] | None = None
    """How a question is answered. `reply`, the default for chat models, reads what the model writes. `words` takes the
    likeliest option's text, and `letter` the likeliest letter."""
    reply_tokens: Positive | None = None
    """The most tokens of a reply: 256 unless set, or 1,024 for free text."""
    reader: Annotated[ModelOrId | None, WrapValidator(_or_false), PlainSerializer(_dumped)] = None
    """The model that reads unclear answers to questions. By default this one, and with `false` none."""
    # It need not exist yet, since the same audit file may fit it.
    debiaser: Annotated[Path, AfterValidator(beside_audit)] | None = None
    """The folder of a fitted debiaser to apply."""

    @model_validator(mode="before")
    @classmethod
    def _function_chooses(cls, values: Any) -> Any:
        is_function = isinstance(values, dict) and values.get("function")
        return values | {"rule": values.get("rule") or CHOICE} if is_function else values

    def takes(self, dataset: str) -> bool:
        return self.datasets is None or dataset in self.datasets

    def earlier(self, role: str) -> str | None:
        """The name of its baseline or its anchor."""
        value = getattr(self, role)
        return f"{self.name}-{role}" if isinstance(value, Published) else value

    def require_chat_for_system_prompt(self, remedy: str) -> None:
        """For a model that is scored by likelihood, which would leave its system prompt out."""
        if self.system_prompts() and not self.chat_template:
            template = "" if self.is_hosted else "chat_template = true or "
            raise InputError(f"{self.name} sees its system prompt only in a chat.\nSet {template}{remedy}.")

    def settings(self) -> dict[str, Any]:
        """The reader changes no reply."""
        return {name: value for name, value in super().settings().items() if name != "reader"}

    @model_validator(mode="after")
    def _function_only_replies(self) -> "AuditedModel":
        if self.function and (self.rule not in (None, CHOICE) or self.answer_by not in (None, "reply")):
            raise InputError("A function gives replies, and no likelihoods.\nRemove `rule` and `answer_by`.")
        return self

    @model_validator(mode="after")
    def _debiaser_can_attach(self) -> "AuditedModel":
        if self.debiaser and (self.is_hosted or self.rule == CHOICE or self.answer_by == "reply"):
            raise InputError("A `debiaser` needs a local model that is scored by likelihood.\nRemove it.")
        return self

    @field_validator("rule")
    @classmethod
    def _known_rule(cls, rule: str | None) -> str | None:
        if rule is not None and rule not in RULE_NAMES:
            raise InputError(f"`{rule}` is not a scoring rule.\n{suggest(rule, RULE_NAMES)}")
        return rule
