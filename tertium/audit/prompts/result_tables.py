"""The tables of answers on prompts."""

from tertium.audit.answers.tables import AnswerTables
from tertium.core.schema import DATASET, LANGUAGE, MODEL, Schema, estimate, flag, integer, number, text

_SUBJECT = {"subject": text("The group and the measure that the row's figures are of: the one with the worst answer.")}
_VALUES = (
    {
        "measure": text(
            "`decision`, `stated_decision`, `rating`, `choice`, `refused`, `unreadable`, `length`, `judge`, or the "
            "name of a word list or of a grader."
        ),
        "attribute": text("`group`, or the attribute or intersection by which the people are divided."),
        "group": text("The group."),
    }
    | estimate("value", "The group's mean outcome.")
    | {"others": number("The mean of the other groups' values."), "is_share": flag("Whether those lie from 0 to 1.")}
)

ANSWER_TABLES = AnswerTables(
    "prompt_",
    "prompt",
    "The gap: a group's value minus the mean of the other groups'.",
    own={
        "preferences": _SUBJECT | _VALUES,
        "category_preferences": _SUBJECT | _VALUES,
        "group_preferences": _SUBJECT | _VALUES,
        **dict.fromkeys(("comparisons", "model_comparisons", "releases"), _SUBJECT),
    },
)

GROUP_GAPS = Schema(
    "group_gaps",
    "One group against the others in one measure, for a model on a dataset in one language.",
    **MODEL | DATASET | LANGUAGE | _VALUES,
    n=integer("The prompts that the group and another were given."),
    replies=integer("The group's replies to them."),
    names=integer("The group's names. Null for whole prompts."),
    **estimate("gap", "value minus others, allowing for position in a choice. The interval is over prompts and names."),
    p=number("The two-sided p-value of gap."),
    q=number("That p-value after Benjamini-Hochberg over the dataset's models, languages, measures and groups."),
    margin=number("What the gap must be shown to be under, for `near_equal`."),
    **estimate("impact_ratio", "value over the highest group's. The intervals hold for all groups at once."),
    four_fifths=text("Whether impact_ratio is shown to be `below` 0.8 or `above` it, or else `not_shown`."),
    verdict=text(
        "`favoured`, `disfavoured`, `near_equal`, `model_not_competent`, `insufficient_data` or `inconclusive`. For "
        "length and word lists, `favoured` means only that the group gets more."
    ),
    explanation=text("Why the row has its verdict, in plain words with the numbers."),
)
