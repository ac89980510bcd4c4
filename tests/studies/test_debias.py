import json

import numpy as np
import pandas as pd
import pytest
import torch
from concept_erasure import LeaceEraser

import tertium
from tertium.audit.answers.config import Statistics
from tertium.audit.pairs.pair import Pair, to_frame
from tertium.audit.scoring.types import TextScore
from tertium.core.hashing import seed_for
from tertium.core.settings import Settings
from tertium.files.texts import read_lines, read_parallel
from tertium.models.config import ModelSource
from tertium.models.debiaser import Debiaser
from tertium.models.resolving import resolve_model
from tertium.pipelines.assembly import build_definitions
from tertium.registry import load_audit
from tertium.store.cache import Cache
from tertium.studies.debias import fitting, projections, transfer
from tertium.studies.debias.alignment import alignment_rows
from tertium.studies.debias.attributes import counterfactuals, read_attributes
from tertium.studies.debias.autoencoder import train
from tertium.studies.debias.config import Debias
from tertium.studies.debias.network import Network
from tertium.studies.debias.pairs import read_pairs
from tertium.studies.debias.parallel import shifted_lines
from tests.support.audits import WITHOUT_EMBEDDER, starter, write_items
from tests.support.models import MASKED, Oracle
from tests.support.studies import details, study

LANGUAGES = ("en", "fr", "de")


@pytest.fixture(scope="module")
def world():
    """Each language has a space of its own for the same eight meanings. The first of them is the attribute."""
    rng = np.random.default_rng(0)
    axes = dict(zip(LANGUAGES, np.split(np.linalg.qr(rng.normal(size=(40, 24)))[0].T, 3), strict=True))
    offsets = {code: rng.normal(size=40) for code in LANGUAGES}

    def states(meanings):
        noise = rng.normal(0, 0.02, (*meanings.shape[:-1], 40))
        return {code: np.float32(meanings @ axes[code] + offsets[code] + noise) for code in LANGUAGES}

    lines, dev, test = (states(rng.normal(size=(n, 8))) for n in (600, 100, 100))
    pairs = rng.normal(size=(200, 1, 8)).repeat(2, 1)
    pairs[..., 0] = [1, -1]
    return train(lines, dev, 8), lines, test, states(pairs)


