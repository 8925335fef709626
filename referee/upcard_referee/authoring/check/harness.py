"""Play scenarios, with stacked decks, between the bot under check and scripted opponents.

The referee judges as in a tournament. It also watches its own messages, and can add to them what
a later version of the protocol might.
"""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from google.protobuf.message import Message

from upcard import FaultKind
from upcard.rules.deals import Deal, seed_from_text
from upcard.v1 import referee_pb2 as pb
from upcard_referee.bots.program import Program
from upcard_referee.host.launcher import Launcher
from upcard_referee.match.bot import BatchSizer, BotState
from upcard_referee.match.local_session import EXIT_SECONDS, LocalSession
from upcard_referee.match.messages import Command, Connected, Event, Exited, Failed, Report, Send
from upcard_referee.match.pool import Route
from upcard_referee.match.session import CONNECTED, Session, State
from upcard_referee.match.table import Changes, Seat, Table
from upcard_referee.records.game import FaultRecord, fault
from upcard_referee.records.recording import Series
from upcard_referee.referee import Referee
from upcard_referee.schedule.pairing import Contest, Pairing
from upcard_referee.settings.conditions import Conditions

Script = Callable[[Table], object]
"""A script makes one move for the seat on turn, or ends the game."""
SCRIPTED_FAULT = fault(FaultKind.TIMEOUT, "forfeited only because `upcard check` staged it")
_SEED = seed_from_text("check")
"""Every check deals the same cards each time, so that a failure repeats until it is fixed."""
_NUMBER = b"\xc0\x3e\x07"  # field 1000, the number 7
_MESSAGE = b"\xca\x3e\x02\x08\x01"  # field 1001, a message with one field


class Scenario(NamedTuple):
    script: Script
    """What the other seats do."""
    seat: int = 0
    """The bot's seat. Seat 0 is the first to be offered the up-card."""
    stack: Mapping[int, Sequence[int]] = {}
    """Rows of cards to move within each shuffled deck, by the place at which each row starts."""
    unstacked_hands: int = 0
    """How many hands are dealt before the first stacked one."""


class _StackedDeal(Deal):
    def __init__(self, scenario: Scenario, number: int) -> None:
        super().__init__(_SEED, 1, number)
        self.scenario = scenario

    def deck(self, hand: int) -> bytes:
        deck = super().deck(hand)
        rows = self.scenario.stack.items() if hand >= self.scenario.unstacked_hands else ()
        fixed = {place: card for first, row in rows for place, card in enumerate(row, first)}
        rest = (card for card in deck if card not in fixed.values())
        return bytes(fixed[place] if place in fixed else next(rest) for place in range(len(deck)))

    def first_dealer(self, players: int) -> int:
        return players - 1


class _StackedContest(Contest):
    scenario: Scenario

    def deal(self, game_in_series: int) -> Deal:
        return _StackedDeal(self.scenario, self.place)


class _ScriptedSession(Session):
    """Takes every seat but the bot's. It has no stream and no clock."""

    def __init__(self, id_: int, conditions: Conditions, changes: Changes) -> None:
        bot = BotState(id_, "opponent", False, False, BatchSizer(1, conditions.move_time))
        super().__init__(id_, bot, conditions, changes, [])
        self.scripts: dict[Table, Script] = {}

    def advance(self, now: float) -> None:
        seats, self.queue.waiting = self.queue.waiting, []
        for seat in seats:
            seat.queued = False
            table = seat.table
            while (on_turn := table.on_turn) and on_turn.queue is self.queue:
                self.scripts[table](table)
            if on_turn:
                on_turn.enqueue()
            elif seat in self.queue.seats:
                table.finish()


class _FixedSizer(BatchSizer):
    """Keeps the batch size that a check has set."""

    def measure(self, requests: int, seconds: float, *, remote: bool) -> None:
        pass


