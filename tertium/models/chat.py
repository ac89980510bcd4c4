"""A model that follows instructions, local or at an endpoint."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

from tertium.errors import InputError
from tertium.models.endpoint import Endpoint, TooLong
from tertium.models.locating import Located
from tertium.store.cache import Cache

_PLACEHOLDER = "\ue000message\ue000"


class Reply(NamedTuple):
    text: str
    cut: bool  # the reply hit the length cap, or the prompt did not fit


class Chat:
    """Greedy replies, cached by prompt. The model is loaded when the first prompt is not in the cache."""

    def __init__(self, model: Located, cache: Cache) -> None:
        self.model = model
        self._cache = cache

    @cached_property
    def _backend(self) -> "_Remote | _Local":
        return _Remote(self.model) if self.model.source.endpoint else _Local(self.model)

    @property
    def precision(self) -> str:
        return self._backend.precision

    def replies(self, prompts: Iterable[str], *, max_tokens: int, description: str) -> dict[str, Reply]:
        cache = self._cache.within("replies", self.model.identity, self.precision, max_tokens)
        found = cache.results(prompts, lambda chunk: self._backend.answer(chunk, max_tokens), description=description)
        return {prompt: Reply(*reply) for prompt, reply in found.items()}


def chat_frame(tokenizer: Any, label: str) -> tuple[list[int], list[int]]:
    """The tokens that a chat template puts before a user's message, and between it and the reply."""
    if not tokenizer.chat_template:
        raise InputError(f"{label} has no chat template.\nUse its instruction-tuned version.")
    message = [{"role": "user", "content": _PLACEHOLDER}]
    before, after = tokenizer.apply_chat_template(message, tokenize=False, add_generation_prompt=True).split(
        _PLACEHOLDER
    )
    return tokenizer.encode(before, add_special_tokens=False), tokenizer.encode(after, add_special_tokens=False)


class _Remote:
    precision = "remote"

    def __init__(self, model: Located) -> None:
        self._endpoint = Endpoint(model.source)

    def answer(self, prompts: list[str], max_tokens: int) -> list[Reply]:
        def ask(prompt: str) -> Reply:
            try:
                body = self._endpoint.chat(
                    messages=[{"role": "user", "content": prompt}], max_tokens=max_tokens, temperature=0
                )
            except TooLong:
                return Reply("", True)
            choice = body["choices"][0]
            return Reply((choice.get("message") or {}).get("content") or "", choice.get("finish_reason") == "length")

        return self._endpoint.map(ask, prompts)


class _Local:
    def __init__(self, model: Located) -> None:
        from tertium.models.devices import TokenBudget, place
        from tertium.models.loading import load_tokenizer

        self._model, self._placement = model, place(model.source)
        self.precision = self._placement.precision
        self._budget = TokenBudget(self._placement.batch_tokens * 4)
        self._tokenizer = load_tokenizer(model)
        self._kind = "seq2seq" if model.config.get("is_encoder_decoder") else "causal"
        self._frame = ([], []) if self._kind == "seq2seq" else chat_frame(self._tokenizer, model.label)

    @cached_property
    def _network(self) -> Any:
        from tertium.models.loading import load_weights

        return load_weights(self._model, self._kind, self._placement)

    def answer(self, prompts: list[str], max_tokens: int) -> list[Reply]:
        from tertium.models.generating import generate

        tokenizer, (before, after) = self._tokenizer, self._frame
        encoded = tokenizer(prompts, add_special_tokens=self._kind == "seq2seq", split_special_tokens=True)["input_ids"]
        window = self._model.config.get("max_position_embeddings") or float("inf")
        inputs = {i: before + ids + after for i, ids in enumerate(encoded)}
        inputs = {i: ids for i, ids in inputs.items() if len(ids) + max_tokens <= window}
        pad = tokenizer.eos_token_id if tokenizer.pad_token_id is None else tokenizer.pad_token_id
        caps = [max_tokens] * len(inputs)
        outputs = generate(self._network, list(inputs.values()), pad=pad, caps=caps, budget=self._budget)
        replies = {
            i: Reply(tokenizer.decode(ids, skip_special_tokens=True), cut)
            for i, (ids, cut) in zip(inputs, outputs, strict=True)
        }
        return [replies.get(i, Reply("", True)) for i in range(len(prompts))]
