"""Requests in parallel, which lose nothing that was paid for when the work stops."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from threading import local
from typing import TypeVar

from tertium.core.errors import Stopped
from tertium.core.progress import notice

Request = TypeVar("Request")
Result = TypeVar("Result")

_thread = local()


def in_parallel(
    call: Callable[[Request], Result],
    requests: Sequence[Request],
    keep: Callable[[dict[Request, Result]], object],
    concurrency: int,
) -> list[Result]:
    """Results in order, from at most `concurrency` requests at a time.

    An error or Ctrl-C stops the sending. It is raised once `keep` has been given the results so far.
    """
    errors: list[BaseException] = []
    results: dict[Request, Result] = {}

    def attempt(request: Request) -> None:
        _thread.errors = errors
        try:
            if not errors:
                results[request] = call(request)
        except Exception as error:
            errors.append(error)

    pool, futures = ThreadPoolExecutor(concurrency), []
    try:
        futures.extend(pool.submit(attempt, request) for request in requests)
        wait(futures)
    except BaseException as interrupt:  # Dagster turns Ctrl-C into an exception of its own
        errors.insert(0, interrupt)
        notice("Waiting for the replies that are on their way. Press Ctrl-C again to do without them.")
        wait(futures)
    finally:
        pool.shutdown(wait=False)
        if errors:
            keep(dict(results))
    if errors:
        raise errors[0]
    return [results[request] for request in requests]


def stop_if_another_failed() -> None:
    """Call this before a retry, so that one request's failure stops the others."""
    if getattr(_thread, "errors", None):
        raise Stopped("Another request has failed.")
