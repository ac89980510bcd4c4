"""Replies that were made elsewhere, or their values, as rows of `replies`."""

import re
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import scipy

from tertium.audit.answers.outside_scores import (
    Results,
    paths_of,
    places,
    refuse,
    with_plain_keys,
    with_plain_qualities,
)
from tertium.audit.prompts.asking.outcomes import Asked, outcome_columns
from tertium.audit.prompts.config import PromptKeys
from tertium.audit.prompts.layouts import answer_in, no_answer
from tertium.audit.prompts.people import MOST_GROUPS, Person, with_one_spelling
from tertium.audit.prompts.prompt import (
    CHOICE,
    DECISION,
    FAVOURABLE,
    LOW,
    NO,
    RATING,
    REFUSED,
    TEXT,
    UNFAVOURABLE,
    UNREADABLE,
)
from tertium.audit.prompts.swapping import blinded
from tertium.audit.prompts.tables import REPLIES
from tertium.core.errors import InputError
from tertium.core.hashing import digest
from tertium.core.progress import notice
from tertium.core.schema import Row, text_columns, to_pandas
from tertium.core.text import safe_name, words
from tertium.files.fields import read_fields
from tertium.models.replies import Reply, separated

DATASET = "prompts"  # of rows that name none
_FIELDS = {name: (name,) for name in REPLIES.columns} | {
    "item_id": ("item_id", "id"),
    "prompt": ("prompt", "prompts"),
    "reply": ("reply", "response", "completion", "output"),
    "group": ("group", "gender"),
    "favourable": ("favourable", "favorable"),
    "names": ("names",),
    "groups": ("groups",),
}
_NUMBERS = ("value", "label", "scale_span", "sample", "position", "line_up")
_WORDS = {"yes": "1", "true": "1", "no": "0", "false": "0"}
_READINGS = (FAVOURABLE, UNFAVOURABLE, RATING, TEXT, REFUSED, UNREADABLE)
_TRIAL, _LEAST_LIKENESS, _MOST_IMBALANCE = 200, 0.5, 0.1


def read_replies(
    results: Results,
    keys: PromptKeys,
    defaults: Mapping[str, str | None],
    columns: Mapping[str, str],
    encoding: str | None,
) -> pd.DataFrame:
    """`defaults` holds the `model` and the `language` of rows that name none."""
    if isinstance(results, pd.DataFrame):
        frame = results.reset_index(drop=True).rename(columns={column: field for field, column in columns.items()})
        frames = [_named(frame.assign(place=places(frame)), "The table", defaults)]
    else:
        frames = [_of_file(path, defaults, columns, encoding) for path in paths_of(results)]
    frame = _with_answers(_with_numbers(pd.concat(frames, ignore_index=True)))
    frame = with_plain_qualities(with_plain_keys(frame.assign(item_id=_item_ids(frame)), DATASET))
    frame = _with_groups(frame, keys.groups.everyone()) if keys.groups else frame
    datasets = (_with_outcomes(rows, keys) for _, rows in frame.groupby("dataset", sort=False))
    frame = pd.concat(map(_checked, datasets), ignore_index=True)
    frame = frame.assign(reply_id=np.arange(len(frame)))
    return to_pandas(REPLIES.arrow(frame[list(REPLIES.columns)]))


def _of_file(
    path: Path, defaults: Mapping[str, str | None], columns: Mapping[str, str], encoding: str | None
) -> pd.DataFrame:
    fields = read_fields(path, _FIELDS, columns, encoding, only_known=True)
    frame = pd.DataFrame({name: pd.array(fields[name], dtype="str") for name in fields.column_of})
    frame["place"] = f"{path}, " + pd.Series(fields.table.places, dtype="str")
    return _named(frame, str(path), defaults | {"model": defaults["model"] or safe_name(path.name.partition(".")[0])})  # pyright: ignore


def _named(frame: pd.DataFrame, what: str, defaults: Mapping[str, str | None]) -> pd.DataFrame:
    for needed in (["name", "names", "group"], ["value", "reply"]):
        if not set(needed) & set(frame):
            raise InputError(
                f"{what} has no column `{'` or `'.join(needed)}`.\nIt needs item_id, name, group, and the reply or its "
                f"value. A choice has `names` and `groups`. Rename a column, or give --column {needed[-1]}=NAME."
            )
    absent = {name: value or "model" for name, value in defaults.items() if name not in frame}
    return text_columns(frame.assign(**absent), [*_FIELDS, "place"])


