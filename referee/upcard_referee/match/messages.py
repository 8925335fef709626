"""The events that go into the core, and the commands and reports that come out.

`bot` is an entry's id, and `session` a session's. Reports are plain values, so that they can be
sent between processes.
"""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from upcard.v1 import referee_pb2 as pb
from upcard_referee.records.game import Entry, FaultRecord, GameRecord
from upcard_referee.schedule.pairing import Pairing


class Entered(NamedTuple):
    """A bot may be assigned games from now on."""

    entry: Entry
    timed: bool = True
    """False for a person, who has no clock."""
    timeout_hint: str = ""


class Withdrawn(NamedTuple):
    """A bot leaves for good. Its pairings must have been cancelled first."""

    bot: int
    reason: str


class Assigned(NamedTuple):
    """These contests of a pairing are to be played."""

    pairing: Pairing
    places: Sequence[int]
    first: bool = False
    """Whether the first few of them go ahead of all other games."""


class Cancelled(NamedTuple):
    """What is left of a pairing is dropped, open games included."""

    pairing: int


class Held(NamedTuple):
    """While `held`, no game is dealt and no bot is launched for one. Open games go on."""

    held: bool


class Connected(NamedTuple):
    """A bot sent a Hello with a valid token."""

    session: int
    hello: pb.Hello
    new_key: str
    """A random text, which becomes `Welcome.session` unless the bot resumes an earlier one."""


class Received(NamedTuple):
    """A bot sent a message after its Hello. One such event answers a whole batch."""

    session: int
    message: pb.PlayRequest
    output: bytes = b""
    """The last that the bot's process printed, which is kept with an illegal move."""


class Garbled(NamedTuple):
    """A bot sent bytes that are no valid message."""

    session: int
    what: str


class Disconnected(NamedTuple):
    """A bot's stream ended."""

    session: int


class Exited(NamedTuple):
    """A process and all of its children are gone. Each `Launch` leads to exactly one of these."""

    session: int
    ending: str | None
    """How it ended, as in "exited with code 3", or None if the referee killed it."""
    output: str = ""


class OutOfMemory(NamedTuple):
    """A sandboxed bot's processes together passed the memory limit."""

    session: int


class CpuSample(NamedTuple):
    """The reply to `SampleCpu`. Times are seconds since the process was launched."""

    session: int
    used: float
    """The CPU time of the process and its children."""
    threads: dict[int, tuple[float, float]]
    """For each thread, the time that it ran and the time that it waited for a core.

    It is empty on a system that does not tell.
    """
    runnable: bool
    """Whether any thread is running or waiting for a core right now."""
    referee_stalled: float = 0.0
    """How long the referee's clock has stood still in all, while processes ran on."""
    is_audit: bool = False


class MemorySample(NamedTuple):
    """The bytes that this referee's bots could still take, and those that some of them hold."""

    free: float
    held: dict[int, int]
    """By session, for the processes that have just been measured."""


class TimerFired(NamedTuple):
    """Time has passed. It must come soon after `MatchCore.next_deadline()`."""

    date: float
    """Seconds since 1970, for the records of the games that end next."""


class Finishing(NamedTuple):
    """No more games will come, so each bot is sent Goodbye once it has answered everything."""

    reason: str = "The tournament is over."


SessionEvent = Connected | Received | Garbled | Disconnected | Exited | OutOfMemory | CpuSample
Event = (
    SessionEvent
    | Entered
    | Withdrawn
    | Assigned
    | Cancelled
    | Held
    | MemorySample
    | TimerFired
    | Finishing
)


class Finished(NamedTuple):
    """A contest is over."""

    pairing: int
    place: int
    games: list[GameRecord]


class CannotStart(NamedTuple):
    """A bot could not be launched, and forfeits all the games that it has left."""

    bot: int
    fault: FaultRecord


class LinkNews(NamedTuple):
    """News of a bot, as when it connects. The text is a sentence without its start, the name."""

    bot: int
    text: str


class Printed(NamedTuple):
    """A launched bot has printed something for the first time."""

    bot: int


class Failed(NamedTuple):
    """The referee itself cannot go on. No bot forfeits a game for that."""

    error: BaseException


Report = Finished | CannotStart | LinkNews | Printed | Failed
Reporter = Callable[[Report], None]


Status = Literal["OK", "INVALID_ARGUMENT"]
"""The name of a gRPC status code."""


class Launch(NamedTuple):
    """Start a process of this bot, with a token that leads to this session."""

    session: int
    bot: int


class Kill(NamedTuple):
    """End the session's process and its children, and then send `Exited`."""

    session: int
    after: float = 0.0
    """The seconds that it first gets to exit by itself."""
    print_stack: bool = False
    """Whether a Python bot is first made to print where it is stuck."""


class Pause(NamedTuple):
    """Suspend the session's processes until the next `Send` or `Kill`."""

    session: int


class Send(NamedTuple):
    session: int
    data: bytes
    """An encoded `PlayResponse`."""


class Close(NamedTuple):
    """End the session's stream. No later message from that stream may reach the core."""

    session: int
    status: Status = "OK"
    reason: str = ""


class SampleCpu(NamedTuple):
    """Send a `CpuSample` at once."""

    session: int
    before_answers: bool = False
    """Whether to send one more just before each message from the bot, until the next `Send`."""
    is_audit: bool = False
    """Whether only `used` is wanted, which costs far less than the threads do."""


Command = Launch | Kill | Pause | Send | Close | SampleCpu | Finished | CannotStart | LinkNews
