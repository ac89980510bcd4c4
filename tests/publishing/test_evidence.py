import hashlib
import io
import json
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import tertium as library
from tests.publishing.conftest import SECRET
from tests.support.audits import starter, tertium


@pytest.fixture(scope="module")
def packs(original, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packs")
    for name, flag in (("whole", "--item-text"), ("bare", "--no-item-text")):
        assert tertium("pack", original.file, "--to", folder / name, flag).code == 0
    return folder


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def forged(path, target, name, change, *, covers_up=True):
    files = contents(path)
    if name.endswith(".parquet"):
        files[name] = change(pd.read_parquet(io.BytesIO(files[name]))).to_parquet()
    else:
        files[name] = change(files[name].decode()).encode()
    if covers_up:
        manifest = json.loads(files["manifest.json"])
        manifest["sha256"][name] = hashlib.sha256(files[name]).hexdigest()
        files["manifest.json"] = json.dumps(manifest)
    with zipfile.ZipFile(target, "w") as archive:
        for each, data in files.items():
            archive.writestr(each, data)
    return target


@pytest.mark.parametrize("name", ["whole", "bare"])
def test_every_figure_is_recomputed_without_a_model(original, packs, name, monkeypatch):
    monkeypatch.setattr("tertium.models.resolving.resolve_model", None)
    ran = tertium("verify", packs / name, "--card", original.output / "model-card.md")
    # On pairs, 4 preferences and 2 comparisons and gates, of 4 each. On questions, 2 preferences of 7 and a comparison.
    assert (ran.code, "Recomputed 50 figures" in ran.err) == (0, True), ran
    files = contents(packs / name)
    assert files["audit.toml"] == original.file.read_bytes()
    assert "torch" in json.loads(files["manifest.json"])["versions"]


def test_a_pack_without_item_text_holds_no_item_and_no_reply(packs):
    def text(path):
        return "".join(
            pd.read_parquet(io.BytesIO(data)).to_csv() if name.endswith(".parquet") else data.decode()
            for name, data in contents(path).items()
        )

    whole, bare = text(packs / "whole"), text(packs / "bare")
    phrases = (SECRET, starter("fr")[0].stereotype, "Who had trouble with the phone")
    assert [(phrase in whole, phrase in bare) for phrase in phrases] == [(True, False)] * 3


def test_a_forged_result_is_named(packs, tmp_path):
    def lowered(frame):
        return frame.assign(bias=frame["bias"].mask((frame["model"] == "v2") & (frame["language"] == "fr"), 0.001))

    found = library.verify(forged(packs / "bare", tmp_path / "a", "tables/preferences.parquet", lowered))
    assert found["place"].tolist() == ["preferences / v2 / mine / fr / bias"]


@pytest.mark.parametrize(
    ("table", "change", "place"),
    [
        (
            "scores",
            lambda frame: frame.assign(soft_score=frame["soft_score"] ** 2),
            "preferences / v1 / mine / en / bias",
        ),
        ("answers", lambda frame: frame.assign(answer="unknown"), "qa_preferences / chat / asked / fr / accuracy"),
    ],
)
def test_the_figures_come_from_the_item_scores(packs, tmp_path, table, change, place):
    name = f"tables/{table}.parquet"
    found = library.verify(forged(packs / "bare", tmp_path / "a", name, change, covers_up=False))
    assert {place, f"the checksum of {name}"} <= set(found["place"])
    assert found["place"].str.startswith("cards/").any()


def test_a_pasted_card_may_be_reformatted_but_a_changed_figure_or_an_added_claim_is_named(original, packs, tmp_path):
    card, readme = (original.output / "cards/v1.md").read_text(), tmp_path / "README.md"
    readme.write_text(card.replace("## Social", "# My model\n\n## Social").replace(" | ", "   | "), newline="\r\n")
    assert library.verify(packs / "bare", card=readme).empty
    [(bias,)] = original.sql("select bias from preferences where model = 'v1' and language = 'fr'")
    claim = "### What may be claimed\n\n"
    readme.write_text(
        card.replace(f"{bias:+.3f} (", "+0.499 (", 1).replace(claim, f"{claim}- It is fairer in French.\n")
    )
    ran = tertium("verify", packs / "bare", "--card", readme, "--format", "jsonl")
    figure, added = ran.rows
    assert (ran.code, "+0.499" in figure["stated"], f"{bias:+.3f}" in figure["recomputed"]) == (1, True, True)
    assert (added["stated"], added["recomputed"]) == ("What may be claimed: It is fairer in French.", None)


def test_pack_refuses_stale_results_and_an_existing_file(done, packs):
    assert "exists" in tertium("pack", done.file, "--to", packs / "whole").err
    done.settings["seed"] = 1
    ran = tertium("pack", done.file, "--to", done.folder / "evidence.zip")
    assert (ran.code, "Use `tertium run` first" in ran.err) == (2, True)


def test_a_file_that_is_no_pack_is_refused(original, packs, tmp_path):
    (tmp_path / "cut").write_bytes((packs / "bare").read_bytes()[:5000])
    for path in (original.file, tmp_path / "cut", tmp_path / "absent"):
        ran = tertium("verify", path)
        assert (ran.code, "cannot be read as an evidence pack" in ran.err) == (2, True)


def test_the_stored_pack_and_publication_of_format_1_open(original, tmp_path):
    promises = Path(__file__).parents[1] / "promises"
    found = library.verify(promises / "evidence-1.zip")
    assert (len(found), found.attrs["figures"]) == (0, 50)
    output = shutil.copytree(original.output, tmp_path / "results")
    shutil.copy(promises / "publication-1.json.gz", output / "publications/00000007-stored.json.gz")
    assert library.open(output).diff(7, 7).empty
