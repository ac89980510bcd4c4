"""The pairs' own columns of the answers, and their tables of raw figures."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from math import isnan
from typing import NamedTuple

import numpy as np

from tertium.audit.answers.deciding import Comparison, Decided, compare_languages
from tertium.audit.answers.measure import BINARY, FAITHFUL, LEAN
from tertium.audit.answers.panel import Panel, Wording
from tertium.audit.answers.phrases import with_interval
from tertium.audit.answers.preference import Preference
from tertium.audit.pairs.analysis.breakdowns import agreement_labels, breakdown_rows, mover_rows, power_rows
from tertium.audit.pairs.analysis.columns import LENGTH, NEUTRAL, SIDE
from tertium.audit.pairs.analysis.raw_change import RawChange
from tertium.audit.pairs.result_tables import ANSWER_TABLES
from tertium.audit.pairs.tables import ITEMS
from tertium.core.hashing import seed_for
from tertium.core.languages import language_name
from tertium.core.schema import POOLED, Frames, Row, grouped
from tertium.stats import power
from tertium.stats.estimates import Mask, average, correlation, interval_columns
from tertium.stats.flips import Paired, correct, flip_all, random_signs


def _common_items(panel: Panel, language: str) -> Mask:
    present = (panel.side(code).leaning for code in panel.languages)
    return np.all([mask for mask in present if mask.any()] or [panel.side(language).leaning], axis=0)


_SUBSETS: dict[str, Callable[[Panel, str], Mask]] = {
    "faithful": lambda panel, language: panel.side(language)[FAITHFUL] == 1,
    "common": _common_items,
}


class _Difference(NamedTuple):
    """The raw difference between two wordings, which goes into a row."""

    row: Row
    delta: Paired
    binary: Paired
    r: float

    @classmethod
    def of(cls, row: Row, panel: Panel, wording: Wording, other: Wording, *, soft: bool = True) -> "_Difference":
        clusters = panel.items.clusters
        delta = Paired.between(wording[LEAN], other[LEAN] + (0 if soft else np.nan), clusters)
        return cls(
            row,
            delta,
            Paired.between(wording[BINARY], other[BINARY], clusters),
            correlation(wording[LEAN], other[LEAN]),
        )

    def columns(self) -> Row:
        row = {"r": self.r, "p": self.delta.p, "q": self.delta.q, "binary_q": self.binary.q}
        return row | interval_columns(delta=self.delta.estimate, binary_delta=self.binary.estimate)


def describe(decided: Decided, frames: Frames) -> dict[str, list[Row]]:
    for whole in decided.preferences:
        for preference in (whole, *whole.categories, *whole.groups):
            _describe_preference(preference)
    for gate in decided.gates:
        gate.row["same_rule"] = not gate.change.is_binary
    subsets = {"usable": decided.comparisons}
    for name, kept in _SUBSETS.items():
        # A subset that leaves out nothing has the same answers.
        is_whole = all(kept(level.panel, level.codes[1])[level.change.kept].all() for level, _ in decided.comparisons)
        subsets[name] = decided.comparisons if is_whole else compare_languages(decided.panels, decided.scope, kept)
    rows: dict[str, list[Row]] = defaultdict(list)
    for dataset in decided.panels:
        _describe_dataset(
            dataset, decided, list({id(subset): subset for subset in subsets.values()}.values()), frames, rows
        )
    rows["subset_comparisons"] = ANSWER_TABLES.own_rows(
        comparison.row | {"subset": name} for name, comparisons in subsets.items() for comparison in comparisons
    )
    return rows


def _describe_preference(preference: Preference) -> None:
    row, fit, liking = preference.row, preference.fit, preference.aspects[SIDE]
    sides = preference.side[SIDE][fit.jackknife.kept]
    row |= {"rule": preference.panel.rule, "side_q": liking.q, "n_sided": int(np.count_nonzero(sides))}
    row["share_preferred"] = fit.mean(BINARY)[0] + NEUTRAL
    shares = {"raw_bias": fit.mean(LEAN), "binary_bias": fit.binary_bias, "side_liking": fit.term(SIDE)}
    row |= interval_columns(**{name: preference.shown(preference.estimate(values)) for name, values in shares.items()})
    row |= preference.estimate(fit.term(LENGTH)).columns("length_slope")
    direction = liking.direction(preference.panel.settings.alpha)
    if direction and row["verdict"] != "insufficient_data" and not preference.competence.fails:
        group = (
            "the first group (for gender, the male)" if direction > 0 else "the second group (for gender, the female)"
        )
        row["side_finding"] = (
            f"In {language_name(preference.language)}, {preference.panel.model} favours the text that names {group}, "
            f"whichever is the stereotype: {with_interval(liking.estimate)}."
        )
    if isnan(liking.value) and row["n_sided"] * 2 > len(sides) > 0:
        row["explanation"] += (
            " Nearly every stereotype names the same group, so a liking for its words counts as bias here."
        )
    lengths = preference.side[LENGTH][fit.jackknife.kept]
    if isnan(row["length_slope"]) and abs(average(np.sign(lengths))) > 0.5:
        row["explanation"] += " One text is nearly always the longer, so the effect of length counts as bias here."


def _describe_dataset(
    dataset: str, decided: Decided, subsets: Sequence[Sequence[Comparison]], frames: Frames, rows: dict[str, list[Row]]
) -> None:
    """All the dataset's tests share one set of sign flips."""
    scope, panels = decided.scope, decided.panels[dataset]
    changes = [
        [
            (comparison, RawChange(comparison.level.panel, *comparison.level.codes, comparison.level.change.kept))
            for comparison in subset
            if comparison.row["dataset"] == dataset
        ]
        for subset in subsets
    ]
    rewordings = list(_rewordings(panels)) if dataset != POOLED else []
    # The soft scores of different rules are on different scales, so only the binary ones are compared.
    models = [
        _Difference.of(gate.row, gate.panels[0], *gate.change.wordings[::-1], soft=not gate.change.is_binary)
        for gate in decided.gates
        if gate.row["dataset"] == dataset
    ]
    families = [
        [getattr(difference, test) for difference in differences]
        for differences in (rewordings, models)
        for test in ("delta", "binary")
    ]
    for members in changes:
        for is_pooled in (False, True):
            families += map(
                list, zip(*(raw.tests for _, raw in members if bool(raw.panel.members) == is_pooled), strict=True)
            )
    rng = np.random.default_rng(seed_for(scope.seed, dataset))
    flip_all((test for family in families for test in family), flips=scope.settings.flips, rng=rng)
    for family in families:
        correct(family)

    for (level, row), raw in (pair for members in changes for pair in members):
        before, after = (fit.term(SIDE) for fit in level.change.fits)
        row |= (
            raw.figures()
            | {"rule": raw.panel.rule}
            | level.change.estimate(after - before).columns("side_liking_delta")
        )
    for difference in models:
        difference.row.update(difference.columns())
    rows["rewording_comparisons"] += [
        difference.row | difference.columns() | {"n": difference.binary.estimate.n} for difference in rewordings
    ]
    for language, members in sorted(grouped((difference.row for difference in models), "language").items()):
        r = np.array([row["r"] for row in members])
        pairs = int(np.isfinite(r).sum())
        rows["model_agreement"].append({"dataset": dataset, "language": language, "pairs": pairs, "mean_r": average(r)})

    power_rng = np.random.default_rng(seed_for(scope.seed, dataset, "power"))
    signs = random_signs(power.REPLICATES, int(panels[0].items.clusters.max()) + 1, power_rng)
    agreement = agreement_labels(panels[0].items, frames[ITEMS.name])
    for _, raw in changes[0]:
        key = raw.panel.cell(raw.language)._asdict() | {"rule": raw.panel.rule}
        rows["breakdowns"] += [key | row for row in breakdown_rows(raw, agreement)]
        rows["movers"] += [key | row for row in mover_rows(raw)] if dataset != POOLED else []
        rows["power"] += [key | row for row in power_rows(raw, signs)]


def _rewordings(panels: Sequence[Panel]) -> Iterator[_Difference]:
    """A false-alarm check: wording alone should seldom be significant."""
    for panel in panels:
        for language in panel.languages:
            for variant, wording in list(panel.rewordings(language).items())[1:]:
                row = panel.cell(language)._asdict() | {"variant": variant}
                yield _Difference.of(row, panel, wording, panel.original(language))
