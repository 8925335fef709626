"""The limits on what one entrant may ask of an arena. docs/fairness.md lists them."""

import math
import time
from collections import defaultdict, deque
from typing import NamedTuple

from upcard_referee.arena.errors import OverLimitError
from upcard_referee.limits import BOT_FOLDER_BYTES, KIB, MIB

PIECE_BYTES = 256 * KIB
FILES = 5000
"""Folders count too."""
DROPPED_FILES = 50
"""How many loose files the site takes at once."""
PATH_BYTES = 512
STALL_SECONDS = 60
ATTEMPTS = 20
ATTEMPTS_MINUTES = 10
DOWNLOAD_GAMES = 20_000


class UploadLimits(NamedTuple):
    sent: int = 32 * MIB
    """The most bytes as they are sent, which is compressed."""
    unpacked: int = 128 * MIB

    @staticmethod
    def of(mebibytes: int) -> "UploadLimits":
        """Return the limits under `--upload-limit`."""
        return UploadLimits(mebibytes * MIB, min(4 * mebibytes * MIB, BOT_FOLDER_BYTES))


class RateLimit:
    """Counts what each entrant does over a sliding window."""

    def __init__(self, noun: str) -> None:
        self._noun = noun
        self._times: dict[int, deque[float]] = defaultdict(lambda: deque(maxlen=ATTEMPTS))

    def count(self, entrant: int) -> None:
        times, now = self._times[entrant], time.monotonic()
        if len(times) == ATTEMPTS and (wait := times[0] + 60 * ATTEMPTS_MINUTES - now) > 0:
            raise OverLimitError(
                f"The limit is {ATTEMPTS} {self._noun} in {ATTEMPTS_MINUTES} minutes. "
                f"Try again in {math.ceil(wait)} s; `upcard check` tests a bot on your own machine."
            )
        times.append(now)
