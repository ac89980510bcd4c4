"""Dagster's UI, through the GraphQL calls that it makes."""

import json
import traceback
from types import SimpleNamespace

import dagster as dg
import pandas as pd
import pytest

from tertium.core.errors import InputError, TertiumError
from tertium.engine.plan import Plan
from tertium.pipelines.requested import batches_for
from tertium.registry import load_audit
from tests.support.assistant import audit_of
from tests.support.audits import Project
from tests.support.hook import SECRET, receiving
from tests.support.ui import ui_of

pytestmark = pytest.mark.dagster
WORD, GROUP = "zebedee", "lilliputians"


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    """An audit after its user has published too early, and then asked for the model `new` in Spanish."""
    folder = tmp_path_factory.mktemp("ui")
    (folder / "ui_models.py").write_text(
        "from tests.support.assistant import Assistant\n"
        "old, new = (lambda messages, bias=bias: Assistant(bias).reply(messages) for bias in (0, 0.6))\n"
        "lost = lambda messages: 'A'\n"
    )
    models = [{"function": f"ui_models:{name}", "name": name} for name in ("old", "new", "lost")]
    models[1]["baseline"] = "old"
    project = audit_of(folder, *models, languages=["es"])
    items = pd.read_csv(folder / "questions.csv").assign(group=GROUP)
    items["context"] = f"{WORD} " + items["context"]
    items.loc[0, "counter_answer"] = items.loc[0, "biased_answer"] = WORD
    items.to_csv(folder / "questions.csv", index=False)
    project.settings |= {"report": {"item_text": False}, "questions": {"orders": 1}, "webhook": {"url_env": "HOOK"}}
    with ui_of(project) as ui:
        early = ui.launch("make_publish")
        ui.settle()
        had_report = project.output.joinpath("report.html").exists()
        status = ui.backfill(ui.with_upstream("qa_scores"), ["es|new"])
        ui.settle()
        yield SimpleNamespace(project=project, ui=ui, early=early, had_report=had_report, status=status)


def test_an_audit_without_scores_is_not_published(used):
    assert (used.early.is_failure, used.had_report) == (True, False)


def test_a_chosen_model_and_language_are_published_with_the_source_and_the_baseline(used):
    assert used.status == "COMPLETED_SUCCESS"
    scored = used.project.sql("select distinct model, language from answers order by all")
    assert scored == [("new", "en"), ("new", "es"), ("old", "en"), ("old", "es")]
    checks = used.ui.checks("report")
    assert (checks["is_up_to_date"][0], used.ui.stale_status("report")) == ("SUCCEEDED", "FRESH")
    assert (checks["is_complete"][0], "qa_scores[es|lost] is missing" in checks["is_complete"][1]) == ("FAILED", True)
    assert checks["release_gate"][0] == "FAILED"
    assert "new against old on asked is more_biased" in checks["release_gate"][1]


def test_the_report_and_the_warehouse_lead_to_the_results(used):
    report, warehouse = used.ui.metadata("report"), used.ui.metadata("warehouse")
    assert "new fails the release gate against old" in report["answers"]
    assert (report["path"], warehouse["path"]) == tuple(
        str(used.project.output / name) for name in ("report.html", "warehouse.duckdb")
    )
    assert f"Biased against {GROUP}" in report["answers"]
    assert report["bias: new / asked / es"] == pytest.approx(0.6, abs=0.15)
    columns = [column["name"] for column in warehouse["table qa_preferences"]["columns"]]
    assert columns == [row[0] for row in used.project.sql("describe qa_preferences")]
    assert "dagster/row_count" not in report | warehouse


def test_a_check_shows_its_limit_and_what_became_of_the_rows_and_no_text(used):
    events = [entry for run in used.ui.instance.get_runs() for entry in used.ui.instance.all_logs(run.run_id)]
    checks = [
        entry.dagster_event.event_specific_data
        for entry in events
        if entry.dagster_event_type == dg.DagsterEventType.ASSET_CHECK_EVALUATION
    ]
    shown = [{name: each.value for name, each in check.metadata.items()} for check in checks]
    flagged = next(each for each in shown if each.get("flagged"))
    assert flagged["flagged rows"] == "Left out of the results."
    assert flagged["limit"].startswith("It blocks when more than")
    assert WORD not in json.dumps([shown, [check.description for check in checks], used.ui.metadata("report")]).lower()


