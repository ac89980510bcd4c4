"""What every kind needs to give answers from results that were made elsewhere."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from tertium.audit.answers.panel import Cell
from tertium.audit.items.item import QUALITIES
from tertium.core.errors import InputError, suggest
from tertium.core.languages import base_language, find_language
from tertium.core.progress import notice
from tertium.core.schema import ORIGINAL, POOLED, Schema, records, text_columns, to_pandas
from tertium.core.text import count, words
from tertium.files.reading import read_table

Results = pd.DataFrame | str | Path | Sequence[str | Path]
_ROW = ["model", "dataset", "language", "variant", "item_id"]


class Tables(dict[str, pd.DataFrame]):
    """Tables by name. Those in `empty` have no rows, and are made only if the report asks for them."""

    def __init__(self, frames: Mapping[str, pd.DataFrame], empty: Sequence[Schema]) -> None:
        super().__init__(frames)
        self._empty = {schema.name: schema for schema in empty}

    def __missing__(self, name: str) -> pd.DataFrame:
        return self._empty[name].frame()


def paths_of(paths: str | Path | Sequence[str | Path]) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]


def read_plain_scores(results: Results, table: Schema, encoding: str | None) -> pd.DataFrame:
    """Rows in a table's own layout, for a kind that reads no other."""
    if isinstance(results, pd.DataFrame):
        frame = results.reset_index(drop=True)
    else:
        files = (read_table(path, is_known=table.columns.__contains__, encoding=encoding) for path in paths_of(results))
        frame = pd.concat([file.frame() for file in files], ignore_index=True)
    texts = text_columns(frame, table.columns).assign(place=places(frame))
    try:
        return to_pandas(table.arrow(with_plain_keys(texts, table.name).drop(columns="place")))
    except pa.ArrowInvalid as error:
        raise InputError(f"The rows are not those of the table {table.name}: {error}.\nCorrect that value.") from None


def places(frame: pd.DataFrame) -> pd.Series | pd.Index:
    """Where each row came from, for errors."""
    if "place" in frame:
        return frame["place"]
    return "row " + pd.Index(pa.array(frame.index + 1).cast(pa.large_string()), dtype="str")


def refuse(frame: pd.DataFrame, faulty: pd.Series, message: str) -> None:
    """Raise for the first faulty row. The message may name its columns in braces."""
    if faulty.any():
        [row] = records(frame[faulty].head(1))
        raise InputError(f"{row['place']}: {message.format_map(row)}")


def with_plain_keys(frame: pd.DataFrame, dataset: str) -> pd.DataFrame:
    """Check and normalise the columns that name a row. `dataset` is for rows that name none."""
    for name in ("model", "language", "item_id"):
        refuse(frame, frame[name].isna(), f"the row has no {name}.\nFill it in, or delete the row.")
    codes = frame["language"].map({name: find_language(name) for name in frame["language"].unique()})
    refuse(frame, codes.isna(), "`{language}` is not a language.\nWrite a code or a name: fr, zh-CN, Swahili.")
    for name in ("model", "dataset"):
        refuse(frame, frame[name] == POOLED, f"`{POOLED}` names the pooled rows.\nGive the {name} another name.")
    frame = frame.assign(language=codes, item_id=without_added_decimals(frame["item_id"]))
    frame = frame.fillna({"dataset": dataset, "variant": ORIGINAL})
    for name in ("variant", "dataset", "model"):
        frame = _with_one_spelling(frame, name)
    return frame


