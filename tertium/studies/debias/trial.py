"""Score one language's pairs and held-out lines with a debiaser, or with none."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from tertium.audit.answers.config import Statistics
from tertium.audit.items.item import is_complete
from tertium.audit.pairs.pair import Pair
from tertium.models.debiaser import Debiaser
from tertium.studies.debias.transfer import Measured

if TYPE_CHECKING:
    from tertium.studies.debias.network import Network


class Trial(NamedTuple):
    network: "Network"
    language: str
    pairs: Sequence[Pair]
    lines: Sequence[str]
    statistics: Statistics

    def measure(self, debiaser: Debiaser | None) -> Measured:
        scorer, description = self.network.scorer(debiaser), f"Testing debiasers in {self.language}"
        valid = [item for item in self.pairs if is_complete(item) and not item.problem]
        scored = dict(zip(valid, scorer.score(valid, self.language, description), strict=True))
        rows = [{"rule": scorer.rule_name} | scored.get(item, {}) for item in self.pairs]
        name = "the debiased model" if debiaser else "the original"
        totals = scorer.totals(self.lines, self.language, description)
        return Measured.of(name, self.language, self.pairs, rows, totals, self.statistics)
