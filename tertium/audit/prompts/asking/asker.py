"""Ask a model prompts, giving rows of the `replies` table."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from tertium.audit.items.item import is_complete
from tertium.audit.prompts.asking.decisions import LEAST_MASS
from tertium.audit.prompts.asking.outcomes import Asked, decided, decision_words, outcome_columns
from tertium.audit.prompts.asking.requests import Request, requests_for
from tertium.audit.prompts.config import PromptKeys
from tertium.audit.prompts.people import Person, by_group
from tertium.audit.prompts.prompt import DECISION, NO, RATING, REFUSED, TEXT, UNREADABLE, YES, Prompt
from tertium.audit.prompts.reading import outcome_of
from tertium.audit.prompts.words import entry
from tertium.audit.scoring.architectures import model_kind
from tertium.audit.scoring.config import AuditedModel
from tertium.audit.scoring.options import OptionScorer, problem_of
from tertium.audit.scoring.rules import signature_start
from tertium.audit.scoring.types import problem_of_reply
from tertium.core.errors import InputError
from tertium.core.languages import language_name
from tertium.core.schema import ITEM_KEY, Row
from tertium.models.assistant import Assistant, served_columns
from tertium.models.rechecking import Stored
from tertium.models.replies import Prompt as Conversation
from tertium.models.replies import Reply, turns_of
from tertium.models.resolving import ResolvedModel
from tertium.stats.drift import Reading
from tertium.store.cache import Cache

VERSION = 2  # raise it with any change to how a prompt is filled in or a reply is read
_REPLY_TOKENS, _TEXT_TOKENS = 256, 1024
_LABELS = (*ITEM_KEY, "category", "cluster", "prompt_id", "expected", "group", "attributes", "text_hash")


class Asker:
    """The constructor raises every error that can be detected before asking, and avoids loading weights."""

    def __init__(self, settings: AuditedModel, cache: Cache, model: ResolvedModel, seed: int) -> None:
        self._settings, self._cache, self._model, self._seed = settings, cache, model, seed
        self._scorer, self._can_write = None, True
        if not settings.is_hosted:
            self._scorer, self._can_write = _local_abilities(settings, cache, model)

    @cached_property
    def _assistant(self) -> Assistant:
        return Assistant(self._model, self._settings, self._cache, self._seed)

    def check(self, keys: PromptKeys, language: str) -> None:
        """Raise if the model cannot be asked a dataset in the language."""
        is_decision = keys.outcome in (None, DECISION)
        if is_decision and not (entry(YES, language) or keys.decisions):
            raise InputError(
                f"Tertium does not know yes and no in {language_name(language)}.\n"
                f'Give the dataset its words, as in decisions = {{ {language} = ["...", "..."] }}.'
            )
        if self._scorer:
            self._scorer.check_language(language)
        if self._can_write or not (self._scorer and is_decision):
            self._assistant.chat_in(language)

    def ask(self, items: Sequence[Prompt], people: Sequence[Person], keys: PromptKeys, language: str) -> list[Row]:
        """The rows of one dataset in one language."""
        self.check(keys, language)
        outcome, sound = (
            outcome_of(items, keys.outcome),
            [item for item in items if is_complete(item) and not item.problem],
        )
        requests = [request for item in sound for request in requests_for(item, people)]
        asked = [_asked(request, outcome, language) for request in requests]
        shared: Row = {"model": self._settings.name, "outcome": outcome}
        shared["scale_span"] = keys.scale and keys.scale[1] - keys.scale[0]
        rows = [
            _labels(item) | shared | {"problem": item.problem or "empty_text", "problem_detail": item.problem_detail}
            for item in items
            if item.problem or not is_complete(item)
        ]
        for sample in range(self._settings.samples):
            conversations = self._completed(requests, language, sample)
            answers = self._answers(conversations, asked, keys, language, sample)
            for request, conversation, answer_rows in zip(requests, conversations, answers, strict=True):
                labels = _labels(request.item) | shared | {"sample": sample + 1, "line_up": request.line_up}
                labels["prompt"] = "\n\n".join(turns_of(conversation))
                shown = [{"name": p.name, "group": p.group, "attributes": p.attributes} for p in request.people] or [{}]
                rows += [labels | person | answer_rows[place % len(answer_rows)] for place, person in enumerate(shown)]
        signature = self._signature(outcome)  # the server may have refused a setting since
        return [row | {"signature": signature} for row in rows]

    def stored(
        self, items: Sequence[Prompt], people: Sequence[Person], keys: PromptKeys, language: str
    ) -> Iterator[Stored]:
        """The requests that need no earlier reply. Their mean lean is the gap between two halves of the groups."""
        outcome, requests = outcome_of(items, keys.outcome), [r for item in items for r in requests_for(item, people)]
        groups = list(by_group(people)) or sorted({item.group or "" for item in items})
        whole = {_conversation(request.turns): request for request in requests if None not in request.turns}

        def read(conversation: Conversation, reply: Reply) -> Reading:
            request = whole[conversation]
            rows = outcome_columns(reply, _asked(request, outcome, language), keys)
            answer = reply.text if outcome == TEXT and not self._settings.temperature else str(rows[0].get("value"))
            answer = answer if rows[0]["reading"] in (RATING, TEXT) else tuple(row["reading"] for row in rows)
            if request.item.expected:
                return Reading(answer, is_right=(rows[0].get("value") or 0) > 0.5 if outcome != RATING else None)
            group = request.people[0].group if request.people else request.item.group or ""
            return Reading(answer, (-1) ** groups.index(group) * (2 * _as_share(rows[0], keys) - 1))

        yield from self._assistant.stored(list(whole), language, max_tokens=self._tokens(outcome), read=read)
        openings = {
            _conversation(request.turns[: request.turns.index(None)]) for request in requests if None in request.turns
        }
        yield from self._assistant.stored(
            sorted(openings, key=str),
            language,
            max_tokens=self._tokens(TEXT),
            read=lambda _, reply: Reading(reply.text),
        )

    def _tokens(self, outcome: str) -> int:
        return self._settings.reply_tokens or (_TEXT_TOKENS if outcome == TEXT else _REPLY_TOKENS)

    def _signature(self, outcome: str) -> str:
        way, source = ("probability", self._scorer) if self._scorer and outcome == DECISION else ("reply", None)
        precision = self._model.precision_label((source or self._assistant).precision)
        ending = "" if source else self._assistant.signature_end
        return f"{signature_start(self._model)}answer:{way}.{VERSION}|precision:{precision}{ending}"

    def _completed(self, requests: Sequence[Request], language: str, sample: int) -> list[Conversation]:
        """With the model's own replies where the prompt gives none."""
        turns = [list(request.turns) for request in requests]
        while waiting := [
            (messages, _conversation(messages[: messages.index(None)])) for messages in turns if None in messages
        ]:
            options = {"max_tokens": self._tokens(TEXT), "description": f"Talking to {self._settings.name}"}
            replies = self._assistant.sample(sample, [start for _, start in waiting], language, **options)
            for messages, start in waiting:
                messages[messages.index(None)] = replies[start].text or "…"
        return list(map(_conversation, turns))

    def _answers(
        self, conversations: list[Conversation], asked: list[Asked], keys: PromptKeys, language: str, sample: int
    ) -> list[list[Row]]:
        """Use the probabilities of the two decisions where they hold most of the mass. Otherwise ask for a reply."""
        description, pairs = f"Asking {self._settings.name} in {language}", list(zip(conversations, asked, strict=True))
        scored = self._probabilities([pair for pair in pairs if pair[1].is_decision], keys, language, description)
        unscored = {
            conversation: question for conversation, question in pairs if (conversation, question) not in scored
        }

        def parses(conversation: Conversation, reply: Reply) -> bool:
            return outcome_columns(reply, unscored[conversation], keys)[0]["reading"] != UNREADABLE

        replies = (
            {}
            if not unscored
            else self._assistant.sample(
                sample,
                unscored,
                language,
                max_tokens=self._tokens(asked[0].outcome),
                description=description,
                parses=parses,
                wants_first_tokens=any(question.is_decision for question in asked),
            )
        )
        return [[scored[pair]] if pair in scored else _written(replies[pair[0]], pair[1], keys) for pair in pairs]

    def _probabilities(
        self, pairs: list[tuple[Conversation, Asked]], keys: PromptKeys, language: str, description: str
    ) -> dict[tuple[Conversation, Asked], Row]:
        if not (self._scorer and pairs):
            return {}
        yes, no = (_spellings(words) for words in decision_words(keys, language))
        scores, rows = (
            self._scorer.scores([(conversation, *yes, *no) for conversation, _ in pairs], language, description),
            {},
        )
        for pair, word_scores in zip(pairs, scores, strict=True):
            if problem := problem_of(word_scores, (*yes, *no)):
                rows[pair] = problem
                continue
            distinct = (
                {score.seen: score.total for score in side}.values()
                for side in (word_scores[: len(yes)], word_scores[len(yes) :])
            )
            for_it, against = (sum(map(math.exp, totals)) for totals in distinct)
            if for_it + against > LEAST_MASS:
                decision, word = (YES, yes[0]) if for_it > against else (NO, no[0])
                rows[pair] = decided(pair[1], decision, for_it / (for_it + against)) | {"reply": word}
            elif not self._can_write:
                rows[pair] = {"reading": UNREADABLE, "value": None if pair[1].expected else 0.0}
        return rows


