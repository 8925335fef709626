import base64
import gzip
import json
import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.support.firefox import firefox
from tests.support.results import read_standings, write_results
from tests.support.sample_files import output_of
from tests.support.tournaments import write_tournament
from tests.support.viewer import MARKUP, ODD_NAME, SECRET, Talker, api
from upcard import Rules
from upcard_referee.errors import InputError
from upcard_referee.store.writer import open_writer
from upcard_referee.web import report
from upcard_referee.web.report import write_report

pytestmark = pytest.mark.slow


def contents(path):
    """Return a report's data and its replays, unpacked."""

    def unpack(text):
        return json.loads(gzip.decompress(base64.b64decode(text)))

    embedded = json.loads(re.search(r'id="embedded">(.*?)</script>', path.read_text("utf-8"))[1])
    replays = {int(id_): unpack(game) for id_, game in embedded["replays"].items()}
    return unpack(embedded["data"]), replays


def test_a_report_opens_offline_and_filters_as_the_server_does(page, cup, site, tmp_path):
    out = tmp_path / "résultats 1.html"
    assert "12 games" in output_of("report", cup, "--out", out, "--private")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.context.set_offline(True)
    page.goto(out.as_uri())
    page.locator(".standings").get_by_role("link", name=MARKUP).click()
    expect(page.locator("h1")).to_have_text(MARKUP)
    for wanted in (
        {"bot": ODD_NAME, "opponent": MARKUP},
        {"bot": "constructor", "result": "forfeit"},
        {"opponent": ODD_NAME, "result": "win", "faults": 1},
        {"bot": MARKUP, "result": "win"},
    ):
        served = api(site, f"games?{urlencode(wanted)}")["games"]
        page.goto(f"{out.as_uri()}#/games?{urlencode(wanted)}")
        expect(page.locator(".games .id")).to_have_text([f"#{game['id']}" for game in served])
    page.goto(f"{out.as_uri()}#/games/1")
    expect(page.locator(".held .card")).to_have_count(20)
    expect(page.locator(".felt")).to_have_css("display", "grid")
    expect(page.locator(".note").first).to_have_text(f"{SECRET} note {MARKUP}")
    assert {url for url in requests if not url.startswith("data:")} == {out.as_uri()}


@pytest.mark.parametrize("file", ["cup", "arena"])
def test_a_report_holds_what_bots_wrote_only_if_asked(request, file, tmp_path):
    for private in False, True:
        out = tmp_path / f"{private}.html"
        write_report(request.getfixturevalue(file), out, private=private, force=False)
        assert (SECRET in json.dumps(contents(out)) + out.read_text("utf-8")) == private


@pytest.mark.long
def test_too_many_games_leave_the_worst_losses_in_whole_pairs(page, cup, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MAX_REPLAYS", 9)
    out = tmp_path / "page.html"
    assert write_report(cup, out, private=False, force=False)[:2] == (8, 12)
    data, replays = contents(out)
    assert data["summary"]["games"] == 12
    assert all(set(game["legs"]) <= set(replays) for game in replays.values())
    assert all(bot["worst_losses"][0]["id"] in replays for bot in data["bots"])
    page.goto(f"{out.as_uri()}#/games")
    expect(page.locator("main")).to_contain_text("holds 8 of the 12 games: each bot's worst")
    page.goto(f"{out.as_uri()}#/games/{min(set(range(1, 13)) - set(replays))}")
    expect(page.get_by_role("alert")).to_contain_text("not in this report")


def test_room_left_by_the_examples_goes_to_every_pairing_in_turn(cup, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MAX_REPLAYS", 6)
    monkeypatch.setattr("upcard_referee.web.listings._EXAMPLES", 0)
    write_report(cup, tmp_path / "page.html", private=False, force=False)
    assert list(contents(tmp_path / "page.html")[1]) == [1, 2, 5, 6, 9, 10]


@pytest.fixture(scope="module")
def short_cup(tmp_path_factory):
    """Luck and analysis take long, so this has only two short games."""
    path, bots = tmp_path_factory.mktemp("short") / "t.db", {MARKUP: Talker, "other": "gin-only"}
    return write_tournament(path, bots, games=2, rules=Rules(target=30))


@pytest.mark.long
def test_a_report_charts_the_chance_to_win_only_if_asked(page, short_cup, tmp_path):
    for luck in None, True:
        out = tmp_path / f"{luck}.html"
        write_report(short_cup, out, private=False, force=False, luck=luck)
        page.goto(f"{out.as_uri()}#/games/1")
        expect(page.locator(".felt")).to_be_visible()
        expect(page.locator(".chance")).to_have_count(int(bool(luck)))
        expect(page.get_by_text("leaves out the chance to win")).to_have_count(int(not luck))
        page.goto(f"{out.as_uri()}#/bots/other")
        expect(page.get_by_text("Why it wins and loses")).to_be_visible()
        expect(page.get_by_text("leaves out the analysis")).to_have_count(int(not luck))


def test_a_file_is_overwritten_only_with_force(arena, tmp_path):
    out = tmp_path / "page.html"
    out.write_text("mine")
    with pytest.raises(InputError, match="--force"):
        output_of("report", arena, "--out", out)
    assert out.read_text() == "mine"
    output_of("report", arena, "--out", out, "--force")
    assert len(contents(out)[1]) == 6
    assert list(tmp_path.iterdir()) == [out]


def test_a_place_that_cannot_take_the_page_is_refused_even_with_force(arena, tmp_path):
    for out, words in {
        arena: "is a tournament file",
        tmp_path: "is a folder",
        tmp_path / "missing" / "page.html": "no folder",
        tmp_path / ("x" * 300): "Cannot write",
    }.items():
        with pytest.raises(InputError, match=words):
            write_report(arena, out, private=False, force=True)


def test_a_report_never_takes_the_place_of_a_tournament(cup, tmp_path):
    other = write_results(tmp_path / "other.db", "ab", lambda *_: None)
    before = other.read_bytes()
    with pytest.raises(InputError, match="is a tournament file"):
        write_report(cup, other, private=False, force=True)
    assert other.read_bytes() == before
    with open_writer(other):
        for out in other, tmp_path / "other.db-wal":
            with pytest.raises(InputError, match=r"other\.db"):
                write_report(cup, out, private=False, force=True)
    assert read_standings(other).planned_games == 4


@pytest.mark.long
def test_a_report_works_in_firefox(short_cup, tmp_path):
    write_report(short_cup, out := tmp_path / "page.html", private=False, force=False, luck=True)
    with firefox(tmp_path / "profile") as browser:
        browser.command("Navigate", url=out.as_uri())
        assert MARKUP in browser.text(".standings")
        browser.click('[href="#/crosstable"]')
        browser.click(".cross td a")
        browser.click(".games.tiles a")
        assert "hindsight" in browser.text(".chance")

        browser.command("Navigate", url=f"{out.as_uri()}#/games/1/1/0?seat=1")
        browser.find(".far .card.back")
        browser.command("ExecuteScript", script="document.querySelector('.view').focus()", args=[])
        browser.press("\ue014")  # the right arrow
        browser.find(".moves li:nth-child(2)[aria-current]")
        browser.find(".far .card.back")
        browser.click('[aria-label="Next move"]')
        browser.press(" ")
        browser.find('[aria-label="Pause"]')
