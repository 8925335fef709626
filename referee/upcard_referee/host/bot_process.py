"""One running bot process, the file that saves what it prints, and a quick way to start one."""

from __future__ import annotations

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import IO

from upcard.client.fork_server import ENDED, MESSAGE, READY
from upcard_referee import limits
from upcard_referee.errors import UpcardError
from upcard_referee.host.child import OWN_GROUP
from upcard_referee.host.event_loop import kill_descendants
from upcard_referee.host.launcher import Launch, own_environment
from upcard_referee.host.metering import family, state_of

_LIMIT_REACHED = b"\n[This file has reached its size limit. The rest of the output is not saved.]\n"


class OutputLog:
    """Appends one process's output to its bot's file. With no path, it saves nothing.

    All of a bot's processes share the file, so each writes whole lines and checks the file's size.
    A full disk ends the log and never the tournament.
    """

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._unfinished_line = b""

    def write(self, data: bytes) -> None:
        if self._path is None:
            return
        pending = self._unfinished_line + data
        end = pending.rfind(b"\n") + 1 if len(pending) < limits.OUTPUT_BYTES else len(pending)
        self._unfinished_line = pending[end:]
        self._append(pending[:end])

    def close(self) -> None:
        if self._unfinished_line:
            self._append(self._unfinished_line + b"\n")
        self._path = None

    def _append(self, data: bytes) -> None:
        if self._path is None or not data:
            return
        try:
            with self._path.open("ab") as file:
                room = limits.OUTPUT_FILE_BYTES - len(_LIMIT_REACHED) - file.tell()
                if room >= 0:
                    file.write(data if len(data) <= room else data[:room] + _LIMIT_REACHED)
        except OSError:
            self._path = None


