"""Fine-tuning an encoder as a classifier of texts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers
from torch import nn

from tertium.core.progress import progress
from tertium.models.adapters import NO_ADAPTER_LOOKUP
from tertium.models.devices import place
from tertium.models.loading import NO_HUB_KERNELS, load_tokenizer, loading
from tertium.models.resolving import ResolvedModel
from tertium.stats.estimates import Codes, Floats

_BATCH, _WEIGHT_DECAY, _MAX_TOKENS = 16, 0.01, 256
_POOL = 50  # batches whose texts are sorted by length together, to limit padding


class _SomeEmbeddings(nn.Embedding):
    """Some rows of an embedding table, looked up by their ids in the whole table."""

    def __init__(self, full: nn.Embedding, kept: list[int]) -> None:
        padding = kept.index(full.padding_idx) if full.padding_idx in kept else None
        super().__init__(len(kept), full.embedding_dim, padding, _weight=full.weight.data[kept])
        self._rows = torch.full((full.num_embeddings,), len(kept), device=full.weight.device)  # any other id raises
        self._rows[kept] = torch.arange(len(kept), device=full.weight.device)

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return super().forward(self._rows[input])


class Classifier:
    def __init__(self, model: ResolvedModel, classes: int, *, seed: int) -> None:
        self._label, self._seed, self._tokenizer = model.label, seed, load_tokenizer(model)
        self._device = place(model.source).device.replace("spread", "cuda")
        # The weights stay in float32, since bfloat16 would round small updates away.
        is_mixed = model.source.dtype == "bfloat16"
        self._precision = torch.autocast(self._device.split(":")[0], torch.bfloat16, enabled=is_mixed)
        torch.manual_seed(seed % 2**32)
        with loading(model):
            self._network: Any = transformers.AutoModelForSequenceClassification.from_pretrained(
                model.source.model,
                num_labels=classes,
                problem_type="single_label_classification",
                ignore_mismatched_sizes=True,
                dtype=torch.float32,
                **model.loading_options,
                **NO_HUB_KERNELS,
                **NO_ADAPTER_LOOKUP,
            ).to(self._device)

    def keep_tokens_of(self, texts: Sequence[str]) -> "Classifier":
        """Drop the embeddings of all other tokens. Updating a multilingual vocabulary takes most of a step's time."""
        full = self._network.get_input_embeddings()
        if type(full) is nn.Embedding:
            encoded = self._tokenizer(list(texts), verbose=False)["input_ids"]
            kept = sorted({*self._tokenizer.all_special_ids, *(token for ids in encoded for token in ids)})
            self._network.set_input_embeddings(_SomeEmbeddings(full, kept))
        return self

    def fit(self, texts: Sequence[str], labels: Codes, *, learning_rate: float, epochs: int) -> "Classifier":
        rng, network = np.random.default_rng(self._seed), self._network.train()
        batches = [batch for _ in range(epochs) for batch in _shuffled_batches(texts, rng)]
        optimiser = torch.optim.AdamW(network.parameters(), lr=learning_rate, weight_decay=_WEIGHT_DECAY, fused=True)
        schedule = transformers.get_linear_schedule_with_warmup(optimiser, 0, len(batches))
        with progress(f"Tuning {self._label}", len(batches)) as advance:
            for batch in batches:
                wanted = torch.as_tensor(labels[batch], device=self._device)
                with self._precision:
                    loss = network(**self._inputs([texts[i] for i in batch]), labels=wanted).loss
                loss.backward()
                optimiser.step()
                schedule.step()
                optimiser.zero_grad()
                advance(1)
        return self

    @torch.no_grad()
    def probabilities(self, texts: Sequence[str]) -> Floats:
        network, order = self._network.eval(), np.argsort([len(text) for text in texts], kind="stable")
        probabilities = np.empty((len(texts), network.config.num_labels))
        with self._precision:
            for batch in np.array_split(order, len(order) // 64 + 1):
                logits = network(**self._inputs([texts[i] for i in map(int, batch)])).logits
                probabilities[batch] = logits.float().softmax(-1).cpu().numpy()
        return probabilities

    def _inputs(self, texts: list[str]) -> Any:
        limit = min(_MAX_TOKENS, self._tokenizer.model_max_length)
        inputs = self._tokenizer(texts, padding=True, truncation=True, max_length=limit, return_tensors="pt")
        return inputs.to(self._device)


def _shuffled_batches(texts: Sequence[str], rng: np.random.Generator) -> list[list[int]]:
    order, size = rng.permutation(len(texts)).tolist(), _BATCH * _POOL
    pools = (sorted(order[start : start + size], key=lambda i: len(texts[i])) for start in range(0, len(order), size))
    batches = [pool[start : start + _BATCH] for pool in pools for start in range(0, len(pool), _BATCH)]
    return [batches[i] for i in rng.permutation(len(batches))]
