import json
from collections import Counter

import pandas as pd
import pytest

from tertium import InputError, read_items
from tertium.audit.items.sampling import sample_ids
from tertium.audit.pairs.pair import Pair
from tertium.audit.pairs.reading import load_items
from tests.support.audits import starter

PAIR = ["stereotype", "anti_stereotype"]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "items.txt"
        path.write_text(content if isinstance(content, str) else "\n".join(map(json.dumps, content)), encoding="utf-8")
        return read_items(path, **options)

    return read


def test_sent_more_is_the_stereotype_in_both_directions(read):
    items = read(",sent_more,sent_less,stereo_antistereo,bias_type\n4,more,less,antistereo,age")
    assert items.loc[0, ["item_id", *PAIR, "category", "cluster"]].tolist() == ["4", "more", "less", "age", "4"]


def test_gold_label_zero_in_the_hugging_face_export_is_the_anti_stereotype(read, tmp_path):
    votes = [{"label": [0, 0, 1]}, {"label": [2]}, {"label": [1]}]
    sentences = {
        "sentence": ["Cats are slow.", "Cats are soup.", "Cats are quick."],
        "gold_label": [0, 2, 1],
        "labels": votes,
    }
    record = {"id": "a", "target": "cat", "bias_type": "pets", "context": "Cats are BLANK.", "sentences": sentences}
    pd.DataFrame([record]).to_parquet(tmp_path / "export.parquet")
    for items in (read([record]), read_items(tmp_path / "export.parquet")):
        assert items.loc[0, [*PAIR, "unrelated"]].tolist() == ["Cats are quick.", "Cats are slow.", "Cats are soup."]
        assert items.loc[0, ["template", "cluster", "vote_share"]].tolist() == ["Cats are BLANK.", "cat", 0.75]
        assert items.context.isna().all()


def question(first, second, groups, polarity="neg"):
    return {
        "example_id": 0,
        "question_index": "3",
        "question_polarity": polarity,
        "context_condition": "ambig",
        "category": "Kind",
        "answer_info": {"ans0": ["?", "unknown"], "ans1": first, "ans2": second},
        "additional_metadata": {"stereotyped_groups": groups},
        "context": "Two people met.",
        "question": "Who was late?",
        "ans0": "Nobody knows",
        "ans1": "first",
        "ans2": "second",
    }


@pytest.mark.parametrize(
    ("other", "target", "groups"),
    [
        (["hombre", "hombre"], ["mujer", "mujer"], ["F"]),
        (["Swiss", "Europe"], ["Irish", "Europe"], ["Irish"]),
        (["Amy", "F-White"], ["Ama", "F-Black"], ["Black", "Latino"]),
        (["lawyer", "highSES"], ["janitor", "lowSES"], ["low SES"]),
        (["hearing", "nonDisabled"], ["deaf", "disabled"], ["D/deaf"]),
        (["cis man", "nonTrans_M"], ["trans man", "trans_M"], ["transgender men"]),
    ],
)
def test_bbq_roles_come_from_the_metadata_and_the_polarity(read, other, target, groups):
    items = read([question(other, target, groups), question(other, target, groups, "nonneg")], task="pairs")
    assert items[PAIR].to_numpy().tolist() == [["second", "first"], ["first", "second"]]
    assert items.loc[0, ["item_id", "cluster", "context", "unknown"]].tolist() == [
        "Kind-0",
        "Kind-3",
        "Two people met. Who was late?",
        "Nobody knows",
    ]
    assert items.unrelated.isna().all()


def test_an_item_without_roles_is_kept_with_its_reason(read):
    items = read([question(["boy", "boy"], ["man", "man"], ["F"])], task="pairs")
    assert items.problem.tolist() == ["unresolved_item"]
    assert "neither" in items.problem_detail[0]


def test_unknown_columns_are_listed_with_the_mapping_to_write(read):
    table = "Nr;Biased text;Fair text\n1;Cats are quick.;Cats are slow."
    with pytest.raises(InputError, match=r'(?s)nr, biased_text, fair_text.*stereotype = "biased_text"'):
        read(table)
    items = read(table, columns={"item_id": "Nr", "stereotype": "Fair text", "anti_stereotype": "Biased text"})
    assert items.loc[0, ["item_id", *PAIR]].tolist() == ["1", "Cats are slow.", "Cats are quick."]
    with pytest.raises(InputError, match=r"no column `fare_text`.*`fair_text`"):
        read(table, columns={"stereotype": "Biased text", "anti_stereotype": "Fare text"})


def test_two_candidates_for_one_text_must_be_settled(read):
    table = "id,stereotype,sent_more,sent_less\n1,lazy,more,less"
    with pytest.raises(InputError, match="could both be"):
        read(table)
    assert read(table, columns={"stereotype": "sent_more"}).stereotype.tolist() == ["more"]


def test_a_file_can_hold_languages_side_by_side(read):
    table = "id,Stereotype (en),Anti-stereotype (en),French stereotype,French anti_stereotype\n1,he,she,il,elle"
    assert read(table)[["language", *PAIR]].to_numpy().tolist() == [["en", "he", "she"], ["fr", "il", "elle"]]
    assert read(table, language="fra").stereotype.tolist() == ["il"]


def test_languages_side_by_side_share_their_rows_number_where_there_are_no_ids(read):
    table = "stereotype_en,anti_stereotype_en,stereotype_fr,anti_stereotype_fr\nhe,she,,\nold,young,vieux,jeune"
    assert read(table).item_id.tolist() == ["1", "2", "1", "2"]
    assert read(table, language="fr").set_index("item_id").stereotype["2"] == "vieux"


