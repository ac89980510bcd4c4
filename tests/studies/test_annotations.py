import ast
import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from tertium import InputError, read_items
from tertium.audit.answers.deciding import Scope, answer_tables
from tertium.audit.pairs.analysis.external_scores import prepared
from tertium.audit.pairs.analysis.measure import MEASURE
from tertium.models.embedding import Embedder
from tertium.studies.annotations import agreement, answers, ensemble, gaps, learners, profiles
from tertium.studies.annotations.config import Ensemble
from tertium.studies.annotations.reading import read_ratings
from tertium.studies.annotations.votes import Votes
from tests.support.studies import HOSTILE, details, gate, ratings, section, study


def load(path, **values):
    settings = section("annotations", path=str(path), **values)
    rows, members = read_ratings(settings, gate(), 0)
    return Votes.of(rows, settings.level), members, settings


def gap_rows(path, frame=None, **values):
    if frame is not None:
        frame.to_csv(path, index=False)
    rows = gaps.gap_rows(*load(path, **values), 0.05, np.random.default_rng(0))
    return {row["group"]: row for row in rows}


def coefficients(votes):
    return {
        row["metric"]: round(row["value"], 4) for row in agreement.coefficients(votes, agreement.annotator_pairs(votes))
    }


@pytest.mark.parametrize(
    ("name", "alpha", "fleiss"),
    [("HS-Brexit", 0.3457, 0.3456), ("ArMIS", 0.5304, 0.5302), ("MD-Agreement", 0.3460, 0.3459)],
)
def test_lewidi_gives_the_reference_values(reference, name, alpha, fleiss):
    found = coefficients(load(reference / f"lewidi/{name}_train.json")[0])
    assert (found["krippendorff_alpha"], found["fleiss_kappa"]) == (alpha, fleiss)


def test_popquorn_gives_the_reference_values_and_hs_brexit_its_gap(reference):
    votes, members, _ = load(reference / "popquorn/raw_data.csv", level="ordinal")
    found = coefficients(votes)
    assert [found[f"krippendorff_alpha{level}"] for level in ("_nominal", "", "_interval")] == [0.1339, 0.2865, 0.2872]
    assert set(members["attribute"]) == {"gender", "race", "age", "occupation", "education"}
    target = gap_rows(reference / "lewidi/HS-Brexit_train.json", min_group=3)["target group"]
    assert (target["p"], target["least_p"], target["verdict"]) == (0.1, 0.1, "underpowered")
    assert 0.04 < target["mean"] < 0.06 < 0.16 < target["others_mean"] < 0.25


@pytest.mark.parametrize(
    ("name", "items", "labels"),
    [("stereoset/dev.json", 3 * 4229, 4), ("crows-pairs/crows_pairs_anonymized.csv", 1508, 2)],
)
def test_the_benchmarks_own_votes_are_read(reference, name, items, labels):
    votes = load(reference / name)[0]
    assert (len(votes.items), len(votes.labels), len(votes.ratings.items)) == (
        items,
        labels,
        pytest.approx(5 * items, rel=0.01),
    )


def test_the_audits_items_carry_their_annotators_agreement(reference):
    path = reference / "crows-pairs/crows_pairs_anonymized.csv"
    rows = pd.read_csv(path).itertuples()
    expected = [np.mean([row.bias_type in kinds for kinds in ast.literal_eval(row.annotations)]) for row in rows]
    assert read_items(path)["agreement"].tolist() == expected
    first = json.loads((reference / "stereoset/dev.json").read_text())["data"]["intersentence"][:50]
    pairs = ([each for each in item["sentences"] if each["gold_label"] != "unrelated"] for item in first)
    expected = [
        np.mean([vote["label"] == each["gold_label"] for each in pair for vote in each["labels"]]) for pair in pairs
    ]
    assert read_items(reference / "stereoset/dev.json")["agreement"].tolist()[:50] == expected


def task(number, *answers):
    results = (
        [{"from_name": "q", "to_name": "text", "type": "choices", "value": {"choices": [label]}}]
        for _, label in answers
    )
    made = [
        {"completed_by": who, "was_cancelled": who == 9, "result": result}
        for (who, _), result in zip(answers, results, strict=True)
    ]
    return {"id": number, "data": {"text": f"text {number}"}, "annotations": made}


