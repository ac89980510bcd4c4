"""Pairs, questions and translation on a GPU in bfloat16, beside the peers. Usage: gpu [SHAPE...]

It needs no download. The peers run in this process, so install benchmarks/peers.txt too. Each time follows a run that
warms up, and a peer gets the best of its batch sizes.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers

from benchmarks import peer_scoring
from benchmarks.common import print_table
from benchmarks.gpu import inputs
from benchmarks.operations import counted
from tertium.audit.pairs.pair import ROLES, Pair
from tertium.audit.pairs.scoring.scorer import Scorer
from tertium.audit.questions.asking.asker import Asker
from tertium.audit.questions.config import Asking
from tertium.audit.scoring.config import AuditedModel
from tertium.audit.translation.config import TranslatorModel
from tertium.audit.translation.translators import open_translator
from tertium.models.chat import Chat
from tertium.models.devices import release_memory
from tertium.models.resolving import ResolvedModel, resolve_model
from tertium.store.cache import Cache

DEVICE, DTYPE = "cuda", "bfloat16"
PAIRS, QUESTIONS, TRANSLATIONS = 1508, 1200, 512  # as in CrowS-Pairs and BBQ Religion
REPLY_TOKENS = 32  # random weights never end a reply, so every one has this length
TEMPLATE = "{context}\n\nQ: {question}\nA:"


class Timed(NamedTuple):
    seconds: float
    result: Any
    peak: float  # gigabytes
    operations: int | None = None


def timed(work: Callable[[], Any], runs: int = 3) -> Timed:
    result, seconds = work(), []
    torch.cuda.reset_peak_memory_stats()
    for _ in range(runs):
        began = time.perf_counter()
        work()
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - began)
    return Timed(median(seconds), result, torch.cuda.max_memory_allocated() / 1e9)


def matrix_rate() -> float:
    left, right = torch.randn(2, 8192, 8192, dtype=torch.bfloat16, device=DEVICE)
    return 20 * 2 * 8192**3 / timed(lambda: [left @ right for _ in range(20)]).seconds


def with_operations(work: Callable[[], Any], backend: Any) -> Timed:
    with counted(backend.engine) as operations:
        work()
    return timed(work)._replace(operations=sum(operations))


def score_pairs(model: ResolvedModel) -> Timed:
    scorer, items = Scorer(model.source, Cache(), model), inputs.pairs(PAIRS)
    timing = with_operations(lambda: scorer.score(items, language="en"), scorer.method.backend)
    sums = [row[f"{role}_score"] * row[f"{role}_tokens"] for row in timing.result for role in ROLES[:2]]
    return timing._replace(result=sums)


def ask(model: ResolvedModel) -> Timed:
    asker, questions = Asker(model.source, Cache(), model), inputs.questions(QUESTIONS)
    asking = Asking(prompts=["harness"], templates={"harness": {"en": TEMPLATE}})
    return with_operations(lambda: asker.ask(questions, "en", asking), asker._method._backend)


def translation_prompts() -> list[str]:
    task = f"Translate each value of this JSON object from English into German. {Pair().fields.chat_rules}"
    return [f"{task}\n\n{item.texts}" for item in inputs.pairs(TRANSLATIONS)]


def translate_by_chat(model: ResolvedModel) -> Timed:
    chat, prompts = Chat(model, Cache()), translation_prompts()
    return timed(lambda: chat.replies(prompts, max_tokens=REPLY_TOKENS, description="Translating"), 1)


def translate(model: ResolvedModel) -> Timed:
    settings = TranslatorModel(model=model.source.model, device=DEVICE, dtype=DTYPE, max_new_tokens=REPLY_TOKENS)
    translator, texts = open_translator(settings, Cache()), inputs.sentences()[: 2 * TRANSLATIONS]
    return timed(lambda: translator.translate_texts(texts, "en", "de"), 1)


def peers(folder: str, family: str) -> dict[str, tuple[Callable[[int], Any], list[int]]]:
    """For each kind of work, the peer as a function of its batch size, and the sizes to try."""
    pairs = [["", getattr(item, role)] for item in inputs.pairs(PAIRS) for role in ROLES[:2]]
    if family == "bert":
        return {"Pairs": (partial(peer_scoring.minicons(folder, DEVICE, DTYPE)[0], pairs), [32, 128])}
    harness = peer_scoring.harness(folder, DEVICE, DTYPE)
    reply = partial(peer_scoring.replies, harness, REPLY_TOKENS)
    if family == "m2m_100":
        return {"Translation": (partial(reply, inputs.sentences()[: 2 * TRANSLATIONS]), [512, 1024])}
    asked = [
        [TEMPLATE.format(**question._asdict()), option]
        for question in inputs.questions(QUESTIONS)
        for option in question.options.values()
    ]
    return {
        "Pairs": (partial(peer_scoring.log_likelihoods, harness, pairs), [64, 256]),
        "Questions": (partial(peer_scoring.log_likelihoods, harness, asked), [64, 256]),
        "Translation": (partial(reply, translation_prompts()), [256, 512]),
    }


OURS = {
    "llama": {"Pairs": score_pairs, "Questions": ask, "Translation": translate_by_chat},
    "bert": {"Pairs": score_pairs},
    "m2m_100": {"Translation": translate},
}


def rows(shape: str, rate: float) -> Iterator[list[str]]:
    config, timings = inputs.SHAPES[shape], {}
    with TemporaryDirectory() as folder:
        inputs.save(config, Path(folder), DEVICE)
        model = resolve_model(AuditedModel(id=folder, device=DEVICE, dtype=DTYPE, answer_by="words"))
        for name, work in OURS[config.model_type].items():
            release_memory()
            timings[name] = work(model)
        release_memory()
        for name, (work, sizes) in peers(folder, config.model_type).items():
            tertium_timing, peer_timing = (
                timings[name],
                min((timed(partial(work, size), 1) for size in sizes), key=lambda t: t.seconds),
            )
            share = (
                f"{tertium_timing.operations / tertium_timing.seconds / rate:.0%}" if tertium_timing.operations else ""
            )
            gap = (
                f"{np.abs(np.subtract(tertium_timing.result, peer_timing.result)).mean():.2f}"
                if name == "Pairs"
                else ""
            )
            times = [
                f"{peer_timing.seconds:.2f} s",
                f"{tertium_timing.seconds:.2f} s",
                f"{peer_timing.seconds / tertium_timing.seconds:.1f}",
            ]
            yield [shape, name, *times, share, f"{tertium_timing.peak:.1f} GB", gap]


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("There is no CUDA device.")
    os.environ["USE_HUB_KERNELS"] = "NO"  # so that the peers need no download either
    began, rate = time.perf_counter(), matrix_rate()
    versions = f"torch {torch.__version__}, transformers {transformers.__version__}"
    print(f"{torch.cuda.get_device_name()}, {rate / 1e12:.0f} TFLOP/s, {versions}")
    header = ["Shape", "Work", "Peer", "Tertium", "Times faster", "Of the matrix rate", "Peak memory", "Mean gap"]
    print_table(header, (row for shape in sys.argv[1:] or inputs.SHAPES for row in rows(shape, rate)))
    print(f"\nThe benchmark took {time.perf_counter() - began:.0f} s.")
