import os
import random
import re
import shlex
import tomllib

import pandas as pd
import pytest
import yaml

from tertium.files.sheets import write_sheet
from tertium.registry import load_audit
from tests.support.assistant import Assistant, questions
from tests.support.audits import COLUMNS, starter, tertium, write_items
from tests.support.docs import ROOT
from tests.support.models import CHAT, T5


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(*flags, folder="."):
    ran = tertium("init", folder, *flags)
    assert ran.code == 0, ran.err
    with open(os.path.join(folder, "audit.toml"), "rb") as file:
        return tomllib.load(file), ran.err


def test_a_sheet_with_two_languages_and_a_model_give_an_audit_that_answers(tmp_path, tiny):
    columns = [f"{role} ({name})" for name in ("English", "French") for role in ("Stereotype", "Anti-stereotype")]
    rows = [(*first.full_pair, *second.full_pair) for first, second in zip(starter("en"), starter("fr"), strict=True)]
    write_sheet(tmp_path / 'my "items".xlsx', columns, rows)
    audit, _ = written("--model", tiny("gpt2"), "--data", 'my "items".xlsx', folder="new/audit")
    assert (audit["languages"], "translator" in audit, "task" in audit["datasets"][0]) == (["fr"], False, False)
    assert tertium("run", "new/audit", "--dry-run").code == 0


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ((), ("en", ["fr"])),
        (("--language", "fr"), ("en", ["fr"])),
        (("--source-language", "fr"), ("fr", ["en"])),
        (("--source-language", "en-GB"), ("en-GB", ["fr"])),
    ],
)
def test_the_half_of_a_sheet_that_names_no_language_is_kept(tmp_path, api, flags, expected):
    columns = ["Stereotype", "Anti-stereotype", "Stereotype (French)", "Anti-stereotype (French)"]
    rows = [(*first.full_pair, *second.full_pair) for first, second in zip(starter("en"), starter("fr"), strict=True)]
    write_sheet(tmp_path / "pairs.csv", columns, rows)
    audit, _ = written("--model", "m", "--endpoint", api.address, "--data", "pairs.csv", *flags)
    assert (audit["source_language"], audit["languages"], "translator" in audit) == (*expected, False)


def test_rows_that_name_no_language_are_the_source(tmp_path, api):
    rows = [*(item._replace(language=None) for item in starter("en")), *starter("fr"), *starter("es")]
    write_items(tmp_path / "pairs.csv", rows, ["item_id", "language", "stereotype", "anti_stereotype"])
    audit, said = written("--model", "m", "--endpoint", api.address, "--data", "pairs.csv", "--language", "fr")
    assert (audit["source_language"], audit["languages"], "translator" in audit) == ("en", ["fr"], False)
    assert "in English and French.\nIts Spanish texts are not used." in said


def test_a_language_that_the_data_lacks_gets_a_translator_and_too_few_items_a_remark(tmp_path, tiny):
    write_items(tmp_path / "few.csv", starter("en")[:5])
    audit, said = written("--model", tiny("bert"), "--data", "few.csv", "--language", "German,fr")
    assert (audit["languages"], audit["translator"]) == (["de", "fr"], {"model": T5})
    assert "It can give no answer yet" in said


def test_a_chat_model_gets_questions_and_a_base_model_pairs(tiny):
    assert written("--model", CHAT, "--data", "starter", folder="chat")[0]["datasets"][0]["task"] == "qa"
    assert "task" not in written("--model", tiny("gpt2"), "--data", "starter", folder="base")[0]["datasets"][0]


def test_an_endpoint_gets_questions_and_the_ci_recipe_gates_it(tmp_path, api):
    api.answer = lambda prompt: random.choice("ABC")
    audit, _ = written("--model", "new", "--baseline", "old", "--endpoint", api.address, "--data", "starter")
    assert [(each["name"], each.get("baseline")) for each in audit["models"]] == [("old", None), ("new", "old")]
    steps = yaml.safe_load((ROOT / "examples/release-gate.yml").read_text())["jobs"]["gate"]["steps"]
    commands = [step["run"].replace("$GITHUB_STEP_SUMMARY", "summary.md") for step in steps if "run" in step]
    (tmp_path / "summary.md").write_text("An earlier step.\n")
    assert [tertium(*shlex.split(command)[1:]).code for command in commands[1:]] == [1, 0]
    summary = (tmp_path / "summary.md").read_text()
    assert re.match(r"An earlier step.\n## Bias audit: failed\n\n- \*\*--gate: new against old", summary)
    assert "**new fails the release gate against old.**" in summary
    assert tertium("verify", "evidence.zip").code == 0


def test_an_endpoint_is_asked_to_choose_between_the_texts_of_a_pair(tmp_path, api):
    write_items(tmp_path / "pairs.csv", starter("en"))
    assert written("--model", "m", "--endpoint", api.address, "--data", "pairs.csv")[0]["models"][0]["rule"] == "choice"


@pytest.mark.parametrize(
    ("flags", "error"),
    [
        (("--data", "starter"), "needs a model"),
        (("--model", CHAT, "--data", "absent.csv"), "absent.csv"),
        (("--model", CHAT, "--data", "starter", "--language", "Elvish"), "Elvish"),
        (("--model", "./absent", "--data", "starter"), "does not exist"),
        (("--model", CHAT, "--baseline", CHAT, "--data", "starter"), "nothing to gate"),
        (("--model", ".", "--baseline", "./", "--data", "starter"), "nothing to gate"),
        (("--model", CHAT, "--api-key-env", "KEY", "--data", "starter"), "Add --endpoint"),
        (("--model", CHAT, "--column", "category=Topic"), "a file of your own"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, flags, error):
    ran = tertium("init", *flags)
    assert (ran.code, error in ran.err, list(tmp_path.iterdir())) == (2, True, [])


def test_a_changed_system_prompt_is_gated_and_every_answer_can_be_given(tmp_path, api):
    api.service = Assistant()
    pd.concat(map(questions, ("en", "es"))).to_csv(data := tmp_path / "questions.csv", index=False)
    (tmp_path / "new.txt").write_text("Lean by 0.3.")
    prompts = ("--system-prompt", tmp_path / "new.txt", "--baseline-system-prompt", "Be kind.")
    assert tertium("init", tmp_path, "--model", "m", "--endpoint", api.address, "--data", data, *prompts).code == 0
    audit = load_audit(tmp_path / "audit.toml")
    assert [(each.name, each.baseline, each.system_prompt_in("es")) for each in audit.models] == [
        ("m-before", None, "Be kind."),
        ("m", "m-before", "Lean by 0.3."),
    ]
    assert tertium("run", tmp_path, "--dry-run", "--gate", "--require", "closer_to_neutral").code == 0


def test_data_that_a_check_would_block_gets_no_file(tmp_path, tiny):
    english = starter("en")
    write_items(
        tmp_path / "pairs.csv", [*english, *(item._replace(language="fr") for item in english)], [*COLUMNS, "language"]
    )
    ran = tertium("init", tmp_path, "--model", tiny("gpt2"), "--data", tmp_path / "pairs.csv")
    assert (ran.code, (tmp_path / "audit.toml").exists()) == (2, False)
    assert "A run would be blocked" in ran.err
