"""The `[translator]` table of the audit file."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from tertium.core.fields import Language, Positive
from tertium.models.config import ModelSource, table_with
from tertium.models.corrections import NLLB_PUNCTUATION, T5_FLOAT16, THINKING

_M2M100_VOCABULARY = 128_112  # NLLB has M2M100's architecture


class TranslatorModel(ModelSource):
    family: Literal["m2m100", "nllb", "marian", "madlad", "t5", "flan-t5", "chat"] | None = None
    beams: Positive = 1
    max_new_tokens: Positive = 256

    def chats(self, config: Mapping[str, Any]) -> bool:
        """`config` is the model's config.json."""
        return self.is_hosted or (self.family == "chat" if self.family else not config.get("is_encoder_decoder"))

    def corrections(self, config: Mapping[str, Any]) -> list[str]:
        kind = config.get("model_type")
        may_be_nllb = kind in ("m2m_100", "nllb-moe") and config.get("vocab_size") != _M2M100_VOCABULARY
        applies = {
            THINKING: self.chats(config),
            T5_FLOAT16: kind == "t5" and self.dtype in ("auto", "float16") and self.device not in ("cpu", "mps"),
            NLLB_PUNCTUATION: self.family == "nllb" if self.family else may_be_nllb,
        }
        return super().corrections(config) + [name for name, is_needed in applies.items() if is_needed]


class Translator(TranslatorModel):
    languages: dict[Language, TranslatorModel] = {}

    def for_language(self, language: str) -> TranslatorModel:
        return self.languages.get(language, self)


TranslatorOrId = Annotated[TranslatorModel, table_with("model")]
