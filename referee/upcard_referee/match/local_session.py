"""The session of a bot that the referee launches, and launches again when it fails."""

from __future__ import annotations

import math

from upcard.events import FaultKind
from upcard.rules.moves import ASK_DISCARD, ASK_NOTHING
from upcard_referee.match import faults
from upcard_referee.match import messages as events
from upcard_referee.match.bot import BotState
from upcard_referee.match.clock import CpuAccount, MoveClock
from upcard_referee.match.cpu_slots import CpuSlots, Priority
from upcard_referee.match.messages import (
    CannotStart,
    Close,
    Command,
    Kill,
    Launch,
    Pause,
    SampleCpu,
)
from upcard_referee.match.session import CONNECTED, Session, State
from upcard_referee.match.table import Changes, Seat, age
from upcard_referee.records.game import FaultRecord, fault
from upcard_referee.settings.conditions import Conditions

EXIT_SECONDS = 2.0
"""How long a process has to exit by itself once its stream has ended."""
START_ATTEMPTS = 3
"""The launches in a row that may fail, for a bot that has started before."""
FIRST_SAMPLE = 0.04
"""A sample costs more than a quick answer, so none is taken before an answer has run this long."""
SAMPLE_SECONDS = 0.1
PAUSE_SECONDS = 5.0
"""How long a bot is paused between turns, after it was last found using a core there."""


