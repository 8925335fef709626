import json
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import psutil
import pytest

from tests.support.arenas import SIMPLE, TRUSTING, Arena, stored_arena
from tests.support.commands import upcard, wait_until
from tests.support.runs import require_sandbox, started
from upcard_referee.arena import admin
from upcard_referee.errors import InputError, UpcardError
from upcard_referee.reports.verify import verify
from upcard_referee.schedule.pairing import NewPairing
from upcard_referee.store.reader import open_store
from upcard_referee.store.writer import open_writer

pytestmark = pytest.mark.slow

UNHURRIED = f"""import time
{SIMPLE}
class Unhurried(Simple):
    def on_hand_start(self, start):
        time.sleep(0.05)
"""
DIARY = f"""import pathlib, time
{SIMPLE}
class Diary(Simple):
    def on_hand_start(self, start):
        self.noted = False

    def draw(self, view):
        if not self.noted:
            self.noted = True
            with open("hands", "a") as file:
                print(view.hand, file=file)
        while pathlib.Path("paused").exists() and not pathlib.Path("go").exists():
            time.sleep(0.05)
        return super().draw(view)

    def on_game_start(self, start):
        if seats and start.seat != seats[0]:  # The second game has begun.
            pathlib.Path("paused").touch()
        seats.append(start.seat)

seats = []
"""
TRAINED = f"""import secrets
{SIMPLE}
WEIGHTS = secrets.token_hex()
class Trained(Simple):
    def draw(self, view):
        self.note(WEIGHTS)
        return super().draw(view)
"""


def is_alive(process):
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_restart_deals_the_unfinished_games_anew_and_keeps_the_stored_ones(tmp_path):
    arena = stored_arena(3, tmp_path)
    with open_writer(arena.file) as writer:
        table = tuple(bot.id for bot in writer.bots().values() if bot.current)[:2]
        (interrupted,) = writer.schedule([NewPairing(table, 2)], writer.add_seed(b"seen"))
    before = arena.games()
    with arena.serving(TRUSTING):
        arena.wait_until_complete()
        kept, again = arena.games()[: len(before)], arena.games()[len(before) :]
        before_the_alias = (arena.folder / "entrants.db").read_bytes()
        admin.set_alias(arena.folder, "ann", "Grey Heron")
    assert kept == before
    assert [game.pairing for game in again] == [interrupted.id] * 2
    assert all(game.redeal for game in again)
    verify(arena.file)  # This checks that each game has the cards of its `redeal`.

    (arena.folder / "entrants.db").write_bytes(before_the_alias)
    with pytest.raises(InputError, match="lacks the latest changes"):
        admin.overview(arena.folder)


@pytest.mark.long
def test_a_kill_at_any_moment_loses_no_accepted_bot_and_no_stored_game(tmp_path):
    arena, rng = Arena(tmp_path, "ann", "ben"), random.Random(5)
    flags = TRUSTING, "--games=12", "--set=target=1", "--tables=2"
    accepted, stored = {}, []

    def check_nothing_is_lost():
        assert set(stored) <= set(arena.games())
        rows = arena.rows()
        assert all(rows[name]["version"] >= version for name, version in accepted.items())

    def submit(name):
        with suppress(UpcardError):
            accepted[name] = arena.accept(name, UNHURRIED).version

    moments = [
        lambda: any((arena.folder / "scratch").glob("tmp*")) or upload.done(),
        lambda: len(list((arena.folder / "versions").iterdir())) > len(accepted) or upload.done(),
        lambda: len(arena.games()) > len(stored),
    ]
    with ThreadPoolExecutor() as threads:
        for moment in moments:
            with arena.serving(*flags) as run:
                if not accepted:
                    submit("ann")
                check_nothing_is_lost()
                upload = threads.submit(submit, "ben")
                wait_until(moment)
                time.sleep(rng.random() / 20)
                stored = arena.games()
                children = psutil.Process(run.process.pid).children(recursive=True)
                run.process.kill()
                upload.result()
                wait_until(lambda left=children: not any(map(is_alive, left)), "its children")

    admin.back_up(arena.folder, tmp_path / "restored")
    arena.folder, arena.file = tmp_path / "restored", tmp_path / "restored/arena.db"
    with arena.serving(TRUSTING):
        check_nothing_is_lost()
        rows = arena.wait_until_complete()
    assert [(row["games"], row["forfeits"]) for row in rows.values()] == [(12, 0), (12, 0)]
    assert verify(arena.file).unplayed == 0


@pytest.mark.long
def test_a_remote_bot_returns_after_a_kill_and_sees_no_deal_twice(tmp_path):
    arena = Arena(tmp_path, "ann", "ben", "far")
    home = tmp_path / "far"
    home.mkdir()
    (home / "diary.py").write_text(DIARY)
    rules = "--set=players=3", "--set=target=1"
    with ExitStack() as stack:
        with arena.serving(TRUSTING, "--games=3", "--grace=200", *rules) as first:
            arena.accept("ann")
            arena.accept("ben")
            far = stack.enter_context(
                started(home, "connect", "diary.py", "--tables=1", *arena.flags("far"))
            )
            wait_until(lambda: (home / "paused").exists() and arena.games())
            first.process.kill()
        (home / "go").touch()
        with arena.serving(TRUSTING, "--games=6"):
            rows = arena.wait_until_complete()
            assert far.process.poll() is None
            far.process.kill()
    assert {(row["games"], row["forfeits"], row["version"]) for row in rows.values()} == {(6, 0, 1)}
    hands = (home / "hands").read_text().splitlines()
    assert len(hands) == len(set(hands))
    with open_store(arena.file) as store:
        assert [pairing.contests for pairing in store.pairings()] == [1, 2, 3]
    first_seats = Counter({game.contest: game.seats[0].bot for game in arena.games()}.values())
    assert sorted(first_seats.values()) == [2, 2, 2]
    assert verify(arena.file).unplayed == 0


@pytest.mark.long
def test_a_notebook_is_the_same_bot_after_a_restart(tmp_path):
    require_sandbox()
    arena, notebook = Arena(tmp_path, "ann"), tmp_path / "hw (1).ipynb"
    cells = [{"cell_type": "code", "source": TRAINED}]
    notebook.write_text(json.dumps({"nbformat": 4, "cells": cells}))
    with arena.serving("--games=2", "--set=target=1", "--house=simple"):
        upcard("submit", notebook, *arena.flags("ann"))
        arena.wait_until_complete()
    with arena.serving("--games=4"):
        row = arena.wait_until_complete()["ann"]
    assert (row["games"], row["forfeits"]) == (4, 0)
    assert len({note.text for game in arena.games() for note in game.notes}) == 1
