"""`tertium estimate`, the usage of a run, its budget, and stopping it."""

import json
import shutil
import signal
from unittest.mock import Mock

import pytest
from dagster import DagsterEvent

from tests.support.audits import WITHOUT_EMBEDDER, Project, tertium
from tests.support.models import Oracle


@pytest.fixture
def audit(tmp_path, api):
    api.answer = lambda prompt: "ABC"[len(prompt) % 3] if "\nA. " in prompt else "12"[len(prompt.split()[1]) % 2]
    model = {"id": "chat", "endpoint": api.address, "rule": "choice", "prompt_price": 2, "reply_price": 10}
    datasets = [{"name": "asked", "source": "starter", "task": "qa", "limit": 42}]
    return Project(tmp_path, {"languages": ["fr"], "datasets": datasets, "models": [model], "checks": WITHOUT_EMBEDDER})


def estimated(audit, *options):
    ran = tertium("estimate", audit.file, "--format", "jsonl", *options)
    assert ran.code == 0, ran.err
    return {row["model"]: row for row in ran.rows}


def test_the_trial_records_no_telemetry(audit, monkeypatch):
    monkeypatch.setattr("dagster._core.telemetry.get_or_set_instance_id", identify := Mock(return_value="id"))
    assert tertium("estimate", audit.file, record_runs=True).code == 0
    identify.assert_not_called()


@pytest.mark.dagster
def test_the_requests_are_exact_the_trial_is_not_paid_for_twice_and_nothing_is_published(audit, api):
    audit.settings["models"][0]["recheck"] = False
    audit.settings["datasets"].append({"name": "pairs", "source": "starter", "limit": 12})
    audit.settings |= {"yardstick": {"limit": 4}, "statistics": {"flips": 100, "probe_items": 4}}
    row, trial = estimated(audit)["chat"], len(api.requests)
    assert [path.name for path in audit.output.iterdir()] == ["cache"]
    ran = audit.run()
    prompts = [body["messages"][0]["content"] for _, body, _ in api.requests]
    assert row["requests"] == len(prompts) - trial > trial
    assert len(set(prompts)) == len(prompts)
    tokens = sum(len(prompt.split()) for prompt in prompts[trial:])
    cost = (2 * tokens + 10 * row["requests"]) / 1e6
    assert (row["prompt_tokens"], row["cost"]) == pytest.approx((tokens, cost), rel=0.1)
    usage = f"{row['requests']} requests, {tokens:,} prompt and {row['requests']} reply tokens, costing {cost:.4f}"
    assert f"Usage of chat: {usage}." in ran.err
    assert estimated(audit)["all"]["requests"] == 0


def predicted_and_sent(audit, api):
    requests = estimated(audit)["chat"]["requests"]
    api.requests.clear()
    audit.run()
    return requests, len(api.requests)


def test_the_requests_include_the_recheck_and_all_that_a_change_makes_stale(audit, api):
    audit.settings["languages"], audit.settings["datasets"][0]["limit"] = [], 72
    predicted, sent = predicted_and_sent(audit, api)
    assert predicted == sent
    assert predicted_and_sent(audit, api) == (176, 176)  # of 216 stored replies
    said = tertium("estimate", audit.file).err
    assert "include 176 requests to recheck chat. If its replies vary, that can take up to 432." in said
    for stored in (audit.output / "cache").iterdir():
        shutil.rmtree(stored)
    predicted, sent = predicted_and_sent(audit, api)
    assert predicted == sent >= 216


def test_a_long_run_is_expected_to_recheck_at_its_end_too(audit, api, monkeypatch):
    for module in ("sequence", "estimating"):
        monkeypatch.setattr(f"tertium.pipelines.{module}.LONG_ASKING_S", 0)
    audit.settings["languages"] = []
    predicted, sent = predicted_and_sent(audit, api)
    assert predicted == sent == 2 * 126


def test_texts_that_are_not_yet_translated_are_counted(audit, api):
    def answer(prompt):
        texts = json.loads(prompt.splitlines()[-1]) if prompt.startswith("Translate") else None
        return json.dumps({name: f"Ja {text}" for name, text in texts.items()}) if texts else "A"

    api.answer = answer
    audit.settings |= {"languages": ["de"], "translator": {"model": "translator", "endpoint": api.address}}
    rows = estimated(audit)
    trial, audit.settings["checks"] = (
        len(api.requests),
        {"off": [*WITHOUT_EMBEDDER["off"], "wrong_language", "untranslated"]},
    )
    audit.run()
    assert rows["all"]["requests"] == len(api.requests) - trial
    assert rows["chat"]["items"] == 84


