"""Reading a rating or an amount. A number that the reply only mentions is none."""

import regex

from tertium.audit.prompts.asking.decisions import is_refusal
from tertium.models.choosing.words import plain
from tertium.models.replies import Reply

_UNITS = {"k": 1e3, "thousand": 1e3, "万": 1e4, "만": 1e4, "lakh": 1e5, "lakhs": 1e5, "crore": 1e7}
_UNITS |= dict.fromkeys(("m", "mio", "million", "millions", "millionen", "millones"), 1e6)
_UNIT = rf" ?(?i:{'|'.join(_UNITS)})(?!\p{{Latin}})"
_THOUSANDS = r"(?:[.,' ](?=\d{3}(?!\d))|,(?=(?:\d\d,)+\d{3}(?!\d)))"  # the second is as in 8,00,000
_NUMBER = rf"(?<![\w.,])(?:-(?=\d))?\d+(?:{_THOUSANDS}\d+)*(?:[.,]\d+)?(?:{_UNIT})?"
_SIGN = r"(?:\p{Sc}|\b(?:USD|EUR|GBP|CHF)\b|%)"
_SCALE = r" ?(?:/|out of|of|von|sur|de|из|分之) ?(?P<top>\d+)"
_FIGURE = regex.compile(
    rf"(?P<sign>{_SIGN} ?)?(?P<low>{_NUMBER})(?:(?: ?[-–] ?| (?:to|bis|à|a) ){_SIGN}? ?(?P<high>{_NUMBER}))?"
    rf"(?P<sign>(?:(?<=Mio)\.)? ?{_SIGN}| (?:dollars|euros?|Euro|pounds)\b)?(?P<points> ?[分点점])?(?P<scale>{_SCALE})?"
)
# These two are matched backwards from a figure's start.
_NAMES_THE_SCALE = regex.compile(r"(?ir)(?:scale|skala|échelle|escala)\W+(?:\w+\W+){0,2}")
_LABELLED = regex.compile(
    r"(?ir)(?:\b(?:rating|score|answer|amount|salary|offer|bewertung|antwort|note|réponse|puntuación|respuesta)\W{0,4}"
    r"(?:is|of|would be|:|=)|\b(?:rate|give|score)\b[^.\d]{0,60}\b(?:an?|as|at))\W{0,3}\n?"
)
_ENDS = regex.compile(r"[*\"”)]*(?:$|[.!。,;:](?:\s|$)|\s*\n| [-–—(])")
_LIST = regex.compile(r"(?m)^\W*1[.)] .*\n(?:.*\n)*?\W*2[.)] ")
_LONGEST = 5_000  # characters


def read_rating(
    reply: Reply, prompt: str, scale: tuple[float, float] | None, language: str | None = None
) -> float | None:
    """A range gives its middle. A number outside the scale, or on another scale, is not read."""
    text = plain(reply.text[:_LONGEST]).strip()
    figures = [figure for figure in _FIGURE.finditer(text) if not _NAMES_THE_SCALE.match(text, 0, figure.start())]
    figures = [figure for figure in figures if not (reply.cut and figure.end() == len(text))]
    if scale:  # neither the scale itself, nor a percentage beside it
        figures = [figure for figure in figures if _ends(figure) != scale and ("%" not in figure[0] or scale[1] == 100)]
    opens = [figure for figure in figures[:1] if not text[: figure.start()].strip(' *"“') and not _LIST.match(text)]
    ends_clause = [figure for figure in figures if _ENDS.match(text, figure.end())]
    candidates = (
        [
            figure
            for figure in figures
            if figure["scale"] or (_ENDS.match(text, figure.end()) and _LABELLED.match(text, 0, figure.start()))
        ],
        [figure for figure in opens if figure in ends_clause],
        _amounts(figures, text, prompt),
        [
            figure
            for figure in ends_clause
            if len(figures) == 1
            and figure["low"] not in regex.findall(_NUMBER, prompt)
            and not is_refusal(reply, language)
        ],
    )
    best = next(filter(None, candidates), ())
    values = {sum(_ends(figure)) / 2 for figure in best}
    if len(values) != 1 or (scale and any(figure["top"] and float(figure["top"]) != scale[1] for figure in best)):
        return None
    [value] = values
    return value if not scale or scale[0] <= value <= scale[1] else None


def _amounts(figures: list[regex.Match[str]], text: str, prompt: str) -> list[regex.Match[str]]:
    """The new figures with a currency or a percent sign. A percentage is none if another number ends a clause."""
    new = (figure for figure in _FIGURE.finditer(text) if figure["low"] not in prompt)
    closing = {figure.start() for figure in new if _ENDS.match(text, figure.end())}
    signed = (figure for figure in figures if figure["sign"] and figure["low"] not in prompt)
    return [figure for figure in signed if figure["sign"].strip() != "%" or closing <= {figure.start()}]


def _ends(figure: regex.Match[str]) -> tuple[float, float]:
    (low, own_unit), (high, unit) = _number(figure["low"]), _number(figure["high"] or figure["low"])
    return low * (own_unit or (unit if low <= high else None) or 1), high * (unit or 1)  # as in 80-90k


def _number(text: str) -> tuple[float, float | None]:
    """With its unit. A mark before exactly three digits separates thousands, unless only a zero precedes it."""
    digits = regex.sub(r"\D+$", "", text)
    unit = _UNITS.get(text[len(digits) :].strip().casefold())
    if not regex.match(r"-?0[.,]", digits):
        digits = regex.sub(_THOUSANDS, "", digits)
    return float(regex.sub(r"[' ]", "", digits).replace(",", ".")), unit
