"""When a dataset's intervals are narrow enough. Nothing here looks at whether a figure is significant.

Each figure must be within `precision` on enough items and clusters, with every category and group present. Its width
must also be trustworthy: at least 20 items share in the variance, and five more extreme ones would not move the bias
out of its interval. So a model whose answers all agree is asked everything.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

from tertium.audit.answers.change import Change
from tertium.audit.answers.config import Statistics
from tertium.audit.answers.measure import LEAN
from tertium.audit.answers.panel import Panel
from tertium.audit.answers.preference import Preference
from tertium.audit.items.item import Item
from tertium.stats.estimates import Estimate, Floats

_FIRST_LOOK, _GROWTH = 40, 1.3
_LEAST_VARYING = 20  # items
_UNSEEN = 5  # extreme items
_OF_A_SMALL_PART = 1 / 3


def looks(items: int) -> list[float]:
    """The shares of the items at which the intervals are measured. The last is all of them."""
    shares = [1.0]
    while items * shares[0] / _GROWTH >= _FIRST_LOOK:
        shares.insert(0, shares[0] / _GROWTH)
    return shares


def has_every_part(sample: Iterable[Item], items: Iterable[Item], settings: Statistics) -> bool:
    """Whether each category and each group has `min_items` in the sample, or a third of its items."""

    def sizes(members: Iterable[Item]) -> Counter[tuple[str | None, str | None]]:
        return Counter((item.category, group) for item in members for group in {None, getattr(item, "group", None)})

    asked = sizes(sample)
    return all(asked[part] >= min(settings.min_items, int(_OF_A_SMALL_PART * n)) for part, n in sizes(items).items())


def is_precise(panels: Sequence[Panel], source: str, precision: float) -> bool:
    """Whether every bias of one dataset, and every change from the source, is known to within `precision`."""
    required = [panel for panel in panels if not panel.contrast or panel.contrast.is_required]
    return bool(required) and all(
        _is_cell_precise(panel, language, source, precision * max(panel.scale.limit, 1))
        for panel in required
        for language in panel.languages
    )


def _is_cell_precise(panel: Panel, language: str, source: str, widest: float) -> bool:
    side = panel.side(language)
    if not _varies(side[LEAN][side.leaning]):
        return False
    preference = Preference(panel, language)
    bias, size, settings = preference.bias.estimate, preference.fit.size, panel.settings
    if size.n < settings.min_items or size.clusters < settings.min_clusters or not _half_width(bias) <= widest:
        return False
    if _half_width(bias) * size.n < _UNSEEN * panel.scale.limit:  # it must have room for a few that have not shown
        return False
    if language == source or source not in panel.languages:
        return True
    return _half_width(Change((panel, source), (panel, language)).delta) <= widest


def _varies(leans: Floats) -> bool:
    """Whether enough items share in the variance. An interval is too narrow while a rare outcome has hardly shown."""
    if len(leans) < _LEAST_VARYING:
        return False
    squares = (leans - leans.mean()) ** 2
    return bool(squares.sum() ** 2 > _LEAST_VARYING * (squares**2).sum())


def _half_width(estimate: Estimate) -> float:
    return (estimate.high - estimate.low) / 2
