"""A chat model's reply, and how it is decoded."""

from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any, NamedTuple

from tertium.core.hashing import seed_for
from tertium.models.thoughts import split

# A user's message, or a conversation: the user's and the assistant's messages in turn, ending with the user's.
Prompt = str | tuple[str, ...]
Likeliest = tuple[tuple[str, float], ...]  # tokens with their probabilities
LIKELIEST = 5  # the most that every server gives


def turns_of(prompt: Prompt) -> tuple[str, ...]:
    return (prompt,) if isinstance(prompt, str) else prompt


def messages_of(prompt: Prompt, system: str | None = None) -> list[dict[str, str]]:
    turns = [("system", system)] if system else []
    turns += zip(cycle(("user", "assistant")), turns_of(prompt), strict=False)
    return [{"role": role, "content": text} for role, text in turns]


class Reply(NamedTuple):
    text: str
    cut: bool  # the reply hit the length cap, or the prompt did not fit
    prompt_tokens: int | None = None
    reply_tokens: int | None = None
    refused: bool = False  # as reported by an endpoint
    thoughts: str | None = None  # empty where a server hides them, and None where the model did not think
    served_model: str | None = None  # the server's name for the model that replied
    fingerprint: str | None = None  # the server's `system_fingerprint`
    asked: str | None = None  # when, in UTC, for a hosted model
    first_tokens: Likeliest = ()  # the likeliest at the reply's start

    @classmethod
    def of(cls, stored: Sequence[Any]) -> "Reply":
        """From the cache, which gives lists."""
        reply = cls(*stored)
        return reply._replace(first_tokens=tuple((token, share) for token, share in reply.first_tokens))

    @property
    def is_blank(self) -> bool:
        """Whether it holds nothing, and nothing says why."""
        return not (self.text.strip() or self.thoughts or self.cut or self.refused)

    @property
    def is_cut_while_thinking(self) -> bool:
        return self.cut and self.thoughts is not None and not self.text

    @property
    def whole(self) -> str:
        """With the thoughts."""
        ending = "" if self.is_cut_while_thinking else f"</think>{self.text}"
        return f"<think>{self.thoughts}{ending}" if self.thoughts else self.text

    @property
    def description(self) -> str:
        """For a finding on a reply that cannot be used. It quotes the reply, so it is not for an error."""
        if self.refused:
            return "the endpoint refused the prompt"
        if self.is_cut_while_thinking:
            return "the reply was cut off while the model was thinking: raise `thinking_tokens`"
        if self.cut and not self.text:
            return "the prompt and its reply do not fit the model's window"
        return f"the reply{', cut at the length cap,' * self.cut} is {self.text[:200]!r}"


def separated(reply: Reply, *, starts_in_thought: bool = False) -> Reply:
    """Move thoughts out of the text. With `starts_in_thought`, the chat template has opened them."""
    thoughts, text = split(reply.text, starts_in_thought=starts_in_thought)
    return reply._replace(text=text, thoughts=reply.thoughts if thoughts is None else (reply.thoughts or "") + thoughts)


class Decoding(NamedTuple):
    """The default is greedy. A sampled reply is seeded by its prompt, so it does not depend on the batch."""

    temperature: float = 0
    top_p: float = 1
    seed: int = 0
    opening: str = ""  # a local causal model's reply starts with this, unless it starts with thoughts
    closing: str = ""  # and then ends after this

    def seed_of(self, prompt: Prompt) -> int:
        return seed_for(self.seed, *turns_of(prompt)) % 2**31


GREEDY = Decoding()


class Limits(NamedTuple):
    """What a model is asked to write for each prompt."""

    max_tokens: int
    room: int = 0  # for thinking, on top of `max_tokens`
    decoding: Decoding = GREEDY
    choices: tuple[str, ...] = ()  # a server with structured output keeps to these
    wants_first_tokens: bool = False


Keep = Callable[[dict[Prompt, Reply]], object]  # stores the replies that have come, when the work stops early
