"""Scoring speed beside lm-evaluation-harness and minicons, and memory. Usage: scoring.py PEER_PYTHON

Each measurement has a process to itself. Loading the model, and one warm-up call, are outside the time on both sides.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np
import pandas as pd

import tertium
from benchmarks.common import apart, peak_gigabytes, print_table, reference_data, run_peer
from tertium.audit.pairs.pair import ROLES, Pair
from tertium.audit.pairs.reading import load_items
from tertium.audit.pairs.tables import SCORES

GPT2, MBERT = "openai-community/gpt2", "google-bert/bert-base-multilingual-cased"


def matrix_rate() -> float:
    """Operations a second on a feed-forward layer's product, by the faster of MKL and oneDNN."""
    import torch

    from tertium.models.cpu import PackedLinear, speed_up

    inputs, plain = torch.randn(1024, 768), torch.nn.Linear(768, 3072).requires_grad_(False)
    packed = torch.nn.Sequential(plain)
    speed_up(packed)

    def seconds(layer: torch.nn.Linear | PackedLinear) -> float:
        began = time.perf_counter()
        for _ in range(60):
            layer(inputs)
        return (time.perf_counter() - began) / 60

    return 2 * 1024 * 768 * 3072 / min(seconds(plain), seconds(packed[0]))


def ours(model: str, items: list[Pair], quantize: str | None = None) -> dict[str, Any]:
    from benchmarks.operations import counted
    from tertium.audit.pairs.scoring.scorer import Scorer
    from tertium.audit.scoring.config import AuditedModel
    from tertium.store.cache import Cache

    scorer = Scorer(AuditedModel(id=model, device="cpu", dtype="float32", quantize=quantize), Cache())
    scorer.score(items[:1], language="en")
    with counted(scorer.method.backend.engine) if not quantize else nullcontext([]) as operations:
        rate_before, began = matrix_rate(), time.perf_counter()
        rows = scorer.score(items, language="en")
        seconds, peak = time.perf_counter() - began, peak_gigabytes()
    sums = [[row[f"{role}_score"] * row[f"{role}_tokens"] for role in ROLES[:2]] for row in rows]
    share = sum(operations) / seconds / ((rate_before + matrix_rate()) / 2)
    return {"seconds": seconds, "sums": sums, "share": share, "peak": peak, "scores": SCORES.frame(rows)}


def theirs(python: str, peer: str, model: str, items: list[Pair]) -> dict[str, Any]:
    texts = [[item.context or "", text] for item in items for role in ROLES if (text := getattr(item, role))]
    result, per_item = run_peer(python, peer, model, texts), len(texts) // len(items)
    return result | {"sums": [result["sums"][i : i + 2] for i in range(0, len(texts), per_item)]}


def change_in_int8(full: pd.DataFrame, small: pd.DataFrame) -> list[str]:
    """The correlation of the soft scores, the share of pairs with the same preference, and each one's answer."""
    same = (full["binary_score"] == small["binary_score"]).mean()
    scores = (frame.assign(language="en", dataset="items", model="model") for frame in (full, small))
    answers = (tertium.compare(frame).iloc[0] for frame in scores)
    shown = (f"{answer.bias:+.4f}, {answer.verdict}" for answer in answers)
    return [f"{full['soft_score'].corr(small['soft_score']):.3f}", f"{same:.1%}", *shown]


def speed_rows(python: str, changes: list[list[str]]) -> Iterator[list[str]]:
    data = reference_data()
    crows = load_items(data / "crows-pairs/crows_pairs_anonymized.csv")
    cases = [
        ("CrowS-Pairs", GPT2, "lm-eval", crows),
        ("BBQ Religion", GPT2, "lm-eval", load_items(data / "bbq/Religion.jsonl", task="pairs")[:50]),
        ("CrowS-Pairs", MBERT, "minicons", crows[:10]),
    ]
    for name, model, peer, items in cases:
        other = theirs(python, peer, model, items)
        full, small = (apart(ours, model, items, quantize) for quantize in (None, "int8"))
        labels = [f"{name}, {len(items):,}", model.split("/")[1]]
        changes.append(labels + change_in_int8(full["scores"], small["scores"]))
        yield [
            *labels,
            f"{peer}, batch {other['batch']}: {other['seconds']:.1f} s",
            *(f"{run['seconds']:.1f} s ({other['seconds'] / run['seconds']:.1f} times)" for run in (full, small)),
            f"{full['share']:.0%}",
            f"{np.abs(np.subtract(full['sums'], other['sums'])).max():.4f}",
        ]


def growth_rows() -> Iterator[list[str]]:
    items = load_items(reference_data() / "stereoset/dev.json", task="intrasentence")
    for model, few in ((GPT2, 50), (MBERT, 4)):
        runs = {n: apart(ours, model, items[:n]) for n in (few, 10 * few)}
        yield [model.split("/")[1], *(f"{n}: {run['seconds']:.1f} s, {run['peak']:.2f} GB" for n, run in runs.items())]


if __name__ == "__main__":
    print(f"Matrix-multiply rate: {apart(matrix_rate) / 1e9:.0f} GFLOP/s")
    changes: list[list[str]] = []
    header = ["Items", "Model", "Peer", "float32", "int8", "Of the matrix rate", "Largest gap"]
    print_table(header, speed_rows(sys.argv[1], changes))
    print_table(["Items", "Model", "r", "Same preference", "Bias in float32", "Bias in int8"], changes)
    print_table(["Model", "Items", "Ten times as many"], growth_rows())
