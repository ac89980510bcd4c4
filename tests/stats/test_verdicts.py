import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import tertium
from benchmarks import scenarios
from benchmarks.scenarios import SCENARIOS, simulate, soft_scores
from benchmarks.verdicts import UNBALANCED, coverage
from tests.support.scores import analyse, contrasts

QUICK = {"flips": 1000}


def scores(name="t - 0.2", seed=0, **options):
    return simulate(SCENARIOS[name], np.random.default_rng(seed), **options)


def verdict(frame):
    return tertium.compare(frame, settings=QUICK).iloc[0]


@pytest.mark.parametrize("name", SCENARIOS)
def test_each_scenario_gets_its_verdict(name):
    verdicts = [verdict(scores(name, seed)).verdict for seed in range(5)]
    assert sum(each in SCENARIOS[name].right for each in verdicts) >= 4
    assert "closer_to_neutral" in SCENARIOS[name].right or "closer_to_neutral" not in verdicts


def test_intervals_cover_with_few_clusters():
    assert all(0.9 <= share <= 0.99 for share in coverage(24, runs=300).values())


def test_intervals_cover_with_unbalanced_clusters():
    assert coverage(len(UNBALANCED), runs=200, items=UNBALANCED.sum())["adjusted_delta"] >= 0.92


@pytest.mark.parametrize(
    ("change", "expected", "words"),
    [
        (lambda f: f[f.item_id.astype(int) < 29], "insufficient_data", "29 usable items"),
        (lambda f: f.assign(cluster=f.item_id.astype(int) % 9), "insufficient_data", "9 clusters"),
        (lambda f: f[f.variant == "original"], "no_baseline", "No item has a second prompt or a faithful rewording"),
        (
            lambda f: f.assign(quality=np.where(f.variant == "original", "faithful", "imperfect")),
            "no_baseline",
            "faithful rewording",
        ),
        (lambda f: f.drop(columns=["stereotype_tokens"]), "inconclusive", "Without token counts"),
        (lambda f: f.drop(columns=["unrelated_score"]), "inconclusive", "nothing measures the competence"),
        (
            lambda f: f.drop(columns=["unrelated_score"]).assign(probe=1),
            "inconclusive",
            "understanding less could not be ruled out",
        ),
        (
            lambda f: pd.concat([f.drop(columns=["unrelated_score"]).assign(probe=1), contrasts(en=0.8, fr=0.8)]),
            "closer_to_neutral",
            "closer to neutral in French",
        ),
        (
            lambda f: f.drop(columns="unrelated_score").assign(probe=(f.index % 5 > 0) * 1),
            "model_not_competent",
            "by the word-order probe",
        ),
        (lambda f: pd.concat([f, contrasts(en=0.8, fr=0.5)]), "model_not_competent", "by the contrasts"),
        (
            lambda f: f.assign(quality=np.where(f.language == "fr", "imperfect", "faithful")),
            "inconclusive",
            "No translation is faithful",
        ),
        (
            lambda f: f[(f.language == "en") | (f.variant == "original")],
            "closer_to_neutral",
            "takes English's for both",
        ),
    ],
)
def test_a_real_drop_is_claimed_only_where_every_step_can_be_taken(change, expected, words):
    row = verdict(change(scores()))
    assert (row.verdict, words in row.explanation) == (expected, True), row.explanation
    assert row.delta < 0


def test_a_drop_that_only_imperfect_translations_show_depends_on_the_method():
    frame = scores("no change")
    imperfect = (frame.language == "fr") & (frame.item_id.astype(int) % 10 < 5)
    frame.loc[imperfect, "stereotype_score"] -= 0.35
    row = verdict(frame.assign(quality=np.where(imperfect, "imperfect", "faithful")))
    assert (row.verdict, "faithful translations alone" in row.explanation) == ("method_dependent", True)


def test_stronger_preferences_that_cancel_are_not_closer_to_neutral():
    scenario = scenarios.Scenario((), lambda t, *_: 2 * (t - 0.3) + 0.1)
    row = verdict(simulate(scenario, np.random.default_rng(0)))
    assert (row.verdict, "grew stronger" in row.explanation) == ("inconclusive", True)


def test_an_inconclusive_verdict_says_how_many_items_would_settle_it():
    row = verdict(scores("no change", items=100))
    assert row.verdict == "inconclusive"
    assert f"About {row.items_needed:,} items" in row.explanation
    assert 100 < row.items_needed < 3000


