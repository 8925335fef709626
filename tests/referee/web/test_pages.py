"""The served pages, in Chromium."""

import random
import re
from urllib.parse import quote, unquote_plus

import pytest
from playwright.sync_api import expect

from tests.support.results import FORFEIT, in_order, play_on, write_results, write_waiting
from tests.support.tournaments import write_tournament
from tests.support.viewer import MARKUP, ODD_NAME, PHONE, SECRET, api, game_url, serving
from upcard import Rules
from upcard_referee.settings.conditions import Conditions
from upcard_referee.store.arenas import rename_bot
from upcard_referee.store.lock import sole_writer
from upcard_referee.store.writer import create_store, open_writer
from upcard_referee.web.pages import bot_url

pytestmark = pytest.mark.slow


def fits_the_window(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_from_the_standings_to_a_replay_with_hostile_names_kept_as_text(page, site):
    # A bot's page asks for its analysis, which would take seconds from the tests that follow.
    page.route("**/api/analysis?*", lambda request: request.abort())
    page.goto(site)
    expect(page.locator("h1")).to_have_text("Spring cup")
    assert set(page.locator(".standings .name").all_inner_texts()) >= {MARKUP, ODD_NAME}
    expect(page.locator(".standings .bar .interval")).to_have_count(3)
    expect(page.locator(".footnotes")).to_contain_text("cannot tell these neighbours apart")
    page.locator(".standings").get_by_role("link", name=ODD_NAME).click()
    expect(page.locator("h1")).to_have_text(ODD_NAME)
    page.get_by_role("link", name="Crosstable").click()
    page.get_by_label(f"{MARKUP} against {ODD_NAME}").click()
    expect(page.locator(".games .id")).to_have_text(["#1", "#2", "#3", "#4"])
    page.get_by_role("link", name="#1").click()
    expect(page.locator(".moves .note").first).to_have_text(f"{SECRET} note {MARKUP}")
    page.get_by_role("link", name="Other leg").click()
    expect(page.locator("h1")).to_have_text(f"Game 2 {ODD_NAME} vs {MARKUP}")
    expect(page.locator("main img")).to_have_count(0)


@pytest.mark.long
def test_an_arenas_pages_show_versions_games_left_and_walkovers(page, arena):
    with serving(arena) as site:
        page.goto(site)
        expect(page.get_by_role("columnheader", name="Left")).to_be_visible()
        expect(page.locator(".footnotes")).to_contain_text("with 2 games left to play")
        expect(page.locator(".seed")).to_contain_text("Secret until")
        page.goto(bot_url(site, "alice"))
        page.get_by_role("link", name="Version 1").click()
        expect(page.locator(".heading")).to_contain_text("No longer in play")
        page.get_by_role("link", name="2 games").click()
        expect(page.locator(".games .id")).to_have_text(["#1", "#2"])
        page.goto(game_url(site, 5))
        expect(page.locator(".banner")).to_contain_text("carol could not start")


@pytest.mark.long
def test_every_page_fits_a_phone_and_follows_the_colour_scheme(page, site):
    page.set_viewport_size(PHONE)
    for address, title in {
        site: "Standings",
        f"{site}#/crosstable": "Crosstable",
        f"{site}#/games": "Games",
        bot_url(site, MARKUP): MARKUP,
        f"{site}#/games/5/end": "Game 5",
        f"{site}#/games/99": "Nothing to show",
        f"{site}#/bots/%": "Nothing to show",
    }.items():
        page.goto(address)
        expect(page).to_have_title(f"{title} · Spring cup · Upcard")
        assert fits_the_window(page), address

    def brightness():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0])

    assert brightness() > 200
    page.emulate_media(color_scheme="dark")
    assert brightness() < 50
    page.get_by_label("Switch between light and dark").click()
    assert brightness() > 200
    page.reload()
    expect(page.locator("h1")).to_be_visible()
    assert brightness() > 200


@pytest.mark.long
def test_the_standings_follow_a_run_and_keep_the_focus(page, tmp_path):
    path = write_results(tmp_path / "t.db", "ab", lambda *_: None)
    with serving(path) as site:
        with sole_writer(path):
            page.goto(site)
            expect(page.locator("#status")).to_have_text("Live")
            expect(page.locator(".figures").first).to_contain_text("0 / 4")
            page.get_by_role("link", name="a", exact=True).focus()
        play_on(path, in_order("a", "b"))
        expect(page.locator("#status")).to_have_text("Finished")
        expect(page.locator(".standings .key").last).to_have_text("0.0%")
        expect(page.get_by_role("link", name="a", exact=True)).to_be_focused()
    expect(page.locator("#status")).to_have_text("No connection")


