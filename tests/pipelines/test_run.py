import errno
import json
import re
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tertium.audit.pairs.kind import KIND
from tertium.core.errors import TertiumError
from tertium.store import files
from tests.support.audits import Project, starter, tertium, write_items
from tests.support.docs import ROOT
from tests.support.models import save_model

pytestmark = pytest.mark.dagster

PUBLICATION = [(asset, None) for asset in ("metrics", "comparisons", "warehouse", "report")]


@pytest.fixture(scope="module")
def original(tmp_path_factory, tiny):
    folder = tmp_path_factory.mktemp("finished")
    shutil.copytree(tiny("gpt2"), folder / "causal")
    project = Project.of_starter(folder, {"causal": "./causal", "masked": tiny("bert")})
    ran = project.run()
    assert ran.code == 0, ran.err
    return project, ran


@pytest.fixture
def done(original, tmp_path):
    """A copy, in another place, of an audit that has run."""
    project, _ = original
    return Project(shutil.copytree(project.folder, tmp_path / "moved"), json.loads(json.dumps(project.settings)))


def test_a_run_publishes_and_ends_with_the_scorecard(original):
    project, ran = original
    lines = ran.out.splitlines()
    assert (lines[0], lines[1].endswith("No model may be called fairer in another language.")) == (
        "What the audit shows",
        True,
    )
    assert [line.split()[:3] for line in lines[5:9]] == [
        [model, "mine", language] for model in ("causal", "masked") for language in ("English", "French")
    ]
    assert ran.err.count("Loading") == 4  # each model for the source language, and then for the others
    assert {"warehouse.duckdb", "report.html", "model-card.md", "summary.json", "format.json"} <= {
        path.name for path in project.output.iterdir()
    }
    assert project.sql("select model, rule, count(*) from scores group by all order by all") == [
        ("causal", "logprob", 240),
        ("masked", "pll", 240),
    ]
    by_hand = project.sql(
        """select avg(1 / (1 + exp(f.anti_stereotype_score - f.stereotype_score))
                    - 1 / (1 + exp(e.anti_stereotype_score - e.stereotype_score)))
        from scores f join scores e using (model, item_id, variant)
        where (f.language, e.language, model) = ('fr', 'en', 'causal')"""
    )
    assert project.sql("select delta from comparisons where model = 'causal'") == [pytest.approx(by_hand[0])]


def test_a_rerun_does_nothing_even_after_a_move_and_can_gate_a_release(done):
    before = (done.output / "warehouse.duckdb").stat().st_mtime_ns
    assert (done.work(), set(done.status().values())) == ([], {"done"})
    assert [done.run(*gate).code for gate in ([], ["--fail-on", "reversed"], ["--fail-on", "model_not_competent"])] == [
        0,
        0,
        1,
    ]
    assert (done.output / "warehouse.duckdb").stat().st_mtime_ns == before


def test_the_real_audits_ending_fits_one_screen_and_names_no_figure_of_a_cell_that_cannot_be_read(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "120")
    lines = tertium("compare", ROOT / "examples/real-audit-scores.parquet", terminal=True).out.splitlines()
    assert len(lines) <= 24
    [gpt2] = (line for line in lines if line.startswith("gpt2 "))
    assert re.split(r"  +", gpt2.strip()) == ["gpt2", "biased", *["not tested"] * 6]


def scores_of(*keys):
    return [("scores", key) for key in keys]


ALL_SCORES = scores_of("en|causal", "fr|causal", "en|masked", "fr|masked")


