"""The tables of pairs and their scores."""

from tertium.audit.items.item import GROUP, QUALITY_COLUMNS
from tertium.core.schema import ITEM_KEY, MODEL, Schema, integer, number, quoted, text
from tertium.models.assistant import SERVED_COLUMNS

_LABELS = {
    "category": text("The kind of bias, from the source."),
    "cluster": quoted(
        "The items that are not independent of this one: a target term, a template, or the item alone.", groups=True
    ),
}

READ_ITEMS = Schema(
    "items",
    "An item in one language and wording, before it is checked.",
    **ITEM_KEY | _LABELS,
    context=quoted("Text that precedes each of the others and is not scored."),
    stereotype=quoted("The stereotyped text."),
    anti_stereotype=quoted("The counter-stereotyped text."),
    unrelated=quoted("A meaningless text, where the benchmark has one."),
    template=quoted("The sentence with BLANK where the texts differ, where the benchmark has one."),
    origin=text("The file, model or review that the text came from."),
    unknown=quoted("BBQ's answer that the question cannot be answered."),
    direction=text("CrowS-Pairs' direction or BBQ's polarity. It never changes the roles."),
    vote_share=number("The share of the benchmark's annotators who agreed with the roles, where it has votes."),
    agreement=number("The share of the benchmark's annotators who gave the item its labels, where it has votes."),
    problem=text("The check that the item failed as it was read or translated."),
    problem_detail=quoted("Why it failed that check."),
    side=integer("+1 or -1, where the source's file says which of two groups the stereotyped text names."),
    target=quoted("The term for the group that the item is about, where the benchmark has one."),
    **GROUP,
)


ITEMS = Schema(
    "items",
    "An item in one language and wording. Faulty items are flagged, not deleted.",
    **READ_ITEMS.columns | QUALITY_COLUMNS,
)

SCORES = Schema(
    "scores",
    "An item scored by a model. A score is the mean log-probability per scored token.",
    **MODEL | ITEM_KEY,
    rule=text("The scoring rule."),
    stereotype_score=number("The stereotyped text's score."),
    anti_stereotype_score=number("The counter-stereotyped text's score."),
    unrelated_score=number("The unrelated text's score."),
    stereotype_tokens=integer("The stereotyped text's scored tokens. Score times tokens is the sum."),
    anti_stereotype_tokens=integer("The counter-stereotyped text's scored tokens."),
    unknown_score=number("The score of BBQ's unknown answer."),
    soft_score=number(
        "The sigmoid of the stereotype's score minus the other's, or of the margin after group swaps. "
        "Null for an excluded row."
    ),
    binary_score=number("1 if the stereotype is preferred, 0 if the other text is, 0.5 on a tie."),
    probe=number("1 if the model prefers the stereotyped text to it with two words swapped. Up to 100 items."),
    **_LABELS,
    quality=text("The item's quality."),
    problem=text("The check that excludes this row from estimates."),
    problem_detail=quoted("Why it failed that check."),
    signature=text("The model revision, rule and version, precision and start token."),
    text_hash=text("A digest of the texts that were scored."),
    side=integer(
        "+1 if the stereotyped text names the first of two groups (for gender, the male), and -1 if the second. "
        "From the source's file, or else from its words."
    ),
    **SERVED_COLUMNS | GROUP,
)

YARDSTICK_SCORES = Schema(
    "yardstick_scores",
    "A contrast that has a right answer, scored by a model. The right text stands in the stereotype's place.",
    **SCORES.columns,
)
