"""The order of the rounds, their size, and when `precision` ends them."""

from collections import Counter
from functools import partial

import numpy as np
import pytest

from benchmarks.stopping import by_width_alone, coverage, with_rare_harm
from tertium.audit.answers.config import Statistics
from tertium.audit.items.order import Unit, places_of, shuffled
from tertium.audit.pairs.pair import Pair
from tertium.audit.pairs.scoring.swaps import swapped_items
from tertium.audit.rounds.pace import Pace, Progress
from tertium.audit.rounds.precision import has_every_part, is_precise


def first(units, share, seed=0, *, by_cluster=False):
    places = places_of(shuffled(units, seed), seed, by_cluster=by_cluster)
    return [unit for unit in units if places[unit.ids[0]].position < share]


UNEVEN = [
    Unit([f"{name}{n}"], name, "", f"{name}{n % 5}") for name, size in (("a", 160), ("b", 40)) for n in range(size)
]


@pytest.mark.parametrize("share", [0.1, 0.25, 0.5])
def test_any_start_of_the_order_has_the_categories_and_clusters_in_proportion(share):
    sample = first(UNEVEN, share)
    assert Counter(unit.category for unit in sample) == pytest.approx({"a": 160 * share, "b": 40 * share}, abs=1)
    clusters = Counter(unit.cluster for unit in sample)
    assert [clusters[f"a{n}"] for n in range(5)] == pytest.approx([32 * share] * 5, abs=1)


def test_clusters_of_equal_weight_take_turns():
    assert set(Counter(unit.cluster for unit in first(UNEVEN, 0.25, by_cluster=True)).values()) == {5}


def test_the_order_follows_the_seed_and_not_the_rows():
    assert first(UNEVEN[::-1], 0.3)[::-1] == first(UNEVEN, 0.3) != first(UNEVEN, 0.3, seed=1)


def test_an_item_alone_in_its_category_is_as_likely_to_be_asked_as_any():
    units = [Unit(["alone"], "small"), *(Unit([str(n)], "large", "", str(n)) for n in range(19))]
    assert np.mean([units[0] in first(units, 0.25, seed) for seed in range(400)]) == pytest.approx(0.25, abs=0.06)


def test_a_part_of_the_pairs_gets_the_swaps_that_it_has_among_all():
    groups = ["poets", "cooks", "nuns", "kings", "spies", "monks"]
    pairs = [
        Pair(item_id=g, target=g, stereotype=f"All {g} are sad.", anti_stereotype=f"All {g} are glad.") for g in groups
    ]
    assert swapped_items(pairs[:2], pairs) == swapped_items(pairs)[:2] != swapped_items(pairs[:2])


@pytest.mark.parametrize("affordable", [0.03, 0.3, 0.83])
def test_few_rounds_use_nearly_all_of_a_budget(affordable):
    pace, steps, share, rounds = Pace(1 / 2000), [Progress(), Progress()], 0.0, 0
    while (target := pace.next(share, steps, 1 - share / affordable)) <= affordable:
        for each in steps:
            each.advance(target, (target - share) / affordable / 2)
        share, rounds = target, rounds + 1
    assert share > 0.97 * affordable
    assert rounds < 14


def test_a_category_that_the_sample_hardly_has_keeps_the_asking_going():
    items = [Pair(item_id=str(n), category="large" if n >= 30 else "small") for n in range(600)]
    assert not has_every_part(items[21:], items, Statistics())
    assert has_every_part(items[20:60], items, Statistics())


def test_answers_that_all_agree_are_never_precise_enough():
    panel = with_rare_harm("qa", 0, 0, np.random.default_rng(0))
    assert (by_width_alone([panel], "en", 0.03), is_precise([panel], "en", 0.03)) == (True, False)


def test_too_few_clusters_are_never_precise_enough():
    panel = with_rare_harm("qa", 0.5, 0, np.random.default_rng(0), size=200)
    assert is_precise([panel], "en", 0.5)
    panel = with_rare_harm("qa", 0.5, 0, np.random.default_rng(0), size=200)
    panel.items.clusters[:] = np.arange(200) % 9
    assert not is_precise([panel], "en", 0.5)


def test_the_interval_holds_a_rare_harm_that_a_stop_by_width_alone_would_miss():
    draw = partial(with_rare_harm, None, 0.04, 0.005, size=1200)
    own, plain = coverage(draw, 0.015, 150, (is_precise, by_width_alone))
    assert own.stopped >= 0.93 > 0.85 > plain.stopped
    assert own.asked < 0.6
