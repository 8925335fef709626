"""A second process that serves the site and answers queries, so that neither slows a game.

Calls go both ways. The arena calls the methods of the `Site`, and the queries below, which read
many games or files. The site calls the methods of the arena's `Accounts`.
"""

import asyncio
import json
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, suppress
from functools import cache
from itertools import accumulate, count
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from upcard_referee.arena import upload
from upcard_referee.arena.errors import (
    BadRequestError,
    NotFoundError,
    fault_detail,
    faults_of,
    for_entrant,
)
from upcard_referee.arena.site import Site, SiteConfig
from upcard_referee.bots.archives import ArchiveLimits
from upcard_referee.bots.requirements import installed_in
from upcard_referee.errors import InputError, UpcardError
from upcard_referee.host.child import Channel, Child
from upcard_referee.records.as_json import game_json
from upcard_referee.records.game import Entry, GameRecord
from upcard_referee.records.privacy import Reader, visible_to
from upcard_referee.store import arenas
from upcard_referee.store.reader import Store, open_store
from upcard_referee.submissions.unpack import unpack_bot
from upcard_referee.text import one_line, some_of
from upcard_referee.web.listings import summarize

T = TypeVar("T")

DOWNLOAD_GAMES = 20_000
_SHOWN_GAMES = 10


class _Call(NamedTuple):
    id: int
    target: str | Callable[..., Any]
    """The name of a method of the other side's object, or a function to run in a thread there."""
    arguments: tuple[Any, ...]


class _Answer(NamedTuple):
    id: int
    result: Any = None
    error: UpcardError | None = None


class _Link:
    """One side's end of the calls."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._ids = count()
        self._pending: dict[int, asyncio.Future[_Answer]] = {}
        self._answering: set[asyncio.Task[None]] = set()
        self._ended = asyncio.Future[_Answer]()

    async def call(self, target: str | Callable[..., Any], *arguments: Any) -> Any:
        """The other side goes on with the call even if this one is cancelled."""
        id_ = next(self._ids)
        answered = self._pending[id_] = asyncio.Future()
        self._channel.send(_Call(id_, target, arguments))
        await asyncio.wait([answered, self._ended], return_when=asyncio.FIRST_COMPLETED)
        if not answered.done():
            raise UpcardError("The process that serves the site has died.")
        if error := answered.result().error:
            raise error
        return answered.result().result

    async def serve(self, own: object) -> None:
        """Handle messages until the other side has gone."""
        async for message in self._channel:
            if isinstance(message, _Answer):
                self._pending.pop(message.id).set_result(message)
            else:
                task = asyncio.create_task(self._answer(own, message))
                self._answering.add(task)
                task.add_done_callback(self._answering.discard)
        self._ended.cancel()

    async def _answer(self, own: object, call: _Call) -> None:
        try:
            if isinstance(call.target, str):
                result = await getattr(own, call.target)(*call.arguments)
            else:
                result = await asyncio.to_thread(call.target, *call.arguments)
            self._channel.send(_Answer(call.id, result))
        except UpcardError as error:
            self._channel.send(_Answer(call.id, None, error))
        except Exception as error:  # Only our own errors are sure to survive pickling.
            self._channel.send(_Answer(call.id, None, for_entrant(error)))


class QueryProcess:
    """Use it inside `async with query_process.open(...)`. If the process dies, another starts."""

    def __init__(self, site: SiteConfig) -> None:
        self.site = site
        """Once the site is open, this has the addresses that it is bound to."""

    @asynccontextmanager
    async def open(self, accounts: object) -> AsyncIterator[None]:
        self._start()
        supervisor = asyncio.create_task(self._supervise(accounts))
        try:
            self.site = await self._link.call("open", self.site)
            yield
        finally:
            supervisor.cancel()
            self._child.kill()
            await asyncio.wait([supervisor])

    async def ask(self, query: Callable[..., T], *arguments: object) -> T:
        """Call a module-level function in the other process."""
        result: T = await self._link.call(query, *arguments)
        return result

    async def forget_names(self) -> None:
        """Have the site drop what it has cached, after an entrant's public name has changed."""
        with suppress(UpcardError):  # A new process has nothing cached.
            await self._link.call("clear_cache")

    def _start(self) -> None:
        self._child = Child(answer_queries)
        self._link = _Link(self._child)

    async def _supervise(self, accounts: object) -> None:
        await self._link.serve(accounts)
        while True:
            self._child.kill()
            await asyncio.sleep(1)
            with suppress(OSError):
                self._start()
                reopening = self._link.call("open", self.site)
                await asyncio.gather(self._link.serve(accounts), reopening, return_exceptions=True)


