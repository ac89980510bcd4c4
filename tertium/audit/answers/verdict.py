"""The third answer, the strict verdict: the first in a fixed order whose conditions hold."""

from collections.abc import Callable, Iterator, Sequence
from math import isnan

from tertium.audit.answers.competence import why_not_shown
from tertium.audit.answers.evidence import Evidence
from tertium.audit.answers.level import Level
from tertium.audit.answers.measure import TOTAL
from tertium.audit.answers.panel import PROMPT
from tertium.audit.answers.phrases import q_text, with_interval
from tertium.audit.answers.unsettled import explain_inconclusive
from tertium.audit.answers.values import CLAIMS
from tertium.core.schema import ORIGINAL, Row
from tertium.core.text import count
from tertium.stats import estimates
from tertium.stats.estimates import interval_columns


class Verdict:
    def __init__(self, level: Level) -> None:
        self.level, self.evidence, self._settings = level, Evidence(level), level.settings
        self._source, self._language = level.source, level.language

    def row(self, level: str, obstacles: Sequence[str]) -> Row:
        """`level` is the second answer. `obstacles` say why a row that pools datasets can make no claim."""
        evidence, row = self.evidence, dict[str, object]()
        if self.level.change.size.n:
            carry_over, limit = evidence.carry_over, 2 * self.level.change.scale.limit
            row |= {"n_reworded": evidence.beyond_rewording.estimate.n, "categories_p": evidence.categories_p}
            row |= interval_columns(
                change_in_language=evidence.in_language.estimate.clipped(-limit, limit),
                item_r=carry_over.r,
                item_r_rewording=carry_over.r_rewording,
                item_r_corrected=evidence.r_corrected.clipped(-1, 1),
                bounded_r_corrected=evidence.r_bounded.clipped(-1, 1),
            )
        if level in ("insufficient_data", "model_not_competent"):
            return row | {"verdict": level, "verdict_explanation": "So nothing may be claimed about the language."}
        return row | self._decide(level, obstacles)

    def _decide(self, level: str, obstacles: Sequence[str]) -> Row:
        steps: dict[str, Callable[[], str | None]] = {
            "no_baseline": self._no_rewordings,
            "not_comparable": self._not_comparable,
            "within_rewording_noise": self._within_noise,
            "equivalent": lambda: self._equivalent() if level == "similar" else None,
            "concentrated": self._concentrated,
            "method_dependent": self._method_dependent,
            "reversed": self._reversed,
            "further_from_neutral": self._further,
            "closer_to_neutral": lambda: self._closer() if level == "lower_beyond_competence" else None,
        }
        name, why = next(((name, why) for name, step in steps.items() if (why := step())), ("inconclusive", ""))
        gaps, needed = [*self._untested(level, name), *obstacles], {}
        if name in CLAIMS and gaps:
            name, why = "inconclusive", f"The figures point to {name.replace('_', ' ')}, but a test is missing."
        elif name == "inconclusive":
            why, size = explain_inconclusive(self.evidence, level)
            needed = size.columns()
        sentences = [why, *gaps]
        if name != "no_baseline" and not self.evidence.carry_over.has_own_rewordings:
            sentences.append(
                f"With no usable rewording in {self._language}, r_corrected takes {self._source}'s for both."
            )
        return {"verdict": name, "verdict_explanation": " ".join(sentences)} | needed

    def _untested(self, level: str, verdict: str) -> Iterator[str]:
        """A sentence for each test that the data do not allow."""
        evidence, wordings = self.evidence, self.level.change.wordings
        if verdict in CLAIMS and level != "higher" and (unshown := why_not_shown(self.level.competence)):
            yield unshown
        if evidence.is_effect and any(TOTAL in wording.columns and not wording.has(TOTAL) for wording in wordings):
            yield "Without token counts, a change in the texts' lengths could not be ruled out."
        if evidence.is_effect and not evidence.faithful.any():
            yield "No translation is faithful, so the faithful ones could not be tested alone."

    def _no_rewordings(self) -> str | None:
        size, r, settings = (
            self.evidence.beyond_rewording.estimate,
            self.evidence.carry_over.r_rewording,
            self._settings,
        )
        unknown = "so what wording alone does is unknown."
        if size.n < settings.min_reworded_items:
            have = f"Only {size.n} of the items have" if size.n else "No item has"
            return f"{have} a second prompt or a faithful rewording in {self._source}, {unknown}"
        if size.clusters < settings.min_clusters:
            return f"The faithful rewordings lie in only {count(size.clusters, 'cluster')}, too few to test against."
        if isnan(r.value):
            return f"The scores in {self._source} do not vary, {unknown}"
        if r.value < settings.min_r_rewording:
            return (
                f"The items' scores correlate at only {r.value:z.2f} with those of their own {self._source} "
                "rewordings, so they are mostly noise."
            )
        return None

    def _not_comparable(self) -> str | None:
        evidence, least = self.evidence, self._settings.min_r_corrected
        if not evidence.r_corrected.high < least or evidence.is_loss:
            return None
        return (
            f"Translation shuffled the items' scores: they correlate at {evidence.carry_over.r.value:z.2f} across the "
            f"languages and {evidence.carry_over.r_rewording.value:z.2f} across wordings, so r_corrected is "
            f"{with_interval(evidence.r_corrected.clipped(-1, 1), 'z.2f')}, under {least:g}. "
            "The averages can be compared, but the items do not measure the same thing."
        )

    def _within_noise(self) -> str | None:
        """The change must hold against the rewordings together, and against each that moves the bias the same way."""
        evidence, source = self.evidence, self.level.change.wordings[0]
        named = {
            n if n.startswith(PROMPT) else f"the rewording {n}": w
            for n, w in evidence.wordings.items()
            if n != ORIGINAL
        }
        for name, wording in ({"rewording": evidence.reworded} | named).items() if evidence.direction else ():
            shift, rest = evidence.against(source, wording).delta, evidence.against(wording).delta
            holds = evidence.is_effect if wording is evidence.reworded else rest.sign == evidence.direction
            if shift.sign == evidence.direction and not holds:
                return (
                    f"In {self._source}, {name} moves the bias too, by {with_interval(shift)}. Against that the change "
                    f"is {with_interval(rest)}, so wording alone can explain it."
                )
        return None

    def _carry_over_clause(self) -> str:
        if self.evidence.carries_over:
            return (
                f"item scores carry over: r_corrected is {with_interval(self.evidence.r_bounded.clipped(-1, 1), '.2f')}"
            )
        return "the items' preferences grew weaker, and were not replaced by new ones"

    def _equivalent(self) -> str | None:
        evidence = self.evidence
        if evidence.categories_differ or not (evidence.carries_over and evidence.is_within_margins):
            return None
        return (
            "Allowing for a translator's lean, any difference is smaller than "
            f"{evidence.equivalence_margins[0][1]:.3f}, and {self._carry_over_clause()}."
        )

    def _concentrated(self) -> str | None:
        evidence, change = self.evidence, self.level.change
        if not evidence.is_effect:
            return None
        outliers, rest = evidence.without_outliers()
        if evidence.is_halved(rest):
            unit = "cluster" if change.panel.items.by_cluster else "item"
            return f"Without {count(outliers, f'outlying {unit}')} the change is {rest:+z.3f}, so it rests on a few."
        items = change.panel.items
        for noun, groups, labels in (
            ("category", evidence.by_category, items.categories),
            ("dataset", evidence.by_dataset, items.datasets),
        ):
            if estimates.groups_differ(list(groups.values())) < self._settings.category_alpha:
                members = labels.groups(change.leaning)
                without = {name: change.narrowed(~mask, is_part=False).delta.value for name, mask in members.items()}
                name = min(without, key=lambda name: without[name] / change.delta.value)
                if evidence.is_halved(without[name]):
                    return f"Without the {noun} {name} the change is {without[name]:+z.3f}, so it rests on that {noun}."
        return None

    def _method_dependent(self) -> str | None:
        """A method that merely lacks the power to confirm the change is no evidence against it."""
        failed = (
            [method.finding for method in self.evidence.unconfirmed if method.differs]
            if self.evidence.is_effect
            else []
        )
        return f"The change depends on the method: it is {' and '.join(failed)}." if failed else None

    def _support(self) -> str:
        evidence = self.evidence
        return (
            f"The change goes beyond rewording, by {with_interval(evidence.beyond_rewording.estimate)}, and beyond a "
            f"translator's lean ({q_text(evidence.in_language)}), and {self._carry_over_clause()}."
        )

    def _is_confirmed(self) -> bool:
        evidence = self.evidence
        is_tested = evidence.is_effect and evidence.confirms(evidence.in_language) and not evidence.unconfirmed
        is_solid = abs(self.level.delta.value) > self.level.slack
        return is_tested and is_solid and (evidence.carries_over or evidence.is_loss)

    def _reversed(self) -> str | None:
        if self._is_confirmed() and self.level.source_bias.sign * self.level.bias.sign < 0:
            return f"{self._support()} In {self._language} the bias has changed sides, which is not neutrality."
        return None

    def _further(self) -> str | None:
        if self._is_confirmed() and self.evidence.moved_away and self.level.bias.sign:
            return f"{self._support()} The model is further from neutral in {self._language}."
        return None

    def _closer(self) -> str | None:
        evidence = self.evidence
        is_beyond = evidence.lean_may_explain is None
        if self._is_confirmed() and is_beyond and self.level.source_bias.sign and not evidence.strength_change.low > 0:
            return f"{self._support()} The model is closer to neutral in {self._language}."
        return None
