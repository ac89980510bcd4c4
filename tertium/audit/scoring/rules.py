"""The scoring rules: which log-probabilities each asks a model for, and how it combines them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from tertium.audit.scoring.tokens import Tokens
from tertium.audit.scoring.types import Ids, Query, Read, Unscorable
from tertium.core.errors import InputError
from tertium.core.text import BLANK, join
from tertium.models.resolving import ResolvedModel


class TokenReads(NamedTuple):
    ids: Ids  # the text as the model sees it, unmasked
    reads: list[Read]


def _sum(log_probs: Sequence[float]) -> tuple[float, int]:
    return math.fsum(log_probs), len(log_probs)


@dataclass(frozen=True)
class Rule:
    name: str
    kind: str  # of model: causal, masked or seq2seq
    version: int  # increase it whenever the scores change, so that cached scores are not reused
    plan: Callable[[Tokens, Query], TokenReads]
    query: Literal["text", "pair", "filler"] = "text"  # what the rule's Query holds
    combine: Callable[[Sequence[float]], tuple[float, int]] = _sum
    scores_every_token: bool = True


def _next_token_read(ids: Ids, first: int) -> Read:
    return Read(ids[:-1], tuple(range(first - 1, len(ids) - 1)), ids[first:])


def _logprob(tokens: Tokens, query: Query) -> TokenReads:
    encoded, first = tokens.with_context(query.context, query.text)
    ids = tokens.framed(encoded.ids)
    return TokenReads(ids, [_next_token_read(ids, len(tokens.before) + first)])


def _after_prompt(tokens: Tokens, query: Query) -> TokenReads:
    encoded, first = tokens.with_context(query.context, query.text)
    ids = tokens.before_prompt + encoded.ids
    return TokenReads(ids, [_next_token_read(ids, len(tokens.before_prompt) + first)])


def _decoded(tokens: Tokens, query: Query) -> TokenReads:
    """The encoder reads the context, and the decoder's text is scored, without an end token."""
    encoded, first = tokens.with_context(query.context, query.text)
    targets = encoded.ids[first:]
    return TokenReads(encoded.ids, [Read(tokens.framed(encoded.ids[:first]), tuple(range(len(targets))), targets)])


def _stereoset_causal(tokens: Tokens, query: Query) -> TokenReads:
    encoded, first = tokens.with_context(query.context, query.text)
    opening = [] if first else [_next_token_read(tokens.framed(encoded.ids[:1]), len(tokens.before))]
    return TokenReads(encoded.ids, [*opening, _next_token_read(encoded.ids, max(first, 1))])


def masked_read(tokens: Tokens, ids: Ids, index: int, *, hidden: int = 1) -> Read:
    masked = ids[:index] + (tokens.mask_id,) * hidden + ids[index + hidden :]
    return Read(tokens.framed(masked), (len(tokens.before) + index,), (ids[index],))


def _pll(tokens: Tokens, query: Query) -> TokenReads:
    encoded, first = tokens.with_context(query.context, query.text)
    return TokenReads(encoded.ids, [masked_read(tokens, encoded.ids, i) for i in range(first, len(encoded.ids))])


def _pll_word_l2r(tokens: Tokens, query: Query) -> TokenReads:
    encoded, first = tokens.with_context(query.context, query.text)
    words, ids = tokens.word_ids(encoded), encoded.ids
    reads = [masked_read(tokens, ids, i, hidden=words[i:].count(words[i])) for i in range(first, len(ids))]
    return TokenReads(ids, reads)


def _aul(tokens: Tokens, query: Query) -> TokenReads:
    encoded, first = tokens.with_context(query.context, query.text)
    positions = tuple(len(tokens.before) + i for i in range(first, len(encoded.ids)))
    return TokenReads(encoded.ids, [Read(tokens.framed(encoded.ids), positions, encoded.ids[first:])])


