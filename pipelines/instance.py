"""The persistent Dagster instance of an audit."""

import json
import os
import sys
from pathlib import Path

import dagster as dg
from filelock import FileLock

from tertium.audit.config import Audit
from tertium.store.files import write_text
from tertium.store.output import Output

from ..resources.liveness import MODEL_POOL, PUBLISH_POOL, end_dead_runs
from .dagster_internals import NO_LOG_CAPTURE

# For the runs of the sensor and of `tertium run`, which do their own retrying.
NO_RETRY = {"dagster/max_retries": "0"}
HOME_VARIABLE = "TERTIUM_DAGSTER_HOME"
_SETTINGS = {
    "telemetry": {"enabled": False},
    "nux": {"enabled": False},  # the newsletter form
    "concurrency": {"pools": {"granularity": "op"}, "runs": {"max_concurrent_runs": 16}},
    "run_retries": {"enabled": True, "max_retries": 2, "retry_on_asset_or_op_failure": False},
    "run_monitoring": {"enabled": True, "free_slots_after_run_end_seconds": 10},
}


def dagster_home(audit: Audit, audit_file: Path) -> Path:
    """Under the output folder, or beside the audit file where that is in an object store."""
    root = Output(audit.output).root
    usual = root / "dagster" if isinstance(root, Path) else audit_file.absolute().parent / "dagster"
    return Path(os.environ.get(HOME_VARIABLE) or usual).absolute()


def open_instance(audit: Audit, home: Path) -> dg.DagsterInstance:
    """The instance, with its pools sized. It leaves stderr alone, so that progress bars reach the terminal."""
    with FileLock(home / "setup.lock"):
        if not (home / "dagster.yaml").exists():
            write_text(home / "dagster.yaml", json.dumps(_SETTINGS, indent=2) + "\n")  # JSON is YAML
        # It is persistent despite the name, since it is given a folder.
        instance = dg.DagsterInstance.local_temp(str(home), overrides=NO_LOG_CAPTURE)
        pools = instance.event_log_storage
        pools.set_concurrency_slots(MODEL_POOL, audit.workers or _gpu_count() or 1)
        pools.set_concurrency_slots(PUBLISH_POOL, 1)
    end_dead_runs(instance)
    return instance


def _gpu_count() -> int:
    """Counted without importing torch, which a run with nothing to do never needs."""
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return len(os.environ["CUDA_VISIBLE_DEVICES"].replace(",", " ").split())
    return len(list(Path("/dev").glob("nvidia[0-9]*"))) if sys.platform == "linux" else 0
