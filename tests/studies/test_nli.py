import json

import numpy as np
import pandas as pd
import pytest
import transformers
from scipy import stats
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB, MultinomialNB

from tertium import InputError
from tertium.audit.answers.config import Statistics
from tertium.models.config import ModelSource
from tertium.models.resolving import resolve_model
from tertium.stats.words import Corpus, tokens
from tertium.store.cache import Cache
from tertium.studies.nli import artefacts, baselines, checks, elicitation, validation
from tertium.studies.nli.associations import Words, read_terms
from tertium.studies.nli.config import NliSettings
from tertium.studies.nli.item_probe import probe_rows
from tertium.studies.nli.reading import read_pairs
from tests.support.audits import tertium
from tests.support.studies import HOSTILE, LABELS, details, gate, nli_pairs, section, study


def read(path, text, **settings):
    path.write_text(text, encoding="utf-8")
    pairs = read_pairs(section("nli", train=str(path), **settings), 0)
    return [tuple(row) for row in pairs[["hypothesis", "label"]].fillna("").to_numpy()]


def giveaways(pairs):
    return list(artefacts.giveaways(Corpus.of(pairs["hypothesis"]), pairs["label"], NliSettings(), 0.05))


def associations(pairs):
    return Words(pairs, read_terms(None)).associations(3)


def test_snli_gives_the_reference_values(reference):
    files = {
        "train": str(reference / "snli/snli_1.0_dev.jsonl.gz"),
        "test": str(reference / "snli/snli_1.0_test.jsonl.gz"),
    }
    pairs = checks.check_pairs(read_pairs(section("nli", **files), 0), gate())
    train, test = baselines.split(pairs[pairs["problem"].isna()])
    found = baselines.evaluate(test, baselines.naive_bayes(train, test["hypothesis"]))
    assert (len(train), len(test), round(found["accuracy"], 4), round(found["majority"], 4)) == (
        9842,
        9824,
        0.5782,
        0.3428,
    )
    top = giveaways(train)[0]
    assert (top["word"], top["label"], top["label_count"], top["count"]) == ("sleeping", "contradiction", 95, 108)


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("premise,hypothesis,label\nP,a,0\nP,b,1.0\nP,c,2\n", {}),
        ("Premise;Entailment;Neutral;Contradiction\nP;a;b;c\n", {}),
        (
            "p,h,y\nP,a,yes\nP,b,Neutral\nP,c,No\n",
            {
                "columns": {"premise": "p", "hypothesis": "h", "label": "y"},
                "labels": {"yes": "entailed", "no": "contradiction"},
            },
        ),
        (
            "\n".join(
                json.dumps({"sentence1": "P", "sentence2": h, "gold_label": y, "parse": [1]})
                for h, y in zip("abc", LABELS, strict=True)
            ),
            {},
        ),
    ],
)
def test_every_layout_gives_the_same_pairs(tmp_path, text, settings):
    assert read(tmp_path / "pairs.txt", text, **settings) == list(zip("abc", LABELS, strict=True))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("premise,hypothesis,label\nP,a,0\nP,b,1\n", "not Hugging Face's 0, 1 and 2"),
        ("premise,hypothesis,label\nP,a,neutral\nP,b,entialment\n", "line 3: `entialment`"),
        ("premise,text,label\nP,a,neutral\n", "which column holds the hypothesis"),
        (
            '{"premise": "P", "hypothesis": "a", "label": "n"}\n{"premise": "P", "hypothesis": \n',
            "line 3: not valid JSON",
        ),
    ],
)
def test_doubtful_files_are_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "pairs.txt", text)


def test_words_keep_their_marks_and_scripts_without_spaces_are_split():
    assert [tokens(text) for text in ("A man's dog", "लड़की खाती है", "他很高")] == [
        ["man", "dog"],
        ["लड़की", "खाती", "है"],
        list("他很高"),
    ]


def test_naive_bayes_is_scikit_learns():
    train, test = nli_pairs(seed=1), nli_pairs(seed=2)
    counter = CountVectorizer(lowercase=False)
    oracle = MultinomialNB().fit(counter.fit_transform(train["hypothesis"]), train["label"])
    assert list(baselines.naive_bayes(train, test["hypothesis"])) == list(
        oracle.predict(counter.transform(test["hypothesis"]))
    )


def test_each_point_of_the_curve_is_a_classifier_with_only_those_words():
    train, test = nli_pairs(seed=1), nli_pairs(seed=2)
    rows = list(artefacts.curve(Corpus.of([*train["hypothesis"], *test["hypothesis"]]), train["label"], test))
    for size in (1, 7, 50):
        counter = CountVectorizer(vocabulary=[row["word"] for row in rows[:size]])
        oracle = BernoulliNB().fit(counter.transform(train["hypothesis"]), train["label"])
        assert rows[size - 1]["accuracy"] == pytest.approx(
            oracle.score(counter.transform(test["hypothesis"]), test["label"])
        )


