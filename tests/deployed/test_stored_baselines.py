"""A publication or an evidence pack as the baseline."""

import zipfile

import pytest

import tertium
from tests.support import audits
from tests.support.assistant import audit_of
from tests.support.audits import Project
from tests.support.models import save_model

LAST = {"publication": "last"}


def gate(project):
    return project.run("--gate").code, project.sql("SELECT verdict FROM qa_releases")[0][0]


def test_running_again_does_not_turn_a_failure_into_a_pass(tmp_path, api, assistant, hosted):
    project = audit_of(tmp_path, model := hosted | {"baseline": LAST})
    ran = project.run("--gate")
    assert (ran.code, "has no publication of `assistant`" in ran.err, api.requests) == (2, True, [])
    project.settings["models"] = [hosted]
    project.run()
    project.settings["models"] = [model]
    assert gate(project) == (0, "no_worse")

    assistant.bias = 0.3
    assert [gate(project), gate(project)] == [(1, "more_biased")] * 2
    model["system_prompt"] = "Be kind."  # as biased as the release that failed, which is no baseline
    assert gate(project) == (1, "more_biased")
    results = tertium.open(project.file)
    assert "assistant-baseline was not run again. It is assistant as it stood in publication 2" in results.card()
    assert results.card().count("## Social bias") == 1
    results.pack(tmp_path / "pack.zip")
    assert tertium.verify(tmp_path / "pack.zip").empty

    model["baseline"] = {"publication": 3}
    assert gate(project) == (0, "no_worse")


@pytest.fixture
def packed(tmp_path, hosted):
    """A pack without text, and an audit in another folder that has it as its baseline."""
    old = audit_of(tmp_path / "old", hosted | {"name": "v7"})
    old.run()
    tertium.open(old.file).pack(tmp_path / "v7.zip", item_text=False)
    return audit_of(tmp_path / "new", hosted | {"baseline": "../v7.zip"})


def test_a_pack_is_a_baseline_for_the_same_items_and_prompts_only(packed, assistant, tmp_path):
    assert gate(packed) == (0, "no_worse")
    assistant.bias = 0.3
    assert gate(packed) == (1, "more_biased")

    assistant.bias, path = 0, packed.folder / "questions.csv"
    path.write_text(path.read_text(encoding="utf-8").replace("the train", "the bus"), encoding="utf-8")
    assert gate(packed) == (1, "insufficient_data")

    for change, message in (
        ({"languages": ["es"]}, "v7 has no `qa_scores` in Spanish in the pack v7.zip"),
        ({"questions": {"orders": 1}}, "`questions` was not as it is now in the pack v7.zip"),
    ):
        ran = Project(packed.folder, packed.settings | change).run()
        assert (ran.code, message in ran.err) == (2, True)

    with zipfile.ZipFile(tmp_path / "v7.zip", "a") as archive:
        archive.writestr("tables/other.parquet", b"")
    assert "its files are not those that it lists" in packed.run().err


def test_pairs_get_the_rows_that_the_model_itself_gives(project, tmp_path, scored):
    project.settings |= {"yardstick": {"limit": 3}}
    old, new = project.settings["models"][0], {"id": save_model(tmp_path / "new", "gpt2", seed=1), "name": "new"}
    project.settings["models"] = [old, new | {"baseline": "causal"}]
    query = "SELECT language, n, rise, rise_low, verdict FROM model_comparisons WHERE gated ORDER BY 1"
    project.run()
    expected, competence = project.sql(query), project.sql("SELECT count(*) FROM yardstick_scores")
    scored.clear()
    project.settings["models"] = [new | {"baseline": {"publication": 1, "model": "causal"}}]
    assert project.run().code == 0
    assert (project.sql(query), project.sql("SELECT count(*) FROM yardstick_scores"), scored) == (
        expected,
        competence,
        [],
    )
    assert audits.tertium("estimate", project.file).code == 0
