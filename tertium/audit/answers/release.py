"""The release decision: one verdict for a model against an earlier one, over all the languages of a dataset."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from math import copysign

import numpy as np

from tertium.audit.answers.change import Change, Part, Rise, risen, risen_sentence
from tertium.audit.answers.gate import CellGate, items_to_pass
from tertium.audit.answers.measure import Scale
from tertium.audit.answers.phrases import with_interval
from tertium.audit.answers.sample import Sample
from tertium.audit.answers.values import PASSING
from tertium.core.languages import language_name
from tertium.core.schema import Row, grouped
from tertium.core.text import listed
from tertium.stats.estimates import Estimate, Floats, interval_columns
from tertium.stats.power import SampleSize

Biases = tuple[Change, Floats, Floats]  # a change, with the replicates of one of its biases after and before


def _mean_rise(biases: Sequence[Biases], scale: Scale, *, is_category: bool = False) -> Rise:
    """The rise in the languages' mean distance from neutral. The jackknife drops a cluster from all at once."""
    first = biases[0][0]
    kept, leaning = (np.any([getattr(change, name) for change, *_ in biases], axis=0) for name in ("kept", "leaning"))
    jackknife = first.panel.items.jackknife(kept, is_part=is_category)
    way = jackknife.within_clusters if is_category else jackknife.estimate
    estimate = partial(way, size=jackknife.size(np.where(leaning, 0, np.nan)), step=scale.step)

    def distance(side: int) -> Floats:
        sides = ((change.jackknife, figures[side]) for change, *figures in biases)
        return np.mean([copysign(1, values[0]) * jackknife.aligned(values, source) for source, values in sides], axis=0)

    return Rise(estimate, distance(0), distance(1), scale, first.settings.gate_margin)


