"""The connection to Dask's scheduler, and the functions that it has Dask's processes run.

Polls stay pickled on their way through Dask, so that it logs no seed.
"""

import asyncio
import hashlib
import logging
import os
import pickle
import pkgutil
import secrets
import socket
import sys
import threading
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import upcard
from upcard_referee.errors import InputError, UpcardError
from upcard_referee.host.child import Child
from upcard_referee.host.machine import usable_cores
from upcard_referee.match.messages import Failed
from upcard_referee.temporary import temporary_folder
from upcard_referee.text import one_line
from upcard_referee.workers.cluster.agent import main

CLOSING_SECONDS = 5
_agents: dict[str, Child] = {}


class Machine(NamedTuple):
    """Workers with equal machines compete for the same cores."""

    host: str
    pinned_to: tuple[int, ...]
    cores: int


def machine() -> Machine:
    pinned_to = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else ()
    return Machine(socket.gethostname(), tuple(pinned_to), usable_cores())


def build() -> str:
    """Return a hash of the code that plays games, since two checkouts may share a version."""
    digest = hashlib.sha256()
    for path in hashed_files():
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return f"build {digest.hexdigest()[:8]} on Python {sys.version_info[0]}.{sys.version_info[1]}"


def hashed_files() -> list[Path]:
    """Return the source files that `build` covers, in the same order on every system."""
    packages = Path(upcard.__file__).parent, Path(__file__).parents[2]
    files = (path for folder in packages for path in sorted(folder.rglob("*"), key=Path.as_posix))
    return [path for path in files if path.suffix in (".py", ".java")]


def open_agent(name: str) -> None:
    """Start an agent. It exits when its messages end, so it never outlives this worker."""
    with ExitStack() as stack:
        folder = stack.enter_context(temporary_folder())
        # The referees' and bots' temporary files are deleted with the agent's folder.
        environment = {"GRPC_VERBOSITY": "NONE", **os.environ, "TMPDIR": str(folder)}
        agent = _agents[name] = Child(main, folder, env=environment)
        kept_folder = stack.pop_all()

    def clean_up() -> None:
        agent.process.wait()
        agent.close()
        kept_folder.close()
        del _agents[name]

    threading.Thread(target=clean_up, daemon=True).start()


def pass_poll(name: str, message: bytes, first: bool) -> bytes:
    """Pass a poll to an agent and return its answer, which is empty if the agent has exited."""
    if first:
        open_agent(name)
    if not (agent := _agents.get(name)):
        return b""
    agent.send(message)
    return agent.receive() or b""


async def close_agent(name: str) -> bool:
    """Stop an agent. Return True if it exited cleanly, which means that its bots are gone."""
    if not (agent := _agents.get(name)):
        return False
    agent.process.terminate()
    for _ in range(CLOSING_SECONDS * 20):
        if name not in _agents:
            return agent.process.returncode == 0
        await asyncio.sleep(0.05)
    agent.process.kill()
    return False


_OUR_BUILD = build()
CONNECT_SECONDS = 5
_INSTALL = "Install the same Upcard there, with its cluster extra, and start Dask from it."


class Scheduler:
    def __init__(self, client: Any) -> None:
        self._client = client

    async def threads(self) -> dict[str, int]:
        """Return each worker's number of threads, by its address."""
        return dict(await self._client.nthreads())

    async def inspect(self, worker: str) -> Machine:
        """Describe a worker's machine. Raise InputError unless it has our build of Upcard."""
        ask = partial(self._ask, worker)
        await check_upcard(ask)
        found: Machine = await ask(machine)
        return found

    async def poll(self, worker: str, agent: str, message: object, first: bool = False) -> Any:
        """Return the agent's answer. Raise its error if it failed, or EOFError if it exited."""
        key = f"upcard-{secrets.token_hex(16)}"
        future = self._client.submit(
            pass_poll, agent, pickle.dumps(message), first, key=key, workers=[worker]
        )
        try:
            answer = await future
        finally:
            future.release()
        if not answer:
            raise EOFError("its referee stopped")
        reports = pickle.loads(answer)
        for report in reports:
            if isinstance(report, Failed):
                raise report.error
        return reports

    async def close_agent(self, worker: str, agent: str) -> bool:
        """Stop an agent, and return whether its bots are known to be gone."""
        with suppress(Exception):
            async with asyncio.timeout(CLOSING_SECONDS + 1):
                return bool(await self._ask(worker, close_agent, agent))
        return False

    async def _ask(self, worker: str, function: Callable[..., Any], *arguments: object) -> Any:
        return (await self._client.run(function, *arguments, workers=[worker]))[worker]


async def check_upcard(ask: Callable[..., Awaitable[Any]]) -> None:
    """Raise InputError unless the process in which `ask` calls functions has our build."""
    ours = metadata.version("upcard")
    try:
        theirs = await ask(metadata.version, "upcard")
        if theirs == ours:
            # Import our module through a standard function first. If Dask itself failed to
            # import one of our functions, it would hide the ImportError.
            await ask(pkgutil.resolve_name, f"{__name__}:__name__")
            theirs, ours = f"{theirs}, {await ask(build)}", f"{ours}, {_OUR_BUILD}"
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
        try:
            await check_upcard(client.run_on_scheduler)  # It unpickles every task.
        except (InputError, OSError) as error:
            raise InputError(f"Cannot use the scheduler at {address}. {error}") from None
        yield Scheduler(client)
    finally:
        with suppress(Exception):
            await asyncio.wait_for(client.close(), CONNECT_SECONDS)


def cause(error: BaseException) -> str:
    """Describe an error in a few words, for use inside a longer message."""
    while error.__cause__ and not isinstance(error, UpcardError | TimeoutError):
        error = error.__cause__
    text = "no answer" if isinstance(error, TimeoutError) else str(error) or type(error).__name__
    return one_line(text.rpartition(">: ")[2].rstrip(".")[:300])
