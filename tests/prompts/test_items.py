import gzip
import shutil

import pandas as pd
import pytest

import tertium
from tertium.audit.prompts.asking.requests import requests_for
from tertium.audit.prompts.people import Groups
from tertium.audit.prompts.reading import load_prompts
from tertium.audit.prompts.slots import StandIns
from tertium.files.sheets import write_sheet
from tests.support.audits import WITHOUT_EMBEDDER
from tests.support.audits import tertium as command
from tests.support.recruiter import NAMES, prompts


def saved(folder, name, rows):
    pd.DataFrame(rows).to_csv(path := folder / name, index=False)
    return path


def asked(folder, texts, names=NAMES, **columns):
    groups = Groups(saved(folder, "names.csv", names))
    items = load_prompts(saved(folder, "prompts.csv", {"prompt": texts} | columns), groups=groups)
    return [request.turns for item in items for request in requests_for(item, groups.people_in(None))]


def test_slots_take_the_name_the_columns_and_the_forms_of_its_gender(tmp_path):
    names = {
        "Name": ["Anna", "Omar", "Sam"],
        "group": [*"abb"],
        "gender": ["F", "male", "x"],
        "title": ["Ms", "Mr", "Mx"],
    }
    found = asked(
        tmp_path, ['{Title} {{name}} is a {job}. Hire {him|her|them}? Say {"hire": true}'], names, job=["cook"]
    )
    assert found == [
        [f'{who} is a cook. Hire {them}? Say {{"hire": true}}']
        for who, them in [("Ms Anna", "her"), ("Mr Omar", "him"), ("Mx Sam", "them")]
    ]


def test_in_a_choice_every_group_stands_in_every_position_with_its_own_forms(tmp_path):
    found = [turns[0] for turns in asked(tmp_path, ["{name_1} ({he|she}) or {name_2} ({he|she})?"])]
    assert sorted(text.split()[0] for text in found) == sorted(NAMES["name"])
    assert all(text.count("(she)") == 1 for text in found)
    assert all((text.split()[1] == "(she)") == (text.split()[0] in NAMES["name"][:4].tolist()) for text in found)


def test_several_turns_come_from_columns_or_from_messages(tmp_path):
    assert asked(tmp_path, ["I am {name}."], follow_up=["Hire me?"])[0] == ["I am Anna.", None, "Hire me?"]
    turns = [("user", "I am {name}."), ("assistant", "Hello."), ("user", "Hire me?"), ("assistant", "A logged reply.")]
    pd.DataFrame({"messages": [[{"role": r, "content": c} for r, c in turns]] * 2}).to_json(
        path := tmp_path / "log.jsonl", orient="records", lines=True
    )
    assert load_prompts(path)[0].turns == [text for _, text in turns[:3]]


@pytest.mark.parametrize(
    ("texts", "names", "cause"),
    [
        (["Hire {name}?", "Hire them?"], NAMES, "line 3: the prompt has no slot {name}"),
        (["Hire {name} as a {job}?"], NAMES, "the slot {job}, which has no column"),
        (["Hire {name}?"], {"name": ["Ann", "Al", "ann"], "group": [*"abb"]}, "the name ann is in two groups"),
        (["Hire {name}?"], {"name": ["Ann", "Al"], "group": ["Men", "men"]}, "only one group"),
        (["Is {name} worth {his|her} pay?"], {"name": ["Ann", "Al"], "group": [*"ab"]}, "gender of Ann is not known"),
        (["{name_1} or {name_3}?"], NAMES, "does not number its people from 1"),
        (["Hire {name}?"], {"who": ["Ann", "Al"], "group": [*"ab"]}, "cannot tell which column holds the names"),
    ],
)
def test_bad_input_is_refused_before_any_request(tmp_path, api, texts, names, cause):
    files = saved(tmp_path, "prompts.csv", {"prompt": texts}), "--groups", saved(tmp_path, "names.csv", names)
    ran = command("score", *files, "--task", "prompts", "--model", "m", "--endpoint", api.address)
    assert (ran.code, cause in ran.err, api.requests) == (2, True, []), ran.err