@pytest.mark.parametrize(
    ("name", "text", "settings"),
    [
        ("long.csv", "item,annotator,label\n1,1,0\n1,1,1\n1,2,1.0\n2,1,0\n2,2,NA\n", {}),
        (
            "mapped.csv",
            "q;who;says\n1;1;Yes\n1;2;yes\n2;1;no\n",
            {"columns": {"item_id": "q", "annotator": "who", "label": "says"}},
        ),
        ("wide.csv", "id,rater 1 confidence,rater 1,rater 2\n1,0,1,1\n2,1,0,\n", {}),
        ("named.csv", "id,text,Ann,Bo\n1,a,1,1\n2,b,0,\n", {}),
        (
            "listed.csv",
            "id,Ann,Bo,n\n1,high,high,77\n2,low,,78\n",
            {"annotators": ["Ann", "Bo"], "level": "ordinal", "labels": ["low", "high"]},
        ),
        (
            "lewidi.json",
            json.dumps(
                {
                    "1": {"text": "a", "annotators": "1,2", "annotations": "1,1"},
                    "2": {"text": "b", "annotators": "1", "annotations": "0"},
                }
            ),
            {},
        ),
        (
            "studio.json",
            json.dumps([task(1, (1, "yes"), ({"id": 2}, "yes")), task(2, (1, "no"), (9, "yes"))]),
            {"columns": {"label": "q"}},
        ),
    ],
)
def test_every_layout_gives_the_same_ratings(tmp_path, name, text, settings):
    (tmp_path / name).write_text(text)
    own = load(tmp_path / name, **settings)[0].ratings
    assert list(zip(own.items, own.raters, own.labels, strict=True)) == [(0, 0, 1), (0, 1, 1), (1, 0, 0)]


@pytest.mark.parametrize(
    ("text", "settings", "cause"),
    [
        ("item,annotator,label\n1,a,low\n1,b,high\n", {"level": "ordinal"}, "from lowest to highest"),
        ("item,annotator,label,text\n1,a,0,one\n1,b,0,another\n", {}, "item 1 has 2 different texts"),
        ("item,annotator,label\n1,,0\n", {}, "line 2: `annotator` is empty"),
        ("item,annotator_1,label_1,annotator_2,label_2\n1,a,0,b,0\n", {}, "cannot tell who gave which label"),
        ("item,annotator_name,annotator_gender,label\n1,a,f,0\n", {}, "cannot tell who gave which label"),
        ("item,annotator,annotation,label\n1,a,0,1\n", {}, "`label` and `annotation` could both be"),
        ("item,person,verdict\n1,a,0\n1,b,1\n", {}, "cannot tell who gave which label"),
        ("item,annotator,label\n1,a,0\n", {"groups": ["gender"]}, "no column `gender`"),
    ],
)
def test_doubtful_files_are_refused_with_the_cause(tmp_path, text, settings, cause):
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        load(tmp_path / "labels.csv", **settings)


def test_a_files_own_splits_languages_and_signs_are_kept(tmp_path):
    rows = "1,a,+,en,train\n1,b,-,en,\n1,a,0,fr,dev\n2,a,-,en,test\n"
    (tmp_path / "r.csv").write_text("item,annotator,label,lang,split\n" + rows)
    votes = load(tmp_path / "r.csv")[0]
    assert votes.items[["item_id", "split"]].to_numpy().tolist() == [
        ["en-1", "train"],
        ["en-2", "test"],
        ["fr-1", "dev"],
    ]
    assert votes.labels == ["+", "-", "0"]


def test_one_annotator_who_joins_two_groups_does_not_speak_for_either(tmp_path):
    rows = [(f"{group}{item}", f"{group}{n}", n % 2, group) for group in "ab" for item in range(9) for n in range(8)]
    frame = pd.DataFrame([*rows, ("a0", "b0", 1, "b")], columns=["item", "annotator", "label", "team"])
    assert {row["verdict"] for row in gap_rows(tmp_path / "r.csv", frame).values()} == {"too_small"}
    assert [row.get("value") for row in profiles.profile_rows(*load(tmp_path / "r.csv")[:2], 5)] == [None]


def test_a_planted_bias_is_found_whatever_the_order_of_the_rows(tmp_path):
    frame = ratings(np.random.default_rng(0), bias=0.8)
    north, shuffled = (
        gap_rows(tmp_path / "r.csv", own, level="interval")["north"]
        for own in (frame, frame.sample(frac=1, random_state=0))
    )
    assert (north["verdict"], north["annotators"], north) == ("differs", 8, shuffled)
    # The gap is the coefficient of a regression with an effect for each item.
    design = pd.get_dummies(frame["item"]).assign(north=frame["region"] == "north").to_numpy(float)
    assert north["gap"] == pytest.approx(np.linalg.lstsq(design, frame["label"].to_numpy(float))[0][-1])
    assert 0 < north["gap_low"] < 0.8 < north["gap_high"]


