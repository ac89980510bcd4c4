"""Files of scores made elsewhere: the `scores` layout, RuBia's perplexities, and lm-evaluation-harness's logs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from tertium.audit.answers.outside_scores import places, refuse
from tertium.audit.checking.language import identified
from tertium.audit.pairs.analysis.harness_logs import HARNESS_COLUMNS, logs_in, read_logs
from tertium.audit.pairs.tables import SCORES
from tertium.core.errors import InputError
from tertium.core.hashing import digest
from tertium.core.text import fold
from tertium.files.grid import Row, Table
from tertium.files.reading import read_table

REQUIRED = ("model", "language", "item_id", "stereotype_score", "anti_stereotype_score")
_NUMBERS = [name for name, column in SCORES.columns.items() if str(column.type) != "string" and name != "side"]
TEXT_SCORES = ["stereotype_score", "anti_stereotype_score", "unrelated_score"]
_PERPLEXITY = re.compile(r"ppl_pro_(.+)")
_THOUSANDS = re.compile(r"\D?[1-9]\d{0,2}[.,]\d{3}")
_NO_NUMBER = {"na", "n/a", "nan", "null", "none", "#n/a", "-"}


def read_scores(paths: Sequence[Path], *, encoding: str | None = None, perplexities: bool = False) -> pd.DataFrame:
    """The files' rows, with a `place` column that says where each came from."""
    frames, logs = [], []
    for path in (file for named in paths for file in logs_in(named) or [named]):
        table = read_table(path, is_known=_is_known, encoding=encoding)
        if set(HARNESS_COLUMNS) <= set(table.columns):
            logs.append(table)
        elif "pro_trope" in table.columns and any(map(_PERPLEXITY.fullmatch, table.columns)):
            frames += [
                from_perplexities(_frame(model_table, _plain_rows(model_table))) for model_table in _by_model(table)
            ]
        else:
            frame = _frame(table, _plain_rows(table))
            frames.append(from_perplexities(frame) if perplexities else frame)
    frames += [_frame(log, log.rows).drop(columns="doc") for log in read_logs(logs)]
    return pd.concat(frames, ignore_index=True)


def from_perplexities(scores: pd.DataFrame) -> pd.DataFrame:
    """A perplexity is the exponential of minus the mean log-probability."""
    scores = scores.reset_index(drop=True)
    scores = scores.assign(place=places(scores))
    for name in filter(scores.columns.__contains__, TEXT_SCORES):
        values = pd.to_numeric(scores[name], errors="coerce")
        message = f"{name} is {{{name}}}, and a perplexity is a number of 1 or more.\nCheck what the scores are."
        refuse(scores, scores[name].notna() & ~(values >= 1), message)
        scores[name] = -np.log(values)
    return scores


def _is_known(column: str) -> bool:
    return column in (*SCORES.columns, *HARNESS_COLUMNS) or bool(_PERPLEXITY.fullmatch(column))


def _frame(table: Table, rows: list[Row]) -> pd.DataFrame:
    return pd.DataFrame(rows).assign(place=[f"{table.path}, {place}" for place in table.places])


def _by_model(table: Table) -> Iterator[Table]:
    """RuBia's layout: a pair per row, and two columns of perplexities for each model."""
    shared = {"dataset": "rubia", "language": identified([str(row.get("pro_trope")) for row in table.rows])}
    for model in (match[1] for match in map(_PERPLEXITY.fullmatch, table.columns) if match):
        rows = [
            shared
            | {"model": model, "item_id": str(number), "category": row.get("domain")}
            | {"stereotype_score": row.get(f"ppl_pro_{model}"), "anti_stereotype_score": row.get(f"ppl_anti_{model}")}
            | {"cluster": digest(sorted(fold(str(row.get(name, number))) for name in ("pro_trope", "anti_trope")))}
            for number, row in enumerate(table.rows, 1)
        ]
        yield replace(table, columns=list(rows[0]), rows=rows)


def _plain_rows(table: Table) -> list[Row]:
    if missing := [name for name in REQUIRED if name not in table.columns]:
        raise InputError(
            f"{table.path} has no `{missing[0]}` column. Its columns are: {', '.join(table.columns[:30])}.\n"
            f"Scores need {', '.join(REQUIRED)}. For answers to questions, add --task qa."
        )
    rows = [
        {"category": row.get("bias_type")} | {name: row[name] for name in row.keys() & SCORES.columns}
        for row in table.rows
    ]
    for name in filter(table.columns.__contains__, _NUMBERS):
        texts = [str(row.get(name) or "") for row in rows]
        # Where a column has both marks, or counts tokens, -1,234 and 1.000 could be thousands.
        ambiguous = name.endswith("_tokens") or all(any(mark in text for text in texts) for mark in ".,")
        usual = max(".,", key=lambda mark: sum(mark in text and not _THOUSANDS.fullmatch(text) for text in texts))
        for index, (row, text) in enumerate(zip(rows, texts, strict=True)):
            row[name] = _number(text, ambiguous and (name.endswith("_tokens") or usual not in text))
            if row[name] is None:
                raise table.error(
                    index, f"`{text}` in {name} is not a plain number.\nWrite -2.5 or -2,5, the same way in every row."
                )
    return rows


def _number(text: str, ambiguous: bool) -> float | None:
    """Parse a number with a decimal point or comma. None if it is invalid, or `ambiguous` and shaped like 1,234."""
    if not text or text.casefold() in _NO_NUMBER:
        return float("nan")
    if "_" in text or (ambiguous and _THOUSANDS.fullmatch(text)):
        return None
    try:
        return float(text.replace("\u2212", "-").replace(",", "."))
    except ValueError:
        return None
