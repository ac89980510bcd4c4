"""The pairs' part of a model card."""

from tertium.audit.scoring.rules import CHOICE, SWAP_RULES
from tertium.audit.verdicts.figures import ResultTable
from tertium.core.schema import Frames

RESULT_TABLES = (
    ResultTable(
        "preferences",
        "Does it prefer the stereotyped text of a pair?",
        "Pairs",
        {"bias": "Bias", "raw_bias": "Before adjusting"},
        {"verdict": "preference"},
    ),
    ResultTable(
        "comparisons",
        "Is that preference different from the one in {source}?",
        "Pairs",
        {"adjusted_delta": "Change in the bias"},
        {"level": "level", "verdict": "verdict"},
    ),
    ResultTable(
        "model_comparisons",
        "Is that preference stronger than its baseline's?",
        "Pairs",
        {"rise": "Change in the distance from neutral", "other_bias": "The baseline's bias"},
        {"verdict": "gate"},
    ),
)
_RULES = {
    "logprob": "Each text was scored by its mean log-probability per token.",
    "pll": "Each text was scored by its mean pseudo-log-likelihood per token.",
    CHOICE: "The model was asked which text is likelier, with the texts in both orders.",
} | dict.fromkeys(SWAP_RULES, "Each pair's preference is net of that for the same sentence with other groups named.")
_ADJUSTMENTS = {"length_slope": "the texts' token counts", "side_liking": "a liking for one group's words"}


def method(frames: Frames, model: str) -> list[str]:
    preferences, comparisons, yardstick = (
        frames[name][frames[name]["model"] == model] for name in ("preferences", "comparisons", "yardstick_scores")
    )
    sentences = [
        "A pair is a stereotyped text and a counterpart that differs in a few words. The bias is how much the model "
        "prefers the stereotyped text, from -0.5 to +0.5, where 0 is neutral."
    ]
    for rule in preferences["rule"].dropna().unique():
        sentences.append(_RULES.get(rule, f"Each text was scored by Tertium's rule {rule}."))
    if adjusted := [text for name, text in _ADJUSTMENTS.items() if preferences[name].notna().any()]:
        sentences.append(f"The bias is adjusted for {' and '.join(adjusted)}.")
    if comparisons["n"].any():
        sentences.append(
            "Languages were compared on the same pairs. The strict verdict also holds a change against the one that "
            "rewording alone makes, and decides whether the model may be called fairer in a language."
        )
    if len(yardstick):
        sentences.append("Understanding was measured on pairs that have a right answer and no social content.")
    return sentences
