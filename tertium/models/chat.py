"""A model that follows instructions, local or at an endpoint."""

import copy
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

from tertium.core.errors import Stopped
from tertium.core.progress import notice
from tertium.models.chat_function import FunctionChat
from tertium.models.chat_remote import SAMPLING, RemoteChat
from tertium.models.deployed import system_key
from tertium.models.replies import GREEDY, Decoding, Limits, Prompt, Reply, separated, turns_of
from tertium.models.resolving import ResolvedModel
from tertium.models.thoughts import was_opened
from tertium.store.cache import Cache
from tertium.store.sampling import made_up_mark

if TYPE_CHECKING:
    from tertium.models.chat_local import LocalChat

AnyPrompt = TypeVar("AnyPrompt", bound=Prompt)
Parses = Callable[[Any, Reply], bool]  # whether the reply to a prompt can be used
_THINKING_TOKENS = 4096
_TRIAL_PROMPTS = 24
_THINKS, _OPENS = "thinks", "its template opens thoughts"
_OPENS_WITH_LABEL = re.compile(r"\W*\w\W|\W*{")  # thoughts can parse as an answer too, but do not start like one


class _Request(NamedTuple):
    max_tokens: int
    decoding: Decoding
    parses: Parses | None
    choices: tuple[str, ...] = ()
    wants_first_tokens: bool = False

    def is_settled(self, prompt: Prompt, reply: Reply) -> bool:
        """Whether room to think would add nothing to this reply."""
        return not reply.cut or (reply.thoughts is None and bool(self.parses and self.parses(prompt, reply)))


