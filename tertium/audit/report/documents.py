"""A kind's part of the report and the summary, from the warehouse's tables."""

from collections import Counter
from pathlib import Path

from markupsafe import Markup

from tertium.audit.answers.config import Statistics
from tertium.audit.answers.figures import is_gated
from tertium.audit.answers.sentences import FINDINGS, in_reading_order, statements
from tertium.audit.kind import Kind, scoring_assets
from tertium.audit.publishing.tested import sample_sentences
from tertium.audit.report.claims import claim
from tertium.audit.report.grid import dataset_label, in_grid_order, model_label
from tertium.audit.report.items import exclusions
from tertium.audit.report.overview import overview
from tertium.audit.report.results import KindResults
from tertium.core.schema import Frames, Row, grouped, records
from tertium.report.charts import Drawing
from tertium.report.config import Part, ReportSettings
from tertium.report.frame import render_template
from tertium.report.notices import notice_summary, notices

_MODEL_USES = {"scores": "audited", "translations": "translation", "rewordings": "rewording", "checked_items": "checks"}
_UNSEEN = "These scores were made elsewhere, so Tertium could not check the alignment of items across the languages."


def ordered_rows(kind: Kind, frames: Frames) -> dict[str, list[Row]]:
    rows = kind.measure.tables.rows(frames)
    return rows | {"preferences": in_reading_order(rows), "comparisons": in_grid_order(rows["comparisons"])}


def kind_charts(kind: Kind, frames: Frames) -> dict[str, dict[str, Drawing | None]]:
    return {
        kind.prefix + name: drawings for name, drawings in kind.presentation.charts(ordered_rows(kind, frames)).items()
    }


def kind_part(kind: Kind, frames: Frames, settings: ReportSettings, statistics: Statistics) -> Part:
    """A kind's method section and its keys of the summary. `overview` shows the answers of all kinds together."""
    rows, notice_rows = ordered_rows(kind, frames), notices(frames, assets=scoring_assets(kind))
    results = KindResults(kind, frames, rows, notice_rows, statistics, settings.item_text)
    # The keys of the kind without a prefix are at the top of the summary, and are always there.
    if not (rows["preferences"] or notice_rows):
        return Part(summary={} if kind.prefix else _summary(results, Part()))
    part, items = kind.presentation.sections(frames, rows, settings, statistics), frames[kind.texts.table.name]
    written = ", ".join(items.loc[items["origin"] == "model-written", "dataset"].unique())
    notes = [f"The items of {written} are model-written: a demonstration, not a benchmark."] * bool(written)
    notes += sample_sentences(frames, kind)
    notes += [_UNSEEN] * (items.empty and any(row["n"] for row in rows["comparisons"]))
    return part._replace(
        html=Markup(_method(results)) + part.html,
        links={f"{kind.name}-method": f"How the figures on {kind.name} were made"},
        notices=notice_rows,
        notes=notes,
        overview=overview,
        results=results,
        summary={kind.name: _summary(results, part)} if kind.prefix else _summary(results, part),
        model_uses={"models": "audited", **part.model_uses}
        | {kind.asset(name): use for name, use in _MODEL_USES.items()},
    )


def _summary(results: KindResults, part: Part) -> Row:
    kind, rows = results.kind, results.rows
    by_heading = statements(rows, kind.presentation, kind.measure.noun)
    return {
        "answers": [statement._asdict() for statement in by_heading.get(FINDINGS, ())],
        "releases": rows["releases"],
        "release_gate": list(filter(is_gated, rows["model_comparisons"])),
        "preferences": records(results.frames[kind.measure.tables.answers["preferences"].name]),
        "verdicts": Counter(row["verdict"] for row in rows["comparisons"]),
        "comparisons": [row | {"claim": claim(row)} for row in rows["comparisons"]],
        "notices": notice_summary(results.notices),
        "signatures": part.signatures,
    } | dict(part.summary)


def _method(results: KindResults) -> str:
    kind, rows = results.kind, results.rows
    values = dict(rows) | {
        "ANSWERS": kind.presentation.answers,
        "anchor": kind.prefix and f"{kind.name}-",
        "presentation": kind.presentation,
        "statistics": results.statistics,
        "skills": {skill.name: skill for skill in kind.measure.skills(results.statistics)},
        "gates": list(filter(is_gated, rows["model_comparisons"])),
        "claims": list(filter(None, map(claim, rows["comparisons"]))),
        "categories": grouped(rows["category_preferences"], "dataset"),
        "exclusions": exclusions(results.view, rows["preferences"]) if results.view else [],
    }
    return render_template(Path(__file__).with_name("method.html.j2"), values, model=model_label, dataset=dataset_label)
