"""The time that bots are judged by."""

import asyncio
import time
from collections.abc import Callable

TICK = 0.01
LONGEST_STEP = 0.02


class Clock:
    """Wall time, except that it stands still whenever the referee itself is held up.

    So a slow disk, a long batch from another bot or a suspended laptop costs no bot any time.
    """

    def __init__(self) -> None:
        self.on_tick: list[Callable[[float], None]] = []
        self._time = 0.0
        self._created = self._last_tick = time.perf_counter()

    def now(self) -> float:
        return self._time + min(time.perf_counter() - self._last_tick, LONGEST_STEP)

    def stalled(self) -> float:
        """Return how long the clock has stood still, in all."""
        return time.perf_counter() - self._created - self.now()

    async def run(self) -> None:
        while True:
            await asyncio.sleep(TICK)
            self._time, self._last_tick = self.now(), time.perf_counter()
            for callback in self.on_tick:
                callback(self._time)
