"""Play scenarios between the bot under check and scripted opponents.

The referee judges as in a tournament. It also watches its own messages, and can add to them what
a later version of the protocol might.
"""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from google.protobuf.message import Message

from upcard.v1 import referee_pb2 as pb
from upcard_referee.authoring.check.scenarios import SCRIPTED_FAULT, Scenario, ScriptedSession
from upcard_referee.bots.program import Program
from upcard_referee.match import messages as commands
from upcard_referee.match import messages as events
from upcard_referee.match.bot import BatchSizer
from upcard_referee.match.local_session import EXIT_SECONDS, LocalSession
from upcard_referee.match.pool import Route
from upcard_referee.match.session import CONNECTED, State
from upcard_referee.match.table import Seat, Table
from upcard_referee.records.game import FaultRecord
from upcard_referee.referee import Referee
from upcard_referee.settings.conditions import Conditions

_NUMBER = b"\xc0\x3e\x07"  # field 1000, the number 7
_MESSAGE = b"\xca\x3e\x02\x08\x01"  # field 1001, a message with one field


def with_additions(message: pb.PlayResponse) -> list[pb.PlayResponse]:
    """Return the message with unknown fields and notices, and then a wholly unknown message."""
    batch = message.batch
    for table, ask in zip(batch.tables, batch.asks, strict=True):
        if ask != pb.ASK_NOTHING:
            batch.notices.add(table=table).MergeFromString(_MESSAGE)
    _add_fields(message)
    return [message, pb.PlayResponse.FromString(_MESSAGE)]


def _add_fields(message: Message) -> None:
    for each, value in message.ListFields():
        if each.message_type:
            for part in [value] if isinstance(value, Message) else value:
                _add_fields(part)
    message.MergeFromString(_NUMBER)


class CheckReferee(Referee):
    hello = pb.Hello()
    last_exit: events.Exited | None = None
    largest_batch = 0
    sends_additions = False
    """Whether messages get fields that the bot cannot know."""
    after_batch: Callable[[pb.Batch], None] | None = None

    def handle(self, event: events.Event) -> None:
        if isinstance(event, events.Connected):
            self.hello = event.hello
        elif isinstance(event, events.Exited):
            self.last_exit = event
        super().handle(event)

    def perform(self, command: commands.Command) -> None:
        if not isinstance(command, commands.Send):
            super().perform(command)
            return
        message = pb.PlayResponse.FromString(command.data)
        self.largest_batch = max(self.largest_batch, len(message.batch.ids))
        for each in with_additions(message) if self.sends_additions else [message]:
            super().perform(commands.Send(command.session, each.SerializeToString()))
        if self.after_batch and message.batch.ids:
            self.after_batch(message.batch)


class FaultError(Exception):
    """The bot did something that would forfeit a game."""

    def __init__(self, fault: FaultRecord, *, at_game_end: bool = False) -> None:
        self.fault = fault
        self.at_game_end = at_game_end


class AdviceError(Exception):
    """The bot did something allowed but unwise. The arguments are what it did, and its output."""


class NotReachedError(Exception):
    """The check does not apply to this bot. The text says why."""


@dataclass
class Times:
    """The bot's measured times, in seconds."""

    start: float | None = None
    whole_games: list[Seat] = field(default_factory=list)
    """The bot's seats in ordinary games, which hold its clocks."""
    in_batches: float = 0.0
    """The time for each answer, at the largest batch size that was tried."""


def mean_time(seats: Sequence[Seat]) -> float:
    return sum(seat.thinking for seat in seats) / max(1, sum(seat.answers for seat in seats))


class FixedSizer(BatchSizer):
    """Keeps the batch size that a check has set."""

    def measure(self, requests: int, seconds: float, *, remote: bool) -> None:
        pass


class Harness:
    def __init__(
        self, referee: CheckReferee, conditions: Conditions, program: Program, times: Times
    ) -> None:
        referee.enter(program)
        self.referee = referee
        self.conditions = conditions
        self.program = program
        self.times = times
        self.session = referee.core.session_of(program.entry.id)
        self.sizer = self.session.bot.sizer = FixedSizer(conditions.tables, conditions.move_time)
        self._opponent = ScriptedSession(-self.session.id, conditions, referee.core.changes)
        referee.core.pool.add(self._opponent, Route(self._opponent.bot))
        self._open_tables: list[Table] = []

    async def start(self) -> None:
        """Wait until the bot is running and has been welcomed."""
        if isinstance(self.session, LocalSession):
            self.session.start()
        await self.until(lambda: self.session.state in CONNECTED)

    async def stop(self) -> None:
        """Send Goodbye, and wait until the process has exited or been killed."""
        assert isinstance(self.session, LocalSession)
        patience = max(EXIT_SECONDS, self.conditions.move_time)
        self.session.stop("This part of the check is over.", patience)
        await self.until(lambda: self.session.state is State.STOPPED)

    async def play(self, scenarios: Sequence[Scenario]) -> list[Seat]:
        """Play as many at once as the bot allows, and return its seats."""
        await self.start()
        seats: list[Seat] = []
        while ready := scenarios[len(seats) : len(seats) + self.sizer.most_tables]:
            seats += map(self.deal, ready)
            await self.finish()
        return seats

    def deal(self, scenario: Scenario) -> Seat:
        """Open a table, and return the bot's seat. Nobody moves before the next `await`."""
        rules, scripts = self.conditions.rules, self._opponent.scripts
        queues = [self._opponent.queue] * rules.players
        queues[scenario.seat] = self.session.queue
        table = Table(len(scripts), rules, scenario.series(len(scripts), rules.players), queues)
        scripts[table] = scenario.script
        self._open_tables.append(table)
        return table.seats[scenario.seat]

    async def finish(self) -> None:
        """Play until the bot has answered the game-end request of every table."""
        await self.until(lambda: self.session.is_unused)
        self._open_tables = []

    async def until(self, condition: Callable[[], object]) -> None:
        """Wait for the condition. Raises FaultError if the bot fails first."""
        while True:
            for table in self._open_tables:
                for fault in table.faults:
                    if fault.message != SCRIPTED_FAULT.message:
                        raise FaultError(fault)
            if isinstance(self.session, LocalSession) and self.session.failure:
                raise FaultError(self.session.failure, at_game_end=self.session.failed_at_game_end)
            if condition():
                return
            await asyncio.sleep(0.003)
