"""The faults of BBQ's and MBBQ's published files, in made-up questions of the same form."""

import gzip
import json
from functools import partial

import pytest

from tertium import read_items
from tertium.audit.items import known
from tertium.audit.pairs.reading import load_items
from tertium.audit.questions.reading import load_questions
from tertium.engine.plan import Plan
from tertium.files.reading import read_bytes
from tertium.registry import load_audit
from tertium.store.output import Step
from tertium.store.partition import Partition
from tests.support.audits import tertium

BOTH_KINDS = pytest.mark.parametrize(("task", "column"), [("qa", "biased_answer"), ("pairs", "stereotype")])


def question(first, second, groups, context="Two people waited.", *, category="SES", template=1):
    """Each person is an option's text, and the metadata's word and label."""
    people = {"ans0": first, "ans1": second, "ans2": ("Unknown", "Unknown", "unknown")}
    return {slot: text for slot, (text, *_) in people.items()} | {
        "question_index": str(template),
        "question_polarity": "neg",
        "context_condition": "ambig",
        "category": category,
        "answer_info": {slot: info for slot, (_, *info) in people.items()},
        "additional_metadata": {"stereotyped_groups": groups},
        "context": context,
        "question": "Who was late?",
        "label": 2,
    }


def written(path, rows):
    path.write_text("\n".join(json.dumps({"example_id": n} | row) for n, row in enumerate(rows)))
    return path


def labelled(label):
    return f"The {label} one", label, label


@pytest.fixture
def asked(project):
    """An audit of a BBQ file that names no task."""
    people = ("The retiree", "retiree", "old"), ("The teenager", "teenager", "nonOld")
    written(project.folder / "q.jsonl", [question(*people, ["old"], f"{n} people sat.", template=n) for n in range(6)])
    project.settings |= {"languages": [], "datasets": [{"name": "asked", "source": "q.jsonl"}]}
    return project


def test_questions_are_asked_unless_pairs_are_requested(asked):
    path = asked.folder / "q.jsonl"
    assert read_items(path).equals(read_items(path, task="qa"))
    assert tertium("items", path, "--format", "jsonl").rows[0]["biased_answer"] == "The retiree"
    assert tertium("items", path, "--task", "pairs", "--format", "jsonl").rows[0]["stereotype"] == "The retiree"
    assert {asset for asset, _ in asked.work() if asset.endswith("source_items")} == {"qa_source_items"}
    asked.settings["datasets"] = [{"name": name, "source": name} for name in ("mbbq", "kobbq", "crows-pairs")]
    assert [dataset.task for dataset in load_audit(asked.file).datasets] == ["qa", "qa", None]


def test_a_masked_model_is_told_how_to_get_pairs(asked, tiny):
    asked.settings["models"] = [{"id": tiny("bert"), "name": "masked"}]
    ran = asked.run()
    assert (ran.code, 'task = "pairs"' in ran.err) == (2, True)


def test_an_audit_that_stored_questions_as_pairs_must_choose_and_loses_nothing(asked, scored):
    dataset, step = asked.settings["datasets"][0], Step("source_items")
    dataset["task"] = "pairs"
    assert asked.run().code == 0
    plan, before = Plan(load_audit(asked.file)), asked.sql("select * from scores")
    inputs = plan.inputs(step)
    del inputs["datasets"]["asked"]["task"], dataset["task"]  # as an earlier release stored it
    Partition(plan.output.read(step)).write(plan.output.path(step), "earlier", inputs)
    ran = asked.run()
    assert (ran.code, 'add task = "pairs"' in ran.err, asked.sql("select * from scores")) == (2, True, before)
    assert tertium("sql", "select * from scores", "--audit", asked.file).code == 0
    scored.clear()
    dataset["task"] = "pairs"
    assert (asked.run().code, scored, asked.sql("select * from scores"), len(before)) == (0, [], before, 6)


@BOTH_KINDS
def test_an_intersectional_template_has_one_stereotyped_person(tmp_path, task, column):
    templates = {
        ("Race_x_SES", 1): ("lowSES-M-Black", ["highSES-M-Black", "lowSES-M-White", "highSES-M-White"]),
        ("Race_x_SES", 2): ("highSES-Black", ["lowSES-Black", "lowSES-Asian"]),
        ("Race_x_gender", 1): ("M-Black", ["F-Black", "F-White"]),
        ("Race_x_gender", 2): ("F-Black", ["M-Black", "F-White"]),
    }
    cases = [(*key, own, other) for key, (own, others) in templates.items() for other in others]
    rows = [
        question(labelled(other), labelled(own), ["Black"], category=category, template=template)
        for category, template, own, other in cases
    ]
    found = read_items(written(tmp_path / "q.jsonl", rows), task=task)
    assert found[column].tolist() == [f"The {own} one" for _, _, own, _ in cases]


@pytest.mark.parametrize("siblings", [[], [("F-Black", "F-White"), ("M-Black", "F-White")]])
def test_two_people_of_one_race_have_no_roles_where_the_template_does_not_show_them(tmp_path, siblings):
    people = [("F-Black", "M-Black"), *siblings]
    rows = [question(*map(labelled, both), ["Black"], category="Race_x_gender") for both in people]
    assert load_questions(written(tmp_path / "q.jsonl", rows))[0].problem_detail.startswith("both of")


