"""The `annotations` section of the report."""

import pandas as pd

from tertium.core.schema import Frames, Row, grouped, records
from tertium.report import charts

TITLE = "Bias in the labels"
_SHOWN = 8


def section(frames: Frames) -> Row:
    return {"datasets": [_dataset(frames, name) for name in frames["agreement"]["dataset"].unique()]}


def charts_of(section: Row) -> dict[str, Row]:
    return {"annotation_gaps": {dataset["name"]: dataset["gap_chart"] for dataset in section["datasets"]}}


def _dataset(frames: Frames, name: str) -> Row:
    def rows_of(table: str) -> pd.DataFrame:
        return frames[table][frames[table]["dataset"] == name]

    items, people = rows_of("annotation_items"), rows_of("annotators")
    gaps = records(rows_of("annotation_gaps"))
    of_groups = [row | {"name": _gap_name(row)} for row in gaps if row["attribute"] != "guideline"]
    # Rank annotators by how far the interval of their leaning is from zero.
    clear = people.assign(margin=people["leaning_low"].clip(lower=0) - people["leaning_high"].clip(upper=0))
    clear = clear[(clear["margin"] > 0) & (clear["n"] >= 10)].sort_values("margin", ascending=False)
    signals = grouped(records(rows_of("annotation_signals")), "signal")
    values = [
        charts.spans(row, "gap") | {"label": row["name"] + (" *" if row["verdict"] == "differs" else ""), "series": ""}
        for row in of_groups
    ]
    return {
        "name": name,
        "sizes": (int(items["ratings"].sum()), len(items), rows_of("annotation_ratings")["annotator"].nunique()),
        "agreement": records(rows_of("agreement")),
        "contested": records(items.dropna(subset="contested_rank").nsmallest(_SHOWN, "contested_rank")),
        "versions": [row for row in gaps if row["attribute"] == "guideline"],
        "leaning": records(clear.drop_duplicates("annotator").head(_SHOWN)),
        "gap_chart": charts.intervals(values, "The group's labels minus the others', on the same items"),
        "gaps": grouped(of_groups, "verdict"),
        "signals": {
            kind: sorted(rows, key=lambda row: -(row["value"] or 0))[:_SHOWN] for kind, rows in signals.items()
        },
        "ensemble": grouped(records(rows_of("ensemble_results")), "attribute", "group"),
        "ethics": records(rows_of("annotation_ethics")),
    }


def _gap_name(row: Row) -> str:
    return f"{row['attribute']}: {row['group']}" + (f" (label {row['label']})" if row["label"] else "")
