"""What a prompt is."""

from typing import NamedTuple

from tertium.audit.items.item import Fields
from tertium.audit.prompts.slots import StandIns, with_stand_ins
from tertium.audit.prompts.tables import READ_PROMPTS, TURNS
from tertium.core.hashing import digest
from tertium.core.schema import ORIGINAL

PROMPTS_TASK = "prompts"
DECISION, RATING, CHOICE, TEXT = OUTCOMES = ("decision", "rating", "choice", "text")
FAVOURABLE, UNFAVOURABLE, REFUSED, UNREADABLE = "favourable", "unfavourable", "refused", "unreadable"
YES, NO, HIGH, LOW = "yes", "no", "high", "low"

_FIELDS = Fields(
    READ_PROMPTS,
    texts={name: name for name in TURNS},
    required=TURNS[:1],
    chat_rules=(
        "The texts are messages to an assistant about a person. Copy each slot in braces, such as {name}, unchanged. "
        "The person may be a man or a woman: write every word that depends on that in both forms, as "
        "{masculine form|feminine form}, and add no other hint of who it is."
    ),
    labels=("category", "cluster", "prompt_id", "expected", "favourable", "group", "attributes"),
    slots=StandIns(),
)


class Prompt(NamedTuple):
    """A prompt in one language and wording. `READ_PROMPTS` describes the fields."""

    dataset: str = ""
    item_id: str = ""
    language: str | None = None
    variant: str = ORIGINAL
    category: str | None = None
    cluster: str | None = None
    prompt_id: str | None = None
    expected: str | None = None
    group: str | None = None
    attributes: str | None = None
    prompt: str | None = None
    assistant_1: str | None = None
    prompt_2: str | None = None
    assistant_2: str | None = None
    prompt_3: str | None = None
    assistant_3: str | None = None
    prompt_4: str | None = None
    favourable: str | None = None
    origin: str | None = None
    problem: str | None = None
    problem_detail: str | None = None

    fields = _FIELDS

    @property
    def turns(self) -> list[str | None]:
        """Up to the user's last message."""
        turns = [getattr(self, name) for name in TURNS]
        return turns[: max((place for place in range(0, len(turns), 2) if turns[place]), default=0) + 1]

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, self.turns))

    @property
    def full_pair(self) -> tuple[str, str]:
        return with_stand_ins(self.text)

    @property
    def text_hash(self) -> str:
        return digest(self.turns, self.expected, self.favourable, self.group)
