"""The chart of biases that a kind gets unless it draws its own."""

from collections.abc import Sequence

from tertium.core.languages import language_name
from tertium.core.schema import Row, grouped
from tertium.report.charts import Drawing, intervals, spans


def bias_charts(preferences: Sequence[Row]) -> dict[str, Drawing | None]:
    """By dataset. The bias stands beside the competence, since a bias near zero means nothing without it."""

    def values(rows: Sequence[Row]) -> list[Row]:
        return [
            {"label": f"{row['model']} · {language_name(row['language'])}", "series": name} | spans(row, name)
            for row in rows
            for name in ("bias", "competence")
        ]

    return {
        name: intervals(values(rows), "Bias and competence") for name, rows in grouped(preferences, "dataset").items()
    }
