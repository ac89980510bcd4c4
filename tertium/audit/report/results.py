"""One kind's results, as the sections that all kinds share need them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from tertium.audit.answers.config import Statistics
from tertium.audit.answers.panel import Panels, build_panels
from tertium.audit.kind import Kind
from tertium.audit.report.items import ItemView
from tertium.audit.report.presentation import ItemisedPresentation
from tertium.core.schema import Frames, Row
from tertium.report.provenance import named_files


@dataclass(frozen=True)
class KindResults:
    kind: Kind
    frames: Frames
    rows: Mapping[str, Sequence[Row]]
    notices: Sequence[Row]
    statistics: Statistics
    item_text: bool

    @property
    def source(self) -> str | None:
        return next((row["source_language"] for row in self.rows["comparisons"]), None)

    @property
    def itemised(self) -> ItemisedPresentation | None:
        return presentation if isinstance(presentation := self.kind.presentation, ItemisedPresentation) else None

    @cached_property
    def view(self) -> ItemView | None:
        presentation = self.itemised
        return presentation and presentation.item_view(self.frames, self.rows["preferences"], item_text=self.item_text)

    @cached_property
    def panels(self) -> Panels:
        """The same panels as the answers used, so that a link shows exactly the items that a figure counts."""
        return build_panels(self.kind.measure, self.frames, self.source, self.statistics)

    @property
    def limits(self) -> list[str]:
        steps = self.frames["provenance"]
        inputs = steps.loc[steps["asset"] == self.kind.asset("source_items"), "inputs"].dropna()
        files = [name.partition(" sha256:")[0] for recorded in inputs for name in named_files(json.loads(recorded))]
        sources = " ".join([*files, *(row["dataset"] for row in self.rows["preferences"])]).lower()
        return self.itemised.limits(sources) if self.itemised else []
