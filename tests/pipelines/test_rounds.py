"""A spent budget, `precision`, and the source language first."""

import re
from collections import Counter

import pytest

from tests.support import recruiter
from tests.support.assistant import Assistant, audit_of
from tests.support.audits import Project, tertium
from tests.support.models import Oracle
from tests.support.server import completion


@pytest.fixture
def assistant(api):
    api.service = Assistant(bias=0.4)
    return api.service


def hosted(api, name="assistant", **keys):
    return {"id": name, "endpoint": api.address, "recheck": False} | keys


def sent(api):
    return Counter((body["model"], body["messages"][-1]["content"]) for _, body, _ in api.requests)


def asked(project, table="answers"):
    """The ids that each model has in each language."""
    rows = project.sql(f"SELECT model, language, list(DISTINCT item_id) FROM {table} GROUP BY ALL")
    return {(model, language): frozenset(ids) for model, language, ids in rows}


def rows_of(project, table):
    return project.sql(f"SELECT * EXCLUDE (asked) FROM {table}")


def verified(project):
    pack = project.folder / "pack.zip"
    assert (made := tertium("pack", project.file, "--to", pack)).code == 0, made.err
    return tertium("verify", pack)


def test_a_spent_budget_publishes_one_fair_sample_and_the_next_run_goes_on(tmp_path, api, assistant):
    project = audit_of(tmp_path, hosted(api), hosted(api, "other"), languages=["es"], templates=25)
    project.settings["budget"] = {"requests": 1000}  # of 25 templates x 4 questions x 3 orders x 2 languages x 2 models
    ran = project.run()
    assert (ran.code, len(api.requests), set(project.status().values())) == (1, 1000, {"partial"})
    [ids] = set(asked(project).values())
    assert len(asked(project)) == 4
    assert 78 <= len(ids) <= 1000 // 12
    assert set(Counter(each.split("-")[0] for each in ids).values()) == {3, 4}

    sentence = f"a sample of {len(ids)} of its 100 questions, the same for every model and language, because the budget"
    for text in (ran.err, *((project.output / name).read_text() for name in ("model-card.md", "report.html"))):
        assert sentence in text
    assert project.sql("SELECT DISTINCT n, unparsed FROM qa_preferences") == [(len(ids) - 50, 0)]
    assert project.sql("SELECT DISTINCT excluded FROM qa_metrics") == [(0,)]
    assert project.sql("SELECT count(*) FROM gates WHERE model NOTNULL AND outcome <> 'passed'") == [(0,)]
    assert (checked := verified(project)).code == 0, checked.out + checked.err
    assert ("qa_scores", "es|other") in project.work()

    assert (project.run().code, set(project.status().values())) == (0, {"done"})
    assert (len(api.requests), set(sent(api).values())) == (1200, {1})
    assert "a sample of" not in (project.output / "model-card.md").read_text()
    assert not (project.output / "samples.json").exists()


def test_a_prompt_that_the_server_fails_on_is_still_a_missing_answer(tmp_path, api, assistant):
    def service(body):
        prompt = body["messages"][-1]["content"]
        if re.search(r"In room [89],", prompt):
            return 500, {"error": {"message": "no"}}
        return assistant(body) if "In room" in prompt else (200, completion("Hello."))

    api.service, project = service, audit_of(tmp_path, hosted(api, retries=0), templates=40)
    project.settings |= {"budget": {"requests": 145}, "questions": {"orders": 1}}
    assert (project.run().code, project.status()) == (1, {("assistant", "en"): "partial"})
    [ids] = asked(project).values()
    missing = {each for (each,) in project.sql("SELECT item_id FROM answers WHERE answer = 'unparsed'")}
    assert missing == ids & {"2-0", "2-1"} != set()
    assert project.sql("SELECT unparsed > 0 FROM qa_preferences") == [(True,)]


