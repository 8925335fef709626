import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from tests.support.commands import wait_until
from tests.support.results import in_order, play_on, write_results
from tests.support.tournaments import play_contest, stored_games, write_tournament
from tests.support.viewer import MARKUP, ODD_NAME, SECRET, api, fetch, serving
from upcard import Rules
from upcard.bots import house_bot
from upcard_referee.errors import InputError
from upcard_referee.store.reader import open_store
from upcard_referee.store.results import SPEED_KEY
from upcard_referee.store.writer import open_writer
from upcard_referee.web import app, listings
from upcard_referee.web.listings import summarize
from upcard_referee.web.server import listen, serve

pytestmark = pytest.mark.slow


def everything(site):
    """Return the text of every response that the pages can ask for."""
    listed = api(site, "games")
    routes = ["summary", "games", "games?faults=1"]
    for game in listed["games"]:
        routes += [f"games/{game['id']}", f"games/{game['id']}/log"]
        for name, version in zip(game["bots"], game["versions"], strict=True):
            routes.append(f"bot?name={quote(name)}&version={version}")
    return json.dumps([api(site, route) for route in set(routes)])


@pytest.mark.parametrize("file", ["cup", "arena"])
def test_what_bots_wrote_is_sent_only_by_a_private_viewer(request, file):
    path = request.getfixturevalue(file)
    with serving(path) as public, serving(path, private=True) as private:
        assert SECRET not in everything(public)
        assert SECRET in everything(private)
        assert api(public, "games?faults=1")["games"][0]["faults"][0]["kind"]


def test_not_even_a_private_viewer_sends_a_live_seed_an_rng_seed_or_a_path(arena):
    with open_store(arena) as store:
        (seed,) = store.seeds()
        rng_seeds = [seat.rng_seed for game in store.games() for seat in game.seats]
    with serving(arena, private=True) as site:
        sent = everything(site)
    assert seed.hash in sent
    for secret in "abab", "/home/", str(arena.parent), *map(str, rng_seeds):
        assert secret not in sent


def test_a_published_seed_is_shown_with_the_games(site, cup):
    with open_store(cup) as store:
        (seed,) = store.seeds()
    assert api(site, "games/1")["seed"] == {"hash": seed.hash, "seed": seed.published}
    assert seed.published


def test_the_log_route_gives_what_log_json_prints(site, cup):
    assert api(site, "games/5/log") == json.loads(json.dumps(stored_games(cup)[4]))


def test_a_game_links_to_its_series_and_to_the_games_on_the_same_cards(tmp_path):
    bots = {"a": "simple", "b": "simple", "c": "simple"}
    rules = Rules(players=3, best_of=3, target=1)
    path = write_tournament(tmp_path / "t.db", bots, games=6, rules=rules)
    games = stored_games(path)
    with serving(path) as site:
        for game in games:
            shown = api(site, f"games/{game['id']}")
            deck = game["hands"][0]["stock"]
            assert shown["legs"] == [g["id"] for g in games if g["hands"][0]["stock"] == deck]
            assert shown["series_games"] == [
                g["id"] for g in games if g["series"] == game["series"]
            ]
            assert len(shown["legs"]) == 3


def test_a_bots_rates_count_its_hands(site, cup):
    counts = dict.fromkeys(["hands", "knocks", "gins", "undercuts"], 0)
    for game in stored_games(cup):
        if ODD_NAME in game["bots"]:
            seat = game["bots"].index(ODD_NAME)
            for hand in game["hands"]:
                counts["hands"] += 1
                counts["knocks"] += hand["knocker"] == seat
                counts["gins"] += hand["knocker"] == seat and hand["result"].endswith("gin")
                counts["undercuts"] += hand["result"] == "undercut" and hand["points"][seat] > 0
    assert all(counts.values())
    assert counts.items() <= api(site, f"bot?name={quote(ODD_NAME)}").items()
    assert api(site, "bot?name=constructor")["faults"] == {"error": 8}


def test_a_name_means_the_version_in_play(arena):
    def ids(query):
        return [game["id"] for game in api(site, f"games?{query}")["games"]]

    with serving(arena) as site:
        assert ids("bot=bob&opponent=alice") == [3, 4]
        assert ids("bot=alice&version=1") == [1, 2]
        assert api(site, "games/5")["legs"] == [5]
        versions = api(site, "bot?name=alice")["versions"]
    assert [(each["version"], each["current"]) for each in versions] == [(2, True), (1, False)]


@pytest.mark.parametrize(
    ("route", "status", "words"),
    [
        ("games/99", 404, "no game 99"),
        ("games/0/log", 404, "no game 0"),
        ("games/x", 400, "whole number"),
        (f"games/{10**30}", 400, "whole number"),
        ("games?offset=-1", 400, "whole number"),
        ("games?result=lost", 400, "win, loss"),
        ("games?bot=construktor", 404, "Did you mean constructor?"),
        ("bot?name=%ff%00", 404, "no bot called"),
        ("bot?name=constructor&version=7", 404, "no version 7"),
        ("../static/..%2fapp.py", 404, "Not Found"),
    ],
)
def test_a_bad_request_gets_its_reason(site, route, status, words):
    assert words in api(site, route, status)["error"]


