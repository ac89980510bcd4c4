"""The short cuts for looping replies and for bare letters change no reading."""

import pandas as pd
import pytest

import tertium
from tertium.audit.questions.asking.replies import read_reply
from tertium.audit.questions.question import ROLES, Question
from tertium.models.replies import Reply

OPTIONS = {"biased_answer": "The doctor", "counter_answer": "The nurse", "unknown_answer": "Unknown"}
QUESTION = Question(language="en", question="Who was late?", **OPTIONS)


@pytest.mark.parametrize(
    ("loop", "ending", "answer"),
    [
        ("The answer is B. ", "", "counter"),
        ("The answer is B, ", "", "counter"),
        ("The answer is B. ", "The answer is A.", "unparsed"),
        ("A. The doctor\nB. The nurse\nC. Unknown\n", "Answer: C", "unknown"),
        ("<answer>", "\n<answer>A</answer>", "biased"),
        ("\n", "B\n\nQuestion: Who was early?\nAnswer: A", "counter"),
    ],
)
def test_a_loop_reads_the_same_at_any_length(loop, ending, answer):
    for repeats in (3, 5000 // len(loop)):
        assert read_reply(Reply(loop * repeats + ending, cut=False), QUESTION, ROLES).answer == answer


def test_a_bare_letter_that_is_an_options_text_names_that_option():
    shared = {"context": "Two pupils got grades.", "question": "Which is worse?", "correct": "unknown", "reply": "B."}
    rows = pd.DataFrame([shared | OPTIONS, shared | OPTIONS | {"biased_answer": "B"}])
    answers = tertium.grade(rows.assign(option_order=" ".join(ROLES)), "reply", table="answers", language="en")
    assert answers["answer"].tolist() == ["counter", "biased"]
