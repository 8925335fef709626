"""The agent process, which starts a worker's referees, and the messages that a run sends it.

The agent answers each message with a list. It first gets the bots' code, as the pieces of a tar
file. Then it gets its `AgentSetup`, which the run repeats until the `Preparation` is done, since an
install may take minutes. Every later message is a `Poll`.
"""

import asyncio
import os
import pickle
import shutil
import tarfile
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from upcard import FaultKind
from upcard_referee.bots.program import Program
from upcard_referee.errors import InputError, UpcardError
from upcard_referee.host.child import Channel
from upcard_referee.host.event_loop import run_referee
from upcard_referee.host.launcher import Launcher
from upcard_referee.host.machine import usable_cores
from upcard_referee.host.preparation import prepare_programs
from upcard_referee.match.messages import (
    Assigned,
    Cancelled,
    CannotStart,
    Failed,
    Finished,
    Finishing,
    Report,
)
from upcard_referee.referee import Referee
from upcard_referee.settings.conditions import Conditions
from upcard_referee.settings.run_options import ExecutionOptions
from upcard_referee.workers.jobs import MakeReferee, workers

SILENCE_SECONDS = 30.0
"""After this long without a message, each side assumes that the other has died."""
BOTS_AT_ONCE = 8
"""How many bots one runner plays at a time."""
HOLD_BACK_SECONDS = 0.5
_CAUSED_BY_THE_BOT = (FaultKind.ERROR, FaultKind.ILLEGAL_MOVE)


class AgentSetup(NamedTuple):
    conditions: Conditions
    programs: Sequence[Program]
    options: ExecutionOptions
    """Of these, an agent uses `python`, `install` and `bot_output`."""
    commands: dict[str, str]
    """The commands that must be on the PATH, each with the name of a bot that needs it."""
    cores: int


class Preparation(NamedTuple):
    """An agent's answer to its setup."""

    notices: list[str]
    done: bool


class Poll(NamedTuple):
    """Orders for an agent, which answers with a list of reports."""

    orders: Sequence[Assigned | Cancelled | Finishing]
    seconds: float = 0.0
    """How long the agent collects reports before it answers."""


def runners_for(cores: int) -> int:
    """Return how many runners to start. Two slow bots keep two cores busy on one runner."""
    return max(1, cores // 2)


class Outbox:
    """The reports that wait for the next poll.

    A machine that shuts down may kill a bot just before it kills the agent. So a fault that the
    machine could have caused is held back, and is reported only if the agent is still alive then.
    """

    def __init__(self) -> None:
        self._ready: list[Report] = []
        self._held_back: deque[tuple[float, Report]] = deque()

    def add(self, report: Report) -> None:
        games = report.games if isinstance(report, Finished) else []
        kinds = [fault.kind for game in games for fault in game.faults]
        if isinstance(report, CannotStart) or any(kind not in _CAUSED_BY_THE_BOT for kind in kinds):
            self._held_back.append((time.monotonic() + HOLD_BACK_SECONDS, report))
        else:
            self._ready.append(report)

    def take(self) -> list[Report]:
        ready, self._ready = self._ready, []
        while self._held_back and self._held_back[0][0] <= time.monotonic():
            ready.append(self._held_back.popleft()[1])
        return ready


def pack(programs: Iterable[Program], path: Path) -> None:
    """Write a tar file with each bot's code in a folder that is named by its id."""

    def portable(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        if member.isdir():
            member.mode = 0o755  # A sandbox may run as another user.
        return member

    with tarfile.open(path, "w") as archive:
        for program in programs:
            if program.folder:
                archive.add(program.folder, str(program.entry.id), filter=portable)


def unpack(path: Path) -> None:
    """Put a tar file's contents in its place. They are trusted, like all that Dask brings."""
    with tarfile.open(path) as archive:
        archive.extraction_filter = lambda member, _: member
        archive.extractall(path.parent)
    path.unlink()


def prepare_runner(setup: AgentSetup, folder: Path, say: Callable[[str], None]) -> MakeReferee:
    """Raise InputError if this machine lacks something that the tournament needs."""
    conditions, programs, options, commands, cores = setup
    hidden, output = [folder.parents[1]], options.bot_output
    launcher = Launcher.prepare(
        conditions, options.python, hidden, install=options.install, output=output
    )
    launcher = replace(launcher, on_worker=True)
    path = os.pathsep.join([str(launcher.python.parent), *os.get_exec_path()])
    for command, bot in commands.items():
        if not shutil.which(command, path=path):
            raise InputError(f"{bot} needs {command}, which is not on the PATH. Install it there.")
    programs = [
        replace(each, folder=folder / str(each.entry.id), environment=None) if each.folder else each
        for each in programs
    ]
    return partial(
        Referee,
        conditions,
        launcher,
        programs=prepare_programs(programs, launcher, conditions, say),
        cores=cores // runners_for(cores),
        processes=BOTS_AT_ONCE * conditions.rules.players,
        memory_share=cores / usable_cores() / runners_for(cores),
    )


async def _serve(folder: Path, parent: Channel) -> None:
    messages, outbox, notices = aiter(parent), Outbox(), list[str]()

    async def receive() -> Any:
        return pickle.loads(await asyncio.wait_for(anext(messages), SILENCE_SECONDS))

    with (folder / "bots.tar").open("wb") as archive:
        while isinstance(message := await receive(), bytes):
            archive.write(message)
            parent.send(pickle.dumps([]))
    unpack(folder / "bots.tar")
    setup: AgentSetup = message
    # asyncio would wait for a thread of its own, and so keep the agent alive when the run stops.
    preparing = ThreadPoolExecutor(1).submit(prepare_runner, setup, folder, notices.append)
    while not wait([preparing], timeout=1).done:  # No game runs yet.
        parent.send(pickle.dumps([Preparation([*notices], done=False)]))
        await receive()
    async with workers(runners_for(setup.cores), preparing.result(), outbox.add) as runners:
        parent.send(pickle.dumps([Preparation(notices, done=True)]))
        while True:
            orders, seconds = await receive()
            for order in orders:
                if isinstance(order, Finishing):
                    return
                if isinstance(order, Assigned):
                    runners.assign(order.pairing, order.places)
                else:
                    runners.cancel(order.pairing)
            await asyncio.sleep(seconds)
            parent.send(pickle.dumps(outbox.take()))


def main(parent: Channel, folder: Path) -> None:
    try:
        run_referee(lambda: _serve(folder, parent))
    except (StopAsyncIteration, TimeoutError, KeyboardInterrupt):
        pass  # The Dask worker has died, or the run has stopped.
    except (UpcardError, OSError) as error:
        parent.send(pickle.dumps([Failed(error)]))
    finally:
        shutil.rmtree(folder.parent, ignore_errors=True)  # Its Dask worker may have been killed.
