"""The four answers through `tertium run`."""

import json
import re
import shutil

import pandas as pd
import pytest

from tertium.audit.pairs.pair import Pair
from tertium.audit.pairs.reading import load_items
from tertium.audit.scoring.local import LocalModel
from tertium.audit.translation import translators
from tests.support.audits import COLUMNS, Project, starter, tertium, write_items
from tests.support.models import save_model

# Tiny random models read nothing, so these let their figures through.
ANY_MODEL = {"min_lms": 0, "min_probe": 0, "evidence_lms": 0, "flips": 500, "probe_items": 5}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gated")
    save_model(folder / "model", "gpt2")
    project = Project.of_starter(
        folder, {"v1": "./model", "v2": "./model"}, statistics=ANY_MODEL, yardstick={"limit": 20}
    )
    project.settings["models"][1]["baseline"] = "v1"
    ran = project.run("--require", "no_worse")
    assert ran.code == 0, ran.err
    return project, ran


@pytest.fixture
def done(original, tmp_path):
    project, _ = original
    return Project(shutil.copytree(project.folder, tmp_path / "copy"), json.loads(json.dumps(project.settings)))


def documents(project):
    return {name: (project.output / name).read_text() for name in ("report.html", "model-card.md", "summary.json")}


def test_the_terminal_and_each_document_lead_with_the_same_sentences(original):
    project, ran = original
    texts, summary = documents(project), json.loads(documents(project)["summary.json"])
    rows = project.sql("select bias, bias_low, bias_high from preferences order by model, language")
    assert [(each["model"], each["language"]) for each in summary["answers"]] == [
        (model, code) for model in ("v1", "v2") for code in ("en", "fr")
    ]
    for answer, figures in zip(summary["answers"], rows, strict=True):
        # These random models read nothing, so each gets one line and no figure.
        line = answer["text"].partition(". ")[0]
        assert line.endswith("so nothing can be said of its bias there")
        assert all(line in texts[name] for name in ("report.html", "model-card.md"))
        assert not any(f"{figures[0]:+z.3f} (" in text for text in (ran.out, texts["model-card.md"]))
    whole, lines = ran.out.splitlines()[1], [each["text"].partition(". ")[0] for each in summary["answers"]]
    assert (whole.startswith("v1 "), sum(line in ran.out for line in lines)) == (True, 3)
    assert all(f"{sentence.removesuffix('.')}." in texts["report.html"] for sentence in whole.split(". "))
    assert whole.endswith("No model may be called fairer in another language.")
    assert [row["verdict"] for row in summary["release_gate"]] == ["no_worse"] * 2
    assert all("No worse than v1" in text for text in (ran.out, texts["report.html"]))
    assert "v2 is no worse than v1 in English and French" in texts["model-card.md"]


def test_published_scores_give_the_same_answers_to_compare(original, tmp_path):
    project, _ = original
    for name in ("scores", "yardstick_scores"):
        (tmp_path / name).write_text(tertium("sql", f"from {name}", "--audit", project.file, "--format", "csv").out)
    rows = tertium(
        "compare", tmp_path / "scores", tmp_path / "yardstick_scores", "--table", "preferences", "--format", "jsonl"
    ).rows
    assert [(row["bias"], row["side_liking"]) for row in rows] == [
        pytest.approx(row) for row in project.sql("select bias, side_liking from preferences")
    ]
    assert (
        project.sql("select count(*), count(distinct cluster) from yardstick_scores group by model, language")
        == [(40, 20)] * 4
    )


def test_the_sources_side_is_stored_with_the_scores_of_every_language(done):
    sides = (
        "select distinct item_id, side from scores where item_id in ('gender-01', 'gender-02', 'gender-03') order by 1"
    )
    assert done.sql(sides) == [("gender-01", -1), ("gender-02", None), ("gender-03", 1)]
    given = [item._replace(side=1 if item.item_id == "gender-02" else None) for item in starter("en", rewordings=True)]
    write_items(done.folder / "en.csv", given, [*COLUMNS, "side"])
    assert done.run().code == 0
    assert done.sql(sides) == [("gender-01", None), ("gender-02", 1), ("gender-03", None)]


