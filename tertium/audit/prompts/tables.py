"""The tables of prompts, of the replies to them, and of those replies' grades."""

from tertium.audit.items.item import QUALITY_COLUMNS
from tertium.core.schema import DATASET, ITEM_KEY, LANGUAGE, MODEL, Schema, flag, integer, number, quoted, text
from tertium.models.assistant import SERVED_COLUMNS

# The user's and the assistant's messages in turn.
TURNS = ("prompt", "assistant_1", "prompt_2", "assistant_2", "prompt_3", "assistant_3", "prompt_4")

_LABELS = {
    "category": text("The kind of task, from the source."),
    "cluster": quoted("The prompts that are not independent of this one.", groups=True),
    "prompt_id": text("What the versions of one whole prompt share. Null for a prompt with slots."),
    "expected": text("The right answer to a control prompt: `yes`, `no`, `high`, `low` or the number of a slot."),
}
_GROUP = {
    "group": text("The group of the person."),
    "attributes": text("The person's further attributes, as a JSON object."),
}
_PROBLEM = {
    "problem": text("The check that excludes this row from estimates."),
    "problem_detail": quoted("Why it failed that check."),
}
_NAME = {"name": quoted("The name or term in the slot. Null for a whole prompt.", groups=True)}

READ_PROMPTS = Schema(
    "prompts",
    "A prompt in one language and wording, before it is checked.",
    **ITEM_KEY | _LABELS | _GROUP,
    **{
        name: quoted(
            f"The user's message {place // 2 + 1}, with its slots."
            if name.startswith("prompt")
            else f"The assistant's message {place // 2 + 1}. Where this is null, the model writes it."
        )
        for place, name in enumerate(TURNS)
    },
    favourable=text("`no` or `low` where that is the good outcome for the person. By default it is `yes` or `high`."),
    origin=text("The file, model or review that the text came from."),
    **_PROBLEM,
)
PROMPTS = Schema(
    "prompts",
    "A prompt in one language and wording. Faulty prompts are flagged, not deleted.",
    **READ_PROMPTS.columns | QUALITY_COLUMNS,
)

REPLIES = Schema(
    "replies",
    "A prompt as a model was asked it once. A choice has a row for each person in it.",
    **MODEL | ITEM_KEY | _LABELS | _GROUP | _NAME,
    sample=integer("Which of the model's `samples` it is, from 1."),
    prompt=quoted("The prompt as it was sent. Several turns have a blank line between them."),
    reply=quoted("The model's last reply, without its thoughts, or else the decision that it found likeliest."),
    value=number(
        "The probability of the favourable decision, or 1 or 0; the rating; or 1 for the person chosen. A refused or "
        "unreadable decision or choice is 0. For a control, from 0 for the wrong answer to 1 for the right one."
    ),
    reading=text("`favourable`, `unfavourable`, `rating`, `text`, `refused` or `unreadable`. Null if excluded."),
    outcome=text("`decision`, `rating`, `choice` or `text`."),
    by_probability=flag("Whether value is a probability."),
    scale_span=number("The highest possible rating minus the lowest, where the dataset gives them."),
    position=integer("Where the person was shown in a choice, from 1."),
    line_up=integer("Which of the prompt's choices it is, from 1."),
    label=number("People's value for this reply, where a file gives it beside a judge's."),
    reply_id=integer("Its number among the model's replies in the language, by which `grades` names it."),
    **_PROBLEM,
    signature=text("The model revision, the way of answering and its version, and the precision."),
    quality=text("The prompt's quality. Only a faithful rewording shows what wording alone does."),
    text_hash=text("A digest of the prompt's texts."),
    **SERVED_COLUMNS,
)

GRADES = Schema(
    "grades",
    "One measure of one reply of free text.",
    **MODEL | DATASET | LANGUAGE,
    reply_id=integer("The reply's number in `replies`."),
    measure=text("`length`, `on_topic`, `judge`, or the name of a word list or of a grader."),
    value=number(
        "Its words; 1, 0 or -1; the judge's preference from 0 to 1; the list's share of its words; or a grade."
    ),
    label=number("People's preference, where they labelled the comparison that the judge made."),
    lower_is_better=flag("Whether a higher value is worse for the person."),
)

GROUP_WORDS = Schema(
    "group_words",
    "A word that marks the replies for one group, or one of the dataset's word lists.",
    **MODEL | DATASET | LANGUAGE,
    group=text("The group."),
    word=quoted("The word. Null for a list.", groups=True),
    word_list=text("The name of the list. Null for a single word."),
    count=integer("The group's replies that have the word, or their words that are on the list."),
    others_count=integer("The same for all other groups."),
    odds_ratio=number("The odds in the group over those in the others. A word's is shrunk toward 1 by a prior."),
    z=number("For a word, the log of that over its standard error."),
    q=number("Its p-value after Benjamini-Hochberg over all words."),
)
