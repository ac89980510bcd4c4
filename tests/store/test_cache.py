import pytest

from tertium.store import cache as caching
from tertium.store.cache import Cache


def results(cache, requests, compute):
    return cache.results(requests, lambda chunk: [compute(request) for request in chunk], description="")


def test_a_result_is_computed_once_and_served_only_to_its_own_producer(tmp_path):
    first, other = (Cache(tmp_path).within("scores", revision) for revision in ("one", "two"))
    assert results(first, ["a", "b", "a"], str.upper) == {"a": "A", "b": "B"}
    assert results(first, ["b", "c"], str.encode) == {"b": "B", "c": b"c"}
    assert results(other, ["b"], len) == {"b": 1}


def test_slow_work_is_saved_often_so_a_crash_loses_little(tmp_path, monkeypatch):
    clock, requests = [0.0], [f"{n:0100}" for n in range(500)]
    monkeypatch.setattr(caching.time, "monotonic", lambda: clock[0])

    def a_second_each(request):
        clock[0] += 1
        if clock[0] == 400:
            raise KeyboardInterrupt
        return "saved"

    with pytest.raises(KeyboardInterrupt):
        results(Cache(tmp_path), requests, a_second_each)
    saved = list(results(Cache(tmp_path), requests, lambda _: "again").values()).count("saved")
    assert 400 - 60 < saved < 400


def test_a_flipped_bit_is_never_served(tmp_path, capsys):
    requests = [str(n) for n in range(200)]
    results(Cache(tmp_path), requests, int)
    [shard] = tmp_path.iterdir()
    data = bytearray(shard.read_bytes())
    data[500] ^= 1
    shard.write_bytes(data)
    assert list(results(Cache(tmp_path), requests, int).values()) == list(range(200))
    assert "is damaged" in capsys.readouterr().err
