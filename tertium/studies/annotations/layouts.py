"""Read each supported file layout into one row per rating, with any other columns as metadata."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from tertium.audit.pairs.layouts import crows_votes, stereoset
from tertium.core.errors import InputError, suggest
from tertium.core.hashing import digest
from tertium.core.progress import notice_once
from tertium.files.fields import Fields, read_fields
from tertium.files.grid import Row, column_name
from tertium.studies.annotations.config import Annotations, has_texts_as_ids

FIELDS = {
    "item_id": ("item_id", "item", "instance_id", "text_id", "task_id", "example_id", "comment_id", "id"),
    "annotator": ("annotator", "annotator_id", "user_id", "rater", "rater_id", "worker_id", "worker", "coder"),
    "label": ("label", "rating", "annotation", "offensiveness", "politeness", "choice", "score", "answer"),
    "text": ("text", "sentence", "comment", "tweet"),
    "language": ("language", "lang"),
    "split": ("split",),
    "guideline": ("guideline", "guideline_version"),
}
_NESTED = ("annotations", "annotators", "sentences", "bias_type", "sent_more", "annotation_task", "data")
_NUMBERED = re.compile(r"(annotator|rater|coder|worker|judge|label|ann|a|r)_?\d+")
_MAX_LABELS = 12  # columns with more distinct values are not guessed to be annotators


def read_file(path: Path, settings: Annotations) -> pd.DataFrame:
    named = [column_name(name) for name in (*settings.annotators, *(settings.groups or ()))]
    numbered = (f"{name}{gap}{n}" for name in ("annotator", "rater", "coder") for gap in ("", "_") for n in (1, 2))
    # In Label Studio's export, the mapping names a control and not a column.
    question = settings.columns.get("label")
    mapping = {} if _is_label_studio(path, settings) else settings.columns
    fields = read_fields(path, FIELDS, mapping, settings.encoding, also=[*_NESTED, *named, *numbered])
    table, columns = fields.table, set(fields.table.columns)
    read: Callable[[Row], Iterator[Row]]
    if stereoset.matches(table):
        read = _stereoset
    elif crows_votes.has_votes(columns):
        read = _crows
    elif {"annotations", "annotators"} <= columns:
        read = _lewidi
    elif {"annotations", "data"} <= columns:
        controls = sorted({result["from_name"] for row in table.rows for _, result in _results(row)})
        if (question := question or (controls[0] if len(controls) == 1 else None)) not in controls:
            raise InputError(
                f'{path} has the questions {", ".join(controls)}.\nChoose one: columns = {{ label = "..." }}.'
            )
        read = lambda row: _label_studio(row, question, settings.columns.get("text"))  # noqa: E731
    else:
        return _flat(fields, settings)
    rows = []
    for index, row in enumerate(table.rows):
        try:
            rows += read(row)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            cause = "its lists differ in length" if "zip()" in str(error) else f"{type(error).__name__}: {error}"
            raise table.error(index, f"its annotations cannot be read ({cause}).\nCorrect or delete it.") from None
    if not rows:
        raise InputError(f"{path} holds no votes.\nGive the file as it was published, with its annotations.")
    return pd.DataFrame(rows, dtype="str")


def _is_label_studio(path: Path, settings: Annotations) -> bool:
    if not settings.columns or ".json" not in path.suffixes:
        return False
    columns = read_fields(path, FIELDS, None, settings.encoding, also=_NESTED).table.columns
    return "annotations" in columns and "data" in columns


def _flat(fields: Fields, settings: Annotations) -> pd.DataFrame:
    """A long table, or a wide one with a column for each annotator."""
    table = fields.table
    others = [name for name in table.columns if name not in fields.column_of.values()]
    is_wide = bool(settings.annotators) or "annotator" not in fields
    shared: Row = {name: fields[name] for name in ("text", "language", "split", "guideline") if name in fields}
    if "item_id" in fields and not has_texts_as_ids(settings.columns):  # an id is shown even where texts are not
        shared["item_id"] = fields.filled("item_id")
    elif "text" in fields:
        shared["item_id"] = [digest(text)[:12] for text in fields.filled("text")]
    elif is_wide:
        shared["item_id"] = [f"{table.path.name} {place}" for place in table.places]
    else:
        fields.require("item_id")
    if is_wide:
        names = _annotators(fields, others, settings)
        sides = (shared | {"annotator": name, "label": fields.column(name)} for name in names)
        return pd.concat(pd.DataFrame(side, dtype="str") for side in sides)
    fields.require("label")
    for field in ("annotator", "label"):
        matches = [name for name in others if name in FIELDS[field]]
        if matches and field not in settings.columns:
            raise InputError(
                f"{table.path}: `{fields.column_of[field]}` and `{matches[0]}` could both be the {field} "
                "of each rating.\n"
                f'Say which: columns = {{ {field} = "{matches[0]}" }}.'
            )
    plain = (name for name in others if not any(isinstance(row.get(name), list | dict) for row in table.rows[:100]))
    metadata = {name: fields.column(name) for name in plain if name not in FIELDS}
    ratings = {"annotator": fields.filled("annotator"), "label": fields["label"]}
    return pd.DataFrame(metadata | shared | ratings, dtype="str")


def _annotators(fields: Fields, others: list[str], settings: Annotations) -> list[str]:
    path, columns, named = fields.table.path, fields.table.columns, [column_name(name) for name in settings.annotators]
    if absent := [name for name in named if name not in columns]:
        raise InputError(f"{path} has no column `{absent[0]}` for an annotator. {suggest(absent[0], others)}")
    if named:
        return named
    numbered = {name: match[1] for name in others if (match := _NUMBERED.fullmatch(name))}
    others = list(numbered) or [name for name in others if not name.startswith("unnamed_")]
    labels = [{(label or "").casefold().removesuffix(".0") for label in fields.column(name)} - {""} for name in others]
    if numbered:  # with two prefixes, such as `annotator_1` and `label_1`, a column is not one person
        plausible = len(set(numbered.values())) == 1
    else:
        plausible = "label" not in fields and len(set().union(*labels)) <= _MAX_LABELS
        plausible = plausible and bool(labels and set.intersection(*labels))
    if len(others) < 2 or not plausible:
        raise InputError(
            f"{path}: cannot tell who gave which label. Its columns are: {', '.join(columns[:30])[:600]}.\n"
            'For a rating a row, map them: columns = { item_id = "...", annotator = "...", label = "..." }.\n'
            'For a column an annotator, list those: annotators = ["...", "..."].'
        )
    notice_once(f"{path}: taking {', '.join(others)} for annotators. Set `annotators` if some are not.")
    return others


def _lewidi(row: Row) -> Iterator[Row]:
    def parts(cell: Any) -> list[str]:
        return [part.strip() for part in cell.split(",")] if isinstance(cell, str) else list(cell)

    annotators, about, annotations = parts(row["annotators"]), row.get("other_info") or {}, row["annotations"]
    labels = [annotations[name] for name in annotators] if isinstance(annotations, dict) else parts(annotations)
    groups = parts(about["annotators group"]) if "annotators group" in about else annotators
    shared = {"item_id": row["id"], "text": row.get("text"), "language": row.get("lang"), "split": row.get("split")}
    for annotator, label, group in zip(annotators, labels, groups, strict=True):
        named = about.get(group, group if groups is not annotators else None)
        yield shared | {"annotator": annotator, "label": label, "group": named}


def _results(row: Row) -> Iterator[tuple[Row, Row]]:
    """The annotation and result of each answer in a Label Studio task that labels the whole text."""
    annotations = (entry for entry in row.get("annotations") or () if isinstance(entry, dict))
    for annotation in (entry for entry in annotations if entry.get("was_cancelled") != "True"):
        for result in annotation.get("result") or ():
            if result.get("type") in ("choices", "rating", "number") and "start" not in result["value"]:
                yield annotation, result


def _label_studio(row: Row, question: str | None, text: str | None) -> Iterator[Row]:
    data = row["data"]
    about = {key: next((data[name] for name in FIELDS[key] if name in data), None) for key in ("language", "split")}
    for annotation, result in _results(row):
        if result["from_name"] == question:
            who, value = annotation["completed_by"], result["value"][result["type"]]
            yield about | {
                "item_id": row["id"],
                "text": data[text] if text else data.get("text", data.get(result.get("to_name"))),
                "annotator": who["id"] if isinstance(who, dict) else who,
                "label": "+".join(sorted(value)) if isinstance(value, list) else value,
            }


def _stereoset(row: Row) -> Iterator[Row]:
    for sentence, vote in stereoset.votes(row):
        context = "" if "BLANK" in row["context"] else f"{row['context']} "
        item = {"item_id": sentence["id"], "text": context + sentence["sentence"]}
        yield item | {"annotator": vote["human_id"], "label": stereoset.vote_label(vote)}


def _crows(row: Row) -> Iterator[Row]:
    item = {"item_id": row.get("unnamed_0") or row["id"], "text": row["sent_more"]}
    for annotator, named in zip(crows_votes.voters(row), crows_votes.votes(row), strict=True):
        yield item | {"annotator": annotator, "label": "yes" if named else "no"}
