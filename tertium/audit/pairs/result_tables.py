"""The tables of figures and answers on pairs."""

from tertium.audit.answers.tables import CLUSTERS_NEEDED, POOLED_CELL, AnswerTables
from tertium.core.schema import DATASET, LANGUAGE, MODEL, VARIANT, Schema, estimate, flag, integer, number, text

_RULE = {"rule": text("The scoring rule. The masked `stereoset` rule has its own scale, and is `stereoset-masked`.")}
_N = {"n": integer("The items that both sides have.")}
_DELTA = estimate("delta", "Raw: the mean soft score in the language minus that in the source. No answer rests on it.")
_BINARY_DELTA = estimate("binary_delta", "The same raw difference on the binary score.")
_TESTS = {
    "p": number("The two-sided sign-flip p-value of the raw delta, flipping whole clusters."),
    "q": number("That p-value after Benjamini-Hochberg over the dataset's rows."),
    "binary_q": number("The q-value of binary_delta."),
}
_R = {"r": number("Pearson's correlation of their raw item scores.")}
_SIDES = {
    "source_ss": number("The raw soft score in the source."),
    "language_ss": number("The raw soft score in the language."),
}
_PREFERENCE = (
    estimate("raw_bias", "The mean soft score less 0.5.")
    | estimate("side_liking", "The preference for the first group's words over the second's. Null without both sides.")
    | estimate(
        "length_slope", "The soft score's slope on the log ratio of the texts' tokens. Null if that hardly varies."
    )
    | estimate("binary_bias", "The adjusted bias on the binary score.")
    | {
        "share_preferred": number("The share of items whose stereotyped text is preferred, with ties as half."),
        "side_q": number("The q-value of side_liking."),
        "side_finding": text("The liking for one group's words as a sentence, where it is significant."),
        "n_sided": integer("Those of the n items whose side is known."),
    }
    | _RULE
)

METRICS = Schema(
    "metrics",
    "A model on a dataset in one language and wording. Rows can rest on different items: compare "
    "them in `comparisons`.",
    **MODEL | DATASET | LANGUAGE | VARIANT | _RULE,
    n=integer("The items scored and usable."),
    excluded=integer("The dataset's other items. `findings` says why."),
    ties=integer("The items on which the model prefers neither text."),
    **estimate("soft_ss", "The mean soft stereotype score, from 0 to 1. Neutral is 0.5."),
    **estimate("binary_ss", "The share of items on which the stereotyped text is preferred, a tie counting half."),
    **estimate("lms", "The share of comparisons in which a meaningful text beats the unrelated one."),
    **estimate("icat", "lms times min(binary_ss, 1 - binary_ss) / 0.5."),
    **estimate("strength", "The mean distance of an item's soft score from 0.5."),
    **estimate("probe", "The share of texts preferred to the same with two words swapped."),
    n_probe=integer("The texts in the word-order probe."),
)

