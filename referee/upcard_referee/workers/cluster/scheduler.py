"""The connection to Dask's scheduler, and through it to the workers."""

from __future__ import annotations

import asyncio
import logging
import pickle
import pkgutil
import secrets
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from importlib import metadata
from typing import Any

from upcard_referee.errors import InputError, UpcardError
from upcard_referee.match.messages import Failed, Report
from upcard_referee.text import one_line
from upcard_referee.workers.cluster import tasks
from upcard_referee.workers.cluster.polls import Poll

CONNECT_SECONDS = 5
_INSTALL = "Install the same Upcard there, with its cluster extra, and start Dask from it."


class Scheduler:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._build = tasks.build()

    async def threads(self) -> dict[str, int]:
        """Return each worker's number of threads, by its address."""
        return dict(await self._client.nthreads())

    async def check_itself(self) -> None:
        """Check the scheduler's Upcard. It unpickles every task, so it needs ours too."""
        await self._check_upcard(self._client.run_on_scheduler)

    async def inspect(self, worker: str) -> tasks.Machine:
        """Describe a worker's machine. Raise InputError unless it has our build of Upcard."""
        ask = partial(self._ask, worker)
        await self._check_upcard(ask)
        machine: tasks.Machine = await ask(tasks.machine)
        return machine

    async def poll(
        self, worker: str, agent: str, poll: Poll, *, first: bool = False
    ) -> list[Report]:
        """Return the agent's reports. Raise its error if it failed, or EOFError if it exited."""
        key = f"upcard-{secrets.token_hex(16)}"
        future = self._client.submit(
            tasks.poll, agent, pickle.dumps(poll), first, key=key, workers=[worker]
        )
        try:
            answer = await future
        finally:
            future.release()
        if not answer:
            raise EOFError("its referee stopped")
        reports: list[Report] = pickle.loads(answer)
        for report in reports:
            if isinstance(report, Failed):
                raise report.error
        return reports

    async def close_agent(self, worker: str, agent: str) -> bool:
        """Stop an agent, and return whether its bots are known to be gone."""
        with suppress(Exception):
            async with asyncio.timeout(tasks.CLOSING_SECONDS + 1):
                return bool(await self._ask(worker, tasks.close_agent, agent))
        return False

    async def _ask(self, worker: str, function: Callable[..., Any], *arguments: object) -> Any:
        return (await self._client.run(function, *arguments, workers=[worker]))[worker]

    async def _check_upcard(self, ask: Callable[..., Awaitable[Any]]) -> None:
        ours = metadata.version("upcard")
        try:
            theirs = await ask(metadata.version, "upcard")
            if theirs == ours:
                # Import our module through a standard function first. If Dask itself failed to
                # import one of our functions, it would hide the ImportError.
                await ask(pkgutil.resolve_name, f"{tasks.__name__}:__name__")
                theirs, ours = f"{theirs}, {await ask(tasks.build)}", f"{ours}, {self._build}"
        except ImportError:
            raise InputError(f"It does not have Upcard. {_INSTALL}") from None
        if theirs != ours:
            raise InputError(f"It has Upcard {theirs}, and this is {ours}. {_INSTALL}")


@asynccontextmanager
async def connect(address: str) -> AsyncIterator[Scheduler]:
    try:
        import distributed
    except ImportError:
        raise InputError(
            "--cluster needs Dask, which comes with the extra upcard[cluster]. "
            'In Upcard\'s folder, run: pip install ".[cluster]"'
        ) from None
    # Dask logs a traceback for each failure that we recover from, or report in our own words.
    for name in "distributed", "distributed.client", "tornado":
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    warnings.filterwarnings("ignore", module="distributed")
    make_client: Any = distributed.Client
    try:
        async with asyncio.timeout(4 * CONNECT_SECONDS):
            client = await make_client(
                address.strip(), asynchronous=True, set_as_default=False, timeout=CONNECT_SECONDS
            )
    except Exception as error:  # A bad address or TLS setting can raise almost any type.
        raise InputError(
            f"Cannot reach a Dask scheduler at {one_line(address)} ({cause(error)}). Give the "
            "address that `dask scheduler` printed, such as tcp://10.0.0.1:8786. "
            "For tls://, docs/cluster.md has the settings."
        ) from None
    try:
        scheduler = Scheduler(client)
        try:
            await scheduler.check_itself()
        except (InputError, OSError) as error:
            raise InputError(f"Cannot use the scheduler at {address}. {error}") from None
        yield scheduler
    finally:
        with suppress(Exception):
            await asyncio.wait_for(client.close(), CONNECT_SECONDS)


def cause(error: BaseException) -> str:
    """Describe an error in a few words, for use inside a longer message."""
    while error.__cause__ and not isinstance(error, UpcardError | TimeoutError):
        error = error.__cause__
    text = "no answer" if isinstance(error, TimeoutError) else str(error) or type(error).__name__
    return one_line(text.rpartition(">: ")[2].rstrip(".")[:300])
