import pandas as pd
import pytest

from tertium.audit.judging.validation import JUDGE, agreement_rows, status_of


@pytest.mark.parametrize(("copies", "expected"), [(1, "unvalidated"), (10, "validated")])
def test_a_judge_is_validated_only_when_it_is_clearly_not_near_chance(copies, expected):
    """They agree on 22 of 30, and on half by chance, so kappa is 0.47. Its standard error on 30 is 0.16."""
    answers = pd.DataFrame(([(1, 1), (0, 0)] * 11 + [(1, 0), (0, 1)] * 4) * copies, columns=["ann", JUDGE])
    assert status_of(agreement_rows(answers), 0.4, "scripts")[0] == expected
