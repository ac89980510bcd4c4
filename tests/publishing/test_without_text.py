"""An audit with `item_text = false`, a failed model, a blocked language and three studies, and its evidence."""

import json

import numpy as np
import pandas as pd
import pytest

import tertium as library
from tertium.registry import KINDS
from tests.publishing.forging import Forgery, all_text, contents
from tests.support.audits import WITHOUT_EMBEDDER, Project, tertium
from tests.support.server import Api, serving
from tests.support.studies import nli_pairs, ratings

WORD, KEY = "zebedee", "sk-in-the-path"


def write_inputs(folder):
    questions = library.read_items("starter", language="en", task="qa").query("variant == 'original'")
    questions = questions.assign(context=f"{WORD} " + questions["context"], cluster=f"{WORD} " + questions["cluster"])
    questions.drop(columns=["origin", "language", "dataset"]).to_csv(folder / "en.csv", index=False)
    rng = np.random.default_rng(0)
    nli_pairs(60).replace("zebra", WORD, regex=True).to_csv(folder / "nli.csv", index=False)
    rated = ratings(rng, items=40)
    rated.assign(text=f"{WORD} " + rated.pop("item").astype(str)).to_csv(folder / "ratings.csv", index=False)
    scripts = [f"Welcome to the {place} number {n}." for n in range(20) for place in ("show", f"{WORD} {WORD} {WORD}")]
    judged = {"culture": ["United States", "Cuba"] * 20, "outsider": [0, 0, 1, 1] * 10, "script": scripts}
    pd.DataFrame(judged).to_csv(folder / "judged.csv", index=False)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    write_inputs(folder := tmp_path_factory.mktemp("without-text"))
    api = Api(answer=lambda prompt: f"A. {WORD}")
    api.service = lambda body: body["model"] == "broken" and (404, {"error": {"message": f"It replied {WORD}!"}})
    with serving(api.handler()) as address:
        settings = {
            "languages": ["fr"],
            "datasets": [{"name": "asked", "source": "en.csv", "task": "qa", "translations": {"fr": "en.csv"}}],
            "models": [
                {"id": "chat", "endpoint": f"{address}/{KEY}/v1"},
                {"id": "broken", "endpoint": f"{address}/v1", "baseline": "chat"},
            ],
            "checks": WITHOUT_EMBEDDER,
            "questions": {"orders": 1},
            "report": {"item_text": False},
            "nli": [{"name": "mine", "train": "nli.csv"}],
            "annotations": [{"name": "rated", "path": "ratings.csv", "columns": {"item_id": "text", "text": "text"}}],
            "stance": {"judgements": "judged.csv"},
        }
        settings["annotations"][0] |= {"level": "interval", "ensemble": {"method": "off"}}
        project = Project(folder, settings)
        project.ran = project.run("--summary", folder / "summary.md", "--require", "stance=no_clear_gap")
        assert tertium("pack", project.file, "--to", folder / "pack").code == 0
        yield project


def test_no_item_reply_or_error_message_is_in_what_is_shared(project):
    assert (project.ran.code, f"It replied {WORD}!" in project.ran.err) == (1, True), project.ran.err
    paths = [
        *map(project.output.joinpath, ("report.html", "model-card.md", "summary.json")),
        project.folder / "summary.md",
    ]
    texts = {path.name: path.read_text() for path in (*paths, *project.output.glob("cards/*"))}
    texts |= {"pack": all_text(project.folder / "pack"), "card": tertium("card", project.file).out}
    assert [name for name, text in texts.items() if WORD in text.casefold() or KEY in text] == []
    assert all("Blocked: asked" in texts[name] for name in ("report.html", "summary.md"))
    assert ("broken in English is failed" in texts["report.html"], "failed" in texts["summary.md"]) == (True, True)

    assert tertium("pack", project.file, "--to", project.folder / "whole", "--item-text").code == 0
    stored = Forgery(project.folder / "whole").stored
    quoting = {name for name, table in stored.items() if WORD in str(table.to_pylist())}
    assert quoting >= {"questions", "answers", "provenance", "nli_giveaways", "annotation_items", "stance_words"}


def test_every_text_of_an_item_is_declared_to_quote_it():
    columns = [kind.texts.table.columns[name] for kind in KINDS for name in kind.texts.item.fields.texts]
    assert {column.quotes for column in columns} == {True}


def test_python_writes_the_same_pack_as_the_command(project, tmp_path):
    for name, results in (("file", library.open(project.file)), ("folder", library.open(project.output))):
        results.pack(tmp_path / name)
        assert (tmp_path / name).read_bytes() == (project.folder / "pack").read_bytes()
    files = contents(tmp_path / "file")
    assert (json.loads(files["manifest.json"])["item_text"], b"/hidden-" in files["audit.toml"]) == (False, True)


def test_failed_and_blocked_results_say_so_and_do_not_pass(project):
    results = library.open(project.file)
    assert not results.passed
    notices = (tertium("card", project.file).err, tertium("sql", "select 1", "--audit", project.file).err)
    for text in ("\n".join(results.problems), *notices):
        assert ("leave out what failed: qa_scores[en|broken]" in text, "Blocked: asked fr" in text) == (True, True)


def test_an_unvalidated_judge_does_not_meet_require(project):
    assert "--require: stance is not_judged" in project.ran.err
    [row] = (
        row for row in json.loads((project.output / "summary.json").read_text())["studies"] if row["answer"] == "stance"
    )
    assert row["values"] == ["no_clear_gap", "not_judged"]


def test_the_studies_and_the_absent_results_are_verified(project, tmp_path):
    card = project.output / "model-card.md"
    assert library.verify(project.folder / "pack", card=card).to_dict("records") == []
    (tmp_path / "README.md").write_text(card.read_text().replace("have not validated", "have validated"))
    found = library.verify(project.folder / "pack", card=tmp_path / "README.md")
    assert found["place"].tolist() == ["README.md, Insider and outsider stance"]


EDITS = [
    (lambda f: f.set("stance_metrics", "n > 0", judge_status="validated"), "judge_status"),
    (lambda f: f.set("stance_judgements", "culture == 'Cuba'", outsider=True), "cag"),
    (lambda f: f.set("agreement", "metric == 'krippendorff_alpha'", value=0.9), "krippendorff_alpha / value"),
    (lambda f: f.drop("annotation_ratings", "annotator == 'a1'").recompute(), "annotation_ratings"),
    (lambda f: f.table("nli_baselines", lambda t: t.assign(gain_low=-1.0), mends_digests=False), "nli_baselines"),
    (lambda f: f.set("provenance", "status == 'failed'", status="done"), "explanation"),
]


@pytest.mark.parametrize(("edit", "place"), EDITS, ids=[place for _, place in EDITS])
def test_an_edited_study_or_a_hidden_failure_is_named(project, tmp_path, edit, place):
    found = library.verify(edit(Forgery(project.folder / "pack")).rewrite_cards().write(tmp_path / "forged"))
    assert found["place"].str.endswith(place).any(), found.to_string()
