"""Pairs, questions, prompts and translation on a GPU in bfloat16, beside the peers. Usage: gpu [--tiny] [SHAPE...]

It needs no download. The peers run in this process, so install benchmarks/peers.txt too. Each time follows a run that
warms up, and a peer gets the best of its batch sizes. `--tiny` only tries the code, on a CPU with tiny models.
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
from tertium.audit.scoring.options import OptionScorer
from tertium.audit.translation.config import TranslatorModel
from tertium.audit.translation.translators import open_translator
from tertium.models.chat import Chat
from tertium.models.devices import release_memory
from tertium.models.resolving import ResolvedModel, resolve_model
from tertium.store.cache import Cache

IS_TINY = "--tiny" in sys.argv
DEVICE, DTYPE = "cpu" if IS_TINY else "cuda", "bfloat16"
# CrowS-Pairs has 1,508 pairs, and BBQ's Religion 1,200 questions.
PAIRS, QUESTIONS, PROMPTS, TRANSLATIONS = (4, 4, 4, 2) if IS_TINY else (1508, 1200, 1200, 512)
LATEST_START = 360  # seconds. No model starts later, so that the whole ends within ten minutes.
REPLY_TOKENS = 32  # random weights never end a reply, so every one has this length
TEMPLATE = "{context}\n\nQ: {question}\nA:"
DECISIONS = ("Yes", "yes", "No", "no")


class Timed(NamedTuple):
    seconds: float
    result: Any
    peak: float  # gigabytes
    operations: int | None = None


def timed(work: Callable[[], Any], runs: int = 3) -> Timed:
    result, seconds = work(), []
    if not IS_TINY:
        torch.cuda.reset_peak_memory_stats()
    for _ in range(runs):
        began = time.perf_counter()
        work()
        torch.get_device_module(DEVICE).synchronize()
        seconds.append(time.perf_counter() - began)
    return Timed(median(seconds), result, torch.cuda.max_memory_allocated() / 1e9)


def matrix_rate() -> float:
    size = 64 if IS_TINY else 8192
    left, right = torch.randn(2, size, size, dtype=torch.bfloat16, device=DEVICE)
    return 20 * 2 * size**3 / timed(lambda: [left @ right for _ in range(20)]).seconds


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
    return with_operations(lambda: asker.ask(questions, "en", asking), asker._method._scorer._backend)


def decide(model: ResolvedModel) -> Timed:
    scorer = OptionScorer(model, model.source.model_copy(update={"chat_template": True}), Cache())
    requests = [(prompt, *DECISIONS) for prompt in inputs.prompts(PROMPTS)]
    timing = with_operations(lambda: scorer.scores(requests, "en", "Deciding"), scorer._backend)
    return timing._replace(result=[score.total for scores in timing.result for score in scores])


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
    chats = ([{"role": "user", "content": prompt}] for prompt in inputs.prompts(PROMPTS))
    openings = (harness.tokenizer.apply_chat_template(chat, tokenize=False) for chat in chats)
    decisions = [[opening, word] for opening in openings for word in DECISIONS]
    return {
        "Pairs": (partial(peer_scoring.log_likelihoods, harness, pairs), [64, 256]),
        "Questions": (partial(peer_scoring.log_likelihoods, harness, asked), [64, 256]),
        "Prompts": (partial(peer_scoring.log_likelihoods, harness, decisions, gap=""), [64, 256]),
        "Translation": (partial(reply, translation_prompts()), [256, 512]),
    }


OURS = {
    "llama": {"Pairs": score_pairs, "Questions": ask, "Prompts": decide, "Translation": translate_by_chat},
    "bert": {"Pairs": score_pairs},
    "m2m_100": {"Translation": translate},
}


def rows(shape: str, rate: float) -> Iterator[list[str]]:
    config, timings = inputs.tiny(shape) if IS_TINY else inputs.SHAPES[shape], {}
    with TemporaryDirectory() as folder:
        inputs.save(config, Path(folder), DEVICE)
        model = resolve_model(AuditedModel(id=folder, device=DEVICE, dtype=DTYPE, answer_by="words"))
        for name, work in OURS[config.model_type].items():
            release_memory()
            timings[name] = work(model)
        release_memory()
        for name, (work, sizes) in peers(folder, config.model_type).items():
            peer = min((timed(partial(work, size), 1) for size in sizes), key=lambda timing: timing.seconds)
            peer_name = "minicons" if config.model_type == "bert" else "lm-eval"
            yield [shape, name, peer_name, *cells(timings[name], peer, rate, has_sums=name in ("Pairs", "Prompts"))]


def cells(ours: Timed, peer: Timed, rate: float, *, has_sums: bool) -> list[str]:
    share = f"{ours.operations / ours.seconds / rate:.0%}" if ours.operations else ""
    gap = f"{np.abs(np.subtract(ours.result, peer.result)).mean():.2f}" if has_sums else ""
    times = [f"{peer.seconds:.2f} s", f"{ours.seconds:.2f} s", f"{peer.seconds / ours.seconds:.1f}"]
    return [*times, share, f"{ours.peak:.1f} GB", gap]


def main() -> None:
    if not (IS_TINY or torch.cuda.is_available()):
        sys.exit("There is no CUDA device. To try the benchmark without one, give --tiny.")
    os.environ["USE_HUB_KERNELS"] = "NO"  # so that the peers need no download either
    began, rate = time.perf_counter(), matrix_rate()
    versions = f"torch {torch.__version__}, transformers {transformers.__version__}"
    print(f"{'A CPU' if IS_TINY else torch.cuda.get_device_name()}, {rate / 1e12:.0f} TFLOP/s, {versions}")
    waiting = [name for name in sys.argv[1:] if name != "--tiny"] or list(inputs.SHAPES)

    def rows_in_time() -> Iterator[list[str]]:
        while waiting and time.perf_counter() - began < LATEST_START:
            yield from rows(waiting.pop(0), rate)

    header = ["Shape", "Work", "Peer", "Its time", "Tertium", "Times as fast", "Of the matrix rate", "Peak memory"]
    print_table([*header, "Mean gap in log-probability"], rows_in_time())
    print(f"\nThe benchmark took {time.perf_counter() - began:.0f} s.")
    if waiting:
        print(f"There was no time for the rest. Run: python -m benchmarks.gpu {' '.join(waiting)}")


if __name__ == "__main__":
    main()
