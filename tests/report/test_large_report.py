from benchmarks.comparing import full_size_scores
from tertium.audit.answers.config import Statistics
from tertium.report.config import ReportSettings
from tests.support.browser import opened
from tests.support.scores import analyse, render_pairs


def test_ten_models_in_eight_languages_open_folded_and_each_sentence_leads_to_its_items(tmp_path):
    frames, path = analyse(full_size_scores(40), settings={"flips": 500}), tmp_path / "report.html"
    path.write_text(render_pairs(frames, ReportSettings(), Statistics()).report, encoding="utf-8")
    with opened(path) as page:
        sentences = page.locator("#answers .statements li")
        assert (sentences.count(), sentences.locator("visible=true").count()) == (80, 0)
        page.locator("#answers summary", has_text="model-7").click()
        sentences.filter(has_text="Korean.").locator("a:visible").click()
        assert page.text_content("#item-cell option:checked") == "model-7 · simulated · Korean"
        assert page.text_content("#item-count") == "1 to 15 of 40"
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page.emulate_media(media="print")
        assert sentences.first.evaluate("sentence => sentence.checkVisibility()")
        assert page.trouble == []
