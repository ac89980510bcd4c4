"""The schedule, the sensor and backfills, against a real daemon and real workers."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.support.audits import starter, tertium, write_items
from tests.support.models import save_model
from tests.support.services import (
    TERTIUM,
    assert_same_tables,
    free_port,
    graphql,
    kill_tree,
    published,
    reload,
    runs,
    serving_ui,
    wait_for,
)

pytestmark = pytest.mark.services
ROOT = Path(__file__).parents[2]


def scores_partitions(port):
    return set(
        graphql(port, '{ assetNodeOrError(assetKey: {path: ["scores"]}) { ... on AssetNode { partitionKeys } } }')[
            "assetNodeOrError"
        ]["partitionKeys"]
    )


def test_one_ui_through_a_reload_a_backfill_a_tick_and_a_changed_file(finished, tmp_path, tiny):
    project, port = finished(), free_port()
    project.settings["datasets"][0]["translations"]["es"] = write_items(project.folder / "es.csv", starter("en")).name
    with serving_ui([*TERTIUM, "ui", project.file, "--port", port], port):
        stale = graphql(port, "{ assetNodes { assetKey { path } staleStatus } }")["assetNodes"]
        assert [node for node in stale if node["staleStatus"] == "STALE"] == []

        # A reload picks up a new language, a new model and the number of workers.
        before = json.loads(json.dumps(project.settings))
        project.settings |= {"languages": ["fr", "es"], "workers": 2}
        project.settings["models"].append({"id": tiny("llama"), "name": "b"})
        reload(project, port)
        assert scores_partitions(port) == {f"{code}|{name}" for code in ("en", "fr", "es") for name in "ab"}
        slots = '{ instance { concurrencyLimit(concurrencyKey: "models") { slotCount } } }'
        wait_for(lambda: graphql(port, slots)["instance"]["concurrencyLimit"]["slotCount"] == 2, "the larger pool")

        # A backfill does its upstream work, skips what is blocked, and ends in a publication.
        assert tertium("backfill", project.file, "--model", "a").code == 0
        languages = "select language, bool_or(usable) from items group by all order by all"
        expected = [("en", True), ("es", False), ("fr", True)]
        wait_for(
            lambda: published(project, languages, expected) and project.status()["a", "es"] == "blocked",
            "the backfill's publication",
        )
        assert {project.status()["b", code] for code in ("en", "fr", "es")} == {"missing"}
        assert any(run["tags"].get("dagster/sensor_name") == "keep_current" for run in runs(port))

        # A tick scores a model whose weights changed.
        shutil.copy(Path(save_model(tmp_path / "new", "gpt2", seed=1)) / "model.safetensors", project.folder / "model")
        project.settings = before | {"schedule": {"cron": "* * * * *", "timezone": "Asia/Seoul"}}
        reload(project, port)
        versions = "select count(distinct model_version) from history where model = 'a'"
        wait_for(lambda: published(project, versions, [(2,)]), "the tick's publication")
        assert any(run["tags"].get("dagster/schedule_name") == "refresh" for run in runs(port))
        assert "make_languages" not in {run["jobName"] for run in runs(port) if "dagster/sensor_name" in run["tags"]}

        # With the schedule stopped, the sensor notices a changed file.
        schedule = graphql(
            port,
            "{ repositoriesOrError { ... on RepositoryConnection { nodes { schedules { scheduleState { id } } } } } }",
        )
        state = schedule["repositoriesOrError"]["nodes"][0]["schedules"][0]["scheduleState"]["id"]
        stopped = graphql(port, "mutation ($id: String!) { stopRunningSchedule(id: $id) { __typename } }", id=state)
        assert stopped["stopRunningSchedule"]["__typename"] == "ScheduleStateResult"
        write_items(project.folder / "fr.csv", starter("fr")[1:])
        wait_for(lambda: published(project, "select n from comparisons", [(59,)]), "the sensor's publication")


def test_a_backfill_on_two_workers_survives_the_death_of_one(finished, tiny):
    local, spread = finished("local"), finished("spread")
    for project in (local, spread):
        project.settings["models"].append({"id": tiny("llama"), "name": "b"})
        project.settings["workers"] = 2
    assert local.run().code == 0
    ports = {name: str(free_port()) for name in ("UI_PORT", "REDIS_PORT", "POSTGRES_PORT")}
    port = int(ports["UI_PORT"])
    with tempfile.TemporaryDirectory() as state:
        Path(state).chmod(0o755)  # PostgreSQL may run as another user
        with serving_ui([ROOT / "deploy/cluster.sh", spread.file, state], port, **ports):
            script = ["bash", "-c", 'source "$0/variables" && "$@"', state, *TERTIUM, "backfill", spread.file]
            assert subprocess.run(script).returncode == 0

            def scoring():
                busy = (run["tags"] for run in runs(port) if run["status"] == "STARTED")
                return next(
                    (tags for tags in busy if "|" in tags.get("dagster/partition", "") and "tertium/process" in tags),
                    None,
                )

            victim = wait_for(scoring, "a worker to score")
            worker = psutil.Process(int(victim["tertium/process"].split()[1])).ppid()
            assert worker in [int(path.read_text()) for path in Path(state).glob("worker-*.pid")]
            kill_tree(worker)

            wait_for(
                lambda: published(spread, "select count(distinct (model, language)) from scores", [(4,)]),
                "the publication",
            )
            tries = [
                run["status"]
                for run in runs(port)
                if run["tags"].get("dagster/partition") == victim["dagster/partition"]
            ]
            assert sorted(tries) == ["FAILURE", "SUCCESS"]
    assert_same_tables(local.output, spread.output)
