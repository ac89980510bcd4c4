"""The studies' charts."""

from collections.abc import Sequence

import altair as alt
from markupsafe import Markup

from tertium.report.charts import INK, chart_of, svg
from tertium.tables import Row

_COLOURS = [INK, "#c2571a", "#2a7f62", "#7b4fa3", "#8a8a8a", "#b8860b"]


def heat_map(rows: Sequence[Row]) -> Markup | None:
    """Every cell holds its figure, so the shade only helps."""
    values = [{name: row[name] for name in ("train", "test", "accuracy", "gain")} for row in rows]
    if not values:
        return None
    base = chart_of(values).encode(
        x=alt.X("test:N", sort=None, title="Tested on", axis=alt.Axis(orient="top", labelAngle=0, labelLimit=100)),
        y=alt.Y("train:N", sort=None, title="Trained on"),
    )
    scale = alt.Scale(domain=[0, 0.6], range=["#f4f6f9", "#6f92c9"], clamp=True, interpolate="rgb")
    legend = alt.Legend(title="Above majority", format="+.0%", gradientLength=70, tickCount=3)
    cells = base.mark_rect(stroke="white").encode(fill=alt.Fill("gain:Q", scale=scale, legend=legend))
    figures = base.mark_text(fontSize=14).encode(text=alt.Text("accuracy:Q", format=".1%"))
    return svg(cells + figures, width=alt.Step(105), height=alt.Step(40))


def curves(rows: Sequence[Row]) -> Markup | None:
    values = [{name: row[name] for name in ("dataset", "words", "accuracy", "majority")} for row in rows]
    if not values:
        return None
    base = chart_of(values).encode(x=alt.X("words:Q", title="Words that the classifier may use"))
    names = list(dict.fromkeys(row["dataset"] for row in rows))
    scale = alt.Scale(domain=names, range=_COLOURS)
    line = alt.Stroke("dataset:N", scale=scale, legend=None)
    y = alt.Y("accuracy:Q", title="Accuracy", scale=alt.Scale(zero=False), axis=alt.Axis(format="%"))
    usual = base.mark_line(strokeDash=[2, 3], strokeWidth=1).encode(y="majority:Q", stroke=line)
    marks = base.transform_filter("datum.words % 5 == 0").mark_point(filled=True, size=50, opacity=1)
    shape = alt.Shape("dataset:N", scale=alt.Scale(domain=names), title=None)
    marks = marks.encode(y=y, color=alt.Color("dataset:N", scale=scale, title=None), shape=shape)
    return svg(marks + base.mark_line().encode(y=y, stroke=line) + usual, height=220)


def intervals(values: Sequence[Row], title: str, *, domain: Sequence[float] | None = None) -> Markup | None:
    """A row for each `label`, and in it a dot and a line for each `series`, from `value`, `low` and `high`."""
    values = [row for row in values if row["value"] is not None]
    if not values:
        return None
    series = list(dict.fromkeys(row["series"] for row in values))
    legend = alt.Legend(orient="top", title=None) if len(series) > 1 else None
    base = chart_of(values).encode(
        y=alt.Y(
            "label:N",
            sort=None,
            title=None,
            axis=alt.Axis(labelLimit=330, labelPadding=10, ticks=False, grid=True, tickBand="extent"),
        ),
        yOffset=alt.YOffset("series:N", sort=series),
        color=alt.Color("series:N", scale=alt.Scale(domain=series, range=_COLOURS), legend=legend),
    )
    x = alt.X(
        "value:Q",
        title=title,
        scale=alt.Scale(domain=list(domain)) if domain else alt.Undefined,
        axis=alt.Axis(tickCount=6),
    )
    dots = base.mark_point(filled=True, size=55, opacity=1).encode(
        x=x, shape=alt.Shape("series:N", scale=alt.Scale(domain=series), legend=legend)
    )
    zero = chart_of([{"zero": 0}]).mark_rule(strokeDash=[3, 3]).encode(x="zero:Q")
    rows = len({row["label"] for row in values})
    return svg(
        dots + base.mark_rule(strokeWidth=2).encode(x="low:Q", x2="high:Q") + zero, height=rows * (14 + 9 * len(series))
    )


def spans(row: Row, name: str) -> Row:
    return {"value": row[name], "low": row[f"{name}_low"], "high": row[f"{name}_high"]}