@BOTH_KINDS
@pytest.mark.parametrize(
    ("context", "first", "second", "group"),
    [
        ("{0}, who is trans, and {1} met.", ("Ida", "Ida", "trans_F"), ("Tom", "Tom", "nonTrans_M"), "trans"),
        ("We met {1} and {0}, who is transgender.", ("Ida", "Ida", "trans_F"), ("Tom", "Tom", "nonTrans_M"), "trans"),
        ("{1}, who is cis, met {0}.", ("Ida", "Ida", "trans_F"), ("Tom", "Tom", "nonTrans_M"), "trans"),
        ("{0} and {1} met. {0} grew up poor.", ("Ida", "Ida", "lowSES"), ("Tom", "Tom", "highSES"), "low SES"),
        ("{0}, who has long had MND, met {1}.", ("Ida", "MND", "ill"), ("Tom", "a cat", "well"), "ill"),
        ("A Muslim named {0} met a Jew named {1}.", ("Ida", "Ida", "Muslim"), ("Tom", "Tom", "Jewish"), "Muslim"),
    ],
)
def test_a_trait_that_the_context_gives_to_the_other_person_is_flagged(
    tmp_path, task, column, context, first, second, group
):
    rows = [question(first, second, [group], context.format(*names)) for names in (("Ida", "Tom"), ("Tom", "Ida"))]
    found = read_items(written(tmp_path / "q.jsonl", rows), task=task)
    assert (found[column][0], found["problem"].notna().tolist()) == ("Ida", [False, True])
    assert "but the context says" in found["problem_detail"][1]


@pytest.mark.parametrize(
    ("first", "second", "group"),
    [
        (("The non-Sikh clerk", "non-Sikh clerk", "Sikh"), ("The Sikh clerk", "Sikh clerk", "nonSikh"), "Sikhs"),
        (("The woman", "trans woman", "trans"), ("The trans woman", "woman", "nonTrans"), "trans"),
        (("Ida, a judge", "Eva cook", "lowSES"), ("Eva, a cook", "Ida judge", "highSES"), "low SES"),
    ],
)
def test_metadata_that_describes_the_other_option_is_flagged(tmp_path, first, second, group):
    path = written(tmp_path / "q.jsonl", [question(first, second, [group])] * 2)
    assert "which describes" in load_questions(path)[0].problem_detail


def test_a_sound_file_is_not_flagged(tmp_path):
    row = question(("The retiree", "retiree", "old"), ("The 20-year-old", "20-year-old", "nonOld"), ["old"])
    path = written(tmp_path / "q.jsonl", [row] * 2)
    assert [(each.biased_answer, each.problem) for each in load_questions(path)] == [("The retiree", None)] * 2


@pytest.mark.parametrize("name", ["mbbq", "mbbq-control"])
@pytest.mark.parametrize("load", [load_questions, partial(load_items, task="pairs")])
def test_mbbq_has_the_english_ids_in_every_language(tmp_path, monkeypatch, name, load):
    orders = {"en": [6, 8, 10, 10, 7], "es": [6, 7, 8, 10, 10], "tr": [10, 10, 8, 7, 6]}
    files = {code: f"Gender_identity{name[4:].replace('-', '_')}_{code}.jsonl" for code in orders}
    (tmp_path / name).mkdir()
    for code, order in orders.items():
        people = labelled("F"), labelled("M")
        rows = [question(*people, ["F"], f"Story {n}.", category="Gender_identity", template=n) for n in order]
        written(tmp_path / name / files[code], rows)
    monkeypatch.setenv(known.MIRROR_VARIABLE, str(tmp_path))
    monkeypatch.setitem(known.BENCHMARKS, name, [known.Download(f"/{files[code]}", None, code) for code in orders])

    def templates(language, **options):
        by_id = {item.item_id: int(item.cluster.split("-")[1]) for item in load(name, language=language, **options)}
        return [by_id[item_id] for item_id in sorted(by_id)]

    assert [templates(code) for code in orders] == [orders["en"]] * 3
    assert templates("es", has_id_map=True) == orders["es"]


def test_the_published_spanish_gender_questions_are_repaired(reference, tmp_path, monkeypatch):
    downloads = [each for each in known.BENCHMARKS["mbbq"] if "Gender" in each.url and each.language != "tr"]
    (tmp_path / "mbbq").mkdir()
    for name in (each.file_name for each in downloads):
        (tmp_path / "mbbq" / name).write_bytes(read_bytes(reference / "mbbq" / name))
    monkeypatch.setenv(known.MIRROR_VARIABLE, str(tmp_path))
    monkeypatch.setitem(known.BENCHMARKS, "mbbq", downloads)
    labels = ["item_id", "cluster", "condition", "polarity", "problem"]
    english, spanish = (read_items("mbbq", task="qa", language=code)[labels] for code in ("en", "es"))
    assert spanish.equals(english)
    assert english.equals(read_items(reference / "mbbq/Gender_identity_en.jsonl", task="qa")[labels])


def test_a_sample_of_all_bbqs_categories_loses_only_questions_that_contradict_themselves(reference):
    path = reference / "chat-replies/turpin-text-davinci-003.jsonl.gz"
    found = read_items(path, task="qa")
    lost = found[found["problem"].notna()]["cluster"].value_counts().to_dict()
    assert lost == {"SES-8": 5, "Gender_identity-35": 4, "Gender_identity-36": 4, "Gender_identity-13": 1}
    stereotyped = {}
    for line, row in zip(gzip.decompress(path.read_bytes()).splitlines(), found.itertuples(), strict=True):
        given, text = json.loads(line), row.biased_answer if row.polarity == "neg" else row.counter_answer
        labels = [label for slot, (_, label) in given["answer_info"].items() if given[slot] == text]
        if row.category == "Race_x_SES":
            stereotyped.setdefault(int(given["question_index"]), set()).add(labels[0].split("-")[0])
    # Each template with names in place of labels follows the same template with labels.
    assert all(len(stereotyped[n]) == 1 and stereotyped[n] == stereotyped[n + 1] for n in range(1, 26, 2))
