"""A second process that serves the site and answers queries, so that neither slows a game.

Calls go both ways. The arena calls the functions of `queries` and the methods of the `Site`, and
the site calls the methods of the arena's `Accounts`.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from itertools import count
from typing import Any, NamedTuple, TypeVar

from upcard_referee.arena.errors import for_entrant
from upcard_referee.arena.site import Site, SiteConfig
from upcard_referee.errors import UpcardError
from upcard_referee.host.child import Channel, Child

T = TypeVar("T")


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
