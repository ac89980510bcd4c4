"""What this process has used at endpoints, and the budget that it must stay within."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from operator import add
from threading import Lock
from typing import NamedTuple

from tertium.core.errors import InputError, Stopped
from tertium.core.progress import notice
from tertium.core.text import count
from tertium.models.config import Budget, ModelSource

_PRICED_TOKENS = 1e6


class BudgetSpent(Stopped):
    """A request was not sent."""


class Usage(NamedTuple):
    requests: float = 0
    prompt_tokens: float = 0
    reply_tokens: float = 0
    cost: float = 0

    def plus(self, other: "Usage") -> "Usage":
        return Usage(*map(add, self, other))

    @property
    def amounts(self) -> dict[str, float]:
        """By the names of the budget's limits."""
        return {"requests": self.requests, "tokens": self.prompt_tokens + self.reply_tokens, "cost": self.cost}

    def reaches(self, budget: Budget) -> str | None:
        """The name of the first budget limit that this usage has reached."""
        used = self.amounts
        return next((name for name, most in budget.model_dump(exclude_none=True).items() if used[name] >= most), None)

    def __str__(self) -> str:
        tokens = f"{self.prompt_tokens:,.0f} prompt and {self.reply_tokens:,.0f} reply tokens"
        return f"{count(round(self.requests), 'request')}, {tokens}" + f", costing {self.cost:,.4f}" * bool(self.cost)


def usage_of(source: ModelSource, requests: float, prompt: float, reply: float) -> Usage:
    """With the cost of these tokens."""
    cost = (prompt * (source.prompt_price or 0) + reply * (source.reply_price or 0)) / _PRICED_TOKENS
    return Usage(requests, prompt, reply, cost)


class Meter:
    def __init__(self) -> None:
        self.budget, self._lock = Budget(), Lock()
        self.by_model: dict[str, Usage] = defaultdict(Usage)

    @property
    def total(self) -> Usage:
        return Usage(*map(sum, zip(*self.by_model.values(), strict=True)))

    @property
    def spent(self) -> float:
        """The share of the budget that is used, by its nearest limit."""
        used, limits = self.total.amounts, self.budget.model_dump(exclude_none=True)
        return max((used[name] / most for name, most in limits.items()), default=0)

    def admit(self, source: ModelSource) -> None:
        """Count a request that is about to be sent, a retry too, or raise if the budget is spent."""
        if self.budget.cost and source.prompt_price is None:
            raise InputError(
                f"The budget has a `cost`, and {source.model} has no prices.\nSet `prompt_price` and `reply_price`."
            )
        with self._lock:
            if name := self.total.reaches(self.budget):
                raise BudgetSpent(
                    f"The budget is spent: `{name}` is {getattr(self.budget, name):,}.\n"
                    "Every reply is kept. Run again to go on, or raise it."
                )
            self.by_model[source.model] = self.by_model[source.model].plus(Usage(requests=1))

    def affords(self, source: ModelSource, prompt: float, reply: float) -> float:
        """How many more requests with this many tokens the budget allows."""
        per_request, used, limits = (
            usage_of(source, 1, prompt, reply).amounts,
            self.total.amounts,
            self.budget.model_dump(),
        )
        return min(
            [
                inf,
                *(
                    (most - used[name]) / per_request[name]
                    for name, most in limits.items()
                    if most and per_request[name]
                ),
            ]
        )

    def record(self, source: ModelSource, prompt: int | None, reply: int | None) -> None:
        """Add the tokens that the server counted for one request."""
        used = usage_of(source, 0, prompt or 0, reply or 0)
        with self._lock:
            self.by_model[source.model] = self.by_model[source.model].plus(used)

    def check_counted(self, source: ModelSource, prompt_tokens: int | None) -> None:
        if not prompt_tokens and (self.budget.tokens or self.budget.cost):
            raise InputError(
                f"{source.model} does not report its tokens, which the budget needs.\nLimit `requests` instead."
            )


METER = Meter()


@contextmanager
def metered(budget: Budget) -> Iterator[None]:
    """Count from zero under a budget, and say at the end what was used."""
    METER.budget = budget
    METER.by_model.clear()
    try:
        yield
    finally:
        METER.budget = Budget()
        for name, usage in METER.by_model.items():
            notice(f"Usage of {name}: {usage}.")
