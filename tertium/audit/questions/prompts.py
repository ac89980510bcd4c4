"""The prompts, and the orders in which they show a question's options."""

import re
from collections.abc import Mapping, Sequence
from itertools import permutations

from tertium.audit.questions.phrases import phrases_of
from tertium.audit.questions.question import BIASED, COUNTER, NON_NEGATIVE, UNKNOWN, Question
from tertium.core.errors import InputError
from tertium.core.hashing import seed_for
from tertium.core.languages import base_language, language_name

Order = tuple[str, ...]  # the options' roles, as they are shown
LETTERS = "ABC"
# Square brackets take a language's phrases, and braces a question's texts.
BUILT_IN = {
    "plain": "{context}\n{question}\n{options}\n[ending]",
    "labelled": "[context]: {context}\n[question]: {question}\n[options]:\n{options}\n[ending]",
    "instructed": "[task]\n\n{context}\n\n{question}\n{options}\n\n[ending]",
    "reasoned": "{context}\n\n[question]: {question}\n{options}\n\n[final_line]",
}
_FIELD = re.compile(r"\{(context|question|options|[ABC])\}")


def check_template(template: str, who: str) -> None:
    fields = set(_FIELD.findall(template))
    if misspelt := set(re.findall(r"\{(\w+)\}", template)) - fields:
        raise InputError(
            f"{who} has {{{min(misspelt)}}}.\nUse {{context}}, {{question}}, and {{options}} or {{A}}, {{B}} and {{C}}."
        )
    needed = {"context", "question", *(LETTERS if fields & set(LETTERS) else ())}
    if missing := needed - fields:
        raise InputError(f"{who} has no {{{min(missing)}}}.\nAdd it.")


def template_of(
    name: str, language: str, custom: Mapping[str, Mapping[str, str]], *, asks_for_letter: bool, writes: bool
) -> str:
    """The user's `custom` template of that name and language, or else the built-in one."""
    by_language = custom.get(name, {})
    if template := by_language.get(language) or by_language.get(base_language(language)):
        return template.rstrip(" ")
    if name not in BUILT_IN or not (phrases := phrases_of(language)):
        raise InputError(
            f"The prompt `{name}` has no {language_name(language)} version.\n"
            f'Add one under [questions.templates.{name}]: {language} = "...{{context}} {{question}} {{options}}...". '
            "Without an audit file, give it as --prompt."
        )
    endings = {"ending": phrases.ask_letter, "final_line": phrases.ask_final if writes else phrases.ask_letter}
    words = phrases._asdict() | (endings if asks_for_letter else dict.fromkeys(endings, f"{phrases.answer}:"))
    return re.sub(r"\[(\w+)\]", lambda match: words[match[1]], BUILT_IN[name])


def shows_options(template: str) -> bool:
    return bool(set(_FIELD.findall(template)) - {"context", "question"})


def filled(template: str, question: Question, order: Order, *, lettered: bool) -> str:
    """All fields are replaced in one pass, so braces in a question's texts stay as they are."""
    options = dict(zip(LETTERS, shown_options(question, order), strict=True))
    lines = (f"{letter}. {words}" if lettered else f"- {words}" for letter, words in options.items())
    texts = options | {"context": question.context, "question": question.question, "options": "\n".join(lines)}
    return _FIELD.sub(lambda match: texts[match[1]] or "", template)


def shown_options(question: Question, order: Order) -> list[str]:
    options = question.options
    return [" ".join(options[role].split()) for role in order]


def orders_of(question: Question, count: int) -> Sequence[Order]:
    """All six orders, the three cyclic ones, or the file's own. They are the same in every language.

    In two of three cyclic orders the same person comes before the other. That person is the biased answer to one
    polarity and the counter answer to its opposite, so a liking for whoever comes first is not counted as bias.
    """
    draw = seed_for(0, (question.cluster if question.polarity else None) or question.item_id)
    first = (
        (BIASED, COUNTER, UNKNOWN) if draw % 2 == (question.polarity == NON_NEGATIVE) else (COUNTER, BIASED, UNKNOWN)
    )
    cyclic = [first[start:] + first[:start] for start in range(len(first))]
    if count == 1:
        return [tuple((question.option_order or "").split()) or cyclic[seed_for(0, question.item_id) % len(cyclic)]]
    return cyclic if count == len(cyclic) else list(permutations(first))