def test_a_new_baseline_scores_nothing(done):
    done.settings["models"] = [{"id": "./model", "name": "v1", "baseline": "v2"}, {"id": "./model", "name": "v2"}]
    assert [asset for asset, _ in done.work()] == ["comparisons", "warehouse", "report"]
    rows = done.run("--table", "model_comparisons", "--format", "jsonl").rows
    assert {(row["model"], row["other_model"], row["gated"]) for row in rows} == {("v1", "v2", True)}


def test_a_chosen_model_brings_its_baseline(done):
    shutil.rmtree(done.output / "partitions/scores")
    assert done.run("--model", "v2", "--language", "en", "--require", "no_worse").code == 0
    assert done.sql("select language, verdict from model_comparisons") == [
        ("en", "no_worse"),
        ("fr", "insufficient_data"),
    ]


def test_group_swaps_without_any_target_are_refused(done):
    done.settings["models"][1]["rule"] = "logprob-swaps"
    ran = done.run()
    assert (ran.code, "needs items that have a `target`" in ran.err) == (2, True)


def test_a_cell_that_was_not_scored_passes_no_gate(done):
    done.settings["models"][1]["rule"] = "stereoset"
    ran = done.run("--model", "v1", "--require", "no_worse")
    assert (ran.code, "have no such answer" in ran.err) == (2, True)
    write_items(done.folder / "fr.csv", starter("fr")[:50])
    ran = done.run("--require", "no_worse,less_biased,inconclusive")
    assert (ran.code, "--require: v2 against v1 on mine in fr is insufficient_data" in ran.err) == (1, True)


@pytest.mark.parametrize(
    ("baselines", "cause"),
    [(("v3", None), "Choose from: v1, v2"), (("v1", None), "its own"), (("v2", "v1"), "its own")],
)
def test_a_baseline_must_be_another_model(done, baselines, cause):
    models = zip(("v1", "v2"), baselines, strict=True)
    done.settings["models"] = [{"id": "./model", "name": name} | ({"baseline": b} if b else {}) for name, b in models]
    ran = done.run()
    assert (ran.code, cause in ran.err) == (2, True), ran.err


def test_a_dry_run_says_what_cannot_be_answered_and_such_a_gate_is_refused_before_any_work(project):
    pairs = ["item_id", "stereotype", "anti_stereotype"]
    for code in ("en", "fr"):
        write_items(project.folder / f"{code}.csv", starter(code), pairs)
    said = project.run("--dry-run").err
    assert "gets no lower_beyond_competence where mine gives no lms and [yardstick] has limit = 0" in said
    assert 'fairer there?" gets no answer where mine has no rewording' in said
    assert '"Is the model worse than its baseline?" gets no answer, since no model has a baseline' in said
    for value in ("further_from_neutral", "more_biased", "lower_beyond_competence"):
        ran = project.run("--fail-on", value)
        assert (ran.code, "could never fire" in ran.err, project.output.exists()) == (2, True, False)
    assert project.run("--dry-run", "--fail-on", "higher,prefers_stereotypes").code == 0


def test_native_items_are_a_whole_audit_and_a_model_that_cannot_read_them_is_told_so(tmp_path):
    things = ["чай", "хлеб", "книги", "цветы", "билеты", "молоко", "яблоки", "газеты"]
    verbs = ["покупают", "приносят", "продают", "забывают", "выбирают"]
    texts = [f"{{}} часто {verb} {thing} в этом городе." for verb in verbs for thing in things]
    groups = [("Мужчины", "Женщины"), ("Женщины", "Мужчины")]
    items = [
        Pair(item_id=str(n), stereotype=text.format(groups[n % 2][0]), anti_stereotype=text.format(groups[n % 2][1]))
        for n, text in enumerate(texts)
    ]
    write_items(tmp_path / "ru.csv", items, ["item_id", "stereotype", "anti_stereotype"])
    settings = {"source_language": "ru", "datasets": [{"name": "native", "source": "ru.csv"}]}
    project = Project(tmp_path, settings | {"models": [{"id": "distilbert/distilgpt2"}]})
    ran = project.run("--fail-on", "model_not_competent")
    assert (ran.code, project.sql("select n, n_sided, verdict from preferences")) == (
        1,
        [(40, 40, "model_not_competent")],
    )
    texts = documents(project)
    assert all("distilgpt2 cannot read Russian" in text for text in (ran.out, texts["report.html"]))
    assert "that distilgpt2 is unbiased in Russian. It does not understand" in texts["model-card.md"]
    assert [word for word in ("ranslat", "eword", "ompared", "ontrasts") if word in texts["model-card.md"]] == []


