"""The only writer of a running tournament: it hands out contests and stores the results."""

from __future__ import annotations

import asyncio
import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from upcard_referee.host.luck_meter import LuckMeter
from upcard_referee.match.messages import CannotStart, Failed, Finished, LinkNews, Printed, Report
from upcard_referee.records.game import Entry, FaultRecord, GameRecord
from upcard_referee.records.progress import Progress
from upcard_referee.schedule.formats import chosen_format
from upcard_referee.schedule.pairing import Pairing, dealt_again
from upcard_referee.store.results import SPEED_KEY, read_progress, stored_results
from upcard_referee.store.writer import Writer
from upcard_referee.tournament.open_pairing import OpenPairing

COMMIT_SECONDS = 0.1
IDLE_SECONDS = 3600.0
BLOCK = 9600
"""The most contests of one pairing that are handed to one runner at a time."""
ALL_BLOCKS = 500_000
"""Blocks shrink when many pairings are open, so that together they have about this many."""
SMALLEST_BLOCK = 48
LUCK_WORTH_A_REMARK = 2000
WINDOW_SECONDS = 300.0
"""Hundreds of tables start together and end in bursts, so a short window would mislead."""
DECISIONS_A_POINT = 2
"""A game has roughly this many decisions for each point of its target."""


class SpeedMeter:
    def __init__(self) -> None:
        self._samples: deque[tuple[float, float]] = deque()
        self._speed: float | None = None

    def measure(self, now: float, played: Callable[[], float]) -> float | None:
        """Return contests a second. It asks how many have been played at most once a second."""
        samples = self._samples
        if not samples or now - samples[-1][0] >= 1:
            samples.append((now, played()))
            while len(samples) > 2 and now - samples[1][0] >= WINDOW_SECONDS:
                samples.popleft()
            (then, before), (_, after) = samples[0], samples[-1]
            self._speed = (after - before) / (now - then) if after - before >= 1 else None
        return self._speed


class Executor(Protocol):
    """Whatever plays contests: a runner, several in worker processes, or a cluster."""

    def assign(self, pairing: Pairing, places: Iterable[int]) -> None: ...

    def cancel(self, pairing_id: int) -> None: ...


class Observer:
    """Is told how a run goes. Override the methods that you need."""

    has_seen_enough = False
    """Set it to end the run with the games that `stored` has reported."""
    needs_luck = False
    """Set it to have luck measured however the file ranks, and `stored` called only after that."""
    needs_every_bot = False
    """Set it to have a bot that cannot start stop the run, instead of forfeiting its games."""
    first_block: int | None = None
    """An observer that may end the run early sets this, so that few games are played in vain.

    That many contests are handed out first, and each later block is half of all before it.
    """

    def say(self, text: str) -> None:
        """Show a remark to the user, such as the name of a file that was skipped."""

    def began(self, path: Path, bots: Mapping[int, Entry], done: int, planned: int) -> None:
        """Play is about to start. The counts are of contests."""

    def invite(self, bot: Entry, connect_line: str) -> None:
        """The run waits for a remote bot, which must run this command."""

    def progressed(self, progress: Progress) -> None:
        """The file has just been written, and holds every contest that `progress` counts."""

    def stored(self, games: Sequence[GameRecord]) -> None:
        """These games are now visible in the file: whole pairs, in each pairing's order."""

    def round_began(self, path: Path) -> None:
        """The next round or play-off of a Swiss or knock-out tournament is in the file."""

    def faulted(self, game: GameRecord, fault: FaultRecord) -> None:
        """A bot has just forfeited a game, which may not be visible in the file for a while."""

    def printed(self, bot: int) -> None:
        """A launched bot has printed something for the first time."""

    def news(self, report: CannotStart | LinkNews) -> None:
        """A bot cannot start, or a remote bot came or went."""


