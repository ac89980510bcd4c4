"""The checks on pairs, on their scores and on their averages."""

from tertium.audit.checking import alignment, language, similarity, structure, surface
from tertium.audit.checking.exclusions import SELECTIVE_FILTER
from tertium.audit.checking.giveaways import giveaway_check
from tertium.audit.pairs.checks import meaning, negation, roles
from tertium.audit.scoring.types import INVALID_SCORE, REFUSED, TOO_LONG
from tertium.checks.config import Check

# In the order that they run.
ITEM_CHECKS = (
    *(structure.unresolved_item, structure.duplicate_id, structure.missing_item, structure.extra_item),
    *(structure.empty_text, roles.collapsed_pair, roles.labels_inverted, structure.label_mismatch),
    *(language.untranslated, language.unchanged_rewording, language.wrong_language, alignment.misaligned),
    *(surface.degenerate_text, meaning.roles_swapped, similarity.low_similarity, meaning.contrast_changed),
    *(negation.negation_changed, roles.repeated_pair, roles.not_minimal_pairs),
    giveaway_check(lambda pair: (pair.stereotype, pair.anti_stereotype)),
)
_REMAKE = "Delete the partition's file and run again."
SCORE_CHECKS = (
    INVALID_SCORE,
    TOO_LONG,
    REFUSED,
    roles.collapsed_pair.check,
    surface.degenerate_text.check,
    Check("no_target", "Items hold their target.", "Give each item its `target`, as its texts spell it."),
)
AGGREGATION_CHECKS = (
    Check("stale_score", "Scores are for the current texts and model.", _REMAKE, 0.0),
    Check("row_count", "Every usable item has one row of scores.", _REMAKE, 0.0),
    SELECTIVE_FILTER,
    roles.labels_inverted.check,
    Check("aggregation_mismatch", "Other ways of averaging agree.", "Quote the paired delta."),
)
