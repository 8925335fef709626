"""Put entrants' new versions into play. The gRPC service and the site both go through this."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from itertools import count

from upcard import FaultKind
from upcard_referee.arena.errors import ArenaError, SupersededError
from upcard_referee.arena.folder import Folder, uploaded_program
from upcard_referee.arena.ladder import Ladder
from upcard_referee.arena.quotas import RateLimit
from upcard_referee.arena.upload import Unpacker
from upcard_referee.bots.program import Program
from upcard_referee.host.dependencies import INSTALL_ADVICE
from upcard_referee.host.launcher import Launcher
from upcard_referee.host.machine import usable_cores
from upcard_referee.host.preparation import prepare_programs
from upcard_referee.match.messages import CannotStart, Failed, Finished, Report, Reporter
from upcard_referee.records.game import Entry, FaultRecord
from upcard_referee.referee import Referee
from upcard_referee.schedule.pairing import Pairing
from upcard_referee.settings.conditions import Conditions
from upcard_referee.store.entrants import Entrant

GAMES = 4
ENOUGH_SECONDS = 3.0
ENOUGH_ANSWERS = 4
"""A slow bot passes once it has played that long and answered this often. Whole games would
keep its author waiting for minutes."""
_NOT_INSTALLED = "This arena installs no packages. Ask the organizer for any that you need."


class _Check:
    def __init__(self) -> None:
        self.games = 0
        self.fault: FaultRecord | None = None


class UploadChecker:
    def __init__(
        self,
        conditions: Conditions,
        launcher: Launcher,
        report_failure: Reporter,
        on_backlog: Callable[[bool], object],
    ) -> None:
        """`on_backlog` is called with whether any upload is waiting for a free slot."""
        slots = max(8, 2 * usable_cores())
        conditions = replace(conditions, tables=GAMES)
        # With a core for each slot, a bot that hangs delays no other upload.
        self._referee = Referee(
            conditions, launcher, self._on_report, cores=slots, processes=2 * slots
        )
        self._conditions, self._launcher = conditions, launcher
        self._slots = asyncio.Semaphore(slots)
        self._report_failure = report_failure
        self._on_backlog = on_backlog
        self._free_slots = slots
        self._ids = count(1)
        self._running: dict[int, _Check] = {}
        """The checks in progress, by the bot's id, which is also the id of its pairing."""
        self._opponents = [next(self._ids) for _ in range(conditions.rules.players - 1)]
        for id_ in self._opponents:
            self._referee.enter(Program(Entry(id_, "simple", "house", "simple")))

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        async with self._referee:
            yield

    async def prepare(self, program: Program, remarks: list[str]) -> Program:
        """Get a program ready as `run` would, and add what its author should know to `remarks`."""

        def say(text: str) -> None:
            remarks.append(_NOT_INSTALLED if text == INSTALL_ADVICE else text)

        named = replace(program, entry=replace(program.entry, name="Your bot"))
        async with self._slot():
            (ready,) = await asyncio.to_thread(
                prepare_programs, [named], self._launcher, self._conditions, say
            )
        return replace(ready, entry=program.entry)

    async def fault_of(self, program: Program) -> FaultRecord | None:
        if program.problem:
            return FaultRecord(0, FaultKind.NO_START, f"could not start: {program.problem}")
        async with self._slot():
            bot, referee = next(self._ids), self._referee
            check = self._running[bot] = _Check()
            referee.enter(replace(program, entry=replace(program.entry, id=bot)))
            bots = bot, *self._opponents
            pairing = Pairing(bot, bots, False, GAMES, 1, 1, 0, secrets.token_bytes(32))
            referee.assign(pairing, range(GAMES))
            try:
                await self._wait_for_result(bot, check)
            finally:
                del self._running[bot]
                referee.cancel(bot)
                referee.withdraw(bot, "The upload check is over.")
        return check.fault

    @asynccontextmanager
    async def _slot(self) -> AsyncIterator[None]:
        self._free_slots -= 1
        self._on_backlog(self._free_slots < 0)
        try:
            async with self._slots:
                yield
        finally:
            self._free_slots += 1
            self._on_backlog(self._free_slots < 0)

    async def _wait_for_result(self, bot: int, check: _Check) -> None:
        clock = time.monotonic
        first_answer = None
        while check.fault is None and check.games < GAMES:
            await asyncio.sleep(0.02)
            answers = self._referee.answers(bot)
            if answers and first_answer is None:
                first_answer = clock()
            long_enough = first_answer is not None and clock() - first_answer > ENOUGH_SECONDS
            if long_enough and (check.games or answers >= ENOUGH_ANSWERS):
                return

    def _on_report(self, report: Report) -> None:
        if isinstance(report, Failed):
            self._report_failure(report)
        elif isinstance(report, CannotStart) and report.bot in self._running:
            self._running[report.bot].fault = report.fault
        elif isinstance(report, Finished) and (check := self._running.get(report.pairing)):
            check.games += 1
            for game in report.games:
                for fault in game.faults:
                    if game.seats[fault.seat].bot == report.pairing:
                        check.fault = check.fault or fault


