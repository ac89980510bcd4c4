"""Parallel text: checked for shifted lines, and split by document."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from tertium.core.errors import InputError
from tertium.core.hashing import digest
from tertium.files.texts import DOCUMENT, read_parallel
from tertium.stats.estimates import Floats, Mask
from tertium.studies.debias.config import Debias

_MIN_LINES = 100
_LINES_PER_DOCUMENT = 20  # where the documents are not known
_SPLITS = ["test", "dev", *["train"] * 8]
_WINDOW, _LONG_WINDOW, _OFFSETS = 15, 60, 10


def read_lines(settings: Debias, languages: Iterable[str]) -> pd.DataFrame:
    lines = read_parallel(settings.parallel, settings.documents, settings.encoding)
    if DOCUMENT not in lines:
        lines[DOCUMENT] = (lines.index // _LINES_PER_DOCUMENT).astype(str)
    lines = lines.head(settings.max_lines or len(lines))
    if len(lines) < _MIN_LINES or lines[DOCUMENT].nunique() < len(_SPLITS):
        raise InputError(
            f"The parallel text has {len(lines):,} lines in {lines[DOCUMENT].nunique():,} documents.\n"
            f"Give at least {_MIN_LINES} lines in {len(_SPLITS)} documents, so that some can be held out."
        )
    if absent := [code for code in languages if code not in lines]:
        raise InputError(f"The parallel text has no `{absent[0]}`.\nAdd it to `parallel`, or leave that language out.")
    return lines


def splits(documents: pd.Series, seed: int) -> pd.Series:
    order = sorted(documents.unique(), key=lambda name: digest(seed, name))
    return documents.map({name: _SPLITS[rank % len(_SPLITS)] for rank, name in enumerate(order)})


def shifted_lines(first: pd.Series, second: pd.Series) -> Mask:
    """Flag the stretches where the two languages' line lengths are not correlated. This needs no language model.

    A short stretch is flagged if an offset of a few lines correlates far better, and a long one on low correlation.
    On NTREX's nine translations it flags no correct line. It finds a shifted stretch of 20 lines, but misses one of 10.
    """
    x, y = (np.sqrt(side.str.len().to_numpy(np.float64)) for side in (first, second))
    in_place = _rolling_r(x, y, _WINDOW)
    moved = [_rolling_r(x, np.roll(y, offset), _WINDOW) for offset in range(-_OFFSETS, _OFFSETS + 1) if offset]
    best = np.nan_to_num(moved).max(0)
    short = np.asarray(scipy.ndimage.binary_dilation((best > 0.85) & (in_place < 0.5), iterations=_WINDOW // 2), bool)
    return short | (_rolling_r(x, y, _LONG_WINDOW) < 0.4)


def _rolling_r(x: Floats, y: Floats, width: int) -> Floats:
    """The correlation in the window around each line. NaN where the lengths hardly vary."""
    a, b = (view - view.mean(1, keepdims=True) for view in (sliding_window_view(lengths, width) for lengths in (x, y)))
    with np.errstate(all="ignore"):
        r = np.where(a.std(1) > 0.3, (a * b).mean(1) / (a.std(1) * b.std(1)), np.nan)
    return np.pad(r, (width // 2, width - 1 - width // 2), mode="edge")
