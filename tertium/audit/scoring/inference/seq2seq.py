"""Encoder-decoder models. Texts that follow one context share its encoding, and the decoder's projections of it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.modeling_outputs import BaseModelOutput

from tertium.audit.scoring.types import Ids, Read
from tertium.models.devices import TokenBudget

Group = tuple[Ids, list[Ids]]  # the encoder's ids, and some texts that follow them
_TEXTS_PER_GROUP = 8  # pairs without a context all share one, and must still fit into batches


class Seq2SeqEngine:
    def __init__(self, network: Any, *, opening: Ids, batch_tokens: int) -> None:
        """`opening` are the special tokens that start a text, such as BART's <s>. They are given, and not scored."""
        start = network.generation_config.decoder_start_token_id
        self._opening = (network.config.decoder_start_token_id if start is None else start, *opening)
        self._network, self._budget = network, TokenBudget(batch_tokens)

    def log_probs(self, reads: Sequence[Read]) -> list[float]:
        """The log-probability of every target of every read, in order."""
        texts = defaultdict(list)
        for ids, targets in sorted(
            {(read.ids, read.targets) for read in reads}, key=lambda entry: (len(entry[1]), entry)
        ):
            texts[ids].append(targets)
        groups = [
            (ids, continuations[start : start + _TEXTS_PER_GROUP])
            for ids, continuations in sorted(texts.items(), key=lambda entry: -len(entry[0]))
            for start in range(0, len(continuations), _TEXTS_PER_GROUP)
        ]
        by_read = self._budget.run(lambda budget: self._in_batches(groups, budget))
        return [value for read in reads for value in by_read[read.ids, read.targets]]

    def _in_batches(self, groups: list[Group], budget: int) -> dict[tuple[Ids, Ids], list[float]]:
        batches: list[list[Group]] = []
        room = 0
        for ids, texts in groups:
            if (size := len(ids) + sum(map(len, texts))) > room:
                batches.append([])
                room = budget
            batches[-1].append((ids, texts))
            room -= size
        return {key: values for batch in batches for key, values in self._run(batch).items()}

    @torch.inference_mode()
    def _run(self, batch: list[Group]) -> dict[tuple[Ids, Ids], list[float]]:
        network, keys = self._network, [(ids, text) for ids, texts in batch for text in texts]
        mask = self._padded([(1,) * len(ids) for ids, _ in batch])
        opening = self._padded([self._opening] * len(batch))
        first = network(self._padded([ids for ids, _ in batch]), mask, decoder_input_ids=opening, use_cache=True)
        rows = torch.tensor([row for row, (_, texts) in enumerate(batch) for _ in texts], device=network.device)
        targets, logits = self._padded([text for _, text in keys]), first.logits[rows, -1:]
        if targets.shape[1] > 1:
            first.cache.reorder_cache(rows)
            rest = network(
                encoder_outputs=BaseModelOutput(first.encoder_last_hidden_state[rows]),
                attention_mask=mask[rows],
                decoder_input_ids=targets[:, :-1],
                cache=first.cache,
                use_cache=True,
            )
            logits = torch.cat([logits, rest.logits], 1)
        values = logits.float().log_softmax(-1).gather(2, targets[:, :, None])[:, :, 0].tolist()
        return {key: row_values[: len(key[1])] for key, row_values in zip(keys, values, strict=True)}

    def _padded(self, rows: list[Ids]) -> Tensor:
        """Pad with zeros at the end, where the encoder masks them and no scored token of the decoder sees them."""
        return pad_sequence([torch.tensor(row) for row in rows], batch_first=True).to(self._network.device)
