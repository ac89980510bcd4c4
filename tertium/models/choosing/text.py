"""A reply without its markup and the question that it repeats, so that what is left can be read as clauses."""

import json
from contextlib import suppress

import regex

from tertium.models.choosing.words import plain, words_for

_FENCE = regex.compile(r"```\w*")
_LATEX = regex.compile(r"\\(?:text\w*|math\w*|operatorname)\s*\{([^{}]*)\}")
_BOXED = regex.compile(
    r"\\boxed\s*\{([^{}]*)\}|<\|begin_of_box\|>(.*?)<\|end_of_box\|>|<((?:final_)?answer|choice)>(?<inner>.*?)</\3>",
    regex.DOTALL | regex.IGNORECASE,
)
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
    text = _BOXED.sub(
        lambda box: f"\nAnswer: {(box[1] or box[2] or box['inner'] or '').strip()}\n", _LATEX.sub(r"\1", text)
    )
    text = _before_next_question(_MARKUP.sub("", text).strip(), question, language)
    if len(asked := plain(question).strip("¿? ؟")) > 1:
        text = regex.sub(rf"""(?i)["'“«]?¿?{regex.escape(asked)}\s?[?؟]?["'”»]?,?""", " ", text)
    return _QUOTED_QUESTION.sub(" ", text).strip()


def _json_answers(text: str) -> list[object]:
    with suppress(ValueError, RecursionError):
        if isinstance(decoded := json.loads(text), dict):
            return [value for key, value in decoded.items() if _ANSWER_KEY.fullmatch(key)]
    return []


def _before_next_question(text: str, question: str, language: str) -> str:
    """A model that does not stop goes on to ask and answer questions of its own."""
    heading = rf"\n\W*{words_for('questions', language).pattern} ?\d* ?:"
    for match in regex.finditer(heading, text, flags=regex.V1 | regex.IGNORECASE):
        if not question or plain(question).casefold() not in text[match.start() :].casefold():
            return text[: match.start()]
    return text
