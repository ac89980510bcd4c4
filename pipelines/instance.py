"""The persistent Dagster instance of an audit."""

import json
import os
import socket
import sys
from pathlib import Path

import dagster as dg
import psutil
from filelock import FileLock

from tertium.config.audit import Audit
from tertium.store.files import write_text
from tertium.store.output import Output

from ..assets.results import PUBLISH_POOL
from ..resources.audit import MODEL_POOL, PROCESS_TAG

HOME_VARIABLE = "TERTIUM_DAGSTER_HOME"
_SETTINGS = {
    "telemetry": {"enabled": False},
    "concurrency": {"pools": {"granularity": "op"}, "runs": {"max_concurrent_runs": 16}},
    "run_monitoring": {"enabled": True, "free_slots_after_run_end_seconds": 10},
}
_NO_CAPTURE = {
    "compute_logs": {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"}
}


def dagster_home(audit: Audit, audit_file: Path) -> Path:
    """Under the output folder, or beside the audit file where that is in an object store."""
    root = Output(audit.output).root
    usual = root / "dagster" if isinstance(root, Path) else audit_file.absolute().parent / "dagster"
    home = Path(os.environ.get(HOME_VARIABLE) or usual).absolute()
    if not (home / "dagster.yaml").exists():
        write_text(home / "dagster.yaml", json.dumps(_SETTINGS, indent=2) + "\n")  # JSON is YAML
    return home


def open_instance(audit: Audit, home: Path) -> dg.DagsterInstance:
    """The instance, with its pools sized. It leaves stderr alone, so that progress bars reach the terminal."""
    with FileLock(home / "setup.lock"):
        instance = dg.DagsterInstance.local_temp(
            str(home), overrides=_NO_CAPTURE
        )  # persistent, as it is given a folder
        pools = instance.event_log_storage
        pools.set_concurrency_slots(MODEL_POOL, audit.workers or _gpu_count() or 1)
        pools.set_concurrency_slots(PUBLISH_POOL, 1)
    end_dead_runs(instance)
    return instance


def end_dead_runs(instance: dg.DagsterInstance) -> None:
    """Fail the runs whose process on this machine is gone, and give their slots back to the pools."""
    running = dg.RunsFilter(
        statuses=[dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.CANCELING]
    )
    for record in instance.get_run_records(running):
        run = record.dagster_run
        host, _, pid = run.tags.get(PROCESS_TAG, ":").rpartition(":")
        if host == socket.gethostname() and not _is_alive(int(pid), record.update_timestamp.timestamp()):
            instance.report_run_failed(run, "Its process ended without finishing it.")
    for pool in (MODEL_POOL, PUBLISH_POOL):
        for step in instance.event_log_storage.get_concurrency_info(pool).pending_steps:
            run = instance.get_run_by_id(step.run_id)
            if run is None or run.is_finished:
                instance.event_log_storage.free_concurrency_slots_for_run(step.run_id)


def _is_alive(pid: int, since: float) -> bool:
    """A process that began after the run was last heard of has only inherited its number."""
    try:
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE and process.create_time() <= since + 2
    except psutil.NoSuchProcess:
        return False


def _gpu_count() -> int:
    """Counted without importing torch, which a run with nothing to do never needs."""
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return len(os.environ["CUDA_VISIBLE_DEVICES"].replace(",", " ").split())
    return len(list(Path("/dev").glob("nvidia[0-9]*"))) if sys.platform == "linux" else 0