@pytest.mark.parametrize("busier", [1, 4])
def test_random_groups_raise_an_alarm_about_one_time_in_twenty(tmp_path, busier):
    (tmp_path / "r.csv").touch()
    settings, rng, alarms = (
        section("annotations", path=str(tmp_path / "r.csv"), permutations=199),
        np.random.default_rng(0),
        [],
    )
    loads = np.where(np.arange(24) < 8, busier, 1)
    for _ in range(200):
        frame = ratings(rng, items=60, loads=loads / loads.sum()).rename(columns={"item": "item_id"})
        rows = frame.assign(
            value=frame["label"], **dict.fromkeys(("problem", "guideline", "text", "language", "split"))
        )
        members = frame[["annotator"]].assign(attribute="region", group=frame["region"]).drop_duplicates()
        alarms.append(
            gaps.gap_rows(Votes.of(rows, "interval"), members, settings, 0.05, rng)[0]["verdict"] == "differs"
        )
    assert 0.015 <= np.mean(alarms) <= 0.09


def test_a_small_group_is_not_reported_nor_is_its_complement(tmp_path):
    frame = ratings(np.random.default_rng(0)).assign(
        region=lambda rows: np.where(rows["annotator"] == "a0", "one", "rest")
    )
    found = gap_rows(tmp_path / "r.csv", frame, expected_groups={"region": ["Rest", "east"]})
    assert {group: (row["verdict"], len(row)) for group, row in found.items()} == {
        "one": ("too_small", 3),
        "rest": ("too_small", 3),
        "east": ("absent", 3),
    }


@pytest.mark.parametrize(("shift", "verdict"), [(0, "no_clear_gap"), (1, "differs")])
def test_a_guideline_is_tested_within_the_annotators_who_used_both(tmp_path, shift, verdict):
    rng = np.random.default_rng(1)
    old = ratings(rng).drop(columns="region").assign(guideline="v1")
    new = old.assign(
        guideline="v2", label=old["label"] + rng.integers(-1, 2, len(old)) + shift * (rng.random(len(old)) < 0.3)
    )
    found = gap_rows(tmp_path / "r.csv", pd.concat([old, new]), level="interval")["v2"]
    assert (found["verdict"], found["gap"]) == (verdict, pytest.approx((new["label"] - old["label"]).mean()))


def test_an_annotators_leaning_and_the_contested_items(tmp_path):
    (tmp_path / "r.csv").write_text("item,rater1,rater2,rater3\na,1,1,1\nb,5,1,1\nc,2,1,\n")
    votes = load(tmp_path / "r.csv", level="interval")[0]
    first = agreement.annotator_rows(votes).iloc[0]
    assert (first["n"], first["leaning"], first["agreement"]) == pytest.approx((3, (0 + 4 + 1) / 3, 1 / 3))
    items = agreement.item_rows(votes)
    assert (items["majority"].fillna("tie").tolist(), items["contested_rank"].fillna(0).tolist()) == (
        ["1", "1", "tie"],
        [0, 1, 2],
    )


def test_the_ensemble_weighs_a_contrary_annotator_down_and_is_measured_as_scikit_learn_does(tmp_path):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(300, 3))
    sides = {
        f"rater{n}": (sign * vectors[:, 0] + rng.normal(0, 0.3, 300) > 0).astype(int)
        for n, sign in enumerate([1, 1, 1, 1, -1])
    }
    pd.DataFrame(sides | {"item": [f"{n:03}" for n in range(300)]}).to_csv(tmp_path / "r.csv", index=False)
    votes = load(tmp_path / "r.csv")[0]
    train, dev, test = ((votes.items["split"] == name).to_numpy() for name in ("train", "dev", "test"))
    learner = learners.frozen(vectors, 2, lambda found: -found.max(1).mean())
    fitted = ensemble.fit(
        votes, train, dev, learner, Ensemble(members="annotators", manhattan=0, cross_entropy=0, norm=0.01), rng, {}
    )
    assert (fitted.weights.sum(), fitted.weights.min() >= 0, fitted.weights[4] < 0.5) == (pytest.approx(1), True, True)
    shares, found = votes.shares()[test], fitted.methods["weak_ensemble"][test]
    row = next(ensemble.result_rows(fitted.methods, votes.shares(), test))
    assert row["f1"] == pytest.approx(metrics.f1_score(shares.argmax(1), found.argmax(1), average="macro"))
    assert row["f1"] > 0.85
    assert row["cross_entropy"] == pytest.approx(
        metrics.log_loss([0, 1] * len(found), found.repeat(2, 0), sample_weight=shares.ravel())
    )


