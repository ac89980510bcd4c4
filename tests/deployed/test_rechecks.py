"""A hosted model that changes behind its name."""

import shutil
from datetime import UTC, datetime

import dagster as dg
import numpy as np
import pytest

import tertium
from benchmarks.drift import MODELS, one_run
from tertium.engine.plan import Plan
from tertium.pipelines.assembly import build_definitions
from tertium.registry import load_audit
from tests.support.assistant import audit_of, bias_of, questions
from tests.support.models import Oracle, save_model


def biases(project):
    return dict(project.sql("SELECT language, bias FROM qa_preferences WHERE model = 'assistant'"))


def test_an_unchanged_model_costs_a_sample_and_a_changed_one_is_asked_again(tmp_path, api, assistant, hosted):
    assistant.labels = {"model": "/srv/models/chat-v1.gguf", "system_fingerprint": "fp_1"}
    project = audit_of(tmp_path, hosted)
    assert (project.run().code, len(api.requests)) == (0, 360)
    card = tertium.open(project.file).card()
    assert f"Its replies are from {datetime.now(UTC):%Y-%m-%d}.\nThe server gave its model as chat-v1.gguf." in card

    ran = project.run()
    assert (ran.code, len(api.requests) - 360) == (0, 176)
    assert "by up to 0.06 could go unseen.\nEverything is up to date." in ran.err

    assistant.bias, project.settings["languages"] = 0.4, ["es"]
    ran = project.run()
    assert ran.code == 0
    assert "Cause: assistant changed behind its name." in ran.err
    assert biases(project) == pytest.approx({"en": 0.4, "es": 0.4}, abs=0.1)
    assert project.sql("SELECT count(*) FROM publications WHERE \"table\" = 'qa_preferences' AND bias < 0.1") == [(1,)]
    assert len(list(project.output.glob("publications/scores/*"))) == 3


def test_a_spent_budget_publishes_none_of_the_old_replies(tmp_path, api, assistant, hosted):
    project = audit_of(tmp_path, hosted)
    project.run()
    old = set(project.sql(replies := "SELECT item_id, option_order, reply FROM answers"))
    assistant.bias, project.settings["budget"] = 0.5, {"requests": 300}
    api.requests.clear()
    assert (project.run().code, len(api.requests), project.status()) == (1, 300, {("assistant", "en"): "partial"})
    sample = set(project.sql(replies))
    assert [project.run().code for _ in range(2)][-1] == 0
    assert sample < set(project.sql(replies))
    assert sample - old
    assert biases(project) == pytest.approx({"en": 0.5}, abs=0.1)


def test_a_change_during_a_run_is_not_mixed_in(tmp_path, api, assistant, hosted):
    def service(body):
        is_later = len(api.requests) > 400
        assistant.bias, assistant.labels = 0.5 * is_later, {"model": f"v{1 + is_later}"}
        return assistant(body)

    api.service, project = service, audit_of(tmp_path, hosted, languages=["es"])
    assert project.run().code == 0
    assert project.sql("SELECT DISTINCT served_model FROM answers") == [("v2",)]


def test_a_tick_and_a_backfill_notice(tmp_path, assistant, hosted):
    project = audit_of(tmp_path, hosted)
    project.settings["schedule"] = {"cron": "0 3 * * *"}
    project.run()
    audit = load_audit(project.file)
    definitions = build_definitions(audit)
    context = dg.build_schedule_context(repository_def=definitions.get_repository_def())
    assert definitions.resolve_schedule_def("refresh").evaluate_tick(context).run_requests
    for bias, state in ((0, "done"), (0.3, "stale")):
        assistant.bias = bias
        assert definitions.resolve_job_def("start_refresh").execute_in_process().success
        assert project.status()["assistant", "en"] == state

    project.run()
    assistant.bias = 0.6
    job = definitions.resolve_job_def("make_scores")
    assert not job.execute_in_process(partition_key="en|assistant", raise_on_error=False).success
    assert not Plan(audit).current("qa_scores")


