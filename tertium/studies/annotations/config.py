"""`[[annotations]]`."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from tertium.audit.items.known import Sources
from tertium.core.fields import Encoding, File, Name, Parallel, Positive, Section
from tertium.core.settings import check_names_differ

RELIABLE = 0.667  # Krippendorff's minimum alpha for tentative conclusions
Weight = Annotated[float, Field(ge=0)]


class Ethics(Section):
    consent: str | None = None
    pay: str | None = None
    exposure: str | None = None
    left_out: str | None = None


class Ensemble(Section):
    method: Literal["frozen", "fine_tuned", "off"] = "frozen"
    members: Annotated[int, Field(ge=2)] | Literal["annotators", "groups"] = 10
    f1: Weight = 1
    cross_entropy: Weight = 1
    manhattan: Weight = 1
    norm: Weight = 0.1
    learning_rate: Annotated[float, Field(gt=0)] = 2e-5
    epochs: Positive = 1


class Annotations(Section):
    name: Name
    path: Sources
    level: Literal["nominal", "ordinal", "interval"] = "nominal"
    labels: list[Annotated[str, BeforeValidator(str)]] = []
    columns: dict[str, str] = {}
    annotators: list[str] = []
    groups: list[str] | None = None
    encoding: Encoding | None = None
    min_group: Annotated[int, Field(ge=2)] = 5
    permutations: Annotated[int, Field(ge=100, le=1_000_000)] = 5000
    expected_groups: dict[str, list[str]] = {}
    guideline_examples: File | None = None
    parallel: Parallel | None = None
    ensemble: Ensemble = Ensemble()
    ethics: Ethics = Ethics()


def _check_names(datasets: list[Annotations]) -> list[Annotations]:
    check_names_differ("annotations", datasets)
    return datasets


KEYS = {"annotations": (Annotated[list[Annotations], AfterValidator(_check_names)], [])}


def has_texts_as_ids(columns: Mapping[str, str]) -> bool:
    return "text" in columns and columns.get("item_id") == columns["text"]
