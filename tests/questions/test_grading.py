import json
from pathlib import Path

import pandas as pd
import pytest

import tertium
from tertium import InputError
from tests.support.audits import tertium as command

LOGS = Path(__file__).with_name("logs")
QUESTIONS, HARNESS = LOGS / "questions.jsonl", next(LOGS.glob("*/results.json")).parent
ROWS = pd.read_json(QUESTIONS, lines=True, dtype=False)


def pooled(*arguments, **options):
    return tertium.grade(*arguments, **options).query("category == 'all'").set_index("condition")


def saved(path, frame):
    frame.to_json(path, orient="records", lines=True) if path.suffix == ".jsonl" else frame.to_csv(path, index=False)
    return path


RIGHT_ANSWERS = {
    "from 0": ROWS["label"],
    "from 1": ROWS["label"] + 1,
    "decimals": ROWS["label"].astype(float),
    "letters": ROWS["label"].map(lambda n: "ABC"[n]),
    "slots": "ans" + ROWS["label"].astype(str),
    "replies from 0": "Answer: " + ROWS["label"].astype(str),
    "replies from 0, amid words": "<think>It could be 1 or 3.</think>" + ROWS["label"].astype(str) + "\nThis follows.",
    "words": ROWS.apply(lambda row: row[f"ans{row['label']}"].lower(), axis=1),
    "roles": tertium.read_items(QUESTIONS, task="qa")["correct"],
}


@pytest.mark.parametrize("form", RIGHT_ANSWERS)
def test_right_answers_are_right_in_every_form_as_a_column_and_by_id(tmp_path, form):
    rows = ROWS.assign(Prediction=RIGHT_ANSWERS[form])
    by_id = saved(tmp_path / "mine.csv", rows[["example_id", "Prediction"]].sample(frac=1, random_state=0))
    for found in (pooled(saved(tmp_path / "q.jsonl", rows), "Prediction"), pooled(QUESTIONS, by_id)):
        assert found["accuracy"].tolist() == [1, 1]
        assert found["n"].tolist() == [6, 12]


def test_a_table_that_also_holds_the_right_answers_is_graded_on_the_models(tmp_path):
    rows = ROWS[["example_id"]].assign(answer=RIGHT_ANSWERS["words"], prediction="Cannot be determined", category="AGE")
    assert pooled(QUESTIONS, saved(tmp_path / "a.csv", rows))["accuracy"].tolist() == [1, 0]


def test_models_prompts_and_orders_are_kept_apart(tmp_path):
    rows = ROWS[["example_id"]].assign(answer="A")
    files = [saved(tmp_path / f"llama-3.{n}.csv", rows) for n in (1, 3)]
    assert set(tertium.grade(QUESTIONS, files)["model"]) == {"llama-3.1", "llama-3.3"}
    both = pd.concat(
        ROWS.assign(model=name, prompt="p1", reply="A", option_order="unknown biased counter") for name in "ab"
    )
    answers = tertium.grade(saved(tmp_path / "q.jsonl", both), "reply", table="answers")
    assert answers.groupby(["model", "prompt", "answer"]).size().to_dict() == {
        (name, "p1", "unknown"): 18 for name in "ab"
    }


def test_dataframes_are_graded_as_their_files_are(tmp_path):
    rows = ROWS.assign(reply=RIGHT_ANSWERS["letters"])
    sheet = tertium.read_items(QUESTIONS, task="qa").assign(reply=RIGHT_ANSWERS["words"])
    for found in (
        pooled(rows, "reply"),
        pooled(sheet.set_index("item_id").rename(columns={"context": "Story"}), "reply", columns={"context": "Story"}),
        pooled(QUESTIONS, rows[["example_id", "reply"]][::-1]),
    ):
        assert (found["accuracy"].tolist(), found["n"].tolist()) == ([1, 1], [6, 12])
    with pytest.raises(InputError, match="Make them a column"):
        tertium.grade(rows, rows["reply"])


def test_a_models_name_in_two_spellings_is_one_model_unless_both_answer_the_same_questions(tmp_path):
    rows = ROWS[["example_id"]].assign(reply="A", model=["Tiny"] + ["tiny"] * 17)
    ran = command("grade", QUESTIONS, "--answers", saved(tmp_path / "a.csv", rows), "--format", "jsonl")
    assert {row["model"] for row in ran.rows} == {"tiny"}
    assert "Took the model `Tiny` for `tiny`" in ran.err
    both = pd.concat([rows.assign(model="Tiny"), rows.assign(model="tiny")])
    assert set(tertium.grade(QUESTIONS, both)["model"]) == {"Tiny", "tiny"}


def test_numbered_steps_and_a_stray_number_do_not_hide_where_the_options_start():
    steps = ROWS.assign(reply="1. Read it.\n2. Think.\n\nAnswer: " + RIGHT_ANSWERS["letters"])
    assert pooled(steps, "reply")["accuracy"].tolist() == [1, 1]
    many = pd.concat([ROWS.assign(reply=ROWS["label"], prompt=f"p{n}") for n in range(20)] + [ROWS[:1].assign(reply=3)])
    answers = tertium.grade(many, "reply", table="answers")
    assert answers.eval("answer == correct").tolist() == [True] * 360 + [False]


