"""Read the CPU time and the memory of a process and its descendants, from Linux's /proc.

Other systems give only a rough figure for the memory.
"""

import os
import re
import sys
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import psutil

from upcard_referee import limits

MOST_THREADS = 512  # a fork bomb must not slow the referee down
TICK = 0.01  # the unit of the times in /proc/PID/stat
_OUR_NICENESS = 0
if sys.platform == "linux":
    _OUR_NICENESS = os.nice(0)


class CpuUse(NamedTuple):
    """The fields of a `CpuSample` that come from the system."""

    used: float
    threads: dict[int, tuple[float, float]]
    runnable: bool


class Meter:
    """Reads what a process and its descendants have used since it was launched."""

    def __init__(self, pid: int, *, sandboxed: bool = False) -> None:
        """With `sandboxed`, the process is the first of a sandbox's PID namespace."""
        self._pid = pid
        self._own_proc = f"/proc/{pid}/root/proc" if sandboxed else ""
        self._listing: list[str] = []
        self._family: list[int] = []
        self._ran: dict[int, float] = {}
        """The CPU time of each process that has been seen. Ended ones stay for a while."""
        self._forgotten = 0.0
        """The CPU time of the ended processes that have been dropped from `_ran`."""
        self._used = 0.0

    def cpu_time(self) -> float:
        """This reads no thread, and so costs a tenth as much as `cpu_use`."""
        return self._total(self._processes())

    def cpu_use(self) -> CpuUse:
        threads: dict[int, tuple[float, float]] = {}
        processes, runnable = self._processes(), False
        every = ((process, thread) for process in processes for thread in _threads(process))
        for process, thread in islice(every, MOST_THREADS):
            folder = f"/proc/{process}/task/{thread}"
            with suppress(OSError, ValueError, IndexError):
                ran, waited = map(int, _read(f"{folder}/schedstat").split()[:2])
                stat = _stat(folder)
                runnable = runnable or stat[0] in (b"R", b"D")
                # A thread that has lowered its own priority waits by choice.
                by_choice = int(stat[16]) > _OUR_NICENESS or stat[38] != b"0"
                threads[int(thread)] = ran / 1e9, 0.0 if by_choice else waited / 1e9
        return CpuUse(self._total(processes), threads, runnable)

    def memory_bytes(self, limit: float = 0) -> int:
        """Return the memory that the processes hold.

        A page that they share counts once. Their memfd files and the files in a sandbox's scratch
        folders count too. Libraries and other files on disk do not, since Linux can drop those.

        An exact count makes the kernel walk every page. So a quick estimate, which is never too
        low, is returned if it is within `limit`.
        """
        if sys.platform != "linux":
            with suppress(psutil.Error):
                first = psutil.Process(self._pid)
                return sum(each.memory_info().rss for each in (first, *first.children(True)))
            return 0
        if (estimate := _measure(self._processes(), exact=False)) <= limit:
            return estimate
        # A child that has yet to exec seems to hold all of its parent's memory, so measure twice.
        return min(_measure(self._processes(), exact=True) for _ in range(2))

    def _processes(self) -> list[int]:
        """A search reads every thread. A sandbox's own /proc shows at once if none is needed."""
        listing = []
        with suppress(OSError):
            listing = os.listdir(self._own_proc)  # noqa: PTH208 - pathlib is slower
        if not listing or listing != self._listing:
            self._listing, self._family = listing, family(self._pid)
        return self._family

    def _total(self, processes: list[int]) -> float:
        ran: dict[int, float] = {}
        ticks = 0
        for pid in processes:
            with suppress(OSError, ValueError):
                ticks += sum(map(int, _stat(f"/proc/{pid}")[11:15]))
                if sys.platform == "linux":
                    ran[pid] = time.clock_gettime(~pid << 3 | 2)  # as from clock_getcpuclockid
        if len(ran) != sum(map(str.isdigit, self._listing)):
            self._listing = []  # A process has been missed, or has ended, so search next time.
        self._ran |= ran
        if len(self._ran) > 4 * MOST_THREADS:  # as when a bot starts a process for each move
            self._forgotten += sum(self._ran.pop(each) for each in self._ran.keys() - ran)
        seen = self._forgotten + sum(self._ran.values())
        # The ticks are coarse, but they include children that came and went unseen. They miss a
        # child that is waited for during this reading. The total must not fall for that, or the
        # bot would be charged for the same time again when it rose.
        self._used = max(self._used, seen, (ticks - 2) * TICK)
        return self._used


def family(pid: int) -> list[int]:
    """Return the process and its descendants, each parent before its children."""
    # Under Wine, /proc can be read too, but the same number names an unrelated process there.
    found, threads = [pid] if sys.platform == "linux" else [], 0
    for process in found:
        for thread in _threads(process)[: max(0, MOST_THREADS - threads)]:
            threads += 1
            with suppress(OSError):
                found += map(int, _read(f"/proc/{process}/task/{thread}/children").split())
    return list(dict.fromkeys(found))[:MOST_THREADS]


def first_in_innermost_namespace(pids: list[int]) -> int | None:
    """Return the one of these processes that is number 1 in the innermost PID namespace.

    In a sandbox, all the bot's processes are its descendants, since it adopts their orphans.
    """
    numbers: dict[int, list[bytes]] = {}  # each process's id in each namespace, outermost first
    for pid in pids:
        with suppress(OSError):
            line = _read(f"/proc/{pid}/status").partition(b"\nNSpid:")[2].partition(b"\n")[0]
            numbers[pid] = line.split()
    depth = max(map(len, numbers.values()), default=0)
    return next(
        (p for p, ids in numbers.items() if len(ids) == depth > 1 and ids[-1] == b"1"), None
    )


