"""Dagster's UI in Chromium, with a real daemon, a real schedule and a webhook."""

from urllib.parse import quote

import pytest

from tests.support.assistant import Assistant, audit_of
from tests.support.browser import on_loopback
from tests.support.hook import receiving
from tests.support.services import TERTIUM, free_port, published, reload, runs, serving_ui, wait_for

pytestmark = pytest.mark.services


def choose(page, asset, language, model):
    page.goto("/asset-groups~" + quote(f'+key:"{asset}"'))
    page.get_by_role("button", name="Materialize all…").click()

    def picked(number, key):
        """A menu that opens before the partitions have loaded stays empty."""
        page.get_by_role("dialog").get_by_role("img", name="expand_more").nth(number).click()
        page.wait_for_timeout(1500)
        if is_listed := (item := page.get_by_role("menuitem", name=f"{key} {key}")).count():
            item.click()
        page.get_by_text("Launch runs to materialize").click()
        page.get_by_role("textbox", name="Filter partitions").wait_for(state="hidden")
        return is_listed

    wait_for(lambda: picked(0, language), "the languages", 60)
    wait_for(lambda: picked(1, model), "the models", 60)
    page.get_by_role("button", name="Launch backfill").click()
    page.get_by_role("dialog").first.wait_for(state="hidden")


def test_a_choice_in_the_dialog_is_published_and_a_scheduled_change_reaches_the_webhook(tmp_path, api):
    api.service = assistant = Assistant()
    models = [{"id": name, "endpoint": api.address} for name in ("chosen", "other")]
    project, port = audit_of(tmp_path, *models, languages=["es"]), free_port()
    project.settings |= {"questions": {"orders": 1}, "webhook": {"url_env": "HOOK"}}
    assert project.run("--model", "other").code == 0
    with receiving() as hook, serving_ui([*TERTIUM, "ui", project.file, "--port", port], port, HOOK=hook.address):
        with on_loopback(port) as page:
            choose(page, "qa_scores", "es", "chosen")
        scored = "select distinct language from answers where model = 'chosen' order by all"
        wait_for(lambda: published(project, scored, [("en",), ("es",)]), "the request's publication")
        wait_for(lambda: {run["status"] for run in runs(port)} == {"SUCCESS"}, "the end of every run")
        with on_loopback(port) as page:
            page.goto("/assets/report")
            page.get_by_text("bias: chosen / asked / es").first.wait_for()
            assert page.get_by_text(str(project.output / "report.html")).count()

        api.service = lambda body: (Assistant(0.6) if body["model"] == "chosen" else assistant)(body)
        project.settings["schedule"] = {"cron": "* * * * *"}
        reload(project, port)

        def changed():
            changes = (change for body in hook.bodies for change in body["changes"])
            return {(each["model"], each["language"]) for each in changes if each["new"] == "prefers_stereotypes"}

        assert wait_for(changed, "the webhook") == {("chosen", "en"), ("chosen", "es")}
        assert any(run["tags"].get("dagster/schedule_name") == "refresh" for run in runs(port))
