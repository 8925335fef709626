import asyncio

import pytest

from upcard_referee.entries.program import Program
from upcard_referee.floor.floor import Floor
from upcard_referee.processes.launcher import Launcher
from upcard_referee.records.entry import Entry
from upcard_referee.schedule.pairing import Pairing
from upcard_referee.settings.conditions import Conditions

BACKLOG = 2000
SLUGGISH = """import time, upcard.bots
class Sluggish(upcard.bots.Simple):
    @classmethod
    def decide_batch(cls, turns):
        time.sleep(0.15)
        return super().decide_batch(turns)
"""
SLOW_TO_DRAW = """import time, upcard.bots
class Slow(upcard.bots.Simple):
    def draw(self, view):
        time.sleep(2)
        return super().draw(view)
"""


def test_a_full_pool_makes_way_for_a_pairing_that_is_put_first_and_then_goes_on():
    async def play():
        reports = asyncio.Queue()
        conditions = Conditions(move_time=60, start_time=120, tables=4)
        floor = Floor(conditions, Launcher(), reports.put_nowait, processes=4)  # two bots at once
        for bot in 1, 2, 3, 4:
            floor.enter(Program(Entry(bot, str(bot), "house", "simple")))
        async with floor.open():
            floor.assign(Pairing(1, (1, 2), True, BACKLOG, 1, 1, 1, b"seed"), range(BACKLOG))
            ended = [(await reports.get()).pairing]
            floor.put_first(2)
            floor.assign(Pairing(2, (3, 4), True, 2, 1, 1, 1, b"seed"), range(2))
            while ended.count(2) < 2:
                ended.append((await reports.get()).pairing)
                assert len(ended) < BACKLOG // 10
            assert (await reports.get()).pairing == 1

    asyncio.run(play())


@pytest.mark.parametrize("put_first", [False, True])
def test_quick_bots_pass_through_what_a_slow_game_leaves_of_the_pool(tmp_path, put_first):
    """Bots 1 and 2 keep four of the six processes for minutes."""
    (tmp_path / "slow.py").write_text(SLOW_TO_DRAW)

    async def play():
        reports = asyncio.Queue()
        conditions = Conditions(move_time=60, start_time=120)
        floor = Floor(conditions, Launcher(), reports.put_nowait, processes=6)
        floor.enter(Program(Entry(1, "slow", "file"), tmp_path, "slow.py"))
        for bot in 2, 3, 4:
            floor.enter(Program(Entry(bot, str(bot), "house", "simple")))
        async with floor.open():
            floor.assign(Pairing(1, (1, 2), True, 2, 1, 1, 1, b"seed"), range(2))
            while not floor.answers(1):
                await asyncio.sleep(0.05)
            for number, bots in enumerate([(2, 3), (2, 4), (3, 4)], 2):
                if put_first:
                    floor.put_first(number)
                floor.assign(Pairing(number, bots, True, 2, 1, 1, 1, b"seed"), range(2))
                assert [(await reports.get()).pairing for _ in range(2)] == [number, number]

    asyncio.run(play())


def test_a_far_quicker_opponent_gives_a_slow_bot_no_reason_to_fill_the_pool(tmp_path):
    (tmp_path / "slow.py").write_text(SLOW_TO_DRAW.replace("sleep(2)", "sleep(3)"))
    (tmp_path / "sluggish.py").write_text(SLUGGISH)

    async def play():
        reports = asyncio.Queue()
        conditions = Conditions(move_time=60, start_time=120)
        floor = Floor(conditions, Launcher(), reports.put_nowait, processes=6)
        floor.enter(Program(Entry(1, "slow", "file"), tmp_path, "slow.py"))
        floor.enter(Program(Entry(2, "sluggish", "file"), tmp_path, "sluggish.py"))
        for bot in 3, 4:
            floor.enter(Program(Entry(bot, str(bot), "house", "simple")))

        async def until_answers(count):
            while floor.answers(1) < count:
                await asyncio.sleep(0.05)

        async with floor.open():
            floor.assign(Pairing(1, (1, 2), True, 2, 1, 1, 1, b"seed"), range(2))
            await until_answers(4)
            floor.assign(Pairing(2, (1, 3), True, 2, 1, 1, 1, b"seed"), range(2))
            await until_answers(12)
            floor.assign(Pairing(3, (3, 4), True, 2, 1, 1, 1, b"seed"), range(2))
            assert [(await reports.get()).pairing for _ in range(2)] == [3, 3]

    asyncio.run(play())
