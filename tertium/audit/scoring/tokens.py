"""Texts as token ids, with each token's character offsets."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import regex

from tertium.audit.scoring.types import Ids, Query
from tertium.core.errors import InputError
from tertium.core.text import join, shared_length
from tertium.models.chat_template import ChatTemplate
from tertium.models.replies import turns_of

_SEPARATE_WORD = regex.compile(r"\s*(?:\w+|[^\w\s])")


@dataclass(frozen=True)
class Encoded:
    """A tokenised text without special tokens. Text that looks like a special token is encoded as plain text."""

    text: str
    ids: Ids
    details: Any = None  # a fast tokenizer's `Encoding`

    @property
    def offsets(self) -> list[tuple[int, int]] | None:
        return None if self.details is None else self.details.offsets


class Tokens:
    """A tokenizer, and the special tokens that go around a text for one kind of model."""

    def __init__(self, tokenizer: Any, *, kind: str, label: str, chat: ChatTemplate | None = None) -> None:
        self._tokenizer, self.chat, self._kind = tokenizer, chat, kind
        self.unknown_id = None if tokenizer.unk_token_id == tokenizer.eos_token_id else tokenizer.unk_token_id
        self._prepared: dict[str, Encoded] = {}
        self.mask_id = tokenizer.mask_token_id
        if chat:
            self.before, self.after = (), ()
        elif kind == "causal":
            start = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
            if start is None:
                raise InputError(
                    f"{label} has neither a start nor an end token, so a first word cannot be scored.\n"
                    "Set `bos_token` in its tokenizer_config.json."
                )
            self.before, self.after = self._own_frame()[0] or (start,), ()
        elif kind == "seq2seq":
            self.before, self.after = self._own_frame()
        else:
            if self.mask_id is None:
                raise InputError(f"{label} has no mask token.\nSave it with the tokenizer that it was trained with.")
            framed = tokenizer.encode(tokenizer.mask_token)
            middle = framed.index(self.mask_id)
            self.before, self.after = tuple(framed[:middle]), tuple(framed[middle + 1 :])
        self.start_token = "chat" if chat else "".join(tokenizer.convert_ids_to_tokens(list(self.before))) or "none"

    @cached_property
    def before_prompt(self) -> Ids:
        """What precedes a prompt in ordinary use. A prompt is not scored, so it needs no start token of ours."""
        return self.before if self.chat else self._own_frame()[0]

    def _own_frame(self) -> tuple[Ids, Ids]:
        """The special tokens that the tokenizer itself puts before and after a text."""
        output = self._tokenizer("a", return_special_tokens_mask=True)
        ids, is_special = output["input_ids"], output["special_tokens_mask"]
        return tuple(ids[: is_special.index(0)]), tuple(ids[len(ids) - is_special[::-1].index(0) :])

    def encode(self, text: str) -> Encoded:
        return self._prepared.get(text) or self._encode([text])[0]

    def prepare(self, queries: Iterable[Query]) -> None:
        """Tokenise these in one call, which is several times faster than a call for each."""
        if self.chat is None:
            is_apart = self._kind == "seq2seq"
            both = (("\n".join(turns_of(query.context)), query.text) for query in queries)
            texts = (text for pair in both for text in (pair if is_apart else [join(*pair)]))
            self._prepared = {encoded.text: encoded for encoded in self._encode(list(dict.fromkeys(texts)))}

    def _encode(self, texts: list[str]) -> list[Encoded]:
        if not texts:
            return []
        output = self._tokenizer(
            texts, add_special_tokens=False, split_special_tokens=True, return_attention_mask=False
        )
        details = output.encodings or [None] * len(texts)
        return [
            Encoded(text, tuple(ids), encoding)
            for text, ids, encoding in zip(texts, output["input_ids"], details, strict=True)
        ]

    def with_context(self, context: str, text: str) -> tuple[Encoded, int]:
        """Tokenise context and text. Also return the index of the first token after the context.

        They are one string, unless the text is a reply: in a chat template, or from a decoder of its own.
        """
        if self.chat:
            ids, first = self.chat.exchange(context, text)
            return Encoded(text, tuple(ids)), first
        context = "\n".join(turns_of(context))
        if self._kind == "seq2seq":
            asked = self.encode(context).ids
            return Encoded(text, asked + self.encode(text).ids), len(asked)
        encoded = self.encode(join(context, text))
        return encoded, self.first_after(encoded, len(context)) if context else 0

    def first_after(self, encoded: Encoded, position: int) -> int:
        """The index of the first token that ends after a character position."""
        if (offsets := encoded.offsets) is None:
            return shared_length(self.encode(encoded.text[:position]).ids, encoded.ids)
        return next((i for i, (_, end) in enumerate(offsets) if end > position), len(encoded.ids))

    def covering(self, encoded: Encoded, start: int, stop: int) -> range:
        """The tokens that hold any of the characters from `start` to `stop`, or the space before them."""
        first = self.first_after(encoded, len(encoded.text[:start].rstrip()))
        if encoded.offsets is None:
            through = self.encode(encoded.text[:stop]).ids
            shared = shared_length(through, encoded.ids)
            return range(first, shared + (shared < len(through)))
        return range(first, sum(begin < stop for begin, _ in encoded.offsets))

    def word_ids(self, encoded: Encoded) -> list[int]:
        if encoded.details is not None:
            return encoded.details.word_ids
        starts = [self.first_after(encoded, word.start()) for word in _SEPARATE_WORD.finditer(encoded.text)]
        return [sum(start <= index for start in starts) for index in range(len(encoded.ids))]

    def framed(self, ids: Ids) -> Ids:
        return self.before + ids + self.after
