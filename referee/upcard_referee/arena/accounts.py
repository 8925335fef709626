"""What an entrant can do on the site. The site calls these methods with a token's hash.

A submission or a practice match may take longer than a browser or a proxy waits. So each runs as a
job in the background, and the page asks for its state.
"""

import asyncio
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from upcard.bots import HOUSE_BOTS
from upcard_referee.arena import practice, queries, upload
from upcard_referee.arena.deadline import iso_time
from upcard_referee.arena.errors import FAILED, ArenaError, NotFoundError, fault_detail
from upcard_referee.arena.folder import Folder, uploaded_program
from upcard_referee.arena.ladder import Ladder, describe
from upcard_referee.arena.query_process import QueryProcess
from upcard_referee.arena.quotas import RateLimit, UploadLimits
from upcard_referee.arena.site.account import Dropped, pack_bot
from upcard_referee.arena.submissions import Submissions, UploadChecker
from upcard_referee.bots.program import Program
from upcard_referee.records.game import Entry
from upcard_referee.store.entrants import Entrant

Job = dict[str, Any]
"""A job as the page gets it. Its `state` is running, failed, accepted, rejected or played."""
_UNPACKING_AT_ONCE = 2


class Accounts:
    """Use it inside `async with accounts.open()`."""

    def __init__(
        self,
        folder: Folder,
        ladder: Ladder,
        submissions: Submissions,
        checker: UploadChecker,
        query_process: QueryProcess,
        say: Callable[[str], object],
    ) -> None:
        self._folder = folder
        self._ladder = ladder
        self._submissions = submissions
        self._checker = checker
        self._query_process = query_process
        self._say = say
        self._jobs: dict[int, dict[str, Job]] = defaultdict(dict)
        """Each entrant's latest submission and practice match."""
        self._tasks: set[asyncio.Task[None]] = set()
        self._unpacking = asyncio.Semaphore(_UNPACKING_AT_ONCE)
        self._practising = asyncio.Semaphore(practice.AT_ONCE)
        self._practice_rate = RateLimit("practice matches")
        self._practice_files: dict[int, Path] = {}

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def state(self, token_hash: str) -> dict[str, Any]:
        entrant, ladder = self._folder.owner_of(token_hash), self._ladder
        current = ladder.current(entrant)
        return {
            **describe(self._folder, entrant, ladder.conditions),
            "members": [name for name, _ in entrant.members],
            "why_closed": self._folder.why_closed(entrant, time.time()),
            "games_left": ladder.games_left(current) if current else 0,
            "versions": _describe_versions(ladder.versions_of(entrant)),
            "opponents": {"house": list(HOUSE_BOTS), "entrants": sorted(self._uploaded_bots())},
            "jobs": self._jobs[entrant.id],
        }

    async def check_open(self, token_hash: str) -> None:
        self._submissions.check_open(self._folder.owner_of(token_hash), time.time())

    async def upload_limits(self, token_hash: str) -> UploadLimits:
        self._folder.owner_of(token_hash)
        return self._folder.upload_limits

    async def bot_id(self, token_hash: str, version: int) -> int:
        return self._version(self._folder.owner_of(token_hash), version).id

    async def practice_file(self, token_hash: str) -> Path:
        if path := self._practice_files.get(self._folder.owner_of(token_hash).id):
            return path
        raise NotFoundError("You have played no practice match since the arena started.")

    async def submit(self, token_hash: str, dropped: Dropped) -> None:
        entrant, folder = self._folder.owner_of(token_hash), self._take_over(dropped)
        job: Job = {"label": ", ".join(dropped.names), "remarks": []}
        work = self._submit(entrant, job, dropped.arrived_at, lambda: self._pack(folder, job))
        self._start(entrant, "submission", job, work, folder)

    async def restore(self, token_hash: str, version: int) -> None:
        """Submit an earlier version's code again, as a new version."""
        entrant = self._folder.owner_of(token_hash)
        if (bot := self._version(entrant, version)).kind == "remote":
            raise ArenaError("That version played from your own machine, so its code is not here.")
        code = self._folder.layout.code_of(bot)
        job: Job = {"label": f"The code of version {version}", "remarks": []}
        work = self._submit(entrant, job, time.time(), lambda: asyncio.to_thread(_files_in, code))
        self._start(entrant, "submission", job, work, None)

    async def practise(self, token_hash: str, dropped: Dropped | None, opponent: str) -> None:
        """`opponent` is "house:NAME" or "entrant:NAME". With no files, the bot in play plays."""
        entrant = self._folder.owner_of(token_hash)
        other, bot = self._opponent(opponent), self._ladder.current(entrant)
        if not dropped and (not bot or bot.kind == "remote"):
            raise ArenaError("You have no uploaded bot in play. Choose a file to practise with.")
        if self._jobs[entrant.id].get("practice", {}).get("state") == "running":
            raise ArenaError("Your last practice match is not over yet. Wait for it.")
        self._practice_rate.count(entrant.id)
        own = self._take_over(dropped) if dropped else bot
        assert own
        label = ", ".join(dropped.names) if dropped else f"Version {bot and bot.version}"
        job: Job = {"label": label, "opponent": other.entry.name, "remarks": []}
        work = self._practise(entrant, own, other, job)
        self._start(entrant, "practice", job, work, own if isinstance(own, Path) else None)

    def _start(
        self, entrant: Entrant, kind: str, job: Job, work: Awaitable[Job], folder: Path | None
    ) -> None:
        """Run a job in the background, and then delete its folder."""

        async def run() -> None:
            try:
                job.update(await work)
            except ArenaError as error:
                job.update(state="failed", reason=str(error))
            except Exception as error:
                self._say(f"{entrant.name}: a {kind} on the site failed: {error!r}")
                job.update(state="failed", reason=FAILED)
            finally:
                if folder:
                    await asyncio.to_thread(shutil.rmtree, folder, True)

        job.update(state="running")
        self._jobs[entrant.id][kind] = job
        task = asyncio.create_task(run())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _submit(
        self,
        entrant: Entrant,
        job: Job,
        arrived_at: float,
        files: Callable[[], Awaitable[dict[str, Path]]],
    ) -> Job:
        async def receive(unpacker: upload.Unpacker) -> float:
            await _copy(await files(), unpacker)
            return arrived_at

        result = await self._submissions.submit(
            entrant, receive, began_at=arrived_at, remarks=job["remarks"]
        )
        if isinstance(result, Entry):
            return {"state": "accepted", "version": result.version}
        if "ModuleNotFoundError" in result.message:
            python = self._ladder.launcher.python
            job["packages"] = (await self._query_process.ask(queries.environment, python))[
                "packages"
            ]
        return {"state": "rejected", "reason": result.message, "detail": fault_detail(result)}

    async def _practise(self, entrant: Entrant, own: Path | Entry, other: Program, job: Job) -> Job:
        ladder, layout = self._ladder, self._folder.layout
        async with self._practising, AsyncExitStack() as stack:
            if isinstance(own, Entry):
                program = ladder.program_of(own)
            else:
                code = await stack.enter_async_context(layout.scratch_folder())
                unpacker = upload.Unpacker(code, self._folder.upload_limits)
                await _copy(await self._pack(own, job), unpacker)
                program = uploaded_program(unpacker.entry(entrant.public_name), code)
                program = await self._checker.prepare(program, job["remarks"])
            played = await stack.enter_async_context(layout.scratch_folder()) / "played.db"
            await practice.play_practice(program, other, ladder.conditions, ladder.launcher, played)
            out = Path(tempfile.mkdtemp(dir=layout.scratch.absolute()), "Practice match.db")
            result = await asyncio.to_thread(practice.publish_practice, played, out)
        if older := self._practice_files.get(entrant.id):
            shutil.rmtree(older.parent, ignore_errors=True)
        self._practice_files[entrant.id] = out
        return {"state": "played", **result}

    async def _pack(self, folder: Path, job: Job) -> dict[str, Path]:
        async with self._unpacking:
            packed = await self._query_process.ask(pack_bot, folder, self._folder.upload_limits)
        job["remarks"] += packed.remarks
        return packed.files

    def _take_over(self, dropped: Dropped) -> Path:
        """Move the files out of the site's folder, which is deleted when the request ends."""
        return dropped.folder.rename(f"{dropped.folder}-job")

    def _version(self, entrant: Entrant, version: int) -> Entry:
        for bot in self._ladder.versions_of(entrant):
            if bot.version == version:
                return bot
        raise NotFoundError("You have no such version.")

    def _uploaded_bots(self) -> dict[str, Entry]:
        return {bot.name: bot for bot in self._ladder.in_play if bot.kind in ("file", "folder")}

    def _opponent(self, given: str) -> Program:
        kind, _, name = given.partition(":")
        if kind == "house" and name in HOUSE_BOTS:
            return Program(Entry(0, name, "house", name))
        if kind == "entrant" and (bot := self._uploaded_bots().get(name)):
            return self._ladder.program_of(bot)
        raise NotFoundError("That opponent has no uploaded bot in play. Choose another.")


def _describe_versions(bots: list[Entry]) -> list[dict[str, Any]]:
    """List the versions, newest first."""
    first_with_code = {bot.digest: bot.version for bot in reversed(bots)}
    return [
        {
            "version": bot.version,
            "current": bot.current,
            "kind": bot.kind,
            "file": bot.source,
            "submitted_at": iso_time(bot.entered_at),
            "same_as": first if (first := first_with_code[bot.digest]) < bot.version else None,
        }
        for bot in reversed(bots)
    ]


def _files_in(code: Path) -> dict[str, Path]:
    return {path.relative_to(code).as_posix(): path for path in code.rglob("*") if path.is_file()}


async def _copy(files: Mapping[str, Path], unpacker: upload.Unpacker) -> None:
    """Pass files through the same pieces as a gRPC upload, so that the same rules apply."""
    pieces = upload.pieces(files)
    while piece := await asyncio.to_thread(next, pieces, None):
        await asyncio.to_thread(unpacker.add, piece)