class LocalSession(Session):
    def __init__(
        self,
        id_: int,
        bot: BotState,
        conditions: Conditions,
        changes: Changes,
        commands: list[Command],
        slots: CpuSlots,
    ) -> None:
        super().__init__(id_, bot, conditions, changes, commands)
        self.failure: FaultRecord | None = None
        """The fault of its latest failed process, whether or not that cost a game."""
        self.failed_at_game_end = False
        """Whether that process had only game-end requests open."""
        self.batches = 0
        """How many batches its present process has been sent."""
        self._slots = slots
        self._goodbye: str | None = None
        """Set once it is to close: the reason that the bot is given."""
        self._search: faults.Search | None = None
        self._failed_starts = 0
        self._went_again = False
        """Whether its last batch went ahead of the sessions that were waiting."""
        self._forget_process()

    def _forget_process(self) -> None:
        self._has_connected = False
        self._only_game_ends = True
        """Whether every request that this process has had was the end of a game."""
        self._fault: FaultRecord | None = None
        """Why the process is being ended, or None if it did nothing wrong."""
        self._clock = MoveClock(0.0)
        self._limit = 0.0
        self._account = CpuAccount()
        self._on_clock = 0.0
        """The wall time that this process has taken over its answers, in all."""
        self._pause_until = 0.0

    def start(self) -> None:
        """Launch a process, unless there is one."""
        if self.state is State.STOPPED and not self.bot.forfeit:
            self._move_to(State.QUEUED_TO_START)
            self._slots.request(self.id, "starting", Priority())

    def stop(self, reason: str, exit_seconds: float = EXIT_SECONDS) -> None:
        """End the process with no fault. The next request launches another."""
        if self.state is State.QUEUED_TO_START:
            self._slots.release(self.id)
            self._move_to(State.STOPPED)
        elif self.state in CONNECTED:
            self._say_goodbye(reason)
            self._kill(None, Kill(self.id, exit_seconds))
        elif self.state is State.STARTING:
            self._kill(None, Kill(self.id))

    def close(self, reason: str) -> None:
        self._goodbye = reason
        self._drop_requests()
        self.stop(reason)

    @property
    def is_closing(self) -> bool:
        return self._goodbye is not None

    def advance(self, now: float) -> None:
        if self.state is State.IDLE and self.queue.waiting:
            self._move_to(State.QUEUED)
            sizer = self.bot.sizer
            if self.bot.timed_out:
                self._slots.request(self.id, "timed out", Priority())
            elif sizer.is_slow:
                oldest = min(map(age, self.queue.waiting))
                self._slots.request(self.id, "slow", Priority(oldest, sizer.recent_wait))
            else:
                self._request_quick_slot(now)
        elif self.state is State.STOPPED:
            if self.is_closing:
                self._move_to(State.CLOSED)
            elif self.bot.forfeit:
                self._forfeit_all(self.bot.forfeit)
            elif self.queue.waiting:
                self.start()

    def _request_quick_slot(self, now: float) -> None:
        """Ask for a slot in a way that makes tables move together, in fewer and fuller messages.

        A bot that has just drawn goes again at once, so that its discards all reach its opponents
        at the same time. And a batch that is less work than its message waits until an opponent
        has answered, because those answers will add to it. That wait lasts `FIRST_SAMPLE` at most.
        A first game that is played alone goes ahead of all, since the bot's others wait for it.
        """
        if self._hello.watches_state and self.bot.shared_state is None:
            self._slots.request(self.id, "quick", Priority(), first=True)
            return
        self._went_again = self.idle_since == now and not self._went_again
        seat = self.queue.waiting[-1]
        is_small = self.bot.sizer.is_small(len(self.queue.waiting))
        opponent = seat.table.sessions[seat.index - 1] if is_small else None
        self._slots.request(self.id, "quick", Priority(after=opponent), first=self._went_again)

    def use_slot(self, now: float) -> None:
        """Start the process, or send the batch, that has been waiting for a CPU slot."""
        if self.state is State.QUEUED:
            seats = self._take_batch()
            self._only_game_ends = self._only_game_ends and all(s.table.game.over for s in seats)
            self._send_batch(seats)
            self._start_clock(now)
        elif self.bot.forfeit:
            self.stop("")
            self.queue.changes.sessions[self.id] = None
        else:
            self._move_to(State.STARTING)
            self._commands.append(Launch(self.id, self.bot.id))
            self.batches = 0
            self._clock, self._limit = MoveClock(now, from_launch=True), self._conditions.start_time
            self.deadline = now + min(2 * SAMPLE_SECONDS, self._limit)

    def handle(self, event: events.SessionEvent, now: float) -> None:
        if isinstance(event, events.Exited):
            self._exited(event)
        elif self.state not in CONNECTED and self.state is not State.STARTING:
            return  # the process is already being ended, and the first reason stands
        elif isinstance(event, events.Received):
            if self._receive(event, now) is not None:
                self._after_answers(now)
        elif isinstance(event, events.CpuSample):
            self._sampled(event, now)
        elif isinstance(event, events.Connected):
            self._connected(event, now)
        elif isinstance(event, events.Garbled):
            self._broke_protocol(event.what, now)
        elif isinstance(event, events.Disconnected):
            # If the process now exits, then the fault was a crash.
            record = fault(FaultKind.DISCONNECT, "closed its stream")
            self._kill(record, Kill(self.id, EXIT_SECONDS))
        else:
            message = f"used more than its {self._conditions.memory} MiB of memory"
            self._kill(fault(FaultKind.CRASH, message), Kill(self.id))

    def on_deadline(self, now: float) -> None:
        """Ask for a CPU sample. `_check_clock` then times the bot out, or sets a new deadline."""
        self.deadline = math.inf
        self._commands.append(SampleCpu(self.id, before_answers=self.state is State.THINKING))

    def audit(self) -> None:
        """Ask for a sample, to find a sandboxed bot's use of the CPU between its turns."""
        if self.state in CONNECTED:
            self._commands.append(SampleCpu(self.id, is_audit=True))

    def _connected(self, event: events.Connected, now: float) -> None:
        self._slots.release(self.id)
        self._move_to(State.IDLE)
        self._has_connected, self._failed_starts = True, 0
        self.bot.start_seconds = now - self._clock.started
        self.deadline = math.inf
        self._welcome(event.hello, event.new_key, now)
        if self._conditions.sandbox:
            self.audit()

    def _take_batch(self) -> list[Seat]:
        """While a search goes on, replay its suspects and then ask them one at a time."""
        if self._search and not any(seat.table.game.over for seat in self.queue.waiting):
            if suspects := self._search.playing:
                replays = [seat for seat in suspects if seat.past][: self.bot.sizer.batch]
                return self._take(replays or suspects[:1])
            self._search = None
        elif self._search:
            self._replaying = True  # so that the game ends go in a batch of their own
        return super()._take_batch()

    def _start_clock(self, now: float) -> None:
        self.batches += 1
        self._clock, self._limit = MoveClock(now), self._time_limit()
        # A slow bot is sampled from the start, so that all of its waits for a core are refunded.
        if self.bot.sizer.is_slow:
            self.on_deadline(now)
        else:
            self.deadline = now + min(FIRST_SAMPLE, self._limit / 10)

    def _stop_clock(self, now: float) -> float | None:
        seconds = self._clock.charged(now) + self._account.debt
        if seconds > self._limit:
            self._time_out()
            return None
        self._account.settle()
        self._on_clock += now - self._clock.started
        if self._search and len(self.open) == 1:
            (seat,) = self.open.values()
            if seat.asked <= ASK_DISCARD:
                self._apply(faults.after_answer(self._search, seat))
        return seconds

    def _after_answers(self, now: float) -> None:
        if self.open:
            self._slots.stop_waiting_for(self.id)
            self._start_clock(now)
            return
        self.deadline = math.inf
        self._slots.release(self.id)
        if now < self._pause_until:
            self._commands.append(Pause(self.id))

    def _sampled(self, sample: events.CpuSample, now: float) -> None:
        on_clock = self.state in (State.STARTING, State.THINKING)
        if self._conditions.sandbox and self._has_connected:
            running = now - self._clock.started if on_clock else 0.0
            self._account.add(sample, now, self._on_clock + running)
            if self._account.debt:
                self._pause_until = now + PAUSE_SECONDS
        if on_clock:
            if not sample.is_audit:
                self._clock.add(sample)
                self._check_clock(sample, now)
        elif self._account.debt > self._conditions.move_time:
            message = "used more than a move's time on the CPU between its turns"
            self._kill(fault(FaultKind.TIMEOUT, message), Kill(self.id))
        elif self._account.debt:
            self._commands.append(Pause(self.id))

    def _check_clock(self, sample: events.CpuSample, now: float) -> None:
        limit = self._limit - self._account.debt
        left = limit - self._clock.charged(now)
        # Linux reports a wait for a core only once it is over, so a thread that is waiting now
        # may be owed more than the sample shows.
        if left < 0 and (not sample.runnable or self._clock.used_more_than(limit, now)):
            self._time_out()
            return
        if sample.threads and not sample.runnable and now - self._clock.started >= FIRST_SAMPLE:
            self._slots.release(self.id)  # it is asleep, and so uses no core
        else:
            self._slots.move_to_slow(self.id)
        self.deadline = now + min(max(left, SAMPLE_SECONDS / 10), SAMPLE_SECONDS)

    def _time_out(self) -> None:
        if self._has_connected:
            record = self._timeout()
        else:
            message = f"sent no Hello within {self._limit:g} s (see --start-time)"
            record = fault(FaultKind.TIMEOUT, message)
        if self._account.debt:
            extra = "counting CPU time between its turns and on extra cores"
            record = record._replace(message=f"{record.message}, {extra}")
        self._kill(record, Kill(self.id, print_stack=True))

    def _broke_protocol(self, what: str, now: float) -> None:
        self._commands.append(Close(self.id, "INVALID_ARGUMENT", f"the bot {what}"))
        self._kill(fault(FaultKind.PROTOCOL, what), Kill(self.id))

    def _kill(self, record: FaultRecord | None, command: Kill | None) -> None:
        self._move_to(State.STOPPING)
        self._fault, self.deadline = record, math.inf
        self._slots.release(self.id)
        if command:
            self._commands.append(command)

    def _exited(self, event: events.Exited) -> None:
        if self.state is not State.STOPPING:
            self._kill(fault(FaultKind.DISCONNECT, "closed its stream"), None)
        self._move_to(State.STOPPED)
        self._commands.append(Close(self.id))
        record = self._fault
        if record and record.kind is FaultKind.DISCONNECT and event.ending:
            record = fault(FaultKind.CRASH, event.ending)
        if record and not self.is_closing:
            self.failure = fault(record.kind, record.message, event.output)
            if self._has_connected:
                self._judge(self.failure)
            else:
                self._judge_start(self.failure)
        self._forget_process()

    def _judge_start(self, record: FaultRecord) -> None:
        bot = self.bot
        self.failure = faults.no_start(record)
        self._failed_starts += 1
        # A bot that has started before gets further tries, as the machine may have been at fault.
        if not bot.forfeit and not (bot.has_started and self._failed_starts < START_ATTEMPTS):
            bot.forfeit = self.failure
            self._commands.append(CannotStart(bot.id, bot.forfeit))

    def _judge(self, record: FaultRecord) -> None:
        asked, seats = list(self.open.values()), self.queue.seats
        self.failed_at_game_end = {seat.asked for seat in asked} == {ASK_NOTHING}
        self.bot.timed_out = record.kind is FaultKind.TIMEOUT
        self.bot.sizer.after_failure(len(seats))
        verdict = faults.blame(
            record, asked, seats, self._search, only_game_ends=self._only_game_ends
        )
        if self.failed_at_game_end:
            self.open = {}  # telling the next process of these games could end it too
        self._apply(verdict)
        self.replay_games()

    def _apply(self, verdict: faults.Blame) -> None:
        self._search = verdict.search
        for seat, record in verdict.forfeits:
            seat.table.charge(seat, record)