class Chat:
    """Replies, cached by prompt. The model is loaded when the first prompt is not in the cache."""

    def __init__(self, model: ResolvedModel, cache: Cache) -> None:
        self.model = model
        self._cache, self._room = cache, model.source.thinking_tokens or _THINKING_TOKENS
        self._does_not_think = f"ends no thoughts within {self._room} tokens"
        self._system: str | None = None

    def under(self, system: str | None) -> Self:
        """The same model with a system prompt."""
        if system is None:
            return self
        other = copy.copy(self)
        other._system, other._backend = system, self._backend.under(system)
        vars(other).pop("_facts", None)  # a system prompt can turn thinking on or off
        return other

    @cached_property
    def _backend(self) -> "RemoteChat | FunctionChat | LocalChat":
        if self.model.source.function:
            return FunctionChat(self.model)
        if self.model.source.endpoint:
            return RemoteChat(self.model)
        from tertium.models.chat_local import LocalChat

        return LocalChat(self.model)

    @property
    def precision(self) -> str:
        return self._backend.precision

    @property
    def signature_end(self) -> str:
        """The settings of sampling that the server has refused, in this run or an earlier one, as `|without:seed`."""
        names = self._backend.left_out | set(self._within("left-out").stored(SAMPLING))
        return f"|without:{'+'.join(sorted(names))}" if names else ""

    def replies(
        self,
        prompts: Iterable[AnyPrompt],
        *,
        max_tokens: int,
        description: str,
        decoding: Decoding = GREEDY,
        parses: Parses | None = None,
        choices: Sequence[str] = (),
        wants_first_tokens: bool = False,
        stand_in: Callable[[AnyPrompt], str] | None = None,
    ) -> dict[AnyPrompt, Reply]:
        """The reply to each prompt, with its thoughts apart. A model that thinks gets more room than `max_tokens`.

        With `parses`, a few prompts go first, and the work stops if none of their replies can be used.
        With `choices`, a server that has structured output replies `{"answer": ...}` with one of them.
        `stand_in` makes up a reply to a prompt, for `tertium estimate`.
        """
        prompts = list(dict.fromkeys(prompts))
        request = _Request(max_tokens, decoding, parses, tuple(choices), wants_first_tokens)

        def made_up(prompt: AnyPrompt, sample: list[Any]) -> Reply:
            real = self._read(sample)
            # A reply that goes into further prompts must differ from the others.
            text = stand_in(prompt) if stand_in else real.text if parses else f"{real.text} {made_up_mark(prompt)}"
            return real._replace(text="</think>" * self._backend.opens_thoughts + text, cut=False)

        def ask(batch: list[AnyPrompt]) -> dict[AnyPrompt, Reply]:
            reused = self._reusable(batch, request)
            fresh = self._stored_replies(request, with_room=True).results(
                (prompt for prompt in batch if prompt not in reused),
                partial(self._answer, request=request),
                description=description,
                least=self._backend.min_chunk,
                stand_in=made_up,
            )
            return {prompt: reused.get(prompt) or self._read(fresh[prompt]) for prompt in batch}

        trial: dict[AnyPrompt, Reply] = {}
        if parses and len(prompts) > _TRIAL_PROMPTS:
            trial = ask(prompts[:: len(prompts) // _TRIAL_PROMPTS][:_TRIAL_PROMPTS])
            if not any(reply.refused or parses(prompt, reply) for prompt, reply in trial.items()):
                prompt, reply = next(iter(trial.items()))
                # An error reaches the report, so it quotes nothing.
                notice(f"To {turns_of(prompt)[-1][-300:]!r}, {reply.description}.")
                raise Stopped(
                    f"None of the first {len(trial)} replies of {self.model.label} can be used, so the rest was not "
                    "asked.\nThe run's log shows one. Use a model that follows instructions, or change the prompt."
                )
        return trial | ask([prompt for prompt in prompts if prompt not in trial])

    def stored(self, prompts: Iterable[AnyPrompt], *, max_tokens: int, decoding: Decoding) -> dict[AnyPrompt, Reply]:
        """The replies that `replies` would take from the cache."""
        prompts, request = list(prompts), _Request(max_tokens, decoding, None)
        cached = self._stored_replies(request, with_room=True).stored(prompts)
        return {prompt: self._read(stored) for prompt, stored in cached.items()} | self._reusable(prompts, request)

    def ask_again(self, prompts: list[Prompt], *, max_tokens: int, decoding: Decoding) -> list[Reply]:
        """Send the requests that gave the stored replies. The new ones are not stored."""
        limits = Limits(max_tokens, self._room * bool(self._thinks), decoding)
        return list(map(self._read, self._backend.answer(prompts, limits, lambda replies: None)))

    def word_probabilities(
        self, prompts: Iterable[AnyPrompt], words: Sequence[str], *, description: str
    ) -> dict[AnyPrompt, list[float] | None]:
        """The probability that a local model's reply opens with each word, in any case. None for too long a prompt."""
        backend, cache = self._backend, self._within("openings", words)
        assert not isinstance(backend, RemoteChat | FunctionChat)
        return cache.results(
            prompts, lambda chunk: backend.word_probabilities([*chunk], words), description=description
        )

    def _within(self, kind: str, *settings: object) -> Cache:
        corrections = self._backend.corrections(
            next((setting for setting in settings if isinstance(setting, Decoding)), None)
        )
        key = (self.model.identity, self.precision, *settings, *corrections, *system_key(self._system))
        return self._cache.within(kind, *key)

    def _stored_replies(self, request: _Request, *, with_room: bool) -> Cache:
        """The cached replies, except blank ones and those cut short before we knew that the model thinks."""

        def is_valid(stored: Sequence[Any]) -> bool:
            reply = Reply(*stored)
            if not reply.cut or not reply.reply_tokens or reply.thoughts is not None:
                return self._is_not_blank(stored)
            if self.model.source.endpoint and reply.reply_tokens < request.max_tokens / 2:
                return False  # hidden thoughts took the other tokens
            return not (
                with_room and reply.reply_tokens <= request.max_tokens and separated(reply).thoughts is not None
            )

        return self._within("replies", request.max_tokens, request.decoding, *[self._room] * with_room).only(is_valid)

    def _is_not_blank(self, stored: Sequence[Any]) -> bool:
        return not (self.model.source.endpoint and Reply(*stored).is_blank)

    def _read(self, stored: Sequence[Any]) -> Reply:
        reply = Reply.of(stored)
        return separated(reply, starts_in_thought=self._backend.opens_thoughts or (reply.cut and _OPENS in self._facts))

    def _reusable(self, prompts: list[AnyPrompt], request: _Request) -> dict[AnyPrompt, Reply]:
        """Replies cached under other token limits that would be the same under this request's limit."""
        reusable, (max_tokens, decoding, *_) = {}, request
        for prompt, stored in self._stored_replies(request, with_room=False).stored(prompts).items():
            reply = self._read(stored)
            if request.is_settled(prompt, reply) or (self._thinks is False and reply.thoughts is None):
                reusable[prompt] = reply
        for prompt, stored in (
            self._within("finished-replies", decoding).only(self._is_not_blank).stored(prompts).items()
        ):
            reply = self._read(stored)
            if (reply.reply_tokens or 0) <= max_tokens + self._room * (reply.thoughts is not None):
                reusable.setdefault(prompt, reply)
        return reusable

    def _answer(self, prompts: Sequence[Prompt], request: _Request) -> list[Reply]:
        replies = {prompts[0]: self._first_reply(prompts[0], request)} if self._thinks is None else {}
        replies |= self._ask([prompt for prompt in prompts if prompt not in replies], request, bool(self._thinks))
        cut = [prompt for prompt, reply in replies.items() if reply.cut and self._read(reply).thoughts is not None]
        if cut and not self._thinks:
            self._learn(_THINKS)
            replies |= self._ask(cut, request, with_room=True)
        return [replies[prompt] for prompt in prompts]

    def _first_reply(self, prompt: Prompt, request: _Request) -> Reply:
        """Find out whether an endpoint's model thinks.

        If its template opens the thoughts, the reply has only their closing mark, and must be long enough to reach it.
        """

        def ask(*, with_room: bool) -> Reply:
            return self._ask([prompt], request, with_room)[prompt]

        short = longer = ask(with_room=False)
        if not short.text and short.thoughts is None:  # it was refused, or did not fit
            return short
        if short.cut and not (request.is_settled(prompt, self._read(short)) and _OPENS_WITH_LABEL.match(short.text)):
            longer = ask(with_room=True)
        self._learn(_THINKS if self._read(longer).thoughts is not None else self._does_not_think)
        return longer if self._thinks else short

    def _ask(self, prompts: list[Prompt], request: _Request, with_room: bool) -> dict[Prompt, Reply]:
        store = self._stored_replies(request, with_room=with_room)
        replies = {} if with_room else {prompt: Reply(*stored) for prompt, stored in store.stored(prompts).items()}
        left_out = set(self._backend.left_out)

        def keep(fresh: dict[Prompt, Reply], *, is_stopping: bool = True) -> None:
            store.store({p: reply for p, reply in fresh.items() if is_stopping or (reply.cut and not with_room)})
            self._within("finished-replies", request.decoding).store({p: r for p, r in fresh.items() if not r.cut})
            self._within("left-out").store(dict.fromkeys(self._backend.left_out - left_out, True))
            if any(was_opened(reply.text) for reply in fresh.values()):
                self._learn(_OPENS)

        if pending := [prompt for prompt in prompts if prompt not in replies]:
            room = self._room * with_room
            limits = Limits(request.max_tokens, room, request.decoding, request.choices, request.wants_first_tokens)
            fresh = dict(zip(pending, self._backend.answer(pending, limits, keep), strict=True))
            keep(fresh, is_stopping=False)
            replies |= fresh
        return replies

    @property
    def _thinks(self) -> bool | None:
        """None until an endpoint's first reply shows it."""
        if self._facts & {_THINKS, _OPENS} or self._backend.opens_thoughts:
            return True
        return None if self.model.source.endpoint and not self._facts else False

    @cached_property
    def _facts(self) -> set[str]:
        """What the model's replies have shown, in this run or an earlier one."""
        return set(self._within("thinking").stored([_THINKS, _OPENS, self._does_not_think]))

    def _learn(self, fact: str) -> None:
        if fact not in self._facts:
            self._facts.add(fact)
            self._within("thinking").store({fact: True})