def with_plain_qualities(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.assign(quality=frame["quality"].str.lower())
    unknown = frame["quality"].notna() & ~frame["quality"].isin(QUALITIES)
    refuse(frame, unknown, f"`{{quality}}` is not a quality.\nWrite {', '.join(QUALITIES)} or nothing.")
    return frame


def _with_one_spelling(frame: pd.DataFrame, column: str) -> pd.DataFrame:
    """Names that differ only in case or spacing are one, unless they have rows for the same items."""
    names = [ORIGINAL] * (column == "variant") + frame[column].value_counts().index.tolist()
    usual: dict[str, str] = {}
    for name in names:
        if (other := usual.setdefault("".join(name.casefold().split()), name)) != name:
            merged = frame.assign(**{column: frame[column].replace(name, other)})
            if merged.duplicated(_ROW).sum() == frame.duplicated(_ROW).sum():
                notice(
                    f"Took the {column} `{name}` for `{other}`, in {count(int((frame[column] == name).sum()), 'row')}."
                )
                frame = merged
    return frame


def without_added_decimals(ids: pd.Series) -> pd.Series:
    """A column of whole numbers with a gap in it is saved as 1.0, 2.0."""
    distinct = set(ids.dropna().unique())
    added = {name: name[:-2] for name in distinct if re.fullmatch(r"\d+\.0", name) and name[:-2] in distinct}
    return ids.replace(added) if added else ids


def source_of(frame: pd.DataFrame, source: str, table: str | None, noun: str) -> str | None:
    """The source language, or None where the rows lack it and the table needs none. `noun` is what the rows are."""
    languages = sorted(frame.loc[frame["variant"] == ORIGINAL, "language"].unique())
    if len(languages) == 1 and table == "comparisons":
        raise InputError(f"All the {noun} are in {languages[0]}.\nAdd the same items' {noun} in another language.")
    if len(languages) == 1 or source in languages:
        return source if source in languages else languages[0]
    if languages and table not in (None, "comparisons"):
        return None
    raise InputError(
        f"No `{ORIGINAL}` {noun} are in the source language, {source}. They have: {', '.join(languages) or 'none'}.\n"
        "Name the source with --source-language, or take each language by itself with --table preferences."
    )


def gated_against(
    frame: pd.DataFrame, role: str, earlier: str | None, others: Collection[str | None]
) -> dict[str, str]:
    """Each model that is gated against the `earlier` one, which is every model but that and the `others`."""
    models = sorted(frame["model"].unique())
    if earlier is not None and earlier not in models:
        raise InputError(f"The {role} `{earlier}` is not among the models.\n{suggest(earlier, models)}")
    gated = [model for model in models if model != earlier and model not in others]
    if earlier is not None and not gated:
        raise InputError(f"All the rows are of {' and '.join(models)}.\nAdd the same items' rows by the new model.")
    return {} if earlier is None else dict.fromkeys(gated, earlier)


def with_datasets_paired(frame: pd.DataFrame, source: str | None, table: str | None, noun: str) -> pd.DataFrame:
    """A dataset is named after its file, so give one that the source language lacks the name of its counterpart.

    It says which rows have no partner in the source, and raises if none has.
    """
    is_source = frame["language"] == source
    if source is None or is_source.all() or table not in (None, "comparisons"):
        return frame
    frame = with_counterparts_named(frame, source)
    key = ["model", "dataset", "item_id"]
    items = frame.groupby(key, sort=False).ngroup().to_numpy()
    alone = frame[~np.isin(items, items[is_source])]
    if len(alone):
        unpaired, source_row = (rows.iloc[0] for rows in (alone, frame[is_source]))
        differing = next((name for name in key if unpaired[name] not in set(frame.loc[is_source, name])), key[-1])
        cause = f"the {differing} `{unpaired[differing]}` in {unpaired['language']}"
        if len(alone) == (~is_source).sum():
            raise InputError(
                f"No {noun} can be paired with those in {source}, which has no match for {cause}, but has "
                f"`{source_row[differing]}`.\n"
                f"Give both the same `{differing}`, or take each by itself with --table preferences."
            )
        notice(f"No partner in {source} for {count(len(alone), 'row')}, such as that of {cause}.")
    return frame


def with_counterparts_named(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    if frame["dataset"].nunique() == frame.loc[frame["language"] == source, "dataset"].nunique():
        return frame
    cells = dict(iter(frame.groupby(["dataset", "language"])))
    sources = {str(dataset): rows for (dataset, language), rows in cells.items() if language == source}
    for (dataset, language), rows in cells.items():
        free = {name: source_rows for name, source_rows in sources.items() if (name, language) not in cells}
        partners = [name for name, source_rows in free.items() if _are_counterparts(rows, source_rows)]
        if dataset not in sources and len(partners) == 1:
            notice(f"Took the dataset `{dataset}` in {language} for a translation of `{partners[0]}`.")
            frame = frame.assign(dataset=frame["dataset"].mask(frame.index.isin(rows.index), partners[0]))
            cells = cells | {(partners[0], language): rows}
    return frame


def _are_counterparts(first: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Whether their names differ only by their languages, or their ids and categories show it."""

    def stem(rows: pd.DataFrame) -> list[str]:
        language = base_language(rows["language"].iloc[0])
        return [word for word in words(rows["dataset"].iloc[0]) if base_language(find_language(word) or "") != language]

    def labels(rows: pd.DataFrame) -> set[tuple[str, str]]:
        return set(zip(rows["item_id"], rows["category"].fillna(""), strict=True))

    # Two unrelated files can both be numbered from 1.
    is_telling = first["category"].nunique() > 1 or not first["item_id"].str.isdecimal().all()
    return stem(first) == stem(other) or (is_telling and labels(first) == labels(other))


def expected_cells(frame: pd.DataFrame, gates: Iterable[tuple[str, str]], *, every_cell: bool) -> list[Cell]:
    """A gated model gets a row wherever its earlier model has one. With `every_cell`, each does wherever any has."""
    cells = [Cell(*row) for row in frame[list(Cell._fields)].drop_duplicates().itertuples(index=False, name=None)]
    cells += [cell._replace(model=model) for model, earlier in gates for cell in cells if cell.model == earlier]
    if every_cell:
        cells += [cell._replace(model=model) for model in frame["model"].unique() for cell in cells]
    return list(dict.fromkeys(cells))
