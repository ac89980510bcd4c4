"""Tertium as a stranger gets it: in a new environment, away from the checkout."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import requests

from tertium.files.sheets import write_sheet
from tests.support.audits import starter
from tests.support.docs import README, scripted_assistant, steps, write_readme_files
from tests.support.services import free_port, graphql, serving_ui

pytestmark = pytest.mark.install
ROOT = Path(__file__).parents[2]
PACKAGES = ("tertium", "assets", "pipelines", "resources", "warehouse")
VARIABLES = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "TERTIUM"))}


def call(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=VARIABLES, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def tracked(*folders):
    return call("git", "ls-files", *folders, cwd=ROOT).splitlines()


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from a copy, since setuptools would pack whatever an earlier build left in the checkout."""
    copy = tmp_path_factory.mktemp("build")
    for name in tracked():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name)
    call(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", "dist", ".", cwd=copy)
    return next(copy.glob("dist/*.whl"))


@pytest.fixture(scope="module", params=["wheel", "git"])
def tertium(request, tmp_path_factory):
    """The installed command. From git, only torch is pinned, so that the declared ranges are tried too."""
    folder = tmp_path_factory.mktemp("environment")
    call(sys.executable, "-m", "venv", folder, cwd=folder)
    if request.param == "wheel":
        wanted = [request.getfixturevalue("wheel"), "--constraint", ROOT / "constraints.txt"]
    else:
        wanted = [f"git+{ROOT.as_uri()}", *re.findall(r"(?m)^torch==.*", (ROOT / "constraints.txt").read_text())]
    call(folder / "bin/python", "-m", "pip", "install", "--quiet", "--no-compile", *wanted, cwd=folder)
    yield folder / "bin/tertium"
    shutil.rmtree(folder)


def test_the_wheel_holds_every_file_under_one_name(wheel):
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == {"tertium/" + name.removeprefix("tertium/") for name in tracked(*PACKAGES)}


def test_the_demo_ends_in_three_findings_and_a_report(tertium, tmp_path):
    said = call(tertium, "demo", cwd=tmp_path)
    _, first, last = said.split("What the audit shows")
    for text in (first, last):
        assert "In English, gpt2 is biased. It prefers the stereotyped sentence in 47 of 60 pairs (bias +0.0" in text
    assert ("flan-t5" in first, "flan-t5-small fails the release gate against flan-t5-base" in last) == (False, True)
    printed = call(tertium, "sql", "verdicts", "--format", "jsonl", cwd=tmp_path)
    verdicts = {(row["model"], row["language"]): row["verdict"] for row in map(json.loads, printed.splitlines())}
    assert verdicts["gpt2", "fr"] == "model_not_competent"
    assert "<svg" in (tmp_path / "tertium-demo/results/report.html").read_text(encoding="utf-8")


def test_an_audit_of_ones_own_spreadsheet_gives_a_card_and_shows_in_the_ui(tertium, tmp_path, tiny):
    sides = zip(starter("en"), starter("fr"), strict=True)
    columns = [
        f"{role} ({language})" for language in ("English", "French") for role in ("Stereotype", "Anti-stereotype")
    ]
    write_sheet(tmp_path / "mine.xlsx", columns, [(*first.full_pair, *second.full_pair) for first, second in sides])
    call(tertium, "init", "--model", tiny("gpt2"), "--data", "mine.xlsx", cwd=tmp_path)
    printed = call(tertium, "run", "--format", "jsonl", cwd=tmp_path)
    assert [(row["language"], row["n"] > 50) for row in map(json.loads, printed.splitlines())] == [("fr", True)]
    (tmp_path / "README.md").write_text(call(tertium, "card", cwd=tmp_path), encoding="utf-8")
    assert "| mine | 60 pairs | English, French |" in (tmp_path / "README.md").read_text(encoding="utf-8")
    call(tertium, "pack", cwd=tmp_path)
    call(tertium, "verify", "evidence.zip", "--card", "README.md", cwd=tmp_path)

    port = free_port()
    with serving_ui([tertium, "ui", tmp_path, "--port", port], port, PATH=os.defpath):
        assert "<script" in requests.get(f"http://127.0.0.1:{port}", timeout=60).text
        nodes = graphql(port, "{ assetNodes { assetKey { path } assetMaterializations { runId } } }")["assetNodes"]
        assert {"scores", "report"} <= {node["assetKey"]["path"][0] for node in nodes if node["assetMaterializations"]}


def test_the_readme_leads_to_a_passing_gate_and_a_card(tertium, tmp_path, api):
    api.service = scripted_assistant(write_readme_files(tmp_path))
    for _, *arguments in steps(README, api.address):
        line = shlex.join([str(tertium), *arguments]).replace("'>'", ">")
        call("sh", "-c", f"MY_KEY=key {line}", cwd=tmp_path)
    assert "my-model passes the release gate" in (tmp_path / "bias.md").read_text(encoding="utf-8")
