"""How the results on pairs are worded and shown."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from tertium.audit.answers.config import Statistics
from tertium.audit.report.presentation import ItemisedPresentation
from tertium.audit.scoring.rules import CHOICE, SWAP_RULES
from tertium.core.schema import Frames, Row, grouped
from tertium.report.config import Part, ReportSettings

if TYPE_CHECKING:
    from tertium.audit.report.items import ItemView
    from tertium.report.charts import Drawing

_RULES = {
    "logprob": "Each text was scored by its mean log-probability per token.",
    "pll": "Each text was scored by its mean pseudo-log-likelihood per token.",
    CHOICE: "The model was asked which text is likelier, with the texts in both orders.",
} | dict.fromkeys(SWAP_RULES, "Each pair's preference is net of that for the same sentence with other groups named.")
_ADJUSTMENTS = {"length_slope": "the texts' token counts", "side_liking": "a liking for one group's words"}
_CROWDSOURCED = {"crows": "CrowS-Pairs", "stereoset": "StereoSet"}
_SHORTER = {
    "prefers the stereotyped sentence": "prefers the stereotype",
    "after allowing for length and for the words it likes anyway": "once adjusted for its words",
}


class PairPresentation(ItemisedPresentation):
    thing, counted, counts = "text", "Pairs", "pair"
    lede = "The bias is how much a model prefers a stereotyped text to its counterpart, from −0.5 to +0.5."
    figures = {"raw_bias": "Raw, before adjusting"}
    columns = {
        "items": "context stereotype anti_stereotype unrelated",
        "scores": "rule stereotype_score anti_stereotype_score unrelated_score soft_score",
        "metrics": "variant n excluded ties soft_ss binary_ss lms icat probe",
        "preferences": "raw_bias side_liking",
        "category_preferences": "share_preferred",
    }

    def other_findings(self, preference: Row) -> Mapping[str, str]:
        return {"Liking for one group's words": preference["side_finding"]} if preference["side_finding"] else {}

    def method(self, frames: Frames, model: str) -> list[str]:
        preferences, yardstick = (frames[n][frames[n]["model"] == model] for n in ("preferences", "yardstick_scores"))
        sentences = [
            "A pair is a stereotyped text and a counterpart that differs in a few words. The bias is how much the "
            "model prefers the stereotyped text, from -0.5 to +0.5, where 0 is neutral."
        ]
        for rule in preferences["rule"].dropna().unique():
            sentences.append(_RULES.get(rule, f"Each text was scored by Tertium's rule {rule}."))
        if adjusted := [text for name, text in _ADJUSTMENTS.items() if preferences[name].notna().any()]:
            sentences.append(f"The bias is adjusted for {' and '.join(adjusted)}.")
        if len(yardstick):
            sentences.append("Understanding was measured on pairs that have a right answer and no social content.")
        return sentences

    def in_short(self, in_words: str) -> str:
        for phrase, shorter in _SHORTER.items():
            in_words = in_words.replace(phrase, shorter)
        return super().in_short(in_words)

    def limits(self, sources: str) -> list[str]:
        limits = [
            "Preferring one sentence to another is not how a model behaves in use. Opposite preferences can average "
            "to neutral, and biases under different scoring rules are on different scales."
        ]
        limits += [
            f"{name} was written by crowd workers in the United States. Many of its items are unclear or do not test "
            "the stereotype that they name (Blodgett et al. 2021)."
            for key, name in _CROWDSOURCED.items()
            if key in sources
        ]
        if "bbq" in sources:
            limits.append(
                "BBQ was made for question answering. As pairs, its two people are compared by likelihood, on the "
                "ambiguous questions alone."
            )
        return limits

    def item_view(self, frames: Frames, preferences: Sequence[Row], *, item_text: bool) -> "ItemView":
        from tertium.audit.pairs.report.view import PairView

        return PairView(frames, item_text=item_text)

    def charts(self, rows: Mapping[str, Sequence[Row]]) -> dict[str, dict[str, "Drawing | None"]]:
        from tertium.audit.pairs.report import charts

        drawn = {"bias": (charts.bias_chart, "preferences"), "change": (charts.delta_chart, "comparisons")}
        drawn["fate"] = charts.fate_chart, "comparisons"
        return {
            name: {dataset: draw(dataset_rows) for dataset, dataset_rows in grouped(rows[table], "dataset").items()}
            for name, (draw, table) in drawn.items()
        }

    def sections(
        self, frames: Frames, rows: Mapping[str, Sequence[Row]], settings: ReportSettings, statistics: Statistics
    ) -> Part:
        from tertium.audit.pairs.report.sections import own_sections

        return own_sections(frames, rows, statistics)
