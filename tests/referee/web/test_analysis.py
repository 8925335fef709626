import pytest
from playwright.sync_api import expect

from benchmarks.luck_bots import NeverTakes
from tests.support.tournaments import write_tournament
from tests.support.viewer import MARKUP, api, serving
from upcard import Rules
from upcard_referee.web.report import write_report

pytestmark = pytest.mark.slow


def test_a_bots_page_charts_its_analysis_both_served_and_offline(tmp_path, page):
    bots = {"mine": NeverTakes, MARKUP: "simple"}
    path = write_tournament(tmp_path / "cup.db", bots, rules=Rules(target=30))
    write_report(path, tmp_path / "cup.html", private=False, force=False, luck=True)
    with serving(path, private=False) as site:
        found = api(site, "analysis?name=mine")
        worst, position = found["leaks"][0], found["positions"][0]
        for address in site, (tmp_path / "cup.html").as_uri():
            page.goto(f"{address}#/bots/mine")
            first_row = page.locator(".analysis .bar-rows li").first
            expect(first_row).to_contain_text("Draws")
            expect(first_row.locator(".value")).to_contain_text(f"{worst['cost']:.1%}")
            assert first_row.locator("i.bad").bounding_box()["width"] > 20
            knocks = found["points"][0]
            lost = f"{knocks['lost']:.1f} in {knocks['hands_lost']} hand"
            expect(page.locator(".analysis .bar-rows").last).to_contain_text(lost)
            page.locator(".analysis .positions a").first.click()
            place = f"{position['game']}/{position['hand']}/{position['move'] - 1}"
            expect(page.locator(".card").first).to_be_visible()
            assert page.url.endswith(f"#/games/{place}?seat={position['seat'] + 1}")
