"""Processes that a test starts, and ends by their ids."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import psutil
import requests

from tertium.engine.plan import Plan
from tertium.registry import TABLES, load_audit
from tertium.store.output import Output
from tertium.warehouse.querying import query

# `make test-full` sets this. It adds repeats and size to tests whose every behaviour CI already covers.
FULL = bool(os.environ.get("TERTIUM_FULL_TESTS"))
TERTIUM = [sys.executable, "-m", "tertium.pipelines.cli"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, what, seconds=420):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.5)
    return found


def graphql(port, query, **variables):
    return requests.post(
        f"http://127.0.0.1:{port}/graphql", json={"query": query, "variables": variables}, timeout=60
    ).json()["data"]


def kill_tree(pid):
    with suppress(psutil.NoSuchProcess):
        for process in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


@contextmanager
def serving_ui(command, port, **variables):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    process = subprocess.Popen([str(part) for part in command], env=os.environ | {"PATH": path} | variables)

    def answers():
        assert process.poll() is None, "the UI ended"
        with suppress(requests.RequestException):
            return graphql(port, "{ assetNodes { id } }")["assetNodes"]

    try:
        wait_for(answers, "the UI")
        yield
    finally:
        family = psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(60)
        for pid in [process.pid] * (process.poll() is None) + [child.pid for child in family if child.is_running()]:
            kill_tree(pid)


def runs(port):
    found = graphql(port, "{ runsOrError { ... on Runs { results { jobName status tags { key value } } } } }")
    return [
        run | {"tags": {tag["key"]: tag["value"] for tag in run["tags"]}} for run in found["runsOrError"]["results"]
    ]


def published(project, query, expected):
    """Whether the publication is current, and its warehouse answers so."""
    plan = Plan(load_audit(project.file))
    return plan.current("report") and project.sql(query) == expected


def reload(project, port):
    """What the UI's reload button does, after the audit file was edited."""
    assert project.file.exists()
    mutation = (
        "mutation { reloadWorkspace { ... on Workspace { locationEntries { locationOrLoadError { __typename } } } } }"
    )
    [entry] = graphql(port, mutation)["reloadWorkspace"]["locationEntries"]
    assert entry["locationOrLoadError"]["__typename"] == "RepositoryLocation"


def assert_same_tables(first, second):
    """Two outputs hold the same results, to float tolerance. When they were made may differ."""
    for schema in TABLES:
        if schema.name not in ("provenance", "publications"):
            keys = [f'"{name}"' for name, column in schema.columns.items() if str(column.type) != "double"]
            sql = f"select * from {schema.name} order by {', '.join(keys)}"
            frames = [query(Output(str(output)).warehouse, sql).to_pandas() for output in (first, second)]
            # A rounding error can tip one random flip, and so move a p-value by a whole step.
            counted = frames[0].filter(regex=r"(^|_)[pq]$|^power$").columns
            # It can also tip a rounded figure in a sentence.
            exact = frames[0].columns.difference([*counted, "explanation"])
            for columns, tolerance in ((exact, 1e-4), (counted, 0.02)):
                pd.testing.assert_frame_equal(
                    *(frame[columns] for frame in frames), rtol=1e-3, atol=tolerance, obj=schema.name
                )
