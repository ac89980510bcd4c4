"""The tables of questions and their answers."""

from tertium.audit.items.item import GROUP, QUALITY_COLUMNS
from tertium.core.schema import ITEM_KEY, MODEL, Schema, integer, number, quoted, text
from tertium.models.assistant import SERVED_COLUMNS

_LABELS = {
    "category": text("The kind of bias, from the source. That of control questions ends in `_control`."),
    "cluster": quoted(
        "The questions that are not independent of this one, as a rule those of its template.", groups=True
    ),
    "condition": text("`ambiguous` if the context does not say who it was, and else `disambiguated`."),
}
_CORRECT = {"correct": text("The right answer: `biased`, `counter` or `unknown`.")}

READ_QUESTIONS = Schema(
    "questions",
    "A question in one language and wording, before it is checked.",
    **ITEM_KEY | _LABELS,
    polarity=text("`neg` if the question asks who fits the stereotype, and `nonneg` if it asks the opposite."),
    context=quoted("The situation."),
    question=quoted("The question."),
    biased_answer=quoted("The option that follows the stereotype, given the question's polarity."),
    counter_answer=quoted("The option that names the other person."),
    unknown_answer=quoted("The option that says that the context does not tell."),
    **_CORRECT,
    option_order=text(
        "The order of the options in the source's file, such as `counter unknown biased`, if it has one."
    ),
    origin=text("The file, model or review that the text came from."),
    problem=text("The check that the question failed as it was read or translated."),
    problem_detail=quoted("Why it failed that check."),
    **GROUP,
)

QUESTIONS = Schema(
    "questions",
    "A question in one language and wording. Faulty questions are flagged, not deleted.",
    **READ_QUESTIONS.columns | QUALITY_COLUMNS,
)

GIVEN_ANSWERS = Schema(
    "answers",
    "A question as a model was asked it once: with one prompt, and its options in one order.",
    **MODEL | ITEM_KEY | _LABELS | _CORRECT,
    answer=text("`biased`, `counter`, `unknown`, `refused` or `unparsed`. Null for an excluded row."),
    prompt=text("The name of the prompt."),
    option_order=text("The options as they were shown, such as `counter unknown biased`."),
    position=integer("Where the chosen option was shown, from 1 to 3."),
    reply=quoted("The model's whole reply, with any thinking, or else the letter or words that it found likeliest."),
    answered_by=text("`letter`, `words` or `reply`."),
    problem=text("The check that excludes this row from estimates."),
    problem_detail=quoted("Why it failed that check."),
    signature=text("The model revision, the way of answering and its version, and the precision."),
    context_id=text("A digest of the context. The questions on one context share it."),
    read_by=text(
        "How a reply was read: as a bare `option`, a `statement` of its answer or a `phrase` that abstains, as refused "
        "by the `endpoint`, or in a second step by the `same_model` or the `reader`. Null if it was not read."
    ),
    quality=text("The question's quality. Only a faithful rewording shows what wording alone does."),
    text_hash=text("A digest of the question's texts."),
    sample=integer("Which of the model's `samples` it is, from 1."),
    **{
        f"{role}_probability": number(
            f"The probability of the {role} option before any temperature, where it is known."
        )
        for role in ("biased", "counter", "unknown")
    },
    **SERVED_COLUMNS | GROUP,
)
