"""The agent process. It answers the run's polls, and starts the referees."""

import asyncio
import os
import pickle
import shutil
import threading
import time
from collections import deque
from collections.abc import AsyncIterator
from concurrent.futures import Future, wait
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path

from upcard import FaultKind
from upcard_referee.errors import InputError, UpcardError
from upcard_referee.host.child import Channel
from upcard_referee.host.event_loop import run_referee
from upcard_referee.host.launcher import Launcher
from upcard_referee.host.machine import usable_cores
from upcard_referee.host.preparation import prepare_programs
from upcard_referee.match.messages import CannotStart, Failed, Finished, Report
from upcard_referee.workers.cluster import polls
from upcard_referee.workers.cluster.polls import (
    AgentSetup,
    Chunk,
    Poll,
    Preparation,
    Prepare,
    unpack,
)
from upcard_referee.workers.jobs import Assign, Cancel, Setup, workers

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
    cores = setup.cores // polls.runners_for(setup.cores)
    processes = polls.BOTS_AT_ONCE * setup.conditions.rules.players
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
        poll: Poll = pickle.loads(await asyncio.wait_for(anext(messages), polls.SILENCE_SECONDS))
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
                    count, setup = polls.runners_for(order.cores), runner_setup(order, folder)
                elif isinstance(order, Prepare):
                    preparing = preparing or _Preparing(setup)
                    done = bool(wait([preparing.result], timeout=1).done)  # No game runs yet.
                    if done:
                        started = workers(count, preparing.result.result(), outbox.add)
                        runners = await stack.enter_async_context(started)
                    answers.append(Preparation([*preparing.notices], done))
                elif isinstance(order, Chunk):
                    unpack(order, folder)
                elif isinstance(order, Assign):
                    runners.assign(*order)
                elif isinstance(order, Cancel):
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
