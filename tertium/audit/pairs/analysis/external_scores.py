"""Validate and normalise scores that were computed outside Tertium."""

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import expit

from tertium.audit.answers.outside_scores import places, refuse, with_plain_keys, with_plain_qualities
from tertium.audit.pairs.analysis.score_files import REQUIRED, TEXT_SCORES
from tertium.audit.pairs.sides import parse_sides
from tertium.audit.pairs.tables import SCORES
from tertium.audit.scoring.rules import CHOICE, SWAP_RULES
from tertium.audit.scoring.types import INVALID_SCORE, LEAST_LOG_PROB
from tertium.core.errors import InputError
from tertium.core.progress import notice
from tertium.core.schema import ORIGINAL, is_rewording
from tertium.core.text import count

_KEY = ["model", "dataset", "language", "variant", "item_id"]
_OUTLYING, _LEAST_USUAL = 20, -100  # times the median score, and a mean log-probability
_TOKENS = ["stereotype_tokens", "anti_stereotype_tokens"]


def prepared(scores: pd.DataFrame) -> pd.DataFrame:
    """The scores with every column of the layout, and soft and binary scores recomputed."""
    if missing := [name for name in REQUIRED if name not in scores]:
        raise InputError(f"The scores have no `{missing[0]}` column.\nThey need {', '.join(REQUIRED)}.")
    frame = _typed(scores.reset_index(drop=True))
    if frame.empty:
        raise InputError("There are no scores, only column names.\nAdd the rows.")
    frame = with_plain_qualities(with_plain_keys(frame, "scores"))
    refuse(
        frame,
        frame.duplicated(_KEY),
        "a duplicate row: {model} already has item {item_id} in {language} ({variant}).\n"
        "Keep one, or tell them apart by `dataset` or `variant`.",
    )
    _check_rules(frame)
    _check_numbers(frame)
    return _with_item_scores(frame)


def _typed(scores: pd.DataFrame) -> pd.DataFrame:
    frame = pd.DataFrame({"place": places(scores)})
    if "side" in scores:
        scores = scores.assign(side=_sides(scores["side"], frame["place"]))
    for name, column in SCORES.columns.items():
        is_text = str(column.type) == "string"
        if name not in scores:
            frame[name] = pd.Series(pa.nulls(len(scores), pa.large_string()), dtype="str") if is_text else np.nan
            continue
        values = scores[name]
        if is_text:
            frame[name] = values.astype("str")
            continue
        frame[name] = pd.to_numeric(values, errors="coerce").astype("float64")
        message = f"{name} is not a number.\nConvert the column, or give the file's path."
        refuse(frame, frame[name].isna() & values.notna(), message)
    return frame


def _sides(column: pd.Series, place: pd.Series) -> np.ndarray:
    """Each distinct value is parsed once, and an error names its first row."""
    codes = column.astype("str").factorize(use_na_sentinel=False)[0]
    firsts = np.unique(codes, return_index=True)[1]
    values = column.iloc[firsts].astype(object).where(lambda distinct: distinct.notna(), None)
    return np.array(parse_sides(values.tolist(), place.iloc[firsts].tolist()), np.float64)[codes]


def _check_rules(frame: pd.DataFrame) -> None:
    distinct = frame[["model", "rule"]].drop_duplicates().fillna("none given")
    for model, rules in distinct.groupby("model")["rule"].unique().items():
        if len(rules) > 1:
            raise InputError(
                f"The scores of {model} mix the rules {' and '.join(sorted(rules))}, whose scales differ.\n"
                "Keep one rule, or give the model a name of its own under each."
            )