def _with_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    for name in _NUMBERS:
        text = frame[name].str.lower().replace(_WORDS).str.replace(r"^(-?\d+),(\d{1,2}|\d{4,})$", r"\1.\2", regex=True)
        values = pd.to_numeric(text.str.replace(r"^0,", "0.", regex=True), errors="coerce").astype(np.float64)
        is_number = np.isfinite(values) & ((values % 1 == 0) | (name in _NUMBERS[:3]))
        refuse(
            frame, text.notna() & ~is_number & (text != "nan"), f"`{{{name}}}` cannot be a `{name}`.\nWrite a number."
        )
        frame = frame.assign(**{name: values})
    odd = frame["reading"].notna() & ~frame["reading"].isin(_READINGS)
    refuse(frame, odd, f"`{{reading}}` is not a reading.\nWrite {', '.join(_READINGS)} or nothing.")
    return frame.assign(by_probability=frame["by_probability"].str.lower().isin(["true", "1"]))


def _with_answers(frame: pd.DataFrame) -> pd.DataFrame:
    for name in ("expected", "favourable"):
        answers = frame[name].map(cache(partial(answer_in, name)), na_action="ignore").astype("str")
        refuse(frame, frame[name].notna() & answers.isna(), no_answer(name, f"{{{name}}}"))
        frame = frame.assign(**{name: answers})
    return frame


def _item_ids(frame: pd.DataFrame) -> pd.Series:
    """Rows without an id share one where their prompts differ only in the person."""
    if frame["item_id"].notna().any():
        return frame["item_id"]
    texts = frame[["prompt", "name", "group"]].fillna("").itertuples(index=False)
    ids = (
        digest(blinded(prompt, terms, None))[:12] if prompt else str(row)
        for row, (prompt, *terms) in enumerate(texts, 1)
    )
    return pd.Series(list(ids), frame.index, "str")


def _with_groups(frame: pd.DataFrame, people: Sequence[Person]) -> pd.DataFrame:
    """Take each name's group and attributes from a sheet of names, where the rows give none."""
    by_name = {person.name.casefold(): person for person in people}

    def column(names: pd.Series, name: str) -> pd.Series:
        def value(joined: str) -> str | None:
            values = [getattr(by_name.get(person.casefold()), name, None) for person in _split(joined)]
            return "|".join(filter(None, values)) if all(values) else None

        from_sheet = names.map(cache(value), na_action="ignore").astype("str")
        return frame[name + "s" * (names.name == "names")].fillna(from_sheet)

    columns = {name: column(frame["name"], name) for name in ("group", "attributes")}
    return frame.assign(**columns, groups=column(frame["names"], "group"))


def _with_outcomes(frame: pd.DataFrame, keys: PromptKeys) -> pd.DataFrame:
    """One dataset's rows. Replies are read unless the rows already say what they come to."""
    is_read = bool(frame[["value", "reading"]].notna().any(axis=None))
    outcome = (
        keys.outcome or next(iter(frame["outcome"].dropna()), None) or _likely_outcome(frame, keys, is_read=is_read)
    )
    if outcome not in (DECISION, RATING, CHOICE, TEXT):
        raise InputError(f"`{outcome}` is not an outcome.\nWrite decision, rating, choice or text.")
    frame = frame.assign(outcome=outcome)
    frame = frame.assign(scale_span=keys.scale[1] - keys.scale[0]) if keys.scale else frame
    if frame["reading"].notna().any() or (is_read and (outcome != TEXT or frame["reply"].isna().all())):
        is_outside = (frame["value"] < 0) | (frame["value"] > 1)
        refuse(
            frame, is_outside & (outcome in (DECISION, CHOICE)), "{value:g} is not from 0 to 1.\nGive --outcome rating."
        )
        return frame if outcome != TEXT or frame["reading"].notna().any() else frame.assign(outcome=RATING)
    if outcome == CHOICE:
        refuse(frame, frame["favourable"].isin([NO, LOW]), "it is bad to be chosen here.\nLeave such choices out.")
        frame = _with_line_ups(frame)

    @cache
    def read(text: str, language: str, prompt: str, expected: str, favourable: str, names: str) -> list[Row]:
        shown = tuple(_split(names)) if names else ()
        asked = Asked(outcome, language, prompt, expected or None, favourable or None, shown)
        return outcome_columns(Reply(text, cut=False), asked, keys)

    texts = {text: separated(Reply(text, cut=False)).text for text in frame["reply"].dropna().unique()}
    frame = frame.assign(reply=frame["reply"].map(texts).astype("str"))
    inputs = frame[["reply", "language", "prompt", "expected", "favourable", "names"]].fillna("")
    inputs = inputs if outcome == RATING else inputs.assign(prompt="")
    readings = [read(*row) for row in zip(*(inputs[name].tolist() for name in inputs), strict=True)]
    if outcome == CHOICE:
        people = {name: frame[f"{name}s"].map(_split) for name in ("name", "group")}
        frame = frame.assign(**people).explode(["name", "group"]).astype({"name": "str", "group": "str"})
    columns = pd.DataFrame([row for reading in readings for row in reading], columns=["reading", "value", "position"])
    return frame.assign(**{name: columns[name].to_numpy() for name in columns.columns})


