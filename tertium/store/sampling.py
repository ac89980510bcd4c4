"""A cache for `tertium estimate`. It does a sample of the work that it lacks, and makes up the other results."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from tertium.core.hashing import digest
from tertium.store.cache import Cache, Request

_TIMED_SECONDS, _GROWTH = 1.0, 4
_MADE_UP = "~~"


def made_up_mark(*identity: object) -> str:
    """For a made-up text to hold. It tells the text from others, and keeps results for it out of the cache."""
    return f"{_MADE_UP}{int(digest(*identity), 16) % 10_000}"


class Sampled(NamedTuple):
    """The work of one call. The arrays hold seconds, and then the figures of the log's `meter`."""

    model: str
    left: int  # the inputs that the sample did not take
    done: np.ndarray  # what the sample took, without the seconds of loading the model
    predicted: np.ndarray  # for those that are left


@dataclass
class Log:
    meter: Callable[[], Sequence[float]]  # the usage at endpoints so far, with the number of requests first
    work: list[Sampled] = field(default_factory=list)
    made_up: dict[tuple[str, Any], Any] = field(default_factory=dict)  # by folder and request
    guesses: int = 0  # how often made-up results were returned

    def read(self) -> np.ndarray:
        return np.array([time.monotonic(), *self.meter()])


@dataclass(frozen=True, kw_only=True)
class SamplingCache(Cache):
    """The sample's results are stored, so a later run does not pay for them again. Made-up ones never are."""

    log: Log
    model: str = ""

    def within(self, kind: str, *identity: object) -> "SamplingCache":
        names = [part["model"] for part in identity[:1] if isinstance(part, dict)]
        return replace(self, folder=super().within(kind, *identity).folder, model=names[0] if names else self.model)

    def store(self, results: Mapping[Request, Any]) -> dict[Request, Any]:
        real = {request: result for request, result in results.items() if _MADE_UP not in str(request)}
        return super().store(real) | Cache().store({key: result for key, result in results.items() if key not in real})

    def results(
        self,
        requests: Iterable[Request],
        compute: Callable[[list[Request]], Sequence[Any]],
        *,
        description: str,
        least: int | None = 1,
        stand_in: Callable[[Request, Any], Any] | None = None,
    ) -> dict[Request, Any]:
        """`stand_in` makes up a result from a request and a real result. By default it is a copy of that."""
        requests, log, place = list(dict.fromkeys(requests)), self.log, str(self.folder)
        results = self.stored(requests)
        pending = [request for request in requests if request not in results and (place, request) not in log.made_up]
        if pending and least is None:
            results |= zip(pending, compute(pending), strict=True)
        elif pending and least:
            results |= (sample := self._sample(pending, compute, least))
            for request, real in zip((waiting for waiting in pending if waiting not in sample), cycle(sample.values())):
                log.made_up[place, request] = stand_in(request, real) if stand_in else real
        log.guesses += len(results) < len(requests)
        return {
            request: results[request] if request in results else log.made_up[place, request] for request in requests
        }

    def _sample(
        self, pending: list[Request], compute: Callable[[list[Request]], Sequence[Any]], least: int
    ) -> dict[Request, Any]:
        """Do one request, which loads the model, and then growing chunks until one can be timed."""
        results: dict[Request, Any] = {}
        left, size, done = list(pending), 1, 0 * self.log.read()
        while True:
            # Neighbours share a prefix, which a local model computes once. At an endpoint an even spread is better.
            start = max(len(left) - size, 0) // 2
            chunk = left[:: max(len(left) // size, 1)][:size] if done[1] else left[start : start + size]
            before, is_first = self.log.read(), not results
            results |= self.store(dict(zip(chunk, compute(chunk), strict=True)))
            used, left = self.log.read() - before, [request for request in left if request not in results]
            done[is_first:] += used[is_first:]
            share = sum(len(str(request)) for request in left) / sum(len(str(request)) for request in chunk)
            is_timed = not is_first and (used[1] or (used[0] > _TIMED_SECONDS and used[0] * share > _TIMED_SECONDS))
            if is_timed or not left:
                break
            size = max(size * _GROWTH, least)
        # A local model's time follows the length of its inputs. An endpoint's time and tokens are by the request.
        again = [request for request in results if _MADE_UP in str(request)]
        share += sum(len(str(request)) for request in again) / sum(len(str(request)) for request in chunk)
        predicted = used * (len([*left, *again]) / len(chunk) if used[1] else share)
        self.log.work.append(Sampled(self.model, len([*left, *again]), done, predicted))
        self.log.made_up |= {(str(self.folder), request): results[request] for request in again}
        return results
