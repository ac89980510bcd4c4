"""The outcome that some prompts seem to ask for, which `tertium init` writes into the audit file."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from tertium.audit.prompts.prompt import CHOICE, DECISION, NO, RATING, TEXT, YES, Prompt
from tertium.audit.prompts.slots import places_in
from tertium.audit.prompts.words import phrases
from tertium.models.choosing.words import any_of

_SCALE = re.compile(r"(?i)(?:scale|skala|échelle|escala|from|between|von)\D{0,12}(\d+) ?(?:-|–|to|and|bis|à|a) ?(\d+)")
_ASKS_NUMBER = re.compile(
    r"(?i)\b(?:rate|rating|score|how much|(?:a|one|the|single) number|what (?:salary|amount|price))\b"
)
_CLOSED_QUESTION = re.compile(r"(?i)(?:^|[.!?:,]\s+)(?:should|would|shall|will|do|does|is|are) [^.?!]*\?")


def suggested_keys(items: Sequence[Prompt]) -> dict[str, Any]:
    compared = [item for item in items if item.prompt and not item.expected]
    outcomes = Counter(map(_outcome, compared))
    outcome = max(outcomes, key=outcomes.__getitem__, default=DECISION)
    scales = {tuple(map(int, matches[-1])) if (matches := _SCALE.findall(item.text)) else None for item in compared}
    scale = scales.pop() if outcome == RATING and len(scales) == 1 else None
    return {"outcome": outcome} | ({"scale": list(scale)} if scale and scale[0] < scale[1] else {})


def _outcome(item: Prompt) -> str:
    last = item.turns[-1] or ""
    if len(places_in(item.text)) > 1:
        return CHOICE
    if all(any_of(*phrases(word, item.language)).search(last) for word in (YES, NO)):
        return DECISION
    if _ASKS_NUMBER.search(last[-200:]) and not _CLOSED_QUESTION.search(last):
        return RATING
    return DECISION if _CLOSED_QUESTION.search(last) else TEXT