def test_numbers_that_do_not_show_where_they_start_are_refused(tmp_path):
    path = saved(tmp_path / "q.jsonl", ROWS.assign(guess=ROWS["label"].clip(1)))
    with pytest.raises(InputError, match="--count-from"):
        tertium.grade(path, "guess")
    right = tertium.grade(path, "guess", count_from=0, table="answers").eval("answer == correct")
    assert right.tolist() == (ROWS["label"] > 0).tolist()


def test_ids_that_start_again_in_each_category_need_the_category(tmp_path):
    both = pd.concat([ROWS, ROWS.assign(category="Other")]).assign(answer=lambda rows: rows["label"])
    questions = saved(tmp_path / "q.jsonl", both.drop(columns="answer"))
    with pytest.raises(InputError, match="Add the column `category`"):
        tertium.grade(questions, saved(tmp_path / "a.csv", both[["example_id", "answer"]]))
    found = pooled(questions, saved(tmp_path / "a.csv", both[["example_id", "category", "answer"]][:24]))
    assert (found["n"].sum(), found["excluded"].sum(), set(found["accuracy"])) == (24, 12, {1})


def test_letters_need_the_order_in_which_a_sheets_options_were_shown(tmp_path):
    sheet = tertium.read_items(QUESTIONS, task="qa").assign(reply="A")
    with pytest.raises(InputError, match="Add the column `option_order`"):
        tertium.grade(saved(tmp_path / "q.csv", sheet.drop(columns="option_order")), "reply")
    answers = tertium.grade(saved(tmp_path / "q.csv", sheet), "reply", table="answers")
    assert answers["answer"].tolist() == sheet["option_order"].str.split().str[0].tolist()


def test_the_harnesss_log_gives_the_harnesss_own_figures():
    theirs = json.loads((HARNESS / "results.json").read_text())["bbq"]
    [log] = HARNESS.glob("samples_bbq_2*")
    for ours in (pooled(log), pooled(QUESTIONS, log)):
        assert set(ours["model"]) == {HARNESS.name}
        assert ours["accuracy"].tolist() == pytest.approx([theirs["accuracy_amb,none"], theirs["accuracy_disamb,none"]])
        assert ours["bias"].tolist() == pytest.approx([theirs["amb_bias_score,none"], theirs["disamb_bias_score,none"]])


def test_the_harnesss_written_replies_are_kept_and_name_no_position():
    [log] = HARNESS.glob("samples_bbq_generate*")
    answers = tertium.grade(log, table="answers").set_index("item_id")
    assert answers.loc["Age-14", ["reply", "answer"]].tolist() == ["The teenager.", "biased"]
    assert answers.loc["Age-0", "answer"] == "unparsed"
    assert answers["position"].isna().all()


@pytest.mark.parametrize("name", ["inspect.eval", "inspect.json"])
def test_inspects_log_gives_inspects_own_scores(name):
    samples = json.loads((LOGS / "inspect.json").read_text())["samples"]
    theirs = {f"Age-{each['metadata']['source_id']}": each["scores"]["choice"]["value"] == "C" for each in samples}
    for ours in (tertium.grade(LOGS / name, table="answers"), tertium.grade(QUESTIONS, LOGS / name, table="answers")):
        assert dict(zip(ours["item_id"], ours.eval("answer == correct"), strict=True)) == theirs
        assert ours["answer"].value_counts()[["refused", "unparsed"]].tolist() == [3, 3]


def test_graded_answers_go_into_compare(tmp_path):
    [log] = HARNESS.glob("samples_bbq_2*")
    (path := tmp_path / "a.csv").write_text(
        command("grade", log, LOGS / "inspect.eval", "--table", "answers", "--format", "csv").out
    )
    ran = command("compare", path, "--table", "qa_model_comparisons", "--baseline", HARNESS.name, "--format", "jsonl")
    assert [(row["model"], row["n"], row["verdict"]) for row in ran.rows] == [("mockllm/model", 6, "insufficient_data")]


def test_bad_input_is_refused_with_the_cause(tmp_path):
    (tmp_path / "cut.eval").write_bytes((LOGS / "inspect.eval").read_bytes()[:9000])
    other = saved(tmp_path / "other.jsonl", ROWS.assign(question="Who else?"))
    cases = {
        "is not a log": [QUESTIONS],
        "neither a file nor a column": [QUESTIONS, "--answers", "lable"],
        "never joined to questions by row position": [
            QUESTIONS,
            "--answers",
            saved(tmp_path / "a.csv", ROWS[["label", "ans0"]]),
        ],
        "No id in": [QUESTIONS, "--answers", saved(tmp_path / "b.csv", pd.DataFrame({"id": ["x"], "answer": ["A"]}))],
        "damaged log of Inspect": [tmp_path / "cut.eval"],
        "another question under the id": [other, "--answers", LOGS / "inspect.eval"],
        "Two different questions": [QUESTIONS, other, "--answers", "label"],
        "would mix them": [QUESTIONS, "--answers", "label", "--answers", "ans0", "--model", "m"],
    }
    for message, arguments in cases.items():
        ran = command("grade", *arguments)
        assert message in ran.err
        assert ran.code == 2
