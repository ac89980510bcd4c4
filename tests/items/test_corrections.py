from tertium.audit.items import corrections
from tertium.engine.plan import Plan
from tertium.registry import load_audit
from tertium.store.output import Step


def test_a_correction_is_in_the_fingerprint_of_only_the_partitions_that_it_changes(project):
    (source := project.folder / "en.csv").write_text(source.read_text("utf-8").replace("category", "Topic", 1), "utf-8")
    plan = Plan(load_audit(project.file))
    assert plan.inputs(Step("source_items"))["datasets"]["mine"]["corrections"] == [corrections.CATEGORY]
    assert "corrections" not in plan.inputs(Step("translations", "fr"))["datasets"]["mine"]
