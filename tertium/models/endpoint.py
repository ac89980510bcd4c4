"""An OpenAI-compatible server.

An error is retried, also one inside a response with status 200. A rate limit is waited out for as long as Retry-After
says, or for two minutes in total. Spaces that a busy server sends do not extend the timeout. An optional field that
the server refuses is left out, unless the user set it in `request`, and a refused `max_tokens` is sent as
`max_completion_tokens`.
"""

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from threading import Lock, local
from typing import Any

from tertium.core.errors import InputError, TertiumError
from tertium.core.progress import notice_once
from tertium.models.config import ModelSource
from tertium.models.parallel import Request, Result, in_parallel, stop_if_another_failed
from tertium.models.responses import Malformed, error_message, first_choice, reply_in, tokens_in
from tertium.models.usage import METER

_RATE_LIMITED, _FIRST_WAIT_S, _LONGEST_WAIT_S = 429, 4, 60
_NO_CREDIT = "insufficient_quota"  # OpenAI sends it as a rate limit
_TOO_LONG = re.compile(
    r"context.(length|size|window)|too long|`max_new_tokens` must be <=|`inputs` must have less than", re.IGNORECASE
)
_MODERATED = re.compile(
    r"content.?(filter|policy|moderation|management policy)|usage (policy|guidelines)|flagged_input"
    r"|content exists risk|data.?inspection.?failed|inappropriate content|prohibited.content|safety_check|敏感内容",
    re.IGNORECASE,
)
SCHEMA, LOG_PROBS = "response_format", "logprobs"
# The fields that a chat can do without. Of several that an error names, the first goes first.
_OPTIONAL = (SCHEMA, LOG_PROBS, "seed", "top_p", "temperature", "max_tokens")
_NAMES = {
    SCHEMA: r"response.?format|json.?schema|structured.output",
    LOG_PROBS: r"(top.?)?log.?prob\w*",
    "top_p": r"top.?p",
    "max_tokens": r"max_completion_tokens|(unsupported|unknown|unrecognized) \w+:? \W*max_tokens",
}
_FAULT = "x-tertium-fault"  # a header that says why a response with the status 200 holds no reply
_next_turns: dict[tuple[str | None, str], float] = {}  # when each model may next be sent a request
_turns_lock = Lock()


class Rejected(InputError):
    """The server does not take this request. `said` is its own message."""

    def __init__(self, message: str, status: int, server_message: str) -> None:
        super().__init__(message)
        self.status, self.said = status, server_message


class TooLong(Rejected):
    """The prompt and the room for a reply are longer than the model's window."""


class Moderated(InputError):
    """A content filter refused the prompt."""


class ServerFault(TertiumError):
    """The server failed on a request. The cause may be an outage, or the request itself."""


