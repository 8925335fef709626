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
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from upcard.client.fork_server import ENDED, MESSAGE
from upcard_referee import limits
from upcard_referee.errors import UpcardError
from upcard_referee.host.event_loop import kill_descendants, kill_group
from upcard_referee.host.launcher import Launch, own_environment
from upcard_referee.host.metering import (
    Meter,
    family,
    first_in_innermost_namespace,
    start_time_of,
    state_of,
)

_CLIENT = ["-P", "-m", "upcard.client"]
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
    meter: Meter

    def __init__(self, launch: Launch) -> None:
        self.exited: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        """Its result is the exit code. It is cancelled if the fork server is killed."""
        self.last_output = b""
        self._drained = asyncio.get_running_loop().create_future()
        self._log = OutputLog(launch.output)
        self._paused: list[int] = []
        self._sandboxed = launch.sandboxed
        self._in_sandbox: dict[int, int | None] = {}
        """The id and start time of each process that was in its sandbox at its Hello.

        One of them is the first of the sandbox's PID namespace, which Linux lets end only after all
        the others. The start time tells a process from a later one that is given the same id.
        """

    @staticmethod
    async def start(launch: Launch) -> BotProcess:
        """Raises OSError if the command cannot be run."""
        _, process = await asyncio.get_running_loop().subprocess_exec(
            lambda: BotProcess(launch), *launch.command, stderr=subprocess.STDOUT, **launch.options
        )
        return process

    def set_pid(self, pid: int) -> None:
        self.pid, self.meter = pid, Meter(pid)

    def set_exit_code(self, code: int) -> None:
        kill_group(self.pid)
        self.exited.set_result(code)

    def said_hello(self) -> None:
        if self._sandboxed:
            self._in_sandbox = {pid: start_time_of(pid) for pid in family(self.pid)}
            # The processes that built the sandbox only wait from now on, and need no reading.
            if first := first_in_innermost_namespace(list(self._in_sandbox)):
                self.meter = Meter(first, sandboxed=True)

    @property
    def output(self) -> str:
        return self.last_output.decode(errors="replace").strip()

    def describe_exit(self) -> str:
        code = self.exited.result()
        # Bubblewrap reports a signal as a shell does, by adding 128.
        number = code - 128 if self._sandboxed and code > 128 else -code
        if number > 0:  # On Windows, 0 is the number of a signal too.
            with suppress(ValueError):
                return f"was killed by {signal.Signals(number).name}"
        return f"exited with code {code}"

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

    async def print_stack(self) -> None:
        """Ask the SDK to print where the bot is stuck."""
        if sys.platform == "win32":
            return
        pids = list(filter(_is_client, family(self.pid))) if self._sandboxed else [self.pid]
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
            await asyncio.wait([self.exited], timeout=5)
            await asyncio.wait([self._drained], timeout=0.2)
        finally:
            self._transport.close()

    async def wait_for_sandbox(self) -> None:
        for pid, started in self._in_sandbox.items():
            while started and start_time_of(pid) == started:
                await asyncio.sleep(0.005)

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
            kill_group(self.pid)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport
        if isinstance(transport, asyncio.SubprocessTransport):
            self.set_pid(transport.get_pid())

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


def _is_client(pid: int) -> bool:
    with suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")[3:4] == [b"upcard.client"]
    return False


class ForkServer:
    """Our end of `upcard.client.fork_server`, which starts unsandboxed Python bots on Linux."""

    def __init__(self, python: Path) -> None:
        self._python = str(python)
        self._control: socket.socket | None = None
        """Our end of the socket that controls the server, for as long as that can be used."""
        self._starting: deque[tuple[BotProcess, asyncio.Future[bool]]] = deque()
        """The processes that have been asked for. Each future says whether the server forked."""
        self._running: dict[int, BotProcess] = {}

    async def open(self, stack: AsyncExitStack) -> None:
        """Launch the server and wait for its imports, so that they count on no bot's clock.

        It ends with the stack, and any children that it still has are killed with it.
        """
        if sys.platform != "linux":
            return
        loop = asyncio.get_running_loop()
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        stack.enter_context(ours)
        with theirs:
            server = subprocess.Popen(
                [self._python, "-P", "-m", "upcard.client.fork_server"],
                env=own_environment(),
                stdin=theirs.fileno(),
                # Python sets up its output as it starts, so this is a pipe, as for a bot.
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        stack.callback(stack.enter_context(server).kill)
        if await asyncio.to_thread(ours.recv, MESSAGE.size):  # Its first message is READY.
            self._control = ours
            loop.add_reader(ours, self._read_message, ours)
            stack.callback(loop.remove_reader, ours)

    async def start(self, launch: Launch) -> BotProcess | None:
        """Start the bot, or return None if it has to be launched in the ordinary way.

        Raises OSError if no process can be made.
        """
        words = launch.command
        words = words[words.index(self._python) + 1 :] if self._python in words else []
        if sys.platform != "linux" or not self._control or words[:3] != _CLIENT:
            return None
        loop, process = asyncio.get_running_loop(), BotProcess(launch)
        reading, writing = os.pipe()
        output, started = os.fdopen(reading, "rb", buffering=0), loop.create_future()
        with os.fdopen(writing, "wb"), tempfile.TemporaryFile() as request:
            folder = str(launch.folder or ".")  # the server runs where the referee does
            request.write(json.dumps([words[3:], folder, launch.environment]).encode())
            request.seek(0)
            # If the server has ended, then `_read_message` is about to find that out.
            with suppress(ConnectionError):
                socket.send_fds(self._control, [b"f"], [request.fileno(), writing])
        self._starting.append((process, started))
        await loop.connect_read_pipe(lambda: process, output)
        return process if await started else None

    def _read_message(self, control: socket.socket) -> None:
        message = b""
        with suppress(ConnectionError):
            message = control.recv(MESSAGE.size)
        if not message:
            self._server_ended(control)
            return
        kind, pid, code = MESSAGE.unpack(message)
        if kind == ENDED:
            if process := self._running.pop(pid, None):
                process.set_exit_code(code)
            return
        process, started = self._starting.popleft()
        if pid:
            process.set_pid(pid)
            self._running[pid] = process
        if started.cancelled():
            if pid:
                process.kill()
        elif pid:
            started.set_result(True)
        else:
            started.set_exception(OSError(code, os.strerror(code)))

    def _server_ended(self, control: socket.socket) -> None:
        """Go on without the server, unless bots died with it. None of them is to blame for that."""
        asyncio.get_running_loop().remove_reader(control)
        self._control = None
        for process in self._running.values():
            process.kill()
            process.exited.cancel()
        if self._running:
            raise UpcardError(
                "The process that starts the bots was killed, and they ended with it. "
                "Check that this machine has enough memory."
            )
        for _, started in self._starting:
            if not started.cancelled():
                started.set_result(False)