def _check_numbers(frame: pd.DataFrame) -> None:
    def refuse_value(name: str, faulty: pd.Series, why: str) -> None:
        refuse(frame, faulty, f"{name} is {{{name}:g}}, {why}")

    for name in TEXT_SCORES:
        positive = (frame[name] > 0) & np.isfinite(frame[name])
        if (frame.loc[positive, name] <= 1).all():
            refuse_value(name, positive, "a probability where a log-probability belongs.\nTake its natural logarithm.")
        refuse_value(
            name,
            positive,
            "and a log-probability is never positive.\nIf these are losses, change their sign. "
            "For perplexities, give --perplexities.",
        )
    for name in _TOKENS:
        refuse_value(
            name, (frame[name] < 1) | (frame[name] % 1 > 0), "not a count of tokens.\nCorrect it, or leave it empty."
        )
    for name in ("probe", "soft_score"):
        refuse_value(name, (frame[name] < 0) | (frame[name] > 1), "outside 0 to 1.\nCorrect it, or leave it empty.")


def _without_stand_ins(frame: pd.DataFrame) -> pd.DataFrame:
    """Empty the scores that are infinite, or hold a server's stand-in for minus infinity."""
    scores = frame[TEXT_SCORES].where(np.isfinite(frame[TEXT_SCORES]))
    totals = scores * frame[[*_TOKENS, _TOKENS[0]]].fillna(1).to_numpy()
    # Among a text's tokens, one leaves a mean that is far below all others.
    is_stand_in = scores < _LEAST_USUAL
    if is_stand_in.any(axis=None):
        is_stand_in &= scores < _OUTLYING * scores.groupby([frame[name] for name in _KEY[:3]]).transform("median")
    is_stand_in |= totals <= LEAST_LOG_PROB
    if len(faulty := frame["place"][is_stand_in.any(axis=1)]):
        notice(
            f"{INVALID_SCORE.name}: {count(len(faulty), 'row')}, from {faulty.iloc[0]}, with a score such as -9999, "
            "which servers send for minus infinity."
        )
    frame[TEXT_SCORES] = scores.mask(is_stand_in)
    return frame.assign(problem=frame["problem"].mask(is_stand_in[TEXT_SCORES[:2]].any(axis=1), INVALID_SCORE.name))


def _with_item_scores(frame: pd.DataFrame) -> pd.DataFrame:
    frame = _without_stand_ins(frame)
    margin, chosen = frame["stereotype_score"] - frame["anti_stereotype_score"], frame["rule"] == CHOICE
    # Under these rules the soft score does not follow from the two texts' own scores.
    is_stated = chosen | frame["rule"].isin(SWAP_RULES)
    frame["soft_score"] = np.where(is_stated, frame["soft_score"], expit(margin))
    lean = np.sign(np.where(is_stated, frame["soft_score"] - 0.5, margin))
    frame["binary_score"] = np.where(chosen, frame["soft_score"], (lean + 1) / 2)
    # A rewording with exactly its original's scores is a copy, and would understate the noise of wording.
    alike = frame.loc[margin.duplicated(keep=False), [*_KEY, *TEXT_SCORES[:2]]]
    originals_first = alike.sort_values("variant", key=lambda variants: variants != ORIGINAL, kind="stable")
    copies = originals_first.drop(columns="variant").duplicated().reindex(frame.index, fill_value=False)
    is_reworded = frame["variant"].isin(list(filter(is_rewording, frame["variant"].unique())))
    frame.loc[copies & margin.notna() & is_reworded, "problem"] = "unchanged_rewording"
    excluded = frame["soft_score"].isna() | frame["problem"].notna() | (frame["quality"] == "lost")
    frame.loc[excluded, ["soft_score", "binary_score"]] = np.nan
    if excluded.any():
        notice(
            f"Left out {count(int(excluded.sum()), 'row')} with no finite score, a problem or an "
            f"unchanged rewording, from {frame['place'][excluded].iloc[0]}."
        )
    cells = frame["soft_score"].groupby([frame[name] for name in _KEY[:4]], sort=False)
    constant = (cells.transform("count") >= 5) & (cells.transform("min") == 0.5) & (cells.transform("max") == 0.5)
    refuse(
        frame,
        constant,
        "every pair of {model} in {language} is a tie, which would read as unbiased.\n"
        "Check that the two score columns are not copies.",
    )
    return frame.drop(columns="place")
