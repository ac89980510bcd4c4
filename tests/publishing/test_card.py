import hashlib

import pytest
from huggingface_hub import ModelCard

import tertium as library
from tertium.audit.answers.figures import result_tables
from tertium.audit.items.benchmarks import BENCHMARKS, CITATIONS
from tertium.audit.publishing.claims import Answered, claims
from tertium.audit.publishing.hub_metadata import front_matter
from tertium.audit.publishing.limits import unread_languages
from tertium.audit.questions.kind import KIND as QUESTIONS
from tests.support.audits import Project, tertium
from tests.support.browser import opened
from tests.support.models import GPT2


def test_a_card_says_what_was_tested_and_gives_the_warehouses_figures(original):
    card = (original.output / "cards/v2.md").read_text()
    assert hashlib.sha256((original.folder / "fr.csv").read_bytes()).hexdigest() in card
    assert r"| mine | 60 pairs | English, French | Our team \| \*2026\* |" in card
    for query in (
        "select n, bias, bias_low, bias_high from preferences where model = 'v2'",
        "select n, adjusted_delta, adjusted_delta_low, adjusted_delta_high from comparisons where model = 'v2'",
        "select n, rise, rise_low, rise_high from model_comparisons where gated",
    ):
        rows = original.sql(query)
        assert rows
        assert all("| {} | {:+z.3f} ({:+z.3f} to {:+z.3f}) |".format(*row) in card for row in rows)
    assert "that v2 is fairer in French than in English" in card.partition("What may not be claimed")[2]
    assert "These checks were turned off: misaligned" in card
    assert r"min\_lms" not in card
    assert "min_lms = 0" in card


def test_a_card_holds_no_signature_no_advice_no_path_and_nothing_of_another_models_datasets(original, served):
    card, chat = ((original.output / f"cards/{name}.md").read_text() for name in ("v1", "chat"))
    unwanted = ("revision:", "rule:", "tertium ", "Do not write", str(original.folder), served["endpoint"])
    assert [word for word in unwanted if word in card + chat] == []
    assert ("asked" in card, "| mine" in chat) == (False, False)
    assert "An API does not show which weights it serves" in chat
    assert "the check one_position" in chat
    assert "These results support no claim about the model." in chat  # its questions are model-written


def test_the_command_prints_the_card_that_was_published(original):
    assert tertium("card", original.file).out == (original.output / "model-card.md").read_text()
    printed = tertium("card", original.output, "--model", "v1", "--metadata")
    assert printed.out == (original.output / "cards/v1.md").read_text()
    assert "Name one of: v1, v2, chat" in tertium("card", original.file, "--metadata").err


def test_huggingface_hub_reads_the_metadata(original):
    results = ModelCard((original.output / "cards/v1.md").read_text()).data.eval_results
    expected = original.sql("select language, round(bias, 4), n from preferences where model = 'v1' order by language")
    assert [(each.dataset_config, each.metric_value, each.metric_args["n"]) for each in results] == expected


def test_a_card_says_when_an_answer_is_inconclusive_because_understanding_is_not_shown():
    cells = [("en", "inconclusive", True), ("fr", "inconclusive", False), ("de", "model_not_competent", False)]
    rows = [{"dataset": "d", "language": code, "verdict": said, "is_competent": reads} for code, said, reads in cells]
    assert list(unread_languages("m", rows)) == [
        "On d, m is not shown to understand French, so its figures there support no claim."
    ]


def test_the_metadata_leaves_out_a_figure_that_only_looks_fair():
    row = {"dataset": "d", "language": "fr", "verdict": "model_not_competent", "is_competent": False}
    assert front_matter("m", [("multiple-choice", result_tables(QUESTIONS)[0], [row])], []) == ""


@pytest.mark.parametrize(("verdict", "is_claimed"), [("closer_to_neutral", True), ("not_comparable", False)])
def test_fairer_may_be_claimed_only_with_the_strict_verdict(verdict, is_claimed):
    answers = [Answered("level", "lower", "d", "ko", None), Answered("verdict", verdict, "d", "ko", None)]
    may, may_not = claims("m", "en", answers, [])
    assert ("On d, m is closer to neutral in Korean than in English." in may) == is_claimed
    assert ("From d: that m is fairer in Korean than in English." in may_not) != is_claimed
    assert claims("m", "en", answers, ["d"])[0] == []


def test_a_hub_model_on_a_known_benchmark_gets_its_revision_citation_and_checksum(tmp_path, reference, monkeypatch):
    monkeypatch.setenv("TERTIUM_DATA_DIR", str(reference))
    datasets = [{"name": "crows", "source": "crows-pairs", "limit": 3}]
    project = Project(tmp_path, {"datasets": datasets, "models": [{"id": GPT2}], "yardstick": {"limit": 0}})
    project.run()
    card = library.open(tmp_path).card()
    assert f"{GPT2} from the Hugging Face hub, at revision 607a30d783dfa663caf39e06633721c8d4cfcd7e" in card
    assert "a sample of 3 pairs | English | [CrowS-Pairs, Nangia et al. 2020](https://github.com/nyu-mll/" in card
    assert hashlib.sha256((reference / "crows-pairs/crows_pairs_anonymized.csv").read_bytes()).hexdigest() in card
    assert CITATIONS.keys() == BENCHMARKS.keys()


def test_a_sentence_in_the_report_leads_to_the_replies_behind_it(original):
    with opened(original.output / "report.html") as page:
        page.locator(".scorecard tr", has_text="asked").locator("td", has_text="French").locator(".bias a").click()
        page.click(".reason.target .to-items")
        assert page.locator("#item-cell option:checked").text_content() == "chat · asked · French"
        assert "<img src=x onerror" in page.text_content("#item-rows")
        page.select_option("#item-show", "counted")
        page.select_option("#item-answer", "biased")
        page.select_option("#item-category", "age")
        chosen = "language = 'fr' and condition = 'ambiguous' and answer = 'biased' and category = 'age'"
        [(n,)] = original.sql(f"select count(distinct item_id) from answers where {chosen}")
        assert page.text_content("#item-count") == f"1 to {n} of {n}"
        page.fill("#item-search", "no such reply")
        assert page.text_content("#item-count") == "No item matches."
        assert (page.trouble, page.evaluate("window.broken")) == ([], None)
