"""Batched decoding with a local model."""

import json
import math
import random
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

import torch
from torch import Tensor

from tertium.core.text import shared_length
from tertium.models.architectures import reads_padding
from tertium.models.decoding_loop import Sharing, decoding_loop, may_suit, tree_of
from tertium.models.devices import TokenBudget, is_out_of_memory, tolerance
from tertium.models.gpu import fast_attention
from tertium.models.resolving import ResolvedModel, model_file
from tertium.models.states import attention_span

Result = TypeVar("Result")
Loop = Literal["plain", "own", "tree"]  # transformers' loop, `decoding_loop`, or that with a prefix tree
_TYPICAL_NUCLEUS = 512  # tokens; the whole vocabulary is sorted only if these hold less than top_p
# A checkpoint's generation_config.json would otherwise change which token is likeliest.
_NO_PENALTIES = {"repetition_penalty": 1.0, "encoder_repetition_penalty": 1.0, "no_repeat_ngram_size": 0}
_NO_PENALTIES |= {"encoder_no_repeat_ngram_size": 0, "min_length": 0, "min_new_tokens": 0}
_MOST_MEAN_GAP = 0.25  # between the two loops' logits
_NO_RULES = dict.fromkeys(
    ("suppress_tokens", "begin_suppress_tokens", "bad_words_ids", "forced_bos_token_id", "sequence_bias")
)


class Generated(NamedTuple):
    ids: list[int]  # without the prompt and the end token
    cut: bool  # stopped by the length cap
    likeliest: Sequence[tuple[int, float]] = ()  # first tokens, with their probabilities before any temperature


class Sampling(NamedTuple):
    temperature: float
    top_p: float
    seeds: Sequence[int]  # one per prompt


class _Sampler:
    """Nucleus sampling with a random stream per row, which transformers lacks. It masks all but the drawn token."""

    def __init__(self, sampling: Sampling, rows: list[int]) -> None:
        self._sampling = sampling
        self._streams = self._all_streams = [random.Random(sampling.seeds[row]) for row in rows]

    def keep(self, rows: list[int]) -> None:
        self._streams = [self._all_streams[row] for row in rows]

    def __call__(self, ids: Tensor, scores: Tensor) -> Tensor:
        probabilities, top_p = (scores.float() / self._sampling.temperature).softmax(-1), self._sampling.top_p
        draws = torch.tensor([[stream.random()] for stream in self._streams], device=scores.device)
        tokens = torch.arange(scores.shape[1], device=scores.device).expand_as(scores)
        if top_p < 1:
            likeliest, tokens = probabilities.topk(min(_TYPICAL_NUCLEUS, scores.shape[1]))
            if likeliest.sum(-1).min() < top_p:
                likeliest, tokens = probabilities.sort(descending=True)
            probabilities = likeliest * (likeliest.cumsum(-1) - likeliest < top_p)
        below = probabilities.cumsum(-1)
        chosen = tokens.gather(1, torch.searchsorted(below, draws * below[:, -1:]))
        return torch.full_like(scores, -torch.inf).scatter(1, chosen, 0)


class _FirstTokens:
    """Records each row's likeliest first tokens."""

    def __init__(self, count: int) -> None:
        self._count, self.rows = count, list[list[tuple[int, float]]]()

    def __call__(self, ids: Tensor, scores: Tensor) -> Tensor:
        if not self.rows:
            shares, tokens = scores.float().softmax(-1).topk(self._count)
            self.rows = [list(zip(*row, strict=True)) for row in zip(tokens.tolist(), shares.tolist(), strict=True)]
        return scores


def overridden_settings(model: ResolvedModel) -> list[str]:
    """The checkpoint's own settings for decoding that Tertium does not follow."""
    file = model_file(model, "generation_config.json")
    settings = json.loads(file.read_text(encoding="utf-8")) if file else model.config
    plain = _NO_PENALTIES | ({} if model.config.get("is_encoder_decoder") else {"num_beams": 1})
    return [name for name, value in plain.items() if settings.get(name) not in (None, value)]