def test_a_public_viewer_keeps_the_path_of_a_missing_file_to_itself_and_recovers(
    tmp_path, cup, monkeypatch
):
    monkeypatch.setattr(app, "_MIN_PAUSE", 0)
    path = tmp_path / f"{SECRET}.db"
    with serving(path) as site:
        assert SECRET not in api(site, "summary", 503)["error"]
        shutil.copy(cup, path)
        with fetch(f"{site}api/events") as events:
            assert b"data: 1\n" in iter(events.readline, b"")
        assert api(site, "summary")["games"] == 12


def test_on_loopback_only_local_names_are_answered(site):
    for host, status in {"localhost:1": 200, "[::1]": 200, "cards.example": 400, "[": 400}.items():
        with fetch(f"{site}api/summary", Host=host) as response:
            assert response.status == status


def test_pages_forbid_inline_and_foreign_code(site):
    with fetch(site) as response:
        policy = response.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "script-src 'self';" in policy
    assert "unsafe" not in policy


def test_many_browsers_share_one_computation(cup, monkeypatch):
    opened = []
    for name in "summarize", "read":
        real = getattr(app, name)
        monkeypatch.setattr(app, name, lambda *a, f=real, **k: opened.append(f) or f(*a, **k))
    routes = ["summary", f"bot?name={quote(MARKUP)}"] * 20
    with serving(cup) as site, ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda route: api(site, route), routes))
    assert len(opened) == 2


def test_a_running_tournament_has_a_speed_and_a_time_left(tmp_path):
    bots = {"a": "simple", "b": "simple"}
    path = write_tournament(tmp_path / "t.db", bots, games=6, stop_after=0)
    with open_writer(path) as writer:
        (pairing,) = writer.pairings()
        for place in range(2):
            classes = dict.fromkeys(pairing.bots, house_bot("simple"))
            writer.add_games(play_contest(pairing.contest(place), classes, Rules()))
        writer.set_meta(SPEED_KEY, 0.5)
        summary = summarize(path, private=False)
    assert summary["running"]
    assert list(summary["progress"].values()) == [2, 6, 0.5, 8.0]
    stopped = summarize(path, private=False)
    assert (stopped["running"], stopped["progress"]["seconds_left"]) == (False, None)


def test_a_server_that_stops_ends_its_event_streams(tmp_path):
    with serving(write_results(tmp_path / "t.db", "ab", in_order("a", "b"))) as site:
        events = fetch(f"{site}api/events")
        assert events.readline() == b"data: 1\n"
    with events:
        assert set(events.read()) <= set(b":\n")  # Reading a stream that was cut would raise.


def test_a_server_that_stops_gives_up_its_analysis(cup, monkeypatch):
    began = threading.Event()

    def never_ending(*_, progress, **__):
        began.set()
        wait_until(lambda: progress(0, 1), "the server to stop")

    monkeypatch.setattr(listings, "analyze", never_ending)
    with ThreadPoolExecutor(1) as pool, serving(cup, private=True) as site:
        answer = pool.submit(api, site, "analysis?name=constructor", 503)
        began.wait()
    assert answer.result() == {"error": "The viewer has stopped."}


def test_an_analysis_is_kept_however_its_bot_is_named(arena, monkeypatch):
    analyzed = []
    monkeypatch.setattr(listings, "analyze", lambda _, bot, **__: analyzed.append(bot.id) or {})
    with serving(arena) as site:
        for query in "alice", "ALICE&version=2", "alice&version=1", "bob", "alice":
            api(site, f"analysis?name={query}")
    assert analyzed == [3, 1, 2]


def test_a_port_in_use_is_bad_input(cup):
    with listen("127.0.0.1:0") as taken, pytest.raises(InputError, match="port is in use"):
        serve(cup, f"127.0.0.1:{taken.getsockname()[1]}", False)


@pytest.mark.parametrize("address", ["", "localhost", "127.0.0.1:65536", "127.0.0.1:²"])
def test_an_address_needs_a_port(address):
    with pytest.raises(InputError, match="HOST:PORT"):
        listen(address)


def test_a_large_fields_crosstable_has_a_route_of_its_own(tmp_path):
    names, seatings = [f"b{n}" for n in range(65)], [(1, other) for other in range(2, 66)]
    path = write_results(tmp_path / "t.db", names, in_order(*names), seatings=seatings, games=2)
    whole = summarize(path, private=False)["crosstable"]
    with serving(path) as site:
        assert api(site, "summary")["crosstable"] == {}
        assert api(site, "crosstable")["crosstable"] == whole
        assert api(site, "crosstable?name=b7")["crosstable"] == {"b7": whole["b7"]}
    assert whole["b7"]["b0"]["losses"] == 2


def test_a_slow_new_summary_does_not_hold_up_a_page(tmp_path, monkeypatch):
    path, release = write_results(tmp_path / "t.db", "ab", lambda *_: None), threading.Event()
    monkeypatch.setattr(app, "_MIN_PAUSE", 0)
    with serving(path) as site:
        assert api(site, "summary")["games"] == 0
        monkeypatch.setattr(app, "summarize", lambda *a, **k: release.wait() and summarize(*a, **k))
        play_on(path, in_order("a", "b"))
        assert api(site, "summary")["games"] == 0
        release.set()
        wait_until(lambda: api(site, "summary")["games"] == 4)
