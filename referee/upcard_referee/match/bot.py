"""What the core knows about a bot, across all of its processes."""

from dataclasses import dataclass

from upcard_referee.match.batch_sizer import BatchSizer
from upcard_referee.records.game import FaultRecord


@dataclass(eq=False, slots=True)
class BotState:
    id: int
    name: str
    remote: bool
    timed: bool
    sizer: BatchSizer
    timeout_hint: str = ""
    """Advice that is added to the message of a timeout."""
    has_started: bool = False
    start_seconds: float = 0.0
    """How long its latest process took to send Hello."""
    timed_out: bool = False
    """Whether it has timed out since its last game without a fault."""
    forfeit: FaultRecord | None = None
    """Set if it cannot start, or has stayed away too long. Its games are then forfeited undealt."""
    ready_pairings: int = 0
    """How many of its pairings have a game that is ready to be dealt."""
