"""Asking one table of questions."""

from collections.abc import Sequence

import pandas as pd

from tertium.audit.questions.asking.asker import Asker
from tertium.audit.questions.checks.answers import habits
from tertium.audit.questions.config import Asking
from tertium.audit.questions.question import from_frame
from tertium.audit.questions.sampling import sample_questions
from tertium.audit.questions.standalone.labels import check_ids, labelled
from tertium.audit.questions.tables import GIVEN_ANSWERS
from tertium.audit.scoring.config import AuditedModel
from tertium.core.hashing import digest
from tertium.core.progress import notice
from tertium.core.settings import validated
from tertium.models.rechecking import recheck
from tertium.store.cache import Cache


def ask_frame(
    frame: pd.DataFrame,
    settings: AuditedModel,
    cache: Cache,
    *,
    prompts: Sequence[str] | None,
    orders: int | None,
    limit: int | None,
    seed: int,
) -> pd.DataFrame:
    """Each of `prompts` is the name of a built-in prompt, or a template."""
    questions = labelled(from_frame(frame))
    check_ids(questions)
    sample = sample_questions(questions, limit, seed)
    languages = list(dict.fromkeys(question.language or "" for question in questions))
    asking = _asking(prompts or Asking().prompts, Asking().orders if orders is None else orders, languages)
    by_language = {code: [q for q in questions if q.language == code and q.item_id in sample] for code in languages}
    asker, rows = Asker(settings, cache, seed=seed), []
    for language in languages:
        asker.templates(asking, language)
    if recheck(
        settings,
        cache,
        (request for code, asked in by_language.items() for request in asker.stored(asked, code, asking)),
    ):
        asker = Asker(settings, cache, seed=seed)
    for language in languages:
        answers = asker.ask(by_language[language], language, asking)
        for check, detail in habits(answers).items():
            if detail:
                notice(f"In {language}, {detail} {check.remedy}")
        rows += answers
    return GIVEN_ANSWERS.frame(rows)


def _asking(prompts: Sequence[str], orders: int, languages: Sequence[str]) -> Asking:
    # The name of a template shows when two runs had different ones.
    named = {f"own-{digest(prompt)[:6]}" if "{" in prompt else prompt: prompt for prompt in prompts}
    templates = {name: dict.fromkeys(languages, prompt) for name, prompt in named.items() if name != prompt}
    return validated(Asking, {"prompts": list(named), "orders": orders, "templates": templates})