class Coordinator:
    def __init__(self, writer: Writer, observer: Observer, *, runners: int = 1) -> None:
        self.next_round: Callable[[], Iterable[tuple[Pairing, Executor]]] = tuple
        """Called when every pairing is complete, to schedule more.

        It runs in the transaction that stores the last game and would publish the seed. So a kill
        cannot leave a file between two rounds, and a seed stays secret while it can still deal.
        """
        self.open_decisions: Callable[[], int] = int
        """Returns how many decisions have been made in the games that are still open."""
        self._writer = writer
        self._observer = observer
        self._largest_block = BLOCK * runners
        self._open: dict[int, tuple[OpenPairing, Executor]] = {}
        self._changed: set[int] = set()
        """The ids of the pairings that the next commit must look at."""
        self._open_by_seed: Counter[int] = Counter()
        self._done = self._planned = self._unfinished = 0
        self._meter = SpeedMeter()
        self._speed: float | None = writer.meta(SPEED_KEY)
        self._luck: LuckMeter | None = None
        self._failure: BaseException | None = None
        self._commit_now = asyncio.Event()

    @property
    def pairings(self) -> list[Pairing]:
        """The pairings that are not complete yet."""
        return [each.pairing for each, _ in self._open.values()]

    def add(
        self, pairing: Pairing, executor: Executor, done: int = 0, *, resumable: bool = True
    ) -> None:
        """Have the executor play the rest of a pairing, of which `done` contests are visible.

        Its pending contests are kept. If a restart would cut the pairing short instead of going on
        with it, pass `resumable=False`: its contests then count only once they are visible.
        """
        opened = OpenPairing(self._writer, pairing, done, resumable)
        self._open[pairing.id] = opened, executor
        self._open_by_seed[pairing.seed_id] += 1
        self._unfinished += pairing.contests - opened.ended
        self._changed.add(pairing.id)
        self._commit_now.set()

    def cut_short(self, pairing_id: int) -> None:
        """End a pairing with the contests that are visible. Its other games are abandoned."""
        if pairing_id in self._open:
            opened, _ = self._open[pairing_id]
            self._unfinished -= opened.pairing.contests - opened.ended
            with self._writer.transaction():
                self._writer.end_pairing(pairing_id, opened.pending.released)
                self._close(opened.pairing)
                self._publish_seeds([opened.pairing.seed_id])

    def report(self, report: Report) -> None:
        """Executors send their reports here."""
        if isinstance(report, Finished):
            found = self._open.get(report.pairing)
            # After a failure nothing is stored, so no fault is announced either.
            if found and not self._failure and found[0].add(report.place, report.games):
                self._changed.add(report.pairing)
                self._count_ended(1)
                for game in report.games:
                    for fault in game.faults:
                        self._observer.faulted(game, fault)
        elif isinstance(report, Failed):
            self._failure = self._failure or report.error
            self._commit_now.set()
        elif isinstance(report, Printed):
            self._observer.printed(report.bot)
        else:
            self._observer.news(report)

    async def run(self, *, for_ever: bool = False) -> None:
        """Run until every pairing is complete, and its luck is stored if anything goes by skill.

        Raises the error of an executor that fails.
        """
        observer = self._observer
        if not (observer.needs_luck or self._writer.conditions.rank_by == "skill"):
            return await self._play(for_ever)
        self._luck = luck = LuckMeter(
            self._writer, observer.stored if observer.needs_luck else None
        )
        measuring = asyncio.create_task(luck.run())
        measuring.add_done_callback(self._measuring_ended)
        try:
            await self._play(for_ever)
            if luck.waiting > LUCK_WORTH_A_REMARK and not observer.has_seen_enough:
                observer.say(f"Measuring the luck of the last {luck.waiting:,} games.")
            luck.finish()
            while not (measuring.done() or observer.has_seen_enough):
                await asyncio.wait([measuring], timeout=COMMIT_SECONDS)
            if measuring.done():
                measuring.result()
        finally:
            measuring.cancel()
            await asyncio.wait([measuring])

    def _measuring_ended(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()):
            self.report(Failed(error))

    async def _play(self, for_ever: bool) -> None:
        self._done, self._planned, _ = read_progress(self._writer)
        try:
            while self._open or for_ever:
                # `asyncio.timeout` works by cancelling this task, which could mask a Ctrl-C.
                wait = COMMIT_SECONDS if self._open or self._speed else IDLE_SECONDS
                timer = asyncio.get_running_loop().call_later(wait, self._commit_now.set)
                await self._commit_now.wait()
                timer.cancel()
                self._commit_now.clear()
                if self._failure:
                    raise self._failure
                self._commit()
                if self._observer.has_seen_enough:
                    for pairing in self.pairings:
                        self.cut_short(pairing.id)
        except asyncio.CancelledError:
            self._commit()
            raise

    def _count_ended(self, contests: int) -> None:
        self._done += contests
        self._unfinished -= contests
        if not self._unfinished:
            self._commit_now.set()

    def _played(self) -> float:
        """Count open games in part, since a slow bot plays many for minutes before one ends."""
        rules = self._writer.conditions.rules
        begun = self.open_decisions() / (DECISIONS_A_POINT * rules.target * rules.best_of)
        return self._done + min(begun, self._unfinished)

    def _commit(self) -> None:
        changed = [self._open[id_] for id_ in sorted(self._changed) if id_ in self._open]
        self._changed = set()
        if not self._open:
            self._meter = SpeedMeter()  # The time that an arena stands idle does not count.
        speed = self._meter.measure(time.monotonic(), self._played)
        if not changed and speed == self._speed:
            return
        with self._writer.transaction():
            games = [game for each in changed for game in self._settle(*each)]
            self._writer.add_games(games)
            new_round = bool(changed) and not self._open and self._begin_next_round()
            self._publish_seeds({each.pairing.seed_id for each, _ in changed})
            if speed != self._speed:
                self._writer.set_meta(SPEED_KEY, speed)
        self._speed = speed
        self._observer.progressed(Progress(self._done, self._planned, speed))
        if self._luck:
            self._luck.add(games)
        if games and not self._observer.needs_luck:
            self._observer.stored(games)
        if new_round:
            self._observer.round_began(self._writer.path)
        for opened, executor in changed:
            if not (opened.complete or opened.struck_out or self._observer.has_seen_enough):
                self._hand_out(opened, executor)

    def _settle(self, opened: OpenPairing, executor: Executor) -> list[GameRecord]:
        before = opened.ended
        games = opened.settle()
        self._count_ended(opened.ended - before)
        if opened.complete:
            self._close(opened.pairing)
        elif opened.struck_out:
            executor.cancel(opened.pairing.id)
            self._changed.add(opened.pairing.id)
            self._commit_now.set()
        return games

    def _begin_next_round(self) -> bool:
        for pairing, executor in self.next_round():
            self.add(pairing, executor)
        if self._open:
            self._planned = read_progress(self._writer).planned
        return bool(self._open)

    def _hand_out(self, opened: OpenPairing, executor: Executor) -> None:
        size = max(min(self._largest_block, ALL_BLOCKS // len(self._open)), SMALLEST_BLOCK)
        if first := self._observer.first_block:
            size = min(size, max(first, opened.assigned // 2))
        if places := opened.next_block(size):
            executor.assign(opened.pairing, places)

    def _close(self, pairing: Pairing) -> None:
        self._open.pop(pairing.id)[1].cancel(pairing.id)
        self._open_by_seed[pairing.seed_id] -= 1

    def _publish_seeds(self, seed_ids: Iterable[int]) -> None:
        """Publish those of these seeds that no open pairing is dealt from."""
        for seed_id in seed_ids:
            if not self._open_by_seed[seed_id]:
                del self._open_by_seed[seed_id]
                self._writer.publish_seed(seed_id)


def add_unfinished(
    writer: Writer,
    coordinator: Coordinator,
    executor_of: Callable[[Pairing], Executor],
    interrupted: Collection[int] = (),
) -> None:
    """Have the coordinator play the unfinished pairings, and then any rounds that follow.

    `interrupted` has the ids of the pairings that an earlier run may have begun.
    """
    done, stored = writer.contests_done(), writer.pairings()
    again = dealt_again(each for each in stored if each.id in interrupted)
    for pairing in *again, *(each for each in stored if each.id not in interrupted):
        if done.get(pairing.id, 0) < pairing.contests:
            coordinator.add(pairing, executor_of(pairing), done.get(pairing.id, 0))

    def next_round() -> list[tuple[Pairing, Executor]]:
        # One seed deals all rounds, so the hash that is printed at the start commits to them all.
        results = stored_results(writer)
        new = chosen_format(writer.conditions)(results)
        pairings = writer.schedule(new, results.pairings[-1].seed_id)
        return [(pairing, executor_of(pairing)) for pairing in pairings]

    if writer.conditions.has_rounds:
        coordinator.next_round = next_round