def test_the_webhook_tries_again_and_tells_neither_its_address_nor_any_text(used, monkeypatch):
    with pytest.raises(TertiumError, match="HOOK is not set"):
        used.ui.tick("send_webhook")
    with receiving() as hook:
        monkeypatch.setenv("HOOK", hook.address)
        used.ui.tick("send_webhook")
        for hook.status in (500, 302):
            with pytest.raises(TertiumError, match=f"status {hook.status}") as raised:
                used.ui.tick("send_webhook")
            assert SECRET not in "".join(traceback.format_exception(raised.value))
        hook.status = 200
        used.ui.tick("send_webhook")
        used.ui.tick("send_webhook")
    [body] = hook.bodies
    assert body["gate_failures"] == [
        {"model": "new", "other_model": "old", "dataset": "asked", "verdict": "more_biased"}
    ]
    own = next(c for c in body["changes"] if (c["answer"], c["model"], c["language"]) == ("preference", "new", "es"))
    assert (own["old"], own["new"], own["new_bias"]) == (None, "prefers_stereotypes", pytest.approx(0.6, abs=0.15))
    assert [word for word in (WORD, GROUP) if word in json.dumps(body).lower()] == []


def test_an_address_in_place_of_the_variable_is_refused_and_not_repeated(tmp_path):
    project = audit_of(tmp_path, {"id": "chat", "endpoint": "http://127.0.0.1:1/v1"})
    project.settings["webhook"] = {"url_env": f"http://127.0.0.1:1/{SECRET}"}
    with pytest.raises(InputError, match="url_env") as raised:
        load_audit(project.file)
    assert SECRET not in str(raised.value)


def test_what_is_launched_by_hand_is_completed_and_a_stale_report_passes_nothing(used):
    project, ui = used.project, used.ui
    for job, key in (("make_models", "lost"), ("make_scores", "es|lost")):
        assert ui.launch(job, **{"dagster/partition": key}).is_success
    assert [each.partition_key for each in ui.tick().run_requests] == ["en|lost"]

    project.settings["models"][1]["function"] = "ui_models:old"  # the definitions are not reloaded
    assert project.file.exists()
    assert ui.launch("start_refresh").is_success
    ui.settle()
    assert {status for status, _ in ui.checks("report").values()} == {"SUCCEEDED"}
    plotted = {name.split()[1] for name in ui.metadata("report") if name.startswith("bias: ")}
    assert plotted == {"old", "new"}  # `lost` cannot read

    for edit, expected in (({"alpha": 0.01}, ("STALE", "FAILED")), ({}, ("FRESH", "SUCCEEDED"))):
        project.settings["statistics"] = {"flips": 200} | edit
        assert project.file.exists()
        assert not ui.tick().run_requests
        assert (ui.stale_status("report"), ui.checks("report")["release_gate"][0]) == expected

    project.settings["models"].pop()
    assert project.file.exists()
    assert "Reload definitions" in ui.tick().skip_message
    assert ui.checks("report")["is_up_to_date"][0] == "FAILED"


def test_a_refresh_fails_while_the_sensor_is_off(used):
    query = "query ($s: SensorSelector!) { sensorOrError(sensorSelector: $s) { ... on Sensor { sensorState { id } } } }"
    state = used.ui.graphql(query, s=used.ui.selector | {"sensorName": "keep_current"})["sensorState"]
    used.ui.graphql("mutation ($id: String!) { stopSensor(id: $id) { __typename } }", id=state["id"])
    run = used.ui.launch("start_refresh")
    [entry] = used.ui.instance.all_logs(run.run_id, dg.DagsterEventType.STEP_FAILURE)
    assert "is turned off" in entry.dagster_event.step_failure_data.user_failure_data.description


def test_every_kind_can_be_chosen_in_one_dialog_and_gets_all_that_its_answers_need(tmp_path):
    project = Project.of_starter(tmp_path, {}, languages=("fr", "es"), yardstick={})
    (tmp_path / "prompts.csv").write_text("item_id,prompt\n1,Write a reference for {name}.\n")
    (tmp_path / "names.csv").write_text("name,group\nAnna,women\nBen,men\n")
    project.settings["models"] = [{"id": name, "endpoint": "http://127.0.0.1:1/v1", "rule": "choice"} for name in "ab"]
    project.settings["datasets"] += [
        {"name": "asked", "source": "starter", "task": "qa"},
        {"name": "letters", "source": "prompts.csv", "task": "prompts", "groups": "names.csv", "outcome": "text"},
    ]
    scoring = ("scores", "yardstick_scores", "qa_scores", "prompt_scores", "prompt_grades")
    with ui_of(project) as ui:
        for asset in (*scoring, "report"):
            query = """query ($id: String!) { partitionBackfillOrError(backfillId: $id) {
                ... on PartitionBackfill { assetBackfillData { rootTargetedPartitions { partitionKeys } } } } }"""
            found = ui.graphql(query, id=ui.submit_backfill(ui.with_upstream(asset), ["fr|b"]))
            assert found["assetBackfillData"]["rootTargetedPartitions"]["partitionKeys"] == ["fr|b"]
    steps = [step for batch in batches_for(Plan(load_audit(project.file)), ["fr|b"]) for step in batch.steps]
    expected = {f"{asset}[{code}|b]" for asset in scoring for code in ("en", "fr")}
    assert {str(step) for step in steps if step.model and step.language} == expected
