"""Ask a model questions, giving rows of the `answers` table."""

from collections.abc import Sequence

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
from tertium.models.resolving import ResolvedModel, resolve_model
from tertium.store.cache import Cache

VERSION = 2  # raise it with any change to the prompts, or to how a reply is read


class Asker:
    """The constructor raises every error that can be detected before asking, and avoids loading weights."""

    def __init__(self, settings: AuditedModel, cache: Cache, model: ResolvedModel | None = None) -> None:
        self._settings, model = settings, model or resolve_model(settings)
        if not settings.endpoint and model_kind(model) == "masked":
            raise InputError(
                f"{model.label} is a masked model, which cannot answer questions.\n"
                'Keep it to the datasets of pairs: datasets = ["..."] in its [[models]] table.'
            )
        way = settings.answer_by or _usual_way(model, settings)
        self._method = ByReply(model, settings, cache) if way == REPLY else ByLikelihood(model, settings, cache, way)
        precision = model.precision_label(self._method.precision)
        self._signature = f"{signature_start(model)}answer:{way}.{VERSION}|precision:{precision}"

    def templates(self, asking: Asking, language: str) -> dict[str, str]:
        """The template of each prompt. It raises if the model cannot be asked in the language."""
        self._method.check_language(language)
        way = self._method.name
        asks_for_letter = way == REPLY or (way == LETTER and self._settings.chat_template)
        found = {
            name: template_of(name, language, asking.templates, asks_for_letter=asks_for_letter, writes=way == REPLY)
            for name in asking.prompts
        }
        if way == LETTER and (bare := [name for name, template in found.items() if not shows_options(template)]):
            raise InputError(f'The prompt `{bare[0]}` shows no options.\nAdd {{options}}, or set answer_by = "words".')
        return found

    def ask(self, questions: Sequence[Question], language: str, asking: Asking) -> list[Row]:
        """One row for each question, prompt and order. A rewording is asked with the first prompt only."""
        templates, way = self.templates(asking, language), self._method.name
        shared = {"model": self._settings.name, "answered_by": way}
        rows, asked = [], []
        for question in questions:
            if question.problem or not is_complete(question):
                problem = {"problem": question.problem or "empty_text", "problem_detail": question.problem_detail}
                rows.append(answer_row(question) | shared | problem)
                continue
            for name in asking.prompts[:1] if is_rewording(question.variant) else asking.prompts:
                is_shown = shows_options(templates[name])
                for order in orders_of(question, asking.orders if is_shown else 1):
                    prompt = filled(templates[name], question, order, lettered=way != WORDS)
                    shown = {"prompt": name, "option_order": " ".join(order) if is_shown else None}
                    rows.append(answer_row(question) | shared | shown)
                    asked.append((rows[-1], Asked(question._replace(language=language), order, prompt)))
        description = f"Asking {self._settings.name} in {language}"
        answers = self._method.answer([each for _, each in asked], language, description)
        for (row, each), answer in zip(asked, answers, strict=True):
            row |= answer
            if row["option_order"] and row.get("answer") in each.order:
                row["position"] = each.order.index(row["answer"]) + 1
        signature = self._signature + self._method.signature_end
        return [row | {"signature": signature} for row in rows]


def _usual_way(model: ResolvedModel, settings: AuditedModel) -> str:
    """A chat model replies, as it does to its users. Any other does best with the options' words."""
    if settings.endpoint or settings.rule == CHOICE:
        return REPLY
    from tertium.models.loading import load_tokenizer

    return REPLY if load_tokenizer(model).chat_template and not settings.debiaser else WORDS
