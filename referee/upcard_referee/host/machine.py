"""The cores and the memory that this process may use.

On Linux a cgroup may allow less than the machine has, as in a container or under Slurm or
systemd. The limit may be on any ancestor of our own cgroup, and in either version of cgroups.
"""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path("/")

_MEMORY_FILES = [
    ("memory.max", "memory.current", ""),
    ("memory.high", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
]
"""The file of a limit, the file of what is in use, and the prefix of the keys in memory.stat."""


def usable_cores(root: Path = ROOT) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    allowed = [cores or 1]
    for folder in _cgroups(root, "cpu"):
        for files in ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]:
            with suppress(OSError, ValueError):
                quota, period = " ".join((folder / name).read_text() for name in files).split()
                allowed.append(math.ceil(int(quota) / int(period)))
    return min(count for count in allowed if count > 0)


def free_memory(root: Path = ROOT) -> int:
    """Return the bytes that can still be taken. Cached files count as free."""
    machine = psutil.virtual_memory()
    free = int(machine.available)
    for folder in _cgroups(root, "memory"):
        for limit_file, use_file, prefix in _MEMORY_FILES:
            with suppress(OSError, ValueError, KeyError):
                if (limit := int((folder / limit_file).read_text())) < machine.total:
                    stat = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                    cached = sum(int(stat[f"{prefix}{key}_file"]) for key in ("active", "inactive"))
                    free = min(free, limit - int((folder / use_file).read_text()) + cached)
    return max(0, free)


def _cgroups(root: Path, controller: str) -> Iterator[Path]:
    """Yield the folders of our cgroup and of its ancestors. In a container some do not exist."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = Path(name.lstrip("/"))
                for each in own, *own.parents:
                    yield root / "sys/fs/cgroup" / (controllers and controller) / each