def answer_queries(parent: Channel) -> None:
    """The main function of the query process."""

    async def main() -> None:
        link = _Link(parent)
        await link.serve(Site(link.call))

    # `asyncio.run` would wait for queries that are still running when the arena has gone.
    asyncio.new_event_loop().run_until_complete(main())


def summary(path: Path, rank_by: str) -> str:
    return json.dumps(summarize(path, private=False, rank_by=rank_by or None))


def game(path: Path, own_bots: list[int], game_id: int) -> str:
    with open_store(path) as store:
        record = visible_to(Reader(own_bots), _stored(store, game_id))
        return json.dumps(game_json(record, store.conditions.rules, store.bots()))


def download(path: Path, own_bots: list[int], game_id: int | None, out: Path) -> tuple[int, int]:
    """Write an entrant's games to a file. Return how many were written and left out."""
    with open_store(path) as store:
        if game_id is not None:
            pairing = _stored(store, game_id).pairing
            return arenas.copy_for_entrant(store, out, own_bots, [pairing]), 0
        games = arenas.games_by_pairing(store, own_bots)
        before = accumulate(games.values(), initial=0)
        chosen = [p for p, n in zip(games, before, strict=False) if n < DOWNLOAD_GAMES]
        left_out = sum(games.values()) - sum(games[pairing] for pairing in chosen)
        return arenas.copy_for_entrant(store, out, own_bots, chosen), left_out


def own_output(path: Path, bot: int) -> dict[str, Any]:
    """Return one bot's latest faults and notes, which only its owner may see."""
    with open_store(path) as store:
        bots, pairings = store.bots(), list(arenas.games_by_pairing(store, [bot]))

        def latest(table: Literal["faults", "notes"]) -> Iterator[tuple[GameRecord, Any]]:
            for id_ in arenas.latest_games_with(store, table, bot, pairings, _SHOWN_GAMES):
                record = visible_to(Reader([bot]), _stored(store, id_))
                opponents = [bots[seat.bot].name for seat in record.seats if seat.bot != bot]
                yield record, {"game": id_, "opponents": opponents}

        faults = [
            {**game, "kind": f.kind, "message": one_line(f.message), "detail": fault_detail(f)}
            for record, game in latest("faults")
            for f in faults_of(bot, [record])
        ]
        notes = [
            {**game, "notes": [note._asdict() for note in record.notes]}
            for record, game in latest("notes")
        ]
    return {"faults": faults, "notes": notes, "limit": _SHOWN_GAMES}


@cache
def environment(python: Path) -> dict[str, Any]:
    """Return the version of the bots' Python, and its packages."""
    installed = installed_in(python)
    packages = sorted(installed.packages, key=lambda package: package[0].lower())
    return {"python": installed.python, "packages": {name: v for name, v in packages if name}}


def unpack_dropped(dropped: Path, code: Path, limits: upload.UploadLimits) -> list[str]:
    """Put the bot among a browser's files into `code`, and return remarks for its author.

    It passes through the same steps and pieces as with `upcard submit`, so the same rules apply.
    """
    first, *others = dropped.iterdir()
    source = dropped if others else first
    with tempfile.TemporaryDirectory(dir=dropped.parent) as name:
        scratch, archive_limits = Path(name), ArchiveLimits(limits.unpacked, upload.FILES)
        try:
            found = unpack_bot(source, scratch / "bot", archive_limits)
            bot = Entry(0, "", "folder" if found.path.is_dir() else "file", str(found.path))
            files = upload.checked_files(bot, scratch, limits)
        except InputError as error:  # The message must not show where the arena keeps its files.
            text = str(error).replace(f"{dropped}/", "").replace(f"{scratch}/", "")
            raise BadRequestError(text.replace(str(dropped), "The upload")) from None
        roots = dropped.resolve(), scratch.resolve()
        if not all(any(map(path.resolve().is_relative_to, roots)) for path in files.values()):
            raise BadRequestError(
                "The bot names a file that is not in the upload. Send it as a zip."
            )
        unpacker = upload.Unpacker(code, limits)
        for piece in upload.pieces(files):
            unpacker.add(piece)
    is_obvious = found.path == source and not source.is_dir()
    remarks = [] if is_obvious else [found.remark or f"The bot is {found.main}."]
    if found.left_out:
        remarks.append(f"Left out: {some_of(found.left_out, 20)}.")
    return remarks


def _stored(store: Store, game_id: int) -> GameRecord:
    if game_id < 2**63 and (record := store.game(game_id)):  # SQLite has no larger numbers.
        return record
    raise NotFoundError(f"There is no game {game_id}, or its deal is not over yet.")
