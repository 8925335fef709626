"""The coordinator on a real file, with an executor that the test plays by hand."""

import asyncio
import random
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.support.results import made_up_game
from upcard import FaultKind, Rules
from upcard_referee.match.messages import Finished
from upcard_referee.records.game import Entry, FaultRecord, Note
from upcard_referee.settings.conditions import Conditions
from upcard_referee.store.reader import open_store
from upcard_referee.store.results import read_progress
from upcard_referee.store.writer import create_store, open_writer
from upcard_referee.tournament import coordinator
from upcard_referee.tournament.coordinator import BLOCK, Coordinator, Observer, SpeedMeter
from upcard_referee.web.listings import summarize

STRIKES = [FaultKind.CRASH, FaultKind.TIMEOUT, FaultKind.DISCONNECT, FaultKind.PROTOCOL]


class ByHand(Observer):
    """The executor and the observer of a file with one pairing."""

    def __init__(self, writer, first_block=None):
        self.first_block = first_block
        self.blocks, self.shown = [], None
        (self.pairing,) = writer.pairings()
        self.coordinator = Coordinator(writer, self)
        self.coordinator.add(self.pairing, self, writer.contests_done().get(1, 0))
        self.finish()

    def assign(self, pairing, places):
        self.blocks.append(list(places))

    def cancel(self, pairing_id):
        pass

    def progressed(self, progress):
        self.shown = progress

    def finish(self, places=(), faults=None):
        """Report those contests, and let the coordinator commit them."""

        async def briefly():
            task = asyncio.create_task(self.coordinator.run())
            await asyncio.sleep(0)
            for place in places:
                games = [game(self.pairing, place, faults and faults[place])]
                self.coordinator.report(Finished(1, place, games))
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

        self.coordinator._commit_now = asyncio.Event()  # An event belongs to one loop.
        asyncio.run(briefly())


def game(pairing, place, fault=None):
    contest = pairing.contest(place)
    faults = (FaultRecord(contest.bots.index(1), fault, "played", "é\n"),) if fault else ()
    record = made_up_game(contest, range(len(pairing.bots)))
    return replace(
        record, faults=faults, notes=(Note(0, 1, 0, "♠"),), packed_hands=bytes([place % 256])
    )


def new_file(folder, players=2, **conditions):
    bots = [Entry(id_, f"bot{id_}", "house", "simple") for id_ in range(1, players + 1)]
    conditions = Conditions(rules=Rules(players=players), **{"deals": "paired", **conditions})
    create_store(folder / "t.db", conditions, bots, [tuple(bot.id for bot in bots)], b"seed")
    return folder / "t.db"


def visible(path):
    with open_store(path) as store:
        return list(store.games())


@pytest.mark.parametrize("players", [2, 3, 4])
def test_a_leg_is_counted_and_kept_but_not_shown_until_its_pair_is_over(players, tmp_path):
    path = new_file(tmp_path, players, games=12)
    last_legs = list(range(players - 1, 12, players))
    with open_writer(path) as writer:
        run = ByHand(writer)
        run.finish([place for place in range(12) if place not in last_legs])
        counted = 12 - len(last_legs)
        assert run.shown.done == summarize(path, private=True)["progress"]["done"] == counted
    assert visible(path) == []
    with open_writer(path) as writer:
        run = ByHand(writer)
        assert (run.blocks, run.shown.done) == ([last_legs], counted)
        run.finish(last_legs[:1])
        assert (len(visible(path)), writer.seeds()[0].published) == (players, None)
        run.finish(last_legs)
        assert run.shown.done == read_progress(writer).done == 12
        assert writer.seeds()[0].published
    assert visible(path) == [game(run.pairing, place) for place in range(12)]


@pytest.mark.parametrize("seed", range(25))
def test_strikes_count_in_schedule_order_whatever_the_order_of_play_and_the_stops(seed, tmp_path):
    rng = random.Random(seed)
    kinds = rng.choices([*STRIKES, FaultKind.ERROR, FaultKind.ILLEGAL_MOVE, None], k=12)
    pattern = "".join("x" if kind in STRIKES else "." for kind in kinds)
    played = pattern.index("xxx") + 3 if "xxx" in pattern else 12
    path = new_file(tmp_path, games=12, strikes=3)
    order, counted = rng.sample(range(12), 12), 0
    for stop in *sorted(rng.sample(range(12), 2)), 12:
        with open_writer(path) as writer:
            if writer.contests_done().get(1) != 12:
                run = ByHand(writer)
                assert run.shown.done >= counted
                run.finish(order[:stop] * 2, kinds)
                run.finish()
                counted = run.shown.done
        assert len(visible(path)) % 2 == 0
    games = visible(path)
    assert games[:played] == [game(run.pairing, place, kinds[place]) for place in range(played)]
    assert [(each.faults[0].kind, each.faults[0].message) for each in games[played:]] == [
        (kinds[played - 1], "forfeited unplayed, after 3 faults in a row")
    ] * (12 - played)


def test_cutting_a_pairing_short_drops_the_legs_that_wait(tmp_path):
    with open_writer(new_file(tmp_path, games=8)) as writer:
        run = ByHand(writer)
        run.finish([0, 1, 2, 4])
        run.coordinator.cut_short(1)
        assert read_progress(writer)[:2] == (2, 2)


def test_a_long_pairing_is_handed_out_in_few_large_blocks(tmp_path):
    with open_writer(new_file(tmp_path, games=10 * BLOCK)) as writer:
        run = ByHand(writer)
        run.finish(range(0, 100, 2))
        assert run.blocks == [list(range(BLOCK))]
        run.finish(range(100, BLOCK, 2))
        assert run.blocks[1:] == [list(range(BLOCK, 2 * BLOCK))]


def test_blocks_start_small_and_grow_if_the_run_may_end_early(tmp_path):
    with open_writer(new_file(tmp_path, games=1000)) as writer:
        run = ByHand(writer, first_block=8)
        for _ in range(5):
            run.finish(run.blocks[-1])
    assert [len(block) for block in run.blocks] == [8, 8, 8, 12, 18, 28]


def test_the_speed_evens_out_bursts_and_forgets_the_distant_past():
    meter = SpeedMeter()
    speeds = [meter.measure(second, lambda s=second: s // 20 * 500) for second in range(400)]
    assert speeds[19] is None and all(20 <= speed <= 30 for speed in speeds[100:])
    assert [meter.measure(second, lambda: 9500) for second in range(400, 800)][-1] is None


def test_the_time_left_counts_the_games_that_are_under_way(tmp_path, monkeypatch):
    now = 0
    monkeypatch.setattr(coordinator, "time", SimpleNamespace(monotonic=lambda: now))
    with open_writer(new_file(tmp_path, games=100, deals="fresh")) as writer:
        run = ByHand(writer)
        # After a minute, the shortest game has ended, and the others are a third through.
        now, run.coordinator.open_decisions = 60, lambda: 99 * 67
        run.finish([0])
    assert 120 <= run.shown.seconds_left <= 180
