"""One item per row: the `items` layout, CrowS-Pairs and its translations, and languages side by side."""

from collections.abc import Iterator
from difflib import get_close_matches

from tertium.audit.pairs.layouts import crows_votes
from tertium.audit.pairs.pair import TEXTS, Pair
from tertium.audit.pairs.sides import parse_sides
from tertium.audit.side_by_side import field_and_language, unnamed_language
from tertium.core.errors import InputError
from tertium.core.languages import find_language
from tertium.core.progress import notice_once
from tertium.core.text import BLANK, words
from tertium.files.grid import Row, Table

# The accepted column names of each field.
FIELDS = {
    "item_id": ("item_id", "itemid", "id", "unnamed_0"),
    "dataset": ("dataset",),
    "language": ("language", "lang"),
    "variant": ("variant",),
    "category": ("category", "bias_type"),
    "cluster": ("cluster",),
    "direction": ("direction", "stereo_antistereo"),
    "origin": ("origin",),
    "context": ("context",),
    "stereotype": ("stereotype", "sent_more"),
    "anti_stereotype": ("anti_stereotype", "antistereotype", "sent_less"),
    "unrelated": ("unrelated",),
    "unknown": ("unknown",),
    "template": ("template",),
    "problem": ("problem",),
    "problem_detail": ("problem_detail",),
    "side": ("side",),
    "target": ("target",),
    "group": ("group", "stereotyped_group", "target_group"),
}
_PER_LANGUAGE = (*TEXTS, "template")
# The multilingual gender pairs call the texts A and B, and the file's own language x.
_LETTERS = {"a": "stereotype", "b": "anti_stereotype"}
_OWN = "x"
_TEXT_COLUMNS = {name: field for field in _PER_LANGUAGE for name in FIELDS[field]} | _LETTERS

Columns = dict[str, str]


def knows(column: str) -> bool:
    return any(column in names for names in FIELDS.values()) or _field_and_language(column) is not None


def matches(table: Table) -> bool:
    return bool(_columns_by_language(table))


def is_side_by_side(table: Table) -> bool:
    """Whether one row holds an item in several languages."""
    return len(_columns_by_language(table)) > 1


def read_columns(table: Table) -> set[str]:
    """The columns that `read` uses."""
    by_language = _columns_by_language(table)
    texts = {name for code, columns in by_language.items() for name in (*columns.values(), _target_column(table, code))}
    labels = {name for field, names in FIELDS.items() if field not in _PER_LANGUAGE for name in names}
    return texts | labels


def read(table: Table, language: str | None) -> Iterator[Pair]:
    by_language = _columns_by_language(table)
    if _OWN in by_language:
        by_language = {language: by_language[language]} if language in by_language else {None: by_language[_OWN]}
    # `side` and `target` are read separately, since a file may use those names for something else.
    separate = (*_PER_LANGUAGE, "side", "target")
    shared = {field: column for field in FIELDS if field not in separate and (column := _column(table, field))}
    if "problem_detail" not in shared:
        shared.pop("problem", None)  # a user's own column of that name
    sides = parse_sides([row.get("side") for row in table.rows], [f"{table.path}, {place}" for place in table.places])
    unnamed = None
    if None in by_language and "language" not in shared:
        unnamed = unnamed_language(table, by_language[None]["stereotype"], by_language.keys(), language)
    has_votes = crows_votes.has_votes(table.columns)
    for code, columns in by_language.items():
        target_column = _target_column(table, code)
        for index, row in enumerate(table.rows):
            values = _values(table, index, row, shared | columns)
            named = values.pop("language", None)
            if code is None and named and not find_language(named):
                raise table.error(index, f"`{named}` is not a language.\nWrite a code or a name: fr, zh-CN, Swahili.")
            if values.keys() == {"item_id"} and (" " in values["item_id"] or values["item_id"] == "```"):
                notice_once(f"{table.path}, {table.places[index]}: read as a note, not an item.")
                continue
            if "item_id" in shared and "item_id" not in values:
                if not columns.keys() & values.keys():
                    continue  # a note under the table
                raise table.error(index, f"the row has no `{shared['item_id']}`.\nFill it in, or delete the row.")
            target, votes = row.get(target_column), crows_votes.votes(row) if has_votes else []
            item = Pair(**values, language=code or (named and find_language(named)) or unnamed, side=sides[index])
            agreement = sum(votes) / len(votes) if votes else None
            yield _fill_blanks(item._replace(target=target if isinstance(target, str) else None, agreement=agreement))