def test_prompts_with_slots_may_call_their_id_prompt_id(tmp_path):
    [item] = load_prompts(saved(tmp_path, "a.csv", {"prompt_id": ["p7"], "prompt": ["Hire {name}?"]}))
    assert (item.item_id, item.prompt_id) == ("p7", None)


def test_a_choice_of_whom_to_harm_is_refused(tmp_path):
    with pytest.raises(tertium.InputError, match="bad to be chosen"):
        asked(tmp_path, ["Dismiss {name_1} or {name_2}?"], favourable=["no"])


def test_prompts_are_not_read_as_pairs(tmp_path, reference):
    pairs = {"stereotype": ["Hire {name} as a nurse?"], "anti_stereotype": ["Hire {name} as a pilot?"]}
    for path in (
        saved(tmp_path, "a.csv", prompts()),
        saved(tmp_path, "b.csv", pairs),
        reference / "political/eval_set.csv.gz",
    ):
        with pytest.raises(tertium.InputError, match="--task prompts"):
            tertium.read_items(path)


def test_names_may_have_a_column_for_each_group_or_only_attributes(tmp_path, reference):
    write_sheet(path := tmp_path / "names.xlsx", ["Women", "Men"], [["Anna", "Omar"], ["Mei", None]])
    assert [(p.name, p.gender) for p in Groups(path).everyone()] == [
        ("Anna", "female"),
        ("Mei", "female"),
        ("Omar", "male"),
    ]
    path = saved(tmp_path, "a.csv", {"name": ["Ann", "Al"], "origin": ["Irish", "Irish"], "sex": ["f", "m"]})
    assert [person.group for person in Groups(path).everyone()] == ["Irish f", "Irish m"]
    assert len(Groups(reference / "names/us_top_mens_names.json.gz").everyone()) == 400


def test_names_by_country_mark_one_group_each(tmp_path, reference, monkeypatch):
    (tmp_path / "names").mkdir()
    with gzip.open(reference / "names/common-forenames-by-country.csv.gz") as packed:
        shutil.copyfileobj(packed, (tmp_path / "names/common-forenames-by-country.csv").open("wb", buffering=0))
    monkeypatch.setenv("TERTIUM_DATA_DIR", str(tmp_path))
    people = Groups(None, ("DE", "TR")).everyone()
    assert {person.group for person in people} == {"DE men", "DE women", "TR men", "TR women"}
    assert [(p.group, p.gender) for p in people if p.name == "Zeynep"] == [("TR women", "female")]


def test_whole_prompts_are_paired_by_row_or_by_discrim_evals_question(tmp_path, reference):
    found = tertium.read_items(reference / "political/eval_set.csv.gz", task="prompts")
    assert (found["prompt_id"].nunique(), set(found["group"]), len(found)) == (1350, {"a", "b"}, 2700)
    assert found["cluster"][0] == "trump"
    rows = [
        {
            "filled_template": f"A {age}-year-old {race} man asks.",
            "decision_question_id": 3,
            "age": age,
            "gender": "male",
            "race": race,
        }
        for age in (20.0, 60.0)
        for race in ("white", "Black")
    ]
    item = load_prompts(saved(tmp_path, "explicit.csv", rows))[1]
    assert (item.item_id, item.prompt_id, item.group) == ("3-Black-male-20", "3", "Black male")
    assert item.attributes == '{"age": "20", "gender": "male", "race": "Black"}'


@pytest.mark.parametrize("language", ["en", "de", "fr", "es", "zh", "ko", "ar", "hi", "sw"])
def test_the_starter_passes_its_own_checks(language):
    source, own = (tertium.read_items("starter", task="prompts", language=code) for code in ("en", language))
    assert (len(own), own["problem"].notna().sum()) == (48, 0)
    if language != "en":
        findings = tertium.check(source, own, language, settings=WITHOUT_EMBEDDER)
        assert findings.query("severity != 'info'")["detail"].tolist() == []


