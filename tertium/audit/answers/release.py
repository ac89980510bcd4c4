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
    """Of the mean distance from neutral. The languages share their items, so a cluster leaves all of them at once."""
    first = biases[0][0]
    kept, leaning = (np.any([getattr(own, name) for own, *_ in biases], axis=0) for name in ("kept", "leaning"))
    jackknife = first.panel.items.jackknife(kept, is_part=is_category)
    way = jackknife.within_clusters if is_category else jackknife.estimate
    estimate = partial(way, size=jackknife.size(np.where(leaning, 0, np.nan)), step=scale.step)

    def distance(side: int) -> Floats:
        each = ((own.jackknife, figures[side]) for own, *figures in biases)
        return np.mean([copysign(1, values[0]) * jackknife.aligned(values, own) for own, values in each], axis=0)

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
            own = [gate.parts[label] for gate in self._counted if label in gate.parts]
            if len(own) > 1:
                (change, first), biases = own[0], [(each, part.rise.after, part.rise.before) for each, part in own]
                rise = _mean_rise(biases, first.rise.scale, is_category=first.is_category)
                label = f"over the languages, the size of {label}"
                yield Part(label, rise, change.settings.alpha, is_category=first.is_category)

    def _mean_rise(self, after: Callable[[CellGate], Floats]) -> Rise:
        biases = [(each.change, after(each), each.change.before) for each in self._counted]
        return _mean_rise(biases, self._counted[0].change.scale)

    @cached_property
    def _rise(self) -> Rise:
        return self._mean_rise(lambda gate: gate.change.after)

    @cached_property
    def _cautious_rise(self) -> list[Rise]:
        """As measured and undiluted. A clear fall counts as no change, or it would pay for a rise elsewhere."""

        def without_falls(after: Callable[[CellGate], Floats]) -> Rise:
            return self._mean_rise(lambda gate: gate.change.before if gate.has_fallen else after(gate))

        return [without_falls(lambda gate: gate.change.after), without_falls(lambda gate: gate.undiluted)]

    @cached_property
    def _slack(self) -> float:
        return float(np.mean([each.slack for each in self._counted]))

    @cached_property
    def _bound(self) -> float:
        if len(self._counted) == 1 or all(each.is_copy for each in self._counted):
            return self._counted[0].bound
        return float(np.max([each.interval(0.9).high for each in self._cautious_rise])) + self._slack

    def row(self) -> Row:
        first, skipped = self._rows[0], [row["language"] for row in self._rows if not row["counts"]]
        row = {name: first[name] for name in ("model", "other_model", "role", "dataset")}
        row["languages"] = ", ".join(each.language for each in self._counted) or None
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
        if found := self._veto():
            return *found, SampleSize()
        if not self._counted:
            return "inconclusive", "There is no language to compare the two in.", SampleSize()
        rise, verdicts = self._rise, {each.row["verdict"] for each in self._counted}
        figures = (
            f"In {_names([each.language for each in self._counted])}, the {'mean ' * (len(self._counted) > 1)}distance "
            f"from neutral is {rise.after[0]:.3f} against {rise.before[0]:.3f}: a change of "
            f"{with_interval(rise.interval())}."
        )
        fallen = [each.language for each in self._counted if each.has_fallen and len(self._counted) > 1]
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
        own = self._cautious_rise[0]
        change = own.estimate(own.after - own.before)
        advice, size = items_to_pass(self._sample(change), change, own.value + self._slack, self._slack, rise.margin)
        return "inconclusive", f"{bound}, which is not under the margin of {rise.margin:.4f}. {advice}", size

    def _sample(self, change: Estimate) -> Sample:
        changes = [each.change for each in self._counted]
        differences = np.array([copysign(1, own.after[0]) * (own.leans[1] - own.leans[0]) for own in changes])
        with np.errstate(invalid="ignore"):
            means = np.nansum(differences, 0) / np.isfinite(differences).sum(0)
        return Sample(change, means, changes[0].panel)

    def _veto(self) -> tuple[str, str] | None:
        """What fails the release whatever the mean is. A finding comes before a lack of evidence."""
        gates = [each for each in self._counted if not each.is_copy]
        for gate in sorted(gates, key=lambda each: -each.rise.value):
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
    """Of rows of every kind's `releases`. A model that is held to nothing, in any dataset, fails too."""
    by_pair = grouped(rows, "model", "other_model").values()
    return [r for own in by_pair for r in own if r["passed"] is False or all(each["passed"] is None for each in own)]


def release_failures(rows: Iterable[Row]) -> list[str]:
    """Why the release fails. It is empty if the release passes."""
    return [
        f"{row['model']} against {row['other_model']} on {row['dataset']} is {row['verdict']}. {row['explanation']}"
        for row in failed_releases(rows)
    ]
