"""The code that runs inside Dask's processes. Polls stay pickled here, so Dask logs no seed."""

import asyncio
import hashlib
import os
import socket
import sys
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import upcard
from upcard_referee.host.child import Child
from upcard_referee.host.machine import usable_cores
from upcard_referee.temporary import temporary_folder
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


def poll(name: str, message: bytes, first: bool) -> bytes:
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
