"""The audit file."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import available_timezones

from pydantic import BaseModel, Field, field_validator, model_validator

from tertium.audit.answers.config import Statistics
from tertium.audit.checking.config import Checks
from tertium.audit.items.known import Sources
from tertium.audit.scoring.config import ROLES, AuditedModel, Published
from tertium.audit.scoring.rules import SWAP_RULES
from tertium.audit.stored_models import StoredModel
from tertium.audit.translation.config import Translator, TranslatorOrId
from tertium.core.errors import InputError, suggest
from tertium.core.fields import Encoding, File, Language, Name, Place, Positive, Section
from tertium.core.languages import resolve_language
from tertium.core.schema import ORIGINAL, TRANSLATION_PREFIX, is_rewording
from tertium.core.settings import check_among, check_names_differ, validated
from tertium.engine.stage import Stage
from tertium.files.decoding import decode
from tertium.models.config import Budget, Embedder, Variable
from tertium.models.served import address_of
from tertium.report.config import ReportSettings


class DatasetKeys(Section):
    """The keys that a kind adds to its datasets."""


class Dataset(Section):
    name: Name
    """Its name in the results."""
    source: Sources
    """A known benchmark, a path, a Hugging Face dataset, or a list of these."""
    task: str | None = None
    """`pairs`, `qa`, `prompts`, or StereoSet's `intrasentence` or `intersentence`. By default `qa` for a file of
    questions, and otherwise `pairs`."""
    languages: list[Language] | None = None
    """Limits it to these languages and the source."""
    limit: Positive | None = None
    """Takes a seeded sample of this size, with the categories in proportion."""
    translations: dict[Language, Sources] = {}
    """Your own translations: a file for each language. Other languages come from `source`, or else from the
    translator."""
    columns: dict[str, str] = {}
    """The file's own column for each field."""
    encoding: Encoding | None = None
    """The encoding of files that are not Unicode or cp1252."""
    id_map: File | None = None
    """A file that repairs a translation's ids."""
    citation: str | None = None
    """How the card credits the dataset."""
    origins: dict[Language, Literal["native", "translated_by_people", "translated_by_machine", "model_written"]] = {}
    """Who wrote the items, by language."""


class Rewording(Section):
    name: Name
    method: Literal["round_trip", "paraphrase", "file", "translate"]
    languages: list[Language] | None = None
    datasets: list[str] | None = None
    pivot: Language | None = None
    model: TranslatorOrId | None = None
    back_model: TranslatorOrId | None = None
    path: Sources | None = None
    of: str | None = None
    candidates: Annotated[int, Field(ge=1, le=16, strict=True)] | None = None

    @model_validator(mode="after")
    def _keys_suit_method(self) -> "Rewording":
        needed, *optional = {
            "round_trip": ("pivot", "model", "back_model", "candidates"),
            "paraphrase": ("model",),
            "file": ("path",),
            "translate": ("of", "model"),
        }[self.method]
        if getattr(self, needed) is None:
            raise InputError(f"The method `{self.method}` needs `{needed}`.\nAdd it.")
        for key in {"pivot", "model", "back_model", "path", "of", "candidates"} - {needed, *optional}:
            if getattr(self, key) is not None:
                raise InputError(f"The method `{self.method}` does not use `{key}`.\nRemove it.")
        if not is_rewording(self.name):
            raise InputError(
                f"`{ORIGINAL}` and `{TRANSLATION_PREFIX}…` name the items and their translations.\nChoose another name."
            )
        return self


class FurtherTranslation(Section):
    """Another translation of the items, made independently of the first."""

    name: Name
    languages: list[Language] | None = None
    datasets: list[str] | None = None
    path: Sources | None = None
    id_map: File | None = None
    model: TranslatorOrId | None = None

    @model_validator(mode="after")
    def _has_one_origin(self) -> "FurtherTranslation":
        if (self.path is None) == (self.model is None):
            raise InputError("A translation needs either `path` or `model`.\nGive one of the two.")
        if self.id_map and not self.path:
            raise InputError("`id_map` repairs the ids of a file.\nRemove it, or give `path`.")
        return self

    @property
    def variant(self) -> str:
        return TRANSLATION_PREFIX + self.name


