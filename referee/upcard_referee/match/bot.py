"""What the core knows about a bot across its processes, such as how large its batches may be."""

import json
import math
from dataclasses import dataclass

from upcard_referee import limits
from upcard_referee.records.game import FaultRecord
from upcard_referee.text import some_of

BATCH_SECONDS = 0.025
"""A batch this long hides the cost of its message, and games still keep finishing."""
SMALL_BATCH_SECONDS = 0.001
"""A batch this short takes little more time than an empty message does."""
SLOW_ANSWER = 0.02
WARM_UP_BATCHES = 8
"""A bot may be quick to draw and slow to discard, so its batches grow only after this many in a
row with no slow answer. Each table of a slow bot keeps an opponent's process alive for long."""
FEWEST_TABLES = 2
"""With two tables, two slow bots can think at the same time."""


class BatchSizer:
    """Decides how many requests a bot gets at once, and so how many tables it can keep busy."""

    def __init__(self, most_tables: int, move_time: float) -> None:
        self.most_tables = most_tables
        self.batch = 1
        self.ceiling = most_tables
        """A limit on tables that each crash lowers, since a crash means replaying all of them."""
        self.recent_wait = 0.0
        """The longest recent time for one answer. It fades with each batch."""
        self._move_time = move_time
        self._budget = min(BATCH_SECONDS, move_time / 4)
        self._round_trip = math.inf
        self._quick_batches = 0
        self._recent_seconds = self._recent_answers = 0.0

    @property
    def tables(self) -> int:
        """Twice the batch, because about half of the tables are waiting for an opponent."""
        return min(max(FEWEST_TABLES, 2 * self.batch), self.most_tables, self.ceiling)

    @property
    def is_slow(self) -> bool:
        """Whether one of its last few answers was slow."""
        return self.recent_wait > SLOW_ANSWER

    @property
    def plays_slowly(self) -> bool:
        """Whether it is slow on average. One delay on a busy machine does not change this."""
        return self._recent_seconds > SLOW_ANSWER * (self._recent_answers + 10)

    def is_small(self, requests: int) -> bool:
        """Return True if a batch of this size would mostly be the cost of its message."""
        return requests * self._recent_seconds < SMALL_BATCH_SECONDS * self._recent_answers

    def prefer_batches(self) -> None:
        self._budget = self._move_time / 4

    def measure(self, requests: int, seconds: float, *, remote: bool) -> None:
        self.recent_wait = max(seconds / requests, self.recent_wait * 0.7)
        self._recent_seconds = self._recent_seconds * 0.97 + seconds
        self._recent_answers = self._recent_answers * 0.97 + requests
        budget = self._budget
        if remote:
            # The network's share of the time does not shrink with the batch.
            self._round_trip = min(self._round_trip, seconds)
            budget += 2 * self._round_trip
        affordable = int(requests * budget / max(seconds, 1e-6))
        self._quick_batches = self._quick_batches + 1 if affordable else 0
        if seconds > budget:
            # A busy machine can slow down one batch, so only a very slow one drops the size far.
            self.batch = max(1, affordable, self.batch // 2 if seconds < 4 * budget else 0)
        elif self._quick_batches >= WARM_UP_BATCHES:
            self.batch = max(self.batch, min(affordable, 4 * requests))
        self.batch = min(self.batch, limits.REQUESTS_PER_BATCH, self.most_tables)

    def after_failure(self, open_tables: int) -> None:
        self.ceiling = max(1, min(self.ceiling, open_tables) // 2)

    def after_clean_game(self) -> None:
        self.ceiling = min(self.ceiling + 1, limits.TABLES)


@dataclass(eq=False, slots=True)
class BotState:
    id: int
    name: str
    remote: bool
    timed: bool
    sizer: BatchSizer
    timeout_hint: str = ""
    """Advice that is added to the message of a timeout."""
    shared_state: list[str] | None = None
    """The variables that its games share, or None if it has not said. See `SharedState`."""
    is_single_table: bool = False
    """Whether it is launched, and each of its processes asks for one game at a time."""
    memory: int = 0
    """The most bytes that one of its processes has held."""
    has_started: bool = False
    start_seconds: float = 0.0
    """How long its latest process took to send Hello."""
    timed_out: bool = False
    """Whether it has timed out since its last game without a fault."""
    forfeit: FaultRecord | None = None
    """Set if it cannot start, or has stayed away too long. Its games are then forfeited undealt."""
    ready_pairings: int = 0
    """How many of its pairings have a game that is ready to be dealt."""


def describe_shared_state(variables: list[str]) -> tuple[str, str]:
    """Return the rest of a sentence that starts with the bot's name, and the way out."""
    return (
        f"changes {some_of(variables)}, which all its games share, so it plays one game at a time",
        "To play faster, keep a game's state on self. If it is only a cache, add this line to "
        f"the class: shared_caches = {json.dumps(variables, ensure_ascii=False)}",
    )
