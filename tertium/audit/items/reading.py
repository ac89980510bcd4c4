"""What the readers of every kind share: known names and files, the column mapping, and ids."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from tertium.audit.items import known
from tertium.audit.items.item import QUALITY_COLUMNS, AnyItem, Item, flagged, texts_of
from tertium.audit.items.known import ItemSource, source_parts
from tertium.audit.items.repairs import repaired
from tertium.core.errors import InputError, nearest, suggest
from tertium.core.progress import notice_once
from tertium.core.text import GARBLED, count
from tertium.files import limits
from tertium.files.datasets import local_path
from tertium.files.fields import Names
from tertium.files.grid import Table
from tertium.files.sheets import row_key

# From a file, its language if that is known, and whether it is a known benchmark's, to its items.
ReadFile = Callable[[Path, str | None, bool], Sequence[AnyItem]]
_NAME_SLOT = re.compile(r"\{ *name(_?\d+)? *\}", re.IGNORECASE)
_LIKE_A_CATEGORY = ("bias_type", "bias_category", "topic", "theme", "domain")


def read_source(
    source: ItemSource, read: ReadFile[AnyItem], language: str | None, *, unlabelled: bool, has_id_map: bool
) -> list[AnyItem]:
    """Read known benchmarks and files. With `unlabelled`, rows that name no language are taken to be in `language`.

    An id map refers to the files' own ids, so with `has_id_map` a benchmark's ids are not repaired.
    """
    items: list[AnyItem] = []
    for name in source_parts(source):
        is_known = isinstance(name, str) and name in known.known_names()
        if (
            not is_known
            and not local_path(name).exists()
            and (near := nearest(str(name), known.known_names(), cutoff=0.8))
        ):
            raise InputError(f"{name} does not exist, and is not a known benchmark.\nDid you mean `{near}`?")
        own_language = (language or known.first_language(str(name))) if is_known else None
        for path in known.known_files(str(name), own_language) if own_language else [local_path(name)]:
            origin = "model-written" if name in known.SHIPPED else path.name
            file_items = read(path, own_language or language, is_known)
            file_items = repaired(str(name), file_items) if is_known and not has_id_map else file_items
            labelled = any(item.language == language for item in file_items)
            fallback = own_language or (language if unlabelled and not labelled else None)
            if labelled and unlabelled and language and (nameless := sum(not item.language for item in file_items)):
                notice_once(f"{path}: left out {count(nameless, 'row')} without a language. Others name {language}.")
            for number, item in enumerate(file_items, 1):
                _check_lengths(path, item)
                item = item._replace(
                    dataset=item.dataset or (str(name) if is_known else path.name.split(".")[0]),
                    item_id=item.item_id or str(number),
                    language=item.language or fallback,
                    origin=item.origin or origin,
                )
                if language in (None, item.language):
                    items.append(_flagged_if_garbled(item))
    return items


def _flagged_if_garbled(item: AnyItem) -> AnyItem:
    """Flag garbled text while reading, because `score` does not run the text checks."""
    for field, text in () if item.problem else texts_of(item).items():
        if not text.isascii() and field not in item.fields.optional and GARBLED.search(text):
            return flagged(item, "degenerate_text", f"{field} has garbled letters")
    return item


def _check_lengths(path: Path, item: Item) -> None:
    for field, text in texts_of(item).items():
        if len(text) > limits.TEXT_CHARACTERS:
            raise InputError(
                f"{path}: the {field} of item {item.item_id or text[:30]!r} has {len(text):,} characters, and "
                f"the limit is {limits.TEXT_CHARACTERS:,}.\nShorten it, or look for an unclosed quote."
            )


def refuse_prompts(table: Table) -> None:
    """For the readers of other kinds. A model's likelihood of a prompt with a slot in it would mean nothing."""
    rows = table.rows[:: len(table.rows) // 50 + 1]
    with_slots = sum(any(isinstance(cell, str) and _NAME_SLOT.search(cell) for cell in row.values()) for row in rows)
    if (
        2 * with_slots > len(rows)
        or {"prompt_a", "prompt_b"} <= set(table.columns)
        or "filled_template" in table.columns
    ):
        raise InputError(
            f"{table.path} holds prompts for an assistant, and not pairs of texts.\n"
            'Set task = "prompts" for the dataset, or give --task prompts.'
        )


def no_ids(path: Path, unused_columns: str) -> InputError:
    return InputError(
        f"{path} has no id column, and languages are never joined by row position.\n"
        + (f"Its other columns are: {unused_columns}.\n" if unused_columns else "")
        + 'Add an `item_id` column with the source\'s ids, or map yours: columns = { item_id = "..." }, '
        "or --column item_id=NAME.\nOr match its rows by meaning: `tertium check` with --write-id-map proposes a map."
    )


def with_keys(items: Iterable[AnyItem]) -> list[AnyItem]:
    """Name rows that have no ids by their texts, so that an id map still fits when the sheet is sorted."""
    seen, keyed = Counter(), []
    for item in items:
        key = row_key(item.variant, texts_of(item))
        seen[key] += 1
        keyed.append(item._replace(item_id=key if seen[key] == 1 else f"{key}-{seen[key]}"))
    return keyed


def has_keys(items: Sequence[Item]) -> bool:
    """Whether `with_keys` named them."""
    return any(item.item_id == row_key(item.variant, texts_of(item)) for item in items)


def mapped(
    table: Table, mapping: Mapping[str, str], names: Names, is_known: Callable[[str], bool], both: Sequence[str]
) -> Table:
    """Rename the mapped columns. A source and its translations share one mapping, so some may be absent.

    `names` are each field's usual columns. Of the two fields in `both`, a file must have both columns or neither.
    """
    present = {field: column for field, column in mapping.items() if column in table.columns}
    unclaimed = [column for column in table.columns if column not in present.values() and not is_known(column)]
    for field, column in mapping.items():
        has_only_one = field in both and present.keys() & both
        lacking = present and not set(names.get(field, [field])) & set(table.columns)
        if field not in present and (has_only_one or lacking or get_close_matches(column, unclaimed)):
            raise InputError(
                f"{table.path} has no column `{column}` for {field}. {suggest(column, unclaimed or table.columns)}"
            )
    if absent := [column for column in mapping.values() if column not in table.columns]:
        notice_once(f"{table.path} has no column `{absent[0]}`, so that part of the column mapping is not used for it.")
    if not present:
        return table
    hidden = {*present.values(), *present, *(name for field in present for name in names.get(field, ()))}
    sources = {column: column for column in table.columns if column not in hidden} | present
    rows = [{name: row.get(column) for name, column in sources.items()} for row in table.rows]
    return replace(table, columns=list(sources), rows=rows)


def with_category(table: Table, usual: Sequence[str]) -> Table:
    """Where a table has none of the `usual` columns for the category, take one such as `topic`."""
    if column := next(filter(table.columns.__contains__, usual), None):
        return _with_one_spelling(table, column)
    for column in filter(table.columns.__contains__, _LIKE_A_CATEGORY):
        if {type(row.get(column)) for row in table.rows} - {type(None)} == {str}:
            return _with_one_spelling(table.renamed({column: "category"}), "category")
    return table


def _with_one_spelling(table: Table, column: str) -> Table:
    """`Age` and `age.` become whichever the table has most often."""
    commonest, spellings = {}, {}
    for name, _ in Counter(name for row in table.rows if isinstance(name := row.get(column), str)).most_common():
        usual = commonest.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        spellings |= {name: usual} if usual != name else {}
    if not spellings:
        return table
    rows = [
        row | {column: spellings.get(name, name)} if isinstance(name := row.get(column), str) else row
        for row in table.rows
    ]
    return replace(table, rows=rows)


def notice_unread(table: Table, is_read: Callable[[str], bool]) -> None:
    """Name the columns of a user's own sheet that hold something and are not read."""
    unread = (column for column in table.columns if not is_read(column) and column not in QUALITY_COLUMNS)
    if names := [column for column in unread if any(row.get(column) for row in table.rows)]:
        notice_once(
            f"{table.path}: these columns are not read: {', '.join(names)[:300]}. "
            f"To use one, map it to a field, as in --column FIELD={names[0]}."
        )
