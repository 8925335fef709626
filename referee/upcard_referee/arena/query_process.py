"""A second process that serves the site and answers queries, so that neither slows a game.

Calls go both ways over one pair of pipes. The arena calls functions in the query process, and the
site calls the methods of an object in the arena, `Accounts`.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from itertools import count
from typing import Any, NamedTuple, TypeVar

from upcard_referee.arena.errors import ArenaError
from upcard_referee.arena.site.server import SiteConfig, open_site
from upcard_referee.errors import UpcardError
from upcard_referee.host.child import Channel, Child

T = TypeVar("T")
_THREADS = 4


class _Call(NamedTuple):
    id: int
    target: Any
    """A function, the name of a method of the arena's object, or None to open the site."""
    arguments: tuple[Any, ...]


class _Answer(NamedTuple):
    id: int
    result: Any = None
    error: UpcardError | None = None


class _Caller:
    """Sends calls, and matches the answers to them. Answers may arrive on any thread."""

    def __init__(self, send: Callable[[object], None]) -> None:
        self._send = send
        self._ids = count()
        self._pending: dict[int, Future[Any]] = {}

    def call(self, target: Any, *arguments: Any) -> asyncio.Future[Any]:
        id_ = next(self._ids)
        future = self._pending[id_] = Future()
        future.set_running_or_notify_cancel()  # The call goes on even if its caller is cancelled.
        self._send(_Call(id_, target, arguments))
        return asyncio.wrap_future(future)

    def resolve(self, answer: _Answer) -> None:
        future = self._pending.pop(answer.id)
        if answer.error:
            future.set_exception(answer.error)
        else:
            future.set_result(answer.result)

    def fail_all(self, error: UpcardError) -> None:
        for id_ in list(self._pending):
            self.resolve(_Answer(id_, error=error))


class QueryProcess:
    """Use it inside `async with query_process.open(...)`. If the process dies, another starts."""

    def __init__(self, site: SiteConfig, say: Callable[[str], object]) -> None:
        self.site = site
        """Once the site is open, this has the addresses that it is bound to."""
        self._say = say
        self._child: Child
        self._caller = _Caller(lambda message: self._child.send(message))
        self._answering: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def open(self, accounts: object) -> AsyncIterator[None]:
        self._child = Child(answer_queries)
        supervisor = asyncio.create_task(self._supervise(accounts))
        try:
            self.site = await self._caller.call(None, self.site)
            yield
        finally:
            supervisor.cancel()
            self._child.kill()
            await asyncio.wait([supervisor])

    def ask(self, job: Callable[..., T], *arguments: object) -> asyncio.Future[T]:
        """Call a module-level function in the other process."""
        return self._caller.call(job, *arguments)

    async def _supervise(self, accounts: object) -> None:
        """Handle the process's messages, and restart it whenever it dies."""
        while True:
            async for message in self._child:
                if isinstance(message, _Answer):
                    self._caller.resolve(message)
                else:
                    task = asyncio.create_task(self._answer(self._child, accounts, message))
                    self._answering.add(task)
                    task.add_done_callback(self._answering.discard)
            self._child.kill()
            await asyncio.sleep(1)
            with suppress(OSError):
                self._child = Child(answer_queries)
            self._caller.fail_all(UpcardError("the process that answers queries died"))
            reopened = self._caller.call(None, self.site)
            reopened.add_done_callback(lambda done: done.cancelled() or done.exception())

    async def _answer(self, child: Child, accounts: object, call: _Call) -> None:
        try:
            child.send(_Answer(call.id, await getattr(accounts, call.target)(*call.arguments)))
        except Exception as error:
            if not isinstance(error, ArenaError):
                self._say(f"A request to the site failed: {error!r}")
            child.send(_failure(call, error))


def answer_queries(parent: Channel) -> None:
    """The main function of the query process."""
    arena, threads = _Caller(parent.send), ThreadPoolExecutor(_THREADS)

    def answer(call: _Call) -> None:
        job = call.target or (lambda config: open_site(config, arena.call))
        try:
            parent.send(_Answer(call.id, job(*call.arguments)))
        except Exception as error:
            parent.send(_failure(call, error))

    for message in parent:
        if isinstance(message, _Answer):
            arena.resolve(message)
        else:
            threads.submit(answer, message)


def _failure(call: _Call, error: Exception) -> _Answer:
    """Only our own errors are sure to survive pickling."""
    return _Answer(
        call.id, None, error if isinstance(error, UpcardError) else UpcardError(repr(error))
    )
