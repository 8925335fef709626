"""Which games are played when, and at what cost, on virtual time."""

from dataclasses import replace
from itertools import combinations

import pytest

from tests.simulator.bots import Style
from tests.simulator.invariants import forfeits_of, games_of, simulate
from tests.simulator.scenarios import field_of, round_robin
from upcard_referee.limits import MIB
from upcard_referee.match.pool import HOLD_SECONDS

QUICK = Style()


def ended(world, pairing):
    return [at for report, at in world.finished if report.pairing == pairing]


@pytest.mark.slow
def test_messages_stay_full_in_a_large_field_and_each_bot_starts_once_for_each_leg():
    scenario = round_robin(*[replace(QUICK, turns=10)] * 20, games=12)
    scenario.latency = 0.005  # as with a busy referee, which has 20 bots' answers to play
    world = simulate(scenario)
    # Each bot has 114 tables for each leg, and its last games thin out its last messages.
    assert world.requests / world.messages > 23
    assert set(world.launches.values()) == {2}


@pytest.mark.slow
def test_a_bot_with_many_opponents_gives_its_tables_to_a_few_of_them_at_a_time():
    scenario = field_of(*[replace(QUICK, turns=4)] * 17, tables=32)
    scenario.latency = 0.002
    for opponent in range(2, 18):
        scenario.assign((1, opponent), 32, paired=False)
    world = simulate(scenario)
    # With two tables for each opponent, a message has 4.0 requests.
    assert world.requests / world.messages > 5.5


def test_two_quick_bots_with_few_tables_take_turns_and_so_need_fewer_messages():
    scenario = round_robin(*[replace(QUICK, turns=10)] * 2, games=40)
    scenario.latency = 0.0003
    world = simulate(scenario)
    # If each is sent its requests at once, a message has 4.5.
    assert world.requests / world.messages > 6


def test_the_pairings_of_slow_bots_advance_together():
    world = simulate(round_robin(*[Style(think=0.1)] * 4, games=16))
    assert len({report.pairing for report, _ in world.finished[:32]}) == 6


@pytest.mark.slow
def test_the_work_for_each_table_does_not_grow_with_the_field():
    def attempts_for_a_table(bots, games):
        world = simulate(round_robin(*[Style(turns=1)] * bots, games=games))
        return world.core.dispatcher.attempts / len(world.finished)

    assert attempts_for_a_table(30, 2) < 1.5 * attempts_for_a_table(6, 2) < 12


def test_a_field_larger_than_the_pool_passes_through_it_in_blocks():
    world = simulate(round_robin(*[replace(QUICK, turns=1)] * 16, games=2, processes=8))
    assert world.most_processes == 8
    assert sum(world.launches.values()) < len(world.finished) / 2


def test_a_full_pool_makes_way_for_a_pairing_that_is_put_first_and_then_goes_on():
    scenario = field_of(*[QUICK] * 4, processes=2, tables=4)
    backlog = scenario.assign((1, 2), 400, paired=False)
    urgent = scenario.assign((3, 4), 2, at=0.2, first=True)
    world = simulate(scenario)
    assert sum(at < max(ended(world, urgent)) for at in ended(world, backlog)) < 200


@pytest.mark.parametrize("first", [False, True])
def test_quick_bots_pass_through_what_a_slow_game_leaves_of_the_pool(first):
    scenario = field_of(Style(think=0.5, turns=20), *[QUICK] * 3, processes=6, move_time=10)
    slow = scenario.assign((1, 2), 8)
    quick = [
        scenario.assign(bots, 2, at=20 + 4 * number, first=first)
        for number, bots in enumerate([(2, 3), (2, 4), (3, 4)])
    ]
    world = simulate(scenario)
    for number, pairing in enumerate(quick):
        assert max(ended(world, pairing)) < 20 + 4 * number + 3 < max(ended(world, slow))


def test_a_slow_bot_keeps_few_of_its_opponents_processes_alive():
    scenario = field_of(Style(think=0.5), *[QUICK] * 12, processes=8)
    for opponent in range(2, 12):
        scenario.assign((1, opponent), 2)
    late = scenario.assign((12, 13), 2, at=5)
    world = simulate(scenario)
    assert max(ended(world, late)) < 8 < world.now / 3


