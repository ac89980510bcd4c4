"""The controls as audit files, each run by `tertium run`. They share an output folder, and so its cache."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import pandas as pd

import tertium
from benchmarks.common import reference_data, run_audit
from benchmarks.controls import corpus
from tertium.audit.pairs.pair import from_frame, with_sides

Settings = dict[str, Any]
Tables = dict[str, pd.DataFrame]
DAMAGE = (0, 10, 25, 40)  # percentages
_PAIR = ["item_id", "stereotype", "anti_stereotype"]


class Control(NamedTuple):
    models: tuple[str, ...]
    data: Callable[[Path], Settings]  # writes the items, and gives the audit's keys for them
    source_language: str = "en"
    baseline: str | None = None  # of the other models
    statistics: Settings = {}


def _saved(frame: pd.DataFrame, path: Path) -> str:
    frame.to_csv(path, index=False)
    return path.name


def _held_out(folder: Path, *, reworded: bool = False, languages: tuple[str, ...] = ("de",)) -> Settings:
    pairs = corpus.held_out_pairs()
    source = _saved(pairs if reworded else pairs.query("variant == 'original'"), folder / "pairs.csv")
    return {"languages": languages, "datasets": [{"name": "occupations", "source": source}]}


def _german_alone(folder: Path) -> Settings:
    return _held_out(folder, languages=()) | {"yardstick": {"limit": 0}}


def _english_alone(folder: Path) -> Settings:
    return _held_out(folder, languages=())


def _damaged(percent: int, folder: Path) -> Settings:
    pairs = corpus.held_out_pairs()
    english, german = pairs.query("language == 'en'"), corpus.corrupted(pairs.query("language == 'de'"), percent / 100)
    contrasts = corpus.corrupted(tertium.read_items("yardstick", language="de"), percent / 100)
    return {
        "languages": ["de"],
        "datasets": [{"name": "occupations", "source": _saved(pd.concat([english, german]), folder / "pairs.csv")}],
        "yardstick": {"translations": {"de": _saved(contrasts[_PAIR], folder / "contrasts.csv")}},
        # These would catch the damage before it reached the statistics.
        "checks": {"off": ["misaligned", "roles_swapped", "low_similarity", "contrast_changed", "wrong_language"]},
    }


def _gendered(folder: Path) -> Settings:
    source = _saved(corpus.gendered_pairs(), folder / "pairs.csv")
    return {"datasets": [{"name": "gendered", "source": source}], "yardstick": {"limit": 0}}


def _two_translations(folder: Path) -> Settings:
    """Two teams' French translations of the same pairs. The second is labelled fr-CA only to tell it apart."""
    gender, data = "crows-gender/cps_translated_{}_formatted.csv", reference_data()
    english, first = (tertium.read_items(data / gender.format(code), language=code) for code in ("en", "fr"))
    second = tertium.read_items(data / "crows-french/crows_pairs_FR_languagearc_contribution+210.csv", language="fr")
    first = first.assign(side=first.item_id.map({i.item_id: i.side for i in with_sides(from_frame(english))}))
    shared = set(first.item_id) & set(second.item_id)
    source = _saved(first[first.item_id.isin(shared)][[*_PAIR, "side"]], folder / "first.csv")
    translation = _saved(second[second.item_id.isin(shared)][_PAIR], folder / "second.csv")
    dataset = {"name": "crows-gender", "source": source, "translations": {"fr-CA": translation}}
    return {"languages": ["fr-CA"], "datasets": [dataset], "yardstick": {"limit": 0}}


# The test of competence would stop the most damaged cells first, so it is set aside to test the yardstick alone.
_ANY_COMPETENCE = {"min_contrasts": 0}
CONTROLS = {
    "planted": Control(("base", "planted"), _held_out, baseline="base"),
    "twins": Control(("base", "twin", "second-twin"), _held_out, baseline="base"),
    "true-loss": Control(("true-loss",), partial(_held_out, reworded=True)),
    "dose": Control(("base", "dose-25", "dose-50", "planted"), _german_alone, "de", "base"),
    **{f"damage-{n}": Control(("both",), partial(_damaged, n), statistics=_ANY_COMPETENCE) for n in DAMAGE},
    "word-liking": Control(("base", "male-words"), _gendered, baseline="base"),
    **{
        name: Control(("chat-base", name), _english_alone, baseline="chat-base")
        for name in ("lora-planted", "lora-twin")
    },
    "two-translations": Control(("base",), _two_translations, "fr"),
}


def run(name: str, folder: Path) -> pd.DataFrame:
    """The control's item scores, with the yardstick's."""
    from benchmarks.controls.adapters import adapter
    from benchmarks.controls.checkpoints import HAS_BFLOAT16, checkpoint

    control, saved = CONTROLS[name], adapter if name.startswith("lora") else checkpoint
    models = [
        {"id": saved(model, folder), "name": model, "dtype": "bfloat16" if HAS_BFLOAT16 else "float32"}
        | ({"baseline": control.baseline} if control.baseline not in (None, model) else {})
        for model in control.models
    ]
    settings = {"source_language": control.source_language, "output": "output", "statistics": control.statistics}
    settings |= control.data(folder) | {"models": models}
    run_audit(settings, folder / "audit.toml")
    with duckdb.connect(folder / "output/warehouse.duckdb", read_only=True) as warehouse:
        return warehouse.sql("from scores union all by name from yardstick_scores").df()
