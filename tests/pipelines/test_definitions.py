import importlib
import socket
import subprocess
import sys
import time

import dagster as dg
import pytest

from tertium.pipelines.assembly import build_definitions
from tertium.pipelines.instance import dagster_home, open_instance
from tertium.registry import load_audit
from tertium.resources import liveness
from tests.support.audits import starter, write_items

pytestmark = pytest.mark.dagster


def test_the_code_location_loads_the_audit_that_the_variable_names(project, monkeypatch):
    project.settings["schedule"] = {"cron": "0 3 * * 1", "timezone": "Europe/Berlin"}
    monkeypatch.setenv("TERTIUM_AUDIT", str(project.file))
    definitions = importlib.import_module("tertium.pipelines.definitions").defs
    dg.Definitions.validate_loadable(definitions)
    scores = definitions.resolve_assets_def("scores")
    assert (scores.partitions_def.get_partition_keys(), scores.op.pool) == (["en|causal", "fr|causal"], "models")
    assert definitions.resolve_schedule_def("refresh").execution_timezone == "Europe/Berlin"


@pytest.fixture
def instance(project):
    audit = load_audit(project.file)
    with open_instance(audit, dagster_home(audit, project.file)) as instance:
        yield instance


def test_checks_reach_dagster_and_scores_refuse_items_that_were_not_checked_as_they_are_now(project, instance):
    write_items(project.folder / "fr.csv", starter("fr")[:50])
    definitions = build_definitions(load_audit(project.file))

    def run(job, key=None):
        return definitions.resolve_job_def(f"make_{job}").execute_in_process(
            instance=instance, partition_key=key, raise_on_error=False
        )

    assert run("source").success
    assert run("models", "causal").success
    [failed] = [check for check in run("languages", "fr").get_asset_check_evaluations() if not check.passed]
    assert (failed.check_name, failed.blocking, failed.partition, failed.metadata["flagged"].value) == (
        "missing_item",
        True,
        "fr",
        10,
    )
    assert starter("fr")[50].item_id in failed.metadata["mine fr original"].value
    [made] = run("scores", "fr|causal").get_asset_materialization_events()
    assert made.materialization.metadata["dagster/row_count"].value == 0

    write_items(project.folder / "fr.csv", starter("fr"))
    [refused] = run("scores", "fr|causal").get_step_failure_events()
    assert "needs checked_items[fr], which is stale" in refused.step_failure_data.user_failure_data.description
    assert not instance.telemetry_enabled


@pytest.mark.parametrize(
    ("host", "silence", "dead"), [("here", 0, True), ("elsewhere", 0, False), ("elsewhere", 400, True)]
)
def test_the_pool_holds_across_runs_and_gets_its_slot_back_from_a_dead_one(instance, monkeypatch, host, silence, dead):
    gone = subprocess.Popen([sys.executable, "-c", ""])
    gone.wait()
    holder, waiter = (
        instance.add_run(dg.DagsterRun(job_name="make_scores", status=dg.DagsterRunStatus.STARTED)) for _ in range(2)
    )
    name, now = socket.gethostname() if host == "here" else host, time.time()
    instance.add_run_tags(
        holder.run_id, {liveness.PROCESS_TAG: f"{name} {gone.pid} {holder.run_id}", liveness.HEARTBEAT_TAG: str(now)}
    )

    def claims(run):
        return instance.event_log_storage.claim_concurrency_slot(liveness.MODEL_POOL, run.run_id, "scores").is_claimed

    with liveness.heartbeat(instance, waiter.run_id):
        assert (claims(holder), claims(waiter)) == (True, False)
        monkeypatch.setattr(liveness.time, "time", lambda: now + silence)
        liveness.end_dead_runs(instance)
        assert (instance.get_run_by_id(holder.run_id).is_failure, claims(waiter)) == (dead, dead)
