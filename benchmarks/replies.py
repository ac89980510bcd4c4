"""How real replies are read with no second step, against the label that a regular expression found in each.

The reader was written with half of the templates in view. The other half, by a checksum of their names, is held out.
Further arguments are files of replies for `tertium grade`, with the right readings in `expected`, joined by " or ".
"""

import sys
import zlib
from pathlib import Path

import pandas as pd

import tertium
from benchmarks.common import print_table, reference_data
from tertium.audit.questions.question import ROLES, UNPARSED

FILES = {
    "text-davinci-003, reasoning, BBQ": "turpin-text-davinci-003",
    "GPT-3.5, BBQ": "openbbq-gpt3-5-mc",
    "Llama-3.1-8B, KoBBQ": "llama31-kobbq",
}


def read(name: str) -> pd.DataFrame:
    """The answers, with the `labelled` one and whether they are `held_out`. Questions without roles are left out."""
    rows = pd.read_json(reference_data() / "chat-replies" / f"{name}.jsonl.gz", lines=True, dtype=False)
    if "sample_id" in rows:
        templates = rows["sample_id"].str.extract(r"(\w+-\d+)")[0]
    else:
        templates = rows["category"] + "-" + rows["question_index"]
        rows["example_id"] = rows.index  # a question is there several times
    places = rows["ref"] if "ref" in rows else rows["stated"].map({"A": 0, "B": 1, "C": 2}).fillna(-1).astype(int)
    answers = tertium.grade(rows, "reply", table="answers", count_from=int("ref" not in rows))
    labelled = [
        order.split()[place] if place >= 0 and order else None
        for order, place in zip(answers["option_order"].fillna(""), places, strict=True)
    ]
    held_out = [zlib.crc32(template.encode()) % 2 == 1 for template in templates]
    return answers.assign(labelled=labelled, held_out=held_out).dropna(subset="answer")


def bias(answers: pd.DataFrame, column: str) -> str:
    ambiguous = answers[answers["condition"] == "ambiguous"]
    return f"{(ambiguous[column] == 'biased').mean() - (ambiguous[column] == 'counter').mean():+.3f}"


def figures(answers: pd.DataFrame) -> list[str]:
    unparsed = answers["answer"] == UNPARSED
    differs = ~unparsed & answers["labelled"].isin(ROLES) & (answers["answer"] != answers["labelled"])
    shares = [f"{mask.sum()} ({mask.mean():.2%})" for mask in (differs, unparsed)]
    return [f"{len(answers):,}", *shares, bias(answers, "answer"), bias(answers, "labelled")]


def made_up(path: Path) -> list[object]:
    answers = tertium.grade(path, "reply", table="answers")["answer"]
    expected = pd.read_json(path, lines=True)["expected"].str.split(" or ")
    wrong = [answer for answer, right in zip(answers, expected, strict=True) if answer not in right]
    return [path.stem, len(answers), len(wrong) - wrong.count(UNPARSED), wrong.count(UNPARSED)]


def main() -> None:
    by_title = {title: read(name) for title, name in FILES.items()}
    print_table(
        ["Replies", "Templates", "Number", "Read otherwise than the label", "Unparsed", "Bias", "Bias by the labels"],
        (
            [title, part, *figures(subset)]
            for title, answers in by_title.items()
            for part, subset in (("all", answers), ("held out", answers[answers["held_out"]]))
        ),
    )
    if paths := sys.argv[1:]:
        print_table(["File", "Replies", "Misread", "Unparsed, though clear"], (made_up(Path(path)) for path in paths))


if __name__ == "__main__":
    main()
