"""This checkout against release 1 itself: the same games, its files, its SDK and its pickles."""

import json
import pickle
import shutil
import signal
import sqlite3
from contextlib import closing, suppress

import pytest

import upcard as sdk
from tests.support.arenas import SIMPLE, TRUSTING, Arena
from tests.support.commands import upcard, upcard_json, wait_until
from tests.support.release_1 import install_release_1
from tests.support.runs import PATIENT, started
from tests.support.sample_files import output_of
from upcard_referee.net.arena_client import ArenaClient
from upcard_referee.store.reader import open_store

pytestmark = pytest.mark.slow

MOODY = """
import upcard

class Moody(upcard.bots.Simple):
    def discard(self, view):
        self.note(f"{view.seen} {self.rng.random()}")
        if self.rng.random() < 0.01:
            raise ValueError("lost count")
        if self.rng.random() < 0.1:
            return self.rng.choice(list(view.legal_discards))
        return super().discard(view)
"""
HELD = """
import os, time, upcard

class Held(upcard.bots.Simple):
    games = 0

    def on_game_start(self, start):
        Held.games += 1
        while Held.games > 2 and os.path.exists("hold"):
            time.sleep(0.05)
"""
TOURNAMENTS = {
    "two seats": "moody.py expert random --games 4 --set target=50",
    "a series for three": "moody.py simple gin-only --games 3 --rules oklahoma "
    "--set players=3 --set best_of=3 --set target=15",
}


@pytest.fixture(scope="module")
def old(request, tmp_path_factory):
    cache = getattr(request.config, "cache", None)
    return install_release_1(cache.mkdir("releases") if cache else tmp_path_factory.mktemp("old"))


def parse_games(text):
    games = [json.loads(line) for line in text.splitlines()]
    for game in games:
        for fault in game["faults"]:
            del fault["detail"]  # A traceback names the files of the release that ran the bot.
    return games


def games_in(path):
    return parse_games(output_of("log", path, "--json"))


