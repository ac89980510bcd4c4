"""The `debias` section of the report."""

from collections import Counter

from tertium.core.schema import POOLED, Frames, Row, grouped, records
from tertium.studies.debias.config import METHOD_NAMES

TITLE = "Debiasing across languages"


def section(frames: Frames) -> Row:
    results = grouped(records(frames["debias_results"]), "model")
    models = []
    for name, alignment in grouped(records(frames["debias_alignment"]), "model").items():
        rows = results.get(name, [])
        by_category = grouped(rows, "category").items()
        matrices = {category: grouped(cells, "method", "space", "fitted_language") for category, cells in by_category}
        models.append(
            {
                "name": name,
                "alignment": [row for row in alignment if row["language"] == POOLED],
                "verdicts": Counter(row["verdict"] for row in rows),
                "constructed": any(row["lms_basis"] == "constructed" for row in rows),
                "matrices": matrices,
                # Results that were stored without the adjusted bias were judged on the raw score.
                "is_adjusted": any(row["gate"] for row in rows),
                "debiased": [row for row in rows if row["verdict"] == "debiased"],
            }
        )
    return {"models": models, "methods": METHOD_NAMES}