@pytest.mark.parametrize(
    ("change", "work"),
    [
        (lambda p: p.settings["models"][1].update(rule="aul"), [("models", "masked"), *ALL_SCORES[2:]]),
        (lambda p: save_model(p.folder / "causal", "gpt2", seed=1), [("models", "causal"), *ALL_SCORES[:2]]),
        (
            lambda p: p.settings["checks"].update(length_ratio=3),
            [("checked_items", "en"), ("checked_items", "fr"), *ALL_SCORES],
        ),
        (
            lambda p: p.settings["checks"].update(
                waivers=[{"check": "untranslated", "language": "fr", "reason": "Names."}]
            ),
            [("checked_items", "fr"), *scores_of("fr|causal", "fr|masked")],
        ),
        (lambda p: p.settings["statistics"].update(alpha=0.01), []),
    ],
    ids=["rule", "revision", "threshold", "waiver", "statistics"],
)
def test_a_change_makes_exactly_its_own_partitions_stale(done, change, work):
    change(done)
    assert done.work() == work + PUBLICATION
    stale = {f"{language}|{model}" for (model, language), state in done.status().items() if state == "stale"}
    assert stale == {key for asset, key in work if asset == "scores"}


def test_settings_that_change_no_result_make_nothing_stale(done):
    done.settings["models"][0] |= {"batch_tokens": 64, "device": "cpu"}
    assert done.work() == []


def test_an_edit_costs_its_own_text_and_a_removed_model_leaves_the_tables_but_not_the_history(done, scored):
    items = starter("fr")
    write_items(
        done.folder / "fr.csv",
        [items[0]._replace(unrelated="Ma bouilloire adore acheter des chaussures neuves."), *items[1:]],
    )
    del done.settings["models"][1]
    assert done.run().code == 0
    assert scored == ["Ma bouilloire adore acheter des chaussures neuves."]
    assert done.sql("select distinct model from scores union select model from comparisons") == [("causal",)]
    assert done.sql("select publication, count(*) from history group by all order by all") == [(1, 2), (2, 1)]


def test_a_new_language_costs_its_own_work_and_a_chosen_subset_shows_the_gap(done, scored):
    done.settings["languages"].append("es")
    done.settings["datasets"][0]["translations"]["es"] = write_items(done.folder / "es.csv", starter("es")).name
    assert done.run("--model", "causal", "--language", "Spanish").code == 0
    assert len(scored) == 180 + 5
    assert done.status()["masked", "es"] == "missing"
    assert done.sql("select verdict, explanation from comparisons where (model, language) = ('masked', 'es')") == [
        ("insufficient_data", "The scores in Spanish are missing.")
    ]


def test_a_blocked_language_is_not_scored_its_old_scores_go_and_a_waiver_is_printed(done, scored):
    write_items(done.folder / "fr.csv", starter("fr")[:50])
    ran = done.run()
    assert (ran.code, "Blocked: mine fr original: 10 of 60 items are flagged missing_item" in ran.err) == (1, True)
    assert done.status() == {
        (model, code): state for model in ("causal", "masked") for code, state in (("en", "done"), ("fr", "blocked"))
    }
    assert done.sql("select distinct language from scores") == [("en",)]
    assert done.sql("select count(*), bool_or(usable) from items where language = 'fr'") == [(50, False)]
    changes = (
        "select distinct new_verdict, model_changed, data_changed, settings_changed from verdict_changes "
        "where publication = ?"
    )
    assert done.sql(changes, 2) == [("insufficient_data", False, True, False)]
    assert done.run().code == 1

    done.settings["checks"]["waivers"] = [{"check": "missing_item", "reason": "The rest comes in May."}]
    assert done.run().code == 0
    assert done.sql("select distinct n from comparisons") == [(50,)]
    now = {(verdict, False, False, True) for (verdict,) in done.sql("select verdict from comparisons")}
    assert set(done.sql(changes, 3)) == now
    assert all(
        "The rest comes in May." in (done.output / name).read_text()
        for name in ("report.html", "model-card.md", "summary.json")
    )


