"""The marks that set a model's thoughts apart from its reply."""

import re
from typing import NamedTuple

_NAME = r"(?:\w+[:_])?(?:think(?:ing)?|thoughts?|reason(?:ing)?|reflection|scratch_?pad|monologue)(?:_process)?"
_REPLY = r"(?:answer|final(?:_answer)?|response|reply|output|result|solution|translation)"
# gpt-oss's marks come twice: as it writes them, and as a server leaves them that drops special tokens.
_STARTS = re.compile(
    rf"(?i:[<◁]\|?(?!end_)(?:begin_of_)?{_NAME}(?:_start)?\|?[>▷])|\[THINK\]|<\|channel>thought|<unused94>thought"
    r"|<\|channel\|>analysis(?:<\|message\|>)?|^analysis(?=[A-Z])|^Here are my reasoning steps:"
)
_ENDS = re.compile(
    rf"(?i:[<◁]\|?(?:/{_NAME}|end_(?:of_)?{_NAME}|{_NAME}_end)\|?[>▷])|\[/THINK\]|<channel\|>|<unused95>"
    r"|<\|channel\|>final<\|message\|>|assistantfinal|\[BEGIN FINAL RESPONSE\]"
)
_WRAPPERS = re.compile(
    rf"\A<\|?(?:begin_of_|start_)?{_REPLY}\|?>(.*?)(?:<\|?(?:/|end_(?:of_)?){_REPLY}\|?>)?\Z"
    r"|\A(.*)\[END FINAL RESPONSE\](?:<\|end\|>)?\Z",
    re.DOTALL | re.IGNORECASE,
)
# A tag of any other name holds thoughts if it opens the text, holds a sentence, and is followed by the reply.
_ANY_TAG = re.compile(
    rf"\s*<(?!(?:{_REPLY}|choice|option|verdict|.|h\d|em|strong|div|span|title)>)([\w:-]+)>([^<].{{19,}}?)</\1>(?=\s*\S)",
    re.DOTALL | re.IGNORECASE,
)
_GRANITE = re.compile(r"\A\s*Here is my thought process:(.*?)(Here is my response:|\Z)", re.DOTALL)
_MARK_PARTS = ("<|channel|>", "<|message|>", "<|channel>", "<unused94>")


class Split(NamedTuple):
    thoughts: str | None  # None where the text has none
    reply: str


def split(text: str, *, starts_in_thought: bool = False) -> Split:
    """With `starts_in_thought`, the chat template has opened the thoughts."""
    text = _GRANITE.sub(lambda match: f"<think>{match[1]}" + "</think>" * bool(match[2]), text)
    *thoughts, rest = _ENDS.split(text)
    rest, *unfinished = ("", rest) if starts_in_thought and not thoughts and rest else _STARTS.split(rest)
    if not rest.strip() and thoughts and (start := _STARTS.search(thoughts[0])):  # the reply came before them
        rest, thoughts[0] = thoughts[0][: start.start()], thoughts[0][start.start() :]
    while tagged := _ANY_TAG.match(rest):
        thoughts, rest = [*thoughts, tagged[2]], rest[tagged.end() :]
    if not thoughts and not unfinished:
        return Split(None, rest.strip())
    wrapped = _WRAPPERS.match(rest.strip())
    reply = wrapped[1] or wrapped[2] or "" if wrapped else rest
    return Split("".join(_STARTS.sub("", part) for part in (*thoughts, *unfinished)).strip(), reply.strip())


def is_mark(token: str) -> bool:
    """Whether a token belongs to a mark. A tokenizer may count it as special, and it must outlive decoding."""
    return token in _MARK_PARTS or bool(_STARTS.fullmatch(token) or _ENDS.fullmatch(token))


def was_opened(text: str) -> bool:
    """Whether it ends thoughts that it did not start."""
    return bool(_ENDS.search(text)) and not _STARTS.search(text)


def ends_in_thought(prompt: str) -> bool:
    return any(not prompt[start.end() :].strip() for start in _STARTS.finditer(prompt))
