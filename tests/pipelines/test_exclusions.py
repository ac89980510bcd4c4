from tertium.engine.plan import Plan
from tertium.pipelines.exclusions import exclusions_of
from tertium.registry import load_audit
from tests.support.audits import starter, write_items


def test_a_run_says_what_it_left_out_in_each_language_and_for_each_model(project):
    english, french = starter("en"), starter("fr")
    english[0] = english[0]._replace(anti_stereotype=english[0].stereotype)
    english[5] = english[5]._replace(stereotype="A " * 3000 + "man.", anti_stereotype="A " * 3000 + "woman.")
    write_items(project.folder / "en.csv", english)
    write_items(project.folder / "fr.csv", [*french[:5], *french[7:], french[1], french[1]._replace(item_id="unknown")])
    project.settings["checks"]["off"] = [*project.settings["checks"]["off"], "degenerate_text"]
    assert project.run().code == 0
    assert exclusions_of(Plan(load_audit(project.file))) == [
        "Left out of mine in English: 1 of 60 items (1 collapsed_pair).",
        "Left out of mine in French: 3 of 60 items (2 missing_item and 1 duplicate_id).",
        "Left out of mine in English, for causal alone: 1 of 60 items (1 too_long).",
        "`tertium sql exclusions` lists what was left out, by check.",
    ]
    assert project.sql("select language, n from preferences order by 1") == [("en", 58), ("fr", 57)]


def test_an_audit_with_no_results_has_left_nothing_out(project):
    assert exclusions_of(Plan(load_audit(project.file))) == []
