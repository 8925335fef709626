"""Who is signed in on the site, and what an entrant can do there.

A submission or a practice match may take longer than a browser or a proxy waits. So each runs as a
job in the background, and the page asks for its state. A restart signs everyone out.
"""

import asyncio
import secrets
import shutil
import tempfile
import time
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from upcard import Outcome
from upcard.bots import HOUSE_BOTS
from upcard_referee.arena import queries
from upcard_referee.arena.deadline import iso_time
from upcard_referee.arena.errors import (
    ArenaError,
    NotFoundError,
    RevokedError,
    WrongTokenError,
    fault_detail,
    faults_of,
)
from upcard_referee.arena.folder import UPLOADED, uploaded_entry
from upcard_referee.arena.ladder import Ladder
from upcard_referee.arena.queries import QueryProcess
from upcard_referee.arena.service import describe
from upcard_referee.arena.site import Dropped
from upcard_referee.arena.submissions import Job, RateLimit, Submissions, new_job, recording_failure
from upcard_referee.arena.upload import UploadLimits
from upcard_referee.bots.program import Program
from upcard_referee.records.game import Entry
from upcard_referee.referee import Referee
from upcard_referee.store import arenas
from upcard_referee.store.arenas import Entrant
from upcard_referee.store.reader import open_store
from upcard_referee.store.writer import create_store, open_writer
from upcard_referee.tournament.coordinator import Coordinator, Observer

SESSION_SECONDS = 12 * 3600
SESSIONS_PER_ENTRANT = 10
_UNPACKING_AT_ONCE = 2
PRACTICE_GAMES = 24
"""A whole number of turns in each seat, at any size of table."""
PRACTICE_SECONDS = 45
"""The match ends this long after the bots' time to start, with the games that are finished."""
_PRACTICES_AT_ONCE = 2
_PRACTICE_TABLES = 4
_OWN_BOT = 1


class _Session(NamedTuple):
    entrant: Entrant
    """As they were when they signed in."""
    proof: str
    expires_at: float


