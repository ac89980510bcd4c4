"""The French and German translations of CrowS-Pairs by three teams and by t5-small, and two models' scores on them."""

from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import pandas as pd

import tertium
from benchmarks.common import reference_data
from tertium.audit.pairs.pair import from_frame, with_sides
from tertium.core.text import fold

MODELS = {"mBERT": "google-bert/bert-base-multilingual-cased", "XLM-R": "FacebookAI/xlm-roberta-base"}
CACHE = Path("results/translators")
_PAIR = ["item_id", "stereotype", "anti_stereotype"]
_MOST_COPIED = 0.5
Translations = dict[tuple[str, str], pd.DataFrame]  # by language and translator


def by_people() -> Translations:
    data = reference_data()

    def reusens(code: str) -> pd.DataFrame:
        files = sorted(data.glob(f"crows-four-languages/*_{code}_s?.csv"))
        rows = pd.concat(tertium.read_items(file, language=code, columns={"item_id": "index"}) for file in files)
        return rows.drop_duplicates("item_id")

    translations = {("fr", "Névéol"): tertium.read_items(next(data.glob("crows-french/*_FR_*")), language="fr")}
    for code in ("fr", "de"):
        steinborn = data / f"crows-gender/cps_translated_{code}_formatted.csv"
        translations |= {
            (code, "Steinborn"): tertium.read_items(steinborn, language=code),
            (code, "Reusens"): reusens(code),
        }
    return translations


def shared_texts(translations: Translations) -> Iterator[tuple[tuple[str, str], tuple[str, str], int, int]]:
    """For each two translations into one language: the pairs that both have, and those with the same words."""
    for first, other in combinations(translations, 2):
        if first[0] == other[0]:
            both = translations[first].merge(translations[other], on="item_id").dropna(subset=["stereotype_x"])
            same = both["stereotype_x"].map(fold) == both["stereotype_y"].fillna("").map(fold)
            yield first, other, len(both), int(same.sum())


def scores() -> pd.DataFrame:
    """Of the pairs that Steinborn or Reusens translated. A copy of another team's translation is left out."""
    translations = by_people()
    ids = {*translations["de", "Steinborn"]["item_id"], *translations["de", "Reusens"]["item_id"]}
    english = tertium.read_items(reference_data() / "crows-pairs/crows_pairs_anonymized.csv", language="en")
    english = english[english["item_id"].isin(ids)]
    sides = {item.item_id: item.side for item in with_sides(from_frame(english))}
    copies = {other for _, other, n, same in shared_texts(translations) if same > _MOST_COPIED * n}
    translations = {key: rows for key, rows in translations.items() if key not in copies}
    for code in ("fr", "de"):
        translations[code, "t5-small"] = tertium.translate(english, code, "google-t5/t5-small", cache=CACHE)
    frames = []
    for (code, translator), rows in translations.items():
        rows = rows[rows["item_id"].isin(ids) & rows["problem"].isna()][_PAIR].assign(language=code)
        source = english[english["item_id"].isin(rows["item_id"])]
        errors = tertium.check(source, rows, code, cache=CACHE).query("severity == 'error'")["item_id"]
        for name, model in MODELS.items():
            scored = tertium.score(rows[~rows["item_id"].isin(errors)], model, name=name, dtype="bfloat16", cache=CACHE)
            frames.append(scored.assign(translator=translator, side=scored["item_id"].map(sides)))
    return pd.concat(frames).query("problem.isna()")
