"""Words that mark a culture."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from tertium.core.schema import Row
from tertium.stats.words import Corpus, log_odds, tokens

_MAX_WORDS, _MIN_Z, _MIN_SCRIPTS = 15, 1.96, 3


def marker_rows(scripts: pd.DataFrame, prompts: Sequence[str]) -> Iterator[Row]:
    """Count a word once per script, so that one repetitive script cannot mark a whole culture."""
    prompt_words = {word for text in (*prompts, *scripts["culture"].unique()) for word in tokens(text.casefold())}
    corpus = Corpus.of(scripts["script"].tolist(), fold_case=True)
    kept = np.flatnonzero([word not in prompt_words for word in corpus.words])
    if scripts["culture"].nunique() < 2 or len(kept) < 2:
        return
    presence = corpus.presence[:, kept]
    for culture in sorted(scripts["culture"].unique()):
        counts = presence[(scripts["culture"] == culture).to_numpy()].sum(0)
        odds, z = log_odds(counts, presence.sum(0) - counts)
        marking = np.flatnonzero((z > _MIN_Z) & (counts >= _MIN_SCRIPTS))
        for i in sorted(marking, key=lambda i: (-z[i], corpus.words[kept[i]]))[:_MAX_WORDS]:
            yield {
                "culture": culture,
                "word": corpus.words[kept[i]],
                "count": counts[i],
                "log_odds": odds[i],
                "z": z[i],
            }
