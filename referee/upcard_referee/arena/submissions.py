"""Put entrants' new versions into play. The gRPC service and the site both go through this."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace

from upcard_referee.arena.errors import ArenaError, SupersededError
from upcard_referee.arena.folder import Folder, uploaded_program
from upcard_referee.arena.ladder import Ladder
from upcard_referee.arena.quotas import RateLimit
from upcard_referee.arena.upload import Unpacker
from upcard_referee.arena.upload_check import UploadChecker
from upcard_referee.records.game import Entry, FaultRecord
from upcard_referee.store.entrants import Entrant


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
