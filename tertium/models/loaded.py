"""The models and large tables in a process's memory. Each is loaded once, and a large model can evict the others."""

import gc
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from tertium.models import config
from tertium.models.chat import Chat
from tertium.models.embedding import Embedder
from tertium.models.resolving import ResolvedModel
from tertium.store.cache import Cache

Loaded = TypeVar("Loaded")


class LoadedModels:
    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self._held: dict[object, tuple[object, Any]] = {}

    def hold(self, role: object, version: object, load: Callable[[], Loaded], *, alone: bool = False) -> Loaded:
        """The model in a role, loaded again if its version differs. With `alone`, all others are released first."""
        if role not in self._held or self._held[role][0] != version:
            if alone and self._held:
                self.release()
            self._held[role] = (version, load())
        return self._held[role][1]

    def embedder(self, settings: config.Embedder) -> Embedder:
        return self.hold("embedder", settings, lambda: Embedder(settings, self.cache))

    def chat(self, model: ResolvedModel, *, alone: bool = True) -> Chat:
        return self.hold("chat", model, lambda: Chat(model, self.cache), alone=alone)

    def release(self) -> None:
        self._held = {}
        gc.collect()
        if "torch" in sys.modules:
            sys.modules["torch"].cuda.empty_cache()
