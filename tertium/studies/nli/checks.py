"""What is wrong with a source's pairs."""

import pandas as pd

from tertium.studies.checker import Checker

CHECKS = ("no_gold_label", "empty_text", "duplicate_pair", "shared_premise", "unbalanced_labels", "unparsed_reply")
_UNBALANCED = 1.25  # the commonest label's count over the rarest's


def flagged(pairs: pd.DataFrame, checker: Checker) -> pd.DataFrame:
    """The pairs with their `problem`. Duplicates and shared premises are findings, and stay in."""

    def report(check: str, found: pd.Series, detail: str, severity: str = "warning") -> None:
        ids = pairs.loc[found, "split"] + " " + pairs.loc[found, "pair_id"]
        checker.count(check, int(found.sum()), len(pairs), detail, ids=ids, severity=severity)

    unlabelled = pairs["label"].isna()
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
    checker.expect("unbalanced_labels", not uneven, f"The labels are unbalanced: {'; '.join(uneven)}.")
    problem = pd.Series(None, pairs.index, "str").mask(unlabelled, "no_gold_label").mask(empty, "empty_text")
    return pairs.assign(problem=problem)
