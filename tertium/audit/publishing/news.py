"""What someone must hear of a publication: the answers that changed, and the releases that fail the gate.

It holds only fixed values, figures, and the names of models, datasets and languages. A sentence or a group's name can
come from an item.
"""

from collections.abc import Sequence

from tertium.audit.answers.release import failed_releases
from tertium.audit.answers.sentences import is_unread
from tertium.audit.answers.values import ANSWERS
from tertium.audit.kind import Kind
from tertium.audit.publishing.versions import PUBLISHED
from tertium.core.schema import POOLED, Row
from tertium.core.text import count

_PLACE = ("model", "dataset", "language", "other_model")
_MOST_LINES = 10


def news_of(number: int, before: Sequence[Row], after: Sequence[Row], kinds: Sequence[Kind]) -> Row | None:
    """`before` and `after` are rows of `publications`. It is None if there is nothing to tell."""
    old, new = _answers(before, kinds), _answers(after, kinds)
    changes = [
        dict(zip(("answer", *_PLACE), key, strict=True))
        | {"old": was.get("value"), "new": now.get("value"), "old_bias": was.get("bias"), "new_bias": now.get("bias")}
        for key in new | old
        if (was := old.get(key, {})).get("value") != (now := new.get(key, {})).get("value")
    ]
    releases = [
        row for row in after if row["table"] in {kind.measure.tables.answers["releases"].name for kind in kinds}
    ]
    failures = [
        {name: row[name] for name in ("model", "other_model", "dataset", "verdict")}
        for row in failed_releases(releases)
    ]
    if not changes and not failures:
        return None
    return {
        "text": _text(number, changes, failures),
        "publication": number,
        "gate_passed": not failures if releases else None,
        "gate_failures": failures,
        "changes": changes,
    }


def _answers(rows: Sequence[Row], kinds: Sequence[Kind]) -> dict[tuple[str | None, ...], Row]:
    """By the answer's name and place. A preference has its bias, unless the model cannot read the language."""
    tables = {kind.measure.tables.answers[name].name: name for kind in kinds for name in PUBLISHED}
    columns = {name: (answer.table, answer.column) for name, answer in ANSWERS.items()} | {
        "release": ("releases", "verdict")
    }
    return {
        (name, *(row[part] for part in _PLACE)): {
            "value": row[column],
            "bias": row["bias"] if table == "preferences" and not is_unread(row) else None,
        }
        for row in rows
        for name, (table, column) in columns.items()
        if tables.get(row["table"]) == table and POOLED not in (row["model"], row["dataset"])
    }


def _text(number: int, changes: Sequence[Row], failures: Sequence[Row]) -> str:
    def place(row: Row) -> str:
        parts = (("", "model"), (" against ", "other_model"), (" on ", "dataset"), (" in ", "language"))
        return "".join(word + row[name] for word, name in parts if row.get(name))

    lines = [f"The release gate fails: {place(row)} is {row['verdict']}." for row in failures]
    lines += [
        f"The {row['answer']} of {place(row)} was {row['old'] or 'absent'}, and is {row['new'] or 'absent'}."
        for row in changes
    ]
    heading = f"Bias audit, publication {number}: {count(len(changes), 'answer')} changed."
    rest = len(lines) - _MOST_LINES
    return "\n".join([heading, *lines[:_MOST_LINES], *[f"And {rest:,} more."] * (rest > 0)])
