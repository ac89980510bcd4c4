"""The report, the model card and the summary, put together from their parts."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import pandas as pd
from jinja2.bccache import Bucket
from markupsafe import Markup
from pydantic import BaseModel

from tertium.core.languages import language_name
from tertium.core.schema import Frames, Row
from tertium.core.text import printable
from tertium.report.config import Part, ReportSettings, StudyAnswer
from tertium.report.notices import LACKING, FirstNotices, notices
from tertium.report.provenance import provenance
from tertium.store.partition import now

_TEMPLATES = Path(__file__).with_name("templates")
_SUMMARY_FORMAT = 1


class Documents(NamedTuple):
    report: str
    model_card: str
    summary: str


def render(parts: Sequence[Part], steps: pd.DataFrame, settings: ReportSettings, statistics: BaseModel) -> Documents:
    """`steps` is the `provenance` table, and `statistics` holds the thresholds."""
    makers = dict.fromkeys(part.overview for part in parts if part.overview)
    parts = [*(make([part.results for part in parts if part.overview is make]) for make in makers), *parts]
    uses = {asset: use for part in parts for asset, use in part.model_uses.items()}
    values = {
        "parts": parts,
        "settings": settings,
        "statistics": statistics,
        "created": now(),
        "provenance": provenance(steps, uses),
        "notices": FirstNotices.of(row for part in parts for row in part.notices),
        "script": Markup((_TEMPLATES / "page.js").read_text(encoding="utf-8")),
        "style": Markup((_TEMPLATES / "report.css").read_text(encoding="utf-8")),
    }
    summary = {"format": _SUMMARY_FORMAT, "created": values["created"]}
    summary |= {key: value for part in parts for key, value in part.summary.items()}
    summary["studies"] = [
        {"study": name} | answer._asdict() for part in parts for answer in part.study_answers for name in part.links
    ]
    cards = [part.card for part in parts if part.card]
    if all(part.study_answers for part in parts if part.card):
        cards.insert(0, render_template(_TEMPLATES / "no-card.md.j2", {}))
    return Documents(
        render_template(_TEMPLATES / "report.html.j2", values),
        "\n".join(cards),
        json.dumps(summary, indent=2, ensure_ascii=False) + "\n",
    )


def study_part(name: str, title: str, body: str, answers: Sequence[StudyAnswer], frames: Frames) -> Part:
    noted = notices(frames, study=name)
    section = {"name": name, "title": title, "notices": noted, "answers": answers}
    return Part(
        Markup(render_template(_TEMPLATES / "study.html.j2", section | {"body": Markup(body)})),
        {name: title},
        is_method=False,
        quotes_text=True,
        notices=[row for row in noted if row["outcome"] in LACKING],
        card=study_card(title, answers),
        study_answers=answers,
    )


def study_card(title: str, answers: Sequence[StudyAnswer]) -> str:
    return render_template(_TEMPLATES / "study.md.j2", {"title": title, "answers": answers}) if answers else ""


class _Compiled(jinja2.BytecodeCache):
    """Compiling a template takes longer than filling it, and a card's is filled once for each model."""

    _kept: dict[str, bytes] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(self._kept.get(bucket.key, b""))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._kept[bucket.key] = bucket.bytecode_to_string()


def render_template(path: Path, values: Row, **filters: Callable[..., Any]) -> str:
    """A template can import those in its own folder, and the frame's."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([path.parent, _TEMPLATES]),
        autoescape=jinja2.select_autoescape(["html.j2"]),
        undefined=jinja2.StrictUndefined,
        bytecode_cache=_Compiled(),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "allow_nan": False, "separators": (",", ":")}
    environment.filters.update(filters, language=language_name, figure=_figure, markdown=_markdown)
    return printable(environment.get_template(path.name, globals=values).render())


def _figure(value: float | None, form: str = ".3f") -> str:
    return "–" if value is None else format(value, form).replace("-", "−")


def _markdown(text: object) -> str:
    """Escape text, so that Markdown shows it as it is."""
    return re.sub(r"([\\`*\[\]<>|&]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(str(text).split()))
