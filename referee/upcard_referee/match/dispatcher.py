"""Decide which table opens next, and which processes must be started for it.

A pairing with a game to deal is *parked*: it joins the queue of the one bot that it waits for, and
is looked at again only when that bot can take another table. So the work for each table does not
grow with a field of quick bots. Where all are slow, and so always have all the tables that they
can take, a bot's pairings are searched for a free opponent.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count, islice

from upcard.events import FaultKind
from upcard_referee.match.bot import BotState
from upcard_referee.match.game_queue import DealInUse, DealKey, GameQueue, release
from upcard_referee.match.local_session import LocalSession
from upcard_referee.match.messages import Assigned, Command, Finished
from upcard_referee.match.pool import Member, Pool, Route, takes_long
from upcard_referee.match.session import State
from upcard_referee.match.table import Table
from upcard_referee.records.recording import Series, walk_over
from upcard_referee.settings.conditions import Conditions

FIRST_PAIRS = 5
"""How many pairs of a pairing that is put first go ahead of all other games."""
TURNS_AHEAD = 2
"""When a table closes, this many of each bot's parked pairings are tried before its own."""
_OWN_MISTAKES = (FaultKind.ERROR, FaultKind.ILLEGAL_MOVE)
"""The faults that leave the process running, and so cost no time."""


@dataclass(eq=False, slots=True)
class _Waiting:
    """Where a pairing's queue stands with the dispatcher."""

    queue: GameQueue
    bots: list[BotState]
    is_counted: bool = False
    """Whether the queue is counted in its bots' `ready_pairings`."""
    parked_on: Route | None = None
    wants_processes: bool = False
    """Whether the queue is in the heap of those that wait for room in the pool."""
    games_this_turn: int = 0
    """The games that it has begun since it last went behind the other parked pairings."""
    failures_in_a_row: int = 0