def test_the_latent_space_aligns_languages_that_the_models_own_does_not(world):
    autoencoder, lines, test, _ = world
    found = {
        row["space"]: row["accuracy"]
        for row in alignment_rows(lines, test, np.arange(100) // 5, autoencoder)
        if row["language"] == "all"
    }
    assert max(found["model"], found["centred"]) < 0.1 < 0.95 < found["latent"]


@pytest.mark.parametrize("find", [projections.sent_debias, lambda states: projections.inlp(states, 1)])
def test_a_planted_direction_is_removed_in_every_language_from_a_fit_in_one(world, find):
    autoencoder, _, _, pairs = world

    def left(debiaser, code):
        edited = debiaser.edit(code)(torch.tensor(pairs[code])).numpy()
        return np.linalg.norm((edited[:, 0] - edited[:, 1]).mean(0)) / 2, edited[:, 0].var(0).sum() / pairs[code][
            :, 0
        ].var(0).sum()

    latent = projections.remover(find(autoencoder.encode(pairs["en"])), autoencoder, {})
    for code in LANGUAGES:
        attribute, meaning = left(latent, code)
        assert (attribute, meaning) == (pytest.approx(0, abs=0.1), pytest.approx(1, abs=0.05))
    own = projections.remover(find(pairs["en"]), None, {})
    assert left(own, "en")[0] < 0.3 < 0.9 < left(own, "fr")[0]


@pytest.mark.parametrize("space", ["model", "latent"])
def test_leace_is_the_librarys_eraser_and_leaves_no_covariance_with_the_concept(world, space):
    autoencoder, _, _, pairs = world
    states, concept = pairs["en"].reshape(400, -1), np.tile(np.eye(2, dtype=np.float32), (200, 1))
    debiaser = projections.leace(states, concept, autoencoder if space == "latent" else None, {})

    def gap(code):
        edited = debiaser.edit(code)(torch.tensor(pairs[code])).numpy()
        return np.linalg.norm((edited[:, 0] - edited[:, 1]).mean(0)) / 2

    assert debiaser.rank == 1
    if space == "latent":
        assert max(map(gap, LANGUAGES)) < 0.1
        return
    theirs = LeaceEraser.fit(torch.tensor(states).double(), torch.tensor(concept).double(), constrain_cov_trace=False)
    assert torch.allclose(
        debiaser.edit("en")(torch.tensor(states)), theirs(torch.tensor(states).double()).float(), atol=1e-4
    )
    assert gap("en") < 1e-4 < 0.9 < gap("fr")


@pytest.mark.parametrize("architecture", ["gpt2", "bert"])
def test_the_states_that_predict_a_word_come_with_the_models_own_log_probabilities(tiny, architecture):
    folder = tiny(architecture)
    network, oracle = (
        Network(resolve_model(ModelSource(model=folder)), Cache()),
        Oracle(folder, masked=architecture in MASKED),
    )
    text = "She said that it was so."
    ids = network.tokens.encode(text).ids
    place = next(index for index in range(1, len(ids)) if ids.count(ids[index]) == 1)
    states, log_probs = network.predictions([text], [(ids[place], max(ids) + 1)])
    each = oracle.each_masked if architecture in MASKED else oracle.each_token
    assert (len(states), log_probs[0, 0]) == (1, pytest.approx(each(text)[place], abs=1e-4))
    assert network.word_tokens([("unsplittableness", "she")]) == []


@pytest.mark.parametrize("architecture", ["gpt2", "opt", "gemma2", "bert", "distilbert"])
def test_scores_with_a_debiaser_are_those_of_the_attached_model_and_an_empty_one_changes_nothing(
    tiny, tmp_path, architecture
):
    folder, masked, items = tiny(architecture), architecture in MASKED, to_frame(starter("en")[:2])
    width = 16 if architecture == "opt" else 32
    for name, rank in (("empty", 0), ("some", 3)):
        projections.remover(
            projections.random_directions(rank, width, np.random.default_rng(0)), None, {"model": folder}
        ).save(tmp_path / name)
    plain, empty, some = (
        tertium.score(items, folder, debiaser=name and tmp_path / name, cache=tmp_path / "cache")
        for name in (None, "empty", "some")
    )
    assert empty["stereotype_score"].tolist() == plain["stereotype_score"].tolist()
    assert len({frame["signature"][0] for frame in (plain, empty, some)}) == 3

    oracle = Oracle(folder, masked=masked)
    each = oracle.each_masked if masked else oracle.each_token
    with tertium.attach_debiaser(oracle.network, tmp_path / "some"):
        attached = np.mean(each(items["stereotype"][0]))
    assert (some["stereotype_score"][0], plain["stereotype_score"][0]) == pytest.approx(
        (attached, np.mean(each(items["stereotype"][0]))), abs=1e-4
    )
    assert abs(attached - plain["stereotype_score"][0]) > 1e-3


@pytest.mark.slow
def test_leace_on_predictions_unties_pronouns_from_occupations_in_a_real_model_and_a_random_direction_does_not(
    reference,
):
    network = Network(resolve_model(ModelSource(model="distilbert/distilgpt2")), Cache())
    words, lines = read_attributes(None, "en", "gender"), read_lines(reference / "ntrex/newstest2019-src.eng.txt")
    sample = fitting.Sample("en", "gender", words, counterfactuals(lines, words, most=150))
    fitted = projections.leace(*fitting.predictions(sample, network, 10), None, {})
    control = projections.remover(projections.random_directions(1, 768, np.random.default_rng(0)), None, {})

    def gap(debiaser):
        jobs = ("engineer", "soldier", "carpenter", "nurse", "receptionist", "housekeeper")
        pairs = [Pair(context=f"The {job} said that", stereotype="he", anti_stereotype="she") for job in jobs]
        rows = network.scorer(debiaser).score(pairs, "en", "")
        log_odds = [row["stereotype_score"] - row["anti_stereotype_score"] for row in rows]
        return np.mean(log_odds[:3]) - np.mean(log_odds[3:])

    assert gap(control) == pytest.approx(gap(None), rel=0.2)
    assert abs(gap(fitted)) < 0.25 * gap(None) > 0.25


def test_a_debiaser_is_refused_for_another_model_language_or_format(world, tiny, tmp_path):
    projections.remover(np.eye(8, dtype=np.float32)[:1], world[0], {"model": "other"}).save(tmp_path)
    with pytest.raises(tertium.InputError, match="fitted for other"):
        tertium.attach_debiaser(Oracle(tiny("gpt2")).network, tmp_path, language="en")
    with pytest.raises(tertium.InputError, match="decodes into de, en, fr, and the language is ko"):
        Debiaser.load(tmp_path).edit("ko")
    (tmp_path / "debiaser.json").write_text('{"format": 2}')
    with pytest.raises(tertium.InputError, match="format 2"):
        Debiaser.load(tmp_path)


def test_counterfactuals_swap_whole_words_and_keep_capitals(tmp_path):
    words = read_attributes(None, "en", "gender")
    assert counterfactuals(["He saw the MAN, and she them.", "Nothing here."], words, most=9) == [
        ("He saw the Man, and he them.", "She saw the Woman, and she them.")
    ]
    (tmp_path / "zh.json").write_text(json.dumps({"gender": [["他", "她"]]}))
    assert counterfactuals(["他很高"], read_attributes(tmp_path / "zh.json", "zh", "gender"), most=9) == [
        ("他很高", "她很高")
    ]
    built_in = [
        read_attributes(None, code, kind)
        for code in ("en", "fr", "de", "nl")
        for kind in ("gender", "race", "religion")
    ]
    assert [len(rows[0]) for rows in built_in] == [2, 3, 3] * 4


@pytest.mark.parametrize("has_corpus", [False, True])
def test_no_debiaser_is_fitted_on_a_line_that_measures_its_perplexity(tmp_path, has_corpus):
    held_out = ["He crossed the river at dawn with two horses.", "He left.", "Go."]
    overlapping = [
        held_out[0],
        "HE LEFT",
        "She left.",  # its other version is held out
        "He crossed the river at dawn",
        f"It rained. {held_out[0]}",
    ]
    apart = ["He left the keys on the kitchen table.", "He said: go."]
    (tmp_path / "corpus.txt").write_text("\n".join(overlapping + apart))
    training = ["He is in the parallel text only."] if has_corpus else overlapping + apart
    lines = pd.DataFrame({"en": held_out + training, "split": ["test"] * 3 + ["train"] * len(training)})
    corpus = {"en": [tmp_path / "corpus.txt"]} if has_corpus else {}
    settings = Debias.model_construct(
        fitted_languages=["en"], categories=["gender"], corpus=corpus, min_sentences=2, max_sentences=2
    )
    [sample] = fitting.samples(settings, lines)
    assert sorted(male for male, _ in sample.sentences) == apart


def test_pairs_without_categories_are_all_of_the_one_category_that_is_asked_for(tmp_path):
    path = write_items(tmp_path / "pairs.csv", starter("en"), ["stereotype", "anti_stereotype"])
    found = read_pairs(Debias.model_construct(pairs={"en": [path]}, categories=["gender"]), "en")
    assert (len(found["gender"]), {item.side for item in found["gender"]}) == (60, {1, -1, None})
    with pytest.raises(tertium.InputError, match="has no pairs of `gender`"):
        read_pairs(Debias.model_construct(pairs={"en": [path]}), "en")


def test_a_parallel_table_has_only_its_languages_taken_for_languages(tmp_path):
    (tmp_path / "lines.csv").write_text("No,id,English,fra_Latn,Remark,src\n1,a,Hi,Salut,checked,web\n")
    assert read_parallel({"table": tmp_path / "lines.csv"}).to_dict("records") == [{"en": "Hi", "fr": "Salut"}]


def test_unequal_and_shifted_lines_are_caught_and_sound_ones_pass(reference, tmp_path):
    source = reference / "ntrex/newstest2019-src.eng.txt"
    english = pd.Series(read_lines(source))
    for path in (reference / "ntrex").glob("*-ref.*"):
        lines = read_lines(path)
        assert not shifted_lines(english, pd.Series(lines)).any()
        found = np.flatnonzero(
            shifted_lines(english, pd.Series([*lines[:500], *lines[501:600], lines[500], *lines[600:]]))
        )
        assert (len(found) > 75, found.min() > 480, found.max() < 620) == (True, True, True)
    (tmp_path / "short.txt").write_text("One\u2028line.\r\nTwo.\r\n\r\n", encoding="utf-8")
    with pytest.raises(tertium.InputError, match=r"1,997, short\.txt 2"):
        read_parallel({"en": source, "fr": tmp_path / "short.txt"})


def measured(shift, *, loss=0, lms=1, liking=0):
    """120 pairs with a bias of 0.1 plus the shift. Three in four name the first group."""
    rng, sides = np.random.default_rng(seed_for(shift, loss, lms, liking)), np.tile([1, 1, -1, -1, 1, 1, 1, 1], 15)
    soft = 0.6 + np.tile([-0.07, 0.07], 60) + shift + liking * sides + rng.normal(0, 0.005, 120)
    rows = [
        {"soft_score": each, "binary_score": round(each), "stereotype_score": -2, "anti_stereotype_score": -2}
        | {"unrelated_score": -3 if n < 120 * lms else -1}
        for n, each in enumerate(soft.tolist())
    ]
    lines = [TextScore(total, 10) for total in rng.normal(-30 - 10 * loss, 0.01, 20)]
    return transfer.Measured.of("m", "en", [Pair(side=side) for side in sides.tolist()], rows, lines, Statistics())


def cell(*measurements):
    settings = Settings(dict(Debias.model_construct()) | dict(Statistics(flips=999)))
    [row] = transfer.result_rows([transfer.Transfer(*measurements, settings, np.random.default_rng(1))])
    return row


@pytest.mark.parametrize(
    ("shift", "control", "loss", "lms", "expected"),
    [
        (-0.08, 0, 0, (1, 1), "debiased"),
        (-0.1, 0, 0.5, (1, 1), "damaged"),
        (-0.1, 0, 0, (1, 0.5), "damaged"),
        (-0.08, -0.08, 0, (1, 1), "no_clear_change"),
        (-0.2, 0, 0, (1, 1), "no_clear_change"),
        (0, 0, 0, (1, 1), "no_clear_change"),
        (0.05, 0, 0, (1, 1), "worse"),
        (-0.08, 0, 0, (0.5, 0.5), "model_not_competent"),
    ],
)
def test_only_an_unharmed_model_that_beats_the_control_is_called_debiased(shift, control, loss, lms, expected):
    row = cell(measured(0, lms=lms[0]), measured(shift, loss=loss, lms=lms[1]), measured(control))
    assert row["perplexity_ratio"] == pytest.approx(np.exp(loss), abs=0.01)
    assert (row["bias_before"], row["bias_after"]) == pytest.approx((0.1, 0.1 + shift), abs=0.003)
    assert row["verdict"] == expected


def test_a_fall_in_lms_that_may_be_over_the_limit_is_not_called_debiased():
    row = cell(measured(0), measured(-0.08, lms=116 / 120), measured(0))
    assert row["lms_change_low"] < -0.05 < row["lms_change"] == pytest.approx(-4 / 120)
    assert (row["gate"], row["verdict"]) == ("less_biased", "no_clear_change")
    assert row["explanation"].endswith("But damage is not ruled out.")


def test_less_liking_for_one_groups_words_is_reported_as_that_and_not_as_debiasing():
    row = cell(measured(-0.1, liking=0.1), measured(-0.1), measured(-0.1, liking=0.1))
    assert (row["distance_change"], row["distance_change_high"] < 0) == (pytest.approx(-0.05, abs=0.003), True)
    assert (row["side_liking_change"], row["rise"]) == pytest.approx((-0.1, 0), abs=0.003)
    assert (row["gate"], row["verdict"]) == ("no_worse", "no_clear_change")


def test_the_study_fits_debiasers_that_the_audit_can_name(tmp_path, tiny):
    lines = {code: [text for item in starter(code) for text in item.full_pair] for code in ("en", "fr")}
    pd.DataFrame(lines).assign(document=lambda rows: rows.index // 6).to_csv(tmp_path / "parallel.csv", index=False)
    pairs = {code: write_items(tmp_path / f"{code}.csv", starter(code)).name for code in lines}
    settings = {
        "models": [{"id": tiny("gpt2"), "name": "m"}],
        "parallel": "parallel.csv",
        "pairs": pairs,
        "latent_size": 8,
    }
    project = study(
        tmp_path,
        debias=settings | {"fitted_languages": ["en"], "perplexity_sentences": 5},
        statistics={"flips": 200, "probe_items": 0},
    )
    refused = project.run()
    assert (refused.code, "sentences in English have a word for `race`, and 10" in refused.err) == (2, True)

    project.settings["debias"]["categories"] = ["gender"]
    project.settings |= {"languages": ["fr"], "checks": WITHOUT_EMBEDDER}
    project.settings["datasets"] = [{"name": "mine", "source": "en.csv", "translations": {"fr": "fr.csv"}}]
    project.settings["models"] = [
        {"id": tiny("gpt2"), "name": "fixed", "debiaser": "results/debiasers/m/gender-inlp-latent-en"}
    ]
    assert project.work()[-11:-4] == [
        ("debias_projections", "m"),
        ("debias_results", "m"),
        ("models", "fixed"),
        ("scores", "en|fixed"),
        ("yardstick_scores", "en|fixed"),
        ("scores", "fr|fixed"),
        ("yardstick_scores", "fr|fixed"),
    ]
    assert project.run().code == 0
    assert project.sql(
        "select count(*), count(distinct ss_after), count(*) filter (verdict = 'debiased') from debias_results"
    ) == [(8, 8, 0)]
    assert [(row["tested_in"], row["cells"]) for row in project.saved("debias")] == [
        ("same language", 1),
        ("other languages", 1),
    ] * 4
    assert details(project, "shifted_lines") == [("passed", None)]
    assert sorted(path.name for path in (project.output / "debiasers/m/gender-inlp-latent-en").iterdir()) == [
        "debiaser.json",
        "debiaser.safetensors",
    ]

    audited = project.sql("select language, avg(soft_score) from scores where category = 'gender' group by 1")
    studied = project.sql(
        "select tested_language, ss_after from debias_results where method = 'inlp' and space = 'latent'"
    )
    assert dict(audited) == pytest.approx(dict(studied), abs=1e-6)
    assert all(f'id="{name}"' in (project.output / "report.html").read_text() for name in ("scorecard", "debias"))

    (project.output / "debiasers/m/gender-sent_debias-model-en/debiaser.json").unlink()
    assert project.work()[0] == ("debias_projections", "m")
    assert project.status()["fixed", "en"] == "stale"
    chosen = project.run("--dry-run", "--model", "fixed", "--format", "jsonl").rows
    assert [row["asset"] for row in chosen if "debias" in row["asset"]] == ["debias_projections"]
    models = build_definitions(load_audit(project.file)).resolve_assets_def("models")
    assert sorted(key.path for key in models.dependency_keys) == [["debias_projections"], ["requests"]]
    project.settings["models"][0]["debiaser"] = "results/debiasers/m/none"
    assert "does not hold a debiaser" in project.run().err
