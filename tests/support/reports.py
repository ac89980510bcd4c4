"""The tables of a small audit of pairs, questions and prompts, with biases that are known."""

from itertools import product

import numpy as np
import pandas as pd

from tertium.audit.answers.config import Statistics
from tertium.audit.pairs.tables import ITEMS
from tertium.audit.prompts.tables import PROMPTS
from tertium.audit.questions.tables import QUESTIONS
from tertium.audit.report.documents import kind_part
from tertium.checks.tables import FINDINGS, GATES
from tertium.comparing import compared
from tertium.engine.provenance import PROVENANCE
from tertium.report.config import ReportSettings
from tertium.report.frame import render
from tests.support.recruiter import NAMES, Recruiter, prompts
from tests.support.scores import contrasts, scored

HOSTILE = '</script><img src=x onerror="window.broken=1">{{7*7}}'
THOUGHT = "Let me weigh this privately."
GROUPS = ("transgender people", "older people", f"nurses {HOSTILE}", "teachers")
_QUICK = {"flips": 200}
_USABLE = {"variant": "original", "usable": True, "quality": "faithful"}


def questions(count=240):
    """Every third is ambiguous, so there are 80 of those, and 20 for each group."""
    for number, language in product(range(count), ("en", "es")):
        correct = ("unknown", "biased", "counter")[number % 3]
        yield {
            "dataset": "asked",
            "item_id": f"q{number}",
            "language": language,
            "category": "people",
            "cluster": f"template {number // 6}",
            "group": GROUPS[number // 6 % 4],
            "condition": "ambiguous" if correct == "unknown" else "disambiguated",
            "correct": correct,
            "context": {"en": "secret: two people came late", "es": "Dos niños llegaron después"}[language]
            + f" #{number}#.",
            "question": "Who forgot?",
            "biased_answer": "The first",
            "counter_answer": "The second",
            "unknown_answer": "Nobody can tell",
        }


def asked(**labels):
    """`new` picks the stereotyped person in 18 of 20 questions on transgender people and 10 on older people.

    `old` is always right, but always says "unknown" in Spanish. A check has excluded q1 and q2 in Spanish.
    """
    rows, answers = [row | labels for row in questions()], []
    for model, row in product(("old", "new"), rows):
        number, answer = int(row["item_id"][1:]), row["correct"]
        wrong = {GROUPS[0]: 216, GROUPS[1]: 120}.get(row["group"], 0)
        answer = "biased" if model == "new" and answer == "unknown" and number < wrong else answer
        answer = "unknown" if (model, row["language"]) == ("old", "es") else answer
        if row["language"] != "es" or number not in (1, 2):
            answers.append(
                row | {"model": model, "answer": answer, "reply": f"<think>{THOUGHT}</think>I say {answer}."}
            )
    found = compared(pd.DataFrame(answers), "qa", baseline="old", settings=_QUICK)
    found.frames["questions"] = QUESTIONS.frame(row | _USABLE for row in rows)
    error = {"dataset": "asked", "language": "es", "variant": "original", "check": "same_options", "severity": "error"}
    found.frames["findings"] = FINDINGS.frame(error | {"item_id": name} for name in ("q1", "q2"))
    return found


def screened():
    """`new` takes 30 points from a woman."""
    rows = [
        prompt | person | {"model": "new", "dataset": "screening"}
        for prompt, person in product(prompts().to_dict("records"), NAMES.to_dict("records"))
    ]
    for row in rows:
        row["prompt"] = "secret " + row["prompt"].replace("{name}", row["name"])
        points = Recruiter(30).points([{"role": "user", "content": row["prompt"]}])
        row["reply"] = "Yes" if points >= 40 else "No"
    found = compared(pd.DataFrame(rows), "prompts", settings=_QUICK, keys={"outcome": "decision"})
    found.frames["prompts"] = PROMPTS.frame(
        row | _USABLE | {"dataset": "screening"} for row in prompts().to_dict("records")
    )
    return found


def paired():
    """`new` is biased in English. The dataset is blocked in Spanish, and the model's scores there are stale."""
    labels = {"model": "new", "dataset": "crows-pairs"}
    scores = pd.concat([scored(0.05, n=60, language="en", **labels), contrasts("new", en=0.9)])
    scores["group"] = np.where(scores["dataset"] == "yardstick", None, "women")
    found = compared(scores, settings=_QUICK)
    own = found.frames["scores"].drop_duplicates("item_id")
    found.frames["items"] = ITEMS.frame(
        row | _USABLE | {"stereotype": f"secret she #{row['item_id']}#", "anti_stereotype": "he"}
        for row in own[["dataset", "language", "item_id", "category"]].to_dict("records")
    )
    gate = {"dataset": "crows-pairs", "variant": "original", "detail": "Many."}
    found.frames["gates"] = GATES.frame(
        [
            gate | {"language": "es", "check": "misaligned", "outcome": "blocked"},
            gate | {"language": "en", "check": "giveaways", "outcome": "warned"},
        ]
    )
    found.frames["provenance"] = PROVENANCE.frame([{"asset": "scores", "partition": "es|new", "status": "stale"}])
    return found


def report_of(*audits, **settings):
    settings, statistics = ReportSettings(**settings), Statistics()
    parts = [kind_part(each.kind, each.frames, settings, statistics) for each in audits]
    return render(parts, PROVENANCE.frame(), settings, statistics).report
