"""What users stored opens whole. format-N.tar.xz is an audit with every study in format N. Never remake one."""

import shutil
from pathlib import Path

import duckdb
import pytest

from tertium.store.output import FORMAT
from tests.support.audits import tertium


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_stored_output_opens_and_is_carried_on(tmp_path, number):
    shutil.unpack_archive(Path(__file__).with_name(f"format-{number}.tar.xz"), tmp_path, filter="data")
    warehouse = tmp_path / "results/warehouse.duckdb"

    def sql(query):
        return tertium("sql", query, "--audit", tmp_path, "--format", "jsonl").rows

    def sizes():
        with duckdb.connect(warehouse, read_only=True) as database:
            return dict(database.execute("select table_name, estimated_size from duckdb_tables()").fetchall())

    published = "select publication, n, delta, verdict from history order by publication"
    before, history = sizes(), sql(published)
    assert all(before[name] for name in ("scores", "history", "nli_pairs", "agreement", "stance_metrics"))
    assert {row["status"] for row in tertium("status", tmp_path, "--format", "jsonl").rows} <= {"done", "stale"}
    debiaser = tmp_path / "results/debiasers/tiny/gender-sent_debias-latent-en"
    options = ("--model", tmp_path / "model", "--language", "fr", "--limit", 2, "--debiaser", debiaser)
    assert tertium("score", tmp_path / "fr.csv", *options).code == 0

    warehouse.unlink()
    assert tertium("run", tmp_path).code == 0
    after = sizes()
    assert [name for name, rows in before.items() if after[name] < rows] == []
    assert sql(published)[: len(history)] == history
    assert sql("select item_id from items where quality_by = 'person'") == [{"item_id": "gender-01"}]