class Submissions:
    def __init__(
        self, folder: Folder, ladder: Ladder, checker: UploadChecker, say: Callable[[str], object]
    ) -> None:
        self._folder = folder
        self._ladder = ladder
        self._checker = checker
        self._say = say
        self._rate = RateLimit("submissions")
        self._uploads: dict[int, asyncio.Timeout] = {}

    async def submit(
        self,
        entrant: Entrant,
        receive: Callable[[Unpacker], Awaitable[float]],
        *,
        began_at: float,
        remarks: list[str],
    ) -> Entry | FaultRecord:
        """Return the new version, or the fault with which it failed the upload check.

        `receive` writes the files, and returns the time when the last of them arrived. That is the
        time of submission, so waiting for the check cannot make an upload late. `remarks` gains
        what the entrant should know either way, such as which of their classes plays.
        """
        self.check_open(entrant, began_at)
        self._rate.count(entrant.id)
        async with self._sole_upload(entrant), self._folder.layout.scratch_folder() as code:
            upload = Unpacker(code, self._folder.upload_limits)
            arrived_at = await receive(upload)
            self.check_open(entrant, arrived_at)
            draft = replace(upload.entry(entrant.public_name), entered_at=arrived_at)
            program = await self._checker.prepare(uploaded_program(draft, code), remarks)
            if fault := await self._checker.fault_of(program):
                self._say(f"{entrant.name}: an upload was rejected, as it {fault.message}")
                return fault
            await asyncio.to_thread(upload.flush)
            # The organizer may have revoked the token or closed the arena during the check.
            entrant = self._folder.owner_of(entrant.token_hash)
            self.check_open(entrant, arrived_at)
            bot = self._ladder.add(entrant, draft, code, program.environment)
            self._say(f"{entrant.name}: version {bot.version} is in play.")
            return bot

    def enter_remote(self, entrant: Entrant, digest: str) -> tuple[Entry, bool]:
        """Return the entrant's remote version, and whether it is new."""
        bot = self._ladder.current(entrant)
        if bot and bot.kind == "remote" and bot.digest == digest:
            return bot, False
        self.check_open(entrant, time.time())
        self._rate.count(entrant.id)
        bot = self._ladder.add(entrant, Entry(0, "", "remote", digest=digest), None)
        self._say(f"{entrant.name}: version {bot.version} is in play, from their own machine.")
        return bot, True

    def check_open(self, entrant: Entrant, moment: float) -> None:
        """Raise ArenaError unless the entrant may enter a new version at that time."""
        if reason := self._folder.why_closed(entrant, moment):
            bot = self._ladder.current(entrant)
            stays = f" Your version {bot.version} stays in play, unchanged." if bot else ""
            raise ArenaError(reason + stays)
        self._ladder.check_room(entrant)

    @asynccontextmanager
    async def _sole_upload(self, entrant: Entrant) -> AsyncIterator[None]:
        """Cancel the entrant's older upload, which could otherwise finish last."""
        if (older := self._uploads.get(entrant.id)) and not older.expired():
            older.reschedule(0)
        try:
            async with asyncio.timeout(None) as own:
                self._uploads[entrant.id] = own
                yield
        except TimeoutError:
            raise SupersededError("A newer upload with your token took over.") from None
        finally:
            if self._uploads.get(entrant.id) is own:
                del self._uploads[entrant.id]
