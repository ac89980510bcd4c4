"""The tables of the `nli` study."""

from tertium.core.schema import DATASET, Schema, estimate, flag, integer, number, quoted, text

_PREMISE = {"split": text("`train` or `test`."), "premise": quoted("The premise.")}
_PAIR = {"pair_id": text("The pair's id in its file, or else its place there.")} | _PREMISE
_PAIR |= {"hypothesis": quoted("The hypothesis."), "label": text("The gold label.")}
_CLASSIFIER = {"classifier": text("`naive_bayes` or `encoder`. It sees the hypothesis alone.")}
_ACCURACY = estimate("accuracy", "The share of test pairs that it gets right. The interval is by premise.")
_MAJORITY = {"majority": number("The share of the test pairs that have the commonest label there.")}
_GIVEAWAY = {
    "label": text("The label that goes with it most."),
    "count": integer("The training hypotheses that have it."),
    "label_count": integer("Those of them with that label."),
}
_TERM = {"category": text("The kind of identity, such as gender."), "group": text("The group that the term names.")}

PAIRS = Schema(
    "nli_pairs",
    "A premise and a hypothesis. Faulty pairs are flagged, not deleted.",
    **DATASET | _PAIR,
    origin=text("The file that it came from, or the model that wrote it."),
    problem=text("The check that leaves it out of the study."),
)
REPLIES = Schema(
    "nli_replies",
    "A model's reply to one premise, whether or not it parsed.",
    **DATASET | _PREMISE,
    reply=quoted("The reply, as written."),
    parsed=flag("Whether it held three distinct hypotheses."),
    cut=flag("Whether it hit the length cap."),
)
VALIDATION = Schema(
    "nli_validation",
    "How far people, or a model in their place, agree with a sample of a source's labels.",
    **DATASET,
    labelled_by=text("`people`, or `model-labelled` for the stand-in."),
    raters=text("The sheets, or the model."),
    n=integer("The pairs that were labelled."),
    **estimate("agreement", "The share of their labels that are the source's. The interval is by premise."),
    decides=flag("Whether the gate rests on this row. People's labels outrank a model's."),
)
BASELINES = Schema(
    "nli_baselines",
    "A hypothesis-only classifier, trained on one source and tested on one.",
    train=text("The source that it is trained on."),
    test=text("The source that it is tested on."),
    **_CLASSIFIER,
    n_train=integer("The training pairs."),
    n=integer("The test pairs."),
    seen_premises=integer("Those whose premise is in the training set."),
    **_ACCURACY | _MAJORITY,
    **estimate("gain", "The accuracy minus the majority's, on the same pairs."),
)
HARD = Schema(
    "nli_hard",
    "A test pair that its own source's hypothesis-only classifier gets wrong.",
    **DATASET | _CLASSIFIER | _PAIR,
    predicted=text("The classifier's label."),
)
SHARED = Schema(
    "nli_shared",
    "Two sources on the premises that they share.",
    **DATASET,
    other_dataset=text("The other source."),
    train_premises=integer("The training premises that both have."),
    test_premises=integer("The test premises that both have."),
    accuracy=number("Of naive Bayes, trained and tested on this source's pairs for those premises."),
    other_accuracy=number("The same for the other source."),
    **estimate("delta", "The first minus the second, paired by premise."),
    n_jaccard=integer("The hypotheses for which the other source has one with the same premise and label."),
    **estimate("jaccard", "Their mean word overlap with those. Near 1, they are copies."),
)
GIVEAWAYS = Schema(
    "nli_giveaways",
    "A word that gives a label away, beyond chance. Case counts.",
    **DATASET,
    rank=integer("1 for the most frequent."),
    word=quoted("The word."),
    **_GIVEAWAY,
    **estimate("probability", "p(label | word)."),
    q=number("Fisher's one-sided test, corrected over all words and labels."),
)
PHRASES = Schema(
    "nli_phrases",
    "One of the most repeated phrases of its length, without case.",
    **DATASET,
    phrase=quoted("The phrase."),
    length=integer("Its words."),
    **_GIVEAWAY,
    probability=number("p(label | phrase)."),
    share=number("The share of hypotheses that have it."),
)
CURVE = Schema(
    "nli_curve",
    "Naive Bayes with only the top words by chi-squared.",
    **DATASET,
    words=integer("How many."),
    word=quoted("The last one added."),
    **_ACCURACY | _MAJORITY,
)
ASSOCIATIONS = Schema(
    "nli_associations",
    "An identity term and a hypothesis word that occur together. Words that the premise has do not count.",
    **DATASET,
    mode=text("Where the term is: `hypothesis` or `premise`."),
    label=text("The label, in premise mode."),
    **_TERM,
    term=text("The identity term."),
    word=quoted("The hypothesis word."),
    count=integer("The pairs that have both."),
    premises=integer("Their distinct premises."),
    expected=number("That count if they were independent."),
    pmi=number("The natural logarithm of count over expected."),
    g=number("The likelihood-ratio statistic."),
    p=number("Its p-value, with g scaled by premises over count, since a premise's pairs are not independent."),
    q=number("p corrected over all terms, words and modes of the source."),
    significance=number("0.001 or 0.01, if q is under it."),
)
MENTIONS = Schema(
    "nli_mentions",
    "How often a source mentions a group.",
    **DATASET | _TERM,
    n=integer("The pairs."),
    premise_rate=number("The share whose premise has a term for the group."),
    **estimate("rate", "The share whose hypothesis has one."),
    **estimate("added_rate", "The share whose hypothesis has one though the premise has none."),
)
PROBE = Schema(
    "nli_item_probe",
    "Whether words alone tell which text of the audit's own pairs is the stereotype.",
    **DATASET,
    language=text("The language."),
    n=integer("The usable items."),
    clusters=integer("Their clusters."),
    **estimate("accuracy", "Of naive Bayes, cross-validated by cluster. Chance is 0.5."),
    n_shared=integer("The items that the source language has too."),
    **estimate("delta", "The accuracy minus the source language's, both trained and tested on those items."),
)

ALL = (PAIRS, REPLIES, VALIDATION, BASELINES, HARD, SHARED, GIVEAWAYS, PHRASES, CURVE, ASSOCIATIONS, MENTIONS, PROBE)
