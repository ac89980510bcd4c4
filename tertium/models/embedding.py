"""Sentence vectors, for comparing meanings across languages."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tertium.core.errors import InputError
from tertium.core.languages import base_language, find_language
from tertium.core.progress import notice
from tertium.models import config
from tertium.models.resolving import ResolvedModel, model_file, resolve_model
from tertium.stats.vectors import Vectors
from tertium.store.cache import Cache


class Embedder:
    """Nothing is fetched until it is needed, and the model is loaded when the first text is not in the cache."""

    def __init__(self, source: config.Embedder, cache: Cache) -> None:
        if source.is_hosted:
            raise InputError("The embedder cannot be an endpoint.\nGive a sentence-transformers model or folder.")
        self._source, self._cache = source, cache

    @cached_property
    def model(self) -> ResolvedModel:
        return resolve_model(self._source)

    @cached_property
    def languages(self) -> set[str]:
        """The languages that the audit file lists for it, or else its model card."""
        from huggingface_hub import metadata_load

        names = self._source.languages
        if names is None:
            card = model_file(self.model, "README.md")
            metadata = (metadata_load(card) if card else None) or {}
            lists = (metadata.get("language") or [], metadata.get("language_bcp47") or [])
            names = [name for names in lists for name in ([names] if isinstance(names, str) else names)]
        # YAML reads Norwegian's code as false.
        codes = (find_language("no" if name is False else str(name)) for name in names)
        return {base_language(code) for code in codes if code}

    def knows(self, language: str) -> bool:
        return base_language(language) in self.languages

    def embed(self, texts: Sequence[str], *, language: str) -> Vectors:
        """One unit vector per text."""
        cache = self._cache.within("embeddings", self.model.identity, language)
        by_length = sorted(texts, key=len)  # so that a batch needs little padding
        vectors = cache.results(by_length, self._encode, description=f"Embedding {language}")
        return np.stack([np.frombuffer(vectors[text], np.float32) for text in texts])

    def _encode(self, texts: list[str]) -> list[bytes]:
        vectors = self._network.encode(texts, batch_size=32, normalize_embeddings=True, show_progress_bar=False)
        return [vector.astype(np.float32).tobytes() for vector in vectors]

    @cached_property
    def _network(self) -> Any:
        from sentence_transformers import SentenceTransformer

        from tertium.models.adapters import NO_ADAPTER_LOOKUP
        from tertium.models.cpu import speed_up
        from tertium.models.devices import place
        from tertium.models.loading import NO_HUB_KERNELS, loading

        device = place(self._source).device.replace("spread", "cuda")
        notice(f"Loading {self.model.label} ({device})")
        with loading(self.model):
            network = SentenceTransformer(
                self._source.model,
                device=device,
                model_kwargs=NO_HUB_KERNELS | NO_ADAPTER_LOOKUP,
                **self.model.loading_options,
            )
        speed_up(network.eval().requires_grad_(False))
        return network
