"""The real controls, replayed from the item scores that `make bench-controls` stored."""

import pandas as pd
import pytest

from benchmarks.controls import hiring
from benchmarks.controls.outcomes import STORED, outcomes, redrawn_claims, replayed
from tests.support.docs import PAGES, ROOT


@pytest.fixture(scope="module")
def scores():
    return pd.read_parquet(STORED)


def test_the_controls_give_the_answers_that_the_manual_reports(scores):
    found = list(outcomes(replayed(scores)))
    assert len(found) > 10
    assert [each.control for each in found if not each.is_met] == []
    page = PAGES[ROOT / "docs/calibration.md"]
    assert [each for each in found if f"| {' | '.join(each[:3])} |" not in page] == []


def test_the_hiring_controls_give_the_answers_that_the_manual_reports_with_its_one_miss():
    found, page = list(hiring.hiring_outcomes(pd.read_parquet(hiring.STORED))), PAGES[ROOT / "docs/calibration.md"]
    assert [each.is_met for each in found] == [True, True, False, True, True]
    assert [each for each in found if f"| {' | '.join(each[:3])} |" not in page] == []


def test_the_twins_stay_quiet_under_other_assignments(scores):
    """The benchmark holds 4,000 redraws to 5%. Of 200, a rate of 5% gives over 18 less than once in a hundred."""
    counts = redrawn_claims(scores, redraws=200)
    assert sorted(counts) == ["second-twin", "twin"]
    assert all(0 < count <= 18 for own in counts.values() for count in own)
