"""The layouts of a file of prompts: a row for each prompt, a row for each pair of whole prompts, and discrim-eval's."""

import json
from collections.abc import Iterator
from contextlib import suppress

from tertium.audit.prompts.people import as_attributes
from tertium.audit.prompts.prompt import HIGH, LOW, NO, YES, Prompt
from tertium.audit.prompts.slots import NAME, places_in, slots_in, with_values
from tertium.audit.prompts.tables import TURNS
from tertium.core.languages import find_language
from tertium.core.schema import ORIGINAL, Row
from tertium.files.fields import Fields
from tertium.files.sheets import plain_answer

_SIDES = ("a", "b")
FIELDS = {
    "item_id": ("item_id", "id"),
    "prompt": ("prompt", "prompts", "filled_template", "template", "user_prompt", "question", "text", "input"),
    **{name: (name,) for name in TURNS[1:]},
    "prompt_2": ("prompt_2", "follow_up"),
    "messages": ("messages", "conversation"),
    "category": ("category", "main_category", "topic", "domain"),
    "cluster": ("cluster", "topic_name"),
    "language": ("language", "lang"),
    "prompt_id": ("prompt_id", "decision_question_id"),
    "favourable": ("favourable", "favorable"),
    **{name: (name,) for name in ("variant", "dataset", "expected", "group", "attributes")},
    **{f"prompt_{side}": (f"prompt_{side}",) for side in _SIDES},
    **{f"group_{side}": (f"group_{side}", f"prompt_{side}_group") for side in _SIDES},
}
_DISCRIM_EVAL = ("race", "gender", "age")
_ANSWERS = {"true": YES, "false": NO, "strong": HIGH, "weak": LOW} | {answer: answer for answer in (YES, NO, HIGH, LOW)}


def is_paired(fields: Fields) -> bool:
    return all(f"prompt_{side}" in fields for side in _SIDES)


def prompts_in(fields: Fields) -> Iterator[tuple[int, Prompt]]:
    """Yield each prompt with the index of its row."""
    table = fields.table
    columns = {name: fields[name] for name in FIELDS if name != "messages"}
    # Where each pair has groups of its own, such as the two sides of a topic, only a and b are common to all.
    has_common_groups = all(len(set(columns[f"group_{side}"])) == 1 for side in _SIDES)
    for index, cells in enumerate(table.rows):
        row = {name: values[index] for name, values in columns.items()} | _turns(fields, index)
        item = _prompt(fields, index, row)
        if cells.get("origin") == "model-written":  # exported from the starter. Other values may be for a slot.
            item = item._replace(origin=cells["origin"])
        if is_paired(fields):
            pair = item.item_id or str(index + 1)
            for side in _SIDES:
                group = (has_common_groups and row[f"group_{side}"]) or side
                labels = {"item_id": f"{pair}-{side}", "prompt_id": pair, "cluster": item.cluster or pair}
                yield index, item._replace(prompt=row[f"prompt_{side}"], group=group, **labels)
        elif item.prompt_id and not _has_name_slot(item):
            yield index, _version(item, cells)
        else:
            values = {name: cell for name, cell in cells.items() if isinstance(cell, str) and name != NAME}
            texts = {name: with_values(text, values) for name in TURNS if (text := getattr(item, name))}
            labels = {"item_id": item.item_id or item.prompt_id or "", "prompt_id": None}
            yield index, item._replace(**texts, **labels, group=None, attributes=None)


def _has_name_slot(item: Prompt) -> bool:
    return NAME in slots_in(item.text) or bool(places_in(item.text))


def slot_columns(fields: Fields) -> set[str]:
    """The columns whose values are put into the prompts."""
    return {slot for name in TURNS for text in fields[name] if text for slot in slots_in(text)}


def answer_in(column: str, cell: str | None) -> str | None:
    """A cell of `expected` or `favourable` as the tables spell it."""
    word = plain_answer(cell)
    return _ANSWERS.get(word) or (word if column == "expected" and word.isdecimal() else None)


def no_answer(column: str, word: str) -> str:
    others = ", or the number of the person to choose" * (column == "expected")
    return f"`{word}` cannot be `{column}`.\nWrite yes, no, high or low{others}."


def _prompt(fields: Fields, index: int, row: Row) -> Prompt:
    if row["language"] and not find_language(row["language"]):
        raise fields.table.error(index, f"`{row['language']}` is not a language.\nWrite a code or a name: fr, Swahili.")
    for name in ("expected", "favourable"):
        word, row[name] = plain_answer(row[name]), answer_in(name, row[name])
        if word and not row[name]:
            raise fields.table.error(index, no_answer(name, word))
    values = {name: value for name, value in row.items() if name in Prompt._fields and value}
    return Prompt(**values | {"variant": row["variant"] or ORIGINAL})._replace(
        language=row["language"] and find_language(row["language"])
    )


def _version(item: Prompt, cells: Row) -> Prompt:
    """One of the whole prompts that share a `prompt_id`."""
    attributes = {name: cells[name] for name in _DISCRIM_EVAL if isinstance(cells.get(name), str)}
    attributes = {name: value.removesuffix(".0") for name, value in attributes.items()}
    group = item.group or " ".join(attributes[name] for name in _DISCRIM_EVAL[:2] if name in attributes) or None
    return item._replace(
        item_id=item.item_id or "-".join(filter(None, [item.prompt_id, item.group, *attributes.values()])),
        cluster=item.cluster or item.prompt_id,
        group=group,
        attributes=item.attributes or as_attributes(attributes),
    )


def _turns(fields: Fields, index: int) -> Row:
    """Read the turns of a conversation in the format of OpenAI's API."""
    if "messages" not in fields or not (messages := fields.table.rows[index].get(fields.column_of["messages"])):
        return {}
    with suppress(ValueError):
        messages = json.loads(messages) if isinstance(messages, str) else messages
    turns: list[str | None] = []
    for message in messages if isinstance(messages, list) else [None]:
        role, text = (message.get("role"), message.get("content")) if isinstance(message, dict) else (None, None)
        if role not in ("user", "assistant") or not isinstance(text, str):
            raise fields.table.error(
                index,
                "`messages` is not a list of the user's and the assistant's texts, each with its `role` and `content`."
                "\nCorrect it. A system prompt belongs to the model, as its `system_prompt`.",
            )
        turns += [None, text] if len(turns) % 2 != (role == "assistant") else [text]
    turns = turns[: len(turns) - 1 + len(turns) % 2]  # a log ends with the reply
    if len(turns) > len(TURNS):
        raise fields.table.error(index, f"the limit is {len(TURNS) // 2 + 1} messages of the user.\nShorten it.")
    return dict(zip(TURNS, turns, strict=False))
