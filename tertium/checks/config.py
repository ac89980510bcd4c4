"""What a check is, and what the audit file can say about any check."""

from collections.abc import Collection, Iterable
from typing import Annotated, Any, NamedTuple, Self

from pydantic import ConfigDict, Field, StringConstraints, model_validator

from tertium.core.errors import InputError, suggest
from tertium.core.fields import Language, Section, Share
from tertium.core.schema import Row
from tertium.core.settings import Settings

OFF = "off"
# Great Expectations takes these, and the gate could not honour them.
_UNSUPPORTED = {"row_condition", "condition_parser", "severity", "result_format", "catch_exceptions"}


class Check(NamedTuple):
    name: str
    statement: str  # what holds when it passes
    remedy: str
    blocks_above: float | None = None  # the default share of flagged rows; None for a check that does not block
    structural: bool = False  # no rating can make a flagged row usable


class _Scoped(Section):
    dataset: str | None = None
    language: Language | None = None

    def covers(self, place: Row) -> bool:
        return self.dataset in (None, place["dataset"]) and self.language in (None, place["language"])


class Waiver(_Scoped):
    check: str
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Expectation(_Scoped):
    """A user's own check. Any further key is an argument of the Great Expectations expectation that `type` names."""

    model_config = ConfigDict(extra="allow", frozen=True)
    name: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]
    type: str
    table: str = "items"
    mostly: Share = 1

    @model_validator(mode="after")
    def _arguments_are_supported(self) -> Self:
        if keys := sorted(_UNSUPPORTED & self.arguments.keys()):
            raise InputError(
                f"An expectation cannot have `{keys[0]}`.\nRemove it. `dataset` and `language` choose rows."
            )
        return self

    @property
    def arguments(self) -> dict[str, Any]:
        return self.model_extra or {}

    @property
    def check(self) -> Check:
        remedy = "Correct the data, or the expectation in the audit file."
        return Check(self.name, f"The audit file's {self.type} holds.", remedy, 1 - self.mostly, structural=True)


class GateSettings(Section):
    """The keys of `[checks]` that apply to every check."""

    block_above: dict[str, Share] = {}
    few: Annotated[int, Field(ge=0)] = 2
    off: list[str] = []
    waivers: list[Waiver] = []
    expectations: list[Expectation] = []

    def limits(self, checks: Iterable[Check]) -> dict[str, float | str | None]:
        """The share of flagged rows above which each check blocks: None if it does not, or `off`."""
        return {
            check.name: OFF if check.name in self.off else self.block_above.get(check.name, check.blocks_above)
            for check in checks
        }

    def outside_a_stage(self, checks: Iterable[Check], table: str | None = None) -> Settings:
        """All these settings, in the form that a stage with these checks on `table` would get them."""
        expectations = [expectation for expectation in self.expectations if expectation.table == table]
        limits = self.limits([*checks, *(expectation.check for expectation in expectations)])
        return Settings(dict(self) | {"limits": limits, "expectations": expectations})

    def check_names(self, known: Collection[str]) -> None:
        """Raise for a name that is neither one of `known` nor an expectation's."""
        declared = [expectation.name for expectation in self.expectations]
        if taken := [name for name in declared if name in known or declared.count(name) > 1]:
            raise InputError(f"checks.expectations: another check is called `{taken[0]}`.\nChoose another name.")
        named = {"block_above": self.block_above, "off": self.off, "waivers": [waiver.check for waiver in self.waivers]}
        for key, names in named.items():
            if unknown := [name for name in names if name not in (*known, *declared)]:
                raise InputError(
                    f"checks.{key}: `{unknown[0]}` is not a check.\n{suggest(unknown[0], [*known, *declared])}"
                )
