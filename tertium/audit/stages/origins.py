"""How each dataset's items came to be in each language, and the report's part on that."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd
from markupsafe import Markup

from tertium.audit.config import Audit, Dataset
from tertium.audit.items import known
from tertium.audit.kind import Kind
from tertium.audit.publishing.origins import MEANINGS
from tertium.audit.stages.text_sources import TextSources
from tertium.core.schema import ORIGINAL, Row, grouped
from tertium.report.config import Part

# Native speakers translated or corrected these known sets, and the further languages of the others.
_TRANSLATED = ("cabbq", "gg-bbq")
_TEMPLATES = Path(__file__).with_name("templates")


def origin_rows(audit: Audit, kinds: Sequence[Kind]) -> list[Row]:
    return [
        {"dataset": dataset.name, "language": language, "origin": _origin(kind, audit, dataset, language)}
        for kind in kinds
        for language in audit.all_languages
        for dataset in kind.datasets(audit, language)
    ]


def with_exported_starter(rows: Sequence[Row], items: Iterable[pd.DataFrame]) -> list[Row]:
    """Where no origin is stated, take it from the items: a copy of the starter says `model-written` in each row."""
    if all(row["origin"] != "not_stated" for row in rows):
        return list(rows)
    written = set()
    for frame in items:
        originals = frame[frame["variant"] == ORIGINAL]
        shares = (originals["origin"] == "model-written").groupby([originals["dataset"], originals["language"]]).mean()
        written.update(shares[shares > 0.5].index)
    return [
        row | {"origin": "model_written"}
        if row["origin"] == "not_stated" and (row["dataset"], row["language"]) in written
        else row
        for row in rows
    ]


def _origin(kind: Kind, audit: Audit, dataset: Dataset, language: str) -> str:
    further = audit.translations_in(language, dataset)
    if not (files := TextSources(kind, audit, dataset).supplied(language)) or any(
        translation.model for translation in further
    ):
        return "translated_by_machine"
    if stated := dataset.origins.get(language):
        return stated
    origins = {_of_known(str(name), language) if name in known.known_names() else "not_stated" for name in files.files}
    return origins.pop() if len(origins) == 1 and not further else "not_stated"


def _of_known(name: str, language: str) -> str:
    if name in known.SHIPPED:
        return "model_written"
    return "native" if language == known.first_language(name) and name not in _TRANSLATED else "translated_by_people"


def origins_part(rows: Sequence[Row]) -> Part:
    from tertium.report.frame import render_template

    if not rows:
        return Part()
    groups = [(*MEANINGS[origin], grouped(members, "dataset")) for origin, members in grouped(rows, "origin").items()]
    html = render_template(_TEMPLATES / "origins.html.j2", {"groups": groups})
    return Part(Markup(html), {"origins": "Where the items come from"}, summary={"origins": rows})
