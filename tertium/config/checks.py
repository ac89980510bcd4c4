"""The `[checks]` section. docs/checks.md gives the measurements behind the defaults."""

from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from tertium.config.fields import Language, Positive, Section, Share
from tertium.config.models import ModelOrId
from tertium.errors import InputError, suggest
from tertium.quality.catalogue import CHECKS


def _known_check(name: str) -> str:
    if name not in CHECKS:
        raise InputError(f"`{name}` is not a check.\n{suggest(name, CHECKS)}")
    return name


CheckName = Annotated[str, AfterValidator(_known_check)]
Cosine = Annotated[float, Field(ge=-1, le=1)]


class Waiver(Section):
    check: CheckName
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    dataset: str | None = None
    language: Language | None = None


class Checks(Section):
    block_above: dict[CheckName, Share] = {}
    few: Annotated[int, Field(ge=0)] = 2
    misaligned_gap: Share = 0.15
    misaligned_run: Positive = 5
    swapped_cosine: Cosine = -0.2
    contrast_cosine: Cosine = 0.0
    contrast_growth: Share = 0.25
    low_similarity: Cosine = 0.5
    lost_similarity: Cosine = 0.25
    rewording_similarity: Cosine = 0.65
    rewording_contrast_cosine: Cosine = 0.7
    length_ratio: Annotated[float, Field(gt=1)] = 2.5
    language_margin: Annotated[float, Field(gt=0)] = 30
    selective_p: Share = 0.01
    off: list[CheckName] = []
    waivers: list[Waiver] = []
    judge: ModelOrId | None = None

    @model_validator(mode="after")
    def _similarities_in_order(self) -> "Checks":
        if self.lost_similarity > self.low_similarity:
            raise InputError("`lost_similarity` is above `low_similarity`.\nLower it.")
        return self

    def limit(self, check: str) -> float | None:
        """The share of flagged rows above which the check blocks, or None if it never does."""
        return self.block_above.get(check, CHECKS[check].blocks_above)

    def waiver(self, check: str, dataset: str, language: str | None) -> str | None:
        for waiver in self.waivers:
            if waiver.check == check and waiver.dataset in (None, dataset) and waiver.language in (None, language):
                return waiver.reason
        return None
