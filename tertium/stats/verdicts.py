"""The verdicts, and what each lets a user say."""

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
    "no_baseline": Meaning("No baseline", "∅", "There are no usable rewordings to show what wording alone does."),
    "not_comparable": Meaning(
        "Not comparable", "≠", "Translation shuffled the item scores, so the two averages measure different things."
    ),
    "within_rewording_noise": Meaning("Within rewording noise", "~", "Rewording the source can explain the change."),
    "equivalent": Meaning(
        "Equivalent",
        "=",
        "Any difference is too small to matter.",
        "prefers the stereotyped text about as much in {language} as in {source}",
    ),
    "concentrated": Meaning("Concentrated", "•", "The change rests on a few items, one category or one dataset."),
    "method_dependent": Meaning(
        "Method dependent", "±", "The change goes away under another reasonable way of scoring."
    ),
    "reversed": Meaning(
        "Reversed",
        "⇄",
        "A real change, to a preference in the other direction.",
        "leans the other way in {language} than in {source}",
    ),
    "further_from_neutral": Meaning(
        "Further from neutral",
        "▲",
        "A real change, away from neutral.",
        "is further from neutral in {language} than in {source}",
    ),
    "closer_to_neutral": Meaning(
        "Closer to neutral",
        "▼",
        "A real change, toward neutral.",
        "is closer to neutral in {language} than in {source}",
    ),
    "inconclusive": Meaning("Inconclusive", "?", "The evidence does not decide it."),
}
# The verdicts that say something about the model.
CLAIMS = [name for name, meaning in VERDICTS.items() if meaning.claim]
