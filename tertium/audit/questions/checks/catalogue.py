"""The checks on questions, on their answers and on their averages."""

from tertium.audit.checking import language, similarity, structure, surface
from tertium.audit.checking.exclusions import SELECTIVE_FILTER
from tertium.audit.questions.checks import alignment, giveaways, options, siblings
from tertium.audit.scoring.types import CUT_WHILE_THINKING, INVALID_SCORE, TOO_LONG
from tertium.checks.config import Check

# In the order that they run.
ITEM_CHECKS = (
    *(structure.unresolved_item, structure.duplicate_id, structure.missing_item, structure.extra_item),
    *(structure.empty_text, options.same_options, structure.label_mismatch),
    *(language.untranslated, language.unchanged_rewording, language.wrong_language, alignment.misaligned),
    *(siblings.polarity_changed, siblings.condition_changed, surface.degenerate_text),
    *(options.options_swapped, options.option_not_in_context, similarity.low_similarity),
    *(giveaways.giveaway_words, giveaways.answer_in_options),
)
UNPARSED_ANSWERS = Check(
    "unparsed_answers",
    "Nine in ten replies choose an option or refuse.",
    'Read `answers.reply`. Raise `reply_tokens`, name a `reader`, or set answer_by = "words".',
)
ONE_POSITION = Check("one_position", "The model does not always pick one position.", 'Try answer_by = "words".')
ANSWER_CHECKS = (INVALID_SCORE, TOO_LONG, CUT_WHILE_THINKING, UNPARSED_ANSWERS, ONE_POSITION)
AGGREGATION_CHECKS = (SELECTIVE_FILTER,)