class BotProcess(asyncio.SubprocessProtocol, asyncio.Protocol):
    """The process reads an empty stdin. Only the end of its output is kept in memory."""

    _transport: asyncio.BaseTransport
    pid: int

    def __init__(self, launch: Launch) -> None:
        self.exited: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        """Its result is the exit code."""
        self.last_output = b""
        self._drained = asyncio.get_running_loop().create_future()
        self._log = OutputLog(launch.output)
        self._paused: list[int] = []

    @staticmethod
    async def start(launch: Launch) -> BotProcess:
        """Raises OSError if the command cannot be run."""
        _, process = await asyncio.get_running_loop().subprocess_exec(
            lambda: BotProcess(launch),
            *launch.command,
            cwd=launch.folder,
            env=launch.environment,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
            **OWN_GROUP,
        )
        return process

    async def read_output_from(self, pipe: IO[bytes]) -> None:
        """Collect the output of a process that something else starts."""
        await asyncio.get_running_loop().connect_read_pipe(lambda: self, pipe)

    def set_exit_code(self, code: int) -> None:
        self._kill_group()
        self.exited.set_result(code)

    @property
    def output(self) -> str:
        return self.last_output.decode(errors="replace").strip()

    def describe_exit(self, *, sandboxed: bool) -> str:
        code = self.exited.result()
        # Bubblewrap reports a signal as a shell does, by adding 128.
        number = code - 128 if sandboxed and code > 128 else -code
        if number > 0:  # On Windows, 0 is the number of a signal too.
            with suppress(ValueError):
                return f"was killed by {signal.Signals(number).name}"
        return f"exited with code {code}"

    async def wait(self, seconds: float) -> bool:
        """Return True if the process exits by itself in that time."""
        await asyncio.wait([self.exited], timeout=seconds)
        return self.exited.done()

    def pause(self) -> None:
        """Suspend the process and its children, apart from any that it has suspended itself."""
        if sys.platform == "linux" and not self.exited.done():
            for pid in family(self.pid):
                if state_of(pid) != "T":
                    with suppress(OSError):
                        os.kill(pid, signal.SIGSTOP)
                        self._paused.append(pid)

    def resume(self) -> None:
        if sys.platform == "linux":
            while self._paused:
                with suppress(OSError):
                    os.kill(self._paused.pop(), signal.SIGCONT)

    async def print_stack(self, *, sandboxed: bool) -> None:
        """Ask the SDK to print where the bot is stuck."""
        if sys.platform == "win32":
            return
        pids = [pid for pid in family(self.pid) if _is_client(pid)] if sandboxed else [self.pid]
        before = self.last_output
        with suppress(OSError, IndexError):
            os.kill(pids[0], signal.SIGUSR1)
            for _ in range(25):
                await asyncio.sleep(0.02)
                output = self.last_output
                if output is not before and b"_run_module_as_main" in output[-200:]:
                    break

    async def end(self) -> None:
        """Kill the process and its children, and collect its last output."""
        try:
            self.kill()
            await self.wait(5)
            await asyncio.wait([self._drained], timeout=0.2)
        finally:
            self._transport.close()

    def kill(self) -> None:
        if not self.exited.done():
            if len(family(self.pid)) != 1:
                kill_descendants(self.pid)
            if sys.platform == "win32":
                assert isinstance(self._transport, asyncio.SubprocessTransport)
                self._transport.kill()
            else:
                with suppress(OSError):  # A forked process may not have its own group yet.
                    os.kill(self.pid, signal.SIGKILL)
            self._kill_group()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport
        if isinstance(transport, asyncio.SubprocessTransport):
            self.pid = transport.get_pid()

    def data_received(self, data: bytes) -> None:
        self._log.write(data)
        self.last_output = (self.last_output + data[-limits.OUTPUT_BYTES :])[-limits.OUTPUT_BYTES :]

    def connection_lost(self, exc: Exception | None) -> None:
        if not self._drained.done():
            self._log.close()
            self._drained.set_result(None)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.data_received(data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self.connection_lost(exc)

    def process_exited(self) -> None:
        assert isinstance(self._transport, asyncio.SubprocessTransport)
        self.set_exit_code(self._transport.get_returncode() or 0)

    def _kill_group(self) -> None:
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(self.pid, signal.SIGKILL)


def _is_client(pid: int) -> bool:
    with suppress(OSError), open(f"/proc/{pid}/cmdline", "rb") as file:  # noqa: PTH123
        return file.read().split(b"\0")[3:4] == [b"upcard.client"]
    return False


_CLIENT = ["-P", "-m", "upcard.client"]


class ForkServer:
    """Our end of `upcard.client.fork_server`, which starts unsandboxed Python bots on Linux."""

    def __init__(self, python: Path) -> None:
        self._python = str(python)
        self._server: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        """The server, and our end of the socket that controls it."""
        self._starting: deque[tuple[BotProcess, asyncio.Future[bool]]] = deque()
        """The processes that have been asked for. Each future says whether the server forked."""
        self._running: dict[int, BotProcess] = {}
        self._is_usable = sys.platform == "linux"
        self._has_answered = asyncio.Event()
        """Set once the server is ready, or has ended."""

    async def get_ready(self) -> None:
        """Launch the server and wait for its imports, so that they count on no bot's clock."""
        if self._is_usable:
            with suppress(OSError):  # If it cannot be launched, then `start` will report why.
                self._control()
                await self._has_answered.wait()

    async def start(self, launch: Launch) -> BotProcess | None:
        """Start the bot, or return None if it has to be launched in the ordinary way.

        Raises OSError if no process can be made.
        """
        if (arguments := self._arguments_of(launch)) is None:
            return None
        loop, control, process = asyncio.get_running_loop(), self._control(), BotProcess(launch)
        reading, writing = os.pipe()
        output, started = os.fdopen(reading, "rb", buffering=0), loop.create_future()
        try:
            with tempfile.TemporaryFile() as request:
                folder = str(launch.folder or ".")  # the server runs where the referee does
                request.write(json.dumps([arguments, folder, launch.environment]).encode())
                request.seek(0)
                if sys.platform == "linux":
                    # If the server has ended, then `_read_message` is about to find that out.
                    with suppress(ConnectionError):
                        socket.send_fds(control, [b"f"], [request.fileno(), writing])
            self._starting.append((process, started))
        finally:
            os.close(writing)
        await process.read_output_from(output)
        return process if await started else None

    def close(self) -> None:
        """End the server. Any children that it still has are killed with it."""
        if self._server:
            (process, control), self._server = self._server, None
            asyncio.get_running_loop().remove_reader(control)
            control.close()
            with process:
                process.kill()

    def _control(self) -> socket.socket:
        """Return the server's socket, launching the server if need be."""
        if sys.platform == "linux" and not self._server:
            ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            with theirs:
                process = subprocess.Popen(
                    [self._python, "-P", "-m", "upcard.client.fork_server"],
                    env=own_environment(),
                    stdin=theirs.fileno(),
                    # Python sets up its output as it starts, so this is a pipe, as for a bot.
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    start_new_session=True,
                )
            self._server = process, ours
            asyncio.get_running_loop().add_reader(ours, self._read_message, ours)
        assert self._server
        return self._server[1]

    def _arguments_of(self, launch: Launch) -> list[str] | None:
        """Return the arguments of a bot that this server can start, and None for any other."""
        if self._is_usable and self._python in launch.command:
            rest = launch.command[launch.command.index(self._python) + 1 :]
            if rest[: len(_CLIENT)] == _CLIENT:
                return rest[len(_CLIENT) :]
        return None

    def _read_message(self, control: socket.socket) -> None:
        try:
            message = control.recv(MESSAGE.size)
        except ConnectionError:
            message = b""
        if not message:
            self._server_ended()
            return
        kind, pid, code = MESSAGE.unpack(message)
        if kind == READY:
            self._has_answered.set()
            return
        if kind == ENDED:
            if process := self._running.pop(pid, None):
                process.set_exit_code(code)
            return
        process, started = self._starting.popleft()
        if pid:
            process.pid = pid
            self._running[pid] = process
        if started.cancelled():
            if pid:
                process.kill()
        elif pid:
            started.set_result(True)
        else:
            started.set_exception(OSError(code, os.strerror(code)))

    def _server_ended(self) -> None:
        """Go on without the server, unless bots died with it. None of them is to blame for that."""
        self.close()
        self._is_usable = False
        self._has_answered.set()
        if self._running:
            raise UpcardError(
                "The process that starts the bots was killed, and they ended with it. "
                "Check that this machine has enough memory."
            )
        while self._starting:
            _, started = self._starting.popleft()
            if not started.cancelled():
                started.set_result(False)
