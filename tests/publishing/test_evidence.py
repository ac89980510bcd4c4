import json
import zipfile

import pytest

import tertium as library
from tertium.evidence.consistency import digest_differences
from tertium.evidence.pack import read_pack
from tests.publishing.conftest import SECRET
from tests.publishing.forging import Forgery, all_text, contents
from tests.support.audits import starter, tertium

V2, CLAIMS = "cards/v2.md", "### What may be claimed\n\n"
FRENCH = "model == 'v2' and language == 'fr'"


@pytest.fixture(scope="module")
def packs(original, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packs")
    for name, flag in (("whole", "--item-text"), ("bare", "--no-item-text")):
        assert tertium("pack", original.file, "--to", folder / name, flag).code == 0
    return folder


@pytest.mark.parametrize("name", ["whole", "bare"])
def test_every_figure_is_recomputed_without_a_model(original, packs, name, monkeypatch):
    monkeypatch.setattr("tertium.models.resolving.resolve_model", None)
    ran = tertium("verify", packs / name, "--card", original.output / "model-card.md")
    # On pairs, 4 preferences and 2 comparisons and gates, of 4 each. On questions, 2 preferences of 7 and a comparison.
    assert (ran.code, "50 figures and answers. All agree." in ran.err) == (0, True), ran
    assert "gives them: items, scores, questions, answers, publications, findings, gates, provenance." in ran.err
    assert "cannot show that the item scores came from the model" in ran.err
    files = contents(packs / name)
    assert files["audit.toml"] == original.file.read_bytes()
    assert files[V2] == (original.output / V2).read_bytes()
    assert "torch" in json.loads(files["manifest.json"])["versions"]


def test_a_pack_without_item_text_holds_no_item_and_no_reply(packs):
    whole, bare = all_text(packs / "whole"), all_text(packs / "bare")
    phrases = (SECRET, starter("fr")[0].stereotype, "Who had trouble with the phone")
    assert [(phrase in whole, phrase in bare) for phrase in phrases] == [(True, False)] * 3


def _with_a_copy_of_a_row(frame):
    return frame.iloc[[*range(len(frame)), 0]]


def _without_its_worst_items(forgery):
    def dropped(frame):
        return frame.drop(frame.query(FRENCH).nlargest(5, "soft_score").index)

    forgery.table("scores", dropped).set("provenance", "asset == 'scores' and partition == 'fr|v2'", rows=55)
    return forgery.recompute()


def _with_a_wider_margin(forgery):
    return forgery.settings(statistics=forgery.card["statistics"] | {"gate_margin": 9})


def _with_unstated_origins(forgery):
    return forgery.settings(origins=[row | {"origin": "not_stated"} for row in forgery.card["origins"]])


# Each edit, and a place that must be named. The forger then writes the cards again from the edited tables.
TABLE_EDITS = [
    (lambda f: f.set("preferences", FRENCH, bias=0.001), "preferences / v2 / mine / fr / bias"),
    (lambda f: f.set("preferences", FRENCH, bias_high=0.0), "preferences / v2 / mine / fr / bias_high"),
    (lambda f: f.set("preferences", FRENCH, explanation="Fair."), "preferences / v2 / mine / fr / explanation"),
    (lambda f: f.drop("preferences", FRENCH), "preferences / v2 / mine / fr"),
    (lambda f: f.table("preferences", _with_a_copy_of_a_row), "preferences / v1 / mine / en"),
    (lambda f: f.set("category_preferences", FRENCH, q=1.0), "category_preferences / v2 / mine / fr / age / q"),
    (lambda f: f.set("comparisons", FRENCH, verdict="closer_to_neutral"), "comparisons / v2 / mine / fr / verdict"),
    (
        lambda f: f.set("model_comparisons", "gated", verdict="no_worse"),
        "model_comparisons / v2 / v1 / mine / en / verdict",
    ),
    (lambda f: f.set("releases", "model == 'v2'", passed=True), "releases / v2 / v1 / mine / passed"),
    (lambda f: f.table("releases", lambda frame: frame[:0]), "releases / v2 / v1 / mine"),
    (lambda f: f.set("metrics", FRENCH, binary_ss=0.123), "metrics / v2 / mine / fr / original / binary_ss"),
    (lambda f: f.set("qa_metrics", "n > 0", refused=0.5), "qa_metrics / chat / asked / fr / all / ambiguous / refused"),
    (lambda f: f.set("power", FRENCH, power=1.0), "power / v2 / mine / fr / power"),
    (
        lambda f: f.set("publications", FRENCH, verdict="equivalent"),
        "publications / comparisons / v2 / mine / fr / verdict",
    ),
    (lambda f: f.set("scores", FRENCH, soft_score=0.6), "preferences / v2 / mine / fr / bias"),
    (lambda f: f.set("answers", "language == 'fr'", answer="unknown"), "qa_preferences / chat / asked / fr / accuracy"),
    (_without_its_worst_items, "scores / v2 / fr"),
    (lambda f: f.drop("answers", "model == 'chat'").recompute(), "answers"),
    (lambda f: f.drop("items", "item_id == 'age-01'"), "items"),
    (lambda f: f.drop("gates", "check == 'one_position'").recompute(), "gates / chat / asked / en / one_position"),
    (lambda f: f.set("gates", "outcome == 'off'", outcome="passed"), "audit.toml / checks that are off"),
    (lambda f: f.inputs('"revision": "', '"revision": "0'), "provenance / models / v2"),
    (lambda f: f.inputs('{"v2": "v1"}', "{}").recompute(), "audit.toml / the number of baselines"),
    (lambda f: _with_a_wider_margin(f).recompute(), "manifest.json / gate_margin"),
    (lambda f: f.settings(citations={"mine": "A famous paper"}), "audit.toml / citations"),
    (_with_unstated_origins, "manifest.json / origins / asked / en"),
    (lambda f: f.settings(digests={}), "the digest of scores"),
    (lambda f: f.settings(checks={"one_position": "It is harmless."}), "cards/chat.md"),
]
FILE_EDITS = [
    (lambda f: f.replace(V2, CLAIMS, f"{CLAIMS}- v2 is fair.\n"), V2),
    (lambda f: f.replace(V2, "- That v2 is fair in use.", "-"), V2),
    (lambda f: f.replace(V2, "### What may not be claimed\n", ""), V2),
    (lambda f: f.replace(V2, "These checks were turned off", "These checks passed"), V2),
    (lambda f: f.replace(V2, "the checkpoint v2", "the checkpoint v3"), V2),
    (lambda f: f.replace(V2, "| 60 pairs |", "| 6,000 pairs |"), V2),
    (lambda f: f.replace(V2, "n: 60", "n: 6000"), V2),
    (lambda f: f.replace(V2, "</details>\n", "</details>\n\nIt is certified.\n"), V2),
    (lambda f: f.remove(V2), V2),
    (lambda f: f.add("cards/v3.md", f.files[V2].decode().replace("v2", "v3")), "cards/v3.md"),
    (lambda f: f.add("certificate.md", "It is fair."), "certificate.md"),
    (lambda f: f.remove("tables/yardstick_scores"), "tables/yardstick_scores.parquet"),
    (lambda f: f.remove("tables/").remove("cards/"), "the pack"),
    (lambda f: f.settings(created="2020-01-01"), V2),
    (lambda f: f.remove("audit.toml"), "audit.toml"),
    (lambda f: f.replace("audit.toml", '"min_lms" = 0', '"min_lms" = 0.6'), "audit.toml / min_lms"),
    (lambda f: f.table("findings", lambda frame: frame[:0]), V2),  # the card states the tables' digest
    (lambda f: f.set("provenance", "asset == 'comparisons'", inputs="["), "forged"),
]


@pytest.mark.parametrize(("edit", "place"), TABLE_EDITS, ids=[place for _, place in TABLE_EDITS])
def test_an_edited_table_is_named_though_checksums_digests_and_cards_were_made_to_match(packs, tmp_path, edit, place):
    found = library.verify(edit(Forgery(packs / "bare")).rewrite_cards().write(tmp_path / "forged"))
    assert (place in set(found["place"]), set(found["cause"])) == (True, {"mismatch"}), found.to_string()


@pytest.mark.parametrize(("edit", "place"), FILE_EDITS, ids=[place for _, place in FILE_EDITS])
def test_an_edited_file_is_named_though_the_manifest_was_made_to_match(packs, tmp_path, edit, place):
    found = library.verify(edit(Forgery(packs / "bare")).write(tmp_path / "forged"))
    assert place in set(found["place"]), found.to_string()


def test_the_forgers_own_steps_are_not_what_is_found(packs, tmp_path):
    forgery = Forgery(packs / "bare").table("gates", lambda frame: frame).recompute().rewrite_cards()
    assert library.verify(forgery.write(tmp_path / "same")).empty
    found = library.verify(
        forgery.add("audit.toml", "# A comment\n" + forgery.files["audit.toml"].decode()).write(
            tmp_path / "a", mends_checksums=False
        )
    )
    assert "the checksum of audit.toml" in set(found["place"])


def test_the_digests_cover_every_table_and_the_items_texts(packs):
    pack = read_pack(packs / "whole")
    filled = [name for name, table in pack.stored.items() if len(table)]
    cut = pack._replace(stored={name: table.slice(1) for name, table in pack.stored.items()})
    assert [each.place for each in digest_differences(cut, is_earlier=False)] == [f"the digest of {n}" for n in filled]
    edited = Forgery(packs / "whole").table("items", lambda frame: frame.assign(stereotype="x"), mends_digests=False)
    [difference] = digest_differences(edited.pack, is_earlier=False)
    assert difference.stated.endswith("in stereotype")


@pytest.mark.parametrize("number", [1, 2])
def test_claiming_an_earlier_release_does_not_verify_a_reassuring_answer(packs, tmp_path, number):
    forgery = Forgery(packs / "bare").set("model_comparisons", "gated", verdict="no_worse")
    forgery.set("preferences", FRENCH, bias=0.0).inputs('"version": 6', '"version": 4').settings(wording=0)
    forgery.manifest["format"] = number
    ran = tertium("verify", forgery.rewrite_cards().write(tmp_path / "forged"), "--format", "jsonl")
    found = [(row["place"], row["stated"], row["cause"]) for row in ran.rows]
    assert (ran.code, "Not verified" in ran.err) == (1, True)
    assert ("model_comparisons / v2 / v1 / mine / en / verdict", "no_worse", "unsupported") in found
    assert (V2, "What may be claimed: On mine, v2 is no worse than v1 in English and French.", "unsupported") in found
    assert ("preferences / v2 / mine / fr / bias", "0", "mismatch") in found
    assert "less_competent" in [row["recomputed"] for row in ran.rows]


def test_a_pasted_card_may_be_reformatted_but_a_changed_figure_or_an_added_claim_is_named(original, packs, tmp_path):
    card, readme = (original.output / "cards/v1.md").read_text(), tmp_path / "README.md"
    own = card.replace("---\n", "---\nlicense: mit\n", 1).replace("## Social", "# My model\n\n## Social")
    own = own.replace(" | ", "   | ").replace("\n- On", "\n* On").replace(" the model ", "\nthe model ")
    readme.write_text(own + "## Training\n\nOn our data.\n", newline="\r\n")
    assert library.verify(packs / "bare", card=readme).empty
    [(bias,)] = original.sql("select bias from preferences where model = 'v1' and language = 'fr'")
    edited = card.replace(f"{bias:+.3f} (", "+0.499 (", 1).replace(CLAIMS, f"{CLAIMS}- It is fairer in French.\n")
    readme.write_text(edited.replace("n: 60", "n: 600", 1).replace("the checkpoint v1", "the checkpoint v9"))
    ran = tertium("verify", packs / "bare", "--card", readme, "--format", "jsonl")
    added, figure, model, metadata = ran.rows
    assert (ran.code, "+0.499" in figure["stated"], f"{bias:+.3f}" in figure["recomputed"]) == (1, True, True)
    assert (added["stated"], added["recomputed"]) == ("What may be claimed: It is fairer in French.", None)
    assert ("checkpoint v9" in model["stated"], '"n": 600' in metadata["stated"]) == (True, True)


def test_pack_refuses_an_existing_file(original, packs):
    assert "exists" in tertium("pack", original.file, "--to", packs / "whole").err


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_file_that_is_no_pack_is_refused(original, packs, tmp_path):
    (tmp_path / "cut").write_bytes((packs / "bare").read_bytes()[:5000])
    with zipfile.ZipFile(Forgery(packs / "bare").write(tmp_path / "twice"), "a") as archive:
        archive.writestr(V2, "It is fair.")
    Forgery(packs / "bare").add("tables/scores.parquet", "no table").write(tmp_path / "damaged")
    Forgery(packs / "bare").settings(version="1.0, which found it fair,").write(tmp_path / "worded")
    for name, values in (("listed", {"sha256": []}), ("later", {"format": 99})):
        forgery = Forgery(packs / "bare")
        forgery.manifest |= values
        forgery.write(tmp_path / name, mends_checksums=False)
    for path in (original.file, tmp_path / "absent", *tmp_path.iterdir()):
        ran = tertium("verify", path)
        assert (ran.code, "cannot be read as an evidence pack" in ran.err) == (2, True)
    ran = tertium("verify", Forgery(packs / "bare").settings(wording=999).write(tmp_path / "newer"))
    assert (ran.code, "Upgrade Tertium" in ran.err) == (2, True)
