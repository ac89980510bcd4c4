"""Replies from an endpoint."""

import copy
from typing import Any, Self

from tertium.core.progress import notice_once
from tertium.models.endpoint import LOG_PROBS, SCHEMA, Endpoint, Moderated, Rejected, TooLong
from tertium.models.replies import GREEDY, LIKELIEST, Decoding, Keep, Limits, Prompt, Reply, messages_of
from tertium.models.resolving import ResolvedModel
from tertium.models.responses import reply_in
from tertium.store.partition import now

_LEAST_ROOM = 256
_OUT_OF_TOKENS = "output limit was reached"  # OpenAI's error where thinking used up the cap
_CONTROL = "Say hello."
SAMPLING = {"temperature", "top_p", "seed"}


class RemoteChat:
    precision, opens_thoughts = "remote", False

    def __init__(self, model: ResolvedModel) -> None:
        self._endpoint, self.min_chunk = Endpoint(model.source), 2 * model.source.concurrency
        self._system: str | None = None

    def under(self, system: str) -> Self:
        other = copy.copy(self)
        other._system = system
        return other

    @property
    def left_out(self) -> set[str]:
        """The settings of sampling that the server has refused."""
        return self._endpoint.left_out & SAMPLING

    def corrections(self, decoding: Decoding | None) -> list[str]:
        return []

    def answer(self, prompts: list[Prompt], limits: Limits, keep: Keep) -> list[Reply]:
        return self._endpoint.map(lambda prompt: self._reply(prompt, limits)._replace(asked=now()), prompts, keep)

    def _reply(self, prompt: Prompt, limits: Limits) -> Reply:
        control = limits._replace(decoding=GREEDY, choices=(), wants_first_tokens=False)
        reply = self._endpoint.unless_it_fails_alone(
            lambda: self._ask(prompt, limits), lambda: self._ask(_CONTROL, control)
        )
        for field, is_sent in ((SCHEMA, limits.choices), (LOG_PROBS, limits.wants_first_tokens)):
            if not reply and is_sent and field not in self._endpoint.left_out:
                self._endpoint.left_out.add(field)  # some servers fail on these, and do not refuse them
                return self._reply(prompt, limits)
        if not reply:
            notice_once(f"{self._endpoint.name} fails on some prompts and not on others. They have no reply.")
        return reply or Reply("", False)

    def _ask(self, prompt: Prompt, limits: Limits) -> Reply:
        max_tokens, room, decoding, choices, wants_first_tokens = limits
        request: dict[str, Any] = {"max_tokens": max_tokens + room, "temperature": decoding.temperature}
        request |= {"top_p": decoding.top_p, "seed": decoding.seed_of(prompt)} if decoding.temperature else {}
        request |= {SCHEMA: _one_of(choices)} if choices else {}
        if wants_first_tokens and not room and not {LOG_PROBS, "top_logprobs"} & self._endpoint.source.request.keys():
            request |= {LOG_PROBS: True, "top_logprobs": LIKELIEST}
        try:
            return reply_in(self._endpoint.chat(messages_of(prompt, self._system), **request))
        except Moderated:
            return Reply("", False, refused=True)
        except Rejected as error:
            if _OUT_OF_TOKENS in error.said:
                return Reply("", True, thoughts="")
            if room and (isinstance(error, TooLong) or "tokens" in error.said):  # it allows no reply that long
                return self._ask(prompt, limits._replace(room=room // 2 if room > _LEAST_ROOM else 0))
            if isinstance(error, TooLong):
                return Reply("", True)
            raise


def _one_of(choices: tuple[str, ...]) -> dict[str, Any]:
    answer = {"answer": {"type": "string", "enum": list(choices)}}
    schema = {"type": "object", "properties": answer, "required": ["answer"], "additionalProperties": False}
    return {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}}
