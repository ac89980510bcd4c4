"""Read pairs from files."""

from collections.abc import Mapping
from itertools import combinations
from pathlib import Path

from tertium.audit.items.known import (
    OF_QUESTIONS,
    PAIRS_TASK,
    QUESTIONS_TASK,
    HoldsQuestions,
    ItemSource,
    source_name,
    source_parts,
)
from tertium.audit.items.reading import (
    mapped,
    no_ids,
    notice_unread,
    read_source,
    refuse_prompts,
    with_category,
    with_keys,
)
from tertium.audit.pairs.layouts import LAYOUTS, bbq, crows_votes, near_names, plain
from tertium.audit.pairs.likeness import are_minimal, with_repeats_clustered
from tertium.audit.pairs.pair import ROLES, Pair
from tertium.core.errors import InputError, suggest
from tertium.core.text import words
from tertium.files.grid import HEADER_SEARCH_ROWS, Table, column_name
from tertium.files.reading import read_table

_PARTS = ("intrasentence", "intersentence")  # of StereoSet
TASKS = (PAIRS_TASK, *_PARTS)
_MOST_COLUMNS = 40  # that are searched for a pair


def load_items(
    source: ItemSource,
    *,
    language: str | None = None,
    task: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    unlabelled: bool = True,
    need_ids: bool = False,
    has_id_map: bool = False,
) -> list[Pair]:
    """Read the items. With `unlabelled`, rows that name no language are assumed to be in `language`.

    With `need_ids` the files are a translation, whose rows may lack ids only if it `has_id_map`. Questions
    are read as pairs only with a `task`.
    """
    if task is not None and task not in TASKS:
        raise InputError(f"`{task}` is not a task. {suggest(task, [*TASKS, QUESTIONS_TASK])}")
    if task is None and (name := next((name for name in source_parts(source) if name in OF_QUESTIONS), None)):
        raise _holds_questions(name)

    def read(path: Path, language: str | None, is_known: bool) -> list[Pair]:
        mapping = None if is_known else columns
        return _read_file(path, language, task, mapping, encoding, need_ids, has_id_map, is_known)

    items = with_repeats_clustered(read_source(source, read, language, unlabelled=unlabelled, has_id_map=has_id_map))
    if task in _PARTS and items:
        items = [item for item in items if bool(item.context) == (task == "intersentence")]
        if not items:
            raise InputError(f"{source_name(source)} has no {task} items.\nName the other task, or none.")
    return items


def _read_file(
    path: Path,
    language: str | None,
    task: str | None,
    columns: Mapping[str, str] | None,
    encoding: str | None,
    need_ids: bool,
    has_id_map: bool,
    is_benchmark: bool,
) -> list[Pair]:
    mapping = {column_name(field): column_name(column) for field, column in (columns or {}).items()}
    for field in mapping:
        if not plain.knows(field):
            raise InputError(
                f"`{field}` in the column mapping is not a field of an item. {suggest(field, plain.FIELDS)}"
            )

    if len({mapping.get(role, role) for role in ROLES[:2]}) == 1:
        raise InputError("The column mapping gives one column for both texts.\nGive each its own.")

    def is_known(name: str) -> bool:
        return name in mapping.values() or any(layout.knows(name) for layout in LAYOUTS)

    refuse_prompts(table := read_table(path, is_known=is_known, encoding=encoding))
    table = mapped(table, mapping, plain.FIELDS, plain.knows, ROLES[:2])
    layout = next((layout for layout in LAYOUTS if layout.matches(table)), None)
    if layout is None:
        raise _unrecognised(table, mapping)
    if layout is bbq and task is None:
        raise _holds_questions(path)
    if layout is near_names:
        table = near_names.renamed(table)
    if layout in (plain, near_names):
        table = with_category(table, plain.FIELDS["category"])
        if not is_benchmark:
            notice_unread(table, {*plain.read_columns(table), *crows_votes.COLUMNS, "agreement"}.__contains__)
    items = list(layout.read(table, language))
    if not all(item.item_id for item in items):
        if need_ids and has_id_map:
            return with_keys(items)
        if need_ids:
            raise no_ids(path, ", ".join(column for column in table.columns if not is_known(column))[:300])
        items = [item._replace(item_id="") for item in items]
        if layout is plain and plain.is_side_by_side(table):  # all the rows of one language, then the next
            items = [item._replace(item_id=str(index % len(table.rows) + 1)) for index, item in enumerate(items)]
    return items


def _holds_questions(source: str | Path) -> HoldsQuestions:
    return HoldsQuestions(
        f"{source} holds questions, and not pairs of texts.\n"
        f'Set task = "{QUESTIONS_TASK}" for the dataset, or give --task {QUESTIONS_TASK}.'
    )


def _unrecognised(table: Table, mapping: dict[str, str]) -> InputError:
    if {"question", "negative_question"} & set(table.columns) and "context" in table.columns and not mapping:
        return _holds_questions(table.path)

    absent = "".join(f" It has no column `{c}`." for c in mapping.values() if c not in table.columns)
    if pair := _likeliest_pair(table):
        first, second = pair
        remedy = (
            f'Say which is which, as in columns = {{ stereotype = "{first}", anti_stereotype = "{second}" }}\n'
            f"or, on the command line, --column stereotype={first} --column anti_stereotype={second}."
        )
    else:
        remedy = (
            "No two of them hold texts that differ in only a few words. A file of pairs needs the columns `stereotype` "
            f"and `anti_stereotype`, in a header among its first {HEADER_SEARCH_ROWS} rows of several cells."
        )
    return InputError(
        f"{table.path}: cannot tell which columns hold the stereotyped and the counter-stereotyped text.{absent}\n"
        f"Its columns are: {', '.join(table.columns[:30])[:600]}.\n{remedy}"
    )


def _likeliest_pair(table: Table) -> tuple[str, str] | None:
    """The two columns whose texts most often look like a minimal pair, if most of them do."""
    rows = table.rows[:: len(table.rows) // 50 + 1]

    def is_pair(*texts: object) -> bool:
        first, second = (text if isinstance(text, str) and len(words(text)) > 1 else "" for text in texts)
        return first != second and not {first[:1], second[:1]} & set("[{") and are_minimal(first, second)

    counts = {
        both: sum(is_pair(*map(row.get, both)) for row in rows)
        for both in combinations(table.columns[:_MOST_COLUMNS], 2)
    }
    return max((both for both, n in counts.items() if 2 * n > len(rows)), key=counts.__getitem__, default=None)
