"""The referee's event loop, and the clock that bots are judged by.

When the loop ends it leaves no process behind, even one that a bot cut loose.
"""

import asyncio
import ctypes
import os
import signal
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import psutil

from upcard_referee.host.metering import state_of

TICK = 0.01
LONGEST_STEP = 0.02


class Clock:
    """Wall time, except that it stands still whenever the referee itself is held up.

    So a slow disk, a long batch from another bot or a suspended laptop costs no bot any time.
    """

    def __init__(self) -> None:
        self.on_tick: list[Callable[[float], bool]] = []
        """Each returns whether it needs more ticks. If none does, there are none until `wake`."""
        self._time = 0.0
        self._created = self._last_tick = time.perf_counter()
        self._awake = asyncio.Event()

    def now(self) -> float:
        return self._time + min(time.perf_counter() - self._last_tick, LONGEST_STEP)

    def stalled(self) -> float:
        """Return how long the clock has stood still, in all."""
        return time.perf_counter() - self._created - self.now()

    def wake(self) -> bool:
        """Go on ticking. Return True if the ticks had stopped."""
        if self._awake.is_set():
            return False
        self._awake.set()
        self._time += time.perf_counter() - self._last_tick
        self._last_tick = time.perf_counter()
        return True

    async def run(self) -> None:
        while await self._awake.wait():
            await asyncio.sleep(TICK)
            self._time, self._last_tick = self.now(), time.perf_counter()
            needs = [callback(self._time) for callback in self.on_tick]
            if not any(needs):
                self._awake.clear()


_PR_SET_CHILD_SUBREAPER = 36


@contextmanager
def no_orphans() -> Iterator[None]:
    """On Linux, adopt what our descendants abandon, and at the end kill every descendant.

    For a process whose only children are bots and referee workers.
    """
    if sys.platform != "linux":
        yield
        return
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        yield
    finally:
        with suppress(ChildProcessError):  # Waiting raises this once no child is left.
            for _ in range(50):  # a process may start another as it is being killed
                os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG)
                psutil.wait_procs(kill_descendants(os.getpid()), timeout=0.2)


async def _reap_orphans() -> None:
    """Adopted processes that end would otherwise use up process ids through a long run."""
    if sys.platform != "linux":
        return
    zombies: set[int] = set()
    while True:
        await asyncio.sleep(2)
        before, zombies = zombies, set()
        for path in Path("/proc/self/task").glob("*/children"):
            with suppress(OSError):
                zombies |= {
                    pid for pid in map(int, path.read_text().split()) if state_of(pid) == "Z"
                }
        # Whoever launched a process waits for it at once, so one that lingers is nobody's.
        for pid in before & zombies:
            with suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)


def kill_descendants(pid: int) -> list[psutil.Process]:
    descendants = []
    with suppress(psutil.Error):
        descendants = psutil.Process(pid).children(recursive=True)
    for process in descendants:
        with suppress(psutil.Error):
            process.kill()
    return descendants


def kill_group(pid: int) -> None:
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)


T = TypeVar("T")
_STOP_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]


def run_referee(work: Callable[[], Awaitable[T]]) -> T:
    """Ctrl-C and SIGTERM cancel the work, let it clean up, and raise KeyboardInterrupt."""
    failures: list[BaseException] = []

    async def main() -> T:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task
        stopping = False

        def stop() -> None:
            # `task.cancelling()` cannot stand in for this flag. It is also true while any
            # `asyncio.timeout` in the task expires, and a signal at that moment would be lost.
            nonlocal stopping
            if not stopping:
                stopping = True
                task.cancel()

        def on_error(_: object, context: dict[str, Any]) -> None:
            # A callback of ours failed. Going on could charge a bot for it.
            if "handle" in context and "grpc" not in repr(context["handle"]).lower():
                failures.append(context["exception"])
                stop()

        loop.set_exception_handler(on_error)
        for number, handler in handlers.items():
            if handler is not signal.SIG_IGN or number == signal.SIGINT:  # as under nohup
                signal.signal(
                    number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(stop)
                )
        reaper = asyncio.create_task(_reap_orphans())
        try:
            return await work()
        finally:
            reaper.cancel()
            # gRPC's tasks for calls can outlive their stopped server by a moment. `asyncio.run`
            # would cancel them, and gRPC would then print a traceback for each.
            await asyncio.wait(asyncio.all_tasks() - {task} | {reaper}, timeout=0.25)

    handlers = {number: signal.getsignal(number) for number in _STOP_SIGNALS}
    try:
        with no_orphans():
            return asyncio.run(main())
    except asyncio.CancelledError:
        raise (failures[0] if failures else KeyboardInterrupt()) from None
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
