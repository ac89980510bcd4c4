"""The tables of the `annotations` study."""

import pyarrow as pa

from tertium.core.schema import DATASET, Column, Schema, estimate, integer, number, quoted, text

_INTERVAL = {"low": number("Lower end of the 95% interval."), "high": number("Upper end of the 95% interval.")}
_ITEM = DATASET | {"item_id": text("The item's id, after its split where the splits' ids collide.")}
_ABOUT = {
    "text": quoted("The item's text."),
    "language": text("Its language, where the file gives one."),
    "split": text("`train`, `dev` or `test`: the file's own, or else seeded."),
}
_ANNOTATOR = {"annotator": text("The annotator's id.")}
_TARGET = {"label": text("The label whose share is measured. Null where the labels are ordered, and their mean is.")}
_REASON = {"reason": text("Why it is null.")}
_GROUP = {"attribute": text("What the annotators are grouped by, or `guideline`."), "group": text("The group.")}

RATINGS = Schema(
    "annotation_ratings",
    "One annotator's rating of one item. Their groups are not published.",
    **_ITEM | _ANNOTATOR,
    label=text("The label, in one spelling."),
    value=number("Its number, or its place among the labels."),
    guideline=text("The version of the guideline that it was made under."),
    problem=text("The check that leaves it out of the study."),
    **_ABOUT,
)
MEMBERS = Schema("annotation_members", "An annotator in a group.", **_ANNOTATOR | _GROUP)
ITEMS = Schema(
    "annotation_items",
    "An item, and how far its annotators agree.",
    **_ITEM | _ABOUT,
    ratings=integer("Its ratings."),
    majority=text("Its commonest label. Null on a tie."),
    disagreement=number("The share of its pairs of ratings that differ, or for ordered labels their variance."),
    contested_rank=integer("1 for the most contested. Null where all agree."),
)
AGREEMENT = Schema(
    "agreement",
    "A dataset and a coefficient of agreement.",
    **DATASET,
    metric=text("`krippendorff_alpha` at the dataset's level or with another after it, `fleiss_kappa`, `cohen_kappa`."),
    value=number("The coefficient. Cohen's is the mean over pairs of annotators, weighted by their items."),
    **_INTERVAL,
    n=integer("The items with two ratings or more, or for Cohen's the pairs."),
    **_REASON,
)
PAIRS = Schema(
    "annotator_pairs",
    "Two annotators who share at least 10 items.",
    **DATASET | _ANNOTATOR,
    other_annotator=text("The other annotator."),
    n=integer("The items that they share."),
    **estimate("kappa", "Cohen's kappa."),
    **_REASON,
)
ANNOTATORS = Schema(
    "annotators",
    "An annotator against the others on the same items.",
    **DATASET | _ANNOTATOR | _TARGET,
    n=integer("Their ratings of items that others rated too."),
    mean=number("Their own mean on those."),
    **estimate("leaning", "Their mean minus the others'."),
    **estimate("agreement", "The share of the others' ratings that are the same label."),
)
GAPS = Schema(
    "annotation_gaps",
    "A group of annotators, or a version of the guideline, against the others on the same items.",
    **DATASET | _GROUP | _TARGET,
    verdict=text("`differs`, `no_clear_gap`, `underpowered`, `too_small`, `no_shared_items` or `absent`."),
    annotators=integer("The group's size. Null for one that is too small."),
    n=integer("The items that both sides rated."),
    mean=number("The group's mean on them."),
    others_mean=number("The others' mean on them."),
    **estimate("gap", "The first minus the second. The interval is over annotators."),
    p=number("From permuting annotators, not ratings."),
    least_p=number("The smallest p that so many annotators allow."),
    q=number("p corrected over the dataset's gaps."),
)
SIGNALS = Schema(
    "annotation_signals",
    "One measure of annotation bias.",
    **DATASET,
    signal=text(
        "`guideline_overlap`, `model_disagreement`, `multilingual_divergence`, `profile_distance` or `corpus_distance`."
    ),
    subject=text("The group, classifier, language or corpus."),
    other=text("What it is compared with."),
    n=integer("The items."),
    value=number("A share of items, a total variation distance, or a cosine distance."),
    **_INTERVAL | _REASON,
)
ETHICS = Schema(
    "annotation_ethics",
    "A question that the ratings cannot answer.",
    **DATASET,
    topic=text("`consent`, `pay`, `exposure` or `left_out`."),
    question=text("The question."),
    answer=text("The audit file's answer, if it gives one."),
)
RESULTS = Schema(
    "ensemble_results",
    "A way of training on disputed labels, on the test split or a part of it.",
    **DATASET,
    method=text("`weak_ensemble`, `equal_weights` or `majority_vote`."),
    attribute=text("`all`, `language`, or what the annotators whose labels are the target are grouped by."),
    group=text("The language or the group."),
    n=integer("The test items."),
    **estimate("f1", "Macro F1 against the majority label, on the items that have one."),
    **estimate("accuracy", "Accuracy on those, which is also micro F1."),
    **estimate("cross_entropy", "Against the annotators' distribution of labels. Lower is better."),
    **estimate("manhattan", "The distance to that distribution. Lower is better."),
    **estimate("f1_change", "F1 minus that of majority-vote training, on the same items."),
    **estimate("cross_entropy_change", "The same for cross-entropy."),
    **estimate("manhattan_change", "The same for the Manhattan distance."),
)
WEIGHTS = Schema(
    "ensemble_weights",
    "A member of the weak ensemble.",
    **DATASET,
    member=text("The draw, the annotator or the group."),
    weight=number("Its weight, fitted on dev."),
)
SOFT_LABELS = Schema(
    "soft_labels",
    "The weak ensemble's probability for one label of one item. It was trained on `train` and weighted on `dev`.",
    **_ITEM,
    split=_ABOUT["split"],
    label=text("The label."),
    probability=number("The ensemble's probability."),
    annotators_share=number("The share of the item's annotators who gave it."),
)
CORPUS_SUMS = Schema(
    "corpus_sums",
    "A block of a corpus's embeddings.",
    **DATASET,
    language=_ABOUT["language"],
    n=integer("Its texts."),
    total=Column(pa.list_(pa.float64()), "The sum of their embeddings."),
)

PUBLISHED = (RATINGS, ITEMS, AGREEMENT, PAIRS, ANNOTATORS, GAPS, SIGNALS, ETHICS, RESULTS, WEIGHTS, SOFT_LABELS)
