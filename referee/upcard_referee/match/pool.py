"""The sessions that are alive, within the limits on processes and memory, and when each ends.

Each bot's memory is measured as it plays, and a process starts only if it fits beside the others.
A bot that has not been measured yet might take all of `--memory`, so only as many of those start
together as would then fit.
"""

from __future__ import annotations

import math
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count

from upcard_referee import limits
from upcard_referee.match.bot import BotState
from upcard_referee.match.cpu_slots import CpuSlots
from upcard_referee.match.game_queue import DealInUse, GameQueue
from upcard_referee.match.local_session import LocalSession
from upcard_referee.match.messages import Command, MemorySample
from upcard_referee.match.remote_session import RemoteSession
from upcard_referee.match.session import Session, State
from upcard_referee.match.table import Changes
from upcard_referee.settings.conditions import Conditions

OPEN_TABLES = 8192
"""The tables that all sessions share evenly, which bounds the referee's memory."""
MOST_DEALS = 8192
"""A process takes no new games after this many paired deals, as each is kept on record."""
HOLD_SECONDS = 20.0
"""A process takes no new games once other legs have waited this long for its exit."""
HOLD_STARTS = 20
"""That wait is at least this many times the bot's start time, so that restarts stay cheap."""
SPARE_PROCESSES = 4
"""That wait does not end while the pool has fewer free places than this, because the bot would
then have two processes for a time."""
IDLE_SECONDS = 1.0
"""A process with no game exits after this long, if other legs wait for that."""
STALL_SECONDS = 0.25
"""A session that has had no request for this long is being held up by its opponents."""
UNNEEDED_SECONDS = 5.0
"""A process exits after this long with no game and none to come, or after a few start times."""
MEMORY_SHARE = 0.75
"""The share of the available memory that bots may hold. The rest is for them to grow into."""
OVERDRAFT = 1.15
"""Processes are ended once they have grown to this many times that share."""
BATCHES_TO_LOAD = 6
"""After this many batches a process has drawn and discarded, and so has loaded what it needs."""
NOT_NEEDED = "Not needed for now."


@dataclass(eq=False, slots=True)
class Route:
    """Where a bot's new games go. It leads to one session at a time, or to none."""

    bot: BotState
    for_slow_games: bool = False
    member: Member | None = None
    parked: OrderedDict[GameQueue, None] = field(default_factory=OrderedDict)
    """The pairings that wait for this route to take a game, in the order of their turns."""


@dataclass(eq=False, slots=True)
class Member:
    """A session, and what the pool keeps about it."""

    session: Session
    route: Route
    deals: dict[DealInUse, None] = field(default_factory=dict)
    pairings: set[int] = field(default_factory=set)
    """The pairings that those deals belong to."""
    holds_legs_since: float | None = None
    """When another leg first had to wait for this session's process to exit."""
    is_kept: bool = False
    memory: int = 0
    extra_tables: int = 0
    """The tables that it may open beyond its usual number, because opponents hold it up."""

    @property
    def is_draining(self) -> bool:
        """Whether it takes no new games, and exits when its open ones are over."""
        return self.route.member is not self


