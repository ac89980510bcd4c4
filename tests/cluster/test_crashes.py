"""Processes that are killed, interrupted, or run side by side."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time

import duckdb
import pytest

from tertium.engine.plan import Plan
from tertium.pipelines.assembly import build_definitions
from tertium.pipelines.instance import dagster_home, open_instance
from tertium.registry import TABLES, load_audit
from tests.support.audits import starter, write_items
from tests.support.services import FULL, TERTIUM, assert_same_tables

pytestmark = pytest.mark.services
KILLS = 20 if FULL else 3


def start(project):
    """A `tertium run` that has finished its first step, and so its imports."""
    process = subprocess.Popen(
        [*TERTIUM, "run", project.file], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    assert any(line.rstrip().endswith(" s") for line in process.stderr)
    return process


def edited(project):
    """Every step has work to do, and the model has no cached output."""
    for code in ("en", "fr"):
        items = starter(code, rewordings=True)
        write_items(
            project.folder / f"{code}.csv", [items[0]._replace(unrelated=f"{items[0].unrelated} 2"), *items[1:]]
        )
    shutil.rmtree(project.output / "cache")
    return project


def test_a_run_killed_at_any_point_leaves_a_whole_warehouse_and_the_next_run_finishes_it(finished):
    unbroken = edited(finished("unbroken"))
    counts = " union all ".join(
        f"select count(*) from {schema.name}" for schema in TABLES if schema.name != "publications"
    )
    whole = unbroken.sql(counts)
    process, began = start(unbroken), time.monotonic()
    process.communicate()
    duration, rng, kills = time.monotonic() - began, random.Random(0), 0
    for attempt in range(4 * KILLS):
        broken = edited(finished(f"broken-{attempt}"))
        process = start(broken)
        time.sleep(duration * rng.uniform(kills, kills + 1) / KILLS)  # one kill in each part of the run
        process.kill()
        process.communicate()
        assert broken.sql(counts) == whole
        assert broken.run(record_runs=True).code == 0
        assert_same_tables(broken.output, unbroken.output)
        kills += process.returncode == -signal.SIGKILL
        duration *= 1 if process.returncode == -signal.SIGKILL else 0.8  # it had finished, so kill earlier
        if kills == KILLS:
            break
    assert kills == KILLS


def test_ctrl_c_stops_cleanly(finished):
    project = edited(finished())
    process = start(project)
    time.sleep(1)
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate()
    assert (process.returncode, "Traceback" in errors) == (130, False)
    assert "failed" not in project.status().values()
    assert project.run(record_runs=True).code == 0


def test_two_runs_on_one_output_do_the_work_once(project):
    processes = [subprocess.Popen([*TERTIUM, "run", project.file], stderr=subprocess.PIPE, text=True) for _ in range(2)]
    errors = "".join(process.communicate()[1] for process in processes)
    assert [process.returncode for process in processes] == [0, 0]
    assert errors.count("scores [fr|causal]") == 1
    assert project.sql("select count(*), max(publication) from history") == [(1, 1)]


def test_partitions_in_parallel_processes_beside_an_open_connection(finished, tiny):
    project, names = finished(), "bcde" if FULL else "bc"
    project.settings["workers"] = 8
    project.settings["models"] += [{"id": tiny("llama"), "name": name} for name in names]  # they share a cache
    audit = load_audit(project.file)
    with open_instance(audit, dagster_home(audit, project.file)) as instance:
        for name in names:
            build_definitions(audit).resolve_job_def("make_models").execute_in_process(
                instance=instance, partition_key=name
            )
    variables = os.environ | {"TERTIUM_AUDIT": str(project.file), "DAGSTER_HOME": str(project.output / "dagster")}
    command = [sys.executable, "-m", "dagster", "asset", "materialize", "-m", "tertium.pipelines.definitions"]
    command += ["--select", "scores"]
    keys = [f"{code}|{name}" for code in ("en", "fr") for name in names]
    with duckdb.connect(project.output / "warehouse.duckdb", read_only=True) as analyst:
        processes = [subprocess.Popen([*command, "--partition", key], env=variables) for key in keys]
        assert [process.wait() for process in processes] == [0] * len(keys)
        assert len(Plan(audit).current("scores")) == 2 + len(keys)
        assert subprocess.run([*TERTIUM, "run", project.file]).returncode == 0
        assert analyst.execute("select distinct model from scores").fetchall() == [("a",)]
    rows = (1 + len(names)) * (180 + 60)
    assert project.sql("select count(*), count(distinct (model, language, variant, item_id)) from scores") == [
        (rows, rows)
    ]
