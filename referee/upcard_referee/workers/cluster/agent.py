"""The agent process, which starts a worker's referees, and the polls that a run sends it."""

import asyncio
import os
import pickle
import shutil
import threading
import time
from collections import deque
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from upcard import FaultKind
from upcard_referee import limits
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
from upcard_referee.settings.conditions import Conditions
from upcard_referee.settings.run_options import ExecutionOptions
from upcard_referee.workers.jobs import Setup, workers

BATCH_BYTES = 4 * limits.MIB


class Chunk(NamedTuple):
    path: str
    """The file's path, under a folder that is named by the bot's id."""
    mode: int
    content: bytes = b""
    link: str = ""
    is_folder: bool = False
    """Only an empty folder needs a chunk of its own."""


def batches(programs: Iterable[Program]) -> Iterator[list[Chunk]]:
    batch: list[Chunk] = []
    size = 0
    for program in programs:
        for chunk in _chunks(program):
            batch.append(chunk)
            size += len(chunk.content) + len(chunk.path)
            if size >= BATCH_BYTES:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch


def unpack(chunk: Chunk, folder: Path) -> None:
    """Append a chunk to its file. The chunks of a file must arrive in order."""
    path = folder / chunk.path
    for parent in reversed(Path(chunk.path).parents[:-1]):
        (folder / parent).mkdir(exist_ok=True)
        (folder / parent).chmod(0o755)  # A sandbox may run as another user.
    if chunk.link:
        path.symlink_to(chunk.link)
        return
    if chunk.is_folder:
        path.mkdir()
    else:
        with path.open("ab") as file:
            file.write(chunk.content)
    path.chmod(chunk.mode)


def _chunks(program: Program) -> Iterator[Chunk]:
    if program.folder is None:
        return
    for parent, folders, files in os.walk(program.folder):
        for path in (Path(parent, name) for name in folders + files):
            name = f"{program.entry.id}/{path.relative_to(program.folder).as_posix()}"
            if path.is_symlink():
                yield Chunk(name, 0, link=str(path.readlink()))
            elif path.is_dir() and not any(path.iterdir()):
                yield Chunk(name, 0o755, is_folder=True)
            elif path.is_file():
                mode = path.stat().st_mode & 0o777
                with path.open("rb") as file:
                    yield Chunk(name, mode, file.read(BATCH_BYTES))
                    while content := file.read(BATCH_BYTES):
                        yield Chunk(name, mode, content)


SILENCE_SECONDS = 30.0
"""After this long without a message, each side assumes that the other has died."""
BOTS_AT_ONCE = 8
"""How many bots one runner plays at a time."""


class AgentSetup(NamedTuple):
    """An agent's first order."""

    conditions: Conditions
    programs: Sequence[Program]
    options: ExecutionOptions
    """Of these, an agent uses `python`, `install` and `bot_output`."""
    commands: dict[str, str]
    """The commands that must be on the PATH, each with the name of a bot that needs it."""
    cores: int


class Prepare(NamedTuple):
    """Check the bots, whose code has all been sent, and then start the runners.

    An install may take minutes, so the run repeats this order until the answer is `done`.
    """


class Preparation(NamedTuple):
    """An agent's answer to `Prepare`."""

    notices: list[str]
    done: bool


class Poll(NamedTuple):
    """Orders for an agent, which answers with a list of reports."""

    orders: Sequence[AgentSetup | Chunk | Prepare | Assigned | Cancelled | Finishing]
    seconds: float = 0.0
    """How long the agent collects reports before it answers."""


def runners_for(cores: int) -> int:
    """Return how many runners to start. Two slow bots keep two cores busy on one runner."""
    return max(1, cores // 2)


HOLD_BACK_SECONDS = 0.5
_CAUSED_BY_THE_BOT = (FaultKind.ERROR, FaultKind.ILLEGAL_MOVE)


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


def runner_setup(setup: AgentSetup, folder: Path) -> Setup:
    """Raise InputError if this machine lacks something that the tournament needs."""
    options = setup.options
    launcher = Launcher.prepare(
        setup.conditions,
        options.python,
        [folder.parents[1]],
        install=options.install,
        output=options.bot_output,
    )
    launcher = replace(launcher, on_worker=True)
    path = os.pathsep.join([str(launcher.python.parent), *os.get_exec_path()])
    for command, bot in setup.commands.items():
        if not shutil.which(command, path=path):
            raise InputError(f"{bot} needs {command}, which is not on the PATH. Install it there.")
    programs = [
        replace(program, folder=folder / str(program.entry.id), environment=None)
        if program.folder
        else program
        for program in setup.programs
    ]
    cores = setup.cores // runners_for(setup.cores)
    processes = BOTS_AT_ONCE * setup.conditions.rules.players
    return Setup(
        setup.conditions, launcher, programs, cores, processes, setup.cores / usable_cores()
    )


class _Preparing:
    """Runs `prepare_programs` on a thread, so that the agent can answer polls meanwhile."""

    def __init__(self, setup: Setup) -> None:
        self.notices: list[str] = []
        self.result: Future[Setup] = Future()
        # Unlike asyncio's threads, a daemon does not keep the agent alive when the run stops.
        threading.Thread(target=self._run, args=[setup], daemon=True).start()

    def _run(self, setup: Setup) -> None:
        try:
            programs = prepare_programs(
                setup.programs, setup.launcher, setup.conditions, self.notices.append
            )
            self.result.set_result(setup._replace(programs=programs))
        except Exception as error:
            self.result.set_exception(error)


async def _next_poll(messages: AsyncIterator[bytes]) -> Poll:
    """Raise EOFError if the Dask worker has died, or if the run has stopped polling."""
    with suppress(TimeoutError, StopAsyncIteration):
        poll: Poll = pickle.loads(await asyncio.wait_for(anext(messages), SILENCE_SECONDS))
        return poll
    raise EOFError


async def _serve(folder: Path, parent: Channel) -> None:
    messages = aiter(parent)
    outbox, preparing = Outbox(), None
    async with AsyncExitStack() as stack:
        while True:
            poll = await _next_poll(messages)
            answers: list[Preparation] = []
            for order in poll.orders:
                if isinstance(order, AgentSetup):
                    count, setup = runners_for(order.cores), runner_setup(order, folder)
                elif isinstance(order, Prepare):
                    preparing = preparing or _Preparing(setup)
                    done = bool(wait([preparing.result], timeout=1).done)  # No game runs yet.
                    if done:
                        started = workers(count, preparing.result.result(), outbox.add)
                        runners = await stack.enter_async_context(started)
                    answers.append(Preparation([*preparing.notices], done))
                elif isinstance(order, Chunk):
                    unpack(order, folder)
                elif isinstance(order, Assigned):
                    runners.assign(order.pairing, order.places)
                elif isinstance(order, Cancelled):
                    runners.cancel(order.pairing)
                else:
                    return
            await asyncio.sleep(poll.seconds)
            parent.send(pickle.dumps([*answers, *outbox.take()]))


def main(parent: Channel, folder: Path) -> None:
    try:
        run_referee(lambda: _serve(folder, parent))
    except (EOFError, KeyboardInterrupt):
        pass
    except (UpcardError, OSError) as error:
        parent.send(pickle.dumps([Failed(error)]))
    finally:
        shutil.rmtree(folder.parent, ignore_errors=True)  # Its Dask worker may have been killed.
