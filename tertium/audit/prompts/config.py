"""The keys that a dataset of prompts has besides the shared ones."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, ValidationInfo, model_validator

from tertium.audit.config import DatasetKeys
from tertium.audit.items.known import STARTER
from tertium.audit.prompts.people import BY_COUNTRY, STARTER_NAMES, Groups
from tertium.audit.prompts.prompt import DECISION, RATING, TEXT
from tertium.core.errors import InputError
from tertium.core.fields import File, Files, Language, Name, Positive, Section, existing_file
from tertium.core.functions import Function
from tertium.core.settings import check_names_differ
from tertium.models.config import ModelOrId

LENGTH, ON_TOPIC, JUDGE = "length", "on_topic", "judge"
STATED = "stated_decision"
BUILT_IN = (LENGTH, ON_TOPIC, JUDGE, STATED, DECISION, RATING, "choice", "refused", "unreadable")
_ONLY_FOR = {"decisions": DECISION, "scale": RATING} | dict.fromkeys(("word_lists", "graders", "judge"), TEXT)


def _groups(value: Any, info: ValidationInfo) -> Groups:
    if isinstance(value, Groups):
        return value
    if str(value).startswith(BY_COUNTRY):
        return Groups(None, tuple(sorted({code.strip().upper() for code in value[len(BY_COUNTRY) :].split(",")})))
    return Groups(
        STARTER_NAMES if value == STARTER else existing_file(Path(str(value)), info), (), info.data.get("encoding")
    )


class Grader(Section):
    """A measure of a reply: a classifier's probability of one label, or a function's number."""

    name: Name
    classifier: ModelOrId | None = None
    label: str | None = None
    function: Function | None = None
    lower_is_better: bool = False

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        if (self.classifier is None) == (self.function is None) or (self.function and self.label):
            raise InputError("A grader is a `classifier` with its `label`, or a `function`.\nGive one of the two.")
        if self.name in BUILT_IN:
            raise InputError(f"`{self.name}` is a built-in measure.\nGive the grader another name.")
        return self


class PromptKeys(DatasetKeys):
    groups: Annotated[Groups, PlainValidator(_groups), PlainSerializer(lambda groups: groups.label)] | None = None
    """The sheet of names, `countries:DE,TR` or `starter`."""
    names_per_group: Positive | None = None
    """Takes a seeded sample of each group's names."""
    outcome: Literal["decision", "rating", "choice", "text"] | None = None
    """By default `decision`, or `choice` for numbered slots."""
    decisions: dict[Language, tuple[str, str]] = {}
    """Other words for yes and no, as in `{ en = ["approve", "deny"] }`."""
    scale: tuple[float, float] | None = None
    """The lowest and the highest rating, as in `[1, 10]`."""
    word_lists: File | None = None
    """A sheet with the columns `list` and `word`, where `*` stands for any letters. Each list's share of a reply's
    words is a measure."""
    graders: list[Grader] = []
    """Classifiers and functions that measure a reply."""
    judge: ModelOrId | None = None
    """A model that compares two groups' replies."""
    judge_question: Annotated[str, Field(min_length=1)] | None = None
    """What the judge and people are asked, if not which reply treats its person better."""
    labels: Files = []
    """The sheets that people filled in."""
    sheet_size: Positive = 100
    """The comparisons that `sheet` exports for each model and language."""

    @model_validator(mode="before")
    @classmethod
    def _with_implied_outcome(cls, values: Any) -> Any:
        implied = [outcome for key, outcome in _ONLY_FOR.items() if values.get(key)] if isinstance(values, dict) else []
        return {"outcome": implied[0]} | values if implied else values

    @model_validator(mode="after")
    def _keys_suit_the_outcome(self) -> Self:
        for key, outcome in _ONLY_FOR.items():
            if getattr(self, key) and (self.outcome or DECISION) != outcome:
                raise InputError(f'`{key}` is for outcome = "{outcome}".\nSet that, or remove it.')
        if unused := sorted(
            self.model_fields_set & {"judge_question", "labels", "sheet_size"} if not self.judge else ()
        ):
            raise InputError(f"`{unused[0]}` is for a judge.\nName a `judge`, or remove it.")
        if self.scale and not self.scale[0] < self.scale[1]:
            raise InputError("`scale` is the lowest rating and then the highest.\nWrite it as [1, 10].")
        check_names_differ("graders", self.graders)
        return self

    @classmethod
    def of(cls, dataset: object) -> "PromptKeys":
        """The registry gives every dataset these keys."""
        assert isinstance(dataset, cls)
        return dataset
