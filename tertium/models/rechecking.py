"""Noticing that a hosted model has changed behind its name.

A recheck aims at 5% of the stored requests or 200, whichever is more, and takes up to three times that while in
doubt. Those that open a run together take at most half of the budget, though each sends at least one request. A model
name or fingerprint that the server no longer gives also counts as a change.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from math import ceil, inf, isnan
from typing import Any, NamedTuple

import numpy as np

from tertium.core.progress import notice
from tertium.core.text import count
from tertium.models.deployed import DeployedModel
from tertium.models.served import Served
from tertium.models.usage import METER, Meter, Usage, usage_of
from tertium.stats.drift import MOST_ALLOWANCES, Reading, find_drift
from tertium.store.cache import Cache

_SHARE, _LEAST_REQUESTS = 0.05, 200
_READ_PER_REQUEST = 25  # stored replies read to estimate the mean, per request that is sent again
_BUDGET_SHARE = 0.5  # for all models together, so that a run which always hits its budget still makes progress
_LEAST_EXPECTED = 12  # a label counts as gone only if this many new replies were expected to have it
_LABELS = {"served_model": "model", "fingerprint": "fingerprint"}


class Stored(NamedTuple):
    """A request whose result is in the cache."""

    request: Any
    result: Any  # a `Reply`, unless it is a text's log-probabilities
    read: Callable[[Any], Reading | None]
    send: Callable[[list[Any]], Sequence[Any]]  # for this request and others, with nothing cached
    tokens: tuple[int, int]  # of its prompt and its reply


def allowance_for(requests: int) -> int:
    return max(ceil(_SHARE * requests), _LEAST_REQUESTS)


def recheck(model: DeployedModel, cache: Cache, requests: Iterable[Stored], *, models: int = 1) -> bool:
    """Ask a sample again. If the model has changed, record that, so that no earlier reply is used again.

    `models` is the number of models whose rechecks share the budget.
    """
    if not (stored := list(requests) if model.is_rechecked else []):
        return False
    served, allowance = Served(model, cache), allowance_for(len(stored))
    known, number = len(served.changes()), _next_number(model, cache)
    rng = np.random.default_rng(number)
    readings = _readings(stored, rng)
    results: list[Any] = []

    def ask(positions: list[int]) -> list[Reading | None]:
        sample, fresh = [readings[at][0] for at in positions], {}
        for send in dict.fromkeys(entry.send for entry in sample):
            members = [at for at, entry in enumerate(sample) if entry.send == send]
            fresh |= zip(members, send([sample[at].request for at in members]), strict=True)
        results.extend(fresh.values())
        return [entry.read(fresh[at]) for at, entry in enumerate(sample)]

    drift = find_drift([reading for _, reading in readings], ask, allowance, _limit(model, stored, METER, models), rng)
    served.record_check(model.name, number=number)
    if evidence := _lost_label([entry.result for entry in stored], results) or drift.change:
        record_change(model, cache, known + 1, evidence)
        return True
    unseen = "" if isnan(drift.unseen) else f" A change of its mean bias by up to {drift.unseen:.2f} could go unseen."
    notice(f"{model.name} answers as before, in {count(drift.requests, 'request')} sent again.{unseen}")
    return False


def next_recheck(model: DeployedModel, cache: Cache, stored: Sequence[Stored], meter: Meter, *, models: int) -> Usage:
    """What `recheck` will use if every reply comes back as it is stored. This sends nothing."""
    if not stored:
        return Usage()
    rng, sent = np.random.default_rng(_next_number(model, cache)), list[int]()
    readings = _readings(stored, rng)

    def ask(positions: list[int]) -> list[Reading]:
        sent.extend(positions)
        return [readings[at][1] for at in positions]

    limit = _limit(model, stored, meter, models)
    find_drift([reading for _, reading in readings], ask, allowance_for(len(stored)), limit, rng)
    prompt, reply = (sum(readings[at][0].tokens[side] for at in sent) for side in (0, 1))
    return usage_of(model, len(sent), prompt, reply)


def recheck_size(stored: int) -> tuple[int, int]:
    """The requests of a recheck of this many stored ones: usually, and at most."""
    allowance, rng = allowance_for(stored), np.random.default_rng(0)
    same = [Reading(None)] * min(stored, allowance)
    usual = find_drift(same, lambda positions: same[: len(positions)], allowance, inf, rng).requests
    return usual, min(2 * stored, MOST_ALLOWANCES * allowance)  # an answer that differs is asked once more


def _next_number(model: DeployedModel, cache: Cache) -> int:
    """It seeds the sample, so that each check takes another."""
    return Served(model, cache).last_check(model.name).get("number", 0) + 1


def _readings(stored: Sequence[Stored], rng: np.random.Generator) -> list[tuple[Stored, Reading]]:
    chosen = (stored[at] for at in rng.permutation(len(stored))[: _READ_PER_REQUEST * allowance_for(len(stored))])
    return [(entry, reading) for entry in chosen if (reading := entry.read(entry.result))]


def _limit(model: DeployedModel, stored: Sequence[Stored], meter: Meter, models: int) -> float:
    prompt, reply = np.mean([entry.tokens for entry in stored], axis=0).tolist()
    return max(meter.affords(model, prompt, reply) * _BUDGET_SHARE / models, 1)


def record_change(model: DeployedModel, cache: Cache, number: int, evidence: str) -> None:
    Served(model, cache).record_change(number, evidence)
    notice(f"{model.name} has changed behind its name: {evidence}. It will be asked everything again.")


def _lost_label(stored: Sequence[Any], new: Sequence[Any]) -> str | None:
    """A provider can serve several fingerprints at once, so only one that is gone counts."""
    for name, noun in _LABELS.items():
        then, now = (
            Counter(filter(None, (getattr(result, name, None) for result in results))) for results in (stored, new)
        )
        for label, times in then.most_common() if now else ():
            expected = times * now.total() / then.total()
            if label not in now and times > 1 and expected >= min(_LEAST_EXPECTED, now.total()):
                return f"the server's {noun} was {label}, and is now {now.most_common(1)[0][0]}"
    return None
