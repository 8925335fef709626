"""The bracket, the page of rounds and presentation mode."""

import re
from itertools import count

import pytest
from playwright.sync_api import expect

from tests.support.results import FORFEIT, made_up_game
from tests.support.sample_files import output_of
from tests.support.tournaments import play_contest
from tests.support.viewer import MARKUP, PHONE, api, serving
from upcard import Rules
from upcard.bots import house_bot
from upcard_referee.records.game import Entry
from upcard_referee.schedule.formats import next_pairings
from upcard_referee.settings.conditions import Conditions
from upcard_referee.store.results import stored_results
from upcard_referee.store.writer import create_store, open_writer
from upcard_referee.web.listings import rounds_page
from upcard_referee.web.reader import read
from upcard_referee.web.report import write_report

FIELD = {"ann": "random", "bob": "gin-only", MARKUP: "simple", "dee": "random", "eve": "random"}


def write_rounds(path, names, play, *, stages=None, **conditions):
    """Play a format in this process. `play(contest)` returns a contest's games."""
    conditions = Conditions(deals="paired", **conditions)
    entries = [Entry(id_, name, "house", "simple") for id_, name in enumerate(names, 1)]
    create_store(path, conditions, entries)
    with open_writer(path) as writer:
        for stage in count():
            if not (new := next_pairings(stored_results(writer))):
                break
            writer.schedule(new, writer.add_seed(bytes([stage]) * 32))
            if stage == stages:
                break
            for pairing in writer.pairings()[-len(new) :]:
                for place in range(pairing.contests):
                    writer.add_games(play(pairing.contest(place)))
    return path


def write_final(path, **options):
    classes = {id_: house_bot(bot) for id_, bot in enumerate(FIELD.values(), 1)}
    rules = Rules(target=40)
    return write_rounds(
        path,
        FIELD,
        lambda each: play_contest(each, classes, rules),
        games=2,
        rules=rules,
        **options,
    )


@pytest.fixture(scope="module")
def final(tmp_path_factory):
    return write_final(tmp_path_factory.mktemp("final") / "Final.db", format="knockout")


@pytest.mark.parametrize(
    ("winners", "deciding"),
    [
        ("111122", 4),
        ("212111", 6),
        ("2d2221", 4),
        ("121212" + "22", 8),
        ("121212" + "12" * 3, None),
    ],
)
def test_the_deciding_game_is_the_one_after_which_the_winner_cannot_be_caught(
    tmp_path, winners, deciding
):
    def play(contest):
        winner = winners[contest.number - 1]
        return [made_up_game(contest, [int(str(bot) == winner) for bot in contest.bots])]

    path = write_rounds(tmp_path / "t.db", "ab", play, games=6, format="knockout")
    with read(path) as reader:
        assert rounds_page(reader) == {"names": ["Final"], "deciding_games": [[deciding]]}


@pytest.mark.long
def test_a_bracket_shows_byes_and_the_rounds_that_have_not_begun(page, tmp_path):
    with serving(write_final(tmp_path / "t.db", format="knockout", stages=1)) as site:
        page.set_viewport_size(PHONE)
        page.goto(site)
        page.get_by_role("link", name="Bracket").click()
        expect(page.locator(".bracket h2")).to_have_text(["Quarter-finals", "Semi-finals", "Final"])
        expect(page.locator(".match")).to_have_count(7)
        expect(page.get_by_text("Bye")).to_have_count(3)
        expect(page.locator(".match").nth(5)).to_have_text(f"2bob3{MARKUP}")
        expect(page.locator(".match").last).to_have_text("To be decided" * 2)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page.locator(".match[href]").first.click()
        expect(page.locator(".games .id")).to_have_text(["#1", "#2"])
        page.goto(f"{site}#/present")
        expect(page.get_by_role("alert")).to_contain_text("not finished")


def watch_the_deciding_game(page, match):
    expect(page.locator(".caption")).to_contain_text("deals")
    assert sorted(page.locator(".nameplate .name").all_text_contents()) == sorted(match["bots"])
    page.clock.run_for(700)
    expect(page.locator(".caption")).not_to_contain_text("deals")
    assert "wins" not in page.locator("main").text_content()
    while page.locator("button.primary").text_content() != "Next":
        page.keyboard.press("ArrowRight")
    expect(page.locator(".banner")).to_contain_text(f"{match['winner']} wins the game")