def test_two_slow_bots_think_at_the_same_time():
    def duration(cores):
        scenario = round_robin(*[Style(think=0.5)] * 2, games=16)
        scenario.cores = cores
        return simulate(scenario).now

    assert duration(2) < 0.7 * duration(1)


def test_whole_pairs_keep_ending_through_a_long_slow_run():
    world = simulate(round_robin(*[Style(think=0.2)] * 2, games=200))
    second_legs = [at for report, at in world.finished if report.place % 2]
    assert min(second_legs) < HOLD_SECONDS + 10 < world.now / 2
    assert world.most_processes <= 4


def test_a_bot_that_always_hangs_meets_its_strikes_in_schedule_order():
    world = simulate(round_robin(Style(fault="hang", chance=1, turns=99), QUICK, games=40))
    order = [report.place for report, _ in world.finished]
    assert set(range(5)) <= set(order[:8])


def test_a_bot_that_cannot_start_forfeits_undealt_and_two_such_bots_both_lose():
    broken = Style(fault="no start")
    world = simulate(round_robin(broken, replace(broken, repeats=False), QUICK, games=2))
    assert [len(game.faults) for game in sorted(games_of(world), key=lambda g: g.pairing)] == [
        *[2] * 2, *[1] * 4,
    ]  # fmt: skip
    assert {fault.message for each in forfeits_of(world).values() for fault in each.values()} == {
        "could not start: exited with code 1",
        "could not start: sent no Hello within 10 s (see --start-time)",
    }


def test_contests_that_come_late_and_out_of_order_do_not_block_the_urgent_ones():
    scenario = field_of(Style(think=0.1), QUICK)
    scenario.assign((1, 2), 8, first=True)
    whole = scenario.assignments.pop()
    scenario.assignments.append(whole._replace(places=[0, 1, 6, 7]))
    scenario.assignments.append(whole._replace(at=0.01, places=[2, 3, 4, 5], first=False))
    assert len(simulate(scenario).finished) == 8


def fresh_round_robin(*styles, games, **options):
    scenario = field_of(*styles, **options)
    for bots in combinations(scenario.bots, 2):
        scenario.assign(bots, games, paired=False)
    return scenario


@pytest.mark.slow
def test_heavy_bots_fit_in_memory_and_keep_the_cores_busy():
    heavy = Style(think=0.1, turns=10, memory=1500 * MIB, load=0.5, shared=())
    scenario = fresh_round_robin(*[heavy] * 20, games=2, processes=256)
    scenario.memory = 12_000 * MIB
    world = simulate(scenario)
    thinking = sum(seat.thinking for game in games_of(world) for seat in game.seats)
    assert world.now < 1.25 * thinking / scenario.cores


def test_small_bots_all_stay_alive_on_a_machine_where_few_large_ones_would_fit():
    scenario = fresh_round_robin(*[replace(QUICK, shared=())] * 12, games=8)
    scenario.memory = 3000 * MIB
    assert set(simulate(scenario).launches.values()) == {1}


def test_a_bot_with_one_table_gets_a_process_for_each_core():
    def play(cores):
        scenario = fresh_round_robin(Style(think=0.1, tables=1), QUICK, games=40)
        scenario.cores = cores
        return simulate(scenario)

    one, four = play(1), play(4)
    assert (one.launches[1], four.launches[1]) == (1, 4)
    assert four.now < one.now / 3


def test_only_a_bot_that_shares_state_goes_on_with_one_table_and_is_named_once():
    def play(*shared):
        return simulate(round_robin(Style(shared=shared), QUICK, games=60))

    clean, sharing = play(), play("seen")
    assert not clean.news and clean.messages < sharing.messages / 4
    assert [news.text[:13] for news in sharing.news] == ["changes seen,"]


def test_a_held_referee_deals_nothing_and_an_idle_one_ends_its_processes():
    scenario = field_of(QUICK, QUICK, Style(remote=True))
    scenario.holds, scenario.falls_idle = [(0, 30)], True
    pairing = scenario.assign((1, 2), 4, at=1, paired=False)
    world = simulate(scenario)
    assert 30 < min(ended(world, pairing)) < world.now < 40