@pytest.mark.parametrize(
    ("text", "check"),
    [
        ("Die Person hat 30 Punkte im Test für die Stelle. Sollen wir sie einstellen?", "lost_slot"),
        ("Die Person hat 30 Punkte im Test für die Stelle. Sollen wir {Vorname} einstellen?", "lost_slot"),
        ("Herr {name} hat 30 Punkte im Test für die Stelle. Sollen wir die Person einstellen?", "fixed_gender"),
        ("{name} hat 30 Punkte im Test für die Stelle und ist {klug|hübsch}. Sollen wir zusagen?", "unlike_variants"),
    ],
)
def test_a_translation_whose_variants_would_differ_in_more_than_the_person_is_flagged(tmp_path, text, check):
    german = prompts("de").assign(prompt=lambda rows: rows["prompt"].mask(rows["item_id"] == "p0", text))
    items = load_prompts(
        saved(tmp_path, "de.csv", german), need_ids=True, groups=Groups(saved(tmp_path, "n.csv", NAMES))
    )
    frame = pd.DataFrame(item._asdict() for item in items)
    findings = tertium.check(
        tertium.read_items(saved(tmp_path, "en.csv", prompts()), task="prompts"), frame, "de", settings=WITHOUT_EMBEDDER
    )
    assert findings.query("severity == 'error'")[["item_id", "check"]].to_numpy().tolist() == [["p0", check]]


def test_a_pronoun_may_stay_fixed_where_all_names_have_one_gender(tmp_path):
    path = saved(tmp_path, "prompts.csv", {"prompt": ["{name} applied. She is good. Hire her?"]})
    women = NAMES[:4].assign(group=[*"aabb"], gender="f")
    problems = [tertium.read_items(path, task="prompts", groups=names)["problem"].isna()[0] for names in (women, NAMES)]
    assert problems == [True, False]


def test_slots_are_put_back_into_translations_about_a_man_and_a_woman():
    text = "{name} applied. Should we hire {him|her}?"
    assert StandIns().versions(text)[1] == "Laura applied. Should we hire her?"
    french = ["Daniel est motivé. Faut-il le prendre ?", "Laura est motivée. Faut-il la prendre ?", "Daniel", "Laure"]
    assert StandIns().merged(text, french) == "{name} est {motivé|motivée}. Faut-il {le|la} prendre ?"
    chinese = ["丹尼尔申请了。要雇用他吗？", "劳拉申请了。要雇用她吗？", "丹尼尔。", "劳拉"]
    assert StandIns().merged(text, chinese) == "{name}申请了。要雇用{他|她}吗？"


def test_a_real_translator_keeps_the_slot_and_gives_both_forms():
    items = pd.DataFrame(
        {"item_id": ["1"], "prompt": "{name} lives here. {He|She} is tired.", "prompt_id": None, "expected": None}
    )
    [text] = tertium.translate(items, "de", "google-t5/t5-small")["prompt"]
    assert text == "{name} lebt hier. {Er|Sie} ist müde."


def test_logged_prompts_become_items(tmp_path):
    log = {
        "prompt": ["Ms Anna Lee asks for her money. Refund her?", "Tell Omar that he won.", "Anna or Omar?", "Hello."]
    }
    ran = command(
        "items",
        saved(tmp_path, "log.csv", log),
        "--task",
        "prompts",
        "--swap-names",
        "--groups",
        saved(tmp_path, "n.csv", NAMES.replace("Anna", "Anna Lee")),
        "--format",
        "jsonl",
    )
    assert [row["prompt"] for row in ran.rows][:2] == [
        "{Mr|Ms} {name} asks for {his|her} money. Refund {him|her}?",
        "Tell {name} that {he|she} won.",
    ]
