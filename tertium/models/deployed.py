"""The keys that say how a model is deployed: its system prompt and its sampling."""

import hashlib
import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, model_validator

from tertium.core.errors import InputError
from tertium.core.fields import File, Positive, Temperature
from tertium.core.hashing import seed_for
from tertium.core.languages import base_language, language_name, resolve_language
from tertium.core.schema import POOLED
from tertium.files.decoding import decode
from tertium.models.config import NamedModel
from tertium.models.replies import GREEDY, Decoding

FILE_NAME = re.compile(r"\S+\.(txt|md|prompt|j2|jinja)", re.IGNORECASE)
_MOST_SAMPLES = 100
_DEPLOYMENT = {"system_prompt", "system_prompt_file", "private_system_prompt", "temperature", "top_p", "samples"}
_LanguageOrAll = Annotated[str, AfterValidator(lambda name: name if name == POOLED else resolve_language(name))]
_for_all_languages = BeforeValidator(lambda value: {POOLED: value} if isinstance(value, str | Path) else value)


class DeployedModel(NamedModel):
    system_prompt: Annotated[dict[_LanguageOrAll, str], _for_all_languages, Field(repr=False)] = {}
    """One text, or a table by language with `all` for the rest."""
    system_prompt_file: Annotated[dict[_LanguageOrAll, File], _for_all_languages] = {}
    """The same, as files."""
    private_system_prompt: bool = False
    """Publishes the system prompt's SHA-256 in place of its text."""
    temperature: Temperature | None = None
    """The sampling temperature: 0 unless set."""
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    """Samples from the likeliest tokens up to this share."""
    samples: Annotated[Positive, Field(le=_MOST_SAMPLES)] = 1
    """How often each prompt is asked. Raising it reuses the stored replies."""
    recheck: bool = True
    """Tests whether a hosted model has changed."""
    _replaced_by: str | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _deployment_has_an_effect(self) -> Self:
        if both := self.system_prompt.keys() & self.system_prompt_file.keys():
            raise InputError(f"`system_prompt` and `system_prompt_file` are both given for {min(both)}.\nKeep one.")
        if any(not text.strip() for text in self.system_prompts().values()):
            raise InputError("A system prompt is empty.\nWrite it, or remove the key for a model that has none.")
        if named := [text for text in self.system_prompt.values() if FILE_NAME.fullmatch(text)]:
            raise InputError(
                f"The system prompt would be the words `{named[0]}`.\nName a file as `system_prompt_file`."
            )
        sampling = [name for name in ("temperature", "top_p") if getattr(self, name) is not None]
        if sampling and self.function:
            raise InputError(f"A function is given only the messages.\nRemove `{sampling[0]}`, and set it in there.")
        if twice := [name for name in sampling if name in self.request]:
            raise InputError(f"`{twice[0]}` is also in `request`.\nRemove it there.")
        if not self.temperature and self.top_p is not None:
            raise InputError("`top_p` has no effect at temperature 0.\nSet `temperature` too.")
        if not self.temperature and self.samples > 1 and not self.is_hosted:
            raise InputError("At temperature 0 a local model's samples are all the same.\nSet `temperature` too.")
        return self

    def settings(self) -> dict[str, Any]:
        """Leave out the deployment, which cache keys add per request, so that a change to it keeps other replies."""
        return {name: value for name, value in super().settings().items() if name not in {*_DEPLOYMENT, "recheck"}}

    def further_inputs(self) -> dict[str, Any]:
        def recorded(text: str) -> dict[str, str]:
            checksum = {"sha256": hashlib.sha256(text.encode()).hexdigest()}
            return checksum if self.private_system_prompt else checksum | {"text": text}

        return super().further_inputs() | {
            "system_prompt": {language: recorded(text) for language, text in self.system_prompts().items()},
            "temperature": self.temperature,
            "top_p": self.top_p,
            "samples": self.samples > 1 and self.samples,
            "not_rechecked": self.is_hosted and not self.is_rechecked,
        }

    def system_prompts(self) -> dict[str, str]:
        """By language, or under `all`. A file is read each time, so that an edit to it is noticed."""
        return self.system_prompt | {language: _read(path) for language, path in self.system_prompt_file.items()}

    def system_prompt_in(self, language: str | None) -> str | None:
        if not (prompts := self.system_prompts()):
            return None
        codes = (language, base_language(language), POOLED) if language else (POOLED,)
        if text := next(filter(None, map(prompts.get, codes)), None):
            return text
        name = language_name(language) if language else "items without a language"
        raise InputError(
            f"{self.name} has no system prompt for {name}.\nAdd one, or one for all others under the key `{POOLED}`."
        )

    def system_key(self, language: str | None) -> list[dict[str, str]]:
        """The system prompt's part of a cache's key."""
        return system_key(self.system_prompt_in(language))

    def decodings(self, seed: int) -> list[Decoding]:
        """One for each sample. Without a temperature, the seed only tells a hosted model's samples apart."""
        if not self.temperature:
            return [GREEDY._replace(seed=number) for number in range(self.samples)]
        seeds = (seed_for(seed, f"sample {number}") for number in range(self.samples))
        return [Decoding(self.temperature, self.top_p or 1, sample_seed) for sample_seed in seeds]

    @property
    def is_rechecked(self) -> bool:
        return self.is_hosted and self.recheck and not self._replaced_by

    @property
    def replaced_by(self) -> str | None:
        """The later release that has taken this one's place at its endpoint."""
        return self._replaced_by

    def mark_replaced_by(self, name: str) -> None:
        self._replaced_by = name


def system_key(system_prompt: str | None) -> list[dict[str, str]]:
    return [{"system": system_prompt}] if system_prompt else []


def _read(path: Path) -> str:
    try:
        return "\n".join(decode(path.read_bytes(), path).splitlines()).strip()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.\nRestore it, or correct the audit file.") from None