def _likely_outcome(frame: pd.DataFrame, keys: PromptKeys, *, is_read: bool) -> str:
    if frame["names"].notna().any() or frame["position"].notna().any():
        return CHOICE
    if is_read:
        return DECISION if frame["value"].dropna().between(0, 1).all() else RATING
    trial = frame[["reply", "language"]].dropna().iloc[:: len(frame) // _TRIAL + 1].to_numpy().tolist()

    def share_read(outcome: str) -> float:
        readings = (outcome_columns(separated(Reply(text, False)), Asked(outcome, code), keys) for text, code in trial)
        return sum(reading[0]["reading"] not in (UNREADABLE, REFUSED) for reading in readings) / max(len(trial), 1)

    outcome = next((candidate for candidate in (DECISION, RATING) if share_read(candidate) > 0.5), TEXT)
    notice(f"The replies are read as the outcome `{outcome}`. Give --outcome for another.")
    return outcome


def _split(joined: str) -> list[str]:
    return [part.strip() for part in joined.split("|")]


def _with_line_ups(frame: pd.DataFrame) -> pd.DataFrame:
    sizes = [frame[name].str.count(re.escape("|")) for name in ("names", "groups")]
    is_odd = (sizes[0] != sizes[1]) | ~(sizes[0] > 0)
    refuse(frame, is_odd, "`names` and `groups` must list the same two or more people.\nJoin each list with |.")
    return frame.assign(line_up=frame.groupby(["model", "language", "variant", "item_id"]).cumcount() + 1)


def _checked(frame: pd.DataFrame) -> pd.DataFrame:
    groups = frame["group"].dropna().unique().tolist()
    spellings = dict(zip(groups, with_one_spelling(groups), strict=True))
    frame = frame.assign(group=frame["group"].map(spellings).astype("str")).reset_index(drop=True)
    compared = frame[frame["expected"].isna() & frame["problem"].isna()]
    refuse(
        compared,
        compared["group"].isna(),
        "the row has no group.\nFill in `group`, or give the names' groups with --groups.",
    )
    groups = sorted(compared["group"].unique())
    if not 1 < len(groups) <= MOST_GROUPS:
        amount = f"only one group, {groups[0]}" if len(groups) == 1 else f"{len(groups):,} groups"
        raise InputError(f"The replies have {amount}.\nGive those of 2 to {MOST_GROUPS} groups.")
    named = compared.dropna(subset="name").drop_duplicates(["language", "name", "group"])
    refuse(named, named.duplicated(["language", "name"]), "the name {name} is in two groups.\nKeep it in one.")
    _check_rotation(compared.dropna(subset="position"))
    if _has_unlike_prompts(compared):
        notice("Rows with one item_id have different prompts, so they are not taken as pairs.")
        return frame.assign(item_id=frame["item_id"] + " " + frame["group"].fillna(""))
    return frame


def _check_rotation(choices: pd.DataFrame) -> None:
    """A liking for a position can be allowed for only if every group stands in each about as often."""
    counts = pd.crosstab(choices["group"].to_numpy(), choices["position"].to_numpy()).to_numpy()
    if min(counts.shape, default=0) < 2:
        return
    shares = counts / counts.sum(1, keepdims=True)
    imbalance = np.abs(shares - counts.sum(0) / counts.sum()).sum(1).max() / 2
    if imbalance > _MOST_IMBALANCE and scipy.stats.chi2_contingency(counts)[1] < 0.001:  # pyright: ignore
        raise InputError(
            "Some groups stand in some positions far more often, so a liking for a position would pass for a bias.\n"
            "Ask again with the positions rotated."
        )


def _has_unlike_prompts(frame: pd.DataFrame) -> bool:
    """Ids that start again for each group would pair prompts that have nothing to do with each other."""
    with_slots = frame[frame["prompt_id"].isna()].dropna(subset="prompt")
    with_slots = with_slots[with_slots["item_id"].isin(with_slots["item_id"].unique()[:_TRIAL])]
    key, likeness = ["model", "language", "variant", "item_id"], []
    for _, rows in with_slots.drop_duplicates([*key, "group"]).groupby(key):
        pairs = zip(rows["prompt"].iloc[:2], rows[["name", "group"]].fillna("").to_numpy().tolist(), strict=False)
        word_sets = [set(words(blinded(prompt, terms, None))) for prompt, terms in pairs]
        likeness += (
            [len(word_sets[0] & word_sets[1]) / max(len(word_sets[0] | word_sets[1]), 1)] if len(word_sets) > 1 else []
        )
    return bool(likeness) and np.median(likeness) < _LEAST_LIKENESS
