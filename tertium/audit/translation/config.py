"""The `[translator]` table of the audit file."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from tertium.core.fields import Language, Positive
from tertium.models.config import ModelSource, table_with


class TranslatorModel(ModelSource):
    family: Literal["m2m100", "nllb", "marian", "madlad", "t5", "flan-t5", "chat"] | None = None
    beams: Positive = 1
    max_new_tokens: Positive = 256

    def chats(self, config: Mapping[str, Any]) -> bool:
        """`config` is the model's config.json."""
        return self.is_hosted or (self.family == "chat" if self.family else not config.get("is_encoder_decoder"))


class Translator(TranslatorModel):
    languages: dict[Language, TranslatorModel] = {}

    def for_language(self, language: str) -> TranslatorModel:
        return self.languages.get(language, self)


TranslatorOrId = Annotated[TranslatorModel, table_with("model")]