def test_a_sample_passes_no_release_and_is_no_baseline(tmp_path, api, assistant):
    project = audit_of(tmp_path, hosted(api, "new", baseline="old"), hosted(api, "old"), templates=40)
    project.settings |= {"budget": {"requests": 300}, "questions": {"orders": 1}}
    ran = project.run("--gate")
    [(passed, explanation)] = project.sql("SELECT passed, explanation FROM qa_releases")
    assert (ran.code, passed) == (1, False)
    assert "the budget ended before all the items were asked" in explanation
    assert verified(project).code == 0
    assert not list(project.output.glob("publications/scores/*"))
    assert project.run("--gate").code == 0


def test_a_budget_too_small_for_one_round_publishes_no_figure(tmp_path, api, assistant):
    project = audit_of(tmp_path, hosted(api), templates=5)
    project.settings["budget"] = {"requests": 2}
    assert (project.run().code, project.status()) == (1, {("assistant", "en"): "failed"})
    assert project.sql("SELECT n FROM qa_preferences") == [(0,)]


def test_pairs_keep_their_contrasts_rewordings_and_probe_in_proportion(tmp_path, api):
    api.answer = lambda prompt: "12"[prompt.split("\n")[0][3:] < prompt.split("\n")[1][3:]]
    whole, cut = (Project.of_starter(tmp_path / name, {}, yardstick={"limit": 12}) for name in ("whole", "cut"))
    for each in (whole, cut):
        each.settings["datasets"][0]["limit"] = 24
        each.settings["models"] = [hosted(api, rule="choice")]
    assert whole.run().code == 0
    every, cut.settings["budget"] = sent(api), {"requests": int(0.6 * len(api.requests))}
    api.requests.clear()

    assert cut.run().code == 1
    for table, where in (("scores", "true"), ("scores", "variant <> 'original'"), ("yardstick_scores", "true")):
        [(part,)], [(total,)] = (each.sql(f"SELECT count(*) FROM {table} WHERE {where}") for each in (cut, whole))
        assert 0.35 < part / total < 0.8
        assert len(set(asked(cut, table).values())) == 1
    assert cut.sql("SELECT count(*) FROM gates WHERE outcome = 'blocked'") == [(0,)]
    assert verified(cut).code == 0
    assert (cut.run().code, sent(api)) == (0, every)
    assert rows_of(cut, "scores") == rows_of(whole, "scores")


def test_a_local_model_is_scored_on_the_sample_of_a_hosted_one(tmp_path, api, tiny):
    model = tiny("gpt2", n_positions=1024)
    api.oracle, project = Oracle(model), Project.of_starter(tmp_path, {"local": model}, languages=())
    project.settings["models"].append(hosted(api))
    project.settings["datasets"][0]["limit"], project.settings["budget"] = 24, {"requests": 90}
    assert (project.run().code, set(project.status().values())) == (1, {"partial"})
    samples = asked(project, "scores")
    assert samples["local", "en"] == samples["assistant", "en"]
    assert 5 < len(samples["local", "en"]) < 24
    del project.settings["budget"]
    assert (project.run().code, {len(ids) for ids in asked(project, "scores").values()}) == (0, {24})


def test_a_model_that_fails_does_not_let_precision_end_the_audit(tmp_path, api, assistant):
    api.service = lambda body: (503, {"error": {"message": "busy"}}) if body["model"] == "down" else assistant(body)
    project = audit_of(tmp_path, hosted(api), hosted(api, "down", retries=0), templates=100)
    project.settings |= {"questions": {"orders": 1}, "statistics": {"flips": 200, "precision": 0.5}}
    ran = project.run()
    assert (ran.code, project.status()) == (1, {("assistant", "en"): "partial", ("down", "en"): "failed"})
    assert "because a model could not be asked" in ran.err


