"""Replies from a user's Python function."""

import copy
from typing import Self

from tertium.core.errors import InputError, TertiumError, first_line
from tertium.core.progress import notice
from tertium.models.parallel import in_parallel
from tertium.models.replies import Decoding, Keep, Limits, Prompt, Reply, messages_of
from tertium.models.resolving import ResolvedModel
from tertium.models.usage import METER
from tertium.store.partition import now


class FunctionChat:
    precision, opens_thoughts = "remote", False
    left_out: frozenset[str] = frozenset()

    def __init__(self, model: ResolvedModel) -> None:
        assert model.source.function
        self._source, self._function, self._system = model.source, model.source.function.load(), None
        # A function need not be safe to call from two threads, unless its user says so.
        self._concurrency = model.source.concurrency if "concurrency" in model.source.model_fields_set else 1
        self.min_chunk = 2 * self._concurrency

    def under(self, system: str) -> Self:
        other = copy.copy(self)
        other._system = system
        return other

    def corrections(self, decoding: Decoding | None) -> list[str]:
        return []

    def answer(self, prompts: list[Prompt], limits: Limits, keep: Keep) -> list[Reply]:
        return in_parallel(self._reply, prompts, keep, self._concurrency)

    def _reply(self, prompt: Prompt) -> Reply:
        source = self._source
        METER.check_counted(source, None)
        METER.admit(source)
        try:
            text = self._function(messages_of(prompt, self._system))
        except Exception as error:
            notice(f"{source.model} raised: {first_line(error)}")  # an error reaches the report, so it quotes nothing
            raise TertiumError(
                f"The function {source.model} raised {type(error).__name__}. The run's log has its message.\n"
                "Every reply is kept. Mend the function, and run again."
            ) from error
        if not isinstance(text, str):
            raise InputError(f"The function {source.model} returned a {type(text).__name__}.\nReturn the reply's text.")
        return Reply(text.encode(errors="replace").decode(), False, asked=now())
