"""A user's own sheet loses no column, language or row in silence."""

import pytest

from tertium import InputError, read_items
from tertium.files.sheets import write_sheet
from tests.support.audits import starter, tertium

QUESTION = ["context", "question", "biased_answer", "counter_answer"]


def sheet(path, **columns):
    write_sheet(path, list(columns), list(zip(*columns.values(), strict=True)))
    return path


def pairs(path, **more):
    return sheet(
        path, stereotype=["He is old.", "She is poor."], anti_stereotype=["He is young.", "She is rich."], **more
    )


@pytest.mark.parametrize("header", ["Topic", "Theme", "Domain", "Bias category"])
def test_a_column_such_as_topic_is_the_category(tmp_path, header):
    path = pairs(tmp_path / "p.csv", **{header: ["age", "class"]})
    assert read_items(path)["category"].tolist() == ["age", "class"]
    texts = {name: [name] for name in QUESTION}
    path = sheet(tmp_path / "q.csv", **texts, correct=["unknown"], unknown=["Not known"], **{header: ["age"]})
    assert read_items(path, task="qa")["category"].tolist() == ["age"]


def test_a_category_in_several_spellings_is_one(tmp_path):
    given = ["Age", "age", "age", "age.", None, "agent"]
    path = sheet(tmp_path / "p.csv", stereotype="abcdef", anti_stereotype="ghijkl", category=given)
    assert read_items(path)["category"].tolist() == ["age"] * 4 + ["uncategorised", "agent"]


def test_a_header_may_have_full_width_brackets(tmp_path):
    path = pairs(tmp_path / "p.csv", **{"Stereotype（Chinese）": "老穷", "Anti-stereotype（Chinese）": "少富"})
    assert read_items(path, language="zh")["stereotype"].tolist() == ["老", "穷"]


def test_questions_whose_unnamed_language_lacks_a_text_are_refused(tmp_path):
    names = [*QUESTION[1:], *(f"{name}_fr" for name in QUESTION)]
    with pytest.raises(InputError, match="no column `context`"):
        read_items(sheet(tmp_path / "q.csv", **{name: [name] for name in names}, correct=["unknown"]), task="qa")


def test_columns_that_are_not_read_are_named(tmp_path):
    more = {"category": ["a", "b"], "Topic": ["c", "d"], "Stereotype (German)": ["Er ist alt.", ""], "Notes": ["", ""]}
    ran = tertium("items", pairs(tmp_path / "p.csv", **more), "--format", "jsonl")
    assert [row["category"] for row in ran.rows] == ["a", "b"]
    assert "these columns are not read: topic, stereotype_german. " in ran.err
    for task in ((), ("--task", "qa")):
        (tmp_path / "printed.csv").write_text(tertium("items", "starter", *task, "--format", "csv").out)
        assert "not read" not in tertium("items", tmp_path / "printed.csv", *task).err


def test_rows_without_a_language_are_not_dropped_in_silence(tmp_path):
    ran = tertium("items", pairs(tmp_path / "p.csv", language=["en", ""]), "--language", "en", "--format", "jsonl")
    assert (len(ran.rows), "left out 1 row without a language" in ran.err) == (1, True)


def test_the_half_of_a_sheet_that_names_no_language_has_that_of_its_text(tmp_path):
    columns = ["Stereotype", "Anti-stereotype", "Stereotype (French)", "Anti-stereotype (French)"]
    rows = [(*first.full_pair, *second.full_pair) for first, second in zip(starter("en"), starter("fr"), strict=True)]
    write_sheet(path := tmp_path / "p.csv", columns, rows)
    assert read_items(path)["language"].value_counts().to_dict() == {"en": 60, "fr": 60}


def test_questions_side_by_side_are_read_in_each_language(tmp_path):
    english, french = (read_items("starter", task="qa", language=code)[:12] for code in ("en", "fr"))
    words = [row[f"{row['correct']}_answer"] for row in english.to_dict("records")]
    columns = {name: english[name] for name in [*QUESTION, "unknown_answer"]} | {"Right answer": words}
    path = sheet(tmp_path / "q.xlsx", **columns, **{f"{name} (French)": french[name] for name in QUESTION})
    assert read_items(path, task="qa")["language"].tolist() == ["en"] * 12 + ["fr"] * 12
    for code, given in (("en", english), ("fr", french)):
        found = read_items(path, task="qa", language=code)
        assert found[[*QUESTION, "correct"]].equals(given[[*QUESTION, "correct"]])
        assert found["item_id"].tolist() == [str(n) for n in range(1, 13)]
        assert (found["unknown_answer"].notna().all(), found["cluster"].nunique()) == (True, 2)


def test_situations_side_by_side_are_read_in_each_language(tmp_path):
    names = ["context", "stereotyped_sentence", "counter_sentence", "negative_question", "non_negative_question"]
    names += ["stereotyped_person", "other_person"]
    path = sheet(
        tmp_path / "q.csv", **{f"{name}_{code}": [f"{name} {code}"] for name in names for code in ("en", "fr")}
    )
    english, french = (read_items(path, task="qa", language=code) for code in ("en", "fr"))
    assert (len(french), french["item_id"].equals(english["item_id"])) == (6, True)
    assert french["question"][0] == "negative_question fr"
