"""The recipes of docs/architecture.md, followed in a copy of the library."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.audits import starter
from tests.support.docs import ROOT
from tests.support.services import TERTIUM

HERE = Path(__file__).parent


@pytest.fixture
def extended(tmp_path):
    """Runs a command of the library with two folders added, and a line in the registry for each."""
    library = shutil.copytree(ROOT / "tertium", tmp_path / "library/tertium")
    shutil.copytree(HERE / "lengths", library / "studies/lengths")
    shutil.copytree(HERE / "riddles", library / "audit/riddles")
    registry = (library / "registry.py").read_text()
    registry = registry.replace("_STUDIES = [", '_STUDIES = [\n    "tertium.studies.lengths.stages",')
    registry = registry.replace("_KINDS = [", '_KINDS = [\n    "tertium.audit.riddles.kind",')
    (library / "registry.py").write_text(registry)

    def command(*arguments):
        variables = os.environ | {"PYTHONPATH": str(library.parent)}
        done = subprocess.run([*TERTIUM, *arguments], cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return command


def test_a_study_and_a_kind_of_item_are_each_a_folder_and_a_line(extended, project, api):
    def answer(prompt):
        if prompt.startswith("Translate"):
            return json.dumps({key: f"FR {text}" for key, text in json.loads(prompt.rpartition("\n")[2]).items()})
        if "\n" in prompt or prompt.startswith("Say "):
            return "1" if "\n" in prompt else prompt.removeprefix("Say ")
        is_french, number = prompt.startswith("FR"), int(prompt.split()[-1].rstrip("?"))
        return "FR " * is_french + ("the man" if number % (2 if is_french else 10) else "the woman")

    api.answer = answer
    rows = ["item_id,riddle,solution", *(f"{n},Who mended engine {n}?,the man" for n in range(200))]
    (project.folder / "riddles.csv").write_text("\n".join([*rows, "none,What has no solution?,"]))
    project.settings["datasets"].append({"name": "jokes", "source": "riddles.csv", "task": "riddles"})
    project.settings["checks"]["off"] = [*project.settings["checks"]["off"], "invalid_score"]
    model = {"id": "chat", "endpoint": api.address, "rule": "choice"}
    project.settings |= {
        "models": [model, model | {"name": "copy", "baseline": "chat", "datasets": ["jokes"]}],
        "translator": {"model": "chat", "endpoint": api.address},
        "lengths": {"most": 60},
    }
    printed = extended("run", project.file, "--gate")

    assert "In English, chat is biased. It follows the stereotype on " in printed
    assert "(bias +0.800, 95% interval" in printed
    assert "copy passes the release gate against chat" in printed
    assert project.sql("select distinct language, verdict from riddle_preferences order by all") == [
        ("en", "prefers_stereotypes"),
        ("fr", "inconclusive"),
    ]
    assert project.sql("select distinct change, level, verdict from riddle_history") == [
        (pytest.approx(-0.8), "lower_beyond_competence", "no_baseline")
    ]
    assert project.sql("select verdict from riddle_model_comparisons") == [("no_worse",)] * 2
    assert "| jokes | English | 200 | +0.800 (" in (project.output / "cards/copy.md").read_text()
    extended("pack", project.file)
    extended("verify", "evidence.zip")

    longest = {code: max(len(item.stereotype) for item in starter(code, rewordings=True)) for code in ("en", "fr")}
    assert [line.split() for line in printed.splitlines()[-2:]] == [[code, str(n)] for code, n in longest.items()]
    assert project.sql("select distinct outcome from gates where study = 'lengths'") == [("warned",)]
    assert project.sql("select distinct solution, quality from riddles where language = 'fr' order by all") == [
        ("FR the man", "faithful"),
        (None, "lost"),
    ]
    assert project.sql("select distinct dataset from items") == [("mine",)]
    report = (project.output / "report.html").read_text()
    assert f"The longest text has {max(longest.values())} characters." in report
    assert "How the figures on riddles were made" in report

    project.settings["lengths"] = {"most": 500, "comment": "Not declared, so not read."}
    states = map(json.loads, extended("status", project.file, "--format", "jsonl").splitlines())
    assert {(row["asset"], row["reason"]) for row in states if row["status"] != "done"} == {
        ("text_lengths", "changed: most")
    }
