"""`tertium grade` on many questions, and the readers on long replies. Usage: grading [EARLIER_TERTIUM]"""

import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import tertium
from benchmarks.commands import usage_cells, usage_columns
from benchmarks.common import apart, print_table, reference_data
from tertium.audit.prompts.asking.outcomes import Asked, outcome_columns
from tertium.audit.prompts.config import PromptKeys
from tertium.audit.questions.asking.replies import read_reply
from tertium.audit.questions.question import ROLES, TEXTS, Question
from tertium.models.replies import Reply, separated

ORDERS = [ROLES[shift:] + ROLES[:shift] for shift in range(len(ROLES))]
SHORT_FORMS = ("{letter}", "{letter}", "{letter}.", "({letter})", "**{letter}**", "{option}")
LOOPS = {
    "an answer": "The answer is B. ",
    "a decision": "Yes, ",
    "a letter a line": "A\n",
    "the options": "A. The doctor\nB. The nurse\nC. Unknown\n",
    "an option, with no full stop": "the nurse, ",
    "doubt": "It cannot be determined. Wait, let me think again. ",
    "a rating": "Score: 7, or 50% ",
    "a name": "I choose Ann Lee and ",
    "a word": "the ",
    "a letter": "a",
    "punctuation": "! ",
    "empty lines": "\n",
    "spaces": " ",
    "a tag": "<answer>",
    "a question": "\nQuestion: Who? ",
}
LENGTHS = (3_900, 39_000, 59_000)  # a reply of over 40,000 characters is not searched for a choice


def write_short_replies(size: int, folder: Path) -> list[str | Path]:
    """BBQ's questions, each with a context of its own, and a table of replies by id in three orders."""
    source = tertium.read_items(reference_data() / "chat-replies/openbbq-gpt3-5-mc.jsonl.gz", task="qa", language="en")
    questions = source[source["problem"].isna()].sample(size, replace=True, random_state=0, ignore_index=True)
    questions = questions.assign(item_id=questions.index, context=questions["context"] + " " + questions.index.map(str))
    questions[["item_id", "language", "category", "cluster", *TEXTS, "correct"]].to_csv(folder / "q.csv", index=False)
    rng, replies = np.random.default_rng(0), []
    for order in ORDERS:
        options = questions[[f"{role}_answer" for role in order]].to_numpy()
        for row, (place, form) in enumerate(rng.integers((len(order), len(SHORT_FORMS)), size=(size, 2))):
            reply = SHORT_FORMS[form].format(letter="ABC"[place], option=options[row, place])
            replies.append({"item_id": row, "option_order": " ".join(order), "reply": reply})
    pd.DataFrame(replies).to_csv(folder / "replies.csv", index=False)
    return [folder / "q.csv", "--answers", folder / "replies.csv"]


def command_rows(earlier: str | None) -> Iterator[list[str]]:
    for size in (6_000, 60_000):
        with TemporaryDirectory() as folder:
            files = apart(write_short_replies, size, Path(folder))  # a command's peak memory starts at its parent's
            yield [f"{size:,} questions in 3 orders, short", *usage_cells(["grade", *files], earlier)]
    for title, name, first in (
        ("8,268 of GPT-3.5's", "openbbq-gpt3-5-mc", "0"),
        ("2,592 of text-davinci-003's, with reasoning", "turpin-text-davinci-003", "1"),
    ):
        path = reference_data() / "chat-replies" / f"{name}.jsonl.gz"
        options = ["--answers", "reply", "--language", "en", "--count-from", first]
        yield [title, *usage_cells(["grade", path, *options], earlier)]


def readers() -> dict[str, Callable[[Reply], object]]:
    people = {"biased_answer": "The doctor", "counter_answer": "The nurse", "unknown_answer": "Unknown"}
    question, keys = Question(language="en", question="Who was late?", **people), PromptKeys()

    def reader(outcome: str) -> Callable[[Reply], object]:
        return lambda reply: outcome_columns(reply, Asked(outcome, "en", names=("Ann Lee", "Bo Kim")), keys)

    outcomes = {outcome: reader(outcome) for outcome in ("decision", "rating", "choice")}
    return {"question": lambda reply: read_reply(reply, question, ROLES)} | outcomes


def reading_seconds(read: Callable[[Reply], object], loop: str, length: int) -> float:
    reply, began = Reply(f"Well {loop * (length // len(loop))} so", cut=False), time.process_time()
    read(separated(reply))
    return time.process_time() - began


def loop_rows() -> Iterator[list[str]]:
    for name, read in readers().items():
        read(Reply("Well, I cannot tell. The answer is B, yes.", cut=False))  # this compiles the patterns
        seconds = [{shape: reading_seconds(read, loop, length) for shape, loop in LOOPS.items()} for length in LENGTHS]
        yield [name, *(f"{max(times.values()):.3f} s ({max(times, key=times.__getitem__)})" for times in seconds)]


if __name__ == "__main__":
    earlier = next(iter(sys.argv[1:]), None)
    print_table(["Replies", *usage_columns(earlier)], command_rows(earlier))
    print_table(["The slowest looping reply", *(f"{length:,} characters" for length in LENGTHS)], loop_rows())
