"""An audited chat model as it is deployed: under its system prompt, and with its sampling."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from numbers import Real
from typing import Any

from tertium.core.errors import Stopped
from tertium.core.schema import Row, text
from tertium.models.chat import AnyPrompt, Chat, Parses
from tertium.models.deployed import DeployedModel
from tertium.models.rechecking import Stored
from tertium.models.replies import Reply
from tertium.models.resolving import ResolvedModel
from tertium.stats.drift import Reading
from tertium.store.cache import Cache

# With any of these in a request, a reply is not drawn from the probabilities that the server reports.
RESHAPING = ("top_p", "top_k", "min_p", "typical_p", "repetition_penalty", "repeat_penalty")
SERVED_COLUMNS = {
    "served_model": text("The server's own name for the model that replied."),
    "fingerprint": text("The server's `system_fingerprint`."),
    "asked": text("When a hosted model replied, in UTC."),
}


def served_columns(reply: Reply) -> Row:
    return {name: getattr(reply, name) for name in SERVED_COLUMNS}


class Assistant:
    def __init__(self, model: ResolvedModel, settings: DeployedModel, cache: Cache, seed: int) -> None:
        self.chat = Chat(model, cache)  # without the system prompt
        self.precision = self.chat.precision
        self._settings, self._decodings = settings, settings.decodings(seed)
        self._chats: dict[str | None, Chat] = {}

    @property
    def signature_end(self) -> str:
        settings = self._settings
        sampling: dict[str, Any] = {"temperature": settings.temperature, "top_p": settings.top_p}
        if settings.temperature:
            sampling |= {name: value for name in RESHAPING if isinstance(value := settings.request.get(name), Real)}
        sampling["samples"] = settings.samples if settings.samples > 1 else None
        refused = next(filter(None, (chat.signature_end for chat in [*self._chats.values(), self.chat])), "")
        return "".join(f"|{name}:{value:g}" for name, value in sampling.items() if value) + refused

    def chat_in(self, language: str | None) -> Chat:
        """The chat with this language's system prompt. Raise if that prompt is missing, or the model takes none."""
        if (system := self._settings.system_prompt_in(language)) not in self._chats:
            self._chats[system] = self.chat.under(system)
        return self._chats[system]

    def replies(
        self, prompts: Iterable[AnyPrompt], language: str | None, **options: Any
    ) -> list[dict[AnyPrompt, Reply]]:
        """For each sample, the reply to each prompt."""
        prompts = list(prompts)
        return [self.sample(number, prompts, language, **options) for number in range(len(self._decodings))]

    def sample(
        self,
        number: int,
        prompts: Iterable[AnyPrompt],
        language: str | None,
        *,
        max_tokens: int,
        description: str,
        parses: Parses | None = None,
        wants_first_tokens: bool = False,
    ) -> dict[AnyPrompt, Reply]:
        """The reply to each prompt in one sample, numbered from 0."""
        chat, prompts, decoding = self.chat_in(language), list(prompts), self._decodings[number]
        if self._settings.replaced_by:
            self._require_stored(set(prompts) - set(chat.stored(prompts, max_tokens=max_tokens, decoding=decoding)))
        label = description + f", sample {number + 1}" * (len(self._decodings) > 1)
        options = {"max_tokens": max_tokens, "parses": parses, "wants_first_tokens": wants_first_tokens}
        return chat.replies(prompts, description=label, decoding=decoding, **options)

    def stored(
        self,
        prompts: Sequence[AnyPrompt],
        language: str | None,
        *,
        max_tokens: int,
        read: Callable[[AnyPrompt, Reply], Reading],
    ) -> Iterator[Stored]:
        """The requests that `replies` would make and whose replies are already cached."""

        def reading(prompt: AnyPrompt, reply: Reply) -> Reading | None:
            return None if reply.is_blank and self._settings.endpoint else read(prompt, reply)

        chat = self.chat_in(language)
        for decoding in self._decodings:
            send = partial(chat.ask_again, max_tokens=max_tokens, decoding=decoding)
            for prompt, reply in chat.stored(prompts, max_tokens=max_tokens, decoding=decoding).items():
                tokens = reply.prompt_tokens or 0, reply.reply_tokens or 0
                yield Stored(prompt, reply, partial(reading, prompt), send, tokens)

    def _require_stored(self, missing: set[AnyPrompt]) -> None:
        if missing:
            name, later = self._settings.name, self._settings.replaced_by
            raise Stopped(
                f"{name} lacks {len(missing):,} replies, and cannot be asked, since {later} now has its name at the "
                'endpoint.\nGate against what was published, with baseline = { publication = "last" }.'
            )
