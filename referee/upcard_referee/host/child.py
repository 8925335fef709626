"""Run one of our functions in a child process, and exchange pickled messages with it.

`Child(function, *arguments)` calls `function(parent, *arguments)` in a new Python, and `Pool` is
an executor of such children. Bots are never run like this, because unpickling a message runs
whatever its sender chose.

`multiprocessing.Process` cannot do the job: a process that has used gRPC must not be forked, and
spawning runs the user's main script again, and is refused inside a Dask worker.
"""

import asyncio
import os
import pickle
import pkgutil
import subprocess
import sys
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing import Pipe
from queue import SimpleQueue
from typing import Any, ParamSpec, TypeVar

from upcard_referee.errors import UpcardError

P = ParamSpec("P")
T = TypeVar("T")

OWN_GROUP: dict[str, Any]
"""In a group of its own, a process does not get the user's Ctrl-C and can be killed as one."""
if sys.platform == "win32":
    from multiprocessing.connection import PipeConnection as Connection

    OWN_GROUP = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    from multiprocessing.connection import Connection

    OWN_GROUP = {"start_new_session": True}


class Channel:
    """One side's end of the link. Loop over it, with `for` or `async for`, to get the messages.

    The loop ends when the other side closes the link or exits. None is not a message.
    """

    def __init__(self, incoming: Connection, outgoing: Connection) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._writing = threading.Lock()

    def send(self, message: object) -> None:
        """Send a message from any thread. It is dropped if the other side has gone."""
        self._write(pickle.dumps(message))

    def receive(self) -> Any:
        """Wait for the next message. Return None if there will be no more."""
        try:
            data = self._incoming.recv_bytes()
        except (EOFError, OSError):
            return None
        return pickle.loads(data)

    def __iter__(self) -> Iterator[Any]:
        while (message := self.receive()) is not None:
            yield message

    async def __aiter__(self) -> AsyncIterator[Any]:
        """A thread does the reading, since asyncio cannot watch a pipe on Windows."""
        loop, queue = asyncio.get_running_loop(), asyncio.Queue[Any]()

        def fill() -> None:
            with suppress(RuntimeError):  # The event loop has closed.
                try:
                    for message in self:
                        loop.call_soon_threadsafe(queue.put_nowait, message)
                finally:
                    loop.call_soon_threadsafe(queue.put_nowait, None)

        threading.Thread(target=fill, daemon=True).start()
        while (message := await queue.get()) is not None:
            yield message

    def _write(self, data: bytes) -> None:
        with self._writing, suppress(OSError):
            self._outgoing.send_bytes(data)


class Child(Channel):
    """A process that calls `main(parent, *arguments)`, and exits when that returns.

    `main` is a module-level function, and `parent` is its `Channel`. It should return when the
    messages end, so that it never outlives its parent. It does not get the user's Ctrl-C, and
    what it prints goes to stderr. `options` are for `subprocess.Popen`.
    """

    def __init__(self, main: Callable[..., object], *arguments: object, **options: Any) -> None:
        (incoming, to_parent), (from_parent, outgoing) = Pipe(duplex=False), Pipe(duplex=False)
        super().__init__(incoming, outgoing)
        with from_parent, to_parent:
            handles = [from_parent.fileno(), to_parent.fileno()]
            # -P keeps the user's files off the path.
            command = [sys.executable, "-P", "-m", __name__, f"{main.__module__}:{main.__name__}"]
            self.process = subprocess.Popen(
                [*command, *map(str, handles)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                **_inheriting(handles),
                **OWN_GROUP,
                **options,
            )
        self._unsent: SimpleQueue[bytes] = SimpleQueue()
        threading.Thread(target=self._send_all, daemon=True).start()
        self.send(arguments)

    def send(self, message: object) -> None:
        """Queue a message, so that a busy child never holds its parent up."""
        self._unsent.put(pickle.dumps(message))

    def close(self) -> None:
        """End the child's messages, after those that were sent."""
        self._unsent.put(b"")

    def kill(self) -> None:
        self.close()
        self.process.kill()
        self.process.wait()

    async def exit_code(self) -> int:
        return await asyncio.to_thread(self.process.wait)

    def _send_all(self) -> None:
        with self._outgoing:
            while data := self._unsent.get():
                self._write(data)


class Pool(ThreadPoolExecutor):
    """Calls module-level functions in up to `processes` children, which start when needed.

    Leaving the `with` block kills them, so take the results first.
    """

    def __init__(self, processes: int) -> None:
        super().__init__(processes)
        self._children: dict[int, Child] = {}
        """Each of the executor's threads waits for one child."""
        self._starting = threading.Lock()
        self._closed = False

    def submit(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return super().submit(self._call, partial(function, *args, **kwargs))

    def __exit__(self, *_: object) -> None:
        self.shutdown(wait=False, cancel_futures=True)
        with self._starting:
            self._closed = True
            for child in self._children.values():
                child.kill()
        self.shutdown()

    def _call(self, job: Callable[[], T]) -> T:
        with self._starting:
            if self._closed:
                raise UpcardError("The worker processes have been stopped.")
            child = self._children.get(threading.get_ident())
            if child is None or child.process.poll() is not None:
                child = self._children[threading.get_ident()] = Child(_answer_calls)
        child.send(job)
        if (answer := child.receive()) is None:
            child.close()
            raise UpcardError(f"A worker process stopped, with exit code {child.process.wait()}.")
        result: T
        result, error = answer
        if error:
            raise error
        return result


def _answer_calls(parent: Channel) -> None:
    for job in parent:
        try:
            parent.send((job(), None))
        except Exception as error:
            parent.send((None, error))


def _inheriting(handles: list[int]) -> dict[str, Any]:
    """Return the options of `Popen` that pass these handles, and no others, to the child."""
    if sys.platform == "win32":
        for handle in handles:
            os.set_handle_inheritable(handle, True)
        return {"startupinfo": subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles})}
    return {"pass_fds": handles}


def _main(function: str, incoming: str, outgoing: str) -> None:
    sys.stdout = sys.stderr
    parent = Channel(
        Connection(int(incoming), writable=False), Connection(int(outgoing), readable=False)
    )
    if (arguments := parent.receive()) is not None:
        pkgutil.resolve_name(function)(parent, *arguments)
    sys.stderr.flush()
    os._exit(0)  # Its threads may still be blocked.


if __name__ == "__main__":
    _main(*sys.argv[1:])
