import random
from dataclasses import replace

import pytest

from tests.support.tournaments import play_contest
from upcard import FaultKind, Rules
from upcard.bots import house_bot
from upcard_referee.match.messages import Assigned, Cancelled, CannotStart, Finished
from upcard_referee.records.game import FaultRecord
from upcard_referee.records.recording import Series, walk_over
from upcard_referee.schedule.pairing import Pairing
from upcard_referee.workers.cluster.agent import Outbox
from upcard_referee.workers.cluster.backlog import AgentState, Backlog
from upcard_referee.workers.cluster.executor import DaskWorker, share_cores
from upcard_referee.workers.cluster.scheduler import Machine

PAIRING = Pairing(1, (1, 2), True, 2000, 1, 1, 1, bytes(32))
NO_START = FaultRecord(0, FaultKind.NO_START, "could not start: no numpy")
(GAME,) = play_contest(PAIRING.contest(0), dict.fromkeys((1, 2), house_bot("simple")), Rules())


def played(place, thinking=0.001):
    seats = tuple(seat._replace(thinking=thinking) for seat in GAME.seats)
    return Finished(1, place, [replace(GAME, seats=seats)])


def forfeited(place, fault=NO_START):
    series = Series(PAIRING.contest(place), [])
    walk_over(series, Rules(), {2: fault})
    return Finished(1, place, series.games)


def take(backlog, state):
    orders = [order for order in backlog.orders(state) if isinstance(order, Assigned)]
    return [place for order in orders for place in order.places]


def two_agents(contests=2000):
    reports = []
    backlog = Backlog(reports.append)
    backlog.agents += [AgentState(1), AgentState(1)]
    backlog.assign(PAIRING, range(contests))
    return backlog, *backlog.agents, reports


def refuse(backlog, state):
    places = take(backlog, state)
    backlog.cannot_start(state, CannotStart(2, NO_START))
    for place in places:
        backlog.finished(state, forfeited(place))
    return places


@pytest.mark.parametrize(("thinking", "least", "most"), [(0.001, 900, 2000), (60, 8, 8)])
def test_an_agent_holds_many_quick_games_or_a_few_slow_ones(thinking, least, most):
    backlog, state, _, _ = two_agents(20_000)
    for _ in range(3):
        for place in take(backlog, state):
            backlog.finished(state, played(place, thinking))
    assert least <= len(take(backlog, state)) <= most


def test_the_last_games_are_shared():
    backlog, one, other, _ = two_agents(4)
    assert (take(backlog, one), take(backlog, other)) == ([0, 1], [2, 3])


def test_an_agent_gets_more_only_once_half_of_its_block_is_done():
    backlog, state, _, _ = two_agents()
    assert take(backlog, state) == list(range(8))
    for place in range(4):
        assert take(backlog, state) == []
        backlog.finished(state, played(place, 60))
    assert take(backlog, state) == [8, 9, 10, 11]


def test_a_lost_agents_games_go_to_another_only_once_they_are_released():
    backlog, lost, other, _ = two_agents(4)
    assert (take(backlog, lost), take(backlog, other)) == ([0, 1], [2, 3])
    for state, place in (lost, 0), (other, 2), (other, 3):
        backlog.finished(state, played(place, 60))
    backlog.leave(lost)
    assert take(backlog, other) == []
    backlog.release(lost)
    assert take(backlog, other) == [1]