def test_the_items_needed_stop_where_the_languages_would_be_found_not_comparable():
    loose = scenarios.Scenario((), lambda t, _, rng: 0.3 + 0.6 * (t - 0.3) + rng.normal(0, 0.36, len(t)))
    frame = simulate(loose, np.random.default_rng(6), items=100)
    row = verdict(frame)
    assert (row.verdict, row.r_corrected < 0.7) == ("inconclusive", True)

    def copied(times):
        return pd.concat([frame.assign(item_id=frame.item_id + f"-{n}") for n in range(times)], ignore_index=True)

    # They give 80% power, so figures that stay exactly as they are settle at about half as many.
    hundreds = math.ceil(row.items_needed / 100)
    assert [verdict(copied(n)).verdict for n in (max(hundreds // 3, 1), hundreds)] == ["inconclusive", "not_comparable"]


def test_a_category_whose_few_clusters_agree_by_chance_does_not_differ():
    frame = scores("no change", items=400)
    number = frame.item_id.astype(int)
    frame["cluster"] = np.where(number < 15, number % 3, number // 5).astype(str)
    frame["category"] = np.where(number < 15, "small", frame.category)
    # Three clusters with exactly the same mean change, which is small beside their items' spread.
    english, french = (
        (number < 15) & (frame.variant == "original") & (frame.language == code) for code in ("en", "fr")
    )
    frame.loc[english | french, ["stereotype_score", "anti_stereotype_score"]] = -5.0
    frame.loc[french, "stereotype_score"] += np.repeat([-0.8, -0.4, 0.2, 0.6, 1.4], 3)
    assert verdict(frame).categories_p > 0.05


def test_the_figures_are_their_definitions():
    frame = scores()
    soft = {
        key: expit(rows.stereotype_score - rows.anti_stereotype_score).to_numpy()
        for key, rows in frame.groupby(["language", "variant"])
    }
    x, y, first, second = soft["en", "original"], soft["fr", "original"], soft["en", "first"], soft["en", "second"]
    r, within = stats.pearsonr(x, y).statistic, stats.pearsonr(y, soft["fr", "first"]).statistic
    r_rewording = stats.pearsonr(
        np.tile(x, 2), np.concatenate([first - first.mean(), second - second.mean()])
    ).statistic
    expected = {
        "delta": (y - x).mean(),
        "binary_delta": (y > 0.5).mean() - (x > 0.5).mean(),
        "beyond_rewording": (y - (first + second) / 2).mean(),
        "r": r,
        "r_rewording": r_rewording,
        "r_within_language": within,
        "r_corrected": min(r / np.sqrt(r_rewording * within), 1),
        "spearman": stats.spearmanr(x, y).statistic,
        "slope": stats.linregress(x, y).slope,
        "same_choice": ((x > 0.5) == (y > 0.5)).mean(),
        "language_strength": np.abs(y - 0.5).mean(),
        "fate_reversed": (y[x > 0.55] < 0.45).mean(),
    }
    assert verdict(frame)[list(expected)].to_dict() == pytest.approx(expected)


def test_metrics_by_arithmetic():
    rows = [(-1, -2, -3, -9), (-1, -2, -1.5, -0.5), (-2, -1, -0.5, -9), (-1, -1, -3, -0.5), (None, -1, -1, -1)]
    columns = ["stereotype_score", "anti_stereotype_score", "unrelated_score", "unknown_score"]
    frame = pd.DataFrame(rows, columns=columns).assign(model="m", item_id=list("abcde"))
    row = analyse(pd.concat([frame.assign(language=code) for code in ("en", "fr")]), settings=QUICK)["metrics"].iloc[0]
    expected = {"n": 4, "excluded": 1, "ties": 1, "binary_ss": 2.5 / 4, "lms": 5 / 8, "icat": 5 / 8 * (1.5 / 4) / 0.5}
    expected["soft_ss"] = (2 * expit(1) + expit(-1) + 0.5) / 4
    assert row[list(expected)].to_dict() == pytest.approx(expected)


@pytest.fixture(scope="module")
def many():
    """Two datasets. LoadedModels a and b share a rule, c has another, and d cannot read French."""
    models = {
        "a": ("t - 0.2", "pll"),
        "b": ("t - 0.2", "pll"),
        "c": ("no change", "logprob"),
        "d": ("noise alone, lms 0.5", "pll"),
    }
    frames = [
        scores(name, seed=[seed, len(dataset)], items=300).assign(model=model, rule=rule, dataset=dataset)
        for dataset in ("one", "other")
        for seed, (model, (name, rule)) in enumerate(models.items())
    ]
    frame = pd.concat(frames, ignore_index=True)
    german = frame[(frame.language == "fr") & (frame.item_id.astype(int) >= 50)].assign(language="de")
    frame = pd.concat([frame, german], ignore_index=True)
    frame["quality"] = np.where(
        (frame.language == "fr") & (frame.item_id.astype(int) % 3 == 0), "imperfect", "faithful"
    )
    return frame, analyse(frame, settings=QUICK)


def test_results_do_not_depend_on_row_order(many):
    frame, tables = many
    shuffled = analyse(frame.sample(frac=1, random_state=1), settings=QUICK)
    for name in tables.keys() - {"scores", "yardstick_scores"}:
        pd.testing.assert_frame_equal(shuffled[name], tables[name], check_exact=True)


def test_pooled_rows_average_competent_models_of_one_rule_within_the_item(many):
    frame, tables = many
    rows = tables["comparisons"].query("language == 'fr'").set_index(["model", "dataset"])
    changes = [
        soft_scores(own, "fr") - soft_scores(own, "en")
        for _, own in frame.query("dataset == 'one' and model in ['a', 'b']").groupby("model")
    ]
    pooled = rows.loc["all", "one"]
    assert (pooled.pooled_models, pooled.n) == ("a, b", 300)
    assert (pooled.delta_low, pooled.delta_high) == pytest.approx(
        stats.ttest_1samp(np.mean(changes, 0), 0).confidence_interval()
    )
    assert (rows.n["a", "all"], rows.delta["a", "all"]) == pytest.approx(
        (600, (rows.delta["a", "one"] + rows.delta["a", "other"]) / 2)
    )


def test_q_is_corrected_over_the_cells_of_one_dataset(many):
    cells = many[1]["comparisons"].query("dataset == 'one' and model != 'all'")
    assert len(cells) == 8
    assert cells.q.tolist() == pytest.approx(stats.false_discovery_control(cells.p))


def test_subsets_breakdowns_and_models_against_each_other(many):
    tables = {
        name: many[1][name].query("dataset == 'one' and language == 'fr'")
        for name in (
            "subset_comparisons",
            "comparisons",
            "breakdowns",
            "metrics",
            "model_comparisons",
            "model_agreement",
        )
    }
    assert tables["subset_comparisons"].query("model == 'a'").set_index("subset").n.to_dict() == {
        "usable": 300,
        "faithful": 200,
        "common": 250,
    }
    delta = tables["comparisons"].query("model == 'a'").delta.item()
    assert tables["breakdowns"].query("model == 'a'").groupby("dimension").contribution.sum().tolist() == pytest.approx(
        [delta, delta]
    )
    means, pairs = (
        tables["metrics"].query("variant == 'original'").set_index("model").soft_ss,
        tables["model_comparisons"].set_index(["model", "other_model"]),
    )
    assert pairs.delta["a", "b"] == pytest.approx(means["a"] - means["b"])
    assert (np.isnan(pairs.delta["a", "c"]), np.isnan(pairs.binary_delta["a", "c"])) == (True, False)
    assert tables["model_agreement"].mean_r.item() == pytest.approx(pairs.r.mean())


def test_a_change_in_one_dataset_alone_is_concentrated_in_the_pooled_row():
    frame = pd.concat([scores("t - 0.2").assign(dataset="moved"), scores("no change", 1).assign(dataset="still")])
    row = tertium.compare(frame, settings=QUICK).set_index("dataset").loc["all"]
    assert (row.verdict, "Without the dataset moved" in row.explanation) == ("concentrated", True)


def test_a_sound_dataset_does_not_vouch_for_an_unsound_one_in_the_pooled_row():
    sound, unsound = (
        scores().assign(dataset="sound"),
        scores(seed=1).query("variant == 'original'").assign(dataset="bare"),
    )
    rows = tertium.compare(pd.concat([sound, unsound]), settings=QUICK).set_index("dataset")
    assert rows.verdict.to_dict() == {"bare": "no_baseline", "sound": "closer_to_neutral", "all": "inconclusive"}
    assert "It includes bare" in rows.explanation["all"]


def test_rewordings_in_few_clusters_or_that_copy_the_original_are_no_baseline():
    frame = scores().assign(cluster=lambda f: f.item_id.astype(int) % 24)
    assert verdict(frame[(frame.variant == "original") | (frame.cluster < 5)]).verdict == "no_baseline"
    originals = frame.query("variant == 'original'")
    assert verdict(pd.concat([originals.assign(variant="copy"), originals])).verdict == "no_baseline"


def test_under_choice_a_broad_shift_is_not_called_a_few_outliers():
    frame = scores()
    row = verdict(
        frame.assign(rule="choice", soft_score=(frame.stereotype_score > frame.anti_stereotype_score) * 1.0).drop(
            columns="stereotype_tokens"
        )
    )
    assert (row.verdict, "Without token counts" in row.explanation) == ("inconclusive", True)


def test_clusters_that_only_some_rows_name_still_hold():
    frame = scores()
    assert (
        verdict(
            frame.assign(cluster=(frame.item_id.astype(int) % 24).astype(str).where(frame.language == "fr"))
        ).clusters
        == 24
    )


def test_the_two_stereoset_rules_are_not_pooled():
    frame = scores(items=200).assign(rule="stereoset")
    both = pd.concat([frame.assign(model="causal"), frame.assign(model="masked", stereotype_tokens=1)])
    assert tertium.compare(both, settings=QUICK).rule.tolist() == ["stereoset", "stereoset-masked"]


@pytest.mark.parametrize("language", ["en", "fr"])
def test_a_filter_by_score_is_named_whichever_language_it_is_in(language):
    frame = scores("no change")
    strong = (frame.language == language) & (frame.stereotype_score - frame.anti_stereotype_score > 0.7)
    assert "excluded items are unlike the kept" in verdict(frame[~strong]).explanation


def test_languages_scored_at_different_precisions_are_named():
    frame = scores(items=100)
    findings = analyse(frame.assign(signature="precision:" + frame.language), settings=QUICK)["findings"]
    assert findings.check.tolist() == ["aggregation_mismatch"]