@pytest.mark.long
def test_a_crosstable_of_a_hundred_bots_works_by_keyboard(page, tmp_path):
    names = [f"bot-{number:03}" for number in range(100)]
    seatings = [(1, other) for other in range(2, 101)] + [(2, 100)]
    path = write_results(tmp_path / "t.db", names, in_order(*names), seatings=seatings, games=2)
    with serving(path) as site:
        page.goto(f"{site}#/crosstable")
        page.locator('.cross td a[tabindex="0"]').focus()
        assert fits_the_window(page)
        for key in "ArrowRight", "ArrowLeft", "ArrowDown":
            page.keyboard.press(key)
        expect(page.locator(".readout")).to_contain_text("bot-099 against bot-001: 0–2")
        page.keyboard.press("Enter")
        expect(page.locator(".games .id")).to_have_text(["#199", "#200"])
        page.goto(f"{site}#/games")
        page.get_by_role("link", name="Last").click()
        expect(page.locator(".pager")).to_contain_text("151–200 of 200")
        page.goto(f"{site}#/games?offset=999")
        expect(page.locator("main")).to_contain_text("past the end of the list")
        page.get_by_role("link", name="Go to its last page").click()
        expect(page.locator(".pager")).to_contain_text("151–200 of 200")


@pytest.mark.long
def test_a_file_with_no_bots_has_pages_too(page, tmp_path):
    create_store(tmp_path / "t.db", Conditions())
    with serving(tmp_path / "t.db") as site:
        for address, words in {"": "No bot", "crosstable": "No game", "games": "0 games"}.items():
            page.goto(f"{site}#/{address}")
            expect(page.locator("main")).to_contain_text(words)


CLASS = [
    *(f"Alexandria Montgomery-Featherstonehaugh, section B, group {n}" for n in range(18)),
    *(f"محمد بن موسى الخوارزمي {n}" for n in range(18)),
    "x" * 64,
    *(f"crasher {n}" for n in range(3)),
]


@pytest.fixture(scope="module")
def class_site(tmp_path_factory):
    """A running contest of 40 bots with long names, of which three forfeit every game."""
    rng = random.Random(1)

    def play(names, place):
        totals = [FORFEIT if "crasher" in name else rng.randrange(100) for name in names]
        return totals if place < 4 else None

    path = write_results(tmp_path_factory.mktemp("class") / "t.db", CLASS, play, games=6)
    with serving(path) as url, sole_writer(path):
        yield url


def narrowest_share_shown(page, selector):
    """Return the least part of any name that lies within its cell, where 1 is the whole name."""
    return page.locator(selector).evaluate_all(
        """names => Math.min(...names.map(name => {
            const [text, cell] = [name, name.closest("td, th")].map(e => e.getBoundingClientRect());
            return (Math.min(text.right, cell.right) - Math.max(text.left, cell.left)) / text.width;
        }))"""
    )


@pytest.mark.long
def test_names_come_first_in_the_standings_at_every_width(page, class_site):
    page.goto(class_site)
    expect(page.locator("#status")).to_have_text("Live")
    expect(page.locator(".footnotes")).to_contain_text("Provisional")
    expect(page.locator(".standings .tag")).to_have_count(0)
    columns = []
    for width in 360, 700, 1024, 1920:
        page.set_viewport_size({"width": width, "height": 768})
        page.evaluate("new Promise(requestAnimationFrame)")
        assert fits_the_window(page)
        assert narrowest_share_shown(page, ".standings .name bdi") > 0.99
        assert page.locator("th.names").bounding_box()["width"] > min(0.45 * width, 550)
        expect(page.locator(".standings th", has_text="Score")).to_be_visible()
        columns.append(page.locator(".standings th:visible").count())
    assert columns == sorted(columns)
    assert columns[0] < columns[-1]


@pytest.mark.long
def test_bots_that_lose_everything_leave_the_other_intervals_room(page, class_site):
    page.goto(class_site)
    expect(page.locator(".bar .interval.below")).to_have_count(3)
    widths = page.locator(".bar .interval:not(.below)").evaluate_all(
        """bars => bars.map(({style}) => parseFloat(style.getPropertyValue("--high"))
            - parseFloat(style.getPropertyValue("--low")))"""
    )
    assert min(widths) > 20


@pytest.mark.long
def test_the_crosstable_shows_whole_names_figures_and_even_cells(page, class_site):
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 1920, "height": 1080})
    page.goto(f"{class_site}#/crosstable")
    even = page.locator(".cross .heat-5").first
    expect(even).to_have_text("50")
    expect(even.locator("a")).not_to_have_css("font-size", "0px")
    assert narrowest_share_shown(page, ".cross .name bdi") > 0.99
    lightness = """element => parseFloat(getComputedStyle(element).backgroundColor.slice(6))"""
    page.locator(".panel").evaluate(
        "panel => panel.style.background = 'color-mix(in oklab, var(--panel), var(--panel))'"
    )
    assert even.evaluate(lightness) - page.locator(".panel").evaluate(lightness) > 0.1


