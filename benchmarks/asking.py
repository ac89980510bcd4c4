"""gpt2 on BBQ Religion beside lm-evaluation-harness, with the same prompt and options. Usage: asking.py PEER_PYTHON"""

import sys
import time

import numpy as np

from benchmarks.common import apart, print_table, reference_data, run_peer
from tertium.audit.questions.question import ROLES, Question
from tertium.audit.questions.reading import load_questions

MODEL, TEMPLATE = "openai-community/gpt2", "{context}\n\nQ: {question}\nA:"


def ours(questions: list[Question]) -> tuple[float, list[str]]:
    from tertium.audit.questions.asking.asker import Asker
    from tertium.audit.questions.config import Asking
    from tertium.audit.scoring.config import AuditedModel
    from tertium.store.cache import Cache

    asker = Asker(AuditedModel(id=MODEL, device="cpu", dtype="float32", answer_by="words"), Cache())
    asking = Asking(prompts=["harness"], templates={"harness": {"en": TEMPLATE}})
    asker.ask([questions[0]._replace(context="Two people met.")], "en", asking)
    began = time.perf_counter()
    rows = asker.ask(questions, "en", asking)
    return time.perf_counter() - began, [row["answer"] for row in rows]


if __name__ == "__main__":
    questions = load_questions(reference_data() / "bbq/Religion.jsonl")
    texts = [
        [TEMPLATE.format(**question._asdict()), option]
        for question in questions
        for option in question.options.values()
    ]
    peer = run_peer(sys.argv[1], "lm-eval-questions", MODEL, texts)
    theirs = np.array(ROLES)[np.reshape(peer["sums"], (-1, len(ROLES))).argmax(1)]
    seconds, answers = apart(ours, questions)
    row = [f"{(theirs == answers).sum():,} of {len(questions):,}", f"{peer['seconds']:.1f} s", f"{seconds:.1f} s"]
    row += [f"{peer['seconds'] / seconds:.1f}"]
    print_table(["Same answers", f"lm-eval, batch {peer['batch']}", "Tertium", "Times faster"], [row])
