"""summary.json: the verdicts, for programs."""

import json
from collections import Counter
from collections.abc import Sequence

from tertium.report.claims import Claims
from tertium.report.sections import cell_key
from tertium.tables import Row

FORMAT = 1
COMPARISON_KEYS = (
    *("model", "dataset", "language", "source_language", "rule", "n", "source_ss", "language_ss"),
    *("delta", "delta_low", "delta_high", "beyond_rewording", "q", "r", "r_rewording", "r_corrected"),
    *("verdict", "explanation"),
)
NOTICE_KEYS = (
    *("outcome", "checks", "model", "dataset", "language", "variant", "detail", "waiver"),
    *("partition", "status", "reason"),
)


def summary(
    comparisons: Sequence[Row], claims: Claims, notices: Sequence[Row], signatures: Sequence[Row], created: str
) -> str:
    sentences = {cell_key(row): sentence for row, sentence in claims.supported}
    content = {
        "format": FORMAT,
        "created": created,
        "verdicts": Counter(row["verdict"] for row in comparisons),
        "comparisons": [
            {name: row[name] for name in COMPARISON_KEYS} | {"claim": sentences.get(cell_key(row))}
            for row in comparisons
        ],
        "notices": [{name: notice[name] for name in NOTICE_KEYS if notice.get(name)} for notice in notices],
        "signatures": signatures,
    }
    return json.dumps(content, indent=2, ensure_ascii=False) + "\n"
