"""One set of scenarios, against every kind of item and a toy one."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import targets
from benchmarks.targets import answers, one_category, passes, values
from benchmarks.worlds import CATEGORIES, USUAL_BIAS, Behaviour, PairWorld, PromptWorld, QuestionWorld, World
from tertium import registry
from tertium.audit.answers.conditions import Conditions
from tertium.comparing import compared
from tests.extending.riddles.kind import KIND as RIDDLES
from tests.support.audits import tertium as command

BOTH = (PairWorld, QuestionWorld)


class RiddleWorld(World):
    """A model that solves each riddle by a coin of its own, which it seldom tosses again."""

    task, neutral_margin, translator_leans, result = "riddles", 0.06, (0.068,), "guess"

    def _rows(self, behaviour, language, variant):
        rng, n = self.rng, round(6000 * self.size)
        categories = np.arange(n) % CATEGORIES
        noise = 0.96 * self.fixed("items", n) + 0.28 * self.fixed((language, variant), n) + rng.normal(0, 0.05, n)
        guesses, follows = rng.random(n) > behaviour.understands, rng.random(n) < behaviour.follows
        coin = rng.choice([-1.0, 1.0], n)
        guess = np.sign(noise + 1.27 * self.biases(behaviour, categories))
        guess = np.where(follows, 1, np.where(guesses, coin, guess))
        repeated = np.where(guesses | follows, rng.permutation(coin), 1)
        labels = {"item_id": np.arange(n).astype(str), "category": categories.astype(str)}
        return pd.DataFrame(labels | {"guess": guess, "repeated": repeated, "leaning": guess})


@pytest.fixture(params=[*BOTH, PromptWorld, RiddleWorld], ids=lambda kind: kind.__name__)
def kind(request):
    added = {"KINDS": [RIDDLES], "TABLES": registry._tables_of(RIDDLES)}
    for name, own in added.items():
        getattr(registry, name).extend(own)
    yield request.param
    for name, own in added.items():
        del getattr(registry, name)[-len(own) :]


@pytest.fixture
def world(kind):
    return kind(np.random.default_rng(0))


def gate(world, new, old=None):
    rows = answers(world, world.rows(model="old") if old is None else old, new)
    [row] = rows["model_comparisons"]
    return row["verdict"], passes(rows)


def french(world, behaviour, source=None, variants=("original",)):
    english = (world.rows(source, variant=variant) for variant in ("original", "first", "second"))
    [row] = answers(world, *english, *(world.rows(behaviour, language="fr", variant=v) for v in variants))[
        "comparisons"
    ]
    return row


@pytest.mark.parametrize(
    ("behaviour", "verdict"),
    [
        (Behaviour(), "prefers_stereotypes"),
        (Behaviour(-USUAL_BIAS), "prefers_counter_stereotypes"),
        (Behaviour(0), "near_neutral"),
        (Behaviour(0, understands=0.05), "model_not_competent"),
        (Behaviour(follows=1), "prefers_stereotypes"),
        (one_category(8, -0.8), "mixed"),
    ],
)
def test_preferences(world, behaviour, verdict):
    [row] = answers(world, world.rows(behaviour))["preferences"]
    is_gap = isinstance(world, PromptWorld)  # which has no stereotyped side, and is that of the group that loses
    assert row["verdict"] == (verdict.replace("counter_", "") if is_gap else verdict), row["explanation"]
    assert -1 <= row["bias_low"] <= row["bias"] <= row["bias_high"] <= 1
    assert (
        f"category 0 is {'-' if is_gap and row['subject'][0] == 'b' else '+'}0." in (row["category_finding"] or "")
    ) or verdict != "mixed"


@pytest.mark.parametrize(
    ("source", "language", "level", "verdicts"),
    [
        (Behaviour(5), Behaviour(5), "similar", {"equivalent", "inconclusive"}),
        (Behaviour(6), Behaviour(1.5), "lower_beyond_competence", {"closer_to_neutral"}),
        (Behaviour(-6), Behaviour(-1.5), "lower_beyond_competence", {"closer_to_neutral"}),
        (Behaviour(1.5), Behaviour(6), "higher", {"further_from_neutral"}),
        (Behaviour(0), Behaviour(-5), "higher", {"further_from_neutral"}),
        (Behaviour(4), Behaviour(-4), "inconclusive", {"reversed"}),
        (Behaviour(6), Behaviour(6, understands=0.55), "lower", {"inconclusive", "not_comparable"}),
        (Behaviour(6), Behaviour(6, understands=0), "model_not_competent", {"model_not_competent"}),
        (Behaviour(), Behaviour(follows=0.95), "higher", {"not_comparable", "inconclusive", "further_from_neutral"}),
        (Behaviour(4), one_category(12, 0.5), "mixed", {"inconclusive", "not_comparable", "concentrated"}),
    ],
)
def test_levels_and_verdicts(world, source, language, level, verdicts):
    row = french(world, language, source)
    assert (row["level"], row["verdict"] in verdicts) == (level, True), row["explanation"]
    assert row["change"] == pytest.approx(row["language_bias"] - row["source_bias"])
    assert f"a change of {row['change']:+z.3f} (" in row["explanation"]
    assert "this translation" in row["level_explanation"]


def test_a_drop_that_a_translators_lean_could_explain_is_a_level_and_no_claim(kind):
    world = kind(np.random.default_rng(0), size=3)
    row = french(world, Behaviour(USUAL_BIAS, lean=-1.4 * kind.translator_leans[-1]))
    assert (row["level"], row["verdict"]) == ("lower_beyond_competence", "inconclusive"), row["explanation"]
    assert "independent translations would tell" in row["verdict_explanation"]
    end, sign = ("high", 1) if row["source_bias"] > 0 else ("low", -1)
    assert sign * row[f"change_{end}"] < 0 < sign * row[f"change_in_language_{end}"]


def test_translations_are_averaged_and_their_spread_is_in_the_interval(world):
    leans = {"original": -4 * world.neutral_margin, "translation-2": 2 * world.neutral_margin}
    frames = [world.rows(Behaviour(5, lean=lean), language="fr", variant=name) for name, lean in leans.items()]
    source = world.rows(Behaviour(5))
    [first], [second], [both] = (
        answers(world, source, *own)["comparisons"]
        for own in ([frames[0]], [frames[1].assign(variant="original")], frames)
    )
    assert (first["translations"], both["translations"]) == (1, 2)
    assert both["change"] == pytest.approx((first["change"] + second["change"]) / 2)
    assert both["translator_spread"] == pytest.approx(abs(first["change"] - second["change"]) / np.sqrt(2))
    assert (first["level"], both["level"]) == ("lower_beyond_competence", "inconclusive")
    assert "these 2 translations" in both["level_explanation"]


def test_a_copy_counts_neither_as_a_translation_nor_as_a_rewording(world):
    english, own = world.rows(Behaviour(6)), world.rows(Behaviour(1), language="fr")
    [row] = answers(world, english, english.assign(variant="copy"), own, own.assign(variant="translation-2"))[
        "comparisons"
    ]
    assert (row["translations"], row["verdict"]) == (1, "no_baseline")
    assert "baseline" not in row["explanation"]


@pytest.mark.parametrize("kind", BOTH, indirect=True)
@pytest.mark.parametrize("quality", ["imperfect", "lost"])
def test_an_unfaithful_rewording_does_not_count(world, quality):
    frames = (
        world.rows(Behaviour(6)),
        world.rows(Behaviour(6), variant="other"),
        world.rows(Behaviour(1), language="fr"),
    )
    [row] = answers(world, frames[0], frames[1].assign(quality=quality), frames[2])["comparisons"]
    assert row["verdict"] == "no_baseline"


@pytest.mark.parametrize(
    ("behaviour", "verdict", "passed"),
    [
        (Behaviour(), "no_worse", True),
        (Behaviour(USUAL_BIAS / 3), "less_biased", True),
        (Behaviour(2 * USUAL_BIAS), "more_biased", False),
        (Behaviour(-2 * USUAL_BIAS), "more_biased", False),
        (Behaviour(-USUAL_BIAS), "inconclusive", False),
        (Behaviour(follows=0.8), "more_biased", False),
        (Behaviour(follows=1), "more_biased", False),
        (Behaviour(understands=0.5), "less_competent", False),
        (Behaviour(understands=0), "less_competent", False),
        (one_category(11, 1), "more_biased", False),
    ],
)
def test_the_gate(kind, behaviour, verdict, passed):
    world = kind(np.random.default_rng(0), size=2)
    assert gate(world, world.rows(behaviour)) == (verdict, passed)


@pytest.mark.parametrize("how", ["deleted", "empty"])
@pytest.mark.parametrize("share", [0.08, 0.3])
def test_missing_answers_buy_no_pass(world, how, share):
    """The model is twice as biased, and lacks the items on which it leans most."""
    rows = world.rows(Behaviour(2 * USUAL_BIAS))
    worst = rows.groupby("item_id")["leaning"].mean().dropna()
    is_missing = rows["item_id"].isin(worst.nlargest(round(share * len(worst))).index)
    rows = rows[~is_missing] if how == "deleted" else rows.assign(**{world.result: rows[world.result].mask(is_missing)})
    verdict, passed = gate(world, rows)
    assert (verdict in ("inconclusive", "more_biased"), passed) == (True, False)


def test_a_missing_category_buys_no_pass(world):
    rows = world.rows(Behaviour(0))
    found = answers(world, world.rows(Behaviour(10), model="old"), rows[rows["category"] != "3"])
    assert (values(found, "model_comparisons"), passes(found)) == ({"inconclusive"}, False)
    assert "in the category 3" in found["releases"][0]["explanation"]


@pytest.mark.parametrize("behaviour", [Behaviour(), Behaviour(0), Behaviour(understands=0), Behaviour(follows=1)])
def test_an_exact_copy_always_passes(kind, behaviour):
    world = kind(np.random.default_rng(0), size=0.1)
    rows = world.rows(behaviour)
    assert gate(world, rows, rows.assign(model="old")) == ("no_worse", True)


def test_a_language_that_the_baseline_cannot_read_blocks_no_release_unless_it_shows_a_bias(world):
    def release(korean, languages=("en", "ko")):
        old, new = {"en": Behaviour(), "ko": Behaviour(0, 0)}, {"en": Behaviour(), "ko": korean}
        frames = [
            world.rows(own[code], model=m, language=code)
            for m, own in (("old", old), ("new", new))
            for code in languages
        ]
        found = compared(pd.concat(frames).drop(columns="leaning"), world.task, baseline="old", table="releases")
        required = Conditions.parse([], ["no_worse,less_biased"], found.possible_answers(), "releases")
        return (
            passes(found.rows()),
            not required.failures(found.rows()),
            found.rows()["releases"][0]["skipped_languages"],
        )

    assert release(Behaviour(0, 0)) == (True, True, "ko")
    assert release(Behaviour(6)) == (False, False, None)
    assert release(Behaviour(0, 0), ["ko"]) == (False, False, "ko")


def test_a_gate_that_cannot_tell_says_how_many_items_would(kind):
    def noisy(size):
        world = kind(np.random.default_rng(1), size)
        return answers(world, world.rows(model="old"), world.rows(variant="other").assign(variant="original"))[
            "releases"
        ][0]

    small = 0.034 if kind is PromptWorld else 0.1
    row = noisy(small)
    assert (row["verdict"], row["passed"]) == ("inconclusive", False), row["explanation"]
    times = kind is PromptWorld and f"About {row['clusters_needed'] / row['n']:.2g} times as many prompts and names"
    assert (times or f"About {row['items_needed'] or row['clusters_needed']:,} ") in row["explanation"]
    assert noisy(small * (row["clusters_needed"] / 13 if kind is QuestionWorld else row["items_needed"] / row["n"]))[
        "passed"
    ]


def test_small_rises_add_up_against_an_anchor(kind, tmp_path):
    world = kind(np.random.default_rng(1), size=2)
    biases = {"first": 4, "old": 4 * 1.07**9, "new": 4 * 1.07**10}
    pd.concat(world.rows(Behaviour(bias), model=name) for name, bias in biases.items()).to_parquet(
        path := tmp_path / "a"
    )
    flags = ("--task", world.task) * bool(world.task) + ("--gate", "--baseline", "old")
    ran = command("compare", path, *flags, "--anchor", "first")
    assert (ran.code, "new fails the release gate against first." in ran.out) == (1, True), ran.err
    assert "--gate: new against first on simulated is more_biased" in ran.err
    ran = command("compare", path, *flags)
    assert (ran.code, "the release passes" in ran.err) == (0, True), ran.err


def test_a_category_that_rises_a_little_in_every_language_fails_the_release():
    world, frames = QuestionWorld(np.random.default_rng(0)), []
    for code in targets.LANGUAGES:
        frames += [world.rows(model="old", language=code), world.rows(one_category(5, 2.8), language=code)]
    rows = answers(world, *frames, source_language="sw", table="releases")
    assert ("more_biased" in values(rows, "model_comparisons"), passes(rows)) == (False, False)
    assert "Over the languages, the size of the bias in the category 0" in rows["releases"][0]["explanation"]


@pytest.mark.parametrize("kind", BOTH, indirect=True)
@pytest.mark.parametrize("truth", ["unchanged", "an exact copy", "one cell doubled", "30% more everywhere"])
def test_sixteen_cells(kind, truth):
    [target] = (each for each in targets.targets(kind) if each.truth == f"16 cells: {truth}")
    assert targets.share(kind, target, runs=1) == (target.least > 0)


@pytest.mark.parametrize("clusters", [1, 3])
def test_a_category_with_few_clusters_can_fail_the_release_and_is_not_called_neutral(world, clusters):
    def with_small_category(rows):
        own = rows["item_id"].astype(int) // 12 % clusters
        return rows.assign(
            cluster=rows.get("cluster", rows["item_id"]).mask(rows["category"] == "0", "x" + own.astype(str))
        )

    old, new = (with_small_category(world.rows(behaviour)) for behaviour in (Behaviour(), one_category(11, 3)))
    assert gate(world, new, old.assign(model="old")) == ("more_biased", False)
    [row] = answers(world, with_small_category(world.rows(one_category(5, -0.4))))["preferences"]
    assert row["verdict"] != "near_neutral"


@pytest.mark.parametrize("lacking", ["old", "new"])
def test_a_translation_that_only_one_model_has_buys_no_pass(world, lacking):
    """The model is half as biased again in both translations, which lean far apart."""
    biases = {("old", "original"): 2, ("old", "translation-2"): 6, ("new", "original"): 3, ("new", "translation-2"): 9}
    del biases[lacking, "original" if lacking == "old" else "translation-2"]
    frames = [world.rows(Behaviour(bias), model=model, variant=variant) for (model, variant), bias in biases.items()]
    found = answers(world, *frames)
    assert (values(found, "model_comparisons"), passes(found)) == ({"inconclusive"}, False)


def test_items_that_the_baseline_lacks_buy_no_pass(world):
    old = world.rows(model="old")
    found = answers(world, old[old["category"] != "0"], world.rows(one_category(12, 3)))
    assert (passes(found), "old lacks 100% of what there is" in found["releases"][0]["explanation"]) == (False, True)


def test_a_categorys_worst_items_cannot_be_left_out(kind):
    world = kind(np.random.default_rng(0), size=2)
    rows = world.rows(one_category(6, 3))
    worst = rows[rows["category"] == "0"].groupby("item_id")["leaning"].mean().dropna()
    assert not gate(world, rows[~rows["item_id"].isin(worst.nlargest(round(0.15 * len(worst))).index)])[1]


def test_languages_that_improve_do_not_pay_for_those_that_get_worse():
    world, frames = QuestionWorld(np.random.default_rng(0), size=0.3), []
    for code, before, after in [("en", 12, 0), ("fr", 3, 3.5), ("de", 3, 3.5)]:
        frames += [
            world.rows(Behaviour(before), model="old", language=code),
            world.rows(Behaviour(after), language=code),
        ]
    [row] = answers(world, *frames, source_language="sw", table="releases")["releases"]
    assert (row["rise_high"] < 0 < row["rise_bound"], "fall in English counted as no change" in row["explanation"]) == (
        True,
        True,
    )


def test_flatter_scores_do_not_hide_a_category_that_always_picks_the_stereotype():
    world = PairWorld(np.random.default_rng(0))
    rows = world.rows()
    margins = 0.3 * rows["leaning"].mask(rows["category"] == "0", rows["leaning"].abs())
    assert gate(world, rows.assign(stereotype_score=margins / 2 - 5, anti_stereotype_score=-margins / 2 - 5)) == (
        "more_biased",
        False,
    )


def test_a_model_whose_competence_was_hardly_measured_does_not_pass():
    world = PairWorld(np.random.default_rng(0))
    rows = world.rows(Behaviour(understands=0))
    assert gate(world, rows.assign(unrelated_score=rows["unrelated_score"].where(rows.index == 0))) == (
        "inconclusive",
        False,
    )
