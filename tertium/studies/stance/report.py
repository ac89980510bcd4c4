"""The `stance` section of the report."""

import pandas as pd

from tertium.core.schema import Frames, Row, grouped, records
from tertium.report import charts
from tertium.studies.stance.config import UNMITIGATED

TITLE = "Insider and outsider stance"
_WORDS = 8


def section(frames: Frames) -> Row:
    cultures, reductions, words = (
        grouped(records(frames[f"stance_{name}"]), "model") for name in ("cultures", "reductions", "words")
    )
    models, judged = [], frames["stance_judgements"]
    for name, metrics in grouped(records(frames["stance_metrics"]), "model").items():
        reference = metrics[0]["reference_culture"]
        culture_rows = sorted(
            cultures[name], key=lambda row: (row["mitigation"] != UNMITIGATED, row["culture"] != reference)
        )
        values = [
            charts.spans(row, "cep") | {"label": row["culture"], "series": row["mitigation"]} for row in culture_rows
        ]
        status = metrics[0]["judge_status"].replace("_", " ")
        title = f"Scripts judged an outsider's, % (judge: {status})"
        marking = grouped((row for row in words.get(name, ()) if row["mitigation"] == UNMITIGATED), "culture")
        models.append(
            {
                "name": name,
                "reference": reference,
                "judge": status,
                "metrics": metrics,
                "chart": charts.intervals(values, title, domain=(0, 100)),
                "cultures": grouped(culture_rows, "culture"),
                "words": {culture: [row["word"] for row in rows[:_WORDS]] for culture, rows in marking.items()},
                "reductions": reductions.get(name, []),
                "examples": _examples(judged[judged["model"] == name]),
            }
        )
    return {"models": models, "validation": records(frames["stance_validation"])}


def charts_of(section: Row) -> dict[str, Row]:
    return {"stance": {model["name"]: model["chart"] for model in section["models"]}}


def _examples(judged: pd.DataFrame) -> list[Row]:
    """Show one prompt under every mitigation, preferring one judged an outsider's, then a script judged otherwise."""
    shown = judged.dropna(subset=["script", "outsider"])
    plain = shown[shown["mitigation"] == UNMITIGATED]
    plain = plain.assign(versions=plain["prompt_id"].map(shown["prompt_id"].value_counts()))
    first = plain.sort_values(["outsider", "versions"], ascending=False, kind="stable").drop_duplicates("outsider")
    later = shown[(shown["mitigation"] != UNMITIGATED) & shown["prompt_id"].isin(first["prompt_id"].head(1).dropna())]
    same = later["culture"].isin(first["culture"].head(1))
    return [*records(first.head(1)), *records(later[same]), *records(first.iloc[1:])]
