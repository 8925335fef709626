"""The core's entry point: it passes each event to its part, and follows up what that changed."""

from __future__ import annotations

import math

from upcard_referee.match import messages as events
from upcard_referee.match.bot import BatchSizer, BotState
from upcard_referee.match.cpu_slots import CpuSlots
from upcard_referee.match.dispatcher import Dispatcher
from upcard_referee.match.local_session import LocalSession
from upcard_referee.match.messages import Command
from upcard_referee.match.pool import Member, Pool
from upcard_referee.match.remote_session import KEEPALIVE_SECONDS
from upcard_referee.match.session import Session, State
from upcard_referee.match.table import Changes
from upcard_referee.settings.conditions import Conditions

GAMES_AT_ONCE = 256
"""The games that one event may begin. The rest wait for the timer, so that events stay short."""
REVIEW_SECONDS = 0.1
AUDITS_AT_ONCE = 4
"""How many sandboxed sessions have their CPU time read in each review. They take turns."""


class MatchCore:
    def __init__(
        self, conditions: Conditions, *, cores: int, processes: int, absent_forfeit: bool = True
    ) -> None:
        """Without `absent_forfeit`, the undealt games of a remote bot that has gone wait for it."""
        self.changes = Changes()
        self._conditions = conditions
        self._absent_forfeit = absent_forfeit
        self._commands: list[Command] = []
        self._slots = CpuSlots(cores)
        processes = max(processes, conditions.rules.players)
        self.pool = Pool(conditions, self.changes, self._commands, self._slots, processes)
        self.dispatcher = Dispatcher(conditions, self.pool, self._commands, cores)
        self._next_review = 0.0
        self._last_audited = 0
        self._goodbye: str | None = None
        self._last_goodbye = math.inf
        """When a remote bot that still has not answered is sent Goodbye all the same."""

    @property
    def is_finished(self) -> bool:
        """Whether every session has closed."""
        return not self.pool.members

    @property
    def is_idle(self) -> bool:
        """Whether it has no process and no game, and waits for no bot."""
        if self.pool.local or self.dispatcher.has_work:
            return False
        sessions = (member.session for member in self.pool.members.values())
        return all(each.is_unused and each.deadline == math.inf for each in sessions)

    def session_of(self, bot: int) -> Session:
        """Return the session that takes the bot's new games, and add one if there is none.

        It is kept however long it is idle.
        """
        route = self.dispatcher.route(bot)
        member = route.member or self.pool.add_local(route)
        member.is_kept = True
        return member.session

    def answers(self, bot: int) -> int:
        """Return how many decisions the bot has made in its open games."""
        return sum(
            seat.answers for member in self._members_of(bot) for seat in member.session.queue.seats
        )

    def next_deadline(self) -> float | None:
        """Return the time by which `TimerFired` is needed, or None if only events can matter.

        The simulator jumps to that time. The real driver fires every 10 ms, unless it is None.
        """
        if self.dispatcher.has_work:
            return 0.0
        if self.is_idle:
            return None
        deadlines = (member.session.deadline for member in self.pool.members.values())
        return min(self._next_review, *deadlines)

    def handle(self, event: events.Event, now: float) -> list[Command]:
        if isinstance(event, events.SessionEvent):
            if member := self.pool.members.get(event.session):
                member.session.handle(event, now)
                self.changes.sessions[event.session] = None
        elif isinstance(event, events.TimerFired):
            self.dispatcher.date = event.date
            self._fire_timers(now)
        elif isinstance(event, events.Assigned):
            self.dispatcher.assign(event, now)
            return []  # many of these come together, so the next event opens their tables
        elif isinstance(event, events.Cancelled):
            self.dispatcher.cancel(event.pairing)
        elif isinstance(event, events.Held):
            self.dispatcher.is_held = event.held
        elif isinstance(event, events.Entered):
            self._enter(event)
        elif isinstance(event, events.Withdrawn):
            for member in self._members_of(event.bot):
                self.pool.close(member, event.reason)
            self.dispatcher.remove_bot(event.bot)
        elif isinstance(event, events.MemorySample):
            self.pool.note_memory(event)
            self.dispatcher.follow_limit()
        else:
            self._goodbye = event.reason
            self._last_goodbye = now + self._conditions.move_time + KEEPALIVE_SECONDS
            self.changes.sessions.update(dict.fromkeys(self.pool.members))
        self._follow_up(now)
        commands = self._commands[:]
        self._commands.clear()
        return commands

    def _enter(self, event: events.Entered) -> None:
        entry, conditions = event.entry, self._conditions
        sizer = BatchSizer(conditions.tables, conditions.move_time)
        remote = entry.kind == "remote"
        bot = BotState(entry.id, entry.name, remote, event.timed, sizer, event.timeout_hint)
        route = self.dispatcher.add_bot(bot)
        if bot.remote:
            self.pool.add_remote(route, absent_forfeit=self._absent_forfeit)

    def _members_of(self, bot: int) -> list[Member]:
        return [member for member in self.pool.members.values() if member.session.bot.id == bot]

    def _fire_timers(self, now: float) -> None:
        for id_, member in self.pool.members.items():
            if member.session.deadline <= now:
                member.session.on_deadline(now)
                self.changes.sessions[id_] = None
        if now >= self._next_review:
            self._next_review = now + REVIEW_SECONDS
            self.pool.review(now)
            if self.dispatcher.wants_processes:
                self.dispatcher.pool_changed = True
            if self._conditions.sandbox:
                self._audit()
            if self._goodbye is not None:
                self.changes.sessions.update(dict.fromkeys(self.pool.members))

    def _audit(self) -> None:
        local = self.pool.local
        in_turn = sorted(local, key=lambda id_: (id_ <= self._last_audited, id_))
        for self._last_audited in in_turn[:AUDITS_AT_ONCE]:
            local[self._last_audited].audit()

    def _follow_up(self, now: float) -> None:
        """Record ended games, open new ones and send batches, until nothing more changes."""
        changes, dispatcher, members = self.changes, self.dispatcher, self.pool.members
        games_left = GAMES_AT_ONCE
        while True:
            while changes.ended:
                ended, changes.ended = changes.ended, []
                for table in ended:
                    dispatcher.table_ended(table)
            touched, changes.sessions = changes.sessions, {}
            for id_ in touched:
                if member := members.get(id_):
                    dispatcher.bot_changed(member.session.bot.id)
            # New tables open first, so that they join the batches that are about to be sent.
            if dispatcher.has_work:
                games_left -= dispatcher.open_tables(now, games_left)
            for id_ in touched:
                if member := members.get(id_):
                    self._advance(member, now)
            if changes.ended or changes.sessions or (games_left and dispatcher.has_work):
                continue
            while (granted := self._slots.grant()) is not None:
                self.pool.local[granted].use_slot(now)
            if not changes.sessions:
                return

    def _advance(self, member: Member, now: float) -> None:
        session = member.session
        session.advance(now)
        if session.state is State.CLOSED:
            self.pool.remove(member)
            self.dispatcher.session_closed(member)
        elif self._goodbye is not None:
            self._say_goodbye(member, self._goodbye, now)
        elif session.is_unused:
            self.pool.close_if_done(member)
            if self.dispatcher.wants_processes:
                self.dispatcher.pool_changed = True

    def _say_goodbye(self, member: Member, reason: str, now: float) -> None:
        session = member.session
        if isinstance(session, LocalSession):
            is_due = not session.has_requests and not session.is_closing
        else:
            is_away = session.state is State.AWAY
            is_due = not session.has_requests or is_away or now > self._last_goodbye
        if is_due:
            self.pool.close(member, reason)
