"""Dagster's record of a failed step, under `item_text = false`."""

import pytest

from tests.support.recruiter import audit_of

pytestmark = pytest.mark.dagster
WORD = "zebedee"


def test_the_error_reaches_the_terminal_and_not_dagsters_log(api, tmp_path):
    api.service = lambda body: (404, {"error": {"message": f"It replied {WORD}!"}})
    project = audit_of(tmp_path, {"id": "broken", "endpoint": api.address, "retries": 0})
    project.settings["report"] = {"item_text": False}
    ran = project.run(record_runs=True)
    assert (ran.code, f"It replied {WORD}!" in ran.err) == (1, True), ran.err
    logs = b"".join(path.read_bytes() for path in (project.output / "dagster").rglob("*") if path.is_file())
    assert (b"keeps it out of this log" in logs, WORD.encode() in logs) == (True, False)
