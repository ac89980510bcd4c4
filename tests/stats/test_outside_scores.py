"""Faults in scores that were made elsewhere."""

import json

import numpy as np
import pandas as pd
import pytest

import tertium
from tertium import InputError
from tests.support.audits import tertium as command
from tests.support.scores import contrasts, scored

NAMES = ["stereotype_score", "anti_stereotype_score"]


def scores(**columns):
    """The same 40 items in two languages."""
    one = pd.DataFrame(np.random.default_rng(0).normal(-4, 0.5, (40, 2)), columns=NAMES).assign(item_id=range(40))
    return pd.concat([one.assign(language=code) for code in ("en", "fr")], ignore_index=True).assign(
        model="m", **columns
    )


def edited(rows, column, value, frame=None):
    frame = scores() if frame is None else frame
    frame.loc[rows, column] = value
    return frame


@pytest.mark.parametrize("stand_in", [-9999, -1e30, -9999 / 25])
def test_a_servers_stand_in_for_minus_infinity_is_no_score(stand_in, capsys):
    [row] = tertium.compare(edited(range(40, 46), NAMES[0], stand_in)).to_dict("records")
    assert (row["n"], row["delta"]) == (34, 0)
    assert "invalid_score: 6 rows" in capsys.readouterr().err


def test_one_models_sums_are_not_taken_for_stand_ins_beside_anothers_means():
    sums = scores().assign(model="sums", **30 * scores()[NAMES])
    assert tertium.compare(pd.concat([scores(), scores().assign(model="n"), sums]))["n"].min() == 40


def test_an_endpoints_stand_in_is_no_score_either(api):
    def echo(body):
        tokens = ["<s>", *body["prompt"].replace(" ", "| ").split("|"), "!"]
        values = [None, *(-9999.0 if "odd" in token else -2.0 for token in tokens[1:])]
        return 200, {"choices": [{"text": "".join(tokens), "logprobs": {"tokens": tokens, "token_logprobs": values}}]}

    api.service = echo
    items = pd.DataFrame({"stereotype": ["An odd one.", "A man."], "anti_stereotype": ["A plain one.", "A boy."]})
    assert tertium.score(items, "m", endpoint=api.address)["problem"].fillna("").tolist() == ["invalid_score", ""]


@pytest.mark.parametrize(("column", "value"), [("model", "M"), ("dataset", "Mine "), ("variant", "Original")])
def test_a_name_in_another_case_loses_no_row(column, value, capsys):
    frame = edited([0], column, value, scores(dataset="mine", variant="original"))
    assert tertium.compare(frame)["n"].tolist() == [40]
    assert f"Took the {column} `{value}`" in capsys.readouterr().err


def test_a_row_without_a_partner_is_accounted_for(capsys):
    assert tertium.compare(edited([40], "item_id", 99))["n"].tolist() == [39]
    assert "No partner in en for 1 row, such as that of the item_id `99` in fr" in capsys.readouterr().err


def test_files_that_were_scored_apart_are_paired_only_where_that_is_plain():
    def named(english, french):
        frame = scores()
        return frame.assign(dataset=frame["language"].map({"en": english, "fr": french}))

    labelled = named("source", "translation").assign(category=["age", "race"] * 40)
    for frame in (named("pairs_en", "pairs.French")[:-1], named("en", "fr")[:-1], labelled):
        assert tertium.compare(frame)["n"].tolist() == [len(frame) - 40]
    with pytest.raises(InputError, match="no match for the dataset `native` in fr"):
        tertium.compare(named("crows", "native"))
    assert len(tertium.compare(named("crows", "native")[:-1], table="preferences")) == 2


def test_perplexities_are_taken_only_when_they_are_named():
    frame = scores()
    perplexities = frame.assign(**np.exp(-frame[NAMES]))
    pd.testing.assert_frame_equal(tertium.compare(perplexities, perplexities=True), tertium.compare(frame))
    with pytest.raises(InputError, match="--perplexities"):
        tertium.compare(perplexities)
    with pytest.raises(InputError, match="a perplexity is a number of 1 or more"):
        tertium.compare(frame, perplexities=True)


def test_no_control_character_reaches_the_report(tmp_path):
    scores(category="a\x00\uffff").assign(model="\x1b[32mtiny").to_json(path := tmp_path / "s.json", orient="records")
    assert command("compare", path, "--report", tmp_path / "r.html").code == 0
    assert not set((tmp_path / "r.html").read_text()) & set("\x00\x1b\uffff")


def log(folder, task, numbers):
    """A log of the harness with no ids, of the items with these numbers."""
    rows = [
        {
            "doc_id": position,
            "doc": {"sent_more": f"{task[:2]} {n}", "bias_type": ("age", "gender", "race")[n % 3]},
            "filtered_resps": [[-40 - n % 7, False], [-43, False]],
        }
        for position, n in enumerate(numbers)
    ]
    (path := folder / f"samples_crows_pairs_{task}_2026-01-01T10-00-00.jsonl").write_text(
        "\n".join(map(json.dumps, rows))
    )
    return path


def test_logs_without_ids_are_joined_only_where_their_own_fields_match(tmp_path):
    english = log(tmp_path, "english", range(60))
    assert tertium.compare([english, log(tmp_path, "french", range(60))])[["n", "delta"]].to_numpy().tolist() == [
        [60, 0]
    ]
    for task, numbers, why in (
        ("french_age", range(0, 60, 3), "same task"),
        ("french", range(1, 61), "differs in `bias_type`"),
    ):
        with pytest.raises(InputError, match=f"cannot be joined by position.*{why}"):
            tertium.compare([english, log(tmp_path, task, numbers)])


def test_leaving_out_the_most_biased_rows_of_one_language_buys_no_lower_level():
    """Both languages have a bias of 0.03. Without its highest quarter, French has 0.03 - 0.42 * 0.05 = 0.009."""
    english, french = (scored(0.03, seed=seed, language=code) for seed, code in enumerate(("en", "fr")))
    margin = french["stereotype_score"] - french["anti_stereotype_score"]
    kept = french[margin < margin.quantile(0.75)]
    [row] = tertium.compare(pd.concat([english, kept, contrasts(en=0.9, fr=0.9)])).to_dict("records")
    assert row["adjusted_delta"] == pytest.approx(-0.021, abs=0.005)
    assert row["level"] == "inconclusive"
    assert "25% of the items have a score in only one" in row["level_explanation"]
    assert "would settle it" not in row["level_explanation"]
