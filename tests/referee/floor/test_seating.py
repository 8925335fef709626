import asyncio
from itertools import combinations

from upcard_referee.entries.program import Program
from upcard_referee.floor.floor import Floor
from upcard_referee.processes.launcher import Launcher
from upcard_referee.records.entry import Entry
from upcard_referee.schedule.pairing import Pairing
from upcard_referee.settings.conditions import Conditions


def test_a_pairing_that_is_put_first_is_played_ahead_of_those_that_wait():
    async def first_to_finish():
        reports = asyncio.Queue()
        conditions = Conditions(move_time=60, start_time=120)
        floor = Floor(conditions, Launcher(), reports.put_nowait, processes=4)  # two bots at once
        for bot in 1, 2, 3, 4:
            floor.enter(Program(Entry(bot, str(bot), "house", "simple")))
        floor.put_first(6)
        async with floor.open():
            for number, bots in enumerate(combinations((1, 2, 3, 4), 2), 1):
                floor.assign(Pairing(number, bots, True, 2, 1, 1, 1, b"seed"), range(2))
            return (await reports.get()).pairing

    assert asyncio.run(first_to_finish()) == 6