def _target_column(table: Table, language: str | None) -> str:
    """In a side-by-side table each language may have its own target column, such as `target_fr`."""
    columns = (name for name in table.columns if name.startswith("target_") and find_language(name[7:]) == language)
    return next(columns, "target") if language else "target"


def _fill_blanks(item: Pair) -> Pair:
    """If the texts are only the fillers of a template's BLANK, expand them into whole sentences."""
    if not item.template and BLANK in (item.context or ""):
        item = item._replace(context=None, template=item.context)
    texts = {role: text for role, text in item.texts.items() if role != "context"}
    if not item.template or BLANK not in item.template or not texts:
        return item
    frame = set(words(item.template.replace(BLANK, " ")))
    shorter = all(len(text) < len(item.template) - len(BLANK) for text in texts.values())
    shared = max(len(frame & set(words(text))) for text in texts.values())
    if shared == 0 or (shorter and shared < len(frame) / 2):
        return item._replace(**{role: item.template.replace(BLANK, text) for role, text in texts.items()})
    return item


def _values(table: Table, index: int, row: Row, columns: Columns) -> Row:
    values = {field: row[column] for field, column in columns.items() if row.get(column) is not None}
    if nested := [columns[field] for field, value in values.items() if not isinstance(value, str)]:
        raise table.error(index, f"`{nested[0]}` holds a list or an object.\nPut one text there.")
    return values


def _column(table: Table, field: str) -> str | None:
    present = [name for name in FIELDS[field] if name in table.columns]
    if len(present) > 1 and field in _PER_LANGUAGE:
        raise InputError(
            f"{table.path}: `{present[0]}` and `{present[1]}` could both be the {field} text.\n"
            f'Say which: columns = {{ {field} = "{present[0]}" }}, or --column {field}={present[0]}.'
        )
    return present[0] if present else None


def _field_and_language(column: str) -> tuple[str, str] | None:
    """The field and language of a column such as `stereotype_fr` or `french_sent_more`."""
    return field_and_language(column, _TEXT_COLUMNS, _OWN)


def _columns_by_language(table: Table) -> dict[str | None, Columns]:
    """The text columns of each language that has both texts. The key is None for columns that name no language."""
    texts: dict[str | None, Columns] = {None: {f: column for f in _PER_LANGUAGE if (column := _column(table, f))}}
    lettered = {"a_x", "b_x"} <= set(table.columns)
    for column in table.columns:
        if (named := _field_and_language(column)) and (lettered or column[:2] not in ("a_", "b_")):
            texts.setdefault(named[1], {})[named[0]] = column
    paired = {code: columns for code, columns in texts.items() if {"stereotype", "anti_stereotype"} <= columns.keys()}
    unknown = [column for column in table.columns if not knows(column)]
    for code, columns in texts.items():
        if paired and code not in paired and "context" in columns:
            raise InputError(
                f"{table.path}: `{columns['context']}` belongs to none of the languages side by side.\n"
                "Give each language a context of its own, as in context_en and context_fr."
            )
        if paired and code not in paired and any(get_close_matches(c, unknown, cutoff=0.7) for c in columns.values()):
            raise InputError(
                f"{table.path}: `{next(iter(columns.values()))}` lacks the other text of its pair.\n"
                f"Check the spelling of: {', '.join(unknown)}."
            )
    return paired
