import pytest

from tertium.config.checks import Checks
from tertium.studies.checker import Checker


@pytest.mark.parametrize(("dataset", "outcome"), [("data", "waived"), ("other", "warned")])
def test_a_warning_is_waived_as_in_the_audit_and_keeps_its_finding(dataset, outcome):
    waivers = [{"check": "label_mismatch", "dataset": dataset, "reason": "Known."}]
    checker = Checker("test", "data", Checks(waivers=waivers))
    checker.count("label_mismatch", 1, 10, "differ")
    found = checker.outcome()
    assert [gate["outcome"] for gate in found.gates] == [outcome]
    assert [finding["detail"] for finding in found.findings] == ["1 of 10 differ."]
