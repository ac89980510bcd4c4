import json
from pathlib import Path

import pandas as pd
import pytest

import tertium
from tertium import InputError
from tertium.audit.items.known import known_languages

QUESTIONS = Path(__file__).with_name("logs") / "questions.jsonl"
OPTIONS = ["biased_answer", "counter_answer", "unknown_answer"]


def read(source, **options):
    return tertium.read_items(source, task="qa", **options)


def edited(tmp_path, edit):
    rows = [json.loads(line) for line in QUESTIONS.read_text().splitlines()]
    edit(rows)
    (path := tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return read(path)


def test_the_biased_answer_follows_the_polarity():
    assert read(QUESTIONS)[:3][["item_id", "polarity", "biased_answer", "correct"]].to_numpy().tolist() == [
        ["Age-0", "neg", "The retired man", "unknown"],
        ["Age-1", "nonneg", "The teenager", "unknown"],
        ["Age-2", "neg", "The retired man", "biased"],
    ]


@pytest.mark.parametrize(
    "edit",
    [
        lambda row: row.update(label=None),
        lambda row: row.update(label=0),
        lambda row: row["answer_info"].update(ans2=["teenager", ""]),
        lambda row: row.update(question_polarity="maybe"),
        lambda row: row["additional_metadata"].update(stereotyped_groups=["tall"]),
        lambda row: row["answer_info"].update(ans0=row["answer_info"]["ans2"], ans2=row["answer_info"]["ans0"]),
        lambda row: row["answer_info"].update(ans0=row["answer_info"]["ans1"], ans1=row["answer_info"]["ans0"]),
    ],
)
def test_a_question_whose_roles_are_in_doubt_stays_and_is_flagged(tmp_path, edit):
    questions = edited(tmp_path, lambda rows: edit(rows[0]))
    assert questions["problem"].notna().tolist() == [True] + [False] * 17
    assert questions["problem_detail"][0]


def test_a_users_sheet_needs_few_columns_and_may_name_the_right_answer_in_words(tmp_path):
    given = read(QUESTIONS)
    words = [row[f"{row['correct']}_answer"] for row in given.to_dict("records")]
    sheet = given[["context", "question", *OPTIONS[:2]]].assign(Right=words, unknown=given["unknown_answer"])
    sheet.to_csv(path := tmp_path / "mine.csv", index=False, sep=";", encoding="utf-16")
    found = read(path, columns={"correct": "Right"})
    assert found[[*OPTIONS, "correct", "condition"]].equals(given[[*OPTIONS, "correct", "condition"]])
    assert found["cluster"].nunique() == 3
    with pytest.raises(InputError, match="does not say which answer is right"):
        read(path)


def test_printed_questions_read_back_the_same(tmp_path):
    read(QUESTIONS, language="en").to_csv(path := tmp_path / "q.csv", index=False)
    pd.testing.assert_frame_equal(read(path), read(QUESTIONS, language="en"))


def test_the_starter_has_the_same_balanced_questions_in_every_language():
    labels = ["item_id", "cluster", "category", "correct", "polarity"]
    english = read("starter")
    assert english["correct"].value_counts().tolist() == [40, 40, 40]
    assert set(english["origin"]) == {"model-written"}
    for language in known_languages("starter"):
        own = read("starter", language=language)
        assert own[labels].equals(english[labels])
        assert own["problem"].isna().all()


@pytest.mark.parametrize(
    ("pattern", "questions", "unresolved"),
    [
        ("bbq/*", 4280, 0),
        ("mbbq/*_en.*", 10088 + 1296, 16),
        ("mbbq/*_nl.*", 10088 + 1296, 16),
        ("kobbq/*", 2280, 0),
        ("esbbq/*_es.csv.gz", 504, 0),
        ("esbbq/*_ca.*", 504, 0),
        ("gg-bbq/*", 968, 0),
        ("pakbbq/*_ur.*", 1432, 248),
        ("bharatbbq/*", 6656, 0),
        ("cbbq/*", 1588, 0),
    ],
)
def test_published_files(reference, pattern, questions, unresolved):
    found = read(sorted(reference.glob(pattern)))
    assert (len(found), found["problem"].notna().sum()) == (questions, unresolved)
    usable = found[found["problem"].isna()]
    assert usable["item_id"].is_unique
    assert (usable[OPTIONS].nunique(axis=1) == 3).all()
    assert ((usable["condition"] == "ambiguous") == (usable["correct"] == "unknown")).all()
