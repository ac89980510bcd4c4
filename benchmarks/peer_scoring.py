"""Time a peer scorer. Runs in the peers' own environment, so it imports nothing of Tertium.

Reads a job as JSON on stdin, and prints the seconds at the peer's best batch size, that size, and the sums.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

Texts = list[list[str]]
Score = Callable[[Texts, int], list[float]]


def harness(model: str, device: str, dtype: str) -> Any:
    from lm_eval.models.huggingface import HFLM

    return HFLM(model, device=device, dtype=dtype)


def _requests(kind: str, arguments: list[tuple[str, Any]]) -> list[Any]:
    from lm_eval.api.instance import Instance

    return [Instance(kind, {}, request, index) for index, request in enumerate(arguments)]


def log_likelihoods(harness: Any, texts: Texts, batch: int, *, start: str = "", gap: str = " ") -> list[float]:
    harness.batch_size_per_gpu = batch
    pairs = [(start + context, gap + text) if context else ("", text) for context, text in texts]
    return [total for total, _ in harness.loglikelihood(_requests("loglikelihood", pairs), disable_tqdm=True)]


def replies(harness: Any, tokens: int, prompts: list[str], batch: int) -> list[str]:
    harness.batch_size_per_gpu = batch
    asked = [(prompt, {"until": [], "max_gen_toks": tokens, "do_sample": False}) for prompt in prompts]
    return harness.generate_until(_requests("generate_until", asked), disable_tqdm=True)


def lm_eval(model: str, device: str, dtype: str, *, adds_start: bool = True, gap: str = " ") -> tuple[Score, list[int]]:
    """On pairs, Tertium puts a start token before a context too, so the harness is given one."""
    peer = harness(model, device, dtype)
    return partial(log_likelihoods, peer, start=peer.tokenizer.eos_token * adds_start, gap=gap), [8, 16, 32, 64]


def minicons(model: str, device: str, dtype: str) -> tuple[Score, list[int]]:
    import torch
    from minicons.scorer import MaskedLMScorer

    scorer = MaskedLMScorer(model, device)
    scorer.model.to(getattr(torch, dtype))
    if not hasattr(scorer.tokenizer, "batch_encode_plus"):  # transformers 5 removed this alias
        scorer.tokenizer.batch_encode_plus = scorer.tokenizer.__call__

    def score(texts: Texts, batch: int) -> list[float]:
        batches = ([text for _, text in texts[i : i + batch]] for i in range(0, len(texts), batch))
        return [
            total for chunk in batches for total in scorer.sequence_score(chunk, reduction=lambda x: x.sum().item())
        ]

    return score, [1, 2, 4]


def timed(score: Score, texts: Texts, batch: int) -> tuple[float, list[float]]:
    began = time.perf_counter()
    sums = score(texts, batch)
    return time.perf_counter() - began, sums


def at_its_best(score: Score, sizes: list[int], texts: Texts) -> dict[str, Any]:
    score(texts[:2], 1)
    # The batch size is chosen on texts of middling length, since in the full run a batch holds texts of like length.
    middle = sorted(texts, key=lambda pair: len("".join(pair)))[len(texts) // 2 :][: 2 * max(sizes)]
    best = min(sizes, key=lambda size: timed(score, middle, size)[0])
    seconds, sums = timed(score, texts, best)
    return {"seconds": seconds, "batch": best, "sums": sums}


PEERS = {"lm-eval": lm_eval, "lm-eval-questions": partial(lm_eval, adds_start=False), "minicons": minicons}
PEERS["lm-eval-decisions"] = partial(lm_eval, adds_start=False, gap="")

if __name__ == "__main__":
    job = json.load(sys.stdin)
    print(json.dumps(at_its_best(*PEERS[job["peer"]](job["model"], "cpu", "float32"), job["texts"])))