@pytest.mark.parametrize("players", [2, 3, 4])
def test_two_agents_never_hold_legs_of_one_deal_and_every_game_is_reported_once(players):
    pairing = replace(PAIRING, bots=tuple(range(1, players + 1)), contests=12 * players)
    no_start = [replace(GAME, faults=(NO_START,))]
    for seed in range(20):
        rng, reports = random.Random(seed), []
        backlog = Backlog(reports.append)
        backlog.assign(pairing, range(pairing.contests))
        holding, lost = {}, []  # The places that each agent may be playing, lost or not.
        while len(reports) < pairing.contests:
            while len(backlog.agents) < 3:
                backlog.agents.append(AgentState(1))
                holding[backlog.agents[-1]] = []
            state, luck = rng.choice(backlog.agents), rng.random()
            holding[state] += take(backlog, state)
            deals = [{place // players for place in places} for places in holding.values()]
            assert sum(map(len, deals)) == len(set().union(*deals)), seed
            if luck < 0.1:
                backlog.leave(state)
                lost.append(state)
            elif luck < 0.2 and lost:
                del holding[lost[0]]
                backlog.release(lost.pop(0))
            elif holding[state]:
                place = holding[state].pop(rng.randrange(len(holding[state])))
                backlog.finished(state, Finished(1, place, no_start if luck < 0.4 else [GAME]))
        assert sorted(report.place for report in reports) == list(range(pairing.contests))


def test_a_pairing_that_is_cancelled_is_dropped_by_the_agents_that_hold_it():
    backlog, state, other, reports = two_agents()
    take(backlog, state)
    backlog.cancel(1)
    backlog.finished(state, played(0))
    assert (backlog.orders(state), backlog.orders(other), reports) == ([Cancelled(1)], [], [])


def test_a_bot_that_one_machine_cannot_start_plays_on_the_others():
    backlog, lacking, other, reports = two_agents()
    places = refuse(backlog, lacking)
    assert (backlog.resolve_unplayable(), reports, take(backlog, lacking)) == (None, [], [])
    assert take(backlog, other) == places


def test_a_bot_that_no_machine_can_start_forfeits():
    backlog, one, other, reports = two_agents()
    refuse(backlog, one)
    refuse(backlog, other)
    assert backlog.resolve_unplayable() is None
    assert take(backlog, one)[0] == 0
    backlog.finished(one, forfeit := forfeited(0))
    assert reports == [CannotStart(2, NO_START), forfeit]


def test_a_bot_is_not_charged_when_the_only_machine_that_could_start_it_is_lost():
    backlog, lacking, other, reports = two_agents()
    refuse(backlog, lacking)
    backlog.finished(other, played(take(backlog, other)[0]))
    backlog.leave(other)
    assert backlog.resolve_unplayable() == CannotStart(2, NO_START)
    assert reports == [played(0)]


def test_a_crash_is_reported_only_by_an_agent_that_outlives_it(monkeypatch):
    outbox, crash = Outbox(), forfeited(1, FaultRecord(0, FaultKind.CRASH, "was killed"))
    with monkeypatch.context() as patch:
        patch.setattr("time.monotonic", lambda: 0.0)
        outbox.add(crash)
        outbox.add(played(0))
        assert outbox.take() == [played(0)]
    assert outbox.take() == [crash]


@pytest.mark.parametrize(
    ("threads", "cores"),
    [([8], [4]), ([2], [2]), ([4, 4], [2, 2]), ([1, 8], [1, 3]), ([1] * 5, [1, 1, 1, 1, 0])],
)
def test_the_workers_of_a_machine_share_its_cores(threads, cores):
    members = [DaskWorker("", count, Machine("here", (), 4)) for count in threads]
    elsewhere = DaskWorker("", 8, Machine("there", (), 8))
    share_cores([*members, elsewhere])
    assert [member.cores for member in [*members, elsewhere]] == [*cores, 8]


@pytest.mark.parametrize(
    "fixed", [{}, {"paired": True}, {"chosen_seed": True}, {"shared_deals": 0}]
)
def test_a_lost_agents_games_get_other_cards_unless_they_are_meant_to_repeat(fixed):
    pairing, backlog = replace(PAIRING, **{"paired": False, **fixed}), Backlog(print)
    backlog.agents += [lost := AgentState(1), other := AgentState(1)]
    backlog.assign(pairing, range(2))
    take(backlog, lost)
    backlog.leave(lost)
    backlog.release(lost)
    (order,) = backlog.orders(other)
    before, after = (each.contest(0).deal(0).deck(0) for each in (pairing, order.pairing))
    assert (before == after) == bool(fixed)
