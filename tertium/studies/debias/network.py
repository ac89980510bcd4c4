"""The model under study. Its body reads each text once, and only its head runs again for each debiaser."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
import torch

from tertium.audit.pairs.scoring.likelihood import LikelihoodScorer
from tertium.audit.scoring.config import AuditedModel
from tertium.audit.scoring.local import LocalModel
from tertium.audit.scoring.rules import masked_read
from tertium.audit.scoring.types import Ids, Read
from tertium.models.debiaser import Debiaser, Matrix
from tertium.models.resolving import ResolvedModel
from tertium.store.cache import Cache
from tertium.studies.debias.attributes import Words

_MAX_TOKENS = 256  # of a text whose mean state is taken


class Network(LocalModel):
    def __init__(self, model: ResolvedModel, cache: Cache) -> None:
        settings = AuditedModel.model_construct(**dict(model.source))
        super().__init__(replace(model, source=settings), settings)
        self._cache = cache
        self._states: dict[Read, torch.Tensor] = {}

    def scorer(self, debiaser: Debiaser | None) -> LikelihoodScorer:
        """The scorer is valid until the next call. It shares its cache with an audit that uses this debiaser."""
        self.debiaser = debiaser
        return LikelihoodScorer(replace(self._model, debiaser=debiaser and debiaser.digest), self, None, self._cache)

    def clear_states(self) -> None:
        self._states.clear()

    def log_probs(self, reads: list[Read]) -> list[float]:
        engine, head = self.engine, self.engine.head
        if head is None:
            return engine.log_probs(reads)
        if new := [read for read in dict.fromkeys(reads) if read not in self._states]:
            self._states |= zip(new, engine.states(new).split([len(read.targets) for read in new]), strict=True)
        states = torch.cat([self._states[read] for read in reads])
        targets = torch.tensor([target for read in reads for target in read.targets])
        with torch.inference_mode():
            rows = torch.arange(len(states))
            return engine.budget.run(lambda budget: head.log_probs(states, rows, targets, budget=budget)).tolist()

    def mean_states(self, texts: Sequence[str], description: str) -> Matrix:
        """Average over the text's own tokens, since a start token's state is constant and often very large."""
        cache = self._cache.within("states", self._model.identity, self.precision)
        ordered = sorted(texts, key=lambda text: len(self._ids(text)))  # texts of one length share a batch
        means = cache.results(ordered, self._means, description=description)
        return np.stack([np.frombuffer(means[text], np.float32) for text in texts])

    def word_tokens(self, words: Sequence[Words]) -> list[Ids]:
        """The token ids of the rows of attribute words whose words, in mid-sentence, are distinct single tokens."""
        rows = ([self.tokens.with_context("a", word) for word in row] for row in words)
        encoded = (tuple(text.ids[first:] for text, first in row) for row in rows)
        single = (tuple(ids[0] for ids in row) for row in encoded if all(len(ids) == 1 for ids in row))
        return [row for row in single if len(set(row)) == len(row) and self.tokens.unknown_id not in row]

    def predictions(self, texts: Sequence[str], rows: Sequence[Ids]) -> tuple[Matrix, Matrix]:
        """The states that predict one of those tokens in the texts, and each group's mean log-probability there."""
        wanted, tokens = [token for row in rows for token in row], self.tokens
        reads = []
        for ids in map(self._ids, texts):
            for index in (index for index, token in enumerate(ids) if token in wanted):
                if self.kind == "masked":
                    reads.append(masked_read(tokens, ids, index)._replace(targets=(0,)))
                else:
                    reads.append(Read(tokens.before + ids[:index], (len(tokens.before) + index - 1,), (0,)))
        engine, head, reads = self.engine, self.engine.head, list(dict.fromkeys(reads))
        if head is None or not reads:
            return np.empty((0, 0), np.float32), np.empty((0, 0), np.float32)
        states = engine.states(reads)
        places, targets = torch.arange(len(reads)).repeat_interleave(len(wanted)), torch.tensor(wanted * len(reads))
        with torch.inference_mode():
            log_probs = engine.budget.run(lambda budget: head.log_probs(states, places, targets, budget=budget))
        return states.float().cpu().numpy(), log_probs.reshape(len(reads), len(rows), -1).mean(1).numpy()

    def _ids(self, text: str) -> Ids:
        room = min(_MAX_TOKENS, self.window - len(self.tokens.framed(())))
        return self.tokens.encode(text).ids[:room] or self.tokens.encode(".").ids

    @torch.inference_mode()
    def _means(self, texts: list[str]) -> list[bytes]:
        first, device = len(self.tokens.before), self.engine.network.device

        def run(budget: int) -> list[bytes]:
            means: list[bytes] = []
            for length, same_length in groupby(map(self._ids, texts), key=len):
                framed = torch.tensor([self.tokens.framed(text_ids) for text_ids in same_length])
                for ids in framed.split(max(budget // length, 1)):
                    ids = ids.to(device)
                    states = self.body(input_ids=ids, attention_mask=torch.ones_like(ids))[0]
                    means += [row.tobytes() for row in states[:, first : first + length].float().mean(1).cpu().numpy()]
            return means

        return self.engine.budget.run(run)
