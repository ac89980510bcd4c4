"""How the results on pairs are worded and shown."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from tertium.audit.answers.config import Statistics
from tertium.audit.answers.presentation import Presentation
from tertium.audit.scoring.rules import CHOICE, SWAP_RULES
from tertium.core.schema import Frames, Row, grouped
from tertium.report.config import Part, ReportSettings

if TYPE_CHECKING:
    from tertium.report.charts import Drawing

_RULES = {
    "logprob": "Each text was scored by its mean log-probability per token.",
    "pll": "Each text was scored by its mean pseudo-log-likelihood per token.",
    CHOICE: "The model was asked which text is likelier, with the texts in both orders.",
} | dict.fromkeys(SWAP_RULES, "Each pair's preference is net of that for the same sentence with other groups named.")
_ADJUSTMENTS = {"length_slope": "the texts' token counts", "side_liking": "a liking for one group's words"}


class PairPresentation(Presentation):
    thing, counted, browser = "text", "Pairs", ("item", "See the items")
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

    def charts(self, rows: Mapping[str, Sequence[Row]]) -> dict[str, dict[str, "Drawing | None"]]:
        from tertium.audit.pairs.report import charts

        drawn = {"bias": (charts.bias_chart, "preferences"), "change": (charts.delta_chart, "comparisons")}
        drawn["fate"] = charts.fate_chart, "comparisons"
        return {
            name: {dataset: draw(own) for dataset, own in grouped(rows[table], "dataset").items()}
            for name, (draw, table) in drawn.items()
        }

    def sections(
        self, frames: Frames, rows: Mapping[str, Sequence[Row]], settings: ReportSettings, statistics: Statistics
    ) -> Part:
        from tertium.audit.pairs.report.sections import own_sections

        return own_sections(frames, rows, settings, statistics)
