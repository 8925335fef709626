"""Take an entrant's new version, from the gRPC service or the site, and put it into play.

An upload is first tried in a few games. These checks have their own referee, so that they never
wait behind the round robin, and the round robin pauses while uploads queue for them.
"""

import asyncio
import math
import secrets
import shutil
import threading
import time
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from upcard import FaultKind
from upcard_referee.arena.errors import (
    ClosedError,
    OverLimitError,
    SupersededError,
    fault_detail,
    faults_of,
    for_entrant,
    log,
)
from upcard_referee.arena.folder import upload_files, uploaded_entry, uploaded_program
from upcard_referee.arena.ladder import Ladder, Upload
from upcard_referee.arena.upload import flush_to_disk
from upcard_referee.bots.program import Program
from upcard_referee.host.machine import usable_cores
from upcard_referee.host.preparation import prepare_programs
from upcard_referee.match.messages import CannotStart, Failed, Finished, LinkNews, Report
from upcard_referee.records.game import Entry, FaultRecord
from upcard_referee.referee import Referee
from upcard_referee.schedule.pairing import Pairing
from upcard_referee.store.arenas import Entrant
from upcard_referee.text import one_line

ATTEMPTS = 20
ATTEMPTS_MINUTES = 10
CHECK_GAMES = 4
ENOUGH_SECONDS = 3.0
ENOUGH_ANSWERS = 4
"""A slow bot passes once it has played that long and answered this often. Whole games would
keep its author waiting for minutes."""
_NOT_INSTALLED = "This arena installs no packages. Ask the organizer for any that you need."
_INTERRUPTED = "The upload or the arena stopped before the check was over. Send it again."

Job = dict[str, Any]
"""A submission or a practice match, as the page gets it.

Its `state` is running, failed, accepted, rejected or played. Its `remarks` are what the entrant
should know in any case, such as which of their classes plays.
"""
Receiver = Callable[[Path], Awaitable[float]]
"""Writes an upload's files into an empty folder, and returns the time when the last arrived."""


def new_job(label: str) -> Job:
    return {"state": "running", "label": one_line(label)[:200], "remarks": []}


@contextmanager
def recording_failure(job: Job) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        shown = for_entrant(error)
        job.update(state="failed", reason=str(shown), closed=isinstance(shown, ClosedError))
        raise shown from None


class RateLimit:
    """Counts what each entrant does over a sliding window."""

    def __init__(self, noun: str) -> None:
        self._noun = noun
        self._times: dict[int, deque[float]] = defaultdict(lambda: deque(maxlen=ATTEMPTS))

    def count(self, entrant: int) -> None:
        times, now = self._times[entrant], time.monotonic()
        if len(times) == ATTEMPTS and (wait := times[0] + 60 * ATTEMPTS_MINUTES - now) > 0:
            raise OverLimitError(
                f"The limit is {ATTEMPTS} {self._noun} in {ATTEMPTS_MINUTES} minutes. "
                f"Try again in {math.ceil(wait)} s; `upcard check` tests a bot on your own machine."
            )
        times.append(now)


