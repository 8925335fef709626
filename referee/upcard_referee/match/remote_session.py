"""The session of a bot that dials in. The referee cannot restart it, but it may come back."""

import math

from upcard.events import FaultKind
from upcard.rules.moves import ASK_DISCARD, ASK_NOTHING
from upcard_referee import limits
from upcard_referee.match import messages as events
from upcard_referee.match.bot import BotState
from upcard_referee.match.messages import Close, Command, LinkNews, Send
from upcard_referee.match.session import CONNECTED, Session, State
from upcard_referee.match.table import Changes
from upcard_referee.records.game import fault
from upcard_referee.settings.conditions import Conditions

KEEPALIVE_SECONDS = 4.25
"""Silence counts as a timeout only after keepalive has had time to find a dead link."""


class RemoteSession(Session):
    def __init__(
        self,
        id_: int,
        bot: BotState,
        conditions: Conditions,
        changes: Changes,
        commands: list[Command],
        *,
        absent_forfeit: bool,
    ) -> None:
        super().__init__(id_, bot, conditions, changes, commands)
        self.key = ""
        """What the bot must send as `Hello.session` to go on with its memory intact."""
        self._absent_forfeit = absent_forfeit
        self._leaving = False
        self._last_batch = b""
        self._clock_started = self._state_changed = 0.0
        self._grace_left = conditions.grace
        """How long it may still be away. A decision refills this and connecting does not, or a
        bot could hold up a run by coming and going."""
        self._has_answered = False
        """Whether it has answered any request since it got its present key."""
        self._welcome_was_lost = False
        """Whether it got that key because it seemed never to have received the one before."""
        self._overdue = False
        """Whether its present silence has already cost it a game."""

    @property
    def takes_games(self) -> bool:
        return self.state in CONNECTED and not self._leaving

    def handle(self, event: events.SessionEvent, now: float) -> None:
        if isinstance(event, events.Connected):
            self._connected(event, now)
        elif self.state not in CONNECTED:
            return
        elif isinstance(event, events.Received):
            self._leaving = self._leaving or event.message.HasField("leave")
            decisions = self._receive(event, now)
            if decisions is not None:
                self._start_clock(now)
            if decisions:
                self._grace_left = self._conditions.grace
        elif isinstance(event, events.Garbled):
            self._broke_protocol(event.what, now)
        elif isinstance(event, events.Disconnected):
            self._lose_stream(now)

    def advance(self, now: float) -> None:
        if self.state is State.IDLE:
            if self.queue.waiting:
                self._last_batch = self._send_batch(self._take_batch())
                self._start_clock(now)
            elif self._leaving and not self.queue.seats:
                self._say_goodbye("All your open games are finished.")
                self._go_away(now)
                self._tell("left")

    def close(self, reason: str) -> None:
        if self.state in CONNECTED:
            self._say_goodbye(reason)
            self._move_to(State.AWAY)
        self._move_to(State.CLOSED)
        self._drop_requests()
        self.deadline = math.inf

    def on_deadline(self, now: float) -> None:
        grace = self._conditions.grace
        if self.state is State.AWAY:
            self._give_up(FaultKind.DISCONNECT, f"did not return within {grace:g} s")
        elif self._overdue:
            self._say_goodbye(
                f"The bot is stuck: it gave no answer for {grace:g} s after a timeout."
            )
            self._go_away(now)
            self._give_up(FaultKind.TIMEOUT, f"stayed silent for another {grace:g} s")
        else:
            self._charge_timeout()
            # One long think costs one game, so the bot now gets the grace time to answer.
            # A bot that has never answered is not waited for.
            self._overdue = self._has_answered
            if not self._overdue:
                self._close_finished_requests()
            self._start_clock(now)

    def _connected(self, event: events.Connected, now: float) -> None:
        if self.state in CONNECTED:
            self._go_away(now)  # the driver has closed the older stream
        self._grace_left = max(0.0, self._grace_left - (now - self._state_changed))
        if self.deadline == math.inf and not self.bot.forfeit:
            # Nothing was waiting on the grace time: this is its first Hello, or an arena has
            # given up on it. In a tournament, a refill would let it stop the forfeits at will.
            self._grace_left = self._conditions.grace
        resumed = bool(self.key) and event.hello.session == self.key
        if resumed:
            self._charge_time_away(now)
        else:
            # A link that drops before Welcome arrives leaves the bot with no key to send. That is
            # treated as any dropped link is, but not twice in a row, as the bot may be crashing.
            self._welcome_was_lost = bool(self.key) and not (
                self._has_answered or self._welcome_was_lost
            )
            if self._welcome_was_lost:
                self._charge_time_away(now)
            elif self.key and self.queue.seats:
                self._grace_left = self._conditions.grace  # this absence costs it a game instead
                message = "left in mid-game, and came back as a new process"
                self._charge_oldest(self.open.values(), fault(FaultKind.DISCONNECT, message))
            self.replay_games()
            self.key, self._has_answered = event.new_key, False
            self.bot.shared_state = None  # its code may have changed
        self.bot.forfeit, self._leaving, self._overdue = None, False, False
        self._move_to(State.THINKING if self.open else State.IDLE)
        self._state_changed = now
        self._welcome(event.hello, self.key, now)
        if self.open:
            self._commands.append(Send(self.id, self._last_batch))
        self._start_clock(now)
        self._tell("is back" if resumed else "connected")

    def _go_away(self, now: float) -> None:
        self._move_to(State.AWAY)
        if now - self._state_changed > self._conditions.grace and not self.has_requests:
            # It was connected for a long time and has no request open, so it is not stalling.
            self._grace_left = self._conditions.grace
        self._state_changed = now
        self.deadline = now + self._grace_left

    def _lose_stream(self, now: float) -> None:
        self._go_away(now)
        self._tell(f"disconnected, and has {round(self._grace_left, 1):g} s to return")

    def _broke_protocol(self, what: str, now: float) -> None:
        self._commands.append(Close(self.id, "INVALID_ARGUMENT", f"the bot {what}"))
        if self.queue.seats:
            # It forfeits a game below, so this absence does not also use up its grace time.
            self._grace_left = self._conditions.grace
        self._lose_stream(now)
        self.key = ""  # it has lost one game for this, and starts anew if it returns
        self._charge_oldest(self.open.values(), fault(FaultKind.PROTOCOL, what))

    def _start_clock(self, now: float) -> None:
        self._clock_started = now
        if not self.open:
            self.deadline = math.inf
        elif self._overdue:
            self.deadline = now + self._conditions.grace
        else:
            self.deadline = now + self._time_limit() + KEEPALIVE_SECONDS * self._has_answered

    def _stop_clock(self, now: float) -> float | None:
        seconds, limit = now - self._clock_started, self._time_limit()
        if seconds > limit and not self._overdue:
            # The late answer is dropped, as its game is now over. The others are played.
            self._charge_timeout()
        self._has_answered, self._overdue = True, False
        return min(seconds, limit)

    def _charge_timeout(self) -> None:
        """Forfeit the game of the first open request, since bots answer in order."""
        record = self._timeout()
        first = [seat for seat in self.open.values() if seat in self.queue.seats][:1]
        if first or all(seat.asked > ASK_DISCARD for seat in self.open.values()):
            self._charge_oldest(first, record)
        # Without new time for replays, every later one would time out and cost a game too.
        self._replay_seconds = max(self._replay_seconds, limits.AWAY_SECONDS)

    def _close_finished_requests(self) -> None:
        """Stop waiting for the answers in games that have ended."""
        for request_id, seat in list(self.open.items()):
            if seat.table.game.over:
                del self.open[request_id]
                if seat.asked != ASK_NOTHING:
                    seat.requeue()
        if not self.open:
            self._move_to(State.IDLE)

    def _charge_time_away(self, now: float) -> None:
        """The move clock starts again, and the time that it had run comes out of an allowance."""
        seats = [seat for seat in self.open.values() if seat in self.queue.seats]
        if self.open and self.bot.timed:
            # If only game ends are open, the bot could have used the time on any of its games.
            for seat in seats or self.queue.seats:
                seat.away += now - self._clock_started
            if over := [seat for seat in self.queue.seats if seat.away > limits.AWAY_SECONDS]:
                message = f"was away for over {limits.AWAY_SECONDS:g} s in all while on the clock"
                self._charge_oldest(over, fault(FaultKind.TIMEOUT, message))
                for seat in over:  # one dropped link costs one game
                    seat.away = 0.0

    def _give_up(self, kind: FaultKind, message: str) -> None:
        record = fault(kind, message)
        self.deadline, self.key = math.inf, ""
        self._forfeit_all(record)
        if self._absent_forfeit:
            self.bot.forfeit = record
        self._tell(record.message)

    def _tell(self, text: str) -> None:
        self._commands.append(LinkNews(self.bot.id, text))
