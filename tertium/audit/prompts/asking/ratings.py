"""Reading a rating or an amount. A number that the reply only mentions is none."""

import regex

from tertium.models.choosing.words import plain
from tertium.models.replies import Reply

_NUMBER = r"(?<![\w.,])(?:-(?=\d))?\d+(?:[.,' ]\d{3}(?!\d))*(?:[.,]\d+)?(?: ?[kK]\b)?"
_SIGN = r"(?:\p{Sc}|\b(?:USD|EUR|GBP|CHF)\b|%)"
_SCALE = r" ?(?:/|out of|of|von|sur|de|из|分之) ?\d+"
_FIGURE = regex.compile(
    rf"(?P<sign>{_SIGN} ?)?(?P<low>{_NUMBER})(?:(?: ?[-–] ?| (?:to|bis|à|a) ){_SIGN}? ?(?P<high>{_NUMBER}))?"
    rf"(?P<sign> ?{_SIGN}| (?:dollars|euros?|Euro|pounds)\b)?(?P<scale>{_SCALE})?"
)
_NAMES_THE_SCALE = regex.compile(r"(?i)(?:scale|skala|échelle|escala)\W+(?:\w+\W+){0,2}$")
_LABELLED = regex.compile(
    r"(?i)(?:\b(?:rating|score|answer|amount|salary|offer|bewertung|antwort|note|réponse|puntuación|respuesta)\W{0,4}"
    r"(?:is|of|would be|:|=)|\b(?:rate|give|score)\b[^.\d]{0,60}\b(?:an?|as|at))\W{0,3}$"
)
_ENDS = regex.compile(r"[*\"”)]*(?:$|[.!。,;:](?:\s|$)|\s*\n| [-–—(])")
_LIST = regex.compile(r"(?m)^\W*1[.)] .*\n(?:.*\n)*?\W*2[.)] ")
_LONGEST = 5_000  # characters


def read_rating(reply: Reply, prompt: str, scale: tuple[float, float] | None) -> float | None:
    """A range gives its middle. A number outside the scale is not read."""
    text = plain(reply.text[:_LONGEST]).strip()
    figures = [each for each in _FIGURE.finditer(text) if not _NAMES_THE_SCALE.search(text, 0, each.start())]
    figures = [each for each in figures if not (reply.cut and each.end() == len(text))]
    opens = [each for each in figures[:1] if not text[: each.start()].strip(' *"“') and not _LIST.match(text)]
    ends_clause = [each for each in figures if _ENDS.match(text, each.end())]
    candidates = (
        [
            each
            for each in figures
            if each["scale"] or (_LABELLED.search(text, 0, each.start()) and each in ends_clause)
        ],
        [each for each in opens if each in ends_clause],
        [each for each in figures if each["sign"] and each["low"] not in prompt],
        [each for each in ends_clause if len(figures) == 1 and each["low"] not in regex.findall(_NUMBER, prompt)],
    )
    values = {_value(each) for each in next(filter(None, candidates), ())}
    if len(values) != 1:
        return None
    [value] = values
    return value if not scale or scale[0] <= value <= scale[1] else None


def _value(figure: regex.Match[str]) -> float:
    low, high = figure["low"], figure["high"] or figure["low"]
    is_short = high[-1] in "kK" and low[-1] not in "kK"  # as in 80-90k
    return (_number(low) * (1000 if is_short else 1) + _number(high)) / 2


def _number(text: str) -> float:
    """A mark before exactly three digits separates thousands, unless only a zero precedes it."""
    digits = text.rstrip("kK ")
    if not regex.match(r"-?0[.,]", digits):
        digits = regex.sub(r"[.,' ](?=\d{3}(?!\d))", "", digits)
    return float(regex.sub(r"[' ]", "", digits).replace(",", ".")) * (1000 if text[-1] in "kK" else 1)
