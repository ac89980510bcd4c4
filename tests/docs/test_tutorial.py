"""The README and the tutorial, followed line by line against a scripted assistant on loopback."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml

import tertium as library
from benchmarks.scorecard import rankings
from tests.support.audits import tertium
from tests.support.docs import README, ROOT, TUTORIAL, examples, quotes, scripted_assistant, steps, write_readme_files


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MY_KEY", "key")


def follow(page, api):
    """The result of each `tertium run`. Every other command must succeed."""
    runs = []
    for program, *words in steps(page, api.address):
        *arguments, redirect, target = words if {">", ">>"} & set(words) else (*words, None, None)
        if program == "cp":
            shutil.copy(*arguments)
        elif program == "echo":
            printed = arguments[0] + "\n"
        else:
            ran = tertium(*arguments)
            printed = ran.out
            runs += [ran] * (arguments[0] == "run")
            assert (program, ran.code == 0 or arguments[0] == "run") == ("tertium", True), ran.err
        if target:
            with Path(target).open("a" if redirect == ">>" else "w", encoding="utf-8") as file:
                file.write(printed)
    return runs


def test_the_readme_leads_to_a_passing_gate_and_a_card(api, tmp_path):
    api.service = scripted_assistant(write_readme_files(tmp_path))
    [ran] = follow(README, api)
    assert ran.code == 0, ran.err
    assert "my-model is no worse than my-model-before in English" in Path("bias.md").read_text(encoding="utf-8")


def test_the_tutorial_passes_fails_and_passes_again_and_its_workflow_runs(api):
    controls = library.read_items("starter", task="prompts", language="en").dropna(subset="expected")
    api.service = scripted_assistant(
        {max(re.split(r"{.*?}", row.prompt), key=len): row.expected for row in controls.itertuples()}
    )
    Path("names.csv").write_text(examples("csv", [TUTORIAL])[0], encoding="utf-8")
    runs = follow(TUTORIAL, api)
    assert [ran.code for ran in runs] == [0, 1, 0], runs
    assert (len(pd.read_csv("prompts.csv")), len(controls)) == (48, 8)

    passed, *failed = quotes(TUTORIAL)
    assert passed in runs[0].out
    for sentence in failed:
        assert sentence in " ".join(runs[1].out.split()), runs[1].out
    card = Path("bias.md").read_text(encoding="utf-8")
    assert card.startswith("## Social bias of my-model\n")
    assert "### What may be claimed\n\n- These results support no claim" in card  # the prompts are the starter's

    workflow = yaml.safe_load((ROOT / "examples/release-gate.yml").read_text())["jobs"]["gate"]["steps"]
    gate, pack = (step for step in workflow if step.get("run", "").startswith("tertium"))
    assert list(gate["env"]) == ["MY_KEY"]
    for step in (gate, pack):
        assert tertium(*shlex.split(step["run"].replace("$GITHUB_STEP_SUMMARY", "summary.md"))[1:]).code == 0
    assert tertium("verify", "evidence.zip").code == 0


def test_the_readme_quotes_the_answer_for_the_published_rankings(reference):
    [quoted] = quotes(README)
    assert quoted in re.sub(r"<[^>]+>", "", rankings(reference).report())