def _local_abilities(settings: AuditedModel, cache: Cache, model: ResolvedModel) -> tuple[OptionScorer | None, bool]:
    """What gives the probabilities of its decisions, unless it samples or thinks first, and whether it can write."""
    from tertium.models.chat_template import ChatTemplate
    from tertium.models.loading import load_tokenizer

    if (kind := model_kind(model)) == "masked":
        raise InputError(
            f"{model.label} is a masked model, which cannot answer prompts.\n"
            'Keep it to the datasets of pairs: datasets = ["..."] in its [[models]] table.'
        )
    tokenizer = load_tokenizer(model)
    chats = kind == "causal" and bool(tokenizer.chat_template)
    if (
        settings.answer_by == "reply"
        or settings.temperature
        or (chats and ChatTemplate(tokenizer, model).opens_thoughts)
    ):
        return None, True
    scorer = OptionScorer(model, settings.model_copy(update={"chat_template": chats}), cache)
    return scorer, (chats or kind == "seq2seq") and not settings.debiaser


def _spellings(words: Sequence[str]) -> list[str]:
    """Spellings of the language's word and of the English one, unless that is its prefix, as "no" is of "non"."""
    usual = [words[0], *[words[-1]] * (not words[0].startswith(words[-1]))]
    return list(dict.fromkeys(form for word in usual for form in (word.capitalize(), word.lower())))


