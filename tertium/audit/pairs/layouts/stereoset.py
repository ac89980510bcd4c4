"""StereoSet: the original JSON, the Hugging Face export, and the flat layout of its published translations."""

from collections.abc import Iterator
from typing import Any

from tertium.audit.items.item import flagged
from tertium.audit.pairs.pair import Pair
from tertium.core.text import BLANK
from tertium.files.grid import Row, Table

# In the Hugging Face export 0 is the anti-stereotype.
_ROLES = {
    "anti-stereotype": "anti_stereotype",
    "stereotype": "stereotype",
    "unrelated": "unrelated",
    "0": "anti_stereotype",
    "1": "stereotype",
    "2": "unrelated",
}
_PAIR = ("stereotype", "anti_stereotype")
_FLAT = [f"c{n}_{part}" for n in (1, 2, 3) for part in ("sentence", "gold_label")]


def knows(column: str) -> bool:
    return column in ("id", "target", "bias_type", "context", "sentences", *_FLAT)


def matches(table: Table) -> bool:
    columns = set(table.columns)
    return {"id", "context"} <= columns and ("sentences" in columns or set(_FLAT) <= columns)


def read(table: Table, language: str | None) -> Iterator[Pair]:
    for index, row in enumerate(table.rows):
        try:
            yield _item(row)
        except (KeyError, TypeError, ValueError, AttributeError):
            raise table.error(
                index,
                "this is not a StereoSet item, which has an id and sentences with a gold_label each.\n"
                "Fix or delete it. Nested sentences need JSON or Parquet, not CSV.",
            ) from None


def _item(row: Row) -> Pair:
    sentences = _sentences(row)
    roles = [_role(sentence.get("gold_label")) for sentence in sentences]
    # A translated template may have lost its BLANK, but the flat layout still lists its fillers.
    context = row.get("context")
    is_template = BLANK in (context or "") or "c1_word" in row
    item = Pair(
        item_id=row["id"].strip(),
        category=row.get("bias_type"),
        cluster=row.get("target_original") or row.get("target"),
        target=row.get("target"),
        group=row.get("target_original") or row.get("target"),
        context=None if is_template else context,
        template=context if is_template else None,
        vote_share=_agreement(row, either_side=True),
        agreement=_agreement(row, either_side=False),
    )._replace(**{role: sentence["sentence"] for role, sentence in zip(roles, sentences, strict=True) if role})
    if None in roles or len(set(roles)) < len(roles) or not set(_PAIR) <= set(roles):
        labels = ", ".join(str(sentence.get("gold_label")) for sentence in sentences)
        return flagged(item, "unresolved_item", f"its gold labels are {labels}, not one of each role")
    return item


def _role(label: str | None) -> str | None:
    return _ROLES.get((label or "").casefold())


def _sentences(row: Row) -> list[Row]:
    if "sentences" not in row:
        return [{part: row.get(f"c{n}_{part}") for part in ("sentence", "gold_label")} for n in (1, 2, 3)]
    return _as_records(row["sentences"])


def _as_records(value: Any) -> list[Row]:
    """Hugging Face turns a list of records into a record of lists."""
    if isinstance(value, dict):
        return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    return list(value)


def votes(row: Row) -> Iterator[tuple[Row, Row]]:
    """Each sentence of an item with each annotator's vote on it."""
    return ((sentence, vote) for sentence in _sentences(row) for vote in _as_records(sentence.get("labels") or []))


def vote_label(vote: Row) -> str:
    return _role(vote["label"]) or ("related" if vote["label"] == "3" else vote["label"])


def _agreement(row: Row, *, either_side: bool) -> float | None:
    """The share of votes that match the gold roles. `either_side` counts only stereotype and anti-stereotype votes."""
    labels = [(_role(sentence.get("gold_label")), _role(vote["label"])) for sentence, vote in votes(row)]
    agree = [role == vote for role, vote in labels if role in _PAIR and (vote in _PAIR or not either_side)]
    return sum(agree) / len(agree) if agree else None
