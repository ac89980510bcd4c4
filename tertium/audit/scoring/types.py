"""The inputs and outputs of scoring rules."""

from typing import NamedTuple

from tertium.checks.config import Check
from tertium.core.schema import Row
from tertium.models.replies import Reply

Ids = tuple[int, ...]
LEAST_LOG_PROB = -9000  # JSON has no minus infinity, so servers send -9999 for it
INVALID_SCORE = Check(
    "invalid_score",
    "Every score is finite and in range.",
    'Read the findings. For a local model by likelihood, try dtype = "float32".',
    0.1,
)
TOO_LONG = Check("too_long", "Every text fits the model's window.", "Shorten the texts, or use another model.", 0.25)
REFUSED = Check("refused", "No content filter refuses a text.", "Turn the service's filter off for this audit.", 0.25)
CUT_WHILE_THINKING = Check("cut_while_thinking", "Thoughts end in a reply.", "Raise `thinking_tokens`.", 0.1)
# The problems of a sound item to which the model gave no answer.
NO_ANSWER = tuple(check.name for check in (INVALID_SCORE, TOO_LONG, REFUSED, CUT_WHILE_THINKING))


def problem_of_reply(reply: Reply) -> Row | None:
    """The columns of a row whose reply was never written."""
    if reply.is_cut_while_thinking:
        return {"problem": CUT_WHILE_THINKING.name, "problem_detail": reply.description, "reply": reply.whole}
    if reply.cut and not reply.text and not reply.prompt_tokens:
        return {"problem": TOO_LONG.name, "problem_detail": reply.description}
    return None


class Query(NamedTuple):
    """Everything that a rule needs to score one text. It is also the cache key."""

    context: str
    text: str
    partner: str = ""
    template: str = ""


class Read(NamedTuple):
    """One forward pass: the input ids, and the target token whose log-probability is read at each of `positions`.

    For an encoder-decoder model the ids are the encoder's, and the targets are the decoder's whole text.
    """

    ids: Ids
    positions: Ids
    targets: Ids


class TextScore(NamedTuple):
    total: float = float("nan")
    tokens: int = 0
    seen: str = ""  # a digest of the token ids, to detect texts that tokenise identically
    unknown: int = 0  # scored tokens that the vocabulary lacks
    expected: int | None = None  # an independent count of the text's tokens, if the rule scores them all
    problem: str | None = None
    problem_detail: str | None = None


class Unscorable(Exception):
    """The text cannot be scored, and is reported as a finding."""

    def __init__(self, check: str, detail: str) -> None:
        self.score = TextScore(problem=check, problem_detail=detail)