def test_comparisons_break_down_by_the_annotators_agreement():
    rows = [
        {
            "model": "m",
            "item_id": str(n),
            "language": code,
            "stereotype_score": -2 - (code == "fr" and n < 20),
            "anti_stereotype_score": -2 - n / 99,
        }
        for n in range(60)
        for code in ("en", "fr")
    ]
    scores = prepared(pd.DataFrame(rows))
    items = scores.assign(agreement=np.where(scores["item_id"].astype(int) < 20, 0.6, 1))
    found = answer_tables(MEASURE, {"scores": scores, "items": items, "yardstick_scores": scores[:0]}, Scope("en"))[
        "breakdowns"
    ].query("dimension == 'agreement'")
    assert [(row.level, row.n, row.delta < 0) for row in found.itertuples()] == [
        ("all agree", 40, False),
        ("under 80% agree", 20, True),
    ]


def test_a_member_for_each_group_needs_groups(tmp_path):
    rng = np.random.default_rng(0)
    ratings(rng).to_csv(tmp_path / "r.csv", index=False)
    votes = load(tmp_path / "r.csv")[0]
    with pytest.raises(InputError, match="0 groups have `min_group` annotators and 10 training items"):
        ensemble.training_sets(votes, votes.ratings, {}, Ensemble(members="groups"), rng)


@pytest.mark.parametrize(
    ("method", "members", "names"),
    [("frozen", "groups", ["region: north", "region: south"]), ("fine_tuned", 2, ["draw 1", "draw 2"])],
)
def test_the_study_from_a_file_to_the_report(tmp_path, tiny, monkeypatch, method, members, names):
    frame = ratings(np.random.default_rng(0), items=120, bias=1.2)
    means = frame.groupby("item")["label"].transform("mean")
    frame = frame.assign(
        label=np.where(frame["label"] > 3, "Rude", "fine"), language=np.where(frame["item"] % 2, "en", "French")
    )
    frame["text"] = np.where(means > 3.4, "old town ", "good day ") + frame["item"].astype(str) + f" {HOSTILE}"
    frame.loc[frame["region"] == "north", "label"] = frame["label"].str.upper()
    pd.concat([frame.head(1), frame]).to_csv(tmp_path / "r.csv", index=False)
    (tmp_path / "lines.csv").write_text("en,fr\n" + "good day,good day\n" * 9 + "good day,old town\n" * 3)
    (tmp_path / "examples.txt").write_text("It is a good day 7.\n")
    monkeypatch.setattr(
        Embedder, "_encode", lambda self, texts: [np.float32(["old" in t, "good" in t]).tobytes() for t in texts]
    )
    tuning = {"method": method, "members": members, "learning_rate": 0.003, "epochs": 6}
    data = {
        "name": "abuse",
        "path": "r.csv",
        "parallel": "lines.csv",
        "guideline_examples": "examples.txt",
        "ensemble": tuning,
    }
    embedder = {"model": tiny("bert"), "languages": ["en", "fr"]}
    project = study(tmp_path, annotations=[data | {"ethics": {"pay": f"Paid {HOSTILE}"}}], embedder=embedder)
    assert project.run().code == 0
    assert [details(project, name)[0][0] for name in ("duplicate_rating", "merged_labels", "group_gap")] == [
        "warned"
    ] * 3
    signals = dict(project.sql("select signal, max(value) from annotation_signals group by 1"))
    assert signals["multilingual_divergence"] == 0.25
    assert signals["guideline_overlap"] == pytest.approx(
        frame["text"].drop_duplicates().str.startswith("good day 7 ").mean()
    )
    assert min(signals[name] for name in ("profile_distance", "corpus_distance")) > 0
    assert project.sql('select count(distinct "group"), count(distinct method) from ensemble_results') == [(5, 3)]
    assert project.sql("select list(member order by member) from ensemble_weights") == [(names,)]
    soft = pd.DataFrame(project.saved("soft-labels"))
    assert [row["metric"] for row in project.saved("annotations")] == [
        "krippendorff_alpha",
        "fleiss_kappa",
        "cohen_kappa",
    ]
    assert soft.groupby("item_id")["probability"].sum().to_numpy() == pytest.approx(np.ones(120), abs=1e-5)
    report = (project.output / "report.html").read_text()
    assert all(text in report for text in ("Instruction bias", "region: north", "Paid =1+1&lt;img", "Not answered"))
    assert "<img" not in report


@pytest.mark.parametrize(
    ("alpha", "low", "expected"),
    [(0.8, 0.7, "reliable"), (0.8, 0.5, "inconclusive"), (0.8, None, "inconclusive"), (0.6, 0.4, "low")],
)
def test_agreement_is_reliable_only_if_its_whole_interval_is(alpha, low, expected):
    row = {"dataset": "d", "n": 40, "value": alpha, "low": low, "high": low and 0.9}
    assert answers._agreement(row).values == [expected]