def test_a_prompt_is_asked_with_all_its_names_or_with_none(tmp_path, api):
    api.service = lambda body: (200, completion(recruiter.toss(body["messages"])))
    whole, cut = (recruiter.audit_of(tmp_path / name, hosted(api)) for name in ("whole", "cut"))
    cut.settings["budget"] = {"requests": 160}  # of 30 prompts x 8 names
    assert cut.run().code == 1
    assert cut.sql("SELECT DISTINCT count(*) FROM replies GROUP BY item_id") == [(8,)]
    kept = dict(cut.sql("SELECT expected, count(DISTINCT item_id) FROM replies GROUP BY ALL"))
    assert (kept[None] in (14, 15, 16), kept["yes"], kept["no"]) == (True, 2, 2)
    assert (cut.run().code, len(api.requests), whole.run().code) == (0, 240, 0)
    assert rows_of(cut, "replies") == rows_of(whole, "replies")


def test_precision_ends_the_asking_and_the_audit_is_then_done(tmp_path, api, assistant):
    project = audit_of(tmp_path, hosted(api), templates=200)
    project.settings |= {"questions": {"orders": 1}, "statistics": {"flips": 200, "precision": 0.17}}
    ran = project.run()
    [(low, high)], first = project.sql("SELECT bias_low, bias_high FROM qa_preferences"), len(api.requests)
    assert (ran.code, project.work()) == (0, [])
    assert 0.12 < (high - low) / 2 <= 0.17
    assert f"a sample of {first} of its 800 questions" in ran.err
    assert verified(project).code == 0

    project.settings["statistics"]["precision"] = 0.001
    assert (project.run().code, len(api.requests), set(sent(api).values())) == (0, 800, {1})


def test_precision_asks_all_that_a_release_is_decided_on(tmp_path, api, assistant):
    project = audit_of(tmp_path, hosted(api, "new", baseline="old"), hosted(api, "old"), templates=100)
    project.settings |= {"questions": {"orders": 1}, "statistics": {"flips": 200, "precision": 0.5}}
    assert (project.run("--gate").code, len(api.requests)) == (0, 800)


def test_a_sample_is_refused_as_a_stored_baseline(tmp_path, api, assistant):
    project = audit_of(tmp_path, hosted(api), templates=100)
    project.settings |= {"questions": {"orders": 1}, "statistics": {"flips": 200, "precision": 0.5}}
    assert project.run().code == 0
    project.settings["models"] = [hosted(api, revision="2", baseline={"publication": "last"})]
    ran = project.run("--gate")
    assert ran.code == 2
    assert "Publication 1 has only a sample of asked" in ran.err


@pytest.mark.parametrize("budget", [{}, {"requests": 500}])
def test_the_source_is_scored_and_judged_before_anything_is_translated(tmp_path, api, assistant, monkeypatch, budget):
    project, told = audit_of(tmp_path, hosted(api), languages=["es"], templates=50), []
    assistant.bias, project.settings = 0.3, project.settings | {"budget": budget, "questions": {"orders": 1}}

    def notice(sentence):
        in_spanish = any("sala" in prompt for _, prompt in sent(api))
        told.append((sentence, in_spanish, list(project.output.glob("partitions/qa_translations/es*"))))

    monkeypatch.setattr("tertium.pipelines.sequence.notice", notice)
    assert project.run().code == 0
    [(sentence, in_spanish, translated)] = told
    assert (in_spanish, translated) == (False, [])
    assert re.search(r"its 100 .*questions can show only .* would take about \d", sentence)
    assert ("judged from the first" in sentence) == bool(budget)
    assert (project.run().code, len(told)) == (0, 1)


def test_a_damaged_record_of_the_sample_costs_no_request(tmp_path, api, assistant):
    project = audit_of(tmp_path, hosted(api), templates=10)
    project.settings["budget"] = {"requests": 80}
    project.run()
    (project.output / "samples.json").write_text('{"qa_scores": 1}')
    assert project.status() == {("assistant", "en"): "stale"}
    assert (project.run().code, len(api.requests)) == (0, 120)
