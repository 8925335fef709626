"""Play a file's schedule through the real coordinator, with no processes."""

import asyncio
import random
from contextlib import suppress

from tests.support.tournaments import play_contest
from upcard.bots import house_bot
from upcard.rules.deals import seed_from_text
from upcard_referee.match.messages import Finished
from upcard_referee.settings.run_options import read_settings
from upcard_referee.store.writer import create_store, open_writer
from upcard_referee.tournament.coordinator import Coordinator, Observer, add_unfinished
from upcard_referee.tournament.plan import make_plan


def start(path, bots, **options):
    """Create the file that `upcard run` would, with no game in it yet."""
    plan = make_plan(read_settings("run", {"deals": "paired", "rank_by": "wins", **options}, bots))
    create_store(path, plan.conditions, plan.bots, plan.first_pairings, seed_from_text(plan.seed))
    return path


def play_on(path, most=10**9, **classes):
    """Play at most so many contests. Keywords give the classes of bots that are not house bots."""
    with open_writer(path) as writer:
        asyncio.run(_InProcess(writer, random.Random(most), most, classes).play())


class _InProcess:
    """An executor that plays its contests in a random order, and stops after so many."""

    def __init__(self, writer, rng, most, classes):
        self._rules, self._rng, self._left, self._queue = writer.conditions.rules, rng, most, []
        self._classes = {
            id_: classes.get(bot.name) or house_bot(bot.source)
            for id_, bot in writer.bots().items()
        }
        self._coordinator = Coordinator(writer, Observer())
        add_unfinished(writer, self._coordinator, lambda _: self)

    def assign(self, pairing, places):
        self._queue += map(pairing.contest, places)

    def cancel(self, pairing_id):
        pass

    async def play(self):
        task = asyncio.create_task(self._coordinator.run())
        while self._left and not task.done():
            await asyncio.sleep(0)
            if self._queue:
                contest = self._queue.pop(self._rng.randrange(len(self._queue)))
                games = play_contest(contest, self._classes, self._rules)
                self._coordinator.report(Finished(contest.pairing.id, contest.place, games))
                self._left -= 1
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task
