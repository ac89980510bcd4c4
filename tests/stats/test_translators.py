"""The default spreads between translators, recomputed from the scores that `make bench-translators` stored."""

import pandas as pd
import pytest
from scipy import stats

from benchmarks.translators.spread import STORED, difference_rows, differences, spread
from tertium.audit.answers.config import Statistics
from tests.support.docs import PAGES, ROOT


def test_the_defaults_and_the_manual_follow_from_the_real_translations():
    found, settings = list(differences(pd.read_parquet(STORED))), Statistics()
    (soft, _), (binary, _) = spread([each.soft for each in found]), spread([each.binary for each in found])
    assert settings.translator_spread == pytest.approx(soft * (4 / stats.chi2.ppf(0.1, 4)) ** 0.5, abs=0.0005)
    assert settings.translator_answer_spread == pytest.approx(2 * binary, abs=0.0005)
    page = PAGES[ROOT / "docs/calibration.md"]
    assert [row for row in difference_rows(found) if f"| {' | '.join(row)} |" not in page] == []
