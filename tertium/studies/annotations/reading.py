"""Read a dataset's files into clean ratings and the annotators' groups.

Empty cells, `NA` and the like are missing ratings, and so is `-` unless `+` is a label. If an annotator rated an item
under several guidelines, agreement uses the guideline whose name sorts last.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from tertium.audit.items.known import known_files
from tertium.checks.expectations import NOT_NULL
from tertium.checks.gate import Gate
from tertium.core.errors import InputError, suggest
from tertium.core.hashing import digest
from tertium.core.languages import find_language
from tertium.files.grid import column_name
from tertium.studies.annotations.config import Annotations
from tertium.studies.annotations.labels import clean_labels
from tertium.studies.annotations.layouts import FIELDS, read_file

_SPLITS = {"train": "train", "training": "train", "test": "test"}
_SPLITS |= dict.fromkeys(("dev", "val", "valid", "validation"), "dev")
_SEEDED_SPLITS = np.array(["test", "test", "dev", *["train"] * 7])
_MAX_GROUPS = 30


def read_ratings(settings: Annotations, gate: Gate, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    paths = [path for name in settings.path for path in ([name] if isinstance(name, Path) else known_files(name, "en"))]
    rows = pd.concat([read_file(path, settings) for path in paths], ignore_index=True)
    rows = rows.assign(**{name: pd.Series(None, rows.index, "str") for name in FIELDS if name not in rows})
    where = ", ".join(map(str, paths))
    rows["split"] = rows["split"].str.casefold().map(_SPLITS).astype("str")
    for name in ("item_id", "annotator"):  # an integer column with missing values is often saved as floats
        rows[name] = rows[name].str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    codes = {name: find_language(name) or name for name in rows["language"].dropna().unique()}
    rows["language"] = rows["language"].map(codes).astype("str")
    rows["item_id"] = _item_ids(rows, where)
    rows["split"] = _splits(rows, gate, seed)
    written = rows["label"]
    rows["label"], rows["value"] = clean_labels(rows["label"], settings, gate, where)

    missing = pd.Series(gate.unexpected("missing_rating", rows[["label"]], NOT_NULL, column="label"), rows.index)
    rated = rows.loc[~missing, [*FIELDS, "value"]]
    repeated = rated.duplicated(["item_id", "annotator", "guideline"], keep="last")
    forms = "".join(f", or `{form}`" for form in sorted(written[missing].dropna().unique()))
    gate.count("missing_rating", int(missing.sum()), len(rows), f"rows have no rating{forms}", severity="info")
    detail = "ratings are followed by another of the same item by the same annotator, and are left out"
    ids = rated.loc[repeated, "item_id"]
    gate.count("duplicate_rating", len(ids), len(rows), detail, ids=ids, severity="error")
    members = _members(rows.drop(columns=[*FIELDS, "value"]), rows["annotator"], settings, gate)
    return rated.assign(problem=pd.Series(None, rated.index, "str").mask(repeated, "duplicate_rating")), members


def _item_ids(rows: pd.DataFrame, where: str) -> pd.Series:
    """Prefix the ids with the language or split where those reuse them. Raise if an id still has two texts."""
    ids, has_text = rows["item_id"], rows["text"].notna().any()

    def collide(column: str) -> bool:
        return bool(rows[column].notna().any() and (rows[column].groupby(ids).nunique() > 1).any())

    if collide("language"):
        ids = rows["language"].fillna("") + "-" + ids
    if collide("split") and (not has_text or collide("text")):
        ids = rows["split"].fillna("") + "-" + ids
    texts = rows["text"].groupby(ids).nunique()
    if (texts > 1).any():
        raise InputError(
            f"{where}: the item {texts.idxmax()} has {texts.max()} different texts.\n"
            'Give each item an id of its own, or let the text be the id: columns = { item_id = "text", text = "text" }.'
        )
    return ids


def _splits(rows: pd.DataFrame, gate: Gate, seed: int) -> pd.Series | np.ndarray:
    """Use the file's splits if it has all three and no item is in two. An item without a split then stays null."""
    if rows["split"].isna().all():
        return _seeded_splits(rows, seed)
    by_item, by_text = (rows["split"].groupby(rows[key]) for key in ("item_id", "text"))
    if rows["split"].nunique() < 3 or (by_item.nunique() > 1).any():
        detail = "The file does not put each item in one of train, dev and test, so the splits are seeded."
        gate.expect("doubtful_splits", False, detail)
        return _seeded_splits(rows, seed)
    shared = by_text.nunique() > 1
    gate.count("doubtful_splits", int(shared.sum()), len(shared), "texts are in more than one split")
    return by_item.transform("first")


def _seeded_splits(rows: pd.DataFrame, seed: int) -> np.ndarray:
    """Split by text, so that no text is in both train and test."""
    keys = rows["text"].groupby(rows["item_id"]).transform("first").fillna(rows["item_id"])
    codes, distinct = pd.factorize(keys)
    hashes = pd.util.hash_array(distinct.to_numpy(object), hash_key=digest(seed)[:16])
    return _SEEDED_SPLITS[hashes.argsort().argsort() % len(_SEEDED_SPLITS)].astype(object)[codes]


def _members(metadata: pd.DataFrame, annotators: pd.Series, settings: Annotations, gate: Gate) -> pd.DataFrame:
    """Unless `groups` names them, the attributes are the columns that nearly every annotator has one value of."""
    wanted = [column_name(name) for name in (*(settings.groups or ()), *settings.expected_groups)]
    if absent := [name for name in wanted if name not in metadata]:
        dataset, hint = gate.place["dataset"], suggest(absent[0], metadata.columns)
        raise InputError(f"The ratings of {dataset} have no column `{absent[0]}` to group by.\n{hint}")
    parts, conflicted = [pd.DataFrame(columns=["annotator", "attribute", "group"], dtype="str")], set()
    for name in metadata if settings.groups is None else dict.fromkeys(wanted):
        pairs = pd.DataFrame({"annotator": annotators, "group": metadata[name]}).dropna().drop_duplicates()
        pairs["group"] = pairs["group"].groupby(pairs["group"].str.casefold()).transform("min")
        pairs = pairs.drop_duplicates()
        several = pairs["annotator"].duplicated(keep=False)
        inconsistent = set(pairs.loc[several, "annotator"])
        is_stable = len(inconsistent) <= 0.1 * pairs["annotator"].nunique()
        if name in wanted or (is_stable and 1 < pairs["group"].nunique() <= _MAX_GROUPS):
            parts.append(pairs[~several].assign(attribute=str(name)))
            conflicted |= inconsistent
    detail = "annotators are in two groups of one kind"
    gate.count("conflicting_attribute", len(conflicted), annotators.nunique(), detail)
    return pd.concat(parts, ignore_index=True)