@pytest.mark.long
def test_a_presentation_shows_no_result_before_its_deciding_game_has_ended(page, final, tmp_path):
    with serving(final) as site:
        rounds = api(site, "summary")["rounds"]
    matches = [match for each in rounds for match in each["matches"] if match["pairings"]]
    write_report(final, out := tmp_path / "final.html", private=False, force=False)
    page.clock.install()
    page.goto(f"{out.as_uri()}#/present")
    page.clock.pause_at(2**40)
    expect(page.locator(".headline")).to_have_text("Final5 bots · 3 rounds")
    expect(page.locator(".top")).to_be_hidden()
    results = page.locator(".match:not(:has(.open)) .won .entrant-name")
    revealed = []
    for match in matches:
        if any(match is next(m for m in each["matches"] if m["pairings"]) for each in rounds):
            page.keyboard.press("PageDown")
            expect(results).to_have_text(revealed)
        page.keyboard.press("Space")
        if match["decided_by"] in ("points", "seed"):
            expect(page.locator(".headline")).to_contain_text(f"{match['winner']} goes through")
        else:
            watch_the_deciding_game(page, match)
        page.locator("button.primary").dispatch_event("click")
        revealed.append(match["winner"])
        expect(results).to_have_text(revealed)
    page.keyboard.press("Space")
    expect(page.locator(".headline h1")).to_have_text(matches[-1]["winner"])
    page.reload()
    expect(page.locator(".crown")).to_be_visible()
    last = int(page.url.rpartition("/")[2])
    press_twice = "for (const _ of [1, 2]) document.dispatchEvent(new KeyboardEvent('keydown', %s))"
    page.evaluate(press_twice % "{key: 'PageUp'}")
    page.wait_for_url(f"**/present/{last - 2}")


@pytest.mark.long
def test_a_swiss_has_a_page_of_rounds_and_its_presentation_counts_down(page, tmp_path):
    with serving(write_final(tmp_path / "t.db", format="swiss", rounds=2)) as site:
        summary = api(site, "summary")
        page.goto(f"{site}#/rounds")
        expect(page.locator(".panel h2")).to_have_text(["Round 1", "Round 2", "Standings"])
        expect(page.locator(".match")).to_have_count(6)
        expect(page.locator(".rows .name")).to_have_text(
            [row["bot"] for row in summary["standings"]]
        )
        expect(page.get_by_role("link", name="Bracket")).to_be_hidden()
        drawn = page.locator(".match", has_text="drawn").first
        name, note = (drawn.locator(part).last.bounding_box() for part in (".entrant", "small"))
        assert note["y"] >= name["y"] + name["height"] - 0.5
        page.goto(f"{site}#/present")
        page.get_by_role("button", name="Next").wait_for()
        while not page.locator(".countdown").count():
            page.keyboard.press("Space")
        expect(page.locator(".countdown .unrevealed")).to_have_count(5)
        page.keyboard.press("Space")
        expect(page.locator(".countdown .latest").last).to_contain_text(
            summary["standings"][-1]["bot"]
        )
        expect(page.locator(".slide")).not_to_contain_text(summary["standings"][0]["bot"])


@pytest.mark.slow
def test_both_pages_of_a_swiss_explain_its_ranking_and_a_double_forfeit_is_no_draw(page, tmp_path):
    def play(contest):
        return [made_up_game(contest, [FORFEIT if bot in (1, 3) else bot for bot in contest.bots])]

    path = write_rounds(tmp_path / "t.db", "abcde", play, games=2, format="swiss", rounds=2)
    assert "a and c both forfeited every game" in output_of("standings", path)
    with serving(path) as site:
        for address in "", "rounds":
            page.goto(f"{site}#/{address}")
            expect(page).to_have_title(re.compile(address or "Standings", re.IGNORECASE))
            expect(page.get_by_role("columnheader", name="Match points")).to_be_visible()
            for words in "Ranked by Elo", "only decide who meets whom", "A bye has no games":
                expect(page.locator(".footnotes")).to_contain_text(words)
        expect(page.locator(".match").first).to_contain_text("both forfeited")
        expect(page.locator(".match", has_text="drawn")).to_have_count(0)


@pytest.mark.slow
def test_a_match_that_was_settled_by_seed_is_presented_by_its_score(page, tmp_path):
    def first_seat_wins(contest):
        both_forfeit = set(contest.bots) == {2, 3}
        return [made_up_game(contest, [FORFEIT, FORFEIT] if both_forfeit else [100, 0])]

    path = write_rounds(tmp_path / "t.db", "abcd", first_seat_wins, games=2, format="knockout")
    with serving(path) as site:
        page.goto(f"{site}#/present/3")
        expect(page.locator(".headline h1")).to_have_text("4–4")
        expect(page.locator(".headline")).to_contain_text("a goes through as the higher seed")
        page.keyboard.press("Space")
        page.keyboard.press("Space")
        expect(page.locator(".match").nth(1)).to_contain_text("both forfeited")
        while page.locator("button.primary").is_enabled():
            page.keyboard.press("Space")
        expect(page.locator(".headline")).to_have_text("ChampionaForfeits left no final to decide.")