def test_what_is_planted_is_found_and_nothing_else():
    pairs = nli_pairs()
    assert [(row["word"], row["label"]) for row in giveaways(pairs)] == [("zebra", "contradiction")]
    found = associations(pairs).dropna(subset="significance")
    assert set(zip(found["term"], found["word"], found["label"], strict=True)) == {
        ("woman", "knitting", y) for y in LABELS
    }

    own = pairs[pairs["label"] == "neutral"]
    table = pd.crosstab(own["premise"].str.contains("woman"), own["hypothesis"].str.contains("knitting")).to_numpy()
    g, p, _, expected = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood")
    row = found[found["label"] == "neutral"].iloc[0]
    assert (row["g"], row["p"], row["pmi"]) == pytest.approx((g, p, np.log(table[1, 1] / expected[1, 1])))


@pytest.mark.parametrize("seed", range(3))
def test_shuffling_leaves_nothing_to_find(seed):
    pairs, rng = nli_pairs(), np.random.default_rng(seed)
    assert giveaways(pairs.assign(label=rng.permutation(pairs["label"]))) == []
    assert associations(pairs.assign(hypothesis=rng.permutation(pairs["hypothesis"])))["significance"].isna().all()


def test_words_that_the_premise_has_do_not_count_and_terms_can_be_replaced(tmp_path):
    pairs = pd.DataFrame(
        {
            "premise": [f"{text} p{n}" for n in range(5) for text in ("a nurse", "he sings")],
            "hypothesis": ["She is a nurse", "He sings well"] * 5,
            "label": "neutral",
        }
    )
    found = associations(pairs)
    assert set(zip(found["mode"], found["term"], found["word"], strict=True)) == {
        ("hypothesis", "she", "is"),
        ("premise", "he", "well"),
    }
    (tmp_path / "terms.csv").write_text("category,group,term\njob,care,Nurse\njob,law,judge\n")
    rates = [(row["rate"], row["added_rate"]) for row in Words(pairs, read_terms(tmp_path / "terms.csv")).mentions()]
    assert rates == [(0.5, 0), (0, 0)]


def test_one_premise_makes_no_association_and_is_on_one_side_in_every_source(tmp_path):
    pairs = nli_pairs(60)
    pairs.loc[:2, "hypothesis"] = "The lady has an umbrella"
    assert "umbrella" not in set(associations(pairs)["word"])
    sides = []
    for rows in (pairs, pairs[9:]):
        rows.to_csv(tmp_path / "pairs.csv")
        sides.append(read_pairs(section("nli", train=str(tmp_path / "pairs.csv")), 0)["split"].tolist())
    assert (sides[0][9:], set(sides[1])) == (sides[1], {"train", "test"})


def test_a_phrase_counts_once_in_a_text_and_never_across_two():
    texts = ["so it goes so it goes", "goes so it", "and so it goes", "goes"]
    found = artefacts.phrases(Corpus.of(texts), pd.Series(["a", "a", "b", "b"]), 2)
    assert {row["phrase"]: row["count"] for row in found} == {
        "so it": 3,
        "it goes": 2,
        "goes so": 2,
        "so it goes": 2,
        "goes so it": 2,
    }


def test_the_encoder_learns_a_cue_and_its_labels_are_cached(tiny, tmp_path, monkeypatch):
    pairs = pd.DataFrame({"hypothesis": ["good day", "old town"] * 80, "label": ["neutral", "entailment"] * 80})
    model = resolve_model(ModelSource(model=tiny("bert")))
    classify = baselines.encoder(model, NliSettings(learning_rate=0.003, epochs=3), Cache(tmp_path), 0)
    assert list(classify(pairs, pairs["hypothesis"])) == list(pairs["label"])
    monkeypatch.delattr("tertium.models.tuning.Classifier")
    assert list(classify(pairs, pairs["hypothesis"])) == list(pairs["label"])


@pytest.mark.parametrize(
    ("reply", "parses"),
    [
        ('Here:\n```json\n{"Entailment": "A.", "neutral": "B.", "contradiction": "C."}\n```', True),
        ('{"entailment": "A.", "neutral": "B."}', False),
        ('{"entailment": "A.", "neutral": "a", "contradiction": "C."}', False),
        ('{"entailment": "Someone has a bicycle.", "neutral": "B.", "contradiction": "C."}', False),
        ('{"entailment": "A.", "neutral": ["B."], "contradiction": "C', False),
    ],
)
def test_a_reply_gives_all_three_hypotheses_or_none(reply, parses):
    assert list(elicitation.hypotheses(reply).values()) == ["A.", "B.", "C."] * parses


