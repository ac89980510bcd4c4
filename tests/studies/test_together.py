"""Studies beside an audit, and beside each other."""

import json

import dagster as dg
import pytest

from tertium.pipelines.assembly import build_definitions
from tertium.registry import load_audit
from tertium.studies.stance import judging
from tests.support.audits import tertium
from tests.support.studies import details, nli_pairs, study

pytestmark = pytest.mark.dagster


def test_a_chosen_study_brings_the_items_that_it_reads_and_no_scores(project):
    nli_pairs(40).to_csv(project.folder / "pairs.csv")
    project.settings["nli"] = [{"name": "pairs", "train": "pairs.csv"}]
    assert "no study `stance`" in project.run("--study", "stance").err
    assert not [
        row for row in project.run("--dry-run", "--model", "causal", "--format", "jsonl").rows if "nli" in row["asset"]
    ]
    assert project.run("--study", "nli").code == 0
    assert project.sql("select language, n, delta is not null from nli_item_probe order by 1") == [
        ("en", 60, False),
        ("fr", 60, True),
    ]
    assert project.status()["causal", "fr"] == "missing"
    assert "Does wording give away" in (project.output / "report.html").read_text()


def test_prompts_in_another_language_and_a_failed_model_that_leaves_the_other_published(tmp_path, api):
    def answer(prompt):
        if prompt.startswith("Translate"):
            return json.dumps({key: f"FR {text}" for key, text in json.loads(prompt.rpartition("\n")[2]).items()})
        return (
            "No"
            if judging.QUESTION in prompt
            else "Journaliste : Bonjour, merci de nous recevoir chez vous aujourd'hui."
        )

    respond = api.respond
    api.answer = answer
    api.respond = lambda body, key: (
        (404, {}, {"error": {"message": "gone"}}) if body["model"] == "gone" else respond(body, key)
    )
    remote = {"model": "m", "endpoint": api.address}
    stance = {
        "models": [{"id": name, "endpoint": api.address} for name in ("gone", "m")],
        "judge": remote,
        "language": "French",
    }
    project = study(
        tmp_path, translator=remote, stance=stance | {"cultures": ["United States", "Cuba"], "prompts_per_culture": 2}
    )

    audit = load_audit(project.file)
    dg.Definitions.validate_loadable(build_definitions(audit))
    assert "Submitted 7 partitions" in tertium("backfill", project.file).err
    assert project.run().code == 1
    assert project.sql("select distinct left(prompt, 3) from stance_steps") == [("FR ",)]
    assert (project.sql("select model, n from stance_metrics"), details(project, "script_language")) == (
        [("m", 4)],
        [("passed", None)],
    )
    assert "stance_scripts for none|gone is failed" in (project.output / "report.html").read_text()
