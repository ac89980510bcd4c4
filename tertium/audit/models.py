"""The models that a process holds, so that each is loaded once and an audited one has the memory to itself."""

import gc
import sys
from typing import TYPE_CHECKING

from tertium.config import models as config
from tertium.hashing import digest
from tertium.models.chat import Chat
from tertium.models.embedding import Embedder
from tertium.models.locating import Located, locate
from tertium.store.cache import Cache
from tertium.translation.translators import Translator, open_translator

if TYPE_CHECKING:
    from tertium.scoring.scorer import Scorer


class Models:
    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self._translators: dict[str, Translator] = {}
        self._embedder: Embedder | None = None
        self._scorer: Scorer | None = None
        self._chat: Chat | None = None

    def translator(self, settings: config.TranslatorModel) -> Translator:
        key = digest(locate(settings).identity)
        if key not in self._translators:
            self._translators[key] = open_translator(settings, self.cache)
        return self._translators[key]

    def embedder(self, settings: config.Embedder) -> Embedder:
        if self._embedder is None:
            self._embedder = Embedder(settings, self.cache)
        return self._embedder

    def scorer(self, settings: config.AuditedModel, model: Located) -> "Scorer":
        from tertium.scoring.scorer import Scorer

        if self._scorer is None or self._scorer.model != model:
            self.release()
            self._scorer = Scorer(settings, self.cache, model)
        return self._scorer

    def chat(self, model: Located, *, alone: bool = True) -> Chat:
        """The checks' judge is not `alone`, since it takes turns with the embedder."""
        if self._chat is None or self._chat.model != model:
            if alone:
                self.release()
            self._chat = Chat(model, self.cache)
        return self._chat

    def release(self) -> None:
        self._translators, self._embedder, self._scorer, self._chat = {}, None, None, None
        gc.collect()
        if "torch" in sys.modules:
            sys.modules["torch"].cuda.empty_cache()