class UploadChecker:
    """Use it inside `async with checker.referee`."""

    def __init__(self, ladder: Ladder) -> None:
        self._free_slots = slots = max(8, 2 * usable_cores())
        self._slots = asyncio.Semaphore(slots)
        self._ladder = ladder
        conditions = replace(ladder.conditions, tables=CHECK_GAMES)
        # With a core for each slot, a bot that hangs delays no other upload.
        self.referee = Referee(
            conditions, ladder.launcher, self._on_report, cores=slots, processes=2 * slots
        )
        self._ids = count(1)
        self._running: dict[int, asyncio.Queue[Report]] = {}
        """The reports for each check in progress, by the bot's id, which is also its pairing's."""
        self._opponents = [next(self._ids) for _ in range(conditions.rules.players - 1)]
        for id_ in self._opponents:
            self.referee.enter(Program(Entry(id_, "simple", "house", "simple")))

    async def prepare(self, bot: Entry, code: Path, remarks: list[str]) -> Program:
        """Get an upload ready as `run` would, and add what its author should know to `remarks`."""
        program, ladder = uploaded_program(replace(bot, name="Your bot"), code), self._ladder
        stop = threading.Event()
        prepare = partial(prepare_programs, install_advice=_NOT_INSTALLED, stop=stop)
        try:
            async with self._slot():
                (ready,) = await asyncio.to_thread(
                    prepare, [program], ladder.launcher, ladder.conditions, remarks.append
                )
        finally:
            stop.set()  # If the upload was cancelled, its notebook must not run on.
        return ready

    async def fault_of(self, program: Program, remarks: list[str]) -> FaultRecord | None:
        if program.problem:
            return FaultRecord(0, FaultKind.NO_START, f"could not start: {program.problem}")
        async with self._slot():
            bot, referee = next(self._ids), self.referee
            self._running[bot] = asyncio.Queue()
            referee.enter(replace(program, entry=replace(program.entry, id=bot)))
            bots, seed = (bot, *self._opponents), secrets.token_bytes(32)
            referee.assign(
                Pairing(bot, bots, False, CHECK_GAMES, 1, 1, 0, seed), range(CHECK_GAMES)
            )
            try:
                return await self._first_fault(bot, remarks)
            finally:
                del self._running[bot]
                referee.cancel(bot)
                referee.withdraw(bot, "The upload check is over.")

    @asynccontextmanager
    async def _slot(self) -> AsyncIterator[None]:
        self._free_slots -= 1
        self._ladder.referee.hold(self._free_slots < 0)
        try:
            async with self._slots:
                yield
        finally:
            self._free_slots += 1
            self._ladder.referee.hold(self._free_slots < 0)

    async def _first_fault(self, bot: int, remarks: list[str]) -> FaultRecord | None:
        games, enough_at = 0, math.inf
        while games < CHECK_GAMES:
            with suppress(TimeoutError):
                async with asyncio.timeout(0.2):
                    report = await self._running[bot].get()
                if isinstance(report, CannotStart):
                    return report.fault
                if isinstance(report, LinkNews):
                    remarks.append(f"Your bot {report.text}.")
                elif isinstance(report, Finished):
                    games += 1
                    if faults := faults_of(bot, report.games):
                        return faults[0]
            if answers := self.referee.answers(bot):
                enough_at = min(enough_at, time.monotonic() + ENOUGH_SECONDS)
            is_enough = time.monotonic() > enough_at and (games or answers >= ENOUGH_ANSWERS)
            if is_enough and self._running[bot].empty():
                break
        return None

    def _on_report(self, report: Report) -> None:
        if isinstance(report, Failed):
            self._ladder.coordinator.report(report)
            return
        bot = report.pairing if isinstance(report, Finished) else report.bot
        if bot in self._running:
            self._running[bot].put_nowait(report)


class _NewestOnly:
    """A stage of a submission, in which an entrant's newer upload cancels their older one."""

    def __init__(self) -> None:
        self._running: dict[int, asyncio.Timeout] = {}

    @asynccontextmanager
    async def of(self, entrant: Entrant) -> AsyncIterator[None]:
        if (older := self._running.get(entrant.id)) and not older.expired():
            older.reschedule(0)
        try:
            async with asyncio.timeout(None) as own:
                self._running[entrant.id] = own
                yield
        except TimeoutError:
            raise SupersededError("A newer upload with your token took over.") from None
        finally:
            if self._running.get(entrant.id) is own:
                del self._running[entrant.id]


