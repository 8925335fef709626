"""Perform the core's commands about processes, and tell it when one has ended."""

from __future__ import annotations

import asyncio
import errno
import secrets
import sys
from collections.abc import AsyncIterator, Callable, Collection, Coroutine
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from upcard_referee import limits
from upcard_referee.bots.program import Program
from upcard_referee.errors import UpcardError
from upcard_referee.host.bot_process import BotProcess
from upcard_referee.host.forking import ForkServer
from upcard_referee.host.launcher import Launcher
from upcard_referee.host.metering import (
    CpuMeter,
    CpuUse,
    family,
    first_in_innermost_namespace,
    memory_bytes,
    start_time_of,
)
from upcard_referee.match.messages import Event, Exited, Kill, MemoryToSpare, OutOfMemory
from upcard_referee.settings import defaults

PROCESS_LIMIT_STEP = 16
_OUR_ERRORS = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EAGAIN, errno.ENOSPC)


@dataclass
class _Child:
    program: Program
    token: str = field(default_factory=lambda: secrets.token_urlsafe(24))
    kill: asyncio.Future[Kill] = field(default_factory=asyncio.Future)
    process: BotProcess | None = None
    measured: int = 0
    """The id of the process whose CPU time and memory are read, with its descendants'."""
    meter: CpuMeter | None = None
    has_connected: bool = False
    sandbox_processes: dict[int, int | None] = field(default_factory=dict)
    """The id and start time of each process that was in its sandbox at its Hello.

    One of them is the first of the sandbox's PID namespace, which Linux lets end only after all
    the others. The start time tells a process from a later one that is given the same id.
    """


class Supervisor:
    def __init__(
        self,
        launcher: Launcher,
        handle: Callable[[Event], None],
        spawn: Callable[[Coroutine[Any, Any, None]], None],
    ) -> None:
        self.address = ""
        """The address that launched bots dial."""
        self._launcher = launcher
        self._handle = handle
        self._spawn = spawn
        self._children: dict[int, _Child] = {}
        self._tokens: dict[str, int] = {}
        self._fork_server = ForkServer(launcher.python)

    @asynccontextmanager
    async def open(self, address: str, programs: Collection[Program]) -> AsyncIterator[None]:
        """`programs` are the bots that are known so far. An arena may know none yet."""
        self.address = address
        _allow_many_files()
        try:
            if not self._launcher.sandbox and (not programs or any(map(_is_python, programs))):
                await self._fork_server.get_ready()
            yield
        finally:
            self._fork_server.close()

    def launch(self, session: int, program: Program) -> None:
        child = self._children[session] = _Child(program)
        self._tokens[child.token] = session
        self._spawn(self._supervise(session, child))

    def session_of_token(self, token: str) -> int | None:
        """Return the session of a process that is starting. A token works only once."""
        session = self._tokens.pop(token, None)
        if session is not None:
            child = self._children[session]
            child.has_connected = True
            if self._launcher.sandbox and child.process:
                pids = family(child.process.pid)
                child.sandbox_processes = {pid: start_time_of(pid) for pid in pids}
                # The processes that built the sandbox only wait from now on, and need no reading.
                child.measured = first_in_innermost_namespace(pids) or child.measured
                child.meter = CpuMeter(child.measured)
        return session

    def kill(self, command: Kill) -> None:
        if child := self._children.get(command.session):
            self._tokens.pop(child.token, None)
            child.kill.set_result(command)

    def pause(self, session: int) -> None:
        if (child := self._children.get(session)) and child.process:
            child.process.pause()

    def resume(self, session: int) -> None:
        if (child := self._children.get(session)) and child.process:
            child.process.resume()

    def output_of(self, session: int) -> bytes:
        child = self._children.get(session)
        return child.process.last_output if child and child.process else b""

    def cpu_use(self, session: int) -> CpuUse:
        child = self._children.get(session)
        return child.meter.read() if child and child.meter else CpuUse(0.0, {}, False)

    async def watch_memory(self, limit: int) -> None:
        """The kernel limits each process. This limits a bot's processes together."""
        while True:
            await asyncio.sleep(0.5)
            for session, child in list(self._children.items()):
                if child.measured and memory_bytes(child.measured, limit) > limit:
                    self._handle(OutOfMemory(session))
                await asyncio.sleep(0.005)

    async def raise_process_limit(self) -> None:
        """Allow more processes, a few at a time, while over half of the memory is free.

        A wide field plays several times faster when all of its bots are alive at once.
        """
        limit = defaults.PROCESSES
        while limit < limits.BOTS:
            await asyncio.sleep(0.1)
            started = sum(child.has_connected for child in self._children.values())
            if started >= limit - 4 and _memory_is_plentiful():
                limit += PROCESS_LIMIT_STEP
                self._handle(MemoryToSpare(limit))

    async def _supervise(self, session: int, child: _Child) -> None:
        """Run one process from its launch until it and all of its children are gone."""
        ending, output = await self._start(child), ""
        if process := child.process:
            try:
                ending = await self._wait_for_end(child, process)
            finally:
                self._tokens.pop(child.token, None)
                await process.end()
            for pid, started in child.sandbox_processes.items():
                while started and start_time_of(pid) == started:
                    await asyncio.sleep(0.005)
            output = self._launcher.with_own_paths(child.program, process.output)
        self._tokens.pop(child.token, None)
        del self._children[session]
        self._handle(Exited(session, ending, output))

    async def _start(self, child: _Child) -> str | None:
        """Start the process, or else return why it could not be started."""
        if child.program.problem:
            return child.program.problem
        launch = self._launcher.launch(child.program, self.address, child.token)
        try:
            forked = None if self._launcher.sandbox else await self._fork_server.start(launch)
            child.process = forked or await BotProcess.start(launch)
        except OSError as error:
            if error.errno in _OUR_ERRORS:
                raise UpcardError(
                    f"This machine cannot start another process: {error.strerror}. "
                    "Lower --processes."
                ) from None
            return f"{launch.command[0]}: {error.strerror}"
        child.measured = child.process.pid
        child.meter = CpuMeter(child.measured)
        return None

    async def _wait_for_end(self, child: _Child, process: BotProcess) -> str | None:
        """Return how the process ended by itself, or None once it is time to kill it."""
        sandboxed = self._launcher.sandbox is not None
        either: list[asyncio.Future[Any]] = [process.exited, child.kill]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not process.exited.done():
            command = child.kill.result()
            process.resume()
            if command.print_stack and not child.program.command:
                await process.print_stack(sandboxed=sandboxed)
            if not (command.after and await process.wait(command.after)):
                return None
        return process.describe_exit(sandboxed=sandboxed)


def _is_python(program: Program) -> bool:
    return not (program.command or program.problem or program.entry.kind == "remote")


def _memory_is_plentiful() -> bool:
    import psutil

    memory = psutil.virtual_memory()
    free, total = memory.available, memory.total
    with suppress(OSError, ValueError), open("/sys/fs/cgroup/memory.max") as most:  # noqa: PTH123
        total = min(total, int(most.read()))  # A container may have less than its machine.
        with open("/sys/fs/cgroup/memory.current") as used:  # noqa: PTH123
            free = min(free, total - int(used.read()))
    return 2 * free > total


def _allow_many_files() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        most = 1 << 19 if sys.platform == "linux" else 10_240  # macOS refuses more
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, most)), hard))