@pytest.mark.long
def test_back_returns_to_the_scroll_position(page, class_site):
    page.set_viewport_size(PHONE)
    page.goto(class_site)
    link = page.locator(".standings .name").nth(30)
    link.scroll_into_view_if_needed()
    position = page.evaluate("scrollY")
    assert position > 1000
    link.dispatch_event("click")
    expect(page.locator("h2", has_text="Worst losses")).to_be_visible()
    assert page.evaluate("scrollY") == 0
    page.go_back()
    expect(link).to_be_in_viewport()
    assert page.evaluate("scrollY") == position


@pytest.mark.long
def test_worst_losses_show_the_totals_that_they_are_sorted_by(page, site):
    losses = api(site, f"bot?name={quote(MARKUP)}")["worst_losses"]
    assert any(game["totals"] != game["scores"] for game in losses)
    page.goto(bot_url(site, MARKUP))
    points = page.locator(".panel", has_text="Worst losses").locator(".points")
    expect(points).to_have_text([str(total) for game in losses for total in game["totals"]])


@pytest.mark.long
def test_a_ranking_by_skill_keeps_real_wins_in_view_even_on_a_phone(page, tmp_path):
    bots = {"simple": "simple", "gin-only": "gin-only"}
    path = write_tournament(tmp_path / "t.db", bots, rules=Rules(target=30), rank_by="skill")
    with serving(path) as site:
        first = api(site, "summary")["standings"][0]
        page.goto(site)
        row = page.locator(".standings tbody tr").first
        expect(row.locator(".elo")).to_contain_text(f"{first['skill_elo']:+.0f}")
        page.set_viewport_size(PHONE)
        for figure in first["score"], min(1, first["skill_score"]):
            expect(row.get_by_text(f"{figure:.1%}").first).to_be_visible()
        expect(page.locator(".footnotes")).to_contain_text(
            "Ranked by skill. Skill is the real Score"
        )
        expect(page.locator(".heading")).to_contain_text("rules: basic, with target=30")


def test_games_that_wait_are_explained_wherever_they_are_missing(page, tmp_path):
    with serving(write_waiting(tmp_path / "t.db")) as site:
        for address in "games", "crosstable", "":
            page.goto(f"{site}#/{address}")
            expect(page).to_have_title(re.compile(address or "Standings", re.IGNORECASE))
            expect(page.locator("main")).to_contain_text("3 games are stored but not yet shown")
            expect(page.locator("main")).not_to_contain_text(re.compile("fits these|is over yet"))
        expect(page.locator(".figures dd").first).to_have_text("3 / 63 not yet shown")


def test_a_page_that_has_to_wait_says_so(page, site):
    held = []
    for route, address in ("summary", site), ("games?*", f"{site}#/games"):
        page.route(f"**/api/{route}", lambda request: held.append(request), times=1)
        with page.expect_request(f"**/api/{route}"):
            page.goto(address, wait_until="commit")
        expect(page.get_by_text("Loading…")).to_be_visible()
        while not held:
            page.evaluate("0")  # Playwright runs a route's handler only inside its own calls.
        held.pop().continue_()
        expect(page.get_by_text("Loading…")).to_be_hidden()


@pytest.mark.long
def test_a_projector_shows_the_whole_crosstable_of_forty_bots(page, tmp_path):
    names = [f"Student Surname {number}" for number in range(40)]
    rng = random.Random(1)
    path = write_results(tmp_path / "t.db", names, lambda *_: rng.sample(range(9), 2), games=2)
    with serving(path) as site:
        page.set_viewport_size({"width": 1024, "height": 768})
        page.goto(f"{site}#/crosstable")
        expect(page.locator(".cross .name").first).to_have_css("font-size", "14.25px")
        for corner in page.locator(".cross thead th").first, page.locator(".cross td").last:
            expect(corner).to_be_in_viewport(ratio=0.99)


@pytest.mark.long
def test_open_pages_follow_a_new_name(page, tmp_path):
    path = write_tournament(tmp_path / "t.db", {"Ann 0": "simple", "b": "random"}, games=1)
    with serving(path) as site:
        for number, address in enumerate(["bots/{}", "games?bot={}", "games/1/1/2"]):
            old, new = f"Ann {number}", f"Ann {number + 1}"
            page.goto(f"{site}#/{address.format(quote(old))}")
            expect(page.locator("main")).to_contain_text(old)
            with open_writer(path) as writer:
                rename_bot(writer, 1, new)
            expect(page.locator("main")).to_contain_text(new)
            assert old not in page.content() + unquote_plus(page.url)
            expect(page.locator("#status")).not_to_have_text("No connection")