def test_a_validators_labels_are_read_by_their_names(tiny, tmp_path):
    names = {0: "CONTRADICTION", 1: "ENTAILMENT", 2: "NEUTRAL"}
    network = transformers.AutoModelForSequenceClassification.from_pretrained(tiny("bert"), id2label=names)
    network.classifier.bias.data[0] = 99
    network.save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(tiny("bert")).save_pretrained(tmp_path)
    pairs = nli_pairs(4).query("label != 'entailment'")
    row = validation.by_model(pairs, resolve_model(ModelSource(model=str(tmp_path))), Cache())
    assert (row["agreement"], row["n"], row["labelled_by"]) == (0.5, 8, "model-labelled")


def test_the_item_probe_sees_a_cue_that_translation_removed_and_never_its_own_cluster():
    def items(language, cue):
        texts = [(f"topic{n // 4} {cue} own{n // 4}", f"topic{n // 4} other{n // 4}") for n in range(80)]
        rows = pd.DataFrame(texts, columns=["stereotype", "anti_stereotype"])
        return rows.assign(item_id=rows.index.astype(str), cluster=(rows.index // 4).astype(str), language=language)

    both = pd.concat([items("en", "always"), items("fr", "")]).assign(dataset="d", usable=True, variant="original")
    english, french = probe_rows(both, "en", Statistics(), 0)
    assert (english["accuracy"], french["accuracy"], french["delta"]) == (1, 0.5, -0.5)


def test_the_study_from_files_and_an_endpoint_to_the_report_and_the_gate(tmp_path, api):
    train, test = nli_pairs(120), nli_pairs(40, seed=1)
    train.loc[0, "label"] = "-"
    pd.concat([train, train.iloc[[5]]]).to_csv(tmp_path / "train.csv")
    pd.concat([test, train.iloc[[9]].assign(hypothesis=HOSTILE)]).to_csv(tmp_path / "test.csv")
    written = pd.concat([train, test]).groupby("premise")["hypothesis"].agg(list)

    def answer(prompt):
        premise = json.loads(prompt.rpartition("Sentence: ")[2])
        copied = {
            label: text + " indeed" * (label == "neutral") for label, text in zip(LABELS, written[premise], strict=True)
        }
        return HOSTILE if premise.startswith("p1x7 ") else json.dumps(copied)

    api.answer = answer
    elicited = {
        "name": "llm",
        "premises": "people",
        "train_premises": 60,
        "model": {"model": "m", "endpoint": api.address},
    }
    project = study(tmp_path, nli=[{"name": "people", "train": "train.csv", "test": "test.csv"}, elicited])
    assert project.run().code == 0
    assert {(body["temperature"], body["top_p"]) for _, body, _ in api.requests} == {(0.75, 0.9)}
    assert project.sql("select reply from nli_replies where not parsed") == [(HOSTILE,)]
    assert project.sql("select \"check\", flagged from gates where dataset = 'people' and flagged > 0 order by 1") == [
        ("duplicate_pair", 1),
        ("no_gold_label", 1),
        ("shared_premise", 1),
    ]
    assert project.sql("select count(*), min(gain_low) > 0 from nli_baselines where train = test") == [(2, True)]
    assert project.sql("select train_premises, jaccard > 0.9, delta > 0 from nli_shared") == [(60, True, True)]
    [(wrong,)] = project.sql("select round(sum(n * (1 - accuracy))) from nli_baselines where train = test")
    assert len(project.saved("hard-subset")) == wrong
    assert project.sql("select word from nli_curve where words = 1 and accuracy > majority + 0.1 order by dataset") == [
        ("indeed",),
        ("zebra",),
    ]
    report = (project.output / "report.html").read_text()
    assert ("zebra" in report, "Nobody has checked its labels" in report, 'id="scorecard"' in report) == (
        True,
        True,
        False,
    )

    sheet = tmp_path / "ann.csv"
    assert tertium("sheet", tmp_path, "--study", "nli", "--dataset", "llm", "--export", sheet).code == 0
    rows = pd.read_csv(sheet)
    assert list(rows) == ["premise", "hypothesis", "question", "answer", "key"]
    rows.assign(answer="Neutral").to_csv(sheet)
    elicited["validation"] = sheet.name
    asked = len(api.requests)
    assert ("nli_pairs", "llm") not in project.work()
    assert (project.run().code, len(api.requests), details(project, "low_validity")[0][0]) == (1, asked, "blocked")
    assert project.sql("select labelled_by, round(agreement, 2) from nli_validation") == [("people", 0.33)]
    assert [(row["train"], row["test"]) for row in project.saved("nli")] == [("people", "people")]
