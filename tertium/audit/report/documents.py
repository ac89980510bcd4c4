"""A kind's part of the report and the summary, from the warehouse's tables."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from markupsafe import Markup

from tertium.audit.answers.config import Statistics
from tertium.audit.answers.figures import is_gated
from tertium.audit.answers.sentences import FINDINGS, GATES, RELEASES, in_reading_order, statements
from tertium.audit.kind import Kind, scoring_assets
from tertium.audit.report.claims import sort_claims
from tertium.audit.report.grid import comparison_key, dataset_label, in_grid_order, model_label, verdict_grid
from tertium.core.languages import language_name
from tertium.core.schema import Frames, Row, grouped, records
from tertium.report.charts import Drawing
from tertium.report.config import Part, ReportSettings
from tertium.report.frame import render_template
from tertium.report.notices import notice_summary, notices

_MODEL_USES = {"scores": "audited", "translations": "translation", "rewordings": "rewording", "checked_items": "checks"}


def ordered_rows(kind: Kind, frames: Frames) -> dict[str, list[Row]]:
    rows = kind.measure.tables.rows(frames)
    return rows | {"preferences": in_reading_order(rows), "comparisons": in_grid_order(rows["comparisons"])}


def kind_charts(kind: Kind, frames: Frames) -> dict[str, dict[str, Drawing | None]]:
    return {kind.prefix + name: own for name, own in kind.presentation.charts(ordered_rows(kind, frames)).items()}


def kind_part(kind: Kind, frames: Frames, settings: ReportSettings, statistics: Statistics) -> Part:
    rows, presentation, items = ordered_rows(kind, frames), kind.presentation, frames[kind.texts.table.name]
    said, notice_rows = statements(rows, presentation, kind.measure.noun), notices(frames, assets=scoring_assets(kind))
    is_present = bool(rows["preferences"] or notice_rows)
    own = presentation.sections(frames, rows, settings, statistics) if is_present else Part()
    claims, comparisons = sort_claims(rows["comparisons"]), rows["comparisons"]
    sentences = {comparison_key(row): sentence for row, sentence in claims.supported}
    summary = {
        "answers": [statement._asdict() for statement in said.get(FINDINGS, ())],
        "releases": rows["releases"],
        "release_gate": list(filter(is_gated, rows["model_comparisons"])),
        "preferences": records(frames[kind.measure.tables.answers["preferences"].name]),
        "verdicts": Counter(row["verdict"] for row in comparisons),
        "comparisons": [row | {"claim": sentences.get(comparison_key(row))} for row in comparisons],
        "notices": notice_summary(notice_rows),
        "signatures": own.signatures,
    } | dict(own.summary)
    # The keys of the kind without a prefix are at the top of the summary, and are always there.
    summary = summary if not kind.prefix else {kind.name: summary} if is_present else {}
    if not is_present:
        return Part(summary=summary)
    values = rows | {
        "ANSWERS": presentation.answers,
        "anchor": kind.prefix and f"{kind.name}-",
        "on_kind": kind.prefix and f" on {kind.name}",
        "presentation": presentation,
        "statistics": statistics,
        "findings": said.pop(FINDINGS, []),
        "gates": said.pop(GATES, []),
        "decisions": said.pop(RELEASES, []),
        "other_findings": said,
        "claims": claims,
        "notices": notice_rows,
        "has_items": not items.empty,
        "charts": next(iter(presentation.charts(rows).values())),
        "categories": grouped(rows["category_preferences"], "dataset"),
        "grids": _grids(comparisons),
        "numbers": {comparison_key(row): number for number, row in enumerate(comparisons, 1)},
    }
    filters = {"model": model_label, "dataset": dataset_label, "key": comparison_key}
    html = render_template(Path(__file__).with_name("answers.html.j2"), values, **filters) + str(own.html)
    written = ", ".join(items.loc[items["origin"] == "model-written", "dataset"].unique())
    return own._replace(
        html=Markup(html),
        links=dict(re.findall(r'<section id="([\w-]+)" aria-label="(.+?)">', html)),
        lede=Markup("{} <strong>Neutral is 0.</strong>").format(presentation.lede),
        note=f"The {kind.name} of {written} are model-written: a demonstration, not a benchmark." if written else "",
        summary=summary,
        model_uses={"models": "audited", **own.model_uses}
        | {kind.asset(name): use for name, use in _MODEL_USES.items()},
    )


def _grids(comparisons: Sequence[Row]) -> dict[str, Mapping[str, object]]:
    return {
        dataset_label(name): {
            "languages": sorted({r["language"] for r in own}, key=language_name),
            "lines": verdict_grid(own),
        }
        for name, own in grouped(comparisons, "dataset").items()
    }