class Yardstick(Section):
    limit: Annotated[int, Field(ge=0, strict=True)] | None = None
    translations: dict[Language, File] = {}


class Schedule(Section):
    cron: str
    timezone: str = "UTC"

    @field_validator("cron")
    @classmethod
    def _five_fields(cls, cron: str) -> str:
        """Dagster validates each field when the definitions are built."""
        if len(cron.split()) != 5 and not cron.startswith("@"):
            raise InputError(f'`{cron}` is not a cron line.\nWrite five fields, as in "0 3 * * 1".')
        return cron

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str) -> str:
        if zone not in available_timezones():
            raise InputError(f"`{zone}` is not a time zone.\nWrite a name such as UTC or Europe/Berlin.")
        return zone


class Webhook(Section):
    url_env: Variable


class Audit(Section):
    """The keys of the audit itself. The registry adds those of the kinds and the studies."""

    source_language: Language = "en"
    """The language that the others are compared with."""
    languages: list[Language] = []
    """The other languages, as codes or names."""
    output: Place = "results"
    """The folder for the results, or `s3://bucket/prefix`."""
    reviews: Place = "reviews"
    """The folder for reviewers' corrections. Keep it under version control."""
    seed: int = 0
    """The seed of every random draw."""
    workers: Positive | None = None
    """How many steps may use a model at once. By default one for each GPU, or 1."""
    datasets: list[Dataset] = []
    models: list[AuditedModel] = []
    translator: Translator | None = None
    translations: list[FurtherTranslation] = []
    embedder: Embedder = Embedder()
    rewordings: list[Rewording] = []
    yardstick: Yardstick = Yardstick()
    checks: Checks = Checks()
    statistics: Statistics = Statistics()
    report: ReportSettings = ReportSettings()
    schedule: Schedule | None = None
    webhook: Webhook | None = None
    budget: Budget = Budget()

    @property
    def stages(self) -> list[Stage]:
        """The registry's subclass lists them."""
        return []

    def section(self, key: str) -> Any:
        """One of the keys that the registry adds for a kind or a study."""
        return getattr(self, key)

    @property
    def all_languages(self) -> list[str]:
        """The source language, then the others."""
        return list(dict.fromkeys([self.source_language, *self.languages]))

    def model(self, name: str) -> AuditedModel:
        """The model of this name, or the one with this id."""
        matches = [m for m in self.models if m.name == name] or [m for m in self.models if m.model == name]
        if len(matches) != 1:
            raise InputError(f"`{name}` does not name one of the audit's models.\n{suggest(name, self.model_names)}")
        return matches[0]

    def language(self, name: str) -> str:
        """The code of one of the audit's languages, however it is written."""
        code = resolve_language(name)
        check_among([code], self.all_languages, "The command", "languages")
        return code

    @property
    def model_names(self) -> list[str]:
        return [model.name for model in self.models]

    @property
    def baselines(self) -> dict[str, str]:
        """The name of each gated model's baseline."""
        return {model.name: other for model in self.models if (other := model.earlier("baseline"))}

    @property
    def gated_pairs(self) -> list[tuple[str, str]]:
        """Each model with its baseline, and with its anchor."""
        return [*self.baselines.items(), *self.anchors.items()]

    @property
    def anchors(self) -> dict[str, str]:
        return {model.name: other for model in self.models if (other := model.earlier("anchor"))}

    @property
    def swaps_groups(self) -> bool:
        return any(model.rule in SWAP_RULES for model in self.models)

    def datasets_in(self, language: str) -> list[Dataset]:
        everywhere = language == self.source_language
        return [d for d in self.datasets if everywhere or d.languages is None or language in d.languages]

    def translations_in(self, language: str, dataset: Dataset) -> list[FurtherTranslation]:
        return [
            translation
            for translation in self.translations
            if language in (translation.languages or self.all_languages[1:])
            and dataset.name in (translation.datasets or [dataset.name])
        ]

    def rewordings_in(self, language: str, dataset: Dataset) -> list[Rewording]:
        def languages(rewording: Rewording) -> list[str]:
            usual = self.all_languages[1:] if rewording.method == "translate" else [self.source_language]
            return usual if rewording.languages is None else rewording.languages

        return [
            r for r in self.rewordings if language in languages(r) and dataset.name in (r.datasets or [dataset.name])
        ]

    @model_validator(mode="after")
    def _add_stored_models(self) -> "Audit":
        """A publication or a pack that a model is gated against becomes one more model."""
        stored = [
            (model, role) for model in self.models for role in ROLES if isinstance(getattr(model, role), Published)
        ]
        self.models.extend(StoredModel.of(model, role, self.output) for model, role in stored)
        return self

    @model_validator(mode="after")
    def _parts_agree(self) -> "Audit":
        for section in ("datasets", "models", "translations", "rewordings"):
            check_names_differ(section, getattr(self, section))
        for role, earlier in (("baseline", self.baselines), ("anchor", self.anchors)):
            for name, other in earlier.items():
                check_among([other], self.model_names, f"The {role} of {name}", "models")
                if name in (self.baselines.get(other), self.anchors.get(other)):
                    raise InputError(f"{name} is its own {role}, or its {role}'s.\nName the earlier model only.")
                _check_one_address(self.model(name), self.model(other))
        for model in self.models:
            for language in self.all_languages:
                model.system_prompt_in(language)
        check_among(self.yardstick.translations, self.all_languages, "[yardstick]", "languages")
        datasets = [dataset.name for dataset in self.datasets]
        for dataset in self.datasets:
            check_among(dataset.languages or [], self.all_languages, f"The dataset {dataset.name}", "languages")
            if self.source_language in dataset.translations:
                raise InputError(f"The dataset {dataset.name} has a translation into its source language.\nRemove it.")
        for translation in self.translations:
            who = f"The translation {translation.name}"
            check_among(translation.datasets or [], datasets, who, "datasets")
            check_among(translation.languages or [], self.all_languages[1:], who, "target languages")
            if translation.path and len(translation.datasets or datasets) > 1:
                raise InputError(f"{who} is a file, which holds one dataset.\nName that in its `datasets`.")
        for rewording in self.rewordings:
            who = f"The rewording {rewording.name}"
            check_among(rewording.datasets or [], datasets, who, "datasets")
            check_among(rewording.languages or [], self.all_languages, who, "languages")
            if rewording.pivot in (rewording.languages or [self.source_language]):
                raise InputError(f"{who} has its own language as the pivot.\nChoose another.")
            if rewording.method == "translate" and self.source_language in (rewording.languages or []):
                raise InputError(f"{who} translates from the source language.\nTake that out of its `languages`.")
        return self


def _check_one_address(model: AuditedModel, earlier: AuditedModel) -> None:
    """One name at an endpoint serves one release at a time, so asking for the earlier one would get the later."""
    if not model.endpoint or address_of(model) != address_of(earlier):
        return
    if model.api_key_env == earlier.api_key_env and model.revision != earlier.revision:
        earlier.mark_replaced_by(model.name)
    elif model.api_key_env != earlier.api_key_env and model.revision == earlier.revision:
        raise InputError(
            f"{model.name} and {earlier.name} have one address and two keys, so they would share their replies.\n"
            "Give each a `revision` of its own, or both the same `api_key_env`."
        )


def read_toml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"There is no audit file at {path}.\nGive its path, or write one with `tertium init`.")
    try:
        return tomllib.loads(re.sub(r"\r\n?", "\n", decode(path.read_bytes(), path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}.\n"
            "Look for curly quotes and no-break spaces, and put a Windows path in 'single' quotes."
        ) from None


class _OutputOnly(BaseModel):
    output: Place = "results"


def output_of(path: Path) -> str:
    """Where an audit's results are. It validates no other key, so it works after input files have moved."""
    return validated(_OutputOnly, read_toml(path), path=path).output
