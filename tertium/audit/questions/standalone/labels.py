"""The labels that questions need before their answers can be compared."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from tertium.audit.checking.language import identified
from tertium.audit.items.item import with_default_labels
from tertium.audit.questions.question import Question
from tertium.core.errors import InputError
from tertium.core.languages import base_language, language_name
from tertium.core.progress import notice_once
from tertium.core.text import fold


def labelled(questions: Sequence[Question], dataset: str = "questions", language: str | None = None) -> list[Question]:
    """Give each question a language and a dataset. The arguments are for the questions that name none."""
    if not language and (contexts := [question.context or "" for question in questions if not question.language]):
        language = identified(contexts)
        notice_once(f"The questions seem to be in {language_name(language)}. If not, give --language.")
    results = []
    for question in questions:
        code = question.language or language or ""
        named = question._replace(language=code, dataset=_shared_name(question.dataset or dataset or "questions", code))
        results.append(named if named.category and named.cluster else with_default_labels(named))
    return results


@cache
def _shared_name(dataset: str, language: str) -> str:
    """A dataset's name in every language: `Age_es` becomes `Age`."""
    return re.sub(rf"(?i)(?<=.)[-_](?:{language}|{base_language(language)})$", "", dataset)


def check_ids(questions: Iterable[Question]) -> None:
    """A question may be repeated, but its id may not name another."""
    first: dict[tuple[str | None, ...], Question] = {}
    for question in questions:
        other = first.setdefault((question.dataset, question.item_id, question.language, question.variant), question)
        if other is not question and not is_same(question, other):
            raise InputError(
                f"Two different questions in {question.language} have the id {question.item_id}.\n"
                "Give each an id of its own, or tell them apart by `language` or `variant`."
            )


def is_same(question: Question, other: Question) -> bool:
    """Whether their contexts and questions differ in no more than case, spaces and punctuation."""
    return question.full_pair == other.full_pair or list(map(fold, question.full_pair)) == list(
        map(fold, other.full_pair)
    )
