"""Charts. The report holds them as SVG, so that they need no script and print as they look."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import vl_convert

from tertium.core.schema import Row
from tertium.core.text import printable

_WIDTH, _ROW = 470, 22
INK = "#14213d"
COLOURS = [INK, "#c2571a", "#2a7f62", "#7b4fa3", "#8a8a8a", "#b8860b"]


def chart_of(values: Sequence[Row]) -> alt.Chart:
    return alt.Chart({"values": list(values)})


class Drawing:
    """An Altair chart, which becomes SVG when a template writes it."""

    def __init__(self, chart: Any, **size: Any) -> None:
        self.chart = chart.properties(**{"width": _WIDTH, "height": alt.Step(_ROW)} | size)

    def __html__(self) -> str:
        """Users' text enters only as data, which Vega escapes as it writes the SVG."""
        specification = _styled(self.chart).to_dict(validate=False)
        return vl_convert.vegalite_to_svg(_printable(specification), allowed_base_urls=[])


def stacked(drawings: Mapping[str, Drawing]) -> Any:
    """One Altair chart, with each subject's name as a title."""
    charts = [drawing.chart.properties(title=subject) for subject, drawing in drawings.items()]
    return _styled(charts[0] if len(charts) == 1 else alt.vconcat(*charts).resolve_scale(color="independent"))


def _styled(chart: Any) -> Any:
    plain = chart.configure_view(stroke=None)
    return plain.configure_axis(labelFontSize=12, titleFontSize=12).configure_legend(labelFontSize=12)


def _printable(value: Any) -> Any:
    """The chart library aborts the process on a control character."""
    if isinstance(value, dict):
        return {key: _printable(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_printable, value))
    return printable(value) if isinstance(value, str) else value


def intervals(values: Sequence[Row], title: str, *, domain: Sequence[float] | None = None) -> Drawing | None:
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
        color=alt.Color("series:N", scale=alt.Scale(domain=series, range=COLOURS), legend=legend),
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
    return Drawing(
        dots + base.mark_rule(strokeWidth=2).encode(x="low:Q", x2="high:Q") + zero, height=rows * (14 + 9 * len(series))
    )


def spans(row: Row, name: str) -> Row:
    return {"value": row[name], "low": row[f"{name}_low"], "high": row[f"{name}_high"]}
