"""What users stored opens whole. format-N.tar.xz is an audit with every study in format N. Never remake one."""

import shutil
from pathlib import Path

import duckdb
import pandas as pd
import pytest
import torch

import tertium as library
from tertium.audit.pairs.reading import load_items
from tertium.audit.publishing.causes import causes
from tertium.audit.publishing.snapshot import Snapshot
from tertium.store.output import FORMAT
from tests.support.audits import tertium, without_dagster

pytestmark = pytest.mark.dagster

CONTRASTS = {
    text for code in ("en", "fr") for item in load_items("yardstick", language=code) for text in item.full_pair
}


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_stored_output_opens_and_is_carried_on(tmp_path, number, scored):
    shutil.unpack_archive(Path(__file__).with_name(f"format-{number}.tar.xz"), tmp_path, filter="data")
    warehouse = tmp_path / "results/warehouse.duckdb"

    def sql(query):
        return tertium("sql", query, "--audit", tmp_path, "--format", "jsonl").rows

    def sizes():
        with duckdb.connect(warehouse, read_only=True) as database:
            names = [name for (name,) in database.execute("show tables").fetchall()]
            return {name: len(database.table(name)) for name in names}

    published = "select publication, n, delta, verdict from history order by publication"
    before, history = sizes(), sql(published)
    assert all(before[name] for name in ("scores", "history", "nli_pairs", "agreement", "stance_metrics"))
    states = tertium("status", tmp_path, "--format", "jsonl").rows
    assert (len(states), {row["status"] for row in states}) == (19, {"stale"})
    debiaser = tmp_path / "results/debiasers/tiny/gender-sent_debias-latent-en"
    options = ("--model", tmp_path / "model", "--language", "fr", "--limit", 2, "--debiaser", debiaser)
    assert tertium("score", tmp_path / "fr.csv", *options).code == 0

    warehouse.unlink()
    scored.clear()
    assert tertium("run", tmp_path, "--study", "audit").code == 0
    assert set(scored) <= CONTRASTS  # the items' scores are in the cache
    [read] = sql("select count(*) as contrasts from yardstick_scores")
    assert len(set(scored)) == 2 * read["contrasts"] >= 200
    assert tertium("run", tmp_path).code == 0
    after = sizes()
    assert [name for name, rows in before.items() if after[name] < rows] == []
    assert sql(published)[: len(history)] == history
    assert sql("select item_id from items where quality_by = 'person'") == [{"item_id": "gender-01"}]


def published(folder):
    """Every table of the warehouse, but for those that tell a folder's past."""
    with duckdb.connect(folder / "results/warehouse.duckdb", read_only=True) as database:
        names = database.sql("select table_name from duckdb_tables()").fetchall()
        return {name: database.table(name).df() for (name,) in names if name not in ("provenance", "publications")}


def unpacked(name, folder):
    shutil.unpack_archive(Path(__file__).with_name(f"{name}.tar.xz"), folder, filter="data")
    return folder


def run(folder):
    with without_dagster():
        ran = tertium("run", folder)
    assert ran.code == 0, ran.err


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    """The samples' audit, run from nothing."""
    folder = unpacked("format-1", tmp_path_factory.mktemp("fresh"))
    shutil.rmtree(folder / "results")
    run(folder)
    return folder


@pytest.mark.parametrize("name", ["format-1", "current-at-1175825"])
def test_an_upgraded_folder_gives_the_results_of_a_fresh_one(tmp_path, fresh, name):
    """The second is the first after a run at that commit, less its cache and its warehouse."""
    states = unpacked(name, tmp_path) / "results/cache/states"
    # Their last bits differ by machine, which can turn the latent space's axes, and with them its random control.
    shutil.rmtree(states, ignore_errors=True)
    shutil.copytree(fresh / "results/cache/states", states)
    run(tmp_path)
    found, expected = published(tmp_path), published(fresh)
    assert found.keys() == expected.keys()
    assert "negation_changed" in set(found["gates"]["check"])
    for table, rows in expected.items():
        # A debiaser's digest follows the last bits of its weights, and so the machine.
        own, theirs = (each.drop(columns="digest", errors="ignore") for each in (found[table], rows))
        pd.testing.assert_frame_equal(own, theirs, atol=1e-3, obj=table)
    assert tertium("run", tmp_path, "--dry-run", "--format", "jsonl").rows == []


def test_after_an_upgrade_no_model_runs_and_diff_names_the_upgrade_alone(tmp_path, fresh, monkeypatch):
    shutil.copytree(fresh, tmp_path, dirs_exist_ok=True)
    before, passes = published(tmp_path), []
    monkeypatch.setattr("tertium.engine.stage.VERSION", 10**6)
    with torch.nn.modules.module.register_module_forward_hook(lambda module, *_: passes.append(type(module))):
        run(tmp_path)
    assert [each for each in passes if each.__module__.startswith("transformers")] == []
    assert all(rows.equals(before[table]) for table, rows in published(tmp_path).items())
    assert library.open(tmp_path / "results").diff().attrs["causes"] == ["Tertium was upgraded"]


def test_what_an_earlier_release_recorded_in_another_form_is_no_change_of_the_users():
    def snapshot(inputs):
        step = {"asset": "checked_source", "partition": None, "study": None, "status": "done", "inputs": inputs}
        return Snapshot([], [], [step], {}, {})

    then = {"limits": {"empty_text": 0.1}, "enforced": ["x"], "judge": {"model": "j", "corrections": ["y"]}, "few": 2}
    now = {"limits": {"empty_text": 0.1, "repeated_pair": None, "refused": 0.25}, "judge": {"model": "j"}, "few": 3}
    found = causes(snapshot(then), snapshot(now | {"expectations": [], "shared_version": 1}))
    assert [cause.text for cause in found] == ["Tertium was upgraded", "`few` changed from 2 to 3"]
