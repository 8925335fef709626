"""The only writer of a running tournament: it hands out contests and stores the results.

After too many faults in a row, a bot forfeits the rest of the pairing. Faults are counted in
schedule order, so the results are the same on one table or on many, in one go or resumed.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from upcard import FaultKind
from upcard_referee.host.luck_meter import LuckMeter
from upcard_referee.match.messages import CannotStart, Failed, Finished, LinkNews, Printed, Report
from upcard_referee.records.game import Entry, FaultRecord, GameRecord
from upcard_referee.records.progress import Progress
from upcard_referee.records.recording import Series, walk_over
from upcard_referee.schedule.formats import next_pairings
from upcard_referee.schedule.pairing import Pairing, dealt_again
from upcard_referee.store.results import SPEED_KEY, read_progress, stored_results
from upcard_referee.store.writer import PendingContests, Writer
from upcard_referee.text import plural

COMMIT_SECONDS = 0.1
IDLE_SECONDS = 3600.0
BLOCK = 9600
"""The most contests of one pairing that are handed to one runner at a time."""
ALL_BLOCKS = 500_000
"""Blocks shrink when many pairings are open, so that together they have about this many."""
SMALLEST_BLOCK = 48
WALKOVERS_AT_ONCE = 120
"""This is a whole number of pairs at any table size. More at once would delay other games."""
STRIKE_KINDS = {FaultKind.CRASH, FaultKind.TIMEOUT, FaultKind.DISCONNECT, FaultKind.PROTOCOL}
"""The faults that cost the referee a wait or a restart. An error or an illegal move does not."""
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
    keeps_file = True
    """Clear it if the file will be deleted, so that no error offers to resume it."""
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


class OpenPairing:
    """A pairing that is being played: which contests to hand out, and which results to store."""

    def __init__(
        self, writer: Writer, pairing: Pairing, executor: Executor, visible: int, resumable: bool
    ) -> None:
        """The file shows the first `visible` contests already, and may have more pending."""
        self.pairing, self.executor, self._resumable = pairing, executor, resumable
        self.pending = PendingContests(writer, pairing, visible)
        self.assigned = visible
        """Every contest before this place has been handed out, or has ended."""
        self.struck_out: dict[int, FaultRecord] = {}
        """The bots that forfeit the rest of the pairing, with the fault that each is charged."""
        self._rules, self._limit = writer.conditions.rules, writer.conditions.strikes
        self._streaks: dict[int, int] = {}
        if visible:
            latest = pairing.game_span(max(0, visible - self._limit), visible, self._rules.best_of)
            self._count_strikes(writer.games(*latest))

    @property
    def ended(self) -> int:
        return self.pending.released + len(self.pending)

    @property
    def complete(self) -> bool:
        return self.pending.released >= self.pairing.contests

    def settle(self) -> list[GameRecord]:
        """Save the contests that must wait, and return the games that the caller must store."""
        first, games = self.pending.released, []
        if self.struck_out:
            for place in range(first, self.pairing.contests)[:WALKOVERS_AT_ONCE]:
                self.pending.add(place, [])
        for place, contest in enumerate(self.pending.release(), first):
            if self.struck_out:
                # Whether a later contest had been played by now depends on timing, so none counts.
                series = Series(self.pairing.contest(place), [])
                walk_over(series, self._rules, self.struck_out, ended_at=time.time())
                games += series.games
            else:
                self._count_strikes(contest)
                games += contest
        if self._resumable:
            self.pending.save()
        return games

    def hand_out(self, size: int) -> None:
        """Give the executor the next block, if one is due.

        A bot's process is restarted between the legs of a block, so blocks are few and large. The
        next one is due when half of the last has ended, so that the runner never waits for it.
        No more than two blocks are out at once, which bounds the contests that are pending.
        """
        pairing, start = self.pairing, max(self.assigned, self.pending.released)
        size += -size % pairing.legs
        if start - self.ended <= size // 2 and start - self.pending.released <= size:
            self.assigned = min(pairing.contests, start + size)
            if places := [at for at in range(start, self.assigned) if at not in self.pending]:
                self.executor.assign(pairing, places)

    def _count_strikes(self, games: Iterable[GameRecord]) -> None:
        """Count the next games of the schedule, which end with a contest's last game."""
        strikes: dict[int, FaultKind] = {}
        for game in games:
            faults = (fault for fault in game.faults if fault.kind in STRIKE_KINDS)
            strikes = {game.seats[fault.seat].bot: fault.kind for fault in faults}
            self._streaks = {bot: self._streaks.get(bot, 0) + 1 for bot in strikes}
        for bot, kind in strikes.items():
            if 0 < self._limit <= self._streaks[bot]:
                message = f"forfeited unplayed, after {plural(self._limit, 'fault')} in a row"
                self.struck_out[bot] = FaultRecord(0, kind, message)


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
        self._open: dict[int, OpenPairing] = {}
        self._changed: set[int] = set()
        """The ids of the pairings that the next commit must look at."""
        self._done = self._planned = self._unfinished = 0
        self._meter = SpeedMeter()
        self._speed: float | None = writer.meta(SPEED_KEY)
        self._luck: LuckMeter | None = None
        self._failure: BaseException | None = None
        self._commit_now = asyncio.Event()

    @property
    def pairings(self) -> list[Pairing]:
        """The pairings that are not complete yet."""
        return [each.pairing for each in self._open.values()]

    def add(
        self, pairing: Pairing, executor: Executor, done: int = 0, *, resumable: bool = True
    ) -> None:
        """Have the executor play the rest of a pairing, of which `done` contests are visible.

        Its pending contests are kept. If a restart would cut the pairing short instead of going on
        with it, pass `resumable=False`: its contests then count only once they are visible.
        """
        opened = OpenPairing(self._writer, pairing, executor, done, resumable)
        self._open[pairing.id] = opened
        self._unfinished += pairing.contests - opened.ended
        self._changed.add(pairing.id)
        self._commit_now.set()

    def cut_short(self, pairing_id: int) -> None:
        """End a pairing with the contests that are visible. Its other games are abandoned."""
        if opened := self._open.pop(pairing_id, None):
            self._unfinished -= opened.pairing.contests - opened.ended
            opened.executor.cancel(pairing_id)
            with self._writer.transaction():
                self._writer.end_pairing(pairing_id, opened.pending.released)
                self._publish_seeds([opened])

    def report(self, report: Report) -> None:
        """Executors send their reports here."""
        if isinstance(report, Finished):
            # After a failure nothing is stored, so no fault is announced either.
            opened = None if self._failure else self._open.get(report.pairing)
            if opened and not opened.struck_out and opened.pending.add(report.place, report.games):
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
        measured = observer.stored if observer.needs_luck else None
        self._luck = luck = LuckMeter(self._writer, measured)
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
            games = [game for each in changed for game in self._settle(each)]
            self._writer.add_games(games)
            new_round = list(self.next_round()) if changed and not self._open else []
            for pairing, executor in new_round:
                self.add(pairing, executor)
            self._publish_seeds(each for each in changed if each.complete)
            if speed != self._speed:
                self._writer.set_meta(SPEED_KEY, speed)
        self._speed = speed
        if new_round:
            self._planned = read_progress(self._writer).planned
        self._observer.progressed(Progress(self._done, self._planned, speed))
        if self._luck:
            self._luck.add(games)
        if games and not self._observer.needs_luck:
            self._observer.stored(games)
        if new_round:
            self._observer.round_began(self._writer.path)
        for opened in changed:
            if not (opened.complete or opened.struck_out or self._observer.has_seen_enough):
                size = max(min(self._largest_block, ALL_BLOCKS // len(self._open)), SMALLEST_BLOCK)
                if first := self._observer.first_block:
                    size = min(size, max(first, opened.assigned // 2))
                opened.hand_out(size)

    def _settle(self, opened: OpenPairing) -> list[GameRecord]:
        before = opened.ended
        games = opened.settle()
        self._count_ended(opened.ended - before)
        if opened.complete or opened.struck_out:
            opened.executor.cancel(opened.pairing.id)
        if opened.complete:
            del self._open[opened.pairing.id]
        elif opened.struck_out:
            self._changed.add(opened.pairing.id)
            self._commit_now.set()
        return games

    def _publish_seeds(self, closed: Iterable[OpenPairing]) -> None:
        """Publish the seeds of these pairings, unless an open pairing is dealt from one."""
        for seed_id in {each.pairing.seed_id for each in closed}:
            if all(each.pairing.seed_id != seed_id for each in self._open.values()):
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
        pairings = writer.schedule(next_pairings(results), results.pairings[-1].seed_id)
        return [(pairing, executor_of(pairing)) for pairing in pairings]

    if writer.conditions.has_rounds:
        coordinator.next_round = next_round
