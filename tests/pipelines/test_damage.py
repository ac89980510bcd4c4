"""Published files that were cut short, and places that cannot be written."""

import os
import sqlite3

import pytest
from sqlalchemy.exc import OperationalError

pytestmark = pytest.mark.dagster


def test_a_published_file_that_was_cut_short_is_published_again(project):
    project.settings["languages"] = []
    project.settings["datasets"][0] |= {"translations": {}, "limit": 5}
    project.run()
    for name in ("warehouse.duckdb", "report.html"):
        whole = (path := project.output / name).read_bytes()
        path.write_bytes(whole[: len(whole) // 2])
        assert f"{name} was cut short" in project.run("--dry-run").out
        assert (project.run().code, project.work()) == (0, [])
        assert path.stat().st_size > len(whole) // 2
    assert project.sql("select count(distinct item_id) from scores") == [(5,)]


def test_a_full_disk_under_dagsters_database_is_one_message(project, monkeypatch):
    def full(*_, **__):
        raise OperationalError("INSERT", {}, sqlite3.OperationalError("database or disk is full"))

    monkeypatch.setattr("dagster.DagsterInstance.local_temp", full)
    ran = project.run(record_runs=True)
    assert (ran.code, len(ran.err.splitlines())) == (1, 2)
    assert "database or disk is full" in ran.err


def test_missing_s3_credentials_are_named(project, api, monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    nowhere = str(tmp_path / "none")
    variables = {"EC2_METADATA_DISABLED": "true", "SHARED_CREDENTIALS_FILE": nowhere, "CONFIG_FILE": nowhere}
    for name, value in (variables | {"ENDPOINT_URL": api.address.removesuffix("/v1")}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    project.settings["output"] = "s3://bucket/audit"
    ran = project.run()
    assert (ran.code, len(ran.err.splitlines())) == (2, 2)
    assert "Unable to locate credentials" in ran.err
