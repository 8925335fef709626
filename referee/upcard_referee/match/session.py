"""A session: one stream of batches to a bot, and the seats that it plays.

`LocalSession` and `RemoteSession` add what differs between a launched bot and one that dials
in: how it is timed, and what follows when it fails.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from enum import Enum

from upcard.events import FaultKind
from upcard.rules.moves import ASK_DISCARD
from upcard.v1 import referee_pb2 as pb
from upcard.wire.codes import VERSION, write_rules
from upcard_referee import limits
from upcard_referee.match.batching import game_time_spent, play_answers, write_batch
from upcard_referee.match.bot import BotState, describe_shared_state
from upcard_referee.match.faults import oldest_game
from upcard_referee.match.messages import Close, Command, LinkNews, Received, Send, SessionEvent
from upcard_referee.match.table import REPLAYED, Changes, Seat, SeatQueue, age
from upcard_referee.records.game import FaultRecord, fault
from upcard_referee.settings.conditions import Conditions
from upcard_referee.text import one_line

BATCH_SLACK = 1.05
"""In a batch, one answer may run this much over the move time if the others make up for it.
The SDK may hold finished answers for a moment, and their time would count against the next."""
REPLAY_SLACK = 1.5
"""How much longer than the first time a new process may take to go through its games again."""
UNTIMED_SECONDS = 86_400.0


class State(Enum):
    STOPPED = "It has no process."
    QUEUED_TO_START = "It waits for a CPU slot to start a process in."
    STARTING = "Its process has not yet sent Hello."
    IDLE = "It is connected, and has no request."
    QUEUED = "It has requests, and waits for a CPU slot."
    THINKING = "It has a batch open, and its clock runs."
    STOPPING = "Its process is being ended."
    AWAY = "It is a remote bot with no stream."
    CLOSED = "It is over for good."


TRANSITIONS = {
    State.STOPPED: {State.QUEUED_TO_START, State.CLOSED},
    State.QUEUED_TO_START: {State.STARTING, State.STOPPED},
    State.STARTING: {State.IDLE, State.STOPPING},
    State.IDLE: {State.QUEUED, State.THINKING, State.STOPPING, State.AWAY},
    State.QUEUED: {State.THINKING, State.STOPPING},
    State.THINKING: {State.IDLE, State.STOPPING, State.AWAY},
    State.STOPPING: {State.STOPPED},
    State.AWAY: {State.IDLE, State.THINKING, State.CLOSED},
    State.CLOSED: set(),
}
CONNECTED = (State.IDLE, State.QUEUED, State.THINKING)


class Session(ABC):
    """Keeps a bot's seats, sends their requests in batches, and plays the answers.

    Only `advance` is abstract, because the scripted opponent in `upcard check` has no stream and
    so never gets an event or a deadline.
    """

    def __init__(
        self,
        id_: int,
        bot: BotState,
        conditions: Conditions,
        changes: Changes,
        commands: list[Command],
    ) -> None:
        self.id = id_
        self.bot = bot
        self.state = State.AWAY if bot.remote else State.STOPPED
        self.queue = SeatQueue(id_, changes)
        self.open: dict[int, Seat] = {}
        """The unanswered requests of the open batch, by id."""
        self.deadline = math.inf
        """When `on_deadline` is next due."""
        self.idle_since = 0.0
        """When it last finished a batch, or connected."""
        self._conditions = conditions
        self._commands = commands
        self._hello = pb.Hello()
        self._next_id = 1
        self._batch_size = 0
        self._batch_seconds = 0.0
        self._empty_messages = 0
        self._replaying = False
        self._replay_seconds = 0.0
        """The time that is left for the requests being replayed."""

    @abstractmethod
    def advance(self, now: float) -> None:
        """Take the next step toward sending the waiting seats their requests."""

    def handle(self, event: SessionEvent, now: float) -> None:
        raise NotImplementedError

    def on_deadline(self, now: float) -> None:
        raise NotImplementedError

    def close(self, reason: str) -> None:
        """Send Goodbye and drop any requests. Its games must be over or cancelled."""
        raise NotImplementedError

    def _broke_protocol(self, what: str, now: float) -> None:
        raise NotImplementedError

    def _stop_clock(self, now: float) -> float | None:
        """Return the time that an answer took, or None if the answer is not to be played."""
        raise NotImplementedError

    @property
    def has_requests(self) -> bool:
        return bool(self.queue.waiting or self.open)

    @property
    def is_unused(self) -> bool:
        return not (self.queue.seats or self.has_requests)

    def replay_games(self) -> None:
        """Queue every game again from its start, for a process that remembers nothing."""
        queue = self.queue
        seats = dict.fromkeys([*self.open.values(), *queue.waiting, *queue.seats])
        self._drop_requests()
        for seat in seats:
            seat.table.prepare_replay(seat)
            seat.requeue()
        # The time that these games first took is the sum of their thinking times. For a bot
        # that answers a whole batch as quickly as one request, it is instead the time of all
        # the batches of the longest game, since each of its requests needs a batch of its own.
        shares = sum(seat.thinking for seat in queue.seats)
        first_time = max([shares, *(seat.waited for seat in queue.seats)])
        self._replay_seconds = REPLAY_SLACK * first_time + limits.AWAY_SECONDS
        self._replaying = True

    def _move_to(self, state: State) -> None:
        assert state in TRANSITIONS[self.state], f"{self.state.name} cannot become {state.name}"
        self.state = state

    def _welcome(self, hello: pb.Hello, key: str, now: float) -> None:
        conditions, sizer = self._conditions, self.bot.sizer
        self.bot.has_started = True
        self.idle_since = now
        self._empty_messages = 0
        self._hello = hello
        self._limit_tables()
        self.bot.is_single_table = hello.tables == 1 and not self.bot.remote
        if hello.prefers_batches:
            sizer.prefer_batches()
        welcome = pb.Welcome(
            version=VERSION,
            name=self.bot.name,
            session=key,
            rules=write_rules(conditions.rules),
            tables=min(hello.tables or conditions.tables, conditions.tables),
            move_seconds=conditions.move_time if self.bot.timed else UNTIMED_SECONDS,
            game_seconds=self._game_time or 0,
            grace_seconds=conditions.grace,
        )
        self._commands.append(Send(self.id, pb.PlayResponse(welcome=welcome).SerializeToString()))

    def _limit_tables(self) -> None:
        hello, sizer, most = self._hello, self.bot.sizer, self._conditions.tables
        may_mix_games = hello.watches_state and self.bot.shared_state != []
        sizer.most_tables = 1 if may_mix_games else min(hello.tables or most, most)

    def _note_shared_state(self, found: Sequence[str]) -> None:
        if not self.bot.shared_state:
            self.bot.shared_state = [one_line(name[: limits.NAME_LENGTH]) for name in found[:20]]
            self._limit_tables()
            if found and self._conditions.tables > 1:
                text = ". ".join(describe_shared_state(self.bot.shared_state))
                self._commands.append(LinkNews(self.bot.id, text))

    def _say_goodbye(self, reason: str) -> None:
        goodbye = pb.PlayResponse(goodbye=pb.Goodbye(reason=reason))
        self._commands += Send(self.id, goodbye.SerializeToString()), Close(self.id)

    def _take_batch(self) -> list[Seat]:
        """Remove the next batch's seats from the queue, oldest games first."""
        queue, size = self.queue, self.bot.sizer.batch
        if self._replaying:
            # Replayed requests go in batches of their own, so that their time can be limited
            # and a fault among them is not blamed on another game. Game ends go first.
            ended = [seat for seat in queue.waiting if seat.table.game.over]
            if seats := ended or [seat for seat in queue.waiting if seat.past]:
                return self._take(seats[:size])
            self._replaying = False
        if len(queue.waiting) > size:
            queue.waiting.sort(key=age)
        seats, queue.waiting = queue.waiting[:size], queue.waiting[size:]
        return seats

    def _take(self, seats: list[Seat]) -> list[Seat]:
        taken = set(seats)
        self.queue.waiting = [seat for seat in self.queue.waiting if seat not in taken]
        return seats

    def _send_batch(self, seats: list[Seat]) -> bytes:
        self._move_to(State.THINKING)
        ids = range(self._next_id, self._next_id + len(seats))
        self._next_id = ids.stop
        self.open = dict(zip(ids, seats, strict=True))
        message = write_batch(seats, ids.start, self._game_time)
        self._commands.append(Send(self.id, message))
        self._batch_size, self._batch_seconds = len(seats), 0.0
        # A bot may answer a request twice, so each allows one more message that answers nothing.
        self._empty_messages = max(self._empty_messages - len(seats), 0)
        return message

    def _receive(self, event: Received, now: float) -> int | None:
        """Check a message, play its answers, and return how many of them were decisions.

        Returns None if the message answered no open request, or came too late to be played.
        """
        answers = event.message.answers
        ids = answers.ids[:]
        if not len(ids) == len(answers.actions) == len(answers.cards):
            self._broke_protocol("sent answers whose lists differ in length", now)
        elif max(len(ids), len(answers.details)) > 2 * limits.REQUESTS_PER_BATCH:
            self._broke_protocol("sent far more answers than a batch has requests", now)
        elif ids and not 0 < min(ids) <= max(ids) < self._next_id:
            self._broke_protocol("answered a request that it was never sent", now)
        elif not self.open.keys().isdisjoint(ids):
            if (seconds := self._stop_clock(now)) is not None:
                return self._play(event, ids, seconds, now)
        elif event.message.HasField("hello"):
            self._broke_protocol("sent a second Hello", now)
        elif self._empty_messages >= limits.IDLE_MESSAGES:
            self._broke_protocol("flooded its stream with messages that answer nothing", now)
        else:
            self._empty_messages += 1
            if event.message.HasField("shared_state"):
                self._note_shared_state(event.message.shared_state.variables)
        return None

    def _play(self, event: Received, ids: list[int], seconds: float, now: float) -> int:
        game_time, is_replay = self._game_time, self._batch_is_replay
        answers = event.message.answers
        decisions = play_answers(self.open, ids, answers, seconds, game_time, event.output)
        if is_replay:
            self._replay_seconds -= seconds
        elif game_time and not decisions:
            self._charge_game_clocks(seconds, game_time)
        self._batch_seconds += seconds
        if not self.open:
            self.bot.sizer.measure(self._batch_size, self._batch_seconds, remote=self.bot.remote)
            self.idle_since = now
            self._move_to(State.IDLE)
        return decisions

    def _charge_game_clocks(self, seconds: float, game_time: float) -> None:
        """Share time that went into no decision among the games that it could have helped."""
        seats = [seat for seat in self.open.values() if seat in self.queue.seats]
        seats = seats or list(self.queue.seats)
        for seat in seats:
            seat.thinking += seconds / len(seats)
            if seat.thinking > game_time:
                seat.table.charge(seat, game_time_spent(game_time))

    @property
    def _game_time(self) -> float | None:
        return self._conditions.game_time if self.bot.timed else None

    @property
    def _batch_is_replay(self) -> bool:
        return self._replaying and any(seat.asked == REPLAYED for seat in self.open.values())

    def _time_limit(self) -> float:
        """Return the seconds that the next answer may take."""
        if not self.bot.timed:
            return math.inf
        limit = self._move_limit()
        return min(limit, self._game_clock_limit(), self._replay_limit())

    def _timeout(self) -> FaultRecord:
        """Return the fault for an answer that passed `_time_limit`."""
        limit, game_time = self._move_limit(), self._game_time
        if game_time and self._game_clock_limit() < limit:
            return game_time_spent(game_time)
        if self._replay_limit() < limit:
            return fault(FaultKind.TIMEOUT, "took too long to go through its open games again")
        message = f"gave no answer within {self._conditions.move_time:g} s"
        return fault(FaultKind.TIMEOUT, f"{message}{self.bot.timeout_hint}")

    def _move_limit(self) -> float:
        move_time = self._conditions.move_time
        return min(move_time * BATCH_SLACK, move_time * self._batch_size - self._batch_seconds)

    def _game_clock_limit(self) -> float:
        game_time, seats = self._game_time, self.open.values()
        if game_time and all(seat.asked <= ASK_DISCARD for seat in seats):
            return sum(game_time - seat.thinking for seat in seats)
        return math.inf

    def _replay_limit(self) -> float:
        return self._replay_seconds if self._batch_is_replay else math.inf

    def _charge_oldest(self, likely: Iterable[Seat], record: FaultRecord) -> None:
        if seat := oldest_game(likely, self.queue.seats):
            seat.table.charge(seat, record)

    def _forfeit_all(self, record: FaultRecord) -> None:
        """Forfeit every unfinished game of a bot that is no longer there to be told."""
        for seat in list(self.queue.seats):
            seat.table.charge(seat, record)
        self._drop_requests()

    def _drop_requests(self) -> None:
        self.open, self.queue.waiting = {}, []