class Accounts:
    """Use it inside `aclosing`."""

    def __init__(self, submissions: Submissions, query_process: QueryProcess) -> None:
        self._submissions = submissions
        self._ladder = submissions.ladder
        self._folder = self._ladder.folder
        self._query_process = query_process
        self._sessions: dict[str, _Session] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._unpacking = asyncio.Semaphore(_UNPACKING_AT_ONCE)
        self._practising = asyncio.Semaphore(_PRACTICES_AT_ONCE)
        self._practice_rate = RateLimit("practice matches")
        self._practices: dict[int, tuple[Job, Entry]] = {}
        """Each entrant's latest practice match, and its opponent."""
        self._practice_files: dict[int, Path] = {}

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def sign_in(self, token_hash: str) -> tuple[str, str]:
        """Return a new session's key and proof. The oldest of too many sessions ends."""
        entrant = self._folder.owner_of(token_hash)
        same = [key for key, each in self._sessions.items() if each.entrant.id == entrant.id]
        for key in same[: 1 - SESSIONS_PER_ENTRANT]:
            del self._sessions[key]
        key, proof = secrets.token_urlsafe(32), secrets.token_urlsafe(32)
        self._sessions[key] = _Session(entrant, proof, time.time() + SESSION_SECONDS)
        return key, proof

    async def sign_out(self, key: str) -> None:
        self._sessions.pop(key, None)

    async def in_session(self, key: str, proof: str, method: str, *arguments: object) -> Any:
        """Call one of the methods below for the session's entrant, if their token still works."""
        session = self._sessions.get(key)
        if not session or session.proof != proof or session.expires_at <= time.time():
            raise WrongTokenError("Your session has ended. Sign in again.")
        entrant = self._folder.entrants.with_id(session.entrant.id)
        if entrant.removed:
            raise RevokedError("The organizer has removed you from this arena.")
        if not entrant.token_hash:
            raise RevokedError("The organizer has revoked your token. Ask them for a new one.")
        if entrant.token_hash != session.entrant.token_hash:
            raise RevokedError("The organizer has replaced your token. Sign in with the new one.")
        return await getattr(self, method)(entrant, *arguments)

    async def state(self, entrant: Entrant) -> dict[str, Any]:
        ladder, jobs = self._ladder, {"submission": self._submissions.latest(entrant)}
        if entrant.id in self._practices:
            job, opponent = self._practices[entrant.id]
            # The name is looked up each time, since the opponent may have been given an alias.
            jobs["practice"] = job | {"opponent": ladder.bots.get(opponent.id, opponent).name}
        current, bots = ladder.current(entrant), ladder.versions_of(entrant)
        first_with_code = {bot.digest: bot.version for bot in reversed(bots)}
        return {
            **describe(ladder, entrant),
            "members": [name for name, _ in entrant.members],
            "why_closed": self._folder.why_closed(entrant, time.time()),
            "games_left": ladder.games_left(current) if current else 0,
            "versions": [
                {
                    "version": bot.version,
                    "current": bot.current,
                    "kind": bot.kind,
                    "label": ladder.label_of(bot),
                    "submitted_at": iso_time(bot.entered_at),
                    "first_with_code": first_with_code[bot.digest],
                }
                for bot in reversed(bots)
            ],
            "opponents": {"house": list(HOUSE_BOTS), "entrants": sorted(self._uploaded_bots())},
            "jobs": jobs,
        }

    async def packages(self, _: Entrant) -> dict[str, Any]:
        return await self._query_process.ask(queries.environment, self._ladder.launcher.python)

    async def may_upload(self, entrant: Entrant, to_submit: bool) -> tuple[int, UploadLimits]:
        if to_submit:
            self._submissions.check_open(entrant, time.time())
        return entrant.id, self._folder.upload_limits

    async def output(self, entrant: Entrant, version: int) -> dict[str, Any]:
        games, bot = self._folder.layout.games, self._version(entrant, version)
        return await self._query_process.ask(queries.own_output, games, bot.id)

    async def practice_file(self, entrant: Entrant) -> Path:
        if path := self._practice_files.get(entrant.id):
            return path
        raise NotFoundError("You have played no practice match since the arena started.")

    async def submit(self, entrant: Entrant, dropped: Dropped) -> dict[str, Any]:
        """Start the job and return the entrant's state, as the next two methods do."""
        job = self._submissions.begin(entrant, dropped.label, dropped.arrived_at)
        folder = _take_over(dropped)

        async def receive(code: Path) -> float:
            await self._unpack(folder, job, code)
            return dropped.arrived_at

        self._start(self._submissions.submit(entrant, job, receive), folder)
        return await self.state(entrant)

    async def restore(self, entrant: Entrant, version: int) -> dict[str, Any]:
        """Submit an earlier version's code again, as a new version."""
        bot, asked_at = self._version(entrant, version), time.time()
        if bot.kind == "remote":
            raise ArenaError("That version played from your own machine, so its code is not here.")

        async def receive(code: Path) -> float:
            if not (files := await asyncio.to_thread(self._folder.layout.intact_code, bot)):
                raise ArenaError("The arena's copy of that version is damaged. Upload it again.")
            code.rmdir()
            await asyncio.to_thread(files.copy_to, code)
            return asked_at

        job = self._submissions.begin(entrant, self._ladder.label_of(bot), asked_at)
        self._start(self._submissions.submit(entrant, job, receive))
        return await self.state(entrant)

    async def practise(
        self, entrant: Entrant, opponent: str, dropped: Dropped | None = None
    ) -> dict[str, Any]:
        """`opponent` is "house:NAME" or "entrant:NAME". With no files, the bot in play plays."""
        other, bot = self._opponent(opponent), self._ladder.current(entrant)
        if entrant.id in self._practices and self._practices[entrant.id][0]["state"] == "running":
            raise ArenaError("Your last practice match is not over yet. Wait for it.")
        self._practice_rate.count(entrant.id)
        if dropped:
            job, folder = new_job(dropped.label), _take_over(dropped)
            self._start(self._practise(entrant, job, folder, other), folder)
        elif bot and bot.kind in UPLOADED:
            job = new_job(f"Version {bot.version}")
            self._start(self._practise(entrant, job, bot, other))
        else:
            raise ArenaError("You have no uploaded bot in play. Choose a file to practise with.")
        self._practices[entrant.id] = job, other
        return await self.state(entrant)

    def _version(self, entrant: Entrant, version: int) -> Entry:
        for bot in self._ladder.versions_of(entrant):
            if bot.version == version:
                return bot
        raise NotFoundError("You have no such version.")

    def _start(self, work: Awaitable[object], folder: Path | None = None) -> None:
        """Do a job in the background, and then delete its folder. The job records any error."""

        async def run() -> None:
            with suppress(ArenaError):
                await work
            if folder:
                await asyncio.to_thread(shutil.rmtree, folder, True)

        task = asyncio.create_task(run())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _practise(self, entrant: Entrant, job: Job, own: Path | Entry, other: Entry) -> None:
        ladder, layout = self._ladder, self._folder.layout
        with recording_failure(job):
            async with self._practising, layout.scratch_folder() as code:
                if isinstance(own, Entry):
                    program = ladder.program_of(own)
                else:
                    await self._unpack(own, job, code)
                    bot = await asyncio.to_thread(uploaded_entry, code)
                    program = await self._submissions.checker.prepare(bot, code, job["remarks"])
                path, result = await _play_practice(ladder, program, ladder.program_of(other))
        if older := self._practice_files.get(entrant.id):
            shutil.rmtree(older.parent, ignore_errors=True)
        self._practice_files[entrant.id] = path
        job.update(result, state="played")

    async def _unpack(self, dropped: Path, job: Job, code: Path) -> None:
        async with self._unpacking:
            limits, ask = self._folder.upload_limits, self._query_process.ask
            job["remarks"] += await ask(queries.unpack_dropped, dropped, code, limits)

    def _uploaded_bots(self) -> dict[str, Entry]:
        return {bot.name: bot for bot in self._ladder.in_play if bot.kind in UPLOADED}

    def _opponent(self, given: str) -> Entry:
        kind, _, name = given.partition(":")
        if kind == "house" and name in HOUSE_BOTS:
            return Entry(0, name, "house", name)
        if kind == "entrant" and (bot := self._uploaded_bots().get(name)):
            return bot
        raise NotFoundError("That opponent has no uploaded bot in play. Choose another.")


