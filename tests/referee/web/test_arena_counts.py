"""After an entrant resubmits, every page counts the same games as the standings."""

import pytest

from tests.support.tournaments import play_contest
from tests.support.viewer import Raiser, api, serving
from upcard.bots import Simple
from upcard_referee.records.game import Entry
from upcard_referee.settings.conditions import Conditions
from upcard_referee.store.writer import create_store, open_writer
from upcard_referee.web.report import write_report

pytestmark = pytest.mark.slow


@pytest.fixture
def path(tmp_path):
    """Bob forfeits two games against each of Alice's two versions."""
    path, conditions = tmp_path / "arena.db", Conditions(games=2, deals="paired")
    bots = [
        Entry(1, "alice", "file", current=False),
        Entry(2, "bob", "file"),
        Entry(3, "alice", "file", version=2),
    ]
    create_store(path, conditions, bots, [(1, 2), (2, 3)], bytes(32))
    with open_writer(path) as writer:
        for pairing in writer.pairings():
            for place in range(2):
                classes = {1: Simple, 2: Raiser, 3: Simple}
                writer.add_games(play_contest(pairing.contest(place), classes, conditions.rules))
    return path


def test_the_routes_count_as_the_standings_do_when_asked(path):
    with serving(path) as site:
        (row,) = (row for row in api(site, "summary")["standings"] if row["bot"] == "bob")
        bot = api(site, "bot?name=bob&counted=1")
        forfeits = api(site, "games?bot=bob&result=forfeit&counted=1")
        assert row["games"] == bot["games"] == 2
        assert row["forfeits"] == forfeits["total"] == bot["faults"]["error"] == 2
        assert forfeits["uncounted"] == 2
        assert api(site, "games?bot=bob")["total"] == api(site, "bot?name=bob")["games"] == 4
        assert api(site, "games?bot=alice&version=1&counted=1")["total"] == 2


@pytest.mark.long
def test_the_pages_agree_and_a_new_entrant_appears_in_open_filters(path, page):
    from playwright.sync_api import expect

    write_report(path, report := path.with_name("report.html"), private=False, force=False)
    with serving(path) as site:
        for url in report.as_uri(), site:
            page.goto(f"{url}#/bots/bob")
            expect(page.get_by_text("2 more against versions no longer in play")).to_be_visible()
            page.get_by_role("link", name="All its forfeits").click()
            expect(page.get_by_role("heading", name="2 games")).to_be_visible()
            page.get_by_role("link", name="Show those too").click()
            expect(page.get_by_role("heading", name="4 games")).to_be_visible()
        with open_writer(path) as writer:
            writer.add_bots([Entry(4, "carol", "file")])
        expect(page.locator("select[name=opponent] option[value=carol]")).to_have_count(1)
