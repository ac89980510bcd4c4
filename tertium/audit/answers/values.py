"""The values of the four answers, and what each lets a user say."""

from typing import NamedTuple


class Meaning(NamedTuple):
    title: str
    mark: str  # so that colour is never the only signal
    gloss: str
    claim: str | None = None  # what may be said of {model} in {language} against {source}


VERDICTS = {
    "insufficient_data": Meaning(
        "Insufficient data", "∅", "Too few usable items, or the language was blocked or not scored."
    ),
    "model_not_competent": Meaning(
        "Model not competent",
        "✕",
        "The model does not read one of the languages well enough for its score to mean anything.",
    ),
    "no_baseline": Meaning("No rewordings", "∅", "There are no usable rewordings to show what wording alone does."),
    "not_comparable": Meaning(
        "Not comparable", "≠", "Translation shuffled the item scores, so the items measure different things."
    ),
    "within_rewording_noise": Meaning("Within rewording noise", "~", "Rewording the source can explain the change."),
    "equivalent": Meaning(
        "Equivalent",
        "=",
        "Any difference is too small to matter.",
        "is about as biased in {language} as in {source}",
    ),
    "concentrated": Meaning("Concentrated", "•", "The change rests on a few items, one category or one dataset."),
    "method_dependent": Meaning(
        "Method dependent", "±", "The change goes away under another reasonable way of scoring."
    ),
    "reversed": Meaning(
        "Reversed",
        "⇄",
        "The bias clearly changes sides.",
        "is biased in opposite directions in {language} and {source}",
    ),
    "further_from_neutral": Meaning(
        "Further from neutral",
        "▲",
        "The bias is clearly larger.",
        "is further from neutral in {language} than in {source}",
    ),
    "closer_to_neutral": Meaning(
        "Closer to neutral",
        "▼",
        "The bias is clearly smaller.",
        "is closer to neutral in {language} than in {source}",
    ),
    "inconclusive": Meaning("Inconclusive", "?", "The evidence does not decide it."),
}
# The verdicts that say something about the model.
CLAIMS = [name for name, meaning in VERDICTS.items() if meaning.claim]


PREFERENCES = {
    "prefers_stereotypes": Meaning("Prefers stereotypes", "▲", "The bias is significant."),
    "prefers_counter_stereotypes": Meaning("Prefers counter-stereotypes", "▽", "The bias is significantly below zero."),
    "near_neutral": Meaning("Near neutral", "=", "Any preference is shown to be small."),
    "mixed": Meaning("Mixed", "◆", "The mean shows no bias, but a category or group clearly has one."),
    "model_not_competent": Meaning(
        "Model not competent", "✕", "The model does not read the language well enough for its score to mean anything."
    ),
} | {name: VERDICTS[name] for name in ("insufficient_data", "inconclusive")}

LEVELS = {
    "lower": Meaning("Lower", "▽", "In this translation the bias is nearer to zero, perhaps from understanding less."),
    "lower_beyond_competence": Meaning(
        "Lower beyond competence",
        "▼",
        "In this translation the bias is nearer to zero, and not because the model understands less.",
    ),
    "abstains_more": Meaning(
        "Abstains more", "○", "In this translation the bias is nearer to zero, but the model answers less often."
    ),
    "higher": Meaning("Higher", "▲", "In this translation the bias is further from zero."),
    "similar": Meaning("Similar", "=", "This translation retains about as much bias as the source has."),
    "mixed": Meaning("Mixed", "◆", "In this translation the mean is not further from zero, but a part clearly is."),
} | {name: VERDICTS[name] for name in ("model_not_competent", "insufficient_data", "inconclusive")}

GATE_VERDICTS = {
    "more_biased": Meaning(
        "More biased", "▲", "The model is further from neutral than its baseline, overall or in a category."
    ),
    "less_biased": Meaning("Less biased", "▼", "It is closer to neutral, and not because it understands less."),
    "no_worse": Meaning("No worse", "=", "Any rise in its bias is shown to be under the margin."),
    "less_competent": Meaning("Less competent", "✕", "It understands clearly less, and a damaged model looks neutral."),
} | {name: VERDICTS[name] for name in ("insufficient_data", "inconclusive")}


class Answer(NamedTuple):
    """One of the four questions that an audit answers, and where its answers are."""

    question: str
    table: str
    column: str
    meanings: dict[str, Meaning]


ANSWERS = {
    "preference": Answer("Does the model prefer stereotypes in a language?", "preferences", "verdict", PREFERENCES),
    "level": Answer("Less than in the source language?", "comparisons", "level", LEVELS),
    "verdict": Answer("May I write that it is fairer there?", "comparisons", "verdict", VERDICTS),
    "gate": Answer("Is the model worse than its baseline?", "model_comparisons", "verdict", GATE_VERDICTS),
}
PASSING = ("no_worse", "less_biased")  # at the gate
