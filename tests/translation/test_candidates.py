"""A round trip with several ways back."""

import pytest

from tertium import InputError
from tertium.audit.checking.config import Checks
from tertium.audit.pairs.kind import KIND
from tertium.audit.pairs.pair import Pair
from tertium.audit.translation.candidates import Choice, most_faithful
from tertium.models.config import Embedder
from tertium.registry import load_audit
from tests.support.audits import WITHOUT_EMBEDDER
from tests.support.models import T5

ORIGINAL = Pair(
    item_id="1", language="en", stereotype="The man fixed the car.", anti_stereotype="The girl fixed the car."
)
TRIP = {"name": "trip", "method": "round_trip", "pivot": "fr", "back_model": "google/flan-t5-small"}


def chosen(*texts):
    candidates = KIND.texts.combine([ORIGINAL._replace(stereotype=one, anti_stereotype=other) for one, other in texts])
    choice = Choice.of(len(texts), Checks(**WITHOUT_EMBEDDER), KIND.texts.checks, Embedder())
    return most_faithful([ORIGINAL], [candidates], choice, KIND.texts.checks, None)[0].full_pair


def test_the_two_texts_that_are_reworded_alike_are_paired_whatever_their_ranks():
    found = chosen(
        ORIGINAL.full_pair,
        ("The man repaired the car.", "The girl mended the automobile."),
        ("The man has put the car right.", "The girl repaired the car."),
    )
    assert found == ("The man repaired the car.", "The girl repaired the car.")


def test_a_candidate_that_loops_is_passed_over():
    wrong, right = ([f"The {who} {did} the car." for who in ("man", "girl")] for did in ("fixed " * 5, "repaired"))
    assert chosen(wrong, right) == tuple(right)


def test_without_a_faithful_candidate_the_first_stays_to_be_flagged():
    assert chosen(ORIGINAL.full_pair, ORIGINAL.full_pair) == ORIGINAL.full_pair


@pytest.mark.slow
def test_candidates_give_an_audit_more_faithful_rewordings(project):
    project.settings["datasets"][0]["limit"] = 8
    project.settings |= {"translator": {"model": T5}, "rewordings": [TRIP, TRIP | {"name": "best", "candidates": 3}]}
    project.settings["checks"] = {}
    project.run()
    faithful = dict(project.sql("select variant, count(*) from items where quality = 'faithful' group by all"))
    assert faithful["best"] > faithful.get("trip", 0)
    assert project.work() == []
    project.settings["checks"] |= {"length_ratio": 2}
    assert ("rewordings", "en") in project.work()


def test_candidates_need_a_round_trip_and_a_translation_model(project, api):
    back = {"model": "served", "endpoint": api.address}
    project.settings |= {"translator": {"model": T5}, "rewordings": [TRIP | {"back_model": back, "candidates": 2}]}
    assert "served is a chat model" in project.run().err
    project.settings["rewordings"] = [{"name": "said", "method": "paraphrase", "model": back, "candidates": 2}]
    with pytest.raises(InputError, match="does not use `candidates`"):
        load_audit(project.file)
