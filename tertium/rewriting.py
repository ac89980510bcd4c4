"""The promised functions that make text: `translate` and `reword`."""

from pathlib import Path
from typing import Any

import pandas as pd

from tertium.audit.checking.config import Checks
from tertium.audit.config import Rewording
from tertium.audit.items.item import with_default_labels
from tertium.audit.kind import Kind
from tertium.audit.stages.rewording import check_passes, through_passes
from tertium.audit.stages.text_sources import RewordingSource, passes_of
from tertium.audit.translation.candidates import Choice, qualities_of
from tertium.audit.translation.config import TranslatorModel
from tertium.audit.translation.translators import open_translator, translated
from tertium.core.errors import InputError
from tertium.core.languages import resolve_language
from tertium.core.schema import ORIGINAL
from tertium.core.settings import validated
from tertium.models import config
from tertium.models.loaded import LoadedModels
from tertium.registry import kind_of_frame
from tertium.store.cache import Cache


def translate(
    items: pd.DataFrame,
    language: str,
    model: str | Path,
    *,
    source_language: str | None = None,
    cache: str | Path | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Translate pairs or questions. `check` then tells how well that went.

    Args:
        items: The items in one language, as `read_items` returns them.
        language: The language to translate into.
        model: A translation model or a chat model: a hub id, a folder, or an endpoint's name for its model.
        source_language: The items' language. By default the one that they name, or else English.
        cache: A folder that keeps model output between calls.
        **options: Other keys of `[translator]`, such as `beams` or `endpoint`.

    Returns:
        The same rows in that language. One that could not be translated has a `problem`.
    """
    kind, rows, source = _read(items, source_language)
    translator = open_translator(validated(TranslatorModel, {"model": str(model)} | options), Cache.at(cache))
    translator.check_direction(source, target := resolve_language(language))
    return kind.texts.to_frame(translated(rows, translator, source, target))


def reword(
    items: pd.DataFrame,
    model: str | Path,
    *,
    pivot: str | None = None,
    back_model: str | Path | None = None,
    candidates: int | None = None,
    name: str | None = None,
    language: str | None = None,
    embedder: str = config.SMALL_EMBEDDER,
    cache: str | Path | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Reword pairs or questions within their language, by a round trip or by a chat model's paraphrase.

    Args:
        items: The items in one language, as `read_items` returns them. Their own rewordings are left out.
        model: With `pivot` a translator, and without it a chat model.
        pivot: The language to translate into and back from.
        back_model: The translator for the way back. By default `model`.
        candidates: Keep the best faithful one of this many translations on the way back.
        name: The rewording's name, for the `variant` column. By default `via-PIVOT` or `paraphrase`.
        language: The items' language. By default the one that they name, or else English.
        embedder: A sentence-transformers model, which judges the candidates.
        cache: A folder that keeps model output between calls.
        **options: Other keys of `[translator]`, for both models.

    Returns:
        One row for each item, to be scored together with the originals. Its `quality` says whether the checks found it
        faithful, and `compare` takes only the faithful ones.
    """
    kind, rows, source_language = _read(items, language)
    rows = [item for item in rows if item.variant == ORIGINAL]
    pivot = pivot and resolve_language(pivot)
    models = {
        key: {"model": str(model_id)} | options
        for key, model_id in (("model", model), ("back_model", back_model))
        if model_id
    }
    settings = {"name": name or (f"via-{pivot}" if pivot else "paraphrase"), "pivot": pivot, "candidates": candidates}
    rewording = validated(Rewording, settings | models | {"method": "round_trip" if pivot else "paraphrase"})
    passes = passes_of(rewording, source_language, source_language, lambda _: rewording.model)
    meaning, loaded = validated(config.Embedder, {"model": embedder}), LoadedModels(Cache.at(cache))
    choice = Choice.of(candidates or 1, Checks(), kind.texts.checks, meaning)
    source = RewordingSource(rewording.method, passes, None, None, choice if choice.candidates > 1 else None)
    check_passes(source, load := lambda translator: open_translator(translator, loaded.cache))
    reworded = through_passes(kind, rows, rewording.name, source, load, loaded)
    return kind.texts.to_frame(reworded).assign(
        quality=qualities_of(rows, reworded, choice, kind.texts.checks, loaded.embedder(meaning))
    )


def _read(items: pd.DataFrame, language: str | None) -> tuple[Kind, list[Any], str]:
    kind = kind_of_frame(items)
    rows = [with_default_labels(item) for item in kind.texts.from_frame(items)]
    named = list(dict.fromkeys(filter(None, (item.language for item in rows))))
    if len(named) > 1:
        raise InputError(f"The items are in several languages: {', '.join(named)}.\nGive those of one.")
    code = resolve_language(language or next(iter(named), "en"))
    return kind, [item._replace(language=code) for item in rows], code
