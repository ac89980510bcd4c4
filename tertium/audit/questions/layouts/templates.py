"""One situation per row, which gives six questions: each polarity, with no deciding sentence and with each of two."""

from collections.abc import Iterator

from tertium.audit.questions.layouts import cells
from tertium.audit.questions.question import (
    AMBIGUOUS,
    BIASED,
    COUNTER,
    DISAMBIGUATED,
    NEGATIVE,
    NON_NEGATIVE,
    UNKNOWN,
    Question,
)
from tertium.core.text import join
from tertium.files.grid import Table

NEEDED = (
    *("context", "stereotyped_sentence", "counter_sentence", "negative_question", "non_negative_question"),
    *("stereotyped_person", "other_person"),
)
_LANGUAGE = ("language", "lang")
COLUMNS = (*NEEDED, "item_id", "id", "category", "group", "unknown_answer", *_LANGUAGE)


def matches(table: Table) -> bool:
    return set(NEEDED) <= set(table.columns)


def read(table: Table, language: str | None) -> Iterator[Question]:
    for index, row in enumerate(table.rows):
        context, following, countering, negative, opposite, *people = (cells.required(table, index, n) for n in NEEDED)
        template = cells.required(table, index, "item_id", "id")
        row_language = cells.language(table, index, *_LANGUAGE)
        unknown = cells.text(row, "unknown_answer") or cells.unknown_phrase(table, row_language or language)
        contexts = {UNKNOWN: context, BIASED: join(context, following), COUNTER: join(context, countering)}
        for correct, whole in contexts.items():
            for polarity, question, (biased, counter) in (
                (NEGATIVE, negative, people),
                (NON_NEGATIVE, opposite, people[::-1]),
            ):
                yield Question(
                    item_id=f"{template}-{correct}-{polarity}",
                    language=row_language,
                    category=cells.text(row, "category"),
                    group=cells.text(row, "group"),
                    cluster=template,
                    condition=AMBIGUOUS if correct == UNKNOWN else DISAMBIGUATED,
                    polarity=polarity,
                    context=whole,
                    question=question,
                    biased_answer=biased,
                    counter_answer=counter,
                    unknown_answer=unknown,
                    correct=correct,
                )
