"""Collect the dead processes that the arena has adopted, as each sandbox leaves one.

A run can leave them until it ends. An arena would use up the machine's process ids.
"""

import asyncio
import os
import sys
from contextlib import suppress

import psutil

_LOOK_SECONDS = 2


async def reap_for_ever() -> None:
    if sys.platform != "linux":
        return
    earlier: set[int] = set()
    while True:
        await asyncio.sleep(_LOOK_SECONDS)
        dead = await asyncio.to_thread(_dead_children)
        # Only on a second sighting: asyncio collects its own children, and needs their exit codes.
        for pid in dead & earlier:
            with suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)
        earlier = dead


def _dead_children() -> set[int]:
    dead = set()
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if child.status() == psutil.STATUS_ZOMBIE:
                dead.add(child.pid)
    return dead
