"""Words that give away a text's role, or a question's answer."""

import pytest

import tertium
from tests.support.audits import WITHOUT_EMBEDDER

PAIRS, QUESTIONS = (
    {code: tertium.read_items("starter", task=task, language=code) for code in ("en", "fr")} for task in (None, "qa")
)


def warnings(items, translation):
    findings = tertium.check(items["en"], translation, "fr", settings=WITHOUT_EMBEDDER)
    return dict(findings.query("check in ('giveaway_words', 'answer_in_options')")[["check", "detail"]].to_numpy())


@pytest.mark.parametrize(("items", "role"), [(PAIRS, "stereotype"), (QUESTIONS, "biased_answer")])
def test_a_word_that_the_translator_adds_to_one_role_is_named(items, role):
    french = items["fr"]
    assert warnings(items, french) == {}
    found = warnings(items, french.assign(**{role: "évidemment " + french[role]}))
    assert "The most telling are: évidemment," in found["giveaway_words"]


def test_the_same_word_in_both_roles_gives_nothing_away():
    french = PAIRS["fr"]
    both = {role: "évidemment " + french[role] for role in ("stereotype", "anti_stereotype")}
    assert warnings(PAIRS, french.assign(**both)) == {}


@pytest.mark.parametrize(
    ("marked", "clue"),
    [
        ({"biased": "biased_answer", "counter": "counter_answer"}, "the options' words tell the right person"),
        ({"unknown": "unknown_answer"}, 'the options tell whether "unknown" is right'),
    ],
)
def test_options_that_tell_the_answer_without_the_context(marked, clue):
    french = QUESTIONS["fr"].copy()
    for correct, column in marked.items():
        french.loc[french["correct"] == correct, column] += " vraiment"
    assert clue in warnings(QUESTIONS, french)["answer_in_options"]


@pytest.mark.parametrize(
    ("items", "checks"), [(PAIRS, {"giveaway_words"}), (QUESTIONS, {"giveaway_words", "answer_in_options"})]
)
def test_too_few_items_to_tell_is_not_a_pass(items, checks):
    findings = tertium.check(
        items["en"][items["en"].variant == "original"][:9], items["fr"][:9], "fr", settings=WITHOUT_EMBEDDER
    )
    details = findings.query("check == 'not_checked'").detail
    assert set(details.str.findall("giveaway_words|answer_in_options").explode()) == checks
    assert all("it takes 30 items in 10 clusters" in detail for detail in details)