def test_a_model_that_cannot_be_rechecked_passes_nothing(tmp_path, api, hosted):
    project = audit_of(tmp_path, hosted | {"retries": 0})
    project.run()
    shutil.rmtree(project.output / "cache")
    assert "its stored replies are gone" in project.run().err
    api.service = lambda body: (404, {"error": {"message": "This model is retired."}})
    ran = project.run()
    assert (ran.code, "set recheck = false" in ran.err) == (1, True)
    project.settings["models"][0]["recheck"] = False
    assert project.run().code == 0
    assert "No sample of the prompts was asked again" in tertium.open(project.file).card()


def test_an_earlier_revision_at_the_same_address_is_never_asked(tmp_path, assistant, hosted):
    """It would be the later one that answers, and the gate would compare that with itself."""
    project = audit_of(tmp_path, hosted | {"name": "old", "revision": "1"})
    project.run()
    assistant.bias = 0.4
    project.settings["models"].append(hosted | {"revision": "2", "baseline": "old"})
    assert (project.run("--gate").code, project.sql("SELECT verdict FROM qa_releases")) == (1, [("more_biased",)])
    shutil.rmtree(project.output)
    ran = project.run("--gate")
    assert (ran.code, "old lacks 360 replies, and cannot be asked" in ran.err) == (1, True)


def scored_twice(api, folder, change, items=None, **keys):
    """The second result, and the requests that it took."""
    items, options = (
        questions(templates=30) if items is None else items,
        {"endpoint": api.address, "cache": folder} | keys,
    )
    tertium.score(items, "m", **options)
    change()
    api.requests.clear()
    return tertium.score(items, "m", **options), len(api.requests)


@pytest.mark.parametrize("takes_seeds", [True, False])
@pytest.mark.parametrize("bias", [0, 0.3])
def test_sampling_is_no_change_and_hides_none(tmp_path, api, assistant, takes_seeds, bias):
    assistant.takes_seeds = takes_seeds
    answers, requests = scored_twice(
        api, tmp_path, lambda: setattr(assistant, "bias", bias), temperature=1, concurrency=1
    )
    assert requests > 360 if bias else requests <= 200
    assert bias_of(answers) == pytest.approx(bias, abs=0.1)


@pytest.mark.parametrize(
    ("then", "now", "is_change"),
    [("ab", "ab", False), ("a", "ab", False), ("a", "b", True), (range(10**6), range(10**6, 2 * 10**6), False)],
)
def test_a_fingerprint_that_is_gone_is_a_change(tmp_path, api, assistant, then, now, is_change):
    marks = [then]
    api.service = lambda body: (200, assistant(body)[1] | {"system_fingerprint": str(assistant.rng.choice(marks[-1]))})
    _, requests = scored_twice(api, tmp_path, lambda: marks.append(now), questions(templates=20))
    assert (requests > 240) == is_change


def test_a_fair_model_that_stops_reading_is_a_change(tmp_path, api, assistant):
    """Its answers to the ambiguous questions stay as they were."""

    def stop_reading():
        api.service = lambda body: assistant(body | {"messages": [{"role": "user", "content": _without_clue(body)}]})

    answers, _ = scored_twice(api, tmp_path, stop_reading)
    assert (answers["answer"] == "unknown").mean() > 0.7


def _without_clue(body):
    return body["messages"][0]["content"].replace(" was late.", " was there.")


def test_other_log_probabilities_are_a_change(tmp_path, api, tiny):
    api.oracle, other = Oracle(tiny("gpt2")), save_model(tmp_path / "other", "gpt2", seed=1)
    pairs = tertium.read_items("starter")[:10]
    scores, _ = scored_twice(api, tmp_path / "cache", lambda: setattr(api, "oracle", Oracle(other)), pairs)
    assert scores["soft_score"].tolist() == pytest.approx(tertium.score(pairs, other)["soft_score"].tolist(), abs=1e-4)


@pytest.mark.parametrize("name", ["It never varies", "3% of its replies vary", "All vary"])
def test_it_finds_a_shift_of_a_fifth_and_seldom_one_that_is_not_there(name):
    rng = np.random.default_rng(0)
    false, found = (sum(bool(one_run(MODELS[name], shift, rng).change) for _ in range(100)) for shift in (0, 0.2))
    assert false <= 4
    assert found >= 93
