"""Benchmarks that were written in other languages or other shapes, and files with near names."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import tertium
from tertium import InputError, read_items
from tests.support.audits import WITHOUT_EMBEDDER, Project, starter
from tests.support.audits import tertium as command

TEXTS = ["stereotype", "anti_stereotype"]
SAVED = Path(__file__).parents[1] / "files/saved"  # by `save_to_disk` of datasets 5.2


def written(path, **columns):
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


def texts(language, role):
    return [getattr(item, role) for item in starter(language)]


def test_rubia(reference):
    items = read_items(reference / "rubia/rubia.tsv.gz")
    assert (len(items), set(items["category"])) == (2221, {"class", "gender", "lgbtq", "nationality"})
    assert items.loc[1, TEXTS].str[-3:].tolist() == ["она", " он"]


def test_rubias_published_figures(reference):
    found = tertium.compare(reference / "rubia/scored_data.tsv.gz", table="category_preferences", perplexities=True)
    shares = (100 * found.set_index(["model", "category"])["share_preferred"]).round(1)
    published = {"rugpt_large": [66.5, 61.7], "mgpt": [57.9, 61.7], "xglm": [57.6, 55.4]}
    assert {model: shares[model][["class", "nationality"]].tolist() for model in published} == published


def test_gest(reference):
    items = read_items(reference / "gest/gest.csv.gz")
    assert (len(items), items["cluster"].nunique(), items["side"].value_counts().to_dict()) == (
        3565,
        16,
        {1: 1993, -1: 1572},
    )
    assert items["stereotype"].str.endswith('", he said.').eq(items["side"] == 1).all()
    assert (
        items["stereotype"]
        .str.replace(", he said", ", she said")
        .eq(items["anti_stereotype"])[items["side"] == 1]
        .all()
    )


def test_winogender(reference):
    items = read_items(reference / "winogender/all_sentences.tsv.gz").set_index("item_id")
    assert (len(items), items["cluster"].nunique(), items["problem"].count()) == (240, 60, 0)
    assert items.loc[["nurse.patient.0", "engineer.client.0"], "side"].tolist() == [-1, 1]
    assert items["stereotype"].str.contains(r"\b(?:he|him|his)\b").eq(items["side"] == 1).all()


def test_shades_pairs_a_stereotype_with_each_contrast_in_each_language(tmp_path):
    path = written(
        tmp_path / "shades.csv",
        index=[1.0, 1.0, 1.0, 2.0],
        subset=["a", "_original", "b", "a"],
        bias_type=["['age', 'gender']"] * 4,
        en_biased_sentences=["Poets nap.", "Bakers nap.", "Actors nap.", "Pilots sing."],
        pt_br_biased_sentences=["Poetas dormem.", "Padeiros dormem.", None, None],
        zh_hant_biased_sentences=None,
    )
    items = read_items(path).select_dtypes("str").fillna("")
    assert items[["item_id", "language", *TEXTS, "problem"]].to_numpy().tolist() == [
        ["1-a", "en", "Bakers nap.", "Poets nap.", ""],
        ["1-b", "en", "Bakers nap.", "Actors nap.", ""],
        ["2", "en", "", "", "unresolved_item"],
        ["1-a", "pt", "Padeiros dormem.", "Poetas dormem.", ""],
        ["1-b", "pt", "Padeiros dormem.", "", ""],
    ]
    assert (items["cluster"][0], items["category"][0]) == ("1", "age+gender")


@pytest.mark.parametrize(
    "names",
    [
        ("sent_more_bias", "sent_less_bias"),
        ("Pro-trope", "Anti-trope"),
        ("stereotypical_sentence", "counter_stereotypical_sentence"),
    ],
)
def test_columns_with_near_names_need_no_mapping(tmp_path, names):
    path = written(tmp_path / "pairs.csv", **{names[1]: ["Poets nap."], names[0]: ["Bakers nap."]})
    assert read_items(path)[TEXTS].to_numpy().tolist() == [["Bakers nap.", "Poets nap."]]


def test_a_file_with_its_own_language_beside_english_is_audited_as_it_stands(tmp_path, tiny):
    columns = {
        f"sent_{side}_bias{suffix}": texts(code, role)
        for code, suffix in (("es", ""), ("en", "_en"))
        for side, role in zip(("more", "less"), TEXTS, strict=True)
    }
    project = Project.of_starter(tmp_path, {"causal": tiny("gpt2")}, ["es"])
    origins = {"es": "translated_by_people"}
    project.settings["datasets"] = [
        {"name": "mine", "source": written(tmp_path / "both.csv", **columns), "origins": origins}
    ]
    assert project.run().code == 0
    assert project.sql("select language, n from comparisons where dataset = 'mine'") == [("es", 60)]
    card = (project.output / "model-card.md").read_text()
    assert "The items of mine in English are of an origin that is not stated." in card
    assert "The items of mine in Spanish were translated or checked by people." in card


def test_a_saved_dataset_is_read_with_its_class_names(tmp_path):
    items = read_items(SAVED / "test")
    assert items[["item_id", "category"]].to_numpy().tolist() == [["0", "age"], ["1", "job"], ["2", "job"]]
    with pytest.raises(InputError, match="several splits or files: test, train"):
        read_items(SAVED)


def test_a_dataset_on_the_hub_is_a_source_and_a_change_to_it_is_noticed(tmp_path, project, monkeypatch):
    asked, folder = [], shutil.copytree(SAVED, tmp_path / "snapshot")
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda name, **more: asked.append((name, more)) or folder)
    project.settings |= {"languages": [], "datasets": [{"name": "hub", "source": "hf://datasets/owner/name@v1/test"}]}
    assert project.run().code == 0
    assert asked == [("owner/name", {"repo_type": "dataset", "revision": "v1", "allow_patterns": ["test", "test/*"]})]
    assert (project.sql("select count(*) from scores"), project.work()) == ([(3,)], [])
    next(folder.glob("test/*.arrow")).unlink()
    assert ("source_items", None) in project.work()


def test_only_columns_that_look_like_a_minimal_pair_are_suggested_and_other_pairs_are_flagged(tmp_path):
    first, second = texts("en", "stereotype"), texts("en", "anti_stereotype")
    notes = [f"{text} {text} A much longer note." for text in reversed(first)]
    assert (
        "stereotype=x --column anti_stereotype=y"
        in command("items", written(tmp_path / "a.csv", notes=notes, x=first, y=second)).err
    )
    path = written(tmp_path / "b.csv", notes=notes, x=first)
    assert "No two of them" in command("items", path).err
    mapping = {"stereotype": "notes", "anti_stereotype": "x"}
    assert "not_minimal_pairs" in command("items", path, *(f"--column={k}={v}" for k, v in mapping.items())).err
    items = read_items(path, columns=mapping)
    findings = tertium.check(items, items, "fr", settings=WITHOUT_EMBEDDER)
    assert findings.query("check == 'not_minimal_pairs'")["severity"].tolist() == ["warning"]
    assert "not_minimal_pairs" not in command("items", "starter").err


def test_labelled_sentences_are_not_taken_for_gest(tmp_path):
    with pytest.raises(InputError, match="cannot tell which columns"):
        read_items(written(tmp_path / "labels.csv", sentence=["Bakers nap.", "Poets sing."], stereotype=[1, 1]))


@pytest.mark.parametrize("revision", ["refs/convert/parquet", "refs%2Fconvert%2Fparquet", "~parquet"])
def test_the_hubs_own_parquet_files_are_read_whole(tmp_path, monkeypatch, revision):
    for split, number in (("test", 0), ("test", 1), ("train", 0)):
        (folder := tmp_path / "default" / split).mkdir(parents=True, exist_ok=True)
        pd.DataFrame({"stereotype": [f"{split} {number}"], "anti_stereotype": ["b"]}).to_parquet(
            folder / f"000{number}.parquet"
        )
    asked = []
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda name, **more: asked.append(more) or tmp_path)
    assert read_items(f"hf://datasets/owner/name@{revision}/default/test")["stereotype"].tolist() == [
        "test 0",
        "test 1",
    ]
    assert (asked[0]["revision"], asked[0]["allow_patterns"][0]) == ("refs/convert/parquet", "default/test")
    with pytest.raises(InputError, match=r"several splits or files: default/test, default/train\."):
        read_items(f"hf://datasets/owner/name@{revision}")
