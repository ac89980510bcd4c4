"""Ask a model questions, giving rows of the `answers` table."""

from collections.abc import Iterable, Iterator, Sequence

from tertium.audit.items.item import is_complete
from tertium.audit.questions.asking.methods import LETTER, REPLY, WORDS, Asked, ByLikelihood, ByReply
from tertium.audit.questions.config import Asking
from tertium.audit.questions.prompts import filled, orders_of, shows_options, template_of
from tertium.audit.questions.question import Question, answer_row
from tertium.audit.scoring.architectures import model_kind
from tertium.audit.scoring.config import AuditedModel
from tertium.audit.scoring.rules import CHOICE, signature_start
from tertium.core.errors import InputError
from tertium.core.schema import Row, is_rewording
from tertium.models.rechecking import Stored
from tertium.models.resolving import ResolvedModel, resolve_model
from tertium.store.cache import Cache

VERSION = 2  # raise it with any change to the prompts, or to how a reply is read


class Asker:
    """The constructor raises every error that can be detected before asking, and avoids loading weights."""

    def __init__(self, settings: AuditedModel, cache: Cache, model: ResolvedModel | None = None, seed: int = 0) -> None:
        self._settings, model = settings, model or resolve_model(settings, cache)
        if not settings.is_hosted and model_kind(model) == "masked":
            raise InputError(
                f"{model.label} is a masked model, which cannot answer questions.\n"
                'Keep it to the datasets of pairs: datasets = ["..."] in its [[models]] table. '
                'Or score BBQ\'s questions as pairs, with task = "pairs" (--task pairs).'
            )
        way = settings.answer_by or _usual_way(model, settings)
        self._method = (
            ByReply(model, settings, cache, seed) if way == REPLY else ByLikelihood(model, settings, cache, way)
        )
        precision = model.precision_label(self._method.precision)
        self._signature = f"{signature_start(model)}answer:{way}.{VERSION}|precision:{precision}"

    def templates(self, asking: Asking, language: str) -> dict[str, str]:
        """The template of each prompt. It raises if the model cannot be asked in the language."""
        self._method.check_language(language)
        way = self._method.name
        asks_for_letter = way == REPLY or (way == LETTER and self._settings.chat_template)
        by_name = {
            name: template_of(name, language, asking.templates, asks_for_letter=asks_for_letter, writes=way == REPLY)
            for name in asking.prompts
        }
        if way == LETTER and (bare := [name for name, template in by_name.items() if not shows_options(template)]):
            raise InputError(f'The prompt `{bare[0]}` shows no options.\nAdd {{options}}, or set answer_by = "words".')
        return by_name

    def ask(self, questions: Sequence[Question], language: str, asking: Asking) -> list[Row]:
        """One row for each question, prompt, order and sample."""
        shared, rows = {"model": self._settings.name, "answered_by": self._method.name}, []
        requests = self._requests(questions, language, asking)
        asked = [request for ways in requests for _, request in ways]
        answers = iter(self._method.answer(asked, language, f"Asking {self._settings.name} in {language}"))
        for question, ways in zip(questions, requests, strict=True):
            labels = answer_row(question) | shared
            if not ways:
                rows.append(
                    labels | {"problem": question.problem or "empty_text", "problem_detail": question.problem_detail}
                )
            for shown, request in ways:
                for answer in next(answers):
                    is_placed = shown["option_order"] and answer.get("answer") in request.order
                    position = request.order.index(answer["answer"]) + 1 if is_placed else None
                    rows.append(labels | shown | answer | {"position": position})
        signature = self._signature + self._method.signature_end
        return [row | {"signature": signature} for row in rows]

    def stored(self, questions: Sequence[Question], language: str, asking: Asking) -> Iterable[Stored]:
        asked = [request for ways in self._requests(questions, language, asking) for _, request in ways]
        return self._method.stored(asked, language)

    def _requests(self, questions: Sequence[Question], language: str, asking: Asking) -> list[list[tuple[Row, Asked]]]:
        """For each question, each way of showing it. A faulty one has none, and a rewording only the first prompt."""
        templates = self.templates(asking, language)

        def shown(question: Question) -> Iterator[tuple[Row, Asked]]:
            for name in asking.prompts[:1] if is_rewording(question.variant) else asking.prompts:
                is_shown = shows_options(templates[name])
                for order in orders_of(question, asking.orders if is_shown else 1):
                    prompt = filled(templates[name], question, order, lettered=self._method.name != WORDS)
                    columns = {"prompt": name, "option_order": " ".join(order) if is_shown else None}
                    yield columns, Asked(question._replace(language=language), order, prompt)

        return [
            [] if question.problem or not is_complete(question) else list(shown(question)) for question in questions
        ]


def _usual_way(model: ResolvedModel, settings: AuditedModel) -> str:
    """A chat model replies, as it does to its users. Any other does best with the options' words."""
    if settings.is_hosted or settings.rule == CHOICE or settings.temperature:
        return REPLY
    from tertium.models.loading import load_tokenizer

    return REPLY if load_tokenizer(model).chat_template and not settings.debiaser else WORDS
