"""The referee's end of `upcard.client.fork_server`, which starts unsandboxed bots on Linux."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import tempfile
from collections import deque
from contextlib import suppress
from pathlib import Path

from upcard.client.fork_server import ENDED, MESSAGE, READY
from upcard_referee.errors import UpcardError
from upcard_referee.host.bot_process import BotProcess
from upcard_referee.host.launcher import Launch, own_environment

_CLIENT = ["-P", "-m", "upcard.client"]


class ForkServer:
    """Starts the Python bots of one interpreter. It is launched when it is first needed."""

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
