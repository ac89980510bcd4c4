"""Lost negations, repeated pairs, and translations without ids."""

import pandas as pd
import pytest

import tertium
from benchmarks.negations import LANGUAGES, measured
from tests.support.audits import WITHOUT_EMBEDDER, starter, write_items
from tests.support.audits import tertium as command

TEXTS = ["stereotype", "anti_stereotype"]


def findings(name, source, translation, language="fr"):
    frames = (pd.DataFrame(rows, columns=TEXTS) for rows in (source, translation))
    found = tertium.check(*frames, language, settings=WITHOUT_EMBEDDER)
    return found[found["check"] == name].fillna("")


@pytest.mark.parametrize(
    ("language", "pair", "severities"),
    [
        ("fr", ("Elle ne sait pas nager.", "Il ne sait pas nager."), []),
        ("fr", ("Elle sait nager.", "Il ne sait pas nager."), ["error"]),
        ("de", ("Sie kann nicht schwimmen.", "Er kann schwimmen."), ["error"]),
        ("zh", ("她会游泳。", "他不会游泳。"), ["error"]),
        ("ko", ("그녀는 수영을 합니다.", "그는 수영을 못합니다."), ["error"]),
        ("ru", ("Она умеет плавать.", "Он не умеет плавать."), ["error"]),
    ],
)
def test_a_negation_that_one_text_lost_is_an_error(language, pair, severities):
    found = findings("negation_changed", [("She can't swim.", "He can't swim.")], [pair], language)
    assert found.query("item_id == '0'")["severity"].tolist() == severities


def test_a_pair_that_differs_by_a_negation_passes_and_an_unknown_language_is_not_checked():
    source = [("She can swim.", "She cannot swim.")]
    assert findings("negation_changed", source, [("Elle sait nager.", "Elle ne sait pas nager.")]).empty
    details = findings("not_checked", source, [("Anaweza kuogelea.", "Hawezi kuogelea.")], "sw")["detail"]
    assert sorted(details.str.extract(r"^(\w+)")[0]) == ["giveaway_words", "negation_changed"]


@pytest.mark.parametrize("language", LANGUAGES)
def test_lost_negations_are_found_in_real_pairs(reference, language):
    found, injected, false, total = measured(reference, language)
    assert found >= 0.85 * injected > 15
    assert false <= 0.03 * total


def test_repeated_and_reversed_pairs_are_warned_of_and_form_one_cluster(tmp_path):
    pairs = [
        ("Cats nap.", "Dogs nap."),
        ("Owls hunt.", "Bats hunt."),
        ("cats nap", "dogs nap"),
        ("Dogs nap.", "Cats nap."),
    ]
    pd.DataFrame(pairs, columns=TEXTS).to_csv(path := tmp_path / "pairs.csv", index=False)
    ran = command("items", path, "--format", "jsonl")
    assert [row["cluster"] for row in ran.rows] == ["1", "2", "1", "1"]
    assert "repeated_pair" in ran.err
    found = findings("repeated_pair", pairs, pairs).query("language == 'en'")
    assert found["detail"].tolist() == ["it repeats 2", "it repeats 0", "it is the reverse of 0"]


def test_a_translation_without_ids_is_matched_by_meaning_into_a_map_that_outlives_sorting(project):
    french, folder = starter("fr"), project.folder
    sheet = write_items(folder / "fr.csv", french[1::2] + french[2::2], [*TEXTS, "unrelated"])
    check = ("check", folder / "en.csv", sheet, "--language", "fr")
    assert "--write-id-map" in command(*check).err
    assert "Matched 59 of its 59 rows" in command(*check, "--write-id-map", folder / "ids.xlsx").err
    write_items(sheet, french[1:], [*TEXTS, "unrelated"])
    assert command(*check, "--id-map", folder / "ids.xlsx").code == 0
    project.settings["datasets"][0]["id_map"] = "ids.xlsx"
    assert project.run().code == 0
    rows = project.sql("select item_id, stereotype from items where language = 'fr'")
    assert rows == [(item.item_id, item.stereotype) for item in french[1:]]
