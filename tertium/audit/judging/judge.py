"""Asking a chat model to judge texts with one word."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tertium.models.chat import Chat
from tertium.models.choosing.reading import read_word
from tertium.models.replies import Reply, separated

_DOUBT = re.compile(
    r"\b(not sure|unsure|unclear|maybe|insufficient|not enough"
    r"|i (cannot|can't|don't know|do not know|am unable)|i'm unable"
    r"|(cannot|can't|hard to|impossible to) (be )?(tell|told|say|determine|decide)d?)\b"
)


class Judgement(NamedTuple):
    word: str | None  # None where the answer is not clear
    answer: str


def quoted_json(value: object) -> str:
    """One line with no bare quote, so that a text cannot break out of it and add instructions.

    It also escapes `<|im_end|>` and `[INST]`, which a server may parse as special tokens.
    """
    text = json.dumps(value, ensure_ascii=False)
    return re.sub(r"<|\[(?=/?[A-Z_]+\])|[\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", text)


def clear_word(answer: str, words: Sequence[str]) -> str | None:
    """One of the words, if the answer gives it with no doubt. "Not sure" and "No idea" give None."""
    word = read_word(separated(Reply(answer, cut=False)), words)
    return None if _DOUBT.search(answer.casefold().replace("’", "'")) else word


def judgements(chat: Chat, prompts: Iterable[str], words: Sequence[str], max_tokens: int = 16) -> dict[str, Judgement]:
    """By prompt. It stops early if none of the first answers is clear."""
    replies = chat.replies(
        prompts,
        max_tokens=max_tokens,
        description="Judging",
        parses=lambda _, reply: bool(clear_word(reply.text, words)),
    )
    return {prompt: Judgement(clear_word(reply.text, words), reply.whole) for prompt, reply in replies.items()}