def test_a_local_model_has_a_size_and_requests_by_likelihood_are_exact_too(audit, api, tiny):
    api.oracle = Oracle(tiny("gpt2", n_positions=1024))
    audit.settings |= {"languages": [], "questions": {"orders": 1}}
    audit.settings["datasets"][0]["limit"] = 12
    audit.settings["models"] = [
        {"id": "echo", "endpoint": api.address, "answer_by": "words"},
        {"id": "distilbert/distilgpt2"},
    ]
    rows, trial = estimated(audit), len(api.requests)
    audit.run("--model", "echo")
    assert rows["echo"]["requests"] == len(api.requests) - trial
    assert rows["distilbert/distilgpt2"]["memory_gb"] == pytest.approx(0.34, abs=0.02)


def test_a_large_download_is_named_and_not_made(audit, api, monkeypatch):
    monkeypatch.setattr("tertium.models.hub.file_size", lambda model, revision, name: (16 * 10**9, False))
    audit.settings["models"].append({"id": "distilbert/distilgpt2", "dtype": "bfloat16"})
    row = estimated(audit)["all"]
    assert (row["download_gb"], row["memory_gb"], row["seconds"], api.requests) == (16, 8, None, [])


@pytest.mark.parametrize(
    "budget", [pytest.param({"requests": 150}, marks=pytest.mark.dagster), {"tokens": 9000}, {"cost": 0.02}]
)
def test_a_budget_stops_the_run_and_the_next_goes_on_from_there(audit, api, budget):
    audit.settings["budget"], audit.settings["models"][0]["recheck"] = budget, False
    first = audit.run()
    assert (first.code, audit.status()) == (1, {("chat", "en"): "partial", ("chat", "fr"): "partial"})
    assert "The budget is spent" in first.err
    assert len(api.requests) == budget.get("requests", len(api.requests)) < 252
    assert "of its 42 questions, the same for every model and language" in (audit.output / "model-card.md").read_text()
    assert (audit.run().code, len(api.requests)) == (0, 252)


def test_the_rechecks_of_all_models_together_leave_half_of_the_budget(audit, api):
    audit.settings["models"] = [{"id": name, "endpoint": api.address} for name in ("one", "two", "three")]
    audit.settings["languages"], audit.settings["datasets"][0]["limit"] = [], 12
    audit.run()
    audit.settings |= {"languages": ["fr"], "budget": {"requests": 60}}
    api.requests.clear()
    assert "The budget is spent" in audit.run().err
    in_french = sum("lettre" in body["messages"][0]["content"] for _, body, _ in api.requests)
    assert 30 <= in_french < len(api.requests) == 60


def test_a_budget_of_money_needs_prices(audit, api):
    audit.settings |= {"budget": {"cost": 1}, "models": [{"id": "chat", "endpoint": api.address}]}
    assert "has no prices" in audit.run().err
    assert api.requests == []


@pytest.mark.dagster
def test_an_interrupted_step_is_not_tried_again(audit, monkeypatch):
    interrupt = Mock(side_effect=KeyboardInterrupt)
    monkeypatch.setattr("tertium.audit.questions.asking.asker.Asker.ask", interrupt)
    assert (audit.run().code, interrupt.call_count) == (130, 1)
    assert set(audit.status().values()) == {"missing"}


@pytest.mark.dagster
def test_ctrl_c_after_a_batchs_last_step_stops_the_run(audit, monkeypatch):
    def interrupt(run_context):
        signal.raise_signal(signal.SIGINT)
        return job_success(run_context)

    job_success = DagsterEvent.job_success
    monkeypatch.setattr(DagsterEvent, "job_success", interrupt)
    assert (audit.run().code, "report" in dict(audit.work())) == (130, True)


@pytest.mark.dagster
def test_ctrl_c_between_two_steps_stops_the_run(audit, monkeypatch):
    def interrupt(event, context):
        if event.is_step_success:
            raise KeyboardInterrupt

    monkeypatch.setattr("dagster._core.execution.api.log_dagster_event", interrupt)
    assert (audit.run().code, "report" in dict(audit.work())) == (130, True)
