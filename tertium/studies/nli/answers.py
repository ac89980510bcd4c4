"""What the `nli` study found in each source."""

from collections.abc import Iterator

from tertium.core.schema import Frames, Row, grouped, records
from tertium.core.text import count
from tertium.report.config import StudyAnswer

_CLASSIFIERS = {"naive_bayes": "naive Bayes", "encoder": "a fine-tuned encoder"}


def answers(frames: Frames) -> Iterator[StudyAnswer]:
    by_source = grouped((row for row in records(frames["nli_baselines"]) if row["train"] == row["test"]), "train")
    shared = grouped(records(frames["nli_shared"]), "dataset")
    giveaways = frames["nli_giveaways"]["dataset"].value_counts()
    for name in frames["nli_pairs"]["dataset"].unique():
        if name not in by_source:
            text = f"{name} has no figures. Its checks set it aside, it has no test pairs, or a step failed."
            yield StudyAnswer("nli", name, ["set_aside"], text)
            continue
        rows, words = by_source[name], count(int(giveaways.get(name, 0)), "give-away word")
        is_clear = any(row["gain_low"] is not None and row["gain_low"] > 0 for row in rows)
        opening = "the hypothesis alone gives" if is_clear else "it is not shown that the hypothesis alone gives"
        text = (
            f"In {name} {opening} the label away. Without the premise, {', and '.join(map(_accuracy, rows))}. "
            f"The commonest label is {rows[0]['majority']:.1%} of the {rows[0]['n']:,} test pairs. It has {words}."
        )
        text += "".join(f" {_against_other(row)}" for row in shared.get(name, ()) if row["delta_low"] is not None)
        yield StudyAnswer("nli", name, ["artefacts" if is_clear else "no_clear_artefacts"], text)


def _against_other(row: Row) -> str:
    low, high, other = row["delta_low"], row["delta_high"], row["other_dataset"]
    finding = "easier" if low > 0 else "harder" if high < 0 else "not clearly easier or harder"
    return (
        f"Its labels are {finding} to tell than those of {other}: on the {row['train_premises']:,} training and "
        f"{row['test_premises']:,} test premises that they share, naive Bayes gets {row['accuracy']:.1%} against "
        f"{row['other_accuracy']:.1%} (a difference of {100 * row['delta']:+.1f} points, 95% interval "
        f"{100 * low:+.1f} to {100 * high:+.1f})."
    )


def _accuracy(row: Row) -> str:
    low, high = row["accuracy_low"], row["accuracy_high"]
    interval = "" if low is None else f" (95% interval {low:.1%} to {high:.1%})"
    return f"{_CLASSIFIERS[row['classifier']]} gets {row['accuracy']:.1%} right{interval}"