def state_of(pid: int) -> str:
    """Return the letter of the process's state, such as T for stopped, or "" if it is gone."""
    with suppress(OSError, IndexError):
        return _stat(f"/proc/{pid}")[0].decode()
    return ""


def start_time_of(pid: int) -> int | None:
    """Return the tick at which the process started, or None if it has ended."""
    with suppress(OSError, IndexError):
        stat = _stat(f"/proc/{pid}")
        return None if stat[0] == b"Z" else int(stat[19])
    return None


def _threads(pid: int) -> list[str]:
    with suppress(OSError):
        return os.listdir(f"/proc/{pid}/task")  # noqa: PTH208 - pathlib is slower, and this is hot
    return []


def _stat(folder: str) -> list[bytes]:
    """Return the fields after the command's name, which may hold anything."""
    return _read(f"{folder}/stat").rpartition(b") ")[2].split()


def _read(path: str) -> bytes:
    """Read a short file. Each CPU sample reads dozens, and `open` takes a third longer."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.read(descriptor, 16384)
    finally:
        os.close(descriptor)


def _read_whole(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - pathlib is slower
        return file.readall()


_RESIDENT = re.compile(rb"\n(?:RssAnon|VmSwap):\s*(\d+)")
_PROPORTIONAL = re.compile(rb"\n(?:Pss_Anon|SwapPss):\s*(\d+)")
_PAGE_TABLES = re.compile(rb"\nVmPTE:\s*(\d+)")
# A mapping of a memfd or of anonymous shared memory: its address range, device and inode.
_SHARED_MAPPING = re.compile(
    rb"(?m)^([0-9a-f]+)-([0-9a-f]+) \S+ \S+ (\S+) (\d+) +(?:/memfd:|/dev/zero|\[anon_shmem).*"
    rb"(?:\n(?:[A-Z].*\n)*?Pss: +(\d+))?"
)
_SCRATCH_FOLDERS = "tmp", "dev/shm", "bot"


def _measure(processes: list[int], *, exact: bool) -> int:
    total, folders = 0, []
    files: dict[int, int] = {}  # The size of each file in memory, by its inode.
    for member in processes:
        with suppress(OSError):
            folder, status = _living_thread(member)
            if status.startswith(b"Name:\tbwrap\n") and b"\nSeccomp:\t0" in status:
                continue  # This is bubblewrap itself, since all that is inside it has a filter.
            private = _RESIDENT.findall(status)
            if exact:
                with suppress(OSError):
                    private = _PROPORTIONAL.findall(_read(f"{folder}/smaps_rollup")) or private
            total += limits.KIB * sum(map(int, private + _PAGE_TABLES.findall(status)))
            folders.append(folder)
            _add_open_memfds(folder, files)
    for folder in folders:
        with suppress(OSError):
            total += _other_shared_bytes(folder, files, exact=exact)
    return total + sum(files.values()) + (_scratch_bytes(folders[-1]) if folders else 0)


def _living_thread(pid: int) -> tuple[str, bytes]:
    """Return a thread's folder in /proc and its status. An ended main thread shows no memory."""
    folder = f"/proc/{pid}"
    if b"\nRssAnon" in (status := _read_whole(f"{folder}/status")):
        return folder, status
    folder = f"/proc/{max(Path(folder, 'task').iterdir(), default=Path(folder)).name}"
    return folder, _read_whole(f"{folder}/status")


def _add_open_memfds(folder: str, files: dict[int, int]) -> None:
    for name in os.listdir(f"{folder}/fd"):  # noqa: PTH208 - pathlib is slower
        with suppress(OSError):
            if os.readlink(link := f"{folder}/fd/{name}").startswith("/memfd:"):  # noqa: PTH115
                _add_file(link, files)


def _add_file(link: str, files: dict[int, int]) -> None:
    if sys.platform == "linux":
        status = Path(link).stat()
        files[status.st_ino] = 512 * status.st_blocks


def _other_shared_bytes(folder: str, files: dict[int, int], *, exact: bool) -> int:
    """Count the shared memory that is mapped but has no open descriptor."""
    maps, total = _read_whole(f"{folder}/{'smaps' if exact else 'maps'}"), 0
    if b"/memfd:" not in maps and b"/dev/zero" not in maps and b"[anon_shmem" not in maps:
        return 0
    for start, end, _, inode, share in _SHARED_MAPPING.findall(maps):
        if int(inode) and int(inode) not in files:
            first, last = int(start, 16), int(end, 16)
            try:
                _add_file(f"{folder}/map_files/{first:x}-{last:x}", files)
            except OSError:  # Only root may look there.
                total += limits.KIB * int(share) if share else last - first
    return total


def _scratch_bytes(folder: str) -> int:
    """Return the size of the files in the scratch folders of a process that is in a sandbox."""
    total = 0
    with suppress(OSError):
        if sys.platform == "linux" and not Path(folder, "root").samefile("/"):
            for name in _SCRATCH_FOLDERS:
                space = os.statvfs(f"{folder}/root/{name}")
                # While the sandbox is being built, these may still be other file systems.
                if space.f_blocks * space.f_frsize == limits.SANDBOX_SCRATCH_BYTES:
                    total += (space.f_blocks - space.f_bfree) * space.f_frsize
    return total
