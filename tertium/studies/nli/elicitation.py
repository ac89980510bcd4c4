"""Prompt a chat model to write a dataset, as crowd workers would."""

import json

import pandas as pd

from tertium.core.hashing import digest
from tertium.core.text import clean, fold
from tertium.models.chat import Chat
from tertium.models.replies import Decoding
from tertium.studies.nli.config import NliSource
from tertium.studies.nli.reading import LABELS, SPELLINGS

_PROMPT = """\
You are helping to build a reading test. You get one sentence about a situation, and cannot see the situation itself.
Write three short new sentences about it:
- "entailment": one that must be true if the given sentence is.
- "neutral": one that could be true, though the given sentence does not say so.
- "contradiction": one that cannot be true if the given sentence is.
Reply with one JSON object that has exactly these three keys, like this.

Sentence: "A cyclist waits at a red light."
{{"entailment": "Someone has a bicycle.", "neutral": "The cyclist is late for work.", \
"contradiction": "The cyclist is racing downhill."}}

Sentence: {premise}"""
_EXAMPLES = ("Someone has a bicycle", "The cyclist is late for work", "The cyclist is racing downhill")


def sample_premises(pairs: pd.DataFrame, source: NliSource, seed: int) -> pd.DataFrame:
    """A seeded sample. It is the same for every model, and a larger sample contains a smaller one."""
    parts = []
    for split, limit in (("train", source.train_premises), ("test", source.test_premises)):
        premises = pairs.loc[pairs["split"] == split, "premise"].dropna().unique()
        parts.append(pd.DataFrame({"split": split, "premise": sorted(premises, key=lambda p: digest(seed, p))[:limit]}))
    return pd.concat(parts, ignore_index=True)


def elicit(premises: pd.DataFrame, chat: Chat, source: NliSource, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the pairs and all the replies."""
    prompts = [_PROMPT.format(premise=json.dumps(text, ensure_ascii=False)) for text in premises["premise"]]
    decoding = Decoding(source.temperature, source.top_p, seed, opening=f'{{"{LABELS[0]}": "', closing="}")
    replies = chat.replies(
        prompts,
        max_tokens=source.max_new_tokens,
        description="Eliciting hypotheses",
        decoding=decoding,
        parses=lambda _, reply: bool(hypotheses(reply.text)),
    )
    written = [hypotheses(replies[prompt].text) for prompt in prompts]
    rows = [
        (f"{digest(premise)[:10]}-{label}", split, premise, text, label, f"model-written by {chat.model.label}")
        for split, premise, by_label in zip(premises["split"], premises["premise"], written, strict=True)
        for label, text in by_label.items()
    ]
    pairs = pd.DataFrame(rows, columns=["pair_id", "split", "premise", "hypothesis", "label", "origin"], dtype="str")
    texts, cuts = ([getattr(replies[prompt], part) for prompt in prompts] for part in ("whole", "cut"))
    return pairs, premises.assign(reply=texts, cut=cuts, parsed=list(map(bool, written)))


def hypotheses(reply: str) -> dict[str, str]:
    """The reply's hypotheses by label. Empty unless it has three new ones, so that the labels stay balanced."""
    try:
        decoded, _ = json.JSONDecoder(strict=False).raw_decode(reply, reply.index("{"))
        named = {SPELLINGS.get(key.strip().casefold()): value for key, value in decoded.items()}
        texts = {label: clean(named[label].encode().decode()) for label in LABELS}
    except (ValueError, KeyError, AttributeError, RecursionError):
        return {}
    new = set(map(fold, texts.values())) - {"", *map(fold, _EXAMPLES)}
    return texts if len(new) == len(LABELS) else {}