class Dispatcher:
    def __init__(
        self, conditions: Conditions, pool: Pool, commands: list[Command], cores: int
    ) -> None:
        self.attempts = 0
        """How often a pairing has been looked at, which is the measure of this class's work."""
        self.date = 0.0
        """The date to put on the games that end."""
        self.pool_changed = False
        """Whether a pairing that waits for processes might get them now."""
        self.is_held = False
        self._conditions = conditions
        self._pool = pool
        self._commands = commands
        self._routes: dict[int, list[Route]] = {}
        """For each bot: the route of most games, the route of games with a slow opponent, and any
        further routes of a bot whose processes each play one game at a time."""
        self._cores = cores
        self._block_size = max(1, pool.limit // 2)
        self._pairings: dict[int, _Waiting] = {}
        self._deals: dict[DealKey, DealInUse] = {}
        self._to_try: deque[_Waiting] = deque()
        self._heap: list[tuple[tuple[int, ...], int]] = []
        self._serials = count()

    @property
    def has_work(self) -> bool:
        return not self.is_held and bool(self._to_try or self._pool.freed or self.pool_changed)

    @property
    def wants_processes(self) -> bool:
        return bool(self._heap)

    def add_bot(self, bot: BotState) -> Route:
        route = Route(bot)
        self._routes[bot.id] = [route, route if bot.remote else Route(bot, for_slow_games=True)]
        return route

    def remove_bot(self, bot: int) -> None:
        self._routes.pop(bot, None)
        self._pool.forget(bot)

    def route(self, bot: int) -> Route:
        return self._routes[bot][0]

    def bot_changed(self, bot: int) -> None:
        """Look again at the pairings that wait for this bot."""
        for route in self._routes.get(bot, ()):
            if route.parked:
                self._pool.freed[route] = None

    def assign(self, event: Assigned, now: float) -> None:
        pairing = event.pairing
        if pairing.id not in self._pairings:
            bots = [self.route(bot).bot for bot in pairing.bots]
            self._pairings[pairing.id] = _Waiting(GameQueue(pairing, self._deals), bots)
        waiting = self._pairings[pairing.id]
        waiting.queue.pairing = pairing  # It may have other cards now; see `dealt_again`.
        for session in sorted(waiting.queue.add(event.places)):
            self._pool.holds_legs(self._pool.members[session], now)
        if event.first and event.places:
            waiting.queue.hurry(min(event.places) + FIRST_PAIRS * pairing.legs)
            waiting.queue.goes_first = True
        self._update(waiting)

    def cancel(self, pairing: int) -> None:
        if waiting := self._pairings.pop(pairing, None):
            for table in waiting.queue.tables:
                if not table.game.over:
                    table.abandon()
            waiting.queue.clear()
            self._update(waiting)
            for bot in waiting.bots:
                self.bot_changed(bot.id)

    def table_ended(self, table: Table) -> None:
        """Record the game, and offer its places to the next ones."""
        waiting = self._pairings.get(table.series.contest.pairing.id)
        if waiting is None or table not in waiting.queue.tables:
            return
        queue = waiting.queue
        del queue.tables[table]
        timings = [(seat.answers, seat.thinking, seat.longest_wait) for seat in table.seats]
        table.series.record(table.game, table.faults, table.notes, timings, ended_at=self.date)
        self._game_ended(waiting, table.series)
        self._count_failures(waiting, table)
        for bot in waiting.bots:
            if not table.faults:
                bot.sizer.after_clean_game()
                bot.timed_out = False
            route = self._route_for(bot, waiting)
            if route.parked:
                turns = islice(route.parked, TURNS_AHEAD)
                self._to_try.extend(self._pairings[each.pairing.id] for each in turns)
            self.bot_changed(bot.id)
        # Every bot of this pairing has room now. If the few pairings ahead of it cannot use that
        # room, this one will, which ends the search.
        self._update(waiting)

    def follow_limit(self) -> None:
        """Group the bots anew if the number of processes that fit has changed much."""
        size = max(1, self._pool.limit // 2)
        if not 0.8 <= size / self._block_size <= 1.25:
            self._block_size = size
            waiting = (self._pairings[id_] for _, id_ in self._heap if id_ in self._pairings)
            self._heap = sorted((self._order(each), each.queue.pairing.id) for each in waiting)
        self.pool_changed = self.pool_changed or self.wants_processes

    def session_closed(self, member: Member) -> None:
        """Release the legs that waited for this session's process to exit."""
        for deal in member.deals:
            deal.holders.discard(member.session.id)
            waiting = self._pairings.get(deal.key[0])
            release(deal, waiting.queue if waiting else None, self._deals)
        for pairing in sorted(member.pairings & self._pairings.keys()):
            self._update(self._pairings[pairing])
        self.pool_changed = True

    def open_tables(self, now: float, most: int) -> int:
        """Begin up to `most` games, and return how many were begun."""
        begun = 0
        while begun < most and (waiting := self._next_to_try(now)):
            begun += self._try(waiting, now)
        return begun

    def _next_to_try(self, now: float) -> _Waiting | None:
        freed = self._pool.freed
        while not self._to_try:
            if freed:
                route = next(iter(freed))
                del freed[route]
                member = self._or_another(route).member
                full = member and not route.bot.forfeit and not self._pool.has_room(member)
                if route.parked and not full:
                    freed[route] = None  # at the back, so that the routes take turns
                    return self._pairings[next(iter(route.parked)).pairing.id]
            elif self.pool_changed:
                self._admit(now)
            else:
                return None
        return self._to_try.popleft()

    def _try(self, waiting: _Waiting, now: float) -> bool:
        """Begin the pairing's next game, or park the pairing on what it waits for."""
        self.attempts += 1
        queue = waiting.queue
        if not queue.is_ready:
            self._unpark(waiting)
            return False
        routes = self._needed_routes(waiting)
        if route := self._blocked_by(waiting, routes):
            if route is not waiting.parked_on or queue.goes_first:
                self._park(waiting, route)
            return False
        self._unpark(waiting)
        if any(route.member is None for route in routes):
            self._wait_for_processes(waiting)
            return False
        series, deal = queue.take()
        if forfeits := {bot.id: bot.forfeit for bot in waiting.bots if bot.forfeit}:
            walk_over(series, self._conditions.rules, forfeits, ended_at=self.date)
            self._game_ended(waiting, series)
        else:
            self._open_table(queue, series, deal, routes, now)
        self._count(waiting)
        waiting.games_this_turn += 1
        if waiting.games_this_turn >= max(bot.sizer.batch for bot in waiting.bots):
            waiting.games_this_turn = 0
        if queue.is_ready and routes and not queue.goes_first:
            self._park(waiting, routes[0])
            self._pool.freed[routes[0]] = None
        else:
            self._update(waiting)
        return True

    def _needed_routes(self, waiting: _Waiting) -> list[Route]:
        """Return the routes that must be able to take a game before the pairing goes on.

        A game that will be forfeited still waits for each other bot to start once, because a
        bot that cannot start either loses it too.
        """
        bots = waiting.bots
        if any(bot.forfeit for bot in bots):
            bots = [bot for bot in bots if not (bot.forfeit or bot.has_started or bot.remote)]
        return [self._route_for(bot, waiting) for bot in bots]

    def _route_for(self, bot: BotState, waiting: _Waiting) -> Route:
        """A quick bot plays slow opponents in a second process, so that the first can exit soon."""
        usual, slow, *_ = self._routes[bot.id]
        if bot.is_single_table:
            return self._or_another(usual)
        is_held_up = any(map(takes_long, waiting.bots)) and not bot.sizer.plays_slowly
        has_spare = len(self._routes) < self._pool.limit
        return slow if is_held_up and has_spare and bot.has_started and not bot.timed_out else usual

    def _or_another(self, route: Route) -> Route:
        """A bot that plays one game at a time gets more processes while cores lack a game."""
        pool, routes = self._pool, self._routes.get(route.bot.id, [])
        if not route.bot.is_single_table:
            return route
        for each in routes:
            if each.member and pool.has_room(each.member):
                return each
        most = min(pool.limit, self._cores * self._conditions.rules.players)
        if len(pool.local) < most and sum(bool(each.member) for each in routes) < self._cores:
            if all(each.member for each in routes):
                routes.append(Route(route.bot))
            return next(each for each in routes if not each.member)
        return next((each for each in (route, *routes) if each.member), route)

    def _blocked_by(self, waiting: _Waiting, routes: list[Route]) -> Route | None:
        """Return a route whose session cannot take the game now."""
        urgent = waiting.queue.goes_first and not waiting.queue.tables
        for route in routes:
            if route.member and not self._pool.has_room(route.member, urgent=urgent):
                return route
        return None

    def _open_table(
        self,
        queue: GameQueue,
        series: Series,
        deal: DealInUse | None,
        routes: list[Route],
        now: float,
    ) -> None:
        members = {route.bot.id: route.member for route in routes if route.member}
        seats = [members[bot].session.queue for bot in series.contest.bots]
        queue.tables[Table(next(self._serials), self._conditions.rules, series, seats)] = None
        if deal:
            for member in members.values():
                self._pool.hold(member, deal, now)

    def _game_ended(self, waiting: _Waiting, series: Series) -> None:
        waiting.queue.game_ended(series)
        if series.over:
            contest = series.contest
            self._commands.append(Finished(contest.pairing.id, contest.place, series.games))

    def _count_failures(self, waiting: _Waiting, table: Table) -> None:
        """Play a failing bot's next contests in schedule order, where its strikes are counted.

        Otherwise a bot that always hangs would do so in the first leg of every deal.
        """
        failed = any(fault.kind not in _OWN_MISTAKES for fault in table.faults)
        waiting.failures_in_a_row = waiting.failures_in_a_row + 1 if failed else 0
        if self._conditions.strikes and waiting.failures_in_a_row >= 2:
            first = max(0, table.series.contest.place - waiting.queue.pairing.legs)
            waiting.queue.hurry(first + self._conditions.strikes)

    def _update(self, waiting: _Waiting) -> None:
        """Act on a change in the pairing's queue."""
        queue = waiting.queue
        self._count(waiting)
        if not queue.is_ready:
            self._unpark(waiting)
        elif queue.goes_first:
            self._to_try.appendleft(waiting)
        else:
            self._to_try.append(waiting)
        if queue.urgent_legs_are_held:
            for bot in waiting.bots:
                for route in self._routes[bot.id]:
                    if route.member and queue.pairing.id in route.member.pairings:
                        self._pool.drain(route.member)

    def _count(self, waiting: _Waiting) -> None:
        if waiting.queue.is_ready != waiting.is_counted:
            waiting.is_counted = not waiting.is_counted
            for bot in waiting.bots:
                bot.ready_pairings += 1 if waiting.is_counted else -1

    def _park(self, waiting: _Waiting, route: Route) -> None:
        """A pairing stays at the front until it has begun enough games to fill the bot's batch.

        If a bot with many opponents gave each of them one game in turn, each would have only a
        few of its tables, and their messages would be nearly empty.
        """
        self._unpark(waiting)
        waiting.parked_on = route
        ahead = next(iter(route.parked), None)
        route.parked[waiting.queue] = None
        has_turn = 0 < waiting.games_this_turn < route.bot.sizer.batch
        if waiting.queue.goes_first or (has_turn and not (ahead and ahead.goes_first)):
            route.parked.move_to_end(waiting.queue, last=False)

    def _unpark(self, waiting: _Waiting) -> None:
        if waiting.parked_on:
            del waiting.parked_on.parked[waiting.queue]
            waiting.parked_on = None

    def _wait_for_processes(self, waiting: _Waiting) -> None:
        if not waiting.wants_processes:
            waiting.wants_processes = self.pool_changed = True
            heappush(self._heap, (self._order(waiting), waiting.queue.pairing.id))

    def _order(self, waiting: _Waiting) -> tuple[int, ...]:
        """Return the sort key of a pairing that waits for processes.

        Bots are grouped by id into blocks that fill half of the pool. One block stays alive while
        its opponents pass through the other half, so few bots are launched twice.
        """
        bots = sorted(waiting.queue.pairing.bots, reverse=True)
        return -1 if waiting.queue.goes_first else self._block(bots[-1]), *bots

    def _block(self, bot: int) -> int:
        return (bot - 1) // self._block_size

    def _admit(self, now: float) -> None:
        """Give sessions to the first pairing in the heap, or else start to make room for them."""
        pool = self._pool
        waiting = self._pairings.get(self._heap[0][1]) if self._heap else None
        routes = self._needed_routes(waiting) if waiting and waiting.queue.is_ready else []
        missing = [route for route in routes if route.member is None]
        if waiting and missing and not self._blocked_by(waiting, routes):
            new = [route.bot for route in missing]
            if (is_early := pool.awaits_measuring(routes, now)) or not pool.fits(new):
                if not is_early:
                    pool.make_room(new, self._spare_sessions(waiting, routes))
                self.pool_changed = False
                return
            for route in missing:
                session = pool.add_local(route).session
                if isinstance(session, LocalSession):
                    session.start()
        if self._heap:
            heappop(self._heap)
        else:
            self.pool_changed = False
        if waiting:
            waiting.wants_processes = False
            self._to_try.append(waiting)

    def _spare_sessions(self, waiting: _Waiting, needed: list[Route]) -> Iterator[Member]:
        """Yield the sessions that may end to make room for this pairing, least useful first."""
        pool = self._pool
        members = [pool.members[id_] for id_ in reversed(pool.local)]
        others = [each for each in members if not each.is_draining and each.route not in needed]
        unused = [
            each
            for each in others
            if each.session.is_unused and each.session.state in (State.IDLE, State.STOPPED)
        ]
        block = self._order(waiting)[0]
        in_block = [
            each
            for each in unused
            if each.session.bot.ready_pairings and self._block(each.session.bot.id) == block
        ]
        yield from (each for each in unused if each not in in_block)
        # The block's own bots are needed again soon, unless no place will come free by itself.
        if all(each.session.is_unused or pool.is_slow(each) for each in members):
            yield from in_block
        if waiting.queue.goes_first:
            yield from (
                each for each in others if each.session.queue.seats and not pool.is_slow(each)
            )