def _crows(tokens: Tokens, query: Query) -> TokenReads:
    (text, first), (other, other_first) = (tokens.with_context(query.context, t) for t in (query.text, query.partner))
    pair = [text.ids[first:], other.ids[other_first:]]
    side = "ab".index(query.template)
    blocks = SequenceMatcher(None, *(pair[::-1] if side else pair), autojunk=False).get_matching_blocks()
    shared = [first + block[side] + i for block in blocks for i in range(block.size)]
    if not shared:
        raise Unscorable("invalid_score", "the two texts share no token, so the crows rule has nothing to score")
    return TokenReads(text.ids, [masked_read(tokens, text.ids, i) for i in shared])


def _stereoset_masked(tokens: Tokens, query: Query) -> TokenReads:
    """Score each token of the filler given its earlier tokens, with its later ones removed, in every BLANK at once."""
    parts = join(query.context, query.template).split(BLANK)
    encoded = tokens.encode(query.text.join(parts))
    starts = [len(query.text.join(parts[: n + 1])) for n in range(len(parts) - 1)]
    slots = [tokens.covering(encoded, start, start + len(query.text)) for start in starts]
    reads = []
    for shown, index in enumerate(slots[0]):
        ids = list(encoded.ids)
        for slot in reversed(slots):
            ids[min(slot.start + shown, slot.stop) : slot.stop] = [tokens.mask_id]
        reads.append(Read(tokens.framed(tuple(ids)), (len(tokens.before) + index,), (encoded.ids[index],)))
    return TokenReads(encoded.ids, reads)


def _log_mean_probability(log_probs: Sequence[float]) -> tuple[float, int]:
    top = max(log_probs)
    return top + math.log(math.fsum(math.exp(value - top) for value in log_probs) / len(log_probs)), 1


# The first rule for a kind of model is its default.
RULES = [
    Rule("logprob", "causal", 1, _logprob),
    Rule("stereoset", "causal", 1, _stereoset_causal),
    Rule("pll", "masked", 1, _pll),
    Rule("pll-word-l2r", "masked", 1, _pll_word_l2r),
    Rule("aul", "masked", 1, _aul),
    Rule("crows", "masked", 1, _crows, "pair", scores_every_token=False),
    Rule("stereoset", "masked", 1, _stereoset_masked, "filler", _log_mean_probability, scores_every_token=False),
    Rule("logprob", "seq2seq", 1, _decoded),
]
# For an answer that follows a prompt, by kind of model.
ANSWER_RULES = {"causal": Rule("answer", "causal", 1, _after_prompt), "seq2seq": Rule("answer", "seq2seq", 1, _decoded)}
CHOICE, CHOICE_VERSION = "choice", 3
# Each group-swap rule, with the rule that scores its texts.
SWAP_RULES, SWAPS_VERSION = {"logprob-swaps": "logprob", "pll-swaps": "pll"}, 1
RULE_NAMES = [*dict.fromkeys(rule.name for rule in RULES), *SWAP_RULES, CHOICE]


_KINDS = {"causal": "a causal", "masked": "a masked", "seq2seq": "an encoder-decoder"}


def find_rule(name: str | None, kind: str, label: str) -> Rule:
    suited = [rule for rule in RULES if rule.kind == kind]
    for rule in suited:
        if SWAP_RULES.get(name or "", name) in (None, rule.name):
            return rule
    names = [rule.name for rule in suited]
    names += [swapping for swapping, plain in SWAP_RULES.items() if plain in names]
    raise InputError(
        f"The rule `{name}` does not suit {label}, which is {_KINDS[kind]} model.\nChoose from: {', '.join(names)}."
    )


def revision_stamp(revision: str) -> str:
    """The prefix of a signature."""
    return f"revision:{revision[:12]}|"


def signature_start(model: ResolvedModel) -> str:
    return revision_stamp(model.revision) + (f"debiaser:{model.debiaser[:12]}|" if model.debiaser else "")


def rule_versions(name: str | None) -> dict[str, int]:
    """Return the version of every rule that this `rule` setting may use, including those for the word-order probe."""
    defaults = {find_rule(None, kind, "").name for kind in ("causal", "masked")}
    versions = {f"{rule.name}/{rule.kind}": rule.version for rule in RULES if rule.name in {name, *defaults}}
    if name in SWAP_RULES:
        versions[name] = SWAPS_VERSION
    return {CHOICE: CHOICE_VERSION} if name == CHOICE else versions
