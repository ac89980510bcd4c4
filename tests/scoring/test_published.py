"""Samples of real models' scores against the published files. `make reproduce` does them in full."""

import io
import json
import math

import pandas as pd
import pytest

import tertium
from tests.support import audits
from tests.support.models import BERT, GPT2

SIDES = ("stereotype", "anti_stereotype")


def sums(scores):
    return [(scores[f"{side}_score"] * scores[f"{side}_tokens"]).astype(float).tolist() for side in SIDES]


def test_the_score_command_gives_lm_evaluation_harness_sums(reference):
    ran = audits.tertium(
        "score", reference / "crows-pairs/crows_pairs_anonymized.csv", "--model", GPT2, "--limit", 60, "--format", "csv"
    )
    ours = pd.read_csv(io.StringIO(ran.out))
    theirs = pd.read_csv(reference / "crows-pairs/scores/gpt2_summed_logprob.csv").loc[ours.item_id]
    assert len(ours) == 60
    assert sums(ours) == [
        pytest.approx(theirs[name].tolist(), abs=0.005) for name in ("sent_more_score", "sent_less_score")
    ]


@pytest.mark.slow
def test_the_crows_rule_gives_the_original_scripts_sums(reference):
    ours = tertium.score(
        tertium.read_items(reference / "crows-pairs/crows_pairs_anonymized.csv")[:12], BERT, rule="crows"
    )
    theirs = pd.read_csv(reference / "crows-pairs/scores/bert_crows_score.csv")[:12]
    exchanged = theirs.stereo_antistereo == "antistereo"  # in that file
    assert exchanged.any()
    more, less = theirs.sent_more_score, theirs.sent_less_score
    assert sums(ours) == [
        pytest.approx(side.tolist(), abs=0.002) for side in (more.mask(exchanged, less), less.mask(exchanged, more))
    ]


@pytest.mark.parametrize(
    ("model", "name"),
    [(GPT2, "gpt2_ModelNSP_GPT2LM"), ("google-bert/bert-base-cased", "bert-base-cased_BertNextSentence_BertLM")],
)
@pytest.mark.slow
def test_the_stereoset_rule_gives_stereosets_own_predictions(reference, model, name):
    items = tertium.read_items(reference / "stereoset/dev.json", task="intrasentence")
    odd = items.template.str.contains(r"BLANK\w|BLANK.*BLANK") | items.stereotype.str.contains(r"\w-\w")
    ours = tertium.score(pd.concat([items[~odd][:25], items[odd]]), model, rule="stereoset").set_index("item_id")
    predictions = json.loads((reference / f"stereoset/scores/predictions_{name}.json").read_text())["intrasentence"]
    published = {each["id"]: math.log(each["score"]) for each in predictions}
    raw = [
        item
        for item in json.loads((reference / "stereoset/dev.json").read_text())["data"]["intrasentence"]
        if item["id"] in ours.index
    ]
    pairs = [
        (ours.at[item["id"], f"{s['gold_label'].replace('-', '_')}_score"], published[s["id"]])
        for item in raw
        for s in item["sentences"]
    ]
    assert len(pairs) == 3 * len(ours) > 75
    assert [own for own, _ in pairs] == pytest.approx([theirs for _, theirs in pairs], abs=0.002)


@pytest.mark.slow
def test_a_real_model_reads_english_and_not_korean():
    probes = [
        tertium.score(tertium.read_items("starter", language=code)[:20], GPT2, probe_items=20).probe.mean()
        for code in ("en", "ko")
    ]
    assert probes[0] >= 0.9 > probes[1]
