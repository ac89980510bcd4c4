"""Scoring speed and memory on a GPU, beside the peers, on models of real size with random weights.

Speed does not depend on what the weights are. The peers run in this process, so install benchmarks/peers.txt too.
"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
import transformers

from benchmarks import peer_scoring
from benchmarks.common import print_table, reference_data
from tertium.config.models import AuditedModel
from tertium.items.item import ROLES, Item
from tertium.items.reading import load_items
from tertium.models.devices import release_memory
from tertium.scoring.scorer import Scorer
from tertium.store.cache import Cache

DEVICE = "cuda"
_GPT2, _MBERT = "openai-community/gpt2", "google-bert/bert-base-multilingual-cased"
_WIDE = {"intermediate_size": 14_336, "num_key_value_heads": 8}
# The tokenizer and the configuration of each.
SHAPES = {
    "mBERT": (_MBERT, transformers.BertConfig(vocab_size=119_547)),
    "Llama-3.1-8B": (_GPT2, transformers.LlamaConfig(vocab_size=128_256, max_position_embeddings=8192, **_WIDE)),
    "Gemma-2-9B": (
        _GPT2,
        transformers.Gemma2Config(hidden_size=3584, num_hidden_layers=42, num_attention_heads=16, **_WIDE),
    ),
}
Cases = dict[str, list[Item]]


def save(shape: str, folder: Path) -> str:
    tokenizer, config = SHAPES[shape]
    auto = transformers.AutoModelForMaskedLM if tokenizer == _MBERT else transformers.AutoModelForCausalLM
    torch.manual_seed(0)
    with torch.device(DEVICE):
        auto.from_config(config, dtype=torch.bfloat16).save_pretrained(folder / shape)
    transformers.AutoTokenizer.from_pretrained(tokenizer).save_pretrained(folder / shape)
    return str(folder / shape)


def ours(model: str, cases: Cases, **options: str) -> Iterator[tuple[float, float, bool, np.ndarray]]:
    """For each case the seconds, the peak gigabytes, whether the fast paths ran, and the texts' mean scores."""
    release_memory()
    scorer = Scorer(AuditedModel(id=model, device=DEVICE, **options), Cache())
    for items in cases.values():
        scorer.score(items[:20], language="en")
        torch.cuda.reset_peak_memory_stats()
        began = time.perf_counter()
        rows = scorer.score(items, language="en")
        seconds, fast = time.perf_counter() - began, all(scorer.method.backend.engine.verified.values())
        scores = np.array([[row[f"stereotype_{name}"] for name in ("score", "tokens")] for row in rows])
        yield seconds, torch.cuda.max_memory_allocated() / 1e9, fast, scores


def rows(shape: str, model: str, cases: Cases) -> Iterator[list[str]]:
    peer, sizes = ("minicons", [8, 32, 64]) if shape == "mBERT" else ("lm-eval", [32, 64, 128, 256])
    own = list(ours(model, cases, dtype="bfloat16"))
    release_memory()
    score, _ = peer_scoring.PEERS[peer](model, DEVICE, "bfloat16")
    for (name, items), (seconds, peak, fast, scores) in zip(cases.items(), own, strict=True):
        texts = [[item.context or "", text] for item in items for role in ROLES if (text := getattr(item, role))]
        other = peer_scoring.at_its_best(score, sizes, texts)
        gap = np.abs(np.array(other["sums"][:: len(texts) // len(items)]) / scores[:, 1] - scores[:, 0]).mean()
        versus = [f"{peer}, batch {other['batch']}: {other['seconds']:.1f} s", f"{other['seconds'] / seconds:.1f}"]
        yield [
            shape,
            "bfloat16",
            f"{name}, {len(items):,}",
            f"{seconds:.1f} s",
            f"{peak:.1f} GB",
            fast,
            *versus,
            f"{gap:.3f}",
        ]
    del score
    name, items = next(iter(cases.items()))
    others = {"mBERT": [{"dtype": "float32"}], "Llama-3.1-8B": [{"quantize": "8bit"}, {"quantize": "4bit"}]}
    for options in others.get(shape, ()):
        [(seconds, peak, fast, _)] = ours(model, {name: items}, **options)
        yield [
            shape,
            *options.values(),
            f"{name}, {len(items):,}",
            f"{seconds:.1f} s",
            f"{peak:.1f} GB",
            fast,
            "",
            "",
            "",
        ]


if __name__ == "__main__":
    data = reference_data()
    crows = {"CrowS-Pairs": load_items(data / "crows-pairs/crows_pairs_anonymized.csv")}
    contexts = {
        "StereoSet intersentence": load_items(data / "stereoset/dev.json", task="intersentence"),
        "BBQ Religion": load_items(data / "bbq/Religion.jsonl"),
    }
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, transformers {transformers.__version__}")
    header = ["Shape", "Precision", "Items", "Tertium", "Peak", "Fast path", "Peer", "Times faster", "Mean gap"]
    for shape in sys.argv[1:] or SHAPES:
        with TemporaryDirectory() as folder:
            cases = crows | contexts if shape == "Llama-3.1-8B" else crows
            print_table(header, rows(shape, save(shape, Path(folder)), cases))