class Generator:
    """Decodes prompts in batches, by `decoding_loop` where that gives the same probabilities as transformers' loop."""

    def __init__(self, network: Any, *, pad: int, batch_tokens: int) -> None:
        self._network, self._pad, self._budget = network, pad, TokenBudget(batch_tokens)
        self._is_causal = not network.config.is_encoder_decoder

    def generate(
        self,
        prompts: Sequence[list[int]],
        caps: Sequence[int],
        sampling: Sampling | None = None,
        *,
        likeliest: int = 0,
        **options: Any,
    ) -> list[Generated]:
        """Decode each prompt for at most its cap of new tokens. With `num_return_sequences`, each has that many."""
        count = options.get("num_return_sequences", 1)

        def decode(batch: list[int]) -> list[list[Generated]]:
            first = _FirstTokens(likeliest)
            processors = [first] * bool(likeliest) + ([_Sampler(sampling, batch)] if sampling else [])
            batch_options = options | {"logits_processor": processors} if processors else options
            outputs = self._decode([prompts[i] for i in batch], [caps[i] for i in batch], batch_options)
            # Apply each prompt's own cap, so that its result does not depend on the batch.
            return [
                [
                    Generated(ids[: caps[i]], cut or len(ids) >= caps[i], first.rows[row] if likeliest else ())
                    for ids, cut, _ in outputs[row * count :][:count]
                ]
                for row, i in enumerate(batch)
            ]

        return [
            sequence
            for sequences in self._in_batches(prompts, decode, options.get("num_beams", 1))
            for sequence in sequences
        ]

    def first_token_probabilities(self, prompts: Sequence[list[int]], groups: Sequence[list[int]]) -> list[list[float]]:
        """For each prompt, the probability that its reply starts with a token of each group."""

        def score(batch: list[int]) -> list[list[float]]:
            probabilities = self._last_logits([prompts[i] for i in batch], [1] * len(batch)).softmax(-1)
            return torch.stack([probabilities[:, ids].sum(1) for ids in groups], 1).tolist()

        return self._in_batches(prompts, score, 1)

    @cached_property
    def has_own_loop(self) -> bool:
        return may_suit(self._network) and self._gives_same_logits("own")

    @cached_property
    def reads_trees(self) -> bool:
        """Whether the loop can read the prompts as a prefix tree."""
        return self._is_causal and self.has_own_loop and self._gives_same_logits("tree")

    def _gives_same_logits(self, loop: Loop) -> bool:
        """Checked on random prompts that share a beginning and end at different steps."""
        rng, size = random.Random(0), self._network.config.get_text_config().vocab_size
        opening, *endings = (rng.choices(range(size // 8, size // 4), k=length) for length in (4, 14, 7, 2))
        prompts = [opening + ending for ending in endings]

        def agrees(_: int) -> bool:
            try:
                fast = self._last_logits(prompts, [2, 4, 4], loop)
            except Exception as error:  # the model does not support the loop's inputs
                if is_out_of_memory(error):
                    raise
                return False
            plain = self._last_logits(prompts, [4, 4, 4], "plain")[1:]
            return bool((fast - plain).abs().mean() <= min(tolerance(self._network), _MOST_MEAN_GAP))

        return self._budget.run(agrees)

    def _last_logits(self, prompts: list[list[int]], caps: list[int], loop: Loop | None = None) -> Tensor:
        """The logits at the last step, where every earlier step wrote the first prompt's last token."""
        seen: list[Tensor] = []

        def record(_: Tensor, scores: Tensor) -> Tensor:
            seen[:] = [scores]
            return torch.zeros_like(scores).index_fill(1, torch.tensor(prompts[0][-1:], device=scores.device), 1)

        self._run(prompts, caps, _NO_RULES | {"num_beams": 1, "logits_processor": [record]}, loop)
        return seen[0]

    def _in_batches(
        self, prompts: Sequence[list[int]], work: Callable[[list[int]], list[Result]], beams: int
    ) -> list[Result]:
        """Call `work` on batches of indices, longest prompt first to limit padding. Results are in the given order."""
        order = sorted(range(len(prompts)), key=lambda i: -len(prompts[i]))
        # A shared beginning is computed once, but every row holds its keys and values.
        saved = shared_length(*prompts) * 3 // 4 if prompts and self._is_causal and self.has_own_loop else 0

        def run(tokens: int) -> list[Result]:
            done: dict[int, Result] = {}
            while (start := len(done)) < len(order):
                batch = order[start : start + max(tokens // beams // (len(prompts[order[start]]) - saved), 1)]
                if reads_padding({"model_type": self._network.config.model_type}):
                    batch = [i for i in batch if len(prompts[i]) == len(prompts[batch[0]])]
                done |= zip(batch, work(batch), strict=True)
            return [done[i] for i in range(len(prompts))]

        return self._budget.run(run)

    def _decode(self, prompts: list[list[int]], caps: list[int], options: dict[str, Any]) -> list[Generated]:
        ends = self._network.generation_config.eos_token_id
        ends = set(ends) if isinstance(ends, list) else {ends}
        if "stopping_criteria" in options:  # a row that ends on a stop string is padded without an end token
            ends.add(self._pad)
        results = []
        for output in self._run(prompts, caps, options)[:, len(prompts[0]) if self._is_causal else 1 :].tolist():
            end = next((i for i, token in enumerate(output) if token in ends), None)
            results.append(Generated(output[:end], end is None and len(output) >= max(caps)))
        return results

    @torch.inference_mode()
    def _run(
        self, prompts: list[list[int]], caps: list[int], options: dict[str, Any], loop: Loop | None = None
    ) -> Tensor:
        """Without `loop`, use the fastest that suits the model and the prompts."""
        network, width, shared = self._network, len(prompts[0]), Sharing()
        config = network.config.get_text_config()
        # Phi-3 computes its cache again when a text outgrows its original window.
        is_short = width + max(caps) <= (getattr(config, "original_max_position_embeddings", None) or math.inf)
        if loop != "plain" and (loop or (options.get("num_beams", 1) == 1 and is_short and self.has_own_loop)):
            # The padding then follows the shared beginning, where it would count toward a sliding window.
            if self._is_causal and len(prompts) > 1 and width + max(caps) <= attention_span(config):
                shared = self._sharing(prompts, loop)
            samplers = [
                processor for processor in options.get("logits_processor", ()) if isinstance(processor, _Sampler)
            ]
            on_drop = samplers[0].keep if samplers else lambda _: None
            options = options | {"custom_generate": decoding_loop(caps, shared, self._pad, on_drop)}

        def padded(row: list[int], filler: int) -> list[int]:
            at = shared.length if self._is_causal else len(row)
            return row[:at] + [filler] * (width - len(row)) + row[at:]

        ids = torch.tensor([padded(prompt, self._pad) for prompt in prompts], device=network.device)
        mask = torch.tensor([padded([1] * len(prompt), 0) for prompt in prompts], device=network.device)
        # A forced end token would hide that the reply hit the cap.
        settings = _NO_PENALTIES | {"do_sample": False, "forced_eos_token_id": None, "pad_token_id": self._pad}
        with fast_attention():
            return network.generate(input_ids=ids, attention_mask=mask, max_new_tokens=max(caps), **settings | options)

    def _sharing(self, prompts: list[list[int]], loop: Loop | None) -> Sharing:
        config, length = self._network.config.get_text_config(), shared_length(*(prompt[:-1] for prompt in prompts))
        if loop == "own" or (loop is None and not self.reads_trees):
            return Sharing(length)
        window = min(attention_span(config), getattr(config, "max_position_embeddings", None) or 1 << 30)
        tree = tree_of(prompts, length, window - length)
        if loop == "tree" and not tree:
            raise ValueError("the model's window is too short for a tree")
        return Sharing(length, tree)
