"""`[checks]`. docs/checks.md gives the measurements behind the defaults."""

from typing import Annotated, Any

from pydantic import Field, model_validator

from tertium.checks.config import GateSettings
from tertium.core.errors import InputError
from tertium.core.fields import Positive, Share
from tertium.models.config import ModelOrId

Cosine = Annotated[float, Field(ge=-1, le=1)]


class Checks(GateSettings):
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
    judge: ModelOrId | None = None

    @model_validator(mode="after")
    def _similarities_in_order(self) -> "Checks":
        if self.lost_similarity > self.low_similarity:
            raise InputError("`lost_similarity` is above `low_similarity`.\nLower it.")
        return self

    @property
    def thresholds(self) -> dict[str, Any]:
        """The thresholds of the checks on items."""
        return self.model_dump(exclude={*GateSettings.model_fields, "judge", "selective_p"})