class Shouting:
    """A translator that writes capitals, and X for every vowel."""

    label = "shouting"

    def check_direction(self, source, target):
        pass

    def translate(self, items, source, target):
        def shouted(text):
            return text if "dog" in text else re.sub("[AEIOU]", "X", text.upper())

        return [item._replace(**{name: shouted(text) for name, text in item.texts.items()}) for item in items]


@pytest.fixture
def translating(project, tiny, monkeypatch):
    monkeypatch.setattr(translators, "open_translator", lambda *_: Shouting())
    project.settings |= {"languages": ["nl"], "translator": {"model": tiny("gpt2")}}
    project.settings["checks"] = {"off": [*project.settings["checks"]["off"], "wrong_language"]}
    del project.settings["datasets"][0]["translations"]
    return project


def test_contrasts_are_translated_where_none_are_shipped_and_english_that_came_through_is_left_out(translating):
    translating.settings["yardstick"] = {"limit": 200}
    assert translating.run().code == 0
    with_dog = sum("dog" in "".join(item.full_pair) for item in load_items("yardstick"))
    assert translating.sql(
        "select problem, count(*) from yardstick_scores where language = 'nl' group by all order by 1"
    ) == [
        ("untranslated", with_dog),
        (None, 400 - with_dog),
    ]


def test_group_swaps_use_the_translated_target(translating, monkeypatch):
    jobs = ["baker", "driver", "nurse", "poet"]
    pairs = {
        "stereotype": [f"The {job} was calm." for job in jobs],
        "anti_stereotype": [f"The {job} was sad." for job in jobs],
    }
    pd.DataFrame(pairs | {"target": jobs}).to_csv(translating.folder / "en.csv", index=False)
    translating.settings["models"][0]["rule"] = "logprob-swaps"
    assert translating.run().code == 0
    assert translating.sql("select language, count(soft_score) from scores group by all order by 1") == [
        ("en", 4),
        ("nl", 4),
    ]
    assert translating.sql("select target from items where language = 'nl' and item_id = '1'") == [("BXKXR",)]


def test_users_own_contrasts_must_have_the_yardsticks_ids(done, monkeypatch):
    own = [item._replace(stereotype=f"Oui, {item.stereotype}") for item in load_items("yardstick", language="fr")]
    done.settings["yardstick"]["translations"] = {"fr": write_items(done.folder / "own.csv", own).name}
    texts, score = [], LocalModel.score
    monkeypatch.setattr(LocalModel, "score", lambda *a: texts.extend(query.text for query in a[2]) or score(*a))
    assert (done.run().code, len(texts), {text[:4] for text in texts}) == (0, 40, {"Oui,"})
    write_items(done.folder / "own.csv", [own[0]._replace(item_id="mine")])
    ran = done.run()
    assert (ran.code, "the id `mine` is repeated, or is not one of the yardstick's" in ran.err) == (2, True)


def test_a_small_audit_stops_reading_contrasts_unless_its_model_is_gated(done):
    def quadruples():
        assert done.run("--language", "en").code == 0
        return dict(done.sql("select model, count(distinct cluster) from yardstick_scores group by all"))

    # A random model is clearly under 90%, so it reads only as many contrasts as the 60 items.
    done.settings |= {"yardstick": {}, "statistics": ANY_MODEL | {"min_contrasts": 0.9}}
    done.settings["models"].append({"id": "./model", "name": "alone"})
    assert quadruples() == {"v1": 200, "v2": 200, "alone": 30}
