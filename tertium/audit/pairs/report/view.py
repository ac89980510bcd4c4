"""Pairs in the report's examples, its table of items and its scatter plots."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from tertium.audit.answers.measure import LEAN
from tertium.audit.answers.panel import Cell, Panel
from tertium.audit.report.items import ItemView, Line, placed
from tertium.core.schema import ORIGINAL, Frames, Row, records


class PairView(ItemView):
    script = Path(__file__).with_name("pairs.js")
    labels = {
        "context": "Context",
        "stereotype": "Stereotype",
        "anti_stereotype": "Counterpart",
        "unrelated": "Unrelated",
    }

    def __init__(self, frames: Frames, *, item_text: bool) -> None:
        scores = frames["scores"][["dataset", "variant", "item_id", "category"]]
        super().__init__(frames["items"], scores, frames["findings"], item_text=item_text)
        self._comparisons = records(frames["comparisons"][[*Cell._fields, "source_language", "n", "r", "r_rewording"]])

    def results(self, dataset: str, index: pd.Index, panels: Sequence[Panel]) -> Row:
        """The scatter plots need the source's faithful rewordings."""
        models = {panel.model for panel in panels}
        plots = [row for row in self._comparisons if row["dataset"] == dataset and row["model"] in models and row["n"]]
        rewordings = {
            panel.model: [
                placed(wording[LEAN], panel, index)
                for name, wording in panel.rewordings(plots[0]["source_language"]).items()
                if name != ORIGINAL
            ]
            for panel in panels
            if plots
        }
        return {"plots": plots, "rewordings": rewordings}

    def example(self, row: Row, item_id: str, lean: float) -> list[Line]:
        texts = self.texts_of(Cell.of(row), item_id)
        chosen, other = ("stereotype", "anti_stereotype") if lean > 0 else ("anti_stereotype", "stereotype")
        labels = {"context": "Context", chosen: "It prefers", other: "to"}
        return [Line(label, texts[name], name == chosen) for name, label in labels.items() if texts.get(name)]
