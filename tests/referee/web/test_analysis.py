import pytest
from playwright.sync_api import expect

from benchmarks.luck_bots import NeverTakes
from tests.support.tournaments import play_contest, write_tournament
from tests.support.viewer import MARKUP, PHONE, api, serving
from upcard import Rules
from upcard.bots import Simple
from upcard_referee.store.writer import open_writer
from upcard_referee.web.report import write_report

pytestmark = pytest.mark.slow


@pytest.mark.long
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


@pytest.mark.long
def test_forfeits_come_first_in_why_a_bot_loses(page, site):
    page.goto(f"{site}#/bots/constructor")
    expect(page.locator(".analysis > *").first).to_have_text(
        "It forfeited 8 of the 8 games that it did not win. Fix that first."
    )


@pytest.mark.long
def test_a_bots_page_has_one_score_through_a_run_and_back_returns_to_the_place(tmp_path, page):
    bots, rules = {"mine": NeverTakes, "simple": "simple"}, Rules(target=30)
    path = write_tournament(tmp_path / "t.db", bots, rules=rules, stop_after=2)
    with serving(path) as site:
        page.set_viewport_size(PHONE)
        page.goto(f"{site}#/bots/mine")
        expect(page.locator(".analysis")).to_contain_text("from 2 games")
        with open_writer(path) as writer:
            (pairing,) = writer.pairings()
            for place in 2, 3:
                writer.add_games(
                    play_contest(pairing.contest(place), {1: NeverTakes, 2: Simple}, rules)
                )
        expect(page.locator(".analysis")).to_contain_text("from 4 games")
        expect(page.locator("dt", has_text="Score")).to_have_count(1)

        link = page.locator(".analysis .positions a").first
        link.scroll_into_view_if_needed()
        place = page.evaluate("scrollY")
        link.click()
        expect(page.locator(".felt")).to_be_visible()
        page.go_back()
        expect(link).to_be_in_viewport()
        assert page.evaluate("scrollY") == place
