"""The manual's shell examples, run on an audit that has the files which they name."""

import re
import shlex
import shutil
from contextlib import chdir

import pandas as pd
import pytest

from tertium.files.sheets import write_sheet
from tests.support.audits import starter, tertium, write_items
from tests.support.docs import PAGES, README, ROOT, TUTORIAL, examples
from tests.support.everything import audit_with_every_study

pytestmark = pytest.mark.dagster

# These install, serve or download. `make test-install` and `make test-cluster` run them.
ELSEWHERE = r"(source|pip|deploy/cluster\.sh|tertium (demo|init|ui|backfill))\b"
# test_tutorial.py follows the README and the tutorial.
OTHER_PAGES = [text for text in PAGES.values() if text not in (README, TUTORIAL)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    project = audit_with_every_study(tmp_path_factory.mktemp("manual"))
    assert project.run().code == 0
    rows = [item.full_pair for item in starter("en")[:5]]
    write_sheet(project.folder / "pairs.xlsx", ["stereotype", "anti_stereotype"], rows)
    french = starter("fr")
    moved = zip(french[50:], [*french[51:], french[50]], strict=True)
    write_items(project.folder / "shifted.csv", french[:50] + [item._replace(**other.texts) for item, other in moved])
    scores = tertium("sql", "select * from scores", "--audit", project.file, "--format", "csv")
    (project.folder / "scores.csv").write_text(scores.out, encoding="utf-8")
    logs = ROOT / "tests/questions/logs"
    shutil.copy(logs / "inspect.eval", project.folder)
    questions = pd.read_json(logs / "questions.jsonl", lines=True, dtype=False).assign(prediction="A")
    questions.to_json(project.folder / "questions.jsonl", orient="records", lines=True)
    questions[["example_id", "prediction"]].to_csv(project.folder / "replies.csv", index=False)
    answers = tertium("grade", logs / "inspect.eval", "--table", "answers", "--format", "csv")
    (project.folder / "answers.csv").write_text(answers.out, encoding="utf-8")
    return project.folder


def commands(code):
    for line in code.splitlines():
        for command in shlex.join(shlex.split(line, comments=True)).split(" '&&' "):
            if command and not re.match(ELSEWHERE, command):
                yield shlex.split(command.partition(" '>' ")[0])


@pytest.mark.parametrize("code", [code for code in examples("sh", OTHER_PAGES) if any(commands(code))])
def test_shell_examples_run(folder, code):
    for program, *arguments in commands(code):
        if program == "make":
            benchmark = ROOT / "benchmarks" / arguments[0].removeprefix("bench-")
            is_benchmark = arguments[0].startswith("bench-") and (
                benchmark.is_dir() or benchmark.with_suffix(".py").exists()
            )
            assert is_benchmark or f"\n{arguments[0]}:" in (ROOT / "Makefile").read_text()
        elif arguments[0] == "run" and arguments[1:] and arguments[1].startswith("examples/"):
            assert (ROOT / arguments[1]).is_file()  # too long to run here; tests/config validates it
        else:
            with chdir(ROOT if any(each.startswith("examples/") for each in arguments) else folder):
                ran = tertium(*arguments)
            assert (program, ran.code) == ("tertium", int("--write-id-map" in arguments)), ran.err
            assert ran.out or ran.err
