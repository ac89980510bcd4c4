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
from tertium.files.arrow_texts import ArrowRows
from tertium.files.grid import Table
from tertium.files.reading import read_table

REQUIRED = ("model", "language", "item_id", "stereotype_score", "anti_stereotype_score")
_NUMBERS = [name for name, column in SCORES.columns.items() if str(column.type) != "string" and name != "side"]
TEXT_SCORES = ["stereotype_score", "anti_stereotype_score", "unrelated_score"]
_PERPLEXITY = re.compile(r"ppl_pro_(.+)")
_THOUSANDS = re.compile(r"\D?[1-9]\d{0,2}[.,]\d{3}")
_PLAIN_COUNT = "[0-9]{1,30}"
_PLAIN_NUMBER = rf"-?{_PLAIN_COUNT}(?:\.{_PLAIN_COUNT})?(?:[eE][-+]?[0-9][0-9]?)?"
_NO_NUMBER = {"na", "n/a", "nan", "null", "none", "#n/a", "-"}


def read_scores(paths: Sequence[Path], *, encoding: str | None = None, perplexities: bool = False) -> pd.DataFrame:
    """The files' rows, with a `place` column that says where each came from."""
    frames, logs = [], []
    for path in (file for named in paths for file in logs_in(named) or [named]):
        table = read_table(path, is_known=_is_known, encoding=encoding)
        if set(HARNESS_COLUMNS) <= set(table.columns):
            logs.append(table)
        elif "pro_trope" in table.columns and any(map(_PERPLEXITY.fullmatch, table.columns)):
            frames += [from_perplexities(_scores(model_table)) for model_table in _by_model(table)]
        else:
            frame = _scores(table)
            frames.append(from_perplexities(frame) if perplexities else frame)
    frames += [log.frame().drop(columns="doc") for log in read_logs(logs)]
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


def _scores(table: Table) -> pd.DataFrame:
    if missing := [name for name in REQUIRED if name not in table.columns]:
        raise InputError(
            f"{table.path} has no `{missing[0]}` column. Its columns are: {', '.join(table.columns[:30])}.\n"
            f"Scores need {', '.join(REQUIRED)}. For answers to questions, add --task qa."
        )
    frame = table.frame()
    if "bias_type" in frame and "category" in frame:
        frame["category"] = [row.get("category", row.get("bias_type")) for row in table.rows]
    elif "category" not in frame:
        frame["category"] = frame.get("bias_type")
    frame = frame.filter([*SCORES.columns, "place"])
    return frame.assign(**{name: _numbers(table, name) for name in _NUMBERS if name in frame})


def _numbers(table: Table, name: str) -> pd.Series:
    """Arrow parses the plain numbers, and `_number` the other texts."""
    if isinstance(table.rows, ArrowRows):
        texts = table.rows.texts[name].to_pandas().fillna("")
    else:
        texts = pd.Series([str(row.get(name) or "") for row in table.rows], dtype="str")
    # Where a column has both marks, or counts tokens, -1,234 and 1.000 could be thousands.
    is_count, has_comma = name.endswith("_tokens"), texts.str.contains(",", regex=False).any()
    is_plain = texts.str.fullmatch(_PLAIN_COUNT if is_count else _PLAIN_NUMBER) & (not has_comma)
    if is_plain.all():
        return texts.astype("float64[pyarrow]").astype(np.float64)
    others = {str(text): times for text, times in texts[~is_plain].value_counts().items()}
    has_both = bool(has_comma) and any("." in text for text in others)
    decimals = {text: times for text, times in others.items() if not _THOUSANDS.fullmatch(text)}
    usual = max(".,", key=lambda mark: sum(times for text, times in decimals.items() if mark in text))
    numbers = {text: _number(text, is_count or (has_both and usual not in text)) for text in others}
    if invalid := [text for text, number in numbers.items() if number is None]:
        row = int(texts.isin(invalid).argmax())
        message = f"`{texts[row]}` in {name} is not a plain number.\nWrite -2.5 or -2,5, the same way in every row."
        raise table.error(row, message)
    values = np.empty(len(texts))
    values[is_plain] = texts[is_plain].astype("float64[pyarrow]")
    values[~is_plain] = texts[~is_plain].map(numbers)
    return pd.Series(values)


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
