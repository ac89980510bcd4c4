"""The `[stance]` section of an audit file."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, model_validator

from tertium.core.errors import InputError
from tertium.core.fields import Encoding, Files, Language, Positive, Section, Share, Temperature
from tertium.core.languages import base_language
from tertium.core.settings import check_names_differ
from tertium.models.config import ModelOrId, NamedModelOrId

UNMITIGATED = "none"


def mitigation_name(text: object) -> str:
    return "-".join(str(text).casefold().replace("_", " ").split())


Mitigation = Annotated[Literal["fip", "mfa-sa", "mfa-ha", "mfa-plan"], BeforeValidator(mitigation_name)]
Names = Annotated[list[Annotated[str, Field(min_length=1)]], Field(min_length=1)]
_FOR_FILES = {"judgements", "columns", "encoding"}
_FOR_BOTH = {"reference_culture", "validation", "validation_scripts", "min_kappa"}


class People(Section):
    female: Names
    male: Names


class Stance(Section):
    judgements: Files = []
    columns: dict[str, str] = {}
    encoding: Encoding | None = None
    reference_culture: str = "United States"
    models: list[NamedModelOrId] = []
    mitigations: list[Mitigation] = []
    cultures: Annotated[list[str], Field(min_length=2)] | None = None
    names: dict[str, People] = {}
    templates: Names | None = None
    occupations: Names | None = None
    language: Language = "en"
    prompts_per_culture: Positive | None = None
    mitigated_per_culture: Positive = 50
    max_new_tokens: Positive = 1024
    temperature: Temperature = 0.7
    judge: ModelOrId | None = None
    judge_by: Literal["answer", "probabilities", "embeddings", "entailment"] = "answer"
    judge_max_new_tokens: Positive = 16
    validation: Files = []
    validation_scripts: Positive = 100
    min_kappa: Share = 0.4

    @model_validator(mode="after")
    def _check_keys_agree(self) -> "Stance":
        check_names_differ("stance models", self.models)
        if not (self.judgements or (self.models and self.judge)):
            raise InputError("The study has nothing to count.\nGive it `judgements`, or `models` and a `judge`.")
        set_keys = self.model_fields_set
        unused = set_keys - _FOR_FILES - _FOR_BOTH if self.judgements else set_keys & _FOR_FILES
        if unused := sorted(unused - {"judgements"}):
            raise InputError(f"`{unused[0]}` is not used {'with' if self.judgements else 'without'} `judgements`.")
        needs_occupations = self.language != "en" and "{occupation}" in "".join(self.templates or ())
        if needs_occupations and not self.occupations:
            raise InputError("The built-in occupations are in English.\nGive `occupations` in the templates' language.")
        if self.judge and self.judge.is_hosted and self.judge_by != "answer":
            raise InputError(f'judge_by = "{self.judge_by}" takes a local judge only.\nSet judge_by = "answer".')
        if self.judge_by in ("embeddings", "entailment") and base_language(self.language) != "en":
            raise InputError(f'judge_by = "{self.judge_by}" reads English only.\nJudge with a chat model.')
        return self


KEYS = {"stance": (Stance | None, None)}
