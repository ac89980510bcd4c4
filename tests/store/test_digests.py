import hashlib
import os
import time

from tertium.core import hashing


def test_a_file_is_read_once_and_again_after_an_edit_that_keeps_its_size_and_time(tmp_path, monkeypatch):
    path, reads, read = tmp_path / "items.csv", [], hashing.file_digest
    monkeypatch.setattr(hashing, "file_digest", lambda own: reads.append(own) or read(own))
    monkeypatch.setattr(hashing, "_TIMESTAMP_STEP_S", 0.1)
    for content in (b"shoes", b"boots"):
        path.write_bytes(content)
        os.utime(path, (0, 0))
        time.sleep(0.2)
        assert {hashing.remembered_digest(path) for _ in range(3)} == {hashlib.sha256(content).hexdigest()}
    assert len(reads) == 2


def test_edits_within_one_step_of_the_clock_are_all_seen(tmp_path):
    path = tmp_path / "items.csv"
    for content in (b"%03d" % number for number in range(200)):
        path.write_bytes(content)
        assert hashing.remembered_digest(path) == hashlib.sha256(content).hexdigest()
