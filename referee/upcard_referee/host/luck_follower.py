"""Work out the luck of a file's games as they come in, in a process of low priority.

An arena that ranks by skill runs one, so that neither the referee nor its pages wait for luck.
"""

import os
import sys
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from upcard_referee.errors import UpcardError
from upcard_referee.host.child import Channel, Child
from upcard_referee.store.luck import fill_cache
from upcard_referee.store.luck_cache import beside
from upcard_referee.store.reader import open_store

_GAMES_A_LOOK = 1000
"""The file is closed after this many games, because an open reader makes its log grow."""
_LEAST_PAUSE = 0.5


@asynccontextmanager
async def follow_luck(path: Path) -> AsyncIterator[None]:
    """The cache is kept beside the file. If the process dies, readers fill the cache instead."""
    beside(path).touch(0o600)
    child = Child(_main, path)
    try:
        yield
    finally:
        child.kill()


def _follow(path: Path) -> None:
    while True:
        began = time.process_time()
        try:
            with open_store(path) as store:
                worked_out = fill_cache(store, most=_GAMES_A_LOOK)
        except UpcardError as error:
            print(f"Luck is no longer worked out in advance: {error}", file=sys.stderr)
            return
        if worked_out < _GAMES_A_LOOK:
            # Each look goes through the whole file, so a large file is looked at less often.
            idle_cost = 0 if worked_out else time.process_time() - began
            time.sleep(max(_LEAST_PAUSE, 20 * idle_cost))


def _main(parent: Channel, path: Path) -> None:
    if sys.platform != "win32":
        os.nice(19)
    threading.Thread(target=_follow, args=[path], daemon=True).start()
    parent.receive()  # This returns when the parent has gone.
