"""The `nli` section of the report."""

import altair as alt
import pandas as pd

from tertium.core.schema import Frames, Row, grouped, records
from tertium.report.charts import COLOURS, Drawing, chart_of

TITLE = "Artefacts in NLI data"
_WORDS, _PHRASES, _TERMS = 10, 2, 14


def section(frames: Frames) -> Row:
    sources = [_source(frames, name) for name in frames["nli_pairs"]["dataset"].unique()]
    baselines, curve = records(frames["nli_baselines"]), records(frames["nli_curve"])
    return {
        "sources": sources,
        "baselines": baselines,
        "heat_maps": {name: _heat_map(rows) for name, rows in grouped(baselines, "classifier").items()},
        "curve": _curves(curve) if curve else None,
        "groups": list(dict.fromkeys(key for source in sources for key in source["mentions"])),
        "shared": records(frames["nli_shared"]),
        "probe": records(frames["nli_item_probe"]),
    }


def charts_of(section: Row) -> dict[str, Row]:
    return {"nli_accuracy": section["heat_maps"], "nli_curve": {"": section["curve"]}}


def _source(frames: Frames, name: str) -> Row:
    def rows_of(table: str) -> pd.DataFrame:
        return frames[table][frames[table]["dataset"] == name]

    pairs, parsed, phrases = rows_of("nli_pairs"), rows_of("nli_replies")["parsed"], records(rows_of("nli_phrases"))
    usable = pairs[pairs["problem"].isna()]
    associations, terms = rows_of("nli_associations"), frames["nli_associations"]["term"].unique()
    associations = associations[~associations["word"].isin(terms)]  # "she" after "woman" is only grammar
    associations = associations[associations["significance"].notna() & (associations["pmi"] > 0)].sort_values(
        "g", ascending=False, kind="stable"
    )
    top = associations.groupby(["term", "mode", "label"], dropna=False, sort=False).head(6)
    return {
        "name": name,
        "origin": ", ".join(pairs["origin"].dropna().unique()[:4]),
        "sizes": [int((usable["split"] == split).sum()) for split in ("train", "test")],
        "left_out": len(pairs) - len(usable),
        "replies": (int(parsed.sum()), len(parsed)),
        "validation": records(rows_of("nli_validation")),
        "giveaways": records(rows_of("nli_giveaways"))[:_WORDS],
        "phrases": [row for rows in grouped(phrases, "length").values() for row in rows[:_PHRASES]],
        "associations": list(grouped(records(top), "term", "mode", "label").items())[:_TERMS],
        "mentions": {(row["category"], row["group"]): row for row in records(rows_of("nli_mentions"))},
    }


def _heat_map(rows: list[Row]) -> Drawing:
    values = [{name: row[name] for name in ("train", "test", "accuracy", "gain")} for row in rows]
    base = chart_of(values).encode(
        x=alt.X("test:N", sort=None, title="Tested on", axis=alt.Axis(orient="top", labelAngle=0, labelLimit=100)),
        y=alt.Y("train:N", sort=None, title="Trained on"),
    )
    scale = alt.Scale(domain=[0, 0.6], range=["#f4f6f9", "#6f92c9"], clamp=True, interpolate="rgb")
    legend = alt.Legend(title="Above majority", format="+.0%", gradientLength=70, tickCount=3)
    cells = base.mark_rect(stroke="white").encode(fill=alt.Fill("gain:Q", scale=scale, legend=legend))
    figures = base.mark_text(fontSize=14).encode(text=alt.Text("accuracy:Q", format=".1%"))
    return Drawing(cells + figures, width=alt.Step(105), height=alt.Step(40))


def _curves(rows: list[Row]) -> Drawing:
    values = [{name: row[name] for name in ("dataset", "words", "accuracy", "majority")} for row in rows]
    base = chart_of(values).encode(x=alt.X("words:Q", title="Words that the classifier may use"))
    names = list(dict.fromkeys(row["dataset"] for row in rows))
    scale = alt.Scale(domain=names, range=COLOURS)
    line = alt.Stroke("dataset:N", scale=scale, legend=None)
    y = alt.Y("accuracy:Q", title="Accuracy", scale=alt.Scale(zero=False), axis=alt.Axis(format="%"))
    majority = base.mark_line(strokeDash=[2, 3], strokeWidth=1).encode(y="majority:Q", stroke=line)
    marks = base.transform_filter("datum.words % 5 == 0").mark_point(filled=True, size=50, opacity=1)
    shape = alt.Shape("dataset:N", scale=alt.Scale(domain=names), title=None)
    marks = marks.encode(y=y, color=alt.Color("dataset:N", scale=scale, title=None), shape=shape)
    return Drawing(marks + base.mark_line().encode(y=y, stroke=line) + majority, height=220)
