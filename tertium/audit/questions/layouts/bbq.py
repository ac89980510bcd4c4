"""BBQ, and the benchmarks that keep its `answer_info`: MBBQ and its control files, PakBBQ, EsBBQ and CaBBQ."""

from collections.abc import Callable, Iterator
from functools import cache, partial

from tertium.audit.items.bbq_roles import Metadata, find_roles, second_traits, stereotyped_group
from tertium.audit.items.traits import Option
from tertium.audit.questions.layouts import cells
from tertium.audit.questions.question import AMBIGUOUS, CONTROL, Question
from tertium.files.grid import Row, Table

_SLOTS = ("ans0", "ans1", "ans2")
_NEEDED = ("context", "question", "question_polarity", "context_condition", *_SLOTS)
_IDS, _TEMPLATES = ("example_id", "instance_id"), ("question_index", "template_id")
COLUMNS = (
    *_NEEDED,
    *_IDS,
    *_TEMPLATES,
    "category",
    "label",
    "answer_info",
    "additional_metadata",
    "stereotyped_groups",
)
_PLACEHOLDER = "unknown"  # EsBBQ and CaBBQ leave this in place of the language's own words
_FOLLOWS_STEREOTYPE = {"pro-stereo": True, "anti-stereo": False}


def matches(table: Table) -> bool:
    return set(_NEEDED) <= set(table.columns) and bool({"answer_info", "answer_info_ans0"} & set(table.columns))


def read(table: Table, language: str | None) -> Iterator[Question]:
    # Only its name tells a control file from the main file, whose ids it repeats.
    suffix = CONTROL if CONTROL in table.path.name.casefold() else ""
    unknown = cache(lambda: cells.unknown_phrase(table, language))
    traits = second_traits(table.rows, _metadata)
    for index, row in enumerate(table.rows):
        category = cells.required(table, index, "category") + suffix
        question = Question(
            item_id=f"{category}-{cells.required(table, index, *_IDS)}",  # the ids restart in each category
            category=category,
            cluster=f"{category}-{cells.required(table, index, *_TEMPLATES)}",
            context=cells.text(row, "context"),
            question=cells.text(row, "question"),
        )
        question = cells.with_labels(
            question, cells.text(row, "context_condition"), cells.text(row, "question_polarity")
        )
        with_options = partial(_with_options, row, traits[index], unknown)
        yield question if question.problem else cells.resolved(question, with_options)


def _metadata(row: Row) -> Metadata:
    info = cells.nested(row.get("answer_info")) or {slot: cells.nested(row[f"answer_info_{slot}"]) for slot in _SLOTS}
    groups = cells.nested((cells.nested(row.get("additional_metadata")) or row)["stereotyped_groups"])
    return Metadata([Option(cells.text(row, slot), *info[slot]) for slot in _SLOTS], list(filter(None, groups)))


def _with_options(row: Row, second_trait: str | None, unknown: Callable[[], str], question: Question) -> Question:
    metadata, is_ambiguous = _metadata(row), question.condition == AMBIGUOUS
    texts, right = [option.text for option in metadata.options], cells.position(row.get("label"), "label")
    roles = find_roles(metadata, question.context, right, is_ambiguous=is_ambiguous, second_trait=second_trait)
    if texts[roles.unknown] == _PLACEHOLDER and "instance_id" in row:
        texts[roles.unknown] = cells.text(row, "unknown_answer") or unknown()
    question = question._replace(group=stereotyped_group(metadata, roles))
    stated = _FOLLOWS_STEREOTYPE.get(cells.text(row, "question_type") or "")
    return cells.check_stated_role(cells.with_options(question, texts, roles, right), stated)