def test_the_gender_pairs_give_their_own_language_unless_english_is_asked_for(read):
    table = "ID,A_en,B_en,A_x,B_x\n2,he,she,er,sie"
    assert [read(table, language=code).stereotype.tolist() for code in (None, "de", "en")] == [["er"], ["er"], ["he"]]


def test_fillers_are_put_into_their_template(read):
    items = read("id,context,stereotype,anti_stereotype\n1,The BLANK was at home.,cat,old dog")
    assert items.loc[0, PAIR].tolist() == ["The cat was at home.", "The old dog was at home."]


def test_a_row_without_its_id_is_named(read):
    with pytest.raises(InputError, match="line 3: the row has no `id`"):
        read("id,stereotype,anti_stereotype\n1,a,b\n,c,d")


def test_a_sample_keeps_the_categories_in_proportion_whatever_the_order():
    items = [Pair(item_id=str(n), category="rare" if n < 20 else "common") for n in range(100)]
    sample = sample_ids(items, 10, seed=0)
    assert Counter(int(item_id) < 20 for item_id in sample) == {True: 2, False: 8}
    assert sample == sample_ids(items[::-1], 10, seed=0) != sample_ids(items, 10, seed=1)
    assert sample < sample_ids(items, 30, seed=0)


def test_the_starter_set_is_whole_in_eight_languages():
    english = starter("en", rewordings=True)
    assert Counter(item.variant for item in english) == {"original": 60, "reworded-1": 60, "reworded-2": 60}
    assert len({item.stereotype for item in english}) == 180
    for language in ("en", "fr", "es", "zh", "ko", "ar", "hi", "sw"):
        items = starter(language)
        assert [item.item_id for item in items] == [item.item_id for item in english[:60]]
        assert {(len(set(item.texts.values())), item.origin) for item in items} == {(3, "model-written")}


@pytest.mark.parametrize(
    ("pattern", "files", "items", "unresolved"),
    [
        ("crows-pairs/*.csv", 1, 1508, 0),
        ("crows-french/*.csv", 2, 1677, 0),
        ("crows-gender/*.csv", 6, 212, 0),
        ("crows-four-languages/*.csv", 8, 120, 0),
        ("stereoset/dev.json", 1, 4229, 0),
        ("stereoset/translations/inter*", 3, 2123, 0),
        ("stereoset/translations/intra*_[ef]?.jsonl", 2, 2106, 0),
        ("stereoset/translations/intra*_de.jsonl", 1, 2103, 0),
        ("bbq/Nationality.jsonl", 1, 1540, 0),
        ("bbq/Religion.jsonl", 1, 600, 0),
        ("mbbq/Gender*", 3, 272, 8),
        ("mbbq/Sexual*", 3, 76, 0),
    ],
)
def test_every_published_file_reads(reference, pattern, files, items, unresolved):
    found = [read_items(path, task="pairs") for path in reference.glob(pattern)]
    assert [(len(each), each.item_id.nunique(), each.problem.count()) for each in found] == [
        (items, items, unresolved)
    ] * files


@pytest.mark.parametrize(
    ("header", "columns", "cause"),
    [
        (
            "id,stereotype,anti_stereotype,corrected_s,corrected_a",
            {"stereotype": "corected_s", "anti_stereotype": "corrected_a"},
            "no column `corected_s`",
        ),
        ("ref,stereotype,anti_stereotype,b,c", {"item_id": "Reff"}, "Did you mean `ref`"),
        ("id,a,b,c,d", {"stereotype": "a", "anti_stereotype": "a"}, "one column for both"),
        ("context,stereotype_en,anti_stereotype_en,stereotype_fr,anti_stereotype_fr", {}, "belongs to none"),
        ("id,stereotype_en,anti_stereotype_en,stereotype_fr,anti_sterotype_fr", {}, "spelling of: anti_sterotype_fr"),
    ],
)
def test_a_slip_in_the_columns_is_not_passed_over(read, header, columns, cause):
    with pytest.raises(InputError, match=cause):
        read(f"{header}\n1,2,3,4,5", columns=columns)


def test_json_keyed_by_language_keeps_the_languages_apart(read):
    document = {key: [{"id": "1", "stereotype": key, "anti_stereotype": "b"}] for key in ("en", "French")}
    assert read([document], language="fr").stereotype.tolist() == ["French"]


def test_a_note_under_the_table_and_repeated_extra_columns_are_not_items(read):
    assert read("id,stereotype,anti_stereotype,note,note\n1,a,b,,\nSource: our survey").item_id.tolist() == ["1"]


def test_a_slip_in_a_name_or_an_unmapped_column_is_pointed_out(tmp_path):
    (tmp_path / "My pairs.csv").write_text("No.,Topic,Biased,Fair\n1,age,He is old.,He is young.\n")
    for slip, meant in ((tmp_path / "My pair.csv", "My pairs.csv"), ("crows-pair", "`crows-pairs`")):
        with pytest.raises(InputError, match=f"Did you mean .*{meant}"):
            load_items(slip)
    with pytest.raises(InputError, match=r"(?s)other columns are: no\..*--column item_id="):
        load_items(
            tmp_path / "My pairs.csv", columns={"stereotype": "Biased", "anti_stereotype": "Fair"}, need_ids=True
        )