class Pool:
    def __init__(
        self,
        conditions: Conditions,
        changes: Changes,
        commands: list[Command],
        slots: CpuSlots,
        most: int,
    ) -> None:
        self.limit = self._most = most
        """About how many processes can be alive at once: `most`, or fewer if bots are large."""
        self._budget = math.inf
        """The bytes that all processes together may hold."""
        self._measured: dict[int, int] = {}
        """The memory of each measured bot, by its id."""
        self.members: dict[int, Member] = {}
        """Every session that is not closed, by id."""
        self.local: dict[int, LocalSession] = {}
        """The sessions that count toward the limit. Each has at most one process."""
        self.freed: dict[Route, None] = {}
        """The routes that may be able to take a game that they could not take before."""
        self._parts = conditions, changes, commands
        self._conditions = conditions
        self._changes = changes
        self._slots = slots
        self._ids = count(1)

    def add(self, session: Session, route: Route) -> Member:
        member = route.member = self.members[session.id] = Member(session, route)
        self.freed[route] = None
        return member

    def add_local(self, route: Route) -> Member:
        session = LocalSession(next(self._ids), route.bot, *self._parts, self._slots)
        self.local[session.id] = session
        return self.add(session, route)

    def add_remote(self, route: Route, *, absent_forfeit: bool) -> Member:
        id_ = next(self._ids)
        return self.add(
            RemoteSession(id_, route.bot, *self._parts, absent_forfeit=absent_forfeit), route
        )

    def remove(self, member: Member) -> None:
        self.drain(member)
        del self.members[member.session.id]
        self.local.pop(member.session.id, None)

    def has_room(self, member: Member, *, urgent: bool = False) -> bool:
        """Return True if the session can take another table now."""
        session = member.session
        if not session.bot.has_started:
            return False
        if isinstance(session, RemoteSession) and not session.takes_games:
            return False
        sizer = session.bot.sizer
        most = max(OPEN_TABLES, self._conditions.tables) * self._conditions.rules.players
        tables = min(sizer.tables, most // len(self.members)) + member.extra_tables + urgent
        return len(session.queue.seats) < min(tables, sizer.most_tables, sizer.ceiling)

    def hold(self, member: Member, deal: DealInUse, now: float) -> None:
        """Record that the session is being dealt a leg of this deal."""
        deal.holders.add(member.session.id)
        member.deals[deal] = None
        member.pairings.add(deal.key[0])
        if deal.later_legs:
            self.holds_legs(member, now)
        if len(member.deals) >= MOST_DEALS:
            self.drain(member)

    def holds_legs(self, member: Member, now: float) -> None:
        if member.holds_legs_since is None:
            member.holds_legs_since = now
            self._changes.sessions[member.session.id] = None

    def drain(self, member: Member) -> None:
        """Send the bot's new games to a new process, and end this one after its open games."""
        if not member.is_draining:
            member.route.member = None
            self.freed[member.route] = None
            self._changes.sessions[member.session.id] = None

    def close(self, member: Member, reason: str = NOT_NEEDED) -> None:
        self.drain(member)
        member.session.close(reason)
        self._changes.sessions[member.session.id] = None

    def close_if_done(self, member: Member) -> None:
        """End an unused process at once if it is draining, or if only its exit brings it games."""
        session = member.session
        if isinstance(session, LocalSession) and session.is_unused and not session.is_closing:
            waits_for_itself = (
                member.holds_legs_since is not None and not session.bot.ready_pairings
            )
            if member.is_draining or waits_for_itself or session.bot.forfeit:
                self.close(member)

    def review(self, now: float) -> None:
        """Apply the rules that depend on how long a session has waited."""
        # A route is left with one draining session at most, or a slow bot would pile them up.
        draining = {member.route for member in self.members.values() if member.is_draining}
        for member in self.members.values():
            if member.is_draining:
                continue
            if _is_unneeded(member, now) or (
                member.route not in draining and self._has_held_legs_too_long(member, now)
            ):
                self.drain(member)
            else:
                self._set_extra_tables(member, now)

    def _has_held_legs_too_long(self, member: Member, now: float) -> bool:
        if member.holds_legs_since is None:
            return False
        if _is_stalled(member.session, now) and self._met_slow_opponent(member):
            return True
        patience = max(HOLD_SECONDS, HOLD_STARTS * member.session.bot.start_seconds)
        has_spare = len(self.local) + SPARE_PROCESSES <= self.limit
        return has_spare and now - member.holds_legs_since > patience

    def _set_extra_tables(self, member: Member, now: float) -> None:
        """Allow one more table to a session whose opponents hold it up while cores are idle."""
        session = member.session
        if _is_stalled(session, now) and session.queue.seats and self._slots.cores_are_idle:
            member.extra_tables = max(0, len(session.queue.seats) + 1 - session.bot.sizer.tables)
            self.freed[member.route] = None
        else:
            member.extra_tables = 0

    def note_memory(self, sample: MemorySample) -> None:
        for id_ in sample.held.keys() & self.local.keys():
            member, bot = self.members[id_], self.local[id_].bot
            member.memory = sample.held[id_]
            bot.memory = max(bot.memory, member.memory)
            if self.local[id_].batches > BATCHES_TO_LOAD:
                self._measured[bot.id] = bot.memory
        alive = [self.members[id_] for id_ in self.local]
        self._budget = MEMORY_SHARE * (sample.free + sum(each.memory for each in alive))
        if total := sum(self._measured.values()):
            fitting = int(self._budget * len(self._measured) / total)
            self.limit = min(self._most, max(fitting, self._conditions.rules.players))
        if sum(each.memory for each in alive) > OVERDRAFT * self._budget:
            self.make_room([], reversed(alive))

    def forget(self, bot: int) -> None:
        self._measured.pop(bot, None)

    def awaits_measuring(self, routes: Sequence[Route], now: float) -> bool:
        """Return True if this game's new processes must wait until the others' sizes are known.

        A process that has no game will never be measured, yet might grow at any time. So it is
        ended, unless this game needs it.
        """
        bots = [each.bot for each in self.local.values()]
        bots += [route.bot for route in routes if route.member is None]
        most = max([self._conditions.memory * limits.MIB, *self._measured.values()])
        if sum(bot.memory if bot.id in self._measured else most for bot in bots) <= self._budget:
            return False
        must_wait = False
        for id_, session in self.local.items():
            if session.bot.id not in self._measured:
                member, is_idle = self.members[id_], _unused_seconds(session, now) > IDLE_SECONDS
                if is_idle and member.route not in routes:
                    self.drain(member)
                must_wait = must_wait or member.is_draining or not is_idle
        return must_wait

    def fits(self, new: Sequence[BotState], beside: Iterable[int] | None = None) -> bool:
        """Return True if these bots fit beside those sessions, or all. One game always fits."""
        bots = [self.local[id_].bot for id_ in (self.local if beside is None else beside)]
        bots += new
        largest = max([0, *self._measured.values(), *(bot.memory for bot in bots)])
        needed = sum(bot.memory if bot.id in self._measured else largest for bot in bots)
        return len(bots) <= self._conditions.rules.players or (
            len(bots) <= self._most and needed <= self._budget
        )

    def make_room(self, new: Sequence[BotState], spare: Iterable[Member]) -> None:
        """Drain as many of the `spare` sessions as it takes for these bots to fit."""
        staying = {
            id_
            for id_ in self.local
            if not self.members[id_].is_draining or (new and self.is_slow(self.members[id_]))
        }
        for member in spare:
            if self.fits(new, staying):
                break
            self.drain(member)
            staying.discard(member.session.id)

    def _met_slow_opponent(self, member: Member) -> bool:
        """Return True if a process that is meant for quick games turns out to have a slow one."""
        is_for_quick_games = not (member.route.for_slow_games or takes_long(member.route.bot))
        return is_for_quick_games and self.is_slow(member)

    def is_slow(self, member: Member) -> bool:
        """Return True if one of the session's open games is likely to take long."""
        return any(
            takes_long(self.members[id_].session.bot)
            for seat in member.session.queue.seats
            for id_ in seat.table.sessions
        )


def _idle_seconds(session: Session, now: float) -> float:
    return now - session.idle_since if session.state is State.IDLE else 0.0


def _is_stalled(session: Session, now: float) -> bool:
    return _idle_seconds(session, now) > max(STALL_SECONDS, 4 * session.bot.sizer.recent_wait)


def _unused_seconds(session: Session, now: float) -> float:
    if not session.is_unused:
        return 0.0
    return math.inf if session.state is State.STOPPED else _idle_seconds(session, now)


def _is_unneeded(member: Member, now: float) -> bool:
    """Return True if a process has long had no game, and holds up legs or has none to come."""
    bot, idle = member.session.bot, _unused_seconds(member.session, now)
    if member.holds_legs_since is not None:
        return idle > IDLE_SECONDS
    is_wanted = member.is_kept or bot.remote or bot.ready_pairings
    return not is_wanted and idle > max(UNNEEDED_SECONDS, 4 * bot.start_seconds)


def takes_long(bot: BotState) -> bool:
    """Return True if a game with this bot may keep its opponents' processes alive for long."""
    return bot.remote or bot.timed_out or bot.sizer.plays_slowly
