"""Perform the core's commands about processes, and tell it when one has ended."""

from __future__ import annotations

import asyncio
import errno
import math
import secrets
import sys
import time
from collections.abc import AsyncIterator, Callable, Collection, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from upcard_referee import limits
from upcard_referee.bots.program import Program
from upcard_referee.errors import UpcardError, flag
from upcard_referee.host.bot_process import BotProcess, ForkServer
from upcard_referee.host.launcher import Launcher
from upcard_referee.host.machine import free_memory
from upcard_referee.host.metering import CpuUse
from upcard_referee.match.messages import Event, Exited, Kill, MemorySample, OutOfMemory

READINGS_A_SECOND = 8
"""How often memory is read, over all processes, while little changes. A reading takes 1 ms."""
SUDDEN_BYTES = 256 * limits.MIB
_OUR_ERRORS = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EAGAIN, errno.ENOSPC)


@dataclass
class _Child:
    program: Program
    token: str = field(default_factory=lambda: secrets.token_urlsafe(24))
    kill: asyncio.Future[Kill] = field(default_factory=asyncio.Future)
    process: BotProcess | None = None
    launched: float = field(default_factory=time.monotonic)
    next_reading: float = 0.0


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
        self._has_children = asyncio.Event()
        self._tokens: dict[str, int] = {}
        self._fork_server = ForkServer(launcher.python)

    @asynccontextmanager
    async def open(self, address: str, programs: Collection[Program]) -> AsyncIterator[None]:
        """`programs` are the bots that are known so far. An arena may know none yet."""
        self.address = address
        _allow_many_files()
        async with AsyncExitStack() as stack:
            if not self._launcher.sandbox and (not programs or any(map(_is_python, programs))):
                with suppress(OSError):  # If it cannot be launched, then a bot's start reports why.
                    await self._fork_server.open(stack)
            yield

    def launch(self, session: int, program: Program) -> None:
        child = self._children[session] = _Child(program)
        self._tokens[child.token] = session
        self._has_children.set()
        self._spawn(self._supervise(session, child))

    def session_of_token(self, token: str) -> int | None:
        """Return the session of a process that is starting. A token works only once."""
        session = self._tokens.pop(token, None)
        if session is not None and (process := self._process_of(session)):
            process.said_hello()
        return session

    def kill(self, command: Kill) -> None:
        if child := self._children.get(command.session):
            self._tokens.pop(child.token, None)
            child.kill.set_result(command)

    def pause(self, session: int) -> None:
        if process := self._process_of(session):
            process.pause()

    def resume(self, session: int) -> None:
        if process := self._process_of(session):
            process.resume()

    def output_of(self, session: int) -> bytes:
        process = self._process_of(session)
        return process.last_output if process else b""

    def cpu_use(self, session: int, *, total_only: bool) -> CpuUse:
        if not (process := self._process_of(session)):
            return CpuUse(0.0, {}, False)
        meter = process.meter
        return CpuUse(meter.cpu_time(), {}, False) if total_only else meter.cpu_use()

    async def watch_memory(self, share: float) -> None:
        """Tell the core what the bots hold, and what is left of this referee's `share` of memory.

        The kernel limits each process in a sandbox, and this limits a bot's processes together.
        A process is read often while it is new, and all are read once much memory has gone.
        """
        limit = self._launcher.sandbox.memory_bytes if self._launcher.sandbox else math.inf
        most_free = 0
        while await self._has_children.wait():
            held, now, free = {}, time.monotonic(), free_memory()
            has_fallen = free < most_free - SUDDEN_BYTES
            most_free = free if has_fallen else max(most_free, free)
            longest = max(0.5, len(self._children) / READINGS_A_SECOND)
            for session, child in list(self._children.items()):
                if child.process and (has_fallen or child.next_reading <= now):
                    child.next_reading = now + min((now - child.launched) / 4, longest)
                    held[session] = child.process.meter.memory_bytes(limit)
                    if held[session] > limit:
                        self._handle(OutOfMemory(session))
                    await asyncio.sleep(0)
            self._handle(MemorySample(share * free, held))
            await asyncio.sleep(0.1)

    def _process_of(self, session: int) -> BotProcess | None:
        child = self._children.get(session)
        return child.process if child else None

    async def _supervise(self, session: int, child: _Child) -> None:
        """Run one process from its launch until it and all of its children are gone."""
        ending, output = await self._start(child), ""
        if process := child.process:
            try:
                ending = await self._wait_for_end(child, process)
            finally:
                self._tokens.pop(child.token, None)
                await process.end()
            if process.exited.cancelled():
                return  # The run is stopping, and the core would blame the bot for its end.
            await process.wait_for_sandbox()
            output = self._launcher.with_own_paths(child.program, process.output)
        self._tokens.pop(child.token, None)
        del self._children[session]
        if not self._children:
            self._has_children.clear()
        self._handle(Exited(session, ending, output))

    async def _start(self, child: _Child) -> str | None:
        """Start the process, or else return why it could not be started."""
        if child.program.problem:
            return child.program.problem
        launch = self._launcher.launch(child.program, self.address, child.token)
        try:
            child.process = await self._fork_server.start(launch) or await BotProcess.start(launch)
        except OSError as error:
            if error.errno in _OUR_ERRORS:
                raise UpcardError(
                    f"This machine cannot start another process: {error.strerror}.",
                    hint=f"Set a limit, such as {flag('processes', 16)}.",
                ) from None
            return f"{launch.command[0]}: {error.strerror}"
        return None

    async def _wait_for_end(self, child: _Child, process: BotProcess) -> str | None:
        """Return how the process ended by itself, or None once it is time to kill it."""
        either: list[asyncio.Future[Any]] = [process.exited, child.kill]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not process.exited.done():
            command = child.kill.result()
            process.resume()
            if command.print_stack and not child.program.command:
                await process.print_stack()
            if command.after:
                await asyncio.wait([process.exited], timeout=command.after)
            if not (command.after and process.exited.done()):
                return None
        return None if process.exited.cancelled() else process.describe_exit()


def _is_python(program: Program) -> bool:
    return not (program.command or program.problem or program.entry.kind == "remote")


def _allow_many_files() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        most = 1 << 19 if sys.platform == "linux" else 10_240  # macOS refuses more
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, most)), hard))