def trimmed(new, old):
    """Return `new` without the JSON fields that were added after `old` was written."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: trimmed(value, old[key]) for key, value in new.items() if key in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(trimmed, new, old))
    return new


def assert_same(new, old):
    assert old
    assert trimmed(new, old) == old


def test_the_old_release_is_what_runs(old):
    where = "import upcard as a, upcard_referee.floor as b; print(a.__file__, b.__file__)"
    assert old.python(where).decode().count(str(old.site)) == 2


@pytest.mark.parametrize("words", TOURNAMENTS.values(), ids=TOURNAMENTS)
def test_a_seed_gives_the_same_games_and_the_finished_file_plays_on(old, words, tmp_path):
    (tmp_path / "moody.py").write_text(MOODY)
    run = "run", *words.split(), "--seed", "promise", *PATIENT, "--out"
    old.upcard(*run, "old.db", cwd=tmp_path)
    upcard(*run, "new.db", cwd=tmp_path)
    path = tmp_path / "old.db"
    expected = parse_games(old.upcard("log", path, "--json"))
    assert_same(games_in(tmp_path / "new.db"), expected)

    before = path.read_bytes()
    assert_same(games_in(path), expected)
    standings = json.loads(old.upcard("standings", path, "--json"))["standings"]
    assert_same(json.loads(output_of("standings", path, "--json"))["standings"], standings)
    assert path.read_bytes() == before

    assert upcard_json("resume", path, "--games", 1, cwd=tmp_path)["complete"]
    extended = {game["id"]: game for game in games_in(path)}
    assert len(extended) > len(expected)
    assert_same([extended[game["id"]] for game in expected], expected)
    output_of("verify", path)


def count_games(path):
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{path.as_uri()}?mode=ro")) as db:
        return db.execute("SELECT count(*) FROM games").fetchone()[0]
    return 0


def test_a_killed_run_resumes_to_the_games_that_release_1_would_have_played(old, tmp_path):
    (tmp_path / "held.py").write_text(HELD)
    (tmp_path / "hold").touch()
    words = "held.py", "simple", "--games", 6, "--tables", 1, "--out", "ours.db", *PATIENT
    words += "--set", "target=1"
    with old.started(tmp_path, "run", *words) as run:
        wait_until(lambda: count_games(tmp_path / "ours.db"), "the first stored game")
        run.process.send_signal(signal.SIGKILL)
    (tmp_path / "hold").unlink()
    for path in list(tmp_path.glob("ours.db*")):
        shutil.copy(path, tmp_path / path.name.replace("ours", "theirs"))
    assert 0 < len(games_in(tmp_path / "ours.db")) < 6

    old.upcard("resume", "theirs.db", cwd=tmp_path)
    assert upcard_json("resume", "ours.db", cwd=tmp_path)["complete"]
    expected = parse_games(old.upcard("log", tmp_path / "theirs.db", "--json"))
    assert len(expected) == 6
    assert_same(games_in(tmp_path / "ours.db"), expected)


def test_its_arena_plays_on_and_each_release_submits_to_the_other(old, tmp_path):
    arena = Arena(tmp_path)
    shutil.rmtree(arena.folder, ignore_errors=True)  # Release 1 must be what makes the folder.
    invited = old.upcard("invite", arena.folder, "ann", "ben", "cy", "--csv")
    rows = [line.split(",") for line in invited.splitlines()]
    arena.tokens = {row[0]: row[1] for row in rows[1:]}
    (tmp_path / "mybot.py").write_text(SIMPLE)

    where = "--listen", arena.address, "--web", arena.web, "--games", 2, "--set", "target=1"
    with old.started(tmp_path / "old", "serve", arena.folder, *where, TRUSTING, *PATIENT) as run:
        wait_until(lambda: "Submit:" in run.stdout, "release 1's arena")
        arena.address = run.stdout.split()[1]
        arena.accept("ann")
        upcard("submit", tmp_path / "mybot.py", *arena.flags("ben"))
        wait_until(lambda: count_games(arena.file) == 2, "the first pairing")
    expected = parse_games(old.upcard("log", arena.file, "--json"))

    arena.address = "127.0.0.1:0"
    with arena.serving(TRUSTING):
        old.upcard("submit", tmp_path / "mybot.py", *arena.flags("cy"))
        wait_until(lambda: count_games(arena.file) == 6, "the newcomer's games")
        rows = arena.wait_until_complete()
    assert [(rows[name]["games"], rows[name]["forfeits"]) for name in arena.tokens] == [(4, 0)] * 3
    assert_same(games_in(arena.file)[:2], expected)


def test_its_entrant_commands_work_against_an_arena_that_uses_new_features(old, tmp_path):
    arena = Arena(tmp_path, "ann", "ben")
    bot, saved = tmp_path / "mybot.py", tmp_path / "saved.db"
    bot.write_text(SIMPLE)
    new_features = "--games", 2, "--house", "simple", "--rank-by", "skill", "--deals", "fresh"
    with arena.serving(TRUSTING, "--set", "target=1", *new_features):
        ann, ben = arena.flags("ann"), arena.flags("ben")
        old.upcard("submit", bot, *ann)
        with old.started(tmp_path / "ben", "connect", bot, *ben):
            wait_until(lambda: count_games(arena.file) == 6, "the remote bot's games")
        table = old.upcard("standings", *ann)
        assert all(name in table for name in ("ann", "ben", "simple"))
        assert "version 1" in old.upcard("arena", "info", *ann)
        listed = parse_games(old.upcard("log", "--json", *ann))
        old.upcard("arena", "download", "--out", saved, *ann)
        with ArenaClient(arena.address, arena.tokens["ann"]).games() as ours:
            assert len(listed) == 4
            assert_same(games_in(ours), listed)
            with open_store(ours) as store:
                assert (store.conditions.rank_by, store.conditions.deals) == ("skill", "fresh")
    old.upcard("verify", saved)
    assert_same(games_in(saved), listed)


def test_each_releases_sdk_plays_the_same_games_at_the_others_referee(old, tmp_path):
    bot = tmp_path / "moody.py"
    bot.write_text(MOODY)
    words = "run", "simple", "remote:ann", "--games", 6, "--seed", "dial", "--out", "t.db"
    words += "--listen", "127.0.0.1:0", "--set", "target=30", *PATIENT
    for name, start_referee, connect in ("new", started, old.upcard), ("old", old.started, upcard):
        with start_referee(tmp_path / name, *words) as run:
            server, token = run.invitation()
            connect("connect", bot, "--server", server, "--token", token)
            run.wait()
    games = games_in(tmp_path / "new" / "t.db")
    assert len(games) == 6
    assert games == games_in(tmp_path / "old" / "t.db")


DESCRIBE = """
VIEW = '''hand top_discard drawn stock_size legal_discards legal_knocks can_big_gin seat rules
    is_opening_offer dealer scores knock_limit upcard moves discard_pile known seen unseen
    time_left'''.split()

def describe(view):
    return [repr(getattr(view, name)) for name in VIEW if name != "rules"]

def collect():
    import upcard

    views = []

    class Collector(upcard.bots.Simple):
        def draw(self, view):
            views.append(view)
            return super().draw(view)

        def discard(self, view):
            views.append(view)
            return super().discard(view)

    end = upcard.play(Collector, "random", rules="oklahoma", seed=5)
    values = [upcard.Card("Kh"), upcard.Cards("As 2s Td"), upcard.Cards(), upcard.Pile.STOCK]
    values += [upcard.Rules.preset("eaai"), upcard.Knock(upcard.Card("2c")), end, views[-1].moves]
    return views, values
"""
WRITE_PICKLES = """
import pickle, sys
views, values = collect()
pickles = [pickle.dumps((views, values), protocol) for protocol in (2, 5)]
sys.stdout.buffer.write(pickle.dumps((pickles, [describe(view) for view in views])))
"""


def test_its_pickles_load_and_equal_what_the_same_seed_gives_today(old):
    pickles, described = pickle.loads(old.python(DESCRIBE + WRITE_PICKLES))
    ours = {}
    exec(DESCRIBE, ours)
    fresh_views, fresh_values = ours["collect"]()
    assert list(map(ours["describe"], fresh_views)) == described
    for data in pickles:
        views, values = pickle.loads(data)
        assert values == fresh_values
        assert values[0] is sdk.Card("Kh")
        assert list(map(ours["describe"], views)) == described
        assert {(type(view), view.rules) for view in views} == {
            (sdk.View, sdk.Rules.preset("oklahoma"))
        }
