"""Time whole `tertium` commands as users run them, optionally beside an earlier release."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

_TERTIUM = (sys.executable, "-m", "tertium.pipelines.cli")


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float  # at the peak


def run_command(arguments: Sequence[str | Path], program: Sequence[str] = _TERTIUM) -> Usage:
    with TemporaryFile() as errors:
        began = time.perf_counter()
        process = subprocess.Popen([*program, *arguments], stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        errors.seek(0)
        if process.returncode:
            sys.exit(errors.read().decode())
        gigabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
        return Usage(seconds, usage.ru_utime + usage.ru_stime, gigabytes)


def usage_columns(earlier: str | None = None) -> list[str]:
    beside = ["Earlier CPU time", "Earlier memory", "Times as fast"] if earlier else []
    return ["Time", "CPU time", "Peak memory", *beside]


def usage_cells(arguments: Sequence[str | Path], earlier: str | None = None) -> list[str]:
    """Run a command, and again with `earlier`, the path of another release's `tertium`."""
    new = run_command(arguments)
    cells = [f"{new.seconds:.1f} s", f"{new.cpu_seconds:.1f} s", f"{new.gigabytes:.2f} GB"]
    if earlier:
        old = run_command(arguments, [earlier])
        cells += [f"{old.cpu_seconds:.1f} s", f"{old.gigabytes:.2f} GB", f"{old.cpu_seconds / new.cpu_seconds:.1f}"]
    return cells