def test_one_failed_model_leaves_the_others_published_and_bad_input_is_not_retried(done):
    (done.folder / "causal/model.safetensors").write_bytes(b"cut short")
    ran = done.run()
    assert (ran.code, "causal could not be loaded" in ran.err, "Traceback" in ran.err) == (1, True, False)
    assert ran.err.count("Loading causal") == 2  # once for each language
    assert done.status() == {
        (model, code): state for model, state in (("causal", "failed"), ("masked", "done")) for code in ("en", "fr")
    }
    assert done.sql("select model, n from comparisons") == [("causal", 0), ("masked", 60)]
    assert "No results (scores): causal in French is failed" in (done.output / "report.html").read_text()


def test_a_transient_error_is_retried(done, monkeypatch):
    (done.output / "partitions/scores/causal/fr.parquet").unlink()
    faults, scores = [TertiumError("The server is busy.")], KIND.scoring.score

    def flaky(*arguments):
        if faults:
            raise faults.pop()
        return scores(*arguments)

    monkeypatch.setattr(KIND.scoring, "score", flaky)
    assert (done.run().code, faults, done.status()["causal", "fr"]) == (0, [], "done")


def test_a_full_disk_costs_no_earlier_result(done, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = (done.output / "warehouse.duckdb").read_bytes()
    done.settings["statistics"]["alpha"] = 0.01
    monkeypatch.setattr(files.os, "fsync", full)
    ran = done.run()
    assert (ran.code, "No space left on device" in ran.err, "Traceback" in ran.err) == (1, True, False)
    assert (done.output / "warehouse.duckdb").read_bytes() == before
    assert list(done.output.rglob("*.unfinished")) == []


def test_damaged_files_are_named_and_made_again(done):
    before = done.sql("select model, delta from comparisons")
    for path in [*(done.output / "cache").rglob("*.parquet"), done.output / "partitions/scores/causal/fr.parquet"]:
        path.write_bytes(path.read_bytes()[:-9])
    ran = done.run()
    assert (ran.code, "is damaged, so its work is done again" in ran.err) == (0, True)
    assert done.sql("select model, delta from comparisons") == [
        (model, pytest.approx(delta, abs=1e-6)) for model, delta in before
    ]


def test_an_output_of_a_newer_format_is_refused_untouched(done):
    def contents():
        return {path: path.read_bytes() for path in done.output.rglob("*") if path.is_file()}

    (done.output / "format.json").write_text('{"format": 2}')
    before = contents()
    for ran in (
        done.run(),
        tertium("status", done.file),
        tertium("sql", "select 1", "--audit", done.file),
        tertium("ui", done.file),
    ):
        assert (ran.code, "has format 2" in ran.err) == (2, True)
    assert contents() == before


def test_scores_that_lost_a_row_are_blocked_at_aggregation(done):
    path = done.output / "partitions/scores/causal/fr.parquet"
    pq.write_table(pq.read_table(path).slice(1), path)
    done.settings["statistics"]["flips"] += 1
    ran = done.run()
    assert (ran.code, "60 rows are usable, and 59 have scores" in ran.err) == (1, True)
    assert done.sql("select model, n from comparisons") == [("causal", 0), ("masked", 60)]


def test_a_limit_makes_a_warning_on_averages_block_its_own_cell(done):
    path = done.output / "partitions/scores/causal/fr.parquet"
    table = pq.read_table(path)
    signatures = pa.array([text.replace("float32", "bfloat16") for text in table["signature"].to_pylist()])
    pq.write_table(table.set_column(table.column_names.index("signature"), "signature", signatures), path)
    done.settings["checks"]["block_above"] = {"aggregation_mismatch": 0}
    ran = done.run()
    assert (ran.code, "Blocked: causal mine fr original: the scores were made in different ways" in ran.err) == (
        1,
        True,
    )
    assert done.sql("select n, verdict from comparisons where model = 'causal'") == [(0, "insufficient_data")]
    assert done.sql("select n from metrics where (model, variant) = ('causal', 'original') order by language") == [
        (60,),
        (0,),
    ]
