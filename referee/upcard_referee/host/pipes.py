"""Exchange pickled messages with a child process of our own, over its stdin and stdout.

The `--jobs` workers, the cluster's agents and the arena's query process all use this. Bots never
do, because unpickling a message runs whatever its sender chose.
"""

from __future__ import annotations

import asyncio
import os
import pickle
import sys
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import IO, Any

from upcard_referee.host.bot_process import OWN_GROUP

_LENGTH_BYTES = 8


def python_command(module: str, *arguments: str) -> list[str]:
    """Return the command that runs one of our modules. `-P` keeps the user's files off its path."""
    return [sys.executable, "-P", "-m", module, *arguments]


def write_frame(pipe: IO[bytes], data: bytes) -> None:
    pipe.write(_framed(data))
    pipe.flush()


def read_frame(pipe: IO[bytes]) -> bytes:
    """Return the next message, still pickled, or no bytes if the other side has gone."""
    size = int.from_bytes(pipe.read(_LENGTH_BYTES))
    data = pipe.read(size)
    return data if len(data) == size else b""


class ChildPipe:
    """The parent's end of the pipes."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self.process = process
        self._stdin, self._stdout = process.stdin, process.stdout

    @classmethod
    async def start(cls, module: str) -> ChildPipe:
        """Run a module in a process group of its own, so that Ctrl-C reaches only the parent."""
        pipe = asyncio.subprocess.PIPE
        command = python_command(module)
        return cls(
            await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, **OWN_GROUP)
        )

    def send(self, message: object) -> None:
        """Queue a message for the child. It is dropped if the child has gone."""
        if not self._stdin.is_closing():
            self._stdin.write(_framed(pickle.dumps(message)))

    async def messages(self) -> AsyncIterator[Any]:
        """Yield the child's messages until it exits."""
        with suppress(asyncio.IncompleteReadError):
            while True:
                size = int.from_bytes(await self._stdout.readexactly(_LENGTH_BYTES))
                yield pickle.loads(await self._stdout.readexactly(size))

    def close(self) -> None:
        """End the child's input, which tells it to exit."""
        self._stdin.close()


class ParentPipe:
    """The child's end of the pipes. From here on, `print` goes to stderr and stdin is empty."""

    def __init__(self) -> None:
        # On Windows, loading a library such as NumPy's inspects stdin, and that waits for ever
        # while another thread is reading from it. So the pipe gets a descriptor of its own.
        self._stdin = os.fdopen(os.dup(0), "rb")
        with open(os.devnull, "rb") as nothing:  # noqa: PTH123 - This is a device, not a path.
            os.dup2(nothing.fileno(), 0)
        self._stdout, sys.stdout = sys.stdout.buffer, sys.stderr
        self._writing = threading.Lock()

    def send(self, message: object) -> None:
        """Send a message from any thread. It is dropped if the parent has gone."""
        data = pickle.dumps(message)
        with self._writing, suppress(BrokenPipeError):
            write_frame(self._stdout, data)

    def messages(self) -> Iterator[Any]:
        """Yield the parent's messages until it closes the pipe or exits."""
        while data := read_frame(self._stdin):
            yield pickle.loads(data)

    def queue(self) -> asyncio.Queue[Any]:
        """Return a queue that receives the parent's messages, and then None.

        A thread fills it, since asyncio cannot read stdin on Windows. That thread may still be
        blocked when the work is done, so the process must end with `os._exit`.
        """
        loop, queue = asyncio.get_running_loop(), asyncio.Queue[Any]()

        def fill() -> None:
            with suppress(RuntimeError):  # The event loop has closed.
                try:
                    for message in self.messages():
                        loop.call_soon_threadsafe(queue.put_nowait, message)
                finally:
                    loop.call_soon_threadsafe(queue.put_nowait, None)

        threading.Thread(target=fill, daemon=True).start()
        return queue


def _framed(data: bytes) -> bytes:
    return len(data).to_bytes(_LENGTH_BYTES) + data