class Submissions:
    def __init__(self, ladder: Ladder, checker: UploadChecker) -> None:
        self.ladder = ladder
        self.checker = checker
        self._folder = ladder.folder
        self._rate = RateLimit("submissions")
        self._jobs: dict[int, Job] = {}
        self._transfers, self._checks = _NewestOnly(), _NewestOnly()

    def latest(self, entrant: Entrant) -> Job | None:
        """Return the entrant's last submission since the start, or one that a stop cut short."""
        label, version = entrant.unchecked or ("", 0)
        if entrant.id not in self._jobs and version > len(self.ladder.versions_of(entrant)):
            return new_job(label) | {"state": "failed", "reason": _INTERRUPTED}
        return self._jobs.get(entrant.id)

    def begin(self, entrant: Entrant, label: str, began_at: float) -> Job:
        """Record that an upload is under way, on the disk too. Pass the job to `submit`."""
        self.check_open(entrant, began_at)
        self._rate.count(entrant.id)
        job, version = new_job(label), len(self.ladder.versions_of(entrant)) + 1
        self._folder.entrants.change(entrant.id, unchecked=(job["label"], version))
        self._jobs[entrant.id] = job
        return job

    async def submit(self, entrant: Entrant, job: Job, receive: Receiver) -> Entry | None:
        """Return the new version, or None if it fails the check. The job gets the result too.

        The deadline applies to the upload's arrival, so a queue for the check costs nothing. Only
        an upload that has arrived in time stops the check of an earlier one.
        """
        try:
            with recording_failure(job):
                async with self._folder.layout.scratch_folder() as code:
                    async with self._transfers.of(entrant):
                        arrived_at = await receive(code)
                    self.check_open(entrant, arrived_at)
                    async with self._checks.of(entrant):
                        return await self._check_and_add(entrant, job, code, arrived_at)
        finally:
            if job["state"] == "running":
                job.update(state="failed", reason=_INTERRUPTED)
            elif job["state"] != "accepted" and self._jobs[entrant.id] is job:
                self._folder.entrants.change(entrant.id, unchecked=None)

    def enter_remote(self, entrant: Entrant, digest: str) -> tuple[Entry, bool]:
        """Return the entrant's remote version, and whether it is new."""
        bot = self.ladder.current(entrant)
        if bot and bot.kind == "remote" and bot.digest == digest:
            return bot, False
        self.check_open(entrant, time.time())
        self._rate.count(entrant.id)
        bot = self.ladder.add(entrant, Entry(0, "", "remote", digest=digest))
        log(f"{entrant.name}: version {bot.version} is in play, from their own machine.")
        return bot, True

    def check_open(self, entrant: Entrant, moment: float) -> None:
        """Raise ArenaError unless the entrant may enter a new version at that time."""
        if reason := self._folder.why_closed(entrant, moment):
            bot = self.ladder.current(entrant)
            stays = f"Your version {bot.version} stays in play, unchanged." if bot else ""
            raise ClosedError(reason, hint=stays)
        self.ladder.check_room(entrant)

    async def _check_and_add(
        self, entrant: Entrant, job: Job, code: Path, arrived_at: float
    ) -> Entry | None:
        draft = replace(await asyncio.to_thread(uploaded_entry, code), entered_at=arrived_at)
        copy = await asyncio.to_thread(
            lambda: self._folder.layout.copy_for_play(upload_files(code))
        )
        async with AsyncExitStack() as unless_accepted:
            unless_accepted.push_async_callback(asyncio.to_thread, shutil.rmtree, copy, True)
            program = await self.checker.prepare(draft, copy, job["remarks"])
            if fault := await self.checker.fault_of(program, job["remarks"]):
                log(f"{entrant.name}: an upload was rejected, as it {fault.message}")
                job.update(state="rejected", reason=fault.message, detail=fault_detail(fault))
                return None
            await asyncio.to_thread(lambda: flush_to_disk(*code.rglob("*"), code))
            # The organizer may have revoked the token or closed the arena during the check.
            entrant = self._folder.owner_of(entrant.token_hash)
            self.check_open(entrant, arrived_at)
            bot = self.ladder.add(entrant, draft, Upload(job["label"], code, program))
            unless_accepted.pop_all()
        log(f"{entrant.name}: version {bot.version} is in play.")
        job.update(state="accepted", version=bot.version)
        return bot
