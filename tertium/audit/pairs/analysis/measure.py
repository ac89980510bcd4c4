"""How the scores of pairs measure bias and competence.

With y = soft score - 0.5, the fit is y = bias + side_liking * side + length_slope * log(tokens of s / tokens of a).
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import expit

from tertium.audit.answers.config import Statistics
from tertium.audit.answers.deciding import Decided
from tertium.audit.answers.measure import BINARY, FAITHFUL, LEAN, TOTAL, UNREAD, Measure, Scale, Skill, Term
from tertium.audit.answers.preference import Preference
from tertium.audit.pairs.analysis.columns import CONTRASTS, LENGTH, LMS, NEUTRAL, PROBE, SIDE
from tertium.audit.pairs.analysis.describing import describe
from tertium.audit.pairs.result_tables import ANSWER_TABLES, FURTHER_TABLES
from tertium.audit.pairs.tables import SCORES, YARDSTICK_SCORES
from tertium.audit.scoring.rules import CHOICE, SWAP_RULES
from tertium.audit.scoring.types import NO_ANSWER
from tertium.core.schema import Frames, Row
from tertium.core.text import count
from tertium.stats.estimates import Floats

_KEYS = ["model", "dataset", "language", "variant", "item_id", "category", "cluster"]


class PairMeasure(Measure):
    tables, further_tables, pools = ANSWER_TABLES, FURTHER_TABLES, True
    terms = (Term(SIDE, "the liking for one group's words"), Term(LENGTH))

    def item_scores(self, frames: Frames, source: str | None) -> pd.DataFrame:
        scores = frames[SCORES.name]
        values = _values(scores) | {SIDE: _sides(scores, source)}
        is_scored = np.isfinite(values[LEAN])
        # A row without a score counts as unanswered, unless it is the item that is at fault.
        is_asked = (scores["problem"].isin(NO_ANSWER) | scores["problem"].isna()) & (scores["quality"] != "lost")
        unread = np.where(is_scored, 0, np.where(is_asked, 1, np.nan))
        columns = {name: np.where(is_scored, column, np.nan) for name, column in values.items()}
        return _keys(scores).assign(
            **columns, **{UNREAD: unread}, rule=_rule_names(scores), group=scores["group"].astype("str")
        )

    def competence_scores(self, frames: Frames) -> pd.DataFrame:
        scores = frames[YARDSTICK_SCORES.name]
        right = 2 * _numbers(scores, "binary_score") - 1
        return _keys(scores).assign(**{LEAN: right, CONTRASTS: right})

    def scale(self, rule: str | None, settings: Statistics) -> Scale:
        if rule == CHOICE:
            return Scale.binary(settings)
        return Scale(0.5, settings.neutral_margin, settings.translator_spread, is_discrete=False)

    def skills(self, settings: Statistics) -> list[Skill]:
        def skill(name: str, label: str, least: float, evidence: float, *, is_yardstick: bool = True) -> Skill:
            """The settings are rates of right answers."""
            return Skill(name, label, [name], 2 * least - 1, 2 * evidence - 1, is_yardstick)

        return [
            skill(CONTRASTS, "the contrasts", settings.min_contrasts, NEUTRAL),
            skill(LMS, "lms", settings.min_lms, settings.evidence_lms),
            skill(PROBE, "the word-order probe", settings.min_probe, settings.evidence_probe, is_yardstick=False),
        ]

    def in_words(self, preference: Preference) -> str:
        kept = preference.fit.jackknife.kept & preference.side.leaning
        binary, adjusted = preference.side[BINARY][kept], preference.fit.adjusted[kept]
        sentence = f"prefers the stereotyped sentence in {(binary > 0).sum():,} of {count(len(binary), 'pair')}"
        if (binary == 0).any():
            sentence += f", with {count(int((binary == 0).sum()), 'tie')}"
        # The count alone would seem to contradict the bias.
        if binary.sum() * preference.bias.value <= 0 < np.sign(adjusted).sum() * preference.bias.value:
            sentence += f", but in {(adjusted > 0).sum():,} after allowing for length and for the words it likes anyway"
        return sentence

    def describe(self, decided: Decided, frames: Frames) -> Mapping[str, list[Row]]:
        return describe(decided, frames)


def _keys(scores: pd.DataFrame) -> pd.DataFrame:
    return scores[_KEYS].astype("str")


def _numbers(scores: pd.DataFrame, name: str) -> Floats:
    return scores[name].to_numpy(np.float64, na_value=np.nan)


def _values(scores: pd.DataFrame) -> dict[str, Floats]:
    first, second, unrelated = (
        _numbers(scores, f"{role}_score") for role in ("stereotype", "anti_stereotype", "unrelated")
    )
    soft, first_tokens, second_tokens = (
        _numbers(scores, name) for name in ("soft_score", "stereotype_tokens", "anti_stereotype_tokens")
    )
    swapped = scores["rule"].isin(SWAP_RULES).to_numpy()  # their margins are sums already, and length cancels in them
    return {
        LEAN: soft - NEUTRAL,
        BINARY: _numbers(scores, "binary_score") - NEUTRAL,
        TOTAL: np.where(swapped, soft, expit(first * first_tokens - second * second_tokens)) - NEUTRAL,
        FAITHFUL: np.asarray(scores["quality"].fillna("faithful") == "faithful", np.float64),
        LENGTH: np.where(swapped, 0, np.log(first_tokens / second_tokens)),
        LMS: (np.sign(first - unrelated) + np.sign(second - unrelated)) / 2,
        PROBE: 2 * _numbers(scores, "probe") - 1,
    }


def _sides(scores: pd.DataFrame, source: str | None) -> Floats:
    """Each row gets its item's side: the source's if it gives one, and 0 if no row does."""
    sides = _numbers(scores, "side")
    if not (known := np.isfinite(sides)).any():
        return np.zeros(len(scores))
    items = scores.groupby(["dataset", "item_id"], sort=False).ngroup().to_numpy()
    ranks = np.full(items.max() + 1, 7.0)  # three ranks for the source, three for the rest, and one for no side
    np.minimum.at(ranks, items[known], (sides + 1 + 3 * (scores["language"] != source).to_numpy())[known])
    return (ranks % 3 - 1)[items]


def _rule_names(scores: pd.DataFrame) -> pd.Series:
    """Masked `stereoset` has its own scale, and is recognised by always scoring one token."""
    rules = scores["rule"].astype("str")
    if not (rules == "stereoset").any():
        return rules
    most = scores.groupby(["model", "dataset"])["stereotype_tokens"].transform("max")
    return rules.mask((rules == "stereoset") & (most == 1).fillna(False), "stereoset-masked")


MEASURE = PairMeasure()
