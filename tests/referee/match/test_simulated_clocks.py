"""Clocks, dropped links and attempts to gain time, on virtual time."""

from collections import Counter
from dataclasses import replace

import pytest

from tests.simulator.bots import Style
from tests.simulator.invariants import forfeits_of, games_of, simulate
from tests.simulator.scenarios import field_of, round_robin
from tests.simulator.world import World
from upcard_referee.match import messages as events
from upcard_referee.match.clock import MoveClock

QUICK, REMOTE = Style(), Style(remote=True)


def messages(world, bot=1):
    return Counter(fault.message for fault in forfeits_of(world)[bot].values())


def test_a_bot_that_thinks_for_most_of_its_clock_keeps_it_on_a_busy_machine():
    scenario = round_robin(*[Style(think=0.7)] * 3, games=2, sandbox=True, move_time=0.4)
    scenario.slowdown = 8
    assert not any(forfeits_of(simulate(scenario)).values())


def test_slow_decisions_in_a_row_within_one_batch_are_no_timeout():
    world = simulate(round_robin(Style(sudden=0.02, turns=6), QUICK, games=200))
    assert max(seat.longest_wait for game in games_of(world) for seat in game.seats) > 0.95
    assert not messages(world)


@pytest.mark.parametrize(
    ("threads", "charged"),
    [
        ({1: (0.3, 1.2)}, 0.3),
        ({1: (0.0, 0.0)}, 1.5),
        (dict.fromkeys(range(4), (0.35, 1.15)), 1.4),
        (dict.fromkeys(range(2), (1.5, 0.0)), 1.5),
        ({1: (0.1, 1.4)}, 0.15),
        (dict.fromkeys(range(12), (0.002, 0.7)), 1.21),
    ],
    ids=["crowded out", "asleep", "its own load", "many threads", "never for free", "napping"],
)
def test_time_lost_to_a_busy_machine_is_not_charged(threads, charged):
    clock = MoveClock(0.0, from_launch=True)
    clock.add(events.CpuSample(1, sum(ran for ran, _ in threads.values()), threads, False))
    assert clock.charged(1.5) == pytest.approx(charged)


def test_the_game_clock_caps_thinking_over_a_game():
    world = World(
        round_robin(Style(think=0.4, turns=999), Style(turns=999), games=2, game_time=1.5)
    ).run()
    assert messages(world) == {"used up its 1.5 s for the game": 2}


def test_stalling_on_game_ends_is_charged_to_the_open_games():
    world = simulate(round_robin(Style(trick="stall at end"), QUICK, games=12, game_time=0.5))
    assert messages(world).keys() == {"used up its 0.5 s for the game"}


@pytest.mark.parametrize("evades_the_pause", [False, True])
def test_work_between_turns_is_charged_to_the_bot_that_does_it(evades_the_pause):
    hog = Style(trick="hog", repeats=evades_the_pause)
    world = simulate(round_robin(hog, Style(think=0.7), games=2, sandbox=True, move_time=0.4))
    assert {"between its turns" in each for each in messages(world)} == {True}


def test_a_crash_on_hearing_the_end_costs_no_game():
    world = simulate(round_robin(Style(fault="crash at end"), QUICK, games=60))
    assert world.launches[1] > 5
    assert not messages(world)


def test_a_slow_bot_has_time_to_go_through_its_other_games_again_after_a_crash():
    slow = Style(think=0.7, turns=40, fault="crash", repeats=False, chance=0.3)
    world = simulate(round_robin(slow, Style(turns=40), games=8))
    assert 0 < world.faults[1] == messages(world)["exited with code 1"] == messages(world).total()


def test_short_link_cuts_cost_nothing():
    world = simulate(round_robin(replace(REMOTE, cuts=3, tables=1), QUICK, games=20))
    assert [news.text for news in world.news].count("is back") == 3


def test_dropping_the_link_buys_no_more_than_the_allowance():
    world = simulate(round_robin(replace(REMOTE, trick="drop link", tables=1), QUICK, games=10))
    assert messages(world).keys() == {"was away for over 5 s in all while on the clock"}


def test_stalling_on_replayed_requests_is_a_timeout():
    staller = replace(REMOTE, trick="stall in replay", turns=999)
    world = simulate(round_robin(staller, Style(turns=30), games=6))
    assert "took too long to go through its open games again" in messages(world)


def test_one_long_hang_of_a_remote_bot_costs_one_game():
    hangs = replace(REMOTE, fault="hang", repeats=False, chance=0.1)
    world = simulate(round_robin(hangs, QUICK, games=60))
    assert 0 < world.faults[1] == messages(world)["gave no answer within 1 s"]


def test_a_remote_bot_that_returns_as_a_new_process_loses_one_game_and_plays_the_rest():
    world = simulate(round_robin(replace(REMOTE, fault="crash", repeats=False), QUICK, games=20))
    expected = {"left in mid-game, and came back as a new process": world.faults[1]}
    assert messages(world) == expected


def test_a_remote_bot_that_stays_away_forfeits_the_rest_after_the_grace_time():
    world = simulate(round_robin(replace(REMOTE, fault="vanish", chance=1), QUICK, games=40))
    assert messages(world) == {"did not return within 20 s": 40}
    assert 20 < world.now < 23


def test_saying_hello_and_leave_again_and_again_does_not_hold_up_the_run():
    scenario = round_robin(replace(REMOTE, trick="come and go"), Style(think=0.5), games=200)
    scenario.assignments[0] = scenario.assignments[0]._replace(at=2)
    world = simulate(scenario)
    assert messages(world).total() == 200
    assert world.now < 3 * scenario.conditions.grace


def test_a_withdrawn_remote_bot_is_not_reported_as_missing():
    scenario = round_robin(
        replace(REMOTE, fault="vanish", chance=1), QUICK, Style(think=0.9), games=16
    )
    scenario.withdrawals = [(5, 1)]
    world = simulate(scenario)
    assert world.now > 30
    assert [news.text for news in world.news] == [
        "connected",
        "disconnected, and has 20 s to return",
    ]


def test_coming_back_after_the_grace_time_does_not_start_it_again():
    scenario = round_robin(replace(REMOTE, trick="come and go"), QUICK, games=4)
    # It has used up its grace time by 22 s, and says Hello and Leave again at about 37 s.
    scenario.assignments[0] = scenario.assignments[0]._replace(at=40)
    world = simulate(scenario)
    assert messages(world).total() == 4
    assert world.now < 41


@pytest.mark.parametrize(("lost", "forfeits"), [(1, 0), (2, 1)])
def test_a_link_that_drops_before_welcome_costs_no_game_the_first_time(lost, forfeits):
    scenario = field_of(Style(remote=True, lost_welcomes=lost), Style())
    scenario.assign((1, 2), 4, paired=False)
    games = games_of(World(scenario).run())
    assert (len(games), sum(len(game.faults) for game in games)) == (4, forfeits)
