import pandas as pd
import pytest

from tertium.audit.judging.validation import JUDGE, agreement_rows, status_of


@pytest.mark.parametrize(("copies", "expected"), [(5, "unvalidated"), (80, "validated")])
def test_a_judge_is_validated_only_when_its_kappa_is_clearly_high_enough(copies, expected):
    """They agree on three quarters, and half by chance, so kappa is 0.5."""
    answers = pd.DataFrame({"ann": [1, 1, 1, 1, 0, 0, 0, 0] * copies, JUDGE: [1, 1, 1, 0, 0, 0, 0, 1] * copies})
    assert status_of(agreement_rows(answers), 0.4, "scripts")[0] == expected
