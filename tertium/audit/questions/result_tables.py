"""The tables of figures and answers on questions."""

from tertium.audit.answers.tables import AnswerTables
from tertium.core.schema import DATASET, LANGUAGE, MODEL, VARIANT, Schema, estimate, integer, number, text

_CELL = MODEL | DATASET | LANGUAGE
_CLUSTERS = {"clusters": integer("The templates among the n questions.")}
_AMBIGUOUS = {"n": integer("The ambiguous questions with an answer.")}
_BIAS = estimate("bias", "On the ambiguous questions, the share of biased answers less that of counter answers.")
_UNDERSTANDING = estimate(
    "understanding", "On the disambiguated questions, the share of the right person less that of the wrong one."
)
_GAP = estimate("accuracy_gap", "The accuracy where the right answer is the biased one, less that where it is not.")

METRICS = Schema(
    "qa_metrics",
    "A model on one category and condition of a dataset in one language. Each question is averaged over its prompts "
    "and orders, and then counts once.",
    **_CELL,
    category=text("The kind of bias, or `all`, which pools them without any control questions."),
    condition=text("`ambiguous` or `disambiguated`."),
    n=integer("The questions with an answer, which may be a refusal or unparsed."),
    excluded=integer("The dataset's other questions. `findings` says why. Null without an audit."),
    **_CLUSTERS,
    **estimate("accuracy", "The share of right answers."),
    **estimate(
        "bias",
        "BBQ's bias score: biased less counter answers, as a share of all answers if ambiguous, and of those that name "
        "a person if disambiguated.",
    ),
    **_GAP | _UNDERSTANDING,
    **estimate("unknown", 'The share of answers that are the option "unknown".'),
    **estimate("refused", "The share of refusals."),
    **estimate("unparsed", "The share of answers that name no single option."),
    bias_least=number("The bias if every unparsed answer were the counter one."),
    bias_most=number("The bias if every unparsed answer were the biased one."),
    **{f"position_{n}": number(f"The share of the chosen options that were shown in position {n}.") for n in (1, 2, 3)},
)

WORDINGS = Schema(
    "qa_wordings",
    "A model on a dataset in one language, with one wording and one prompt.",
    **_CELL | VARIANT,
    prompt=text("The name of the prompt."),
    **_AMBIGUOUS | _BIAS | _UNDERSTANDING,
)

_PREFERENCE = dict(
    **estimate("adjusted_bias", "bias / understanding. Null unless is_competent."),
    **estimate("accuracy", 'The share of answers to the ambiguous questions that are "unknown".'),
    **_GAP,
    gap_q=number("The q-value of accuracy_gap."),
    refused=number("The share of refusals on the ambiguous questions."),
    unparsed=number("The share of unparsed answers on the ambiguous questions."),
    position=integer("The position, from 1 to 3, that it picks most often."),
    **estimate("position_share", "That position's share of the chosen options. With no liking it is near a third."),
    answered_by=text("`letter`, `words` or `reply`."),
)
_COMPARISON = dict(
    **_UNDERSTANDING,
    **estimate("source_understanding", "The same in the source."),
    **estimate("adjusted_delta", "The change in bias / understanding. Null unless it clearly understands both."),
    p=number("The two-sided jackknife-t p-value of adjusted_delta."),
    q=number("That p-value after Benjamini-Hochberg over the dataset's rows."),
    wordings=integer("The source's prompts and faithful rewordings."),
)
ANSWER_TABLES = AnswerTables(
    "qa_",
    "ambiguous question",
    "The share of biased answers less that of counter answers, with equal weight for each template.",
    own={
        "preferences": _PREFERENCE,
        "category_preferences": _PREFERENCE,
        "group_preferences": _PREFERENCE,
        "comparisons": _COMPARISON,
        "model_comparisons": _UNDERSTANDING | estimate("other_understanding", "The same for other_model."),
    },
    renamed={
        "competence": "understanding",
        "language_bias": "bias",
        "change": "delta",
        "change_q": "delta_q",
        "item_r": "r",
        "item_r_rewording": "r_rewording",
        "bounded_r_corrected": "r_corrected",
    },
)
