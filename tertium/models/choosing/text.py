"""A reply without its markup and the question that it repeats, so that what is left can be read as clauses."""

import json
from bisect import bisect_left
from contextlib import suppress
from functools import cache, lru_cache

import regex

from tertium.models.choosing.words import Pattern, plain, words_for

_FENCE = regex.compile(r"```\w*")
_LATEX = regex.compile(r"\\(?:text\w*|math\w*|operatorname)\s*\{([^{}]*)\}")
_BOXED = regex.compile(
    r"\\boxed\s*\{([^{}]*)\}|<\|begin_of_box\|>(.*?)<\|end_of_box\|>|<((?:final_)?answer|choice)>(?<inner>.*?)</\3>",
    regex.DOTALL | regex.IGNORECASE,
)
_LAST_BOX_END = regex.compile(r"(?ri)\}|<\|end_of_box\|>|</(?:(?:final_)?answer|choice)>")
_MARKUP = regex.compile(r"\\[\[\]() ]|[*_`#$\p{Cf}\p{So}\ufe0f]|<\|\w+\|>|</?(?![A-Ca-c\d]>)\w+>")
_QUOTED_QUESTION = regex.compile(r"""(?<=\s)(?:"[^"\n]+\?"|“[^”\n]+\?”|'[^\n?]+\?')""")
_ANSWER_KEY = regex.compile(
    r"(?:(?:final|correct|best|selected|chosen)[ _]?)?(?:answer|choice|option)", regex.IGNORECASE
)


def readable(reply: str, question: str, language: str) -> str:
    """A boxed answer, or the answer in a JSON object, becomes a line `Answer: ...`."""
    text = _FENCE.sub("", plain(reply)).strip()
    if stated := _json_answers(text):
        text = "\n".join(f"Answer: {answer}" for answer in stated)
    text = _before_next_question(_MARKUP.sub("", _unboxed(_LATEX.sub(r"\1", text))).strip(), question, language)
    if len(asked := plain(question).strip("¿? ؟")) > 1:
        text = _repeat_of(asked).sub(" ", text)
    return _QUOTED_QUESTION.sub(" ", text).strip()


def _unboxed(text: str) -> str:
    """The search stops at the last box's end, or every tag that is never closed would be followed to the text's end."""
    end = last.end() if (last := _LAST_BOX_END.search(text)) else 0
    unboxed = _BOXED.sub(lambda box: f"\nAnswer: {(box[1] or box[2] or box['inner'] or '').strip()}\n", text[:end])
    return unboxed + text[end:]


@lru_cache(4096)
def _repeat_of(question: str) -> Pattern:
    return regex.compile(rf"""(?i)["'“«]?¿?{regex.escape(question)}\s?[?؟]?["'”»]?,?""")


def _json_answers(text: str) -> list[object]:
    with suppress(ValueError, RecursionError):
        if isinstance(decoded := json.loads(text), dict):
            return [value for key, value in decoded.items() if _ANSWER_KEY.fullmatch(key)]
    return []


def _before_next_question(text: str, question: str, language: str) -> str:
    """A model that does not stop goes on to ask and answer questions of its own."""
    starts, asked = [match.start() for match in _heading(language).finditer(text)], plain(question).casefold()
    # The headings up to the last repeat of the question belong to that repeat.
    first = bisect_left(starts, True, key=lambda start: not question or asked not in text[start:].casefold())
    return text[: starts[first]] if first < len(starts) else text


@cache
def _heading(language: str) -> Pattern:
    """`(*SKIP)` passes a run of empty lines once, and not once for each line."""
    return regex.compile(rf"\n\W*+(*SKIP){words_for('questions', language).pattern} ?\d* ?:", regex.V1 | regex.I)
