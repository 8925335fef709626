"""Hundreds of seeded runs keep every invariant, and the simulator notices a wrong core."""

import os

import pytest

from tests.simulator.invariants import check_seed, games_of
from tests.simulator.scenarios import from_seed
from tests.simulator.world import World
from upcard_referee.match import clock, faults, game_queue, session
from upcard_referee.match.dispatcher import Dispatcher
from upcard_referee.match.pool import Pool
from upcard_referee.match.remote_session import RemoteSession


@pytest.mark.parametrize("first", range(0, 200, 25))
def test_seeded_scenarios_keep_every_invariant(first):
    for seed in range(first, first + 25):
        check_seed(seed)


@pytest.mark.long
@pytest.mark.parametrize("first", range(200, int(os.environ.get("UPCARD_SEEDS", 2000)), 500))
def test_many_more_scenarios_keep_every_invariant(first):
    """UPCARD_SEEDS sets how many. Before a release, run 100,000."""
    for seed in range(first, first + 500):
        check_seed(seed)


@pytest.mark.parametrize("seed", [1158, 1495, 2609, 3033, 54192])
def test_a_bot_whose_processes_play_little_still_counts_with_all_its_memory(seed):
    check_seed(seed)


@pytest.mark.parametrize("seed", [23646, 32426, 44304])
def test_a_stall_gains_no_time_if_the_bot_has_no_decision_left(seed):
    check_seed(seed)


def test_a_seed_repeats_its_run_exactly():
    for seed in range(5):
        first, second = (World(from_seed(seed)).run() for _ in range(2))
        assert (games_of(first), first.now) == (games_of(second), second.now)


def report_twice(self, waiting, series, original=Dispatcher._game_ended):
    original(self, waiting, series)
    if series.over and series.games[0].faults:
        self._commands.append(self._commands[-1])


def blame_every_open_game(record, asked, seats, search, **_):
    return faults.Blame([(seat, record) for seat in asked if seat in seats], None)


def blame_the_oldest_game(record, asked, seats, search, **_):
    return faults.Blame([(seat, record) for seat in list(seats)[:1]], None)


def release_before_the_exit(self, member, deal, now):
    """Forget that a live process has seen the deal."""


def add_up_every_threads_wait(self):
    return sum(waited for _, waited in self._threads.values())


def one_process_too_many(self, *parts, original=Pool.__init__):
    original(self, *parts)
    self._most += 1


# What is replaced, the bug put in its place, and what the simulator must say.
PLANTED_BUGS = {
    "a game is reported twice": (Dispatcher, "_game_ended", report_twice, "ended twice"),
    "a crash costs every open game": (faults, "blame", blame_every_open_game, r"no fault|had \d"),
    "a crash costs the wrong game": (faults, "blame", blame_the_oldest_game, r"no fault|had \d"),
    "legs overlap": (Pool, "hold", release_before_the_exit, "got deal"),
    "legs wait for ever": (game_queue.GameQueue, "make_ready", lambda *_: None, "stuck|nothing"),
    "a busy machine is charged": (clock.MoveClock, "_refund", lambda _: 0.0, "had 0 faults"),
    "the pool overflows": (Pool, "__init__", one_process_too_many, "process limit"),
    "memory is ignored": (Pool, "note_memory", lambda *_: None, "out of memory"),
    "games that share state mix": (session.Session, "_limit_tables", lambda _: None, "more tables"),
    "naps are refunded": (clock.MoveClock, "_refund", add_up_every_threads_wait, "got .* s, not"),
    "work between turns is free": (clock.CpuAccount, "add", lambda *_: None, "got .* s, not"),
    "replays are free": (session.Session, "_replay_limit", lambda _: 1e9, "got .* s, not"),
    "game ends are free": (session.Session, "_charge_game_clocks", lambda *_: None, "s for"),
    "dropped links are free": (RemoteSession, "_charge_time_away", lambda *_: None, "s, not"),
}
TRICKS = {
    "naps are refunded": "nap",
    "work between turns is free": "hog",
    "replays are free": "stall in replay",
    "game ends are free": "stall at end",
    "dropped links are free": "drop link",
}


@pytest.mark.long
@pytest.mark.parametrize("bug", PLANTED_BUGS)
def test_the_simulator_catches_a_planted_bug_and_names_the_seed(bug, monkeypatch):
    *where, planted, complaint = PLANTED_BUGS[bug]
    monkeypatch.setattr(*where, planted)
    with pytest.raises(AssertionError, match=complaint) as caught:
        for seed in range(2000):
            # Only a bot with the right trick can show a bug that gives it time.
            if bug not in TRICKS or TRICKS[bug] in str(from_seed(seed).bots):
                check_seed(seed)
    assert "check_seed(" in caught.value.__notes__[0]