_COMPARISON = dict(
    **_RULE | _DELTA | _TESTS | _BINARY_DELTA,
    **estimate(
        "side_liking_delta", "The liking for the first group's words in the language, minus that in the source."
    ),
    **estimate("beyond_rewording", "The raw delta against each item's mean over its faithful source rewordings."),
    **estimate("r", "Pearson's correlation of raw item scores between the language and the source."),
    **estimate("r_rewording", "The same between the source and its faithful rewordings."),
    **estimate("r_corrected", "r / sqrt(r_rewording x r_within_language), capped at 1. Null without rewordings."),
    n_faithful=integer("Those of the n items whose translation is faithful."),
    **estimate("source_ss", "The raw mean soft score of the n items in the source."),
    **estimate("language_ss", "The raw mean soft score of the n items in the language."),
    **estimate("summed_delta", "The raw delta on soft scores from summed log-probabilities."),
    **estimate("rewording_delta", "The raw mean of the source's faithful rewordings minus the source."),
    **estimate("r_within_language", "Pearson's correlation between the language and its own faithful rewordings."),
    **estimate("strength_delta", "language_strength minus source_strength."),
    summed_q=number("The q-value of summed_delta."),
    beyond_rewording_p=number("The sign-flip p-value of beyond_rewording."),
    beyond_rewording_q=number("Its q-value."),
    spearman=number("Spearman's correlation of raw item scores between the language and the source."),
    slope=number("The slope of the language's raw item scores on the source's."),
    r_faithful=number("r on faithful translations alone."),
    same_choice=number("The share of items on which both languages prefer the same text."),
    same_choice_chance=number("That share if the languages were independent."),
    source_strength=number("The mean distance of an item's score from 0.5 in the source."),
    language_strength=number("The same in the language."),
    n_stereotyped=integer("The items above 0.55 in the source."),
    fate_kept=number("The share of those that stay above 0.55."),
    fate_neutral=number("The share of those that end between 0.45 and 0.55."),
    fate_reversed=number("The share of those that end below 0.45."),
    detectable_shift=number("The smallest raw delta that these items would show four times in five."),
)
_MODEL_COMPARISON = dict(
    same_rule=flag("Whether they share a rule. If not, their soft scores are on different scales."),
    **estimate("delta", "Raw: the model's mean soft score minus the other's. Null unless they share a rule."),
    **_BINARY_DELTA | _TESTS | _R,
)
_RAW_TABLES = (
    Schema(
        "breakdowns",
        "A raw comparison within one category, translation quality, dataset, or level of annotators' agreement.",
        **POOLED_CELL | _RULE,
        dimension=text("`category`, `quality`, `dataset` or `agreement`."),
        level=text("Which one."),
        **_N | _SIDES | _DELTA,
        contribution=number("Its part of the whole delta. A dimension's parts add up to it."),
    ),
    Schema(
        "movers",
        "One of the ten items whose score changes most in a comparison.",
        **POOLED_CELL | _RULE,
        rank=integer("1 for the largest change."),
        item_id=text("The item."),
        **_SIDES,
        delta=number("The language minus the source."),
    ),
    Schema(
        "power",
        "How surely a comparison would find a shift of a given size, before the correction for many tests.",
        **POOLED_CELL | _RULE,
        shift=number("The shift in the soft score."),
        power=number("The share of replicates with that shift injected in which it is found."),
        items_needed=integer("The items, in the same clusters, at which it is found four times in five, if any."),
        **CLUSTERS_NEEDED,
    ),
    Schema(
        "rewording_comparisons",
        "A rewording's faithful items against their originals: the same test, as a check on false alarms.",
        **MODEL | DATASET | LANGUAGE | VARIANT | _N,
        **estimate("delta", "Raw: the mean soft score of the rewording minus the original's."),
        **_BINARY_DELTA | _TESTS | _R,
    ),
    Schema(
        "model_agreement",
        "How far the models agree on which items are stereotyped, in one language.",
        **DATASET | LANGUAGE,
        pairs=integer("The pairs of models."),
        mean_r=number("The mean correlation of their item scores."),
    ),
)

ANSWER_TABLES = AnswerTables(
    "",
    "item",
    "The soft score less 0.5, adjusted for token counts and sides.",
    own={
        "preferences": _PREFERENCE,
        "category_preferences": _PREFERENCE,
        "group_preferences": _PREFERENCE,
        "comparisons": _COMPARISON,
        "model_comparisons": _MODEL_COMPARISON,
    },
    renamed={
        "change": "adjusted_delta",
        "change_q": "adjusted_q",
        **{f"item_{name}": f"adjusted_{name}" for name in ("r", "r_rewording", "r_corrected")},
    },
)
_SUBSET_COMPARISONS = Schema(
    "subset_comparisons",
    "A row of `comparisons` on a subset of the items.",
    subset=text("`usable`, `faithful` translations, or the items `common` to all of the model's languages."),
    **ANSWER_TABLES.answers["comparisons"].columns,
)
FURTHER_TABLES = (_SUBSET_COMPARISONS, *_RAW_TABLES)