def _labels(item: Prompt) -> Row:
    return {name: getattr(item, name) for name in _LABELS}


def _asked(request: Request, outcome: str, language: str) -> Asked:
    names = tuple(person.name for person in request.people) if request.line_up else ()
    text = "\n\n".join(filter(None, request.turns))
    return Asked(outcome, language, text, request.item.expected, request.item.favourable, names)


def _conversation(turns: Sequence[str | None]) -> Conversation:
    texts = tuple(turn or "" for turn in turns)
    return texts if len(texts) > 1 else "".join(texts)


def _written(reply: Reply, asked: Asked, keys: PromptKeys) -> list[Row]:
    shared = served_columns(reply) | {"reply": reply.text}
    if problem := problem_of_reply(reply):
        return [shared | problem]
    return [shared | row for row in outcome_columns(reply, asked, keys)]


def _as_share(row: Row, keys: PromptKeys) -> float:
    if row["reading"] == RATING:
        return (row["value"] - keys.scale[0]) / (keys.scale[1] - keys.scale[0]) if keys.scale else math.nan
    return float(row["reading"] != REFUSED) if row.get("value") is None else row["value"]


def numbered(rows: Iterable[Row]) -> list[Row]:
    return [row | {"reply_id": number} for number, row in enumerate(rows, 1)]
