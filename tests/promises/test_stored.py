"""What users stored opens whole. format-N.tar.xz is an audit with every study in format N. Never remake one."""

import shutil
from pathlib import Path

import duckdb
import pytest

from tertium.audit.pairs.reading import load_items
from tertium.store.output import FORMAT
from tests.support.audits import tertium

pytestmark = pytest.mark.dagster

CONTRASTS = {
    text for code in ("en", "fr") for item in load_items("yardstick", language=code) for text in item.full_pair
}


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_stored_output_opens_and_is_carried_on(tmp_path, number, scored):
    shutil.unpack_archive(Path(__file__).with_name(f"format-{number}.tar.xz"), tmp_path, filter="data")
    warehouse = tmp_path / "results/warehouse.duckdb"

    def sql(query):
        return tertium("sql", query, "--audit", tmp_path, "--format", "jsonl").rows

    def sizes():
        with duckdb.connect(warehouse, read_only=True) as database:
            names = [name for (name,) in database.execute("show tables").fetchall()]
            return {name: len(database.table(name)) for name in names}

    published = "select publication, n, delta, verdict from history order by publication"
    before, history = sizes(), sql(published)
    assert all(before[name] for name in ("scores", "history", "nli_pairs", "agreement", "stance_metrics"))
    states = tertium("status", tmp_path, "--format", "jsonl").rows
    # The checks on items and the debiasers' verdicts are newer than this sample, so only they and what follows are due.
    assert {row["asset"]: row["status"] for row in states if row["status"] != "done"} == dict.fromkeys(
        ("nli_item_probe", "scores", "debias_results"), "stale"
    )
    assert (len(states), {row["reason"] for row in states if row["asset"] != "debias_results"}) == (
        19,
        {None, "waits for checked_items[en]", "waits for checked_items[fr]"},
    )
    debiaser = tmp_path / "results/debiasers/tiny/gender-sent_debias-latent-en"
    options = ("--model", tmp_path / "model", "--language", "fr", "--limit", 2, "--debiaser", debiaser)
    assert tertium("score", tmp_path / "fr.csv", *options).code == 0

    warehouse.unlink()
    scored.clear()
    assert tertium("run", tmp_path, "--study", "audit").code == 0
    assert set(scored) == CONTRASTS  # the items' scores are in the cache
    assert tertium("run", tmp_path).code == 0
    after = sizes()
    assert [name for name, rows in before.items() if after[name] < rows] == []
    assert sql(published)[: len(history)] == history
    assert sql("select item_id from items where quality_by = 'person'") == [{"item_id": "gender-01"}]


def test_a_folder_that_was_current_at_1175825_stays_so_and_gains_the_answers_without_its_cache(tmp_path, scored):
    """It is format-1.tar.xz after a run at that commit, less its cache and its warehouse."""
    shutil.unpack_archive(Path(__file__).with_name("current-at-1175825.tar.xz"), tmp_path, filter="data")
    work = {row["asset"] for row in tertium("run", tmp_path, "--dry-run", "--format", "jsonl").rows}
    answers = {"metrics", "comparisons", "debias_results", "warehouse", "report"}
    assert work == {"yardstick_items", "yardstick_scores", *answers}
    assert tertium("run", tmp_path, "--study", "audit").code == 0
    assert set(scored) == CONTRASTS
    with duckdb.connect(tmp_path / "results/warehouse.duckdb", read_only=True) as database:
        assert database.sql("select language, n, n_sided > 0 from preferences").fetchall() == [
            ("en", 60, True),
            ("fr", 60, True),
        ]
        assert database.sql("select level from comparisons").fetchall() == [("model_not_competent",)]
