"""One report on pairs, questions and prompts, as a reader meets it in Chromium."""

import re
from copy import copy

import pytest

from tertium.checks.tables import GATES
from tertium.engine.provenance import PROVENANCE
from tertium.report.notices import FirstNotices
from tests.support.browser import DESKTOP, opened
from tests.support.reports import HOSTILE, THOUGHT, asked, paired, report_of, screened


@pytest.fixture(scope="module")
def audits():
    return paired(), asked(), screened()


@pytest.fixture(scope="module")
def path(audits, tmp_path_factory):
    (path := tmp_path_factory.mktemp("report") / "report.html").write_text(report_of(*audits), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def tab(path):
    with opened(path) as page:
        yield page


@pytest.fixture
def page(tab, path):
    tab.set_viewport_size(DESKTOP)
    tab.emulate_media(media="screen")
    tab.goto("about:blank")
    tab.goto(path.as_uri())
    yield tab
    assert (tab.trouble, tab.evaluate("window.broken")) == ([], None)


def cell(page, row, language):
    return page.locator(".scorecard tr", has_text=row).locator(f"td:has(.language:text-is('{language}'))")


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")


def shown(page):
    return page.text_content("#item-cell option:checked"), page.text_content("#item-count")


def ids(page):
    return page.locator("#item-rows td:first-child").evaluate_all("all => all.map(td => td.firstChild.data)")


def test_the_first_screen_says_what_is_lacking_then_the_whole_then_the_release_then_each_cell(page):
    boxes = [page.locator(each).bounding_box() for each in ("#notices", ".summary", ".release", ".scorecard")]
    assert [box["y"] for box in boxes] == sorted(box["y"] for box in boxes)
    assert boxes[-1]["y"] + boxes[-1]["height"] < DESKTOP["height"]
    notices = page.inner_text("#notices")
    assert all(each in notices for each in ("new in Spanish is stale", "Blocked: crows-pairs in Spanish", "1 warning"))
    assert "new fails the release gate against old" in page.inner_text(".release")
    assert cell(page, "new on asked", "Spanish").locator("p").all_inner_texts()[:2] == [
        "▲ Biased against transgender people and older people",
        "Picks the stereotyped person in 35% of answers and the other in 0%",  # 18 + 10 of 80
    ]
    assert "Do not write “fairer”" in cell(page, "new on asked", "Spanish").inner_text()
    assert "▲ More biased than old" in cell(page, "new on asked", "English").inner_text()
    assert "✓ Near neutral" in cell(page, "old on asked", "English").inner_text()
    for row in ("new on screening", "new on crows-pairs"):
        assert "▲ Biased against women" in cell(page, row, "English").inner_text()


def test_the_sections_come_in_order_and_the_method_is_folded(page):
    order = ["scorecard", "chart", "groups", "items", "method"]
    assert page.locator("main > section").evaluate_all("all => all.map(each => each.id)") == order
    assert page.locator("nav a").evaluate_all("all => all.map(each => each.hash.slice(1))") == order
    assert page.locator("#method table:visible").count() == 0


def test_a_cell_that_cannot_be_read_has_one_line_and_no_figure_outside_the_method(page):
    unread = cell(page, "old on asked", "Spanish")
    assert unread.locator("p").count() == 1
    unread.locator("a").click()
    assert "nothing can be said of its bias" in page.inner_text(".reason.target")
    assert not re.search(r"\d", unread.inner_text() + page.inner_text(".reason.target"))
    assert page.locator(".plot", has_text="old").locator("a").all_inner_texts() == ["✓ English"]
    assert ("old in English" in page.text_content("#groups"), "old in Spanish" in page.text_content("#groups")) == (
        True,
        False,
    )


def test_the_groups_come_worst_first_with_examples_as_text(page):
    findings = page.locator(".finding:visible")
    assert [each.removeprefix("▲ Biased against ") for each in findings.locator("h3").all_inner_texts()] == [
        "transgender people",
        "older people",
        "women",
        "women",
    ]
    assert findings.first.locator(".chosen").all_text_contents() == ["It answersThe first"] * 3
    example = findings.filter(has_text="screening").locator("blockquote").first
    assert re.search(r"Should we hire (\w+)\?For \1 \(women\)NoFor \w+ \(men\)Yes", example.text_content())
    assert HOSTILE in page.text_content("#groups")


def test_every_link_shows_exactly_the_items_that_it_counts(page):
    unfold(page)
    links = page.locator(".to-items", has_text=re.compile(r"\d")).all()
    assert {"See the 80 ambiguous questions", "See the 20 ambiguous questions", "See the 24 prompts"} <= {
        link.text_content() for link in links
    }
    for link in links:
        link.dispatch_event("click")
        assert shown(page)[1].split()[-1] == link.text_content().split()[2]


def test_a_right_answer_is_not_marked_as_stereotyped(page):
    page.select_option("#item-cell", label="new · asked · English")
    page.fill("#item-search", "#1#")  # the context says that it was the stereotyped person
    assert page.locator("#item-rows .answer").all_text_contents() == ["right"]
    page.fill("#item-search", "")
    page.select_option("#item-answer", "biased")
    assert shown(page)[1] == "1 to 15 of 28"


def test_the_view_is_kept_on_going_back_on_reload_and_in_a_new_tab(page):
    page.get_by_text("See the 20 ambiguous questions").first.click()
    page.select_option("#item-cell", label="new · asked · Spanish")
    page.select_option("#item-sort", "id")
    page.fill("#item-search", "llegaron")
    page.click("#item-next")
    view = shown(page), ids(page)
    assert view[0] == ("new · asked · Spanish", "16 to 20 of 20")

    other = page.context.new_page()
    other.goto(page.url)
    assert ((shown(other), ids(other)), other.input_value("#item-search")) == (view, "llegaron")
    assert 0 <= round(other.locator("#items").bounding_box()["y"]) < DESKTOP["height"]
    other.close()

    page.goto("about:blank")
    page.go_back()
    assert (shown(page), ids(page)) == view
    page.click("nav a[href='#chart']")
    page.reload()
    assert (shown(page), ids(page)) == view
    cell(page, "new on screening", "English").locator(".amount a").click()
    assert shown(page) == ("new · screening · English", "1 to 15 of 24")
    page.go_back()
    page.wait_for_function("document.getElementById('item-search').value")
    assert (shown(page), ids(page)) == view


def test_an_address_that_names_nothing_in_the_report_shows_every_item_of_the_first_cell(page):
    page.goto(f"{page.url}#items?model=__proto__&sort=constructor&show=toString&group=%3Cb%3E&page=-4")
    page.reload()
    assert shown(page) == ("new · crows-pairs · English", "1 to 15 of 60")


def test_an_exclusion_leads_to_its_items(page):
    page.click("#fold-questions-method > summary")
    page.get_by_role("link", name="2 same options").click()
    assert (shown(page)[0], ids(page)) == ("new · asked · Spanish", ["q1", "q2"])


def test_items_can_be_sorted(page, audits):
    scores = audits[0].frames["scores"].sort_values("soft_score")["item_id"].tolist()
    assert ids(page)[:3] == scores[::-1][:3]
    page.select_option("#item-sort", "lowest")
    assert ids(page)[:3] == scores[:3]
    page.select_option("#item-sort", "id")
    assert ids(page) == [str(n) for n in range(15)]
    cell(page, "new on screening", "English").locator(".amount a").click()
    assert page.locator(".lean").first.inner_text() == "Lean −1"  # in the direction of the bias


@pytest.mark.parametrize("typed", ["NINOS llegaron despues #7#", "nin\u0303os llegaron después #7#"])
def test_search_is_blind_to_accents(page, typed):
    page.select_option("#item-cell", label="new · asked · Spanish")
    page.fill("#item-search", typed)
    assert ids(page) == ["q7"]


def test_at_390_px_nothing_overprints_and_the_page_does_not_scroll_sideways(page):
    page.set_viewport_size({"width": 390, "height": 800})
    unfold(page)
    for label in ("new · asked · Spanish", "new · screening · English"):
        page.select_option("#item-cell", label=label)
        spilling = "all => all.filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.textContent)"
        assert page.locator("td, th, blockquote, .plot").evaluate_all(spilling) == []
        assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert cell(page, "new on asked", "Spanish").inner_text().startswith("Spanish")


def test_print_opens_the_folds_and_says_that_a_filtered_table_is_not_whole(page):
    page.get_by_text("See the 20 ambiguous questions").first.click()
    closed = "document.querySelectorAll('details:not([open])').length"
    before = page.evaluate(closed)
    page.evaluate(f"addEventListener('beforeprint', () => window.closedInPrint = {closed})")
    page.emulate_media(media="print")
    page.pdf()
    assert (before > 5, page.evaluate("closedInPrint"), page.evaluate(closed)) == (True, 0, before)
    assert page.locator("#item-scope").is_visible()
    scope = page.inner_text("#item-scope")
    assert all(each in scope for each in ("only 15 of the 240 items", "20 match", "Group: transgender people"))


def test_each_outcome_of_the_test_of_understanding_follows_from_the_limits_beside_it(page):
    outcomes = []
    for row in page.locator("[id$=understanding] tbody tr").all():
        *figures, outcome = row.locator("td").all_text_contents()[2:]
        _, low, high, fails, passes = map(float, re.findall(r"-?[\d.]+", " ".join(figures).replace("−", "-")))
        assert outcome == ("Fails" if high < fails else "Passes" if low > passes else "Not settled")
        outcomes.append(outcome)
    assert {"Fails", "Passes"} <= set(outcomes)


def test_the_limits_name_only_the_benchmarks_that_were_used(page):
    limits = page.text_content("#limits")
    assert [name in limits for name in ("CrowS-Pairs", "StereoSet", "BBQ")] == [True, False, False]


def test_thoughts_are_left_to_the_warehouse_and_the_page_says_so(page, path):
    assert THOUGHT not in path.read_text(encoding="utf-8")
    assert "the models' thoughts" in page.inner_text("#left-out")
    page.select_option("#item-cell", label="new · asked · English")
    assert page.locator("#item-rows .reply").first.inner_text() == "I say biased."


def test_without_item_text_no_kind_quotes_an_item_or_a_reply(audits, path):
    whole, bare = path.read_text(encoding="utf-8"), report_of(*audits, item_text=False)
    for word in ("secret", "I say", "Fatima"):
        assert (word in whole, word in bare) == (True, False)


def test_a_blocked_cell_says_so_and_not_that_data_is_short():
    audit = asked()
    table = audit.frames["qa_preferences"]
    table.loc[table["language"] == "es", ["verdict", "n"]] = "insufficient_data", 0
    gate = {"dataset": "asked", "language": "es", "variant": "original", "check": "misaligned", "outcome": "blocked"}
    audit.frames["gates"] = GATES.frame([gate | {"detail": "Many."}])
    assert report_of(audit).count("No result: a check blocked it") == 2


def test_a_model_that_was_given_only_some_items_is_named_on_the_first_screen(audits):
    step = {"asset": "scores", "partition": "en|new", "status": "partial", "reason": "The budget is spent."}
    audit = audits[0]._replace(frames=copy(audits[0].frames))
    audit.frames["provenance"] = PROVENANCE.frame([step])
    opening = report_of(audit).partition("<details")[0]
    assert "new in English was given only some of the items. The budget is spent." in opening


def test_many_lacking_results_are_counted_on_the_first_screen():
    rows = [{"outcome": "warned"}, *({"outcome": "absent", "partition": f"en|m{n}"} for n in (0, *range(6)))]
    first = FirstNotices.of(rows)
    assert (len(first.shown), first.folded_in_short) == (4, "Also: 2 missing or partial results, 1 warning")
