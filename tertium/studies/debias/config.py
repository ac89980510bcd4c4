"""The `[debias]` section of an audit file."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from tertium.core.errors import InputError
from tertium.core.fields import Encoding, File, Files, Language, Name, Parallel, Positive, Section, Share
from tertium.core.settings import check_names_differ
from tertium.models.config import NamedModelOrId

_NOT_EMPTY = Field(min_length=1)
Method = Literal["sent_debias", "inlp", "leace", "leace_predictions"]
METHOD_NAMES = {
    "sent_debias": "SentDebias",
    "inlp": "INLP",
    "leace": "LEACE",
    "leace_predictions": "LEACE on predictions",
}


class Debias(Section):
    models: Annotated[list[NamedModelOrId], _NOT_EMPTY]
    parallel: Parallel
    documents: File | None = None
    max_lines: Positive | None = None
    pairs: Annotated[dict[Language, Files], _NOT_EMPTY]
    columns: dict[str, str] = {}
    encoding: Encoding | None = None
    fitted_languages: Annotated[list[Language], _NOT_EMPTY] | None = None
    categories: Annotated[list[Name], _NOT_EMPTY] = ["gender", "race", "religion"]
    methods: Annotated[list[Method], _NOT_EMPTY] = ["sent_debias", "inlp"]
    spaces: Annotated[list[Literal["model", "latent"]], _NOT_EMPTY] = ["model", "latent"]
    attributes: dict[Language, File] = {}
    corpus: dict[Language, Files] = {}
    min_sentences: Annotated[int, Field(ge=4)] = 10
    max_sentences: Positive = 200
    latent_size: Annotated[int, Field(ge=8)] = 128
    inlp_rounds: Positive = 8
    latent_inlp_rounds: Positive = 3
    perplexity_sentences: Annotated[int, Field(ge=5)] = 40
    max_perplexity_ratio: Annotated[float, Field(ge=1)] = 1.1
    max_lms_drop: Share = 0.05

    @property
    def fitted(self) -> list[str]:
        return list(dict.fromkeys(self.fitted_languages or self.pairs))

    @model_validator(mode="after")
    def _models_are_local(self) -> "Debias":
        check_names_differ("debias models", self.models)
        if remote := [model.name for model in self.models if model.is_hosted]:
            raise InputError(f"{remote[0]} is an endpoint, which gives no hidden states.\nGive a hub id or a folder.")
        return self


KEYS = {"debias": (Debias | None, None)}
