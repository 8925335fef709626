"""Measure the luck of a run's games in other processes, and store it with them.

A game is stored first, and gets its luck a moment later. The games that wait are only ranges of
ids here, and the workers read them from the file. So a backlog takes no memory, and what a kill
leaves unmeasured is found again by the next run.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import suppress

from upcard_referee.errors import UpcardError
from upcard_referee.host.child import Pool
from upcard_referee.host.machine import usable_cores
from upcard_referee.records.game import GameRecord
from upcard_referee.store.luck import measure_games, store_luck, unmeasured_games, with_luck
from upcard_referee.store.writer import Writer

_CONTESTS_A_JOB = 64
"""It is even, so that a job has whole pairs."""
_LONGEST_WAIT = 1.0
"""Games wait this many seconds at most for enough others to fill a job."""
_WORTH_A_PROCESS = 128
"""Starting a worker takes about as long as measuring this many games."""

_Job = list[tuple[int, range]]
"""Pairings, each with a range of game ids."""


class LuckMeter:
    def __init__(
        self, writer: Writer, measured: Callable[[Sequence[GameRecord]], None] | None = None
    ) -> None:
        """`measured` is called with the games that `add` was given, once they have their luck."""
        self._writer, self._measured = writer, measured
        self._ids_a_contest = writer.conditions.rules.best_of
        self._backlog = unmeasured_games(writer)
        self._first_added: dict[int, int] = {}
        self.waiting = sum(map(len, self._backlog.values())) // self._ids_a_contest
        """The number of contests that no worker has been given yet."""
        self._wake = asyncio.Event()
        self._finishing = False

    def add(self, games: Sequence[GameRecord]) -> None:
        """Take games that have just been committed: whole pairs, in each pairing's order."""
        for game in games:
            stop = game.contest * self._ids_a_contest + 1
            before = self._backlog.get(game.pairing, range(game.id, game.id))
            self._backlog[game.pairing] = range(before.start, stop)
            self._first_added.setdefault(game.pairing, game.id)
            self.waiting += (stop - before.stop) // self._ids_a_contest
        if self.waiting >= _CONTESTS_A_JOB:
            self._wake.set()

    def finish(self) -> None:
        """Have `run` measure what is left on all the cores, and then return."""
        self._finishing = True
        self._wake.set()

    async def run(self) -> None:
        cores, in_workers = usable_cores(), False
        running: deque[tuple[_Job, asyncio.Task[dict[int, float]]]] = deque()
        with Pool(cores) as pool:
            try:
                while running or self._backlog or not self._finishing:
                    if not (running or self._finishing or self.waiting >= _CONTESTS_A_JOB):
                        await self._pause()
                    # While games are played, at least half of the cores are left to them.
                    most = cores if self._finishing else max(1, cores // 2)
                    # A short run is over by now, and measures its few games in a thread.
                    in_workers |= not self._finishing or self.waiting > _WORTH_A_PROCESS
                    while self._backlog and len(running) < (most if in_workers else 1):
                        job = self._next_job()
                        measuring = self._measure(job, pool if in_workers else None)
                        running.append((job, asyncio.create_task(measuring)))
                        if self.waiting < _CONTESTS_A_JOB and not self._finishing:
                            break
                    if running:
                        job, task = running.popleft()
                        self._store(job, await task)
            finally:
                for _, task in running:
                    task.cancel()

    async def _pause(self) -> None:
        """Wait until a job is full, or a game has waited long enough, or the run is finishing."""
        while True:
            had_games = bool(self._backlog)
            self._wake.clear()
            timer = asyncio.get_running_loop().call_later(_LONGEST_WAIT / 2, self._wake.set)
            await self._wake.wait()
            timer.cancel()
            if had_games or self._finishing or self.waiting >= _CONTESTS_A_JOB:
                return

    def _next_job(self) -> _Job:
        """The pairings take turns, so that each has luck for its first games soon."""
        job: _Job = []
        room = _CONTESTS_A_JOB * self._ids_a_contest
        while self._backlog and room:
            pairing = next(iter(self._backlog))
            ids = self._backlog[pairing]
            if job and len(ids) > room:
                break
            del self._backlog[pairing]
            if rest := ids[room:]:
                self._backlog[pairing] = rest
            job.append((pairing, ids[:room]))
            self.waiting -= len(ids[:room]) // self._ids_a_contest
            room -= len(ids[:room])
        return job

    async def _measure(self, job: _Job, executor: Executor | None) -> dict[int, float]:
        """Try twice, since the pool replaces a worker that was killed.

        A damaged game must not stop the games. Readers work out the luck that is missing, and they
        name the damage.
        """
        loop, ids = asyncio.get_running_loop(), [each for _, each in job]
        for _ in range(2):
            with suppress(UpcardError):
                return await loop.run_in_executor(executor, measure_games, self._writer.path, ids)
        return {}

    def _store(self, job: _Job, lucks: dict[int, float]) -> None:
        store_luck(self._writer, lucks)
        if self._measured:
            for pairing, ids in job:
                first = max(ids.start, self._first_added.get(pairing, ids.stop))
                if games := list(self._writer.games(first, ids.stop - 1)):
                    self._measured(with_luck(self._writer, games))