class Endpoint:
    """The client library retries, backs off and honours Retry-After. Its hooks see each try."""

    def __init__(self, source: ModelSource) -> None:
        import openai

        # Send only the key that `api_key_env` names, never the client library's default.
        key = source.api_key_env and _secret(source.api_key_env, source)
        headers: dict[str, Any] = {name: _secret(variable, source) for name, variable in source.headers_env.items()}
        self._secrets = [
            part for secret in filter(None, (key, *headers.values())) for part in (secret, secret.split()[-1])
        ]
        # A gateway that takes its key in another header may refuse a made-up one in this.
        has_authorization = key or "authorization" in map(str.casefold, headers)
        self._headers = headers if has_authorization or not headers else headers | {"Authorization": openai.omit}
        self.source, self.name = source, f"{source.model} at {source.address}"
        self.left_out: set[str] = set()  # the optional fields that the server has refused
        self._thread = local()
        self._client = openai.OpenAI(
            base_url=source.endpoint,
            api_key=key or "none",
            default_query=source.query,
            timeout=source.timeout,
            max_retries=source.retries,
            http_client=openai.DefaultHttpxClient(
                event_hooks={"request": [self._admit], "response": [self._receive]},
                follow_redirects=not headers,  # a redirect would take them to another host
            ),
        )

    def complete(self, **request: Any) -> dict[str, Any]:
        return self._send("/completions", request, request["prompt"])

    def chat(self, messages: list[dict[str, str]], **request: Any) -> dict[str, Any]:
        """If the server refuses an optional field, retry without it. If that works, never send the field again."""
        without = set(self.left_out)
        while True:
            sent = {name: value for name, value in request.items() if name not in without}
            if "max_tokens" in without:
                sent["max_completion_tokens"] = request["max_tokens"]
            if LOG_PROBS in without:
                sent.pop("top_logprobs", None)
            try:
                text = "\n".join(message["content"] for message in messages)
                body = self._send("/chat/completions", {"messages": messages} | sent, text)
            except Rejected as error:
                if not (field := _refused_field(error, [name for name in sent if name not in self.source.request])):
                    raise
                without.add(field)
                continue
            self.left_out |= without
            if "temperature" in without:
                notice_once(f"{self.source.model} takes no temperature, so its replies are sampled at its own.")
            return body

    def unless_it_fails_alone(self, call: Callable[[], Result], control: Callable[[], object]) -> Result | None:
        """None if the server fails on this request and not on the `control`, so that one text cannot stop every run."""
        try:
            return call()
        except ServerFault:
            control()
        self._thread.retries = 0
        try:
            return call()
        except ServerFault:
            return None
        finally:
            del self._thread.retries

    def map(
        self,
        call: Callable[[Request], Result],
        requests: Sequence[Request],
        keep: Callable[[dict[Request, Result]], object],
    ) -> list[Result]:
        return in_parallel(call, requests, keep, self.source.concurrency)

    def _admit(self, _: object) -> None:
        if per_minute := self.source.requests_per_minute:
            with _turns_lock:
                key, now = (self.source.endpoint, self.source.model), time.monotonic()
                turn = max(_next_turns.get(key, now), now)
                _next_turns[key] = turn + 60 / per_minute
            time.sleep(turn - now)
        stop_if_another_failed()
        METER.admit(self.source)
        self._thread.deadline = time.monotonic() + self.source.timeout

    def _receive(self, response: Any) -> None:
        """Read a response, count its tokens, and put a fault in the status and headers, for the client's retries."""
        _read_by(self._thread.deadline, response)
        if response.status_code == 200:
            body = None
            with suppress(ValueError, RecursionError):
                body = response.json()
            if isinstance(body, dict):
                METER.record(self.source, *tokens_in(body)[:2])
            _mark_fault(response, body)
        if response.status_code == _RATE_LIMITED and _NO_CREDIT in response.text:
            response.headers["x-should-retry"] = "false"
        elif response.status_code == _RATE_LIMITED:  # the client's own waits add up to less than a per-minute limit
            retries = int(response.request.headers.get("x-stainless-retry-count", 0))
            response.headers.setdefault("retry-after", str(min(_FIRST_WAIT_S * 2**retries, _LONGEST_WAIT_S)))

    def _send(self, path: str, request: dict[str, Any], text: str) -> dict[str, Any]:
        import httpx2
        import openai

        retries = getattr(self._thread, "retries", self.source.retries)
        tries, request = f"after {retries + 1} tries", {"model": self.source.model} | request | self.source.request
        try:
            options: Any = {"max_retries": retries, "headers": self._headers}
            body = self._client.post(path, body=request, cast_to=httpx2.Response, options=options).json()
        except openai.APITimeoutError:
            raise TertiumError(
                f"{self.name} gave no answer in {self.source.timeout:g} s, {tries}.\n"
                "Raise `timeout`, or lower `concurrency`."
            ) from None
        except openai.APIConnectionError:
            raise TertiumError(f"{self.name} cannot be reached, {tries}.\nCheck the address and the server.") from None
        except openai.APIStatusError as error:
            raise self._status_error(error.response, text, tries) from None
        if "prompt" in request or not reply_in(body).refused:  # a filter may count nothing
            METER.check_counted(self.source, tokens_in(body)[0])
        return body

    def _status_error(self, response: Any, text: str, tries: str) -> TertiumError:
        status, body = response.status_code, response.text
        for secret in self._secrets:
            body = body.replace(secret, "...")
        server_message = error_message(self.source.without_secrets(body), text)
        message = server_message[:300]
        if fault := response.headers.get(_FAULT):
            remedy = "Try later. If it has never worked, check that the address is an OpenAI-compatible API's base."
            return ServerFault(f"{self.name} still sent {fault} {tries}.\n{remedy}")
        if status in (400, 403, 422, 451) and _MODERATED.search(server_message):
            return Moderated(f"{self.name} refused a prompt for its content: {message}")
        if status == 401 or (status == 403 and not re.search(_NAMES[LOG_PROBS], server_message)):
            return InputError(
                f"{self.name} refused the key ({status}).\n"
                "Name the variable that holds it in `api_key_env`, or for another header in `headers_env`."
            )
        if status == 402 or _NO_CREDIT in server_message:
            return InputError(f"{self.name} says that the account has no credit: {message}\nAdd some, and run again.")
        if status in (408, 409, _RATE_LIMITED) or status >= 500:
            remedy = "Set `requests_per_minute`" if status == _RATE_LIMITED else "Try later, or lower `concurrency`"
            kind = ServerFault if status in (500, 502) else TertiumError
            return kind(f"{self.name} still failed {tries} ({status}): {message}\n{remedy}.")
        if _TOO_LONG.search(server_message):
            return TooLong(f"{self.name}: {message}", status, server_message)
        remedy = "Check the model's name and what the server offers."
        return Rejected(f"{self.name} refused the request ({status}): {message}\n{remedy}", status, server_message)


