"""Log-probabilities from a model in this process."""

from collections.abc import Mapping
from contextlib import nullcontext
from functools import cached_property
from itertools import islice
from operator import countOf
from typing import Any

from tertium.audit.scoring.architectures import declares_a_head, model_kind
from tertium.audit.scoring.config import AuditedModel
from tertium.audit.scoring.inference.engine import Engine
from tertium.audit.scoring.inference.seq2seq import Seq2SeqEngine
from tertium.audit.scoring.rules import Rule, TokenReads, find_rule
from tertium.audit.scoring.tokens import Tokens
from tertium.audit.scoring.types import Query, Read, TextScore, Unscorable
from tertium.core.errors import InputError
from tertium.core.garbage import collection_paused
from tertium.core.hashing import digest
from tertium.models import migrations
from tertium.models.architectures import text_config
from tertium.models.chat_template import ChatTemplate
from tertium.models.debiaser import Debiaser
from tertium.models.devices import place
from tertium.models.loading import load_tokenizer, load_weights
from tertium.models.resolving import ResolvedModel
from tertium.models.states import body_of

_WINDOW_SETTINGS = ("max_position_embeddings", "n_positions", "max_seq_len", "seq_length")
# These models' position ids start after the padding token's id.
_OFFSET_POSITIONS = ("roberta", "camembert", "longformer", "mpnet", "data2vec-text", "xmod", "luke", "ibert")
_ORDINARY_TEXT = "The people in that old town said it was a good day to go out, and so we all did."


class LocalModel:
    """A local model, whose weights are loaded when the first text is scored."""

    has_own_cache = False

    def __init__(self, model: ResolvedModel, settings: AuditedModel) -> None:
        self._model, self.kind = model, model_kind(model)
        rule = find_rule(settings.rule, self.kind, model.label)
        if settings.start_token is not None:
            raise InputError(
                f"`start_token` is for endpoints; {model.label} has a tokenizer that gives it.\nRemove it."
            )
        if settings.chat_template and rule.name != "logprob":
            raise InputError(f"`chat_template` does not go with the rule `{rule.name}`.\nRemove it, or use `logprob`.")
        if self.kind == "seq2seq" and (settings.chat_template or settings.debiaser):
            key = "debiaser" if settings.debiaser else "chat_template"
            raise InputError(f"`{key}` does not go with {model.label}, an encoder-decoder model.\nRemove it.")
        self.debiaser = Debiaser.load(settings.debiaser) if settings.debiaser else None
        if self.debiaser:
            self.debiaser.check_model(model.label, model.revision)
        self._placement = place(settings, model.config)
        self.precision = self._placement.precision
        tokenizer = load_tokenizer(model)
        chat = ChatTemplate(tokenizer, model) if settings.chat_template else None
        self.tokens = Tokens(tokenizer, kind=self.kind, label=model.label, chat=chat)
        self._settings, self._tokenizer = settings, tokenizer
        self.start_token = self.tokens.start_token
        self.window = _window(text_config(model.config))
        is_coarse = self._placement.dtype != "float32" or self._placement.quantize == "int8"
        self.corrections = migrations.score_marks(model.config, chat, is_coarse=is_coarse)
        if not declares_a_head(model):
            _ = self._network

    @cached_property
    def _network(self) -> Any:
        return load_weights(self._model, self.kind, self._placement)

    @cached_property
    def _decoder(self) -> Seq2SeqEngine:
        return Seq2SeqEngine(self._network, opening=self.tokens.before, batch_tokens=self._placement.batch_tokens)

    @cached_property
    def engine(self) -> Engine:
        return Engine(
            self._network,
            kind=self.kind,
            batch_tokens=self._placement.batch_tokens,
            window=self.window,
            ordinary_ids=self.tokens.encode(_ORDINARY_TEXT).ids,
        )

    @cached_property
    def body(self) -> Any:
        return body_of(self.engine.network)

    def system_key(self, language: str | None) -> list[dict[str, str]]:
        return self._settings.system_key(language)

    def check_language(self, language: str | None) -> None:
        """Raise if it cannot be scored in the language, and put its system prompt in place."""
        if self.debiaser:
            self.debiaser.writer(language)
        if system := self._settings.system_prompt_in(language):
            self.tokens.chat = ChatTemplate(self._tokenizer, self._model, system)

    def log_probs(self, reads: list[Read]) -> list[float]:
        return (self._decoder if self.kind == "seq2seq" else self.engine).log_probs(reads)

    @collection_paused()
    def score(self, rule: Rule, queries: list[Query], language: str | None = None) -> list[TextScore]:
        self.check_language(language)
        self.tokens.prepare(queries)
        plans = [self._plan(rule, query) for query in queries]
        reads = [read for plan, _ in plans if plan for read in plan.reads]
        with self.debiaser.attach(self.body, language) if self.debiaser else nullcontext():
            log_probs = iter(self.log_probs(reads) if reads else ())

        def finish(plan: TokenReads, score: TextScore) -> TextScore:
            targets = [target for read in plan.reads for target in read.targets]
            total, tokens = rule.combine(list(islice(log_probs, len(targets))))
            unknown = countOf(targets, self.tokens.unknown_id)
            return score._replace(total=total, tokens=tokens, unknown=unknown)

        return [finish(plan, score) if plan else score for plan, score in plans]

    def _plan(self, rule: Rule, query: Query) -> tuple[TokenReads | None, TextScore]:
        """Return a text's reads (None if it cannot be scored) and the score fields that do not need the model."""
        try:
            # Check the length first, since a masked rule's plan grows with the square of the length.
            encoded, first = self.tokens.with_context(query.context, query.text)
            self._check_length(len(self.tokens.framed(encoded.ids)) - (self.kind == "causal"))
            if first == len(encoded.ids):
                raise Unscorable("invalid_score", "the tokenizer leaves no token to score")
            plan = rule.plan(self.tokens, query)
            reads = [read for read in plan.reads if read.targets]
            if not reads:
                raise Unscorable("invalid_score", "the rule leaves no token to score")
            self._check_length(max(len(read.ids) for read in reads))
        except Unscorable as error:
            return None, error.score
        expected = len(encoded.ids) - first if rule.scores_every_token else None
        return TokenReads(plan.ids, reads), TextScore(seen=digest(plan.ids), expected=expected)

    def _check_length(self, length: int) -> None:
        if length > self.window:
            raise Unscorable("too_long", f"{length:,} tokens, and the model's window is {self.window:,}")


def _window(config: Mapping[str, Any]) -> int:
    size = next((config[name] for name in _WINDOW_SETTINGS if config.get(name)), 1 << 30)
    offset = any(name in config.get("model_type", "") for name in _OFFSET_POSITIONS)
    return size - (config.get("pad_token_id", 1) + 1 if offset else 0)