class _WatchedReferee(Referee):
    hello = pb.Hello()
    last_exit: Exited | None = None
    largest_batch = 0
    sends_additions = False
    """Whether messages get unknown fields and notices, and a wholly unknown message follows."""
    after_batch: Callable[[pb.Batch], None] | None = None

    def handle(self, event: Event) -> None:
        if isinstance(event, Connected):
            self.hello = event.hello
        elif isinstance(event, Exited):
            self.last_exit = event
        super().handle(event)

    def perform(self, command: Command) -> None:
        if not isinstance(command, Send):
            super().perform(command)
            return
        message = pb.PlayResponse.FromString(command.data)
        batch = message.batch
        self.largest_batch = max(self.largest_batch, len(batch.ids))
        if self.sends_additions:
            for table, ask in zip(batch.tables, batch.asks, strict=True):
                if ask != pb.ASK_NOTHING:
                    batch.notices.add(table=table).MergeFromString(_MESSAGE)
            _add_fields(message)
            super().perform(Send(command.session, message.SerializeToString()))
            command = Send(command.session, _MESSAGE)
        super().perform(command)
        if self.after_batch and batch.ids:
            self.after_batch(batch)


def _add_fields(message: Message) -> None:
    for each, value in message.ListFields():
        if each.message_type:
            for part in [value] if isinstance(value, Message) else value:
                _add_fields(part)
    message.MergeFromString(_NUMBER)


@dataclass
class FaultError(Exception):
    """The bot did something that would forfeit a game."""

    fault: FaultRecord
    at_game_end: bool = False


@dataclass
class Times:
    """The bot's measured times, in seconds."""

    start: float | None = None
    whole_games: list[Seat] = field(default_factory=list)
    """The bot's seats in ordinary games, which hold its clocks."""
    in_batches: float = 0.0
    """The time for each answer, at the largest batch size that was tried."""


class Harness:
    """One bot, and a referee for it alone. Use it within `async with harness.referee`."""

    def __init__(
        self, program: Program, conditions: Conditions, launcher: Launcher, times: Times
    ) -> None:
        self.program, self.conditions, self.times = program, conditions, times
        self.referee = _WatchedReferee(conditions, launcher, self._report, [program])
        core = self.referee.core
        self.session = core.session_of(program.entry.id)
        self.sizer = self.session.bot.sizer = _FixedSizer(conditions.tables, conditions.move_time)
        self._opponent = _ScriptedSession(-self.session.id, conditions, core.changes)
        core.pool.add(self._opponent, Route(self._opponent.bot))
        self._open_tables: list[Table] = []
        self._referee_error: BaseException | None = None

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

    async def play(self, *scenarios: Scenario) -> list[Seat]:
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
        pairing = Pairing(1, tuple(range(rules.players)), False, 1, 1, 1, 1, _SEED)
        contest = _StackedContest(pairing, len(scripts))
        contest.scenario = scenario
        table = Table(len(scripts), rules, Series(contest, []), queues)
        scripts[table] = scenario.script
        self._open_tables.append(table)
        return table.seats[scenario.seat]

    async def finish(self) -> None:
        """Play until the bot has answered the game-end request of every table."""
        await self.until(lambda: self.session.is_unused)
        self._open_tables = []

    async def until(self, condition: Callable[[], object]) -> None:
        """Wait for the condition. Raises FaultError if the bot fails first."""
        while not self._referee_error:
            for each in (each for table in self._open_tables for each in table.faults):
                if each.message != SCRIPTED_FAULT.message:
                    raise FaultError(each)
            if isinstance(self.session, LocalSession) and self.session.failure:
                raise FaultError(self.session.failure, self.session.failed_at_game_end)
            if condition():
                return
            self.referee.wake()  # An idle core acts on what a check has begun only at a tick.
            await asyncio.sleep(0.003)
        raise self._referee_error

    def _report(self, report: Report) -> None:
        if isinstance(report, Failed):
            self._referee_error = self._referee_error or report.error
