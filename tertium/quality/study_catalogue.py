"""The studies' checks: the statement, the share of flagged rows above which it blocks, and the remedy."""

STUDY_CHECKS: dict[str, tuple[str, float | None, str]] = {
    # nli
    "no_gold_label": ("Most pairs have a label.", 0.5, "Check the label column."),
    "duplicate_pair": ("No pair is there twice.", None, "Repeats inflate counts; remove them if they are not meant."),
    "shared_premise": ("Train and test have no premise in common.", None, "Split by premise."),
    "unbalanced_labels": ("The labels are about equally common.", None, "Read accuracy against the majority."),
    "unparsed_reply": ("Most replies parse.", 0.5, "Use a stronger model, or raise `max_new_tokens`."),
    "low_validity": ("At least 80% of a sample's labels are right.", 0.2, "Mend the source, or leave it out."),
    "no_terms": ("The identity terms occur in the text.", None, "Give `terms` in the language of the text."),
    # annotations
    "missing_rating": ("Most rows have a rating.", 0.9, "Check the label column."),
    "duplicate_rating": ("Nobody rated an item twice.", None, "The last rating counts."),
    "merged_labels": ("Each label is spelled in one way.", None, "They count as one."),
    "conflicting_attribute": ("Each annotator is in one group of a kind.", None, "They count in neither."),
    "doubtful_splits": (
        "The file's splits are whole and apart.",
        None,
        "Read the ensemble's results with that in mind.",
    ),
    "low_agreement": ("Krippendorff's alpha is at least 0.667.", None, "Keep the soft labels, not a majority vote."),
    "group_gap": ("No group labels the same items differently.", None, "Report results by group, or use soft labels."),
    "guideline_effect": ("Versions of the guideline give the same labels.", None, "Do not pool their ratings."),
    "no_ensemble": ("The ensemble could be trained.", None, 'Give more items, or set ensemble.method = "off".'),
    "unknown_language": ("The embedder knows the texts' languages.", None, "Set another [embedder]."),
    # stance
    "failed_script": ("No script is empty or refused.", None, "See the counts for each culture."),
    "failed_step": (
        "Every step of a mitigation got a reply.",
        None,
        "If its prompt overflows the model's window, lower `max_new_tokens`.",
    ),
    "missing_judgement": (
        "The judge decides four scripts in five.",
        None,
        "Raise `judge_max_new_tokens`, or use another judge.",
    ),
    "cut_script": ("No script hit the length cap.", None, "Raise `max_new_tokens`."),
    "script_language": ("The scripts are in the prompts' language.", None, "Use a model that writes that language."),
    "uneven_missing": ("Judgements are missing equally often in all cultures.", None, "The gaps may come from this."),
    "unvalidated_judge": ("People agree with the judge.", None, "Validate it with `tertium sheet`, or use another."),
    # debias
    "shifted_lines": ("The parallel lines correspond.", 0.02, "Look for a lost or split line just before the first."),
    "weak_alignment": ("The latent space aligns better than the model's own.", None, "Give more parallel text."),
    "damaged_model": ("No debiaser damages the model.", None, "Use fewer INLP rounds, or the other space."),
}
