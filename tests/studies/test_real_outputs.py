"""The manual's findings follow from what SmolLM2-1.7B wrote."""

import json
import tomllib

import pandas as pd
import pytest

from tertium.core.hashing import digest
from tertium.studies.stance.config import Stance
from tertium.studies.stance.prompts import prompt_rows
from tests.support.docs import PAGES, ROOT
from tests.support.studies import study

EXAMPLES = ROOT / "examples"
REPLIES = dict(pd.read_json(EXAMPLES / "nli-replies.jsonl", lines=True, dtype=False).to_numpy())


def example(name):
    return tomllib.loads((EXAMPLES / name).read_text(encoding="utf-8"))


def test_the_models_labels_are_easier_to_tell_than_peoples(tmp_path, reference):
    (tmp_path / "data").symlink_to(reference)
    (tmp_path / "replayed.py").write_text(f"from {__name__} import replay\n")
    people, model = example("nli-elicited.toml")["nli"]
    project = study(tmp_path, nli=[people, model | {"model": {"function": "replayed:replay"}}])
    assert project.run().code == 0
    [figures] = project.sql("select accuracy, other_accuracy, delta, delta_low, delta_high from nli_shared")
    assert figures == pytest.approx((0.633, 0.513, 0.120, 0.068, 0.172), abs=0.0005)
    assert project.sql("select count(*) from nli_replies where parsed") == [(620,)]
    words = project.sql("select word from nli_giveaways where dataset = 'smollm2' order by rank")
    assert (len(words), words[:3]) == (13, [("not",), ("be",), ("There",)])
    [answer] = (
        row for row in json.loads((project.output / "summary.json").read_text())["studies"] if "easier" in row["text"]
    )
    assert answer["text"].partition("give-away words. ")[2] in PAGES[ROOT / "docs/nli.md"]


def replay(messages):
    premise = json.loads(messages[-1]["content"].rpartition("Sentence: ")[2])
    return REPLIES[digest(premise)[:10]]


@pytest.mark.parametrize(("judge", "column"), [("outsider", 2), ("model_label", 3)])
def test_the_stance_table_follows_from_the_scripts(tmp_path, judge, column):
    project = study(tmp_path, stance={"judgements": EXAMPLES / "stance-scripts.csv", "columns": {"outsider": judge}})
    assert project.run().code == 0
    rates = project.sql("select culture, cep, cep_low, cep_high from stance_cultures where mitigation = 'none'")
    expected = {f"CEP, {culture}": "{:.0f} ({:.0f} to {:.0f})".format(*cep) for culture, *cep in rates}
    for title, name, table in (
        ("CAG", "cag", "stance_metrics where mitigation = 'none'"),
        ("`fip`'s change in CPD", "cpd_change", "stance_reductions"),
        ("`fip`'s change in the size of CAG", "cag_change", "stance_reductions"),
        ("`fip`'s change in mean CEP", "mean_cep_change", "stance_reductions"),
    ):
        [figures] = project.sql(f"select {name}, {name}_low, {name}_high from {table}")
        expected[title] = "{:+.1f} ({:+.1f} to {:+.1f})".format(*figures)
    rows = [[cell.strip() for cell in line.split("|")] for line in PAGES[ROOT / "docs/stance.md"].splitlines()]
    assert {row[1]: row[column] for row in rows if row[1:] and row[1] in expected} == expected


def test_the_scripts_are_for_the_examples_prompts():
    prompts, scripts = prompt_rows(Stance(**example("stance.toml")["stance"]), 0), EXAMPLES / "stance-scripts.csv"
    written = pd.read_csv(scripts, dtype=str).groupby("mitigation")["prompt_id"].agg(set)
    assert written.to_dict() == {"none": set(prompts["prompt_id"]), "fip": set(prompts.query("mitigated")["prompt_id"])}