def _secret(variable: str, source: ModelSource) -> str:
    if not (value := os.environ.get(variable, "").strip()):
        raise InputError(f"The variable {variable} is not set.\nPut the key for {source.address} in it.")
    if not (value.isascii() and value.isprintable()):
        raise InputError(f"The variable {variable} holds a character that a header cannot.\nCopy the key again.")
    return value


def _refused_field(error: Rejected, sent: Sequence[str]) -> str | None:
    if isinstance(error, TooLong) or error.status not in (400, 403, 422):
        return None
    optional = [name for name in _OPTIONAL if name in sent]
    named = [name for name in optional if re.search(rf"(?i)\b(?:{_NAMES.get(name, name)})s?\b", error.said)]
    # A server may refuse a schema or log-probabilities in any words.
    return next(iter([*named, *(name for name in (SCHEMA, LOG_PROBS) if name in optional)]), None)


def _read_by(deadline: float, response: Any) -> None:
    """The client's time-out is for each read, and a busy server may send spaces for as long as it likes."""
    import httpx2

    stream = response.stream

    class Timed(httpx2.SyncByteStream):
        def __iter__(self) -> Iterator[bytes]:
            for chunk in stream:
                if time.monotonic() > deadline:
                    raise httpx2.ReadTimeout("The response took too long.", request=response.request)
                yield chunk

        def close(self) -> None:
            stream.close()

    response.stream = Timed()
    response.read()


def _mark_fault(response: Any, body: Any) -> None:
    """Give a response that holds an error or no reply the status of a failure."""
    with suppress(AttributeError, TypeError, KeyError):
        # OpenRouter has sent its 200 by the time that a provider fails.
        if error := body.get("error") or (body.get("choices") or [{}])[0].get("error"):
            code = error.get("code") if isinstance(error, dict) else None
            response.status_code = code if code in range(400, 600) else 502
            return
    try:
        (reply_in if response.request.url.path.endswith("/chat/completions") else first_choice)(body)
    except Malformed as fault:
        response.status_code, response.headers[_FAULT] = 502, str(fault).encode("ascii", "replace").decode()
