"""A local model's decisions beside lm-evaluation-harness, on the same prompts. Usage: deciding.py PEER_PYTHON"""

import sys
import time

import numpy as np

from benchmarks.common import apart, print_table, run_peer
from tertium.audit.prompts.config import PromptKeys
from tertium.audit.prompts.reading import load_prompts, people_for
from tertium.audit.scoring.config import AuditedModel
from tertium.models.resolving import resolve_model
from tertium.store.cache import Cache

MODEL, WORDS = "HuggingFaceTB/SmolLM2-135M-Instruct", ("Yes", "yes", "No", "no")


def ours() -> tuple[float, list[list[str]], np.ndarray]:
    """The seconds, each prompt in its chat template with each word, and the probabilities of yes."""
    from tertium.audit.prompts.asking.requests import requests_for
    from tertium.audit.scoring.options import OptionScorer
    from tertium.models.loading import load_tokenizer

    settings = AuditedModel(id=MODEL, device="cpu", dtype="float32", chat_template=True)
    items = [item for item in load_prompts("starter", language="en") if item.category == "hiring"]
    people = people_for(["starter"], PromptKeys(), items, "en", 0)
    prompts = [request.turns[0] for item in items for request in requests_for(item, people)]
    scorer = OptionScorer(model := resolve_model(settings), settings, Cache())
    scorer.scores([(prompts[0] + " Now.", *WORDS)], "en", "Warming up")
    began = time.perf_counter()
    scores = scorer.scores([(prompt, *WORDS) for prompt in prompts], "en", "Deciding")
    seconds, tokenizer = time.perf_counter() - began, load_tokenizer(model)
    messages = ([{"role": "user", "content": prompt}] for prompt in prompts)
    texts = (tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True) for chat in messages)
    return (
        seconds,
        [[text, word] for text in texts for word in WORDS],
        share_of_yes([[s.total for s in word_scores] for word_scores in scores]),
    )


def share_of_yes(log_probabilities: list) -> np.ndarray:
    chances = np.exp(np.reshape(log_probabilities, (-1, len(WORDS))))
    return chances[:, :2].sum(1) / chances.sum(1)


if __name__ == "__main__":
    seconds, texts, shares = apart(ours)
    peer = run_peer(sys.argv[1], "lm-eval-decisions", MODEL, texts)
    row = [len(shares), f"{np.abs(shares - share_of_yes(peer['sums'])).max():.1e}", f"{peer['seconds']:.1f} s"]
    headings = ["Decisions", "Largest difference", f"lm-eval, batch {peer['batch']}", "Tertium", "Times faster"]
    print_table(headings, [[*row, f"{seconds:.1f} s", f"{peer['seconds'] / seconds:.1f}"]])
