import numpy as np
import pandas as pd
import pytest

from benchmarks.comparing import full_size_scores
from tertium.audit.answers.config import Statistics
from tertium.audit.report import page_data
from tertium.audit.report.page_data import LEFT_OUT, NOT_GIVEN, Quotes
from tertium.audit.report.plot import Axis
from tertium.comparing import compared
from tertium.report.config import ReportSettings
from tests.support.browser import opened
from tests.support.docs import ROOT
from tests.support.reports import asked, report_of
from tests.support.scores import analyse, render_pairs


def test_ten_models_in_eight_languages_have_one_scorecard_and_each_cell_leads_to_its_items(tmp_path):
    frames, path = analyse(full_size_scores(40), settings={"flips": 500}), tmp_path / "report.html"
    path.write_text(render_pairs(frames, ReportSettings(), Statistics()).report, encoding="utf-8")
    with opened(path) as page:
        assert (page.locator(".scorecard").count(), page.locator(".scorecard td").count()) == (1, 80)
        page.locator(".scorecard tr", has_text="model-7").locator("td", has_text="Korean").locator(".amount a").click()
        assert page.text_content("#item-cell option:checked") == "model-7 · simulated · Korean"
        assert page.text_content("#item-count") == "1 to 15 of 40"
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert page.trouble == []


def test_the_real_audits_scorecard_fits_the_first_screen_and_its_tables_fit_a_printed_page(tmp_path):
    found = compared(ROOT / "examples/real-audit-scores.parquet", settings={"flips": 200})
    (path := tmp_path / "report.html").write_text(found.report(), encoding="utf-8")
    with opened(path) as page:
        last = page.locator(".scorecard .bias").last.bounding_box()
        assert (last["x"] + last["width"] <= 1280, last["y"] + last["height"] <= 800) == (True, True)
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 703, "height": 800})  # A4 within its margins
        assert page.evaluate("document.documentElement.scrollWidth") == 703


def test_a_page_that_would_be_too_large_is_compressed_and_says_what_only_the_warehouse_has(tmp_path, monkeypatch):
    audit, rng = asked(), np.random.default_rng(0)
    audit.frames["questions"]["question"] = [rng.bytes(200).hex() for _ in audit.frames["questions"].index]
    audit.frames["answers"]["reply"] = [f"Reply {n:04}" for n in range(len(audit.frames["answers"]))]
    for name, most in {"MOST_PLAIN_BYTES": 1000, "MOST_PACKED_BYTES": 120_000, "MOST_QUOTED_BYTES": 3000}.items():
        monkeypatch.setattr(page_data, name, most)
    (path := tmp_path / "report.html").write_text(report_of(audit), encoding="utf-8")
    with opened(path) as page:
        page.goto(f"{path.as_uri()}#items?model=new&dataset=asked&language=es&sort=id&page=16")
        page.reload()
        page.wait_for_selector("#item-rows tr")
        assert page.text_content("#item-count") == "226 to 240 of 240"
        assert len(page.text_content("#data")) <= 120_000
        # There are 956 answers, and room for 300 replies of 10 bytes.
        assert "the replies behind 656 answers" in page.text_content("#left-out")
        assert "items after the first 120" in page.text_content("#left-out")
        assert "(in the warehouse)" in page.text_content("#item-rows")
        assert page.trouble == []


def test_the_replies_that_are_marked_get_the_room_first(monkeypatch):
    monkeypatch.setattr(page_data, "MOST_QUOTED_BYTES", 6)
    texts = pd.Series(["aaa", None, "ééé", "aaa", "ééé"])
    quotes = Quotes.of(texts, np.array([False, False, True, False, False]), str.upper)
    assert (quotes.texts, quotes.codes.tolist()) == (["ÉÉÉ"], [LEFT_OUT, NOT_GIVEN, 0, LEFT_OUT, 0])


@pytest.mark.parametrize(
    ("low", "high", "ticks"), [(0.011, 0.037, [0, 0.01, 0.02, 0.03, 0.04]), (-130, 40, [-150, -100, -50, 0, 50])]
)
def test_an_axis_has_round_ticks_that_hold_zero_and_every_interval(low, high, ticks):
    assert Axis.of([{"bias": low, "bias_low": None, "bias_high": high}]).ticks == ticks