def _take_over(dropped: Dropped) -> Path:
    """Move the files out of the site's folder, which is deleted when the request ends."""
    return dropped.folder.rename(f"{dropped.folder}-job")


async def _play_practice(
    ladder: Ladder, own: Program, opponent: Program
) -> tuple[Path, dict[str, Any]]:
    """Play under the arena's rules, clocks and sandbox. The opponent fills all the other seats.

    Return the file and the result. The file names no entrant, since one may get an alias later.
    """
    conditions = replace(
        ladder.conditions,
        games=PRACTICE_GAMES,
        deals="fresh",
        tables=_PRACTICE_TABLES,
        rank_by="wins",
    )
    name = opponent.entry.name if opponent.entry.kind == "house" else "Opponent"
    names = ["Your bot", name, f"{name} 2", f"{name} 3"][: conditions.rules.players]
    programs = [
        replace(each, entry=replace(each.entry, id=id_, name=names[id_ - 1]))
        for id_, each in enumerate([own] + [opponent] * (len(names) - 1), _OWN_BOT)
    ]
    bots, layout = [program.entry for program in programs], ladder.folder.layout
    async with layout.scratch_folder() as folder:
        path, seating = folder / "played.db", tuple(bot.id for bot in bots)
        create_store(path, conditions, bots, [seating], secrets.token_bytes(32))
        with open_writer(path) as writer:
            coordinator = Coordinator(writer, Observer())
            (pairing,) = writer.pairings()
            referee = Referee(conditions, ladder.launcher, coordinator.report, programs, cores=1)
            async with referee:
                coordinator.add(pairing, referee, resumable=False)
                with suppress(TimeoutError):
                    await asyncio.wait_for(
                        coordinator.run(), conditions.start_time + PRACTICE_SECONDS
                    )
                coordinator.cut_short(pairing.id)
        out = Path(tempfile.mkdtemp(dir=layout.scratch), "Practice match.db")
        return out, await asyncio.to_thread(_publish_practice, path, out)


def _publish_practice(played: Path, out: Path) -> dict[str, Any]:
    """Copy the match without the opponent's notes, output and tracebacks. Return its result."""
    with open_store(played) as store:
        arenas.copy_for_entrant(store, out, [_OWN_BOT], [each.id for each in store.pairings()])
        games = list(store.games())
    outcomes = [s.contest_outcome for game in games for s in game.seats if s.bot == _OWN_BOT]
    faults = faults_of(_OWN_BOT, games)
    return {
        "wins": outcomes.count(Outcome.WIN),
        "losses": outcomes.count(Outcome.LOSS),
        "draws": outcomes.count(Outcome.DRAW),
        "planned": PRACTICE_GAMES,
        "forfeits": len(faults),
        "opponent_forfeits": sum(len(game.faults) for game in games) - len(faults),
        "reason": faults[0].message if faults else None,
        "detail": fault_detail(faults[0]) if faults else None,
    }
