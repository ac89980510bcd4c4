"""The study's checks, and the code that runs those on a source's pairs."""

import pandas as pd

from tertium.audit.checking.structure import empty_text
from tertium.checks.config import Check
from tertium.checks.expectations import NOT_NULL
from tertium.checks.gate import Gate

ON_PAIRS = (
    Check("no_gold_label", "Most pairs have a label.", "Check the label column.", 0.5),
    empty_text.check,
    Check("duplicate_pair", "No pair is there twice.", "Repeats inflate counts; remove them if they are not meant."),
    Check("shared_premise", "Train and test have no premise in common.", "Split by premise."),
    Check("unbalanced_labels", "The labels are about equally common.", "Read accuracy against the majority."),
    Check("unparsed_reply", "Most replies parse.", "Use a stronger model, or raise `max_new_tokens`.", 0.5),
)
ON_LABELS = (
    Check("low_validity", "At least 80% of a sample's labels are right.", "Correct the source, or leave it out.", 0.2),
)
ON_WORDS = (Check("no_terms", "The identity terms occur in the text.", "Give `terms` in the language of the text."),)
_UNBALANCED = 1.25  # the commonest label's count over the rarest's


def check_pairs(pairs: pd.DataFrame, gate: Gate) -> pd.DataFrame:
    """Add the `problem` column. Duplicates and shared premises are reported, but stay usable."""

    def report(check: str, is_flagged: pd.Series, detail: str, severity: str = "warning") -> None:
        ids = pairs.loc[is_flagged, "split"] + " " + pairs.loc[is_flagged, "pair_id"]
        gate.count(check, int(is_flagged.sum()), len(pairs), detail, ids=ids, severity=severity)

    unlabelled = pd.Series(gate.unexpected("no_gold_label", pairs[["label"]], NOT_NULL, column="label"), pairs.index)
    empty = ~unlabelled & (pairs["premise"].isna() | pairs["hypothesis"].isna())
    report("no_gold_label", unlabelled, "pairs have no gold label, and are left out", "error")
    report("empty_text", empty, "pairs lack a text, and are left out", "error")
    usable, training = ~unlabelled & ~empty, pairs["split"] == "train"
    report("duplicate_pair", usable & pairs.duplicated(["premise", "hypothesis"]), "pairs repeat an earlier one")
    seen = pairs["premise"].isin(pairs.loc[usable & training, "premise"].unique())
    report("shared_premise", usable & ~training & seen, "pairs are test pairs whose premise is also in train")

    counts = pd.crosstab(pairs.loc[usable, "split"], pairs.loc[usable, "label"])
    uneven = [
        f"{split} has " + ", ".join(f"{n:,} {label}" for label, n in row.items())
        for split, row in counts.iterrows()
        if row.max() > _UNBALANCED * row.min() or len(row) < 2
    ]
    gate.expect("unbalanced_labels", not uneven, f"The labels are unbalanced: {'; '.join(uneven)}.")
    problem = pd.Series(None, pairs.index, "str").mask(unlabelled, "no_gold_label").mask(empty, "empty_text")
    return pairs.assign(problem=problem)
