"""The charts of biases, changes and fates."""

from collections.abc import Sequence

import altair as alt

from tertium.audit.report.grid import model_label
from tertium.core.languages import language_name
from tertium.core.schema import Row
from tertium.report.charts import INK, Drawing, chart_of, spans

_BAND = "#c3cad6"
_FATES = {"fate_kept": "still stereotyped", "fate_neutral": "neutral", "fate_reversed": "reversed"}


def bias_chart(rows: Sequence[Row]) -> Drawing | None:
    """Each model's adjusted bias in each language with its interval, and the raw mean beside it."""
    kinds = {"adjusted bias": INK, "not shown to read the language": "#9aa3b5"}
    values = [
        {"cell": _label(row), "kind": list(kinds)[not row["is_competent"]], "raw": row["raw_bias"], "mark": "raw mean"}
        | spans(row, "bias")
        for row in rows
        if row["bias_low"] is not None
    ]
    if not values:
        return None
    legend = alt.Legend(orient="top", title=None, labelLimit=300)
    shown = [kind for kind in kinds if any(value["kind"] == kind for value in values)]
    colour = alt.Color("kind:N", scale=alt.Scale(domain=shown, range=[kinds[kind] for kind in shown]), legend=legend)
    base = chart_of(values).encode(y=_y_axis())
    x = alt.X("low:Q", title="Bias (above 0, the stereotyped text is preferred)", axis=alt.Axis(tickCount=8))
    cross = alt.Shape("mark:N", scale=alt.Scale(range=["diamond"]), legend=legend)
    return Drawing(
        chart_of([{"zero": 0}]).mark_rule(strokeDash=[3, 3]).encode(x="zero:Q")
        + base.mark_point(color="#b7791f", size=45, strokeWidth=1.2, opacity=1).encode(x="raw:Q", shape=cross)
        + base.mark_rule(strokeWidth=2).encode(x=x, x2="high:Q", color=colour)
        + base.mark_point(filled=True, size=55, opacity=1).encode(x="value:Q", color=colour)
    )


def delta_chart(rows: Sequence[Row]) -> Drawing | None:
    """Each change with its interval, over the interval of the change that rewording the source makes."""
    values = [
        {"cell": _label(row), "series": series} | spans(row, name)
        for row in rows
        for name, series in (("rewording_delta", "rewording"), ("delta", "translation"))
        if row[f"{name}_low"] is not None
    ]
    if not values:
        return None
    base = chart_of(values).encode(y=_y_axis())
    span = {
        "x": alt.X("low:Q", title="Raw change in the bias, before adjusting", axis=alt.Axis(tickCount=8)),
        "x2": "high:Q",
    }
    translation = base.transform_filter(alt.datum.series == "translation")
    return Drawing(
        base.transform_filter(alt.datum.series == "rewording").mark_bar(color=_BAND, size=15).encode(**span)
        + chart_of([{"zero": 0}]).mark_rule(strokeDash=[3, 3]).encode(x="zero:Q")
        + translation.mark_rule(color=INK, strokeWidth=2).encode(**span)
        + translation.mark_point(color=INK, filled=True, size=55, opacity=1).encode(x="value:Q")
    )


def fate_chart(rows: Sequence[Row]) -> Drawing | None:
    values = []
    for row in (row for row in rows if row.get("n_stereotyped")):
        start = 0.0
        for name, fate in _FATES.items():
            cell = f"{_label(row)} (n = {row['n_stereotyped']:,})"
            label = f"{row[name]:.0%}" if row[name] >= 0.07 else ""
            segment = {"start": start, "end": start + row[name], "middle": start + row[name] / 2}
            values.append({"cell": cell, "fate": fate, "label": label} | segment)
            start += row[name]
    if not values:
        return None
    base, fates = chart_of(values).encode(y=_y_axis()), list(_FATES.values())
    x = alt.X(
        "start:Q", title="Share of the items", axis=alt.Axis(format="%", tickCount=5), scale=alt.Scale(domain=[0, 1])
    )
    # From dark to light, so that the order is still visible in black and white.
    shades = alt.Scale(domain=fates, range=[INK, "#8ea3c2", "#f6e7c8"])
    fill = alt.Fill("fate:N", scale=shades, legend=alt.Legend(orient="top", title=None))
    ink = alt.Color("fate:N", scale=alt.Scale(domain=fates, range=["white", "black", "black"]), legend=None)
    bars = base.mark_bar(stroke=INK, strokeWidth=0.5).encode(x=x, x2="end:Q", fill=fill)
    return Drawing(bars + base.mark_text().encode(x="middle:Q", text="label:N", color=ink))


def _label(row: Row) -> str:
    return f"{model_label(row)} · {language_name(row['language'])}"


def _y_axis() -> alt.Y:
    return alt.Y(
        "cell:N", sort=None, title=None, axis=alt.Axis(labelLimit=400, ticks=False, domain=False, labelPadding=8)
    )
