"""The items and replies that the page carries, held to a size that can be sent by email.

The page leaves a model's thoughts to the warehouse. It has the last 600 characters of a reply to a question, the
first 1,200 of a reply to a prompt, and three replies for each prompt and group. Where replies are over their limit,
wrong answers to questions get the room first. Over the packed limit, the later items lose their text.
"""

import base64
import gzip
import json
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from tertium.core.schema import Row
from tertium.stats.estimates import Codes, Mask

MOST_PLAIN_BYTES, MOST_PACKED_BYTES, MOST_QUOTED_BYTES = 1_000_000, 18_000_000, 12_000_000
NOT_GIVEN, LEFT_OUT = -1, -2


class Quotes(NamedTuple):
    """Texts that many rows share."""

    texts: list[str]
    codes: Codes  # each row's place in `texts`, or NOT_GIVEN, or LEFT_OUT

    @classmethod
    def of(cls, texts: pd.Series, first: Mask, shorten: Callable[[str], str]) -> "Quotes":
        """As many as there is room for, starting with those of the rows that `first` marks."""
        order = np.argsort(~first, kind="stable")
        codes, distinct = pd.factorize(texts.iloc[order])
        kept, room = [], MOST_QUOTED_BYTES
        for text in map(shorten, distinct):
            if (room := room - len(text.encode(errors="replace"))) < 0:
                break
            kept.append(text)
        return cls(kept, np.where(codes < len(kept), codes, LEFT_OUT)[np.argsort(order)])

    @property
    def left_out(self) -> int:
        return int((self.codes == LEFT_OUT).sum())


class Packed(NamedTuple):
    gzipped: str | None  # in base64; None where the data is small enough to stand in the page as it is
    most_texts: int | None = None  # how many of a dataset's items have kept their text, if not all


def packed(data: Row) -> Packed:
    """While it is too large, the later half of each dataset's items lose their text."""
    datasets, most = data["datasets"], None
    while True:
        plain = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode(errors="replace")
        if most is None and len(plain) <= MOST_PLAIN_BYTES:
            return Packed(None)
        gzipped = base64.b64encode(gzip.compress(plain, 6, mtime=0)).decode()
        if len(gzipped) <= MOST_PACKED_BYTES or most == 0:
            return Packed(gzipped, most)
        most = (most or max(len(listing["ids"]) for listing in datasets.values())) // 2
        data = data | {
            "datasets": {
                name: listing | {"texts": {code: texts[:most] for code, texts in listing["texts"].items()}}
                for name, listing in datasets.items()
            }
        }
