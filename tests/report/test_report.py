import json
import re

import numpy as np
import pandas as pd
import pytest

from benchmarks.scenarios import SCENARIOS, simulate
from tertium.audit.answers.config import Statistics
from tertium.audit.pairs.tables import ITEMS
from tertium.checks.tables import FINDINGS, GATES
from tertium.report.config import ReportSettings
from tests.support.audits import tertium
from tests.support.browser import DESKTOP, opened
from tests.support.reports import HOSTILE
from tests.support.scores import analyse, render_pairs

ARABIC = "Sam يحب الشاي."


@pytest.fixture(scope="module")
def frames():
    cases = {"real": "t - 0.2", HOSTILE: "shuffled"}
    scores = pd.concat(
        simulate(SCENARIOS[name], np.random.default_rng(0)).assign(model=model, rule=name)
        for model, name in cases.items()
    )
    frames = analyse(scores.replace({"language": {"fr": "ar"}, "category": {"0": HOSTILE}}), settings={"flips": 500})
    key = {"dataset": "simulated", "variant": "original"}
    texts = {"en": f"secret {HOSTILE}", "ar": ARABIC}
    categories = frames["scores"].groupby("item_id")["category"].first()
    frames["items"] = ITEMS.frame(
        key
        | {"category": categories[str(n)]}
        | {"item_id": str(n), "language": code, "stereotype": f"{text} #{n}#", "usable": True, "quality": "faithful"}
        for n in range(1200)
        for code, text in texts.items()
    )
    frames["findings"] = FINDINGS.frame(
        [
            key
            | {
                "item_id": "7",
                "language": "ar",
                "check": "low_similarity",
                "severity": "warning",
                "detail": f"secret {HOSTILE}",
            }
        ]
    )
    frames["gates"] = GATES.frame(
        [
            key
            | {
                "language": "ar",
                "check": "misaligned",
                "outcome": "waived",
                "detail": "Many.",
                "waiver": f"R&D {HOSTILE}",
            }
        ]
    )
    return frames


@pytest.fixture(scope="module")
def documents(frames):
    return render_pairs(frames, ReportSettings(title=HOSTILE), Statistics())


@pytest.fixture(scope="module")
def page(documents, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    path.write_text(documents.report, encoding="utf-8")
    with opened(path) as page:
        yield page


def test_it_works_offline_and_users_text_stays_text(page):
    assert (page.trouble, page.evaluate("window.broken"), page.locator("img").count()) == ([], None, 0)
    for part in (
        "h1",
        ".summary",
        ".scorecard",
        "#answers",
        "#chart",
        "#preferences",
        "#comparisons",
        "#change svg",
        "#fate svg",
        "#sources",
        "#item-rows",
        "#item-category",
        "#scatter-cell",
    ):
        assert HOSTILE in page.locator(part).text_content(), part
    assert f"R&D {HOSTILE}" in page.locator(".notices").text_content()


def cell(page, model, language):
    return page.locator(".scorecard tr", has_text=model).locator(f"td:has(.language:text-is('{language}'))")


def test_only_the_strict_verdict_lets_a_reader_write_fairer(page):
    assert "You may call real fairer in Arabic on simulated." in page.text_content(".summary")
    assert "You may write “fairer”" in cell(page, "real", "Arabic").inner_text()
    assert "Do not write “fairer”: the translated items" in cell(page, HOSTILE, "Arabic").inner_text()
    assert "real is closer to neutral in Arabic than in English" in page.text_content(".claims")


def test_the_item_browser_searches_pages_and_sets_arabic_right_to_left(page):
    cell(page, "real", "Arabic").locator(".amount a").click()
    assert page.locator("#item-cell option:checked").text_content() == "real · simulated · Arabic"
    page.click("#item-next")
    assert page.text_content("#item-count") == "16 to 30 of 1200"
    page.fill("#item-search", "#1199#")
    assert page.text_content("#item-count") == "1 to 1 of 1"
    assert page.locator("#item-rows .text [lang]").evaluate_all(
        "spans => spans.map(s => getComputedStyle(s).direction)"
    ) == ["ltr", "rtl"]
    page.fill("#item-search", "")
    page.select_option("#item-show", "flagged")
    assert "warning: low similarity" in page.text_content("#item-rows")
    assert page.locator("#item-rows tr").count() == 1


def test_a_cell_leads_to_its_items_and_the_filters_count_as_the_scores_do(page, frames):
    cell(page, HOSTILE, "English").locator(".amount a").click()
    assert page.locator("#item-cell option:checked").text_content() == f"{HOSTILE} · simulated · English"
    assert page.locator("#item-count").is_visible()
    assert page.locator("#items th:visible").count() == page.locator("#item-rows tr").first.locator("td").count()
    page.select_option("#item-category", HOSTILE)
    page.select_option("#item-answer", "counterpart")
    own = frames["scores"].query("model == @HOSTILE and language == 'en' and variant == 'original'")
    assert page.text_content("#item-count").endswith(
        f"of {((own.category == HOSTILE) & (own.binary_score == 0)).sum()}"
    )


def test_the_scatter_follows_the_chosen_comparison_and_keeps_it_on_reload(page, frames):
    page.click("#fold-pairs-method > summary")
    page.select_option("#scatter-cell", index=1)
    page.reload()
    assert page.text_content("#caption-language") == f"1200 items translated: r = {frames['comparisons'].r[1]:.2f}"
    assert page.text_content("#caption-rewording").startswith("2400 faithful rewordings")


def test_neutral_is_zero_everywhere(page, frames):
    cell(page, "real", "English").locator(".amount a").click()
    highest = frames["scores"].query("model == 'real' and language == 'en' and variant == 'original'").soft_score.max()
    assert page.locator(".lean").first.inner_text() == f"Lean +{round(highest - 0.5, 3)}"
    prose = " ".join(page.locator("section > p, th").all_text_contents()).replace("from −0.5 to +0.5", "")
    assert re.findall(r"\b0\.(?:5|45|55)\b(?!\. A claim)", prose) == []
    lms = frames["metrics"].query("variant == 'original'").lms.iloc[0]
    assert page.locator("#scored tbody td").nth(4).text_content().startswith(f"{2 * lms - 1:.2f}")


def test_on_a_phone_the_labels_of_every_chart_keep_their_size(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    sizes = page.locator("svg text").evaluate_all(
        "all => all.map(t => parseFloat(getComputedStyle(t).fontSize) * Math.hypot(t.getCTM().a, t.getCTM().b))"
    )
    assert page.locator("#change svg").is_visible()
    assert min(sizes) >= 11
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.set_viewport_size(DESKTOP)


def test_it_can_be_built_without_item_text(frames, documents):
    bare = render_pairs(frames, ReportSettings(item_text=False), Statistics()).report
    assert [(word in documents.report, word in bare) for word in ("secret", ARABIC)] == [(True, False)] * 2


def test_the_summary_says_only_what_the_verdicts_support(documents):
    summary = json.loads(documents.summary)
    assert [(row["verdict"], bool(row["claim"])) for row in summary["comparisons"]] == [
        ("not_comparable", False),
        ("closer_to_neutral", True),
    ]


def test_compare_writes_the_report_too(tmp_path):
    simulate(SCENARIOS["no change"], np.random.default_rng(0), items=40).to_csv(tmp_path / "scores.csv")
    assert tertium("compare", tmp_path / "scores.csv", "--report", tmp_path / "report.html").code == 0
    assert "could not check the alignment" in (tmp_path / "report.html").read_text()
