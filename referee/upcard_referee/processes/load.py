"""What Linux knows of a process and its descendants. Elsewhere, nothing is known."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

MOST_THREADS = 512  # a fork bomb must not slow the referee down


class Load(NamedTuple):
    running: float = 0.0
    """Seconds on a core."""
    kept_waiting: float = 0.0
    """Seconds ready to run, while the cores were taken."""
    asleep: bool = False


def load_of(pid: int) -> Load | None:
    running = waiting = 0
    states = set()
    for thread in _threads(pid):
        with suppress(OSError, ValueError, IndexError):
            times = _read(f"{thread}/schedstat").split()
            running, waiting = running + int(times[0]), waiting + int(times[1])
            states.add(_read(f"{thread}/stat").rpartition(b") ")[2][:1])
    return Load(running / 1e9, waiting / 1e9, not states & {b"R", b"D"}) if states else None


def fair_time(wall: float, before: Load | None, after: Load | None) -> float:
    """Wall time, less what a busy machine took from the bot.

    It is never less than the bot's own CPU time, so making load of its own buys it none.
    """
    if before is None or after is None:
        return wall
    kept_waiting = after.kept_waiting - before.kept_waiting
    return min(wall, max(wall - kept_waiting, after.running - before.running, wall / 10))


def family(pid: int) -> list[int]:
    """The process and its descendants, each parent before its children."""
    return list(dict.fromkeys(int(thread.split("/")[2]) for thread in _threads(pid)))


def resident_bytes(pid: int) -> int:
    """The memory in use by the process and its descendants."""
    pages = 0
    for member in family(pid):
        with suppress(OSError):
            pages += int(_read(f"/proc/{member}/statm").split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE")


def usable_cores() -> int:
    """The cores that this process may use, within a container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores or 1, -(-int(quota) // int(period)))
    return cores or 1


def _threads(pid: int) -> Iterator[str]:
    pending, count = [pid], 0
    while pending and count < MOST_THREADS:
        tasks = f"/proc/{pending.pop(0)}/task"
        with suppress(OSError):
            for name in os.listdir(tasks):  # noqa: PTH208 - called for every slow batch
                count += 1
                yield f"{tasks}/{name}"
                with suppress(OSError):
                    pending += map(int, _read(f"{tasks}/{name}/children").split())


def _read(path: str) -> bytes:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.read(descriptor, 16384)
    finally:
        os.close(descriptor)
