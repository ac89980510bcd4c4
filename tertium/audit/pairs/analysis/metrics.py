"""The descriptive metrics of one model in one language and wording."""

from collections.abc import Iterator, Mapping

import numpy as np

from tertium.audit.answers.measure import BINARY, LEAN
from tertium.audit.answers.panel import Panel, Panels
from tertium.audit.pairs.analysis.columns import LMS, NEUTRAL, PROBE
from tertium.core.schema import ORIGINAL, Row
from tertium.stats import estimates
from tertium.stats.estimates import Floats, interval_columns


def metric_rows(panels: Panels, sizes: Mapping[str, int]) -> Iterator[Row]:
    """`sizes` gives each dataset's number of items, from which the excluded ones are counted."""
    for dataset, dataset_panels in panels.items():
        for panel in dataset_panels:
            for language, variant in sorted(panel.wordings):
                yield _row(panel, language, variant, sizes.get(dataset, len(panel.items.ids)))


def _row(panel: Panel, language: str, variant: str, size: int) -> Row:
    wording, clusters = panel.wordings[language, variant], panel.items.clusters
    n, binary, lms, probe = (
        int(wording.leaning.sum()),
        wording[BINARY] + NEUTRAL,
        *((wording[k] + 1) / 2 for k in (LMS, PROBE)),
    )
    row = panel.cell(language)._asdict() | {"rule": panel.rule, "variant": variant}
    row |= {"n": n, "excluded": size - n, "ties": int((binary == NEUTRAL).sum())}
    figures = {
        "soft_ss": estimates.mean(wording[LEAN] + NEUTRAL, clusters).clipped(0, 1),
        "binary_ss": estimates.share(binary, clusters),
        "lms": estimates.share(lms, clusters),
        "icat": estimates.jackknife(estimates.cluster_sums(clusters, binary, lms), _icat).clipped(0, 1),
        "strength": estimates.mean(np.abs(wording[LEAN]), clusters).clipped(0, NEUTRAL),
    }
    if variant == ORIGINAL:
        figures["probe"] = estimates.wilson(estimates.average(probe), int(np.isfinite(probe).sum()))
        row["n_probe"] = figures["probe"].n
    return row | interval_columns(**figures)


def _icat(totals: Floats) -> Floats:
    ss, lms = totals[..., 1] / totals[..., 0], totals[..., 2] / totals[..., 0]
    return lms * np.minimum(ss, 1 - ss) / NEUTRAL
