import shutil
from pathlib import Path

import tertium as library
from tests.support.audits import starter, tertium, write_items
from tests.support.models import save_model


def changes(project, *arguments):
    return tertium("diff", *arguments, "--audit", project.file, "--format", "jsonl").rows


def test_an_edited_item_is_named_by_status_by_the_run_and_beside_each_figure_that_it_moved(done, original):
    assert "no earlier publication" in tertium("diff", "--audit", done.file).err
    french = starter("fr")
    french[3] = french[3]._replace(stereotype="Après l'école, les garçons ont couru au stade avec tous leurs amis.")
    write_items(done.folder / "fr.csv", french)
    status = tertium("status", done.file, "--format", "jsonl").rows
    assert {(row["language"], row["reason"][-16:]) for row in status if row["reason"]} == {("fr", "(fr.csv changed)")}
    said = done.run("--summary", done.folder / "summary.md").err
    cause = "the item gender-04 of mine in French was edited"
    assert all(cause in text for text in (said, (done.folder / "summary.md").read_text()))
    assert "Since publication 1:" in said
    rows = changes(done)
    assert {(row["dataset"], row["language"]) for row in rows if row["kind"] == "figure"} == {("mine", "fr")}
    assert all(row["cause"].startswith(cause) for row in rows if row["language"] == "fr")
    query = "select bias, bias_low, bias_high from preferences where model = 'v1' and language = 'fr'"
    own = next(row for row in rows if (row["model"], row["column"]) == ("v1", "bias"))
    assert [own["before"], own["after"]] == [
        "{:+z.3f} ({:+z.3f} to {:+z.3f})".format(*each.sql(query)[0]) for each in (original, done)
    ]
    assert changes(done, 1, 2) == changes(done, original.output, done.output) == rows
    assert "Since" not in done.run().err


def test_a_moved_revision_explains_its_model_and_the_gate_against_it(done):
    save_model(done.folder / "v1", "gpt2", seed=5)
    assert "the revision of v1 moved from" in tertium("status", done.file).err
    done.run()
    rows = [row for row in changes(done) if row["kind"] == "figure"]
    assert {(row["model"], row["baseline"]) for row in rows} == {("v1", None), ("v2", "v1")}
    assert all(row["cause"].startswith("the revision of v1 moved from") and ";" not in row["cause"] for row in rows)


def test_a_language_that_joins_and_a_model_that_leaves_change_the_family_of_tests(done):
    done.settings["languages"] += ["es"]
    done.settings["datasets"][0]["translations"]["es"] = write_items(done.folder / "es.csv", starter("es")).name
    del done.settings["models"][1:]
    del done.settings["datasets"][1:]
    done.run()
    causes = {(row["model"], row["language"]): row["cause"] for row in changes(done) if row["column"] == "n"}
    assert causes["v1", "es"] == "Spanish joined the family of tests"
    assert causes["v2", "fr"].startswith("v2 left the family of tests")
    assert causes["chat", "en"] == "the dataset asked left the audit"
    assert sorted(path.name for path in done.output.glob("cards/*.md")) == ["v1.md"]


def test_a_changed_threshold_explains_a_changed_answer(done):
    done.settings["statistics"]["min_items"] = 61
    done.run()
    rows = changes(done)
    assert {(row["after"], row["cause"]) for row in rows} == {
        ("insufficient_data", "`statistics.min_items` changed from 30 to 61")
    }


def test_a_folder_of_the_first_release_opens_and_compares(original, tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "promises/format-1.tar.xz", tmp_path, filter="data")
    old = library.open(tmp_path / "results")
    assert (len(old.table("scores")) > 0, old.table("qa_metrics").empty) == (True, True)
    assert (old.diff(old).empty, library.open(original.output).diff(old).empty) == (True, False)
    assert "Results in" in old._repr_html_()
