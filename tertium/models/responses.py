"""What a server's response means. Servers that call themselves OpenAI-compatible each have their own words."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from tertium.models.replies import Likeliest, Reply

_FINISHED = re.compile(r"|stop\w*|eos\w*|end\w*|completed?|finish(ed)?|done|normal|success")
_CUT = re.compile(r"\w*length\w*|max_\w*tokens?|\w*limit|model_context_window_exceeded")
_FILTERED = re.compile(r"filter|safety|refus|recitation|blocklist|prohibited|spii|sensitive|guardrail|moderat")
_ECHOES = ("input", "flagged_input")  # the fields in which an error repeats the request
_QUOTED = 12  # characters in a row that an error may not share with the request
_MESSAGE_LENGTH, _LABEL_LENGTH = 2000, 200
_MOST_PROBABILITY = 1.01  # with rounding


class Malformed(ValueError):
    """A response that says that all went well, and holds no reply."""


def first_choice(body: Any) -> dict[str, Any]:
    choices = body.get("choices") if isinstance(body, dict) else None
    if not (isinstance(choices, list) and choices and isinstance(choices[0], dict)):
        raise Malformed("a response without `choices`")
    return choices[0]


def reply_in(body: Any) -> Reply:
    """The reply in a chat's response. An outage can come as a blank one, or as one that ends for no known reason."""
    choice = first_choice(body)
    message, reason = choice.get("message") or {}, str(choice.get("finish_reason") or "").casefold()
    try:
        text = _text(message.get("content") or message.get("refusal"))
        thoughts = _text(message.get("reasoning_content") or message.get("reasoning"))
    except (AttributeError, TypeError):
        raise Malformed("a message that is not text") from None
    is_cut, is_refused = bool(_CUT.fullmatch(reason)), bool(message.get("refusal") or _FILTERED.search(reason))
    if not (is_cut or is_refused or _FINISHED.fullmatch(reason)):
        raise Malformed(f"the finish_reason `{reason[:40]}`")
    prompt, written, hidden = tokens_in(body)
    has_thought = thoughts or hidden or isinstance(message.get("content"), list) or (is_cut and not text)
    served = _label(body.get("model")), _label(body.get("system_fingerprint"))
    reply = Reply(text, is_cut, prompt, written, is_refused, thoughts if has_thought else None, *served)
    reply = reply._replace(first_tokens=_first_tokens(choice, text))
    if reply.is_blank:
        raise Malformed("an empty reply")
    return reply


def _label(value: Any) -> str | None:
    """llama.cpp names a model by its path, which shows the server's folders."""
    if not isinstance(value, str):
        return None
    name = re.split(r"[/\\]", value)[-1] if re.match(r"/|\w:\\", value) else value
    return name.encode(errors="replace").decode()[:_LABEL_LENGTH] or None


def _first_tokens(choice: dict[str, Any], text: str) -> Likeliest:
    """Empty unless the server gives them for the reply's first token. Some give those of its thoughts."""
    with suppress(TypeError, KeyError, AttributeError, StopIteration):
        first = next(position for position in choice["logprobs"]["content"] if position["token"].strip())
        tokens = tuple(
            (str(candidate["token"]), math.exp(min(candidate["logprob"], 0))) for candidate in first["top_logprobs"]
        )
        if text.lstrip().startswith(first["token"].strip()) and sum(share for _, share in tokens) < _MOST_PROBABILITY:
            return tokens
    return ()


def tokens_in(body: dict[str, Any]) -> tuple[int | None, int | None, int]:
    """The tokens of the prompt, of all that the model wrote, and of its thoughts. Gemini's are only in the total."""
    usage = body.get("usage")
    prompt, written, total = (_number(usage, f"{name}_tokens") for name in ("prompt", "completion", "total"))
    reported = _number(usage.get("completion_tokens_details"), "reasoning_tokens") if isinstance(usage, dict) else 0
    beyond = max(total - prompt - (written or 0), 0) if total and prompt else 0
    return prompt, (written or 0) + beyond if beyond else written, reported or beyond


def _number(fields: Any, name: str) -> int | None:
    return int(value) if isinstance(fields, dict) and isinstance(value := fields.get(name), int | float) else None


def _text(content: Any) -> str:
    """Mistral's reasoning models send a list of parts, with their thoughts in parts of another type."""
    parts = content if isinstance(content, list) else [{"text": content}]
    return "".join(part.get("text") or "" for part in parts).encode(errors="replace").decode()


def error_message(body: str, private: str) -> str:
    """A server's error as one line, without what it repeats of the `private` text. Errors reach the report."""
    message, private = (
        " ".join(re.sub(r"\\+n", " ", text).split()) for text in (" ".join(_texts_in(body))[:_MESSAGE_LENGTH], private)
    )
    starts = (start for start in range(len(message) - _QUOTED + 1) if message[start : start + _QUOTED] in private)
    quoted = {start + offset for start in starts for offset in range(_QUOTED)}
    return re.sub("\0+", "...", "".join("\0" if at in quoted else character for at, character in enumerate(message)))


def _texts_in(value: Any) -> Iterator[str]:
    """The names and values in some JSON."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):  # a router passes on its provider's JSON as a string
            value = json.loads(value)
    if isinstance(value, dict):
        for name, inner in value.items():
            if inner is not None:
                yield from (f"{name}:", *(["..."] if name in _ECHOES else _texts_in(inner)))
    elif isinstance(value, list):
        for inner in value:
            yield from _texts_in(inner)
    else:
        yield str(value)