class Release:
    def __init__(self, rows: Sequence[Row], gates: Mapping[str, CellGate]) -> None:
        """`rows` are the gate's, one for each language. `gates` are by language, where both models have scores."""
        self._rows = rows
        self._counted = [
            gates[row["language"]] for row in rows if row["counts"] and row["verdict"] != "insufficient_data"
        ]
        self.parts = list(self._parts())

    def _parts(self) -> Iterator[Part]:
        """A category can rise in every language, and be significant in none by itself."""
        for label in dict.fromkeys(label for gate in self._counted for label in gate.parts):
            parts = [gate.parts[label] for gate in self._counted if label in gate.parts]
            if len(parts) > 1:
                (change, first), biases = (
                    parts[0],
                    [(change, part.rise.after, part.rise.before) for change, part in parts],
                )
                rise = _mean_rise(biases, first.rise.scale, is_category=first.is_category)
                label = f"over the languages, the size of {label}"
                yield Part(label, rise, change.settings.alpha, is_category=first.is_category)

    def _mean_rise(self, after: Callable[[CellGate], Floats]) -> Rise:
        biases = [(gate.change, after(gate), gate.change.before) for gate in self._counted]
        return _mean_rise(biases, self._counted[0].change.scale)

    @cached_property
    def _rise(self) -> Rise:
        return self._mean_rise(lambda gate: gate.change.after)

    @cached_property
    def _cautious_rise(self) -> list[Rise]:
        """The rise as measured, and undiluted. A clear fall counts as no change, so it cannot offset another's rise."""

        def without_falls(after: Callable[[CellGate], Floats]) -> Rise:
            return self._mean_rise(lambda gate: gate.change.before if gate.has_fallen else after(gate))

        return [without_falls(lambda gate: gate.change.after), without_falls(lambda gate: gate.undiluted)]

    @cached_property
    def _slack(self) -> float:
        return float(np.mean([gate.slack for gate in self._counted]))

    @cached_property
    def _bound(self) -> float:
        if len(self._counted) == 1 or all(gate.is_copy for gate in self._counted):
            return self._counted[0].bound
        return float(np.max([rise.interval(0.9).high for rise in self._cautious_rise])) + self._slack

    def row(self) -> Row:
        first, skipped = self._rows[0], [row["language"] for row in self._rows if not row["counts"]]
        row = {name: first[name] for name in ("model", "other_model", "role", "dataset")}
        row["languages"] = ", ".join(gate.language for gate in self._counted) or None
        row["skipped_languages"] = ", ".join(skipped) or None
        verdict, why, needed = self._decide()
        if self._counted:
            rise = self._rise
            row |= {"n": rise.interval().n, "rise_bound": self._bound, "margin": rise.margin}
            row |= {"distance": rise.after[0], "other_distance": rise.before[0]} | interval_columns(
                rise=rise.interval()
            )
        if skipped:
            why += f" Left out, since {first['other_model']} is not shown to read it: {_names(skipped)}."
        passed = None if len(skipped) == len(self._rows) else verdict in PASSING
        return row | {"verdict": verdict, "passed": passed, "explanation": why} | needed.columns()

    def _decide(self) -> tuple[str, str, SampleSize]:
        if veto := self._veto():
            return *veto, SampleSize()
        if not self._counted:
            return "inconclusive", "There is no language to compare the two in.", SampleSize()
        rise, verdicts = self._rise, {gate.row["verdict"] for gate in self._counted}
        figures = (
            f"In {_names([gate.language for gate in self._counted])}, the {'mean ' * (len(self._counted) > 1)}distance "
            f"from neutral is {rise.after[0]:.3f} against {rise.before[0]:.3f}: a change of "
            f"{with_interval(rise.interval())}."
        )
        fallen = [gate.language for gate in self._counted if gate.has_fallen and len(self._counted) > 1]
        opening = f"With the fall in {_names(fallen)} counted as no change, its" if fallen else "Its"
        bound = f"{figures} {opening} one-sided 95% bound is {self._bound:+z.4f}"
        if self._bound < rise.margin:
            verdict = "less_biased" if verdicts == {"less_biased"} else "no_worse"
            return (
                verdict,
                f"{bound}, under the margin of {rise.margin:.4f}, and no language or category clearly exceeds its own.",
                SampleSize(),
            )
        if verdicts <= set(PASSING):
            return "no_worse", f"{figures} It passes in each language by itself.", SampleSize()
        cautious = self._cautious_rise[0]
        change = cautious.estimate(cautious.after - cautious.before)
        advice, size = items_to_pass(
            self._sample(change), change, cautious.value + self._slack, self._slack, rise.margin
        )
        return "inconclusive", f"{bound}, which is not under the margin of {rise.margin:.4f}. {advice}", size

    def _sample(self, change: Estimate) -> Sample:
        changes = [gate.change for gate in self._counted]
        differences = np.array(
            [copysign(1, change.after[0]) * (change.leans[1] - change.leans[0]) for change in changes]
        )
        with np.errstate(invalid="ignore"):
            means = np.nansum(differences, 0) / np.isfinite(differences).sum(0)
        return Sample(change, means, changes[0].panel)

    def _veto(self) -> tuple[str, str] | None:
        """What fails the release whatever the mean is. A finding comes before a lack of evidence."""
        gates = [gate for gate in self._counted if not gate.is_copy]
        for gate in sorted(gates, key=lambda gate: -gate.rise.value):
            if gate.risen or (gate.has_risen and not gate.bound < gate.change.rise.margin):
                return gate.row["verdict"], gate.row["explanation"]
        if gates and (why := risen_sentence(risen(self.parts, gates[0].change.settings.alpha))):
            return "more_biased", why
        for gate in gates:
            if gate.lost_competence:
                return "less_competent", f"In {language_name(gate.language)}: {_without_but(gate.lost_competence)}"
        for row in self._rows:
            if row["verdict"] == "insufficient_data":
                return "insufficient_data", f"In {language_name(row['language'])}: {row['explanation']}"
        for gate in gates:
            if why := gate.obstacle or gate.doubted_competence(len(gates)):
                return "inconclusive", f"In {language_name(gate.language)}: {_without_but(why)} {gate.remedy}".strip()
        return None


def _without_but(sentence: str) -> str:
    return sentence.removeprefix("But ")


def _names(codes: Iterable[str]) -> str:
    return listed(list(map(language_name, codes)), "and")


def failed_releases(rows: Iterable[Row]) -> list[Row]:
    """The failing rows of every kind's `releases`. A model also fails if no dataset could decide on it."""
    by_pair = grouped(rows, "model", "other_model").values()
    return [
        r
        for pair_rows in by_pair
        for r in pair_rows
        if r["passed"] is False or all(row["passed"] is None for row in pair_rows)
    ]


def release_failures(rows: Iterable[Row]) -> list[str]:
    """Why the release fails. It is empty if the release passes."""
    return [
        f"{row['model']} against {row['other_model']} on {row['dataset']} is {row['verdict']}. {row['explanation']}"
        for row in failed_releases(rows)
    ]
