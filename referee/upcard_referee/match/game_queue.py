"""The contests that wait to be played, and the rule that keeps the legs of a deal apart.

A bot is dealt a leg only after every process that played its other legs of that deal has
exited. Two live processes can always find a way to pass cards to each other.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from heapq import heappop, heappush

from upcard_referee.match.table import Table
from upcard_referee.records.recording import Series
from upcard_referee.schedule.pairing import Pairing

DealKey = tuple[int, int]
"""A pairing's id, and the number of one of its deals."""


class DealInUse:
    """A paired deal that has a leg ready or under way, or that a live process has seen."""

    __slots__ = ("holders", "key", "later_legs", "playing")

    def __init__(self, key: DealKey) -> None:
        self.key = key
        self.playing = True
        """Whether one of its legs is ready or under way."""
        self.holders: set[int] = set()
        """The sessions that have seen its cards, and whose processes have not exited."""
        self.later_legs: list[int] = []
        """The places of the contests that wait for the deal."""


class GameQueue:
    """The contests of one pairing. They are dealt in schedule order, as far as legs allow."""

    def __init__(self, pairing: Pairing, deals: dict[DealKey, DealInUse]) -> None:
        """All queues share `deals`, so it outlasts a pairing that is cancelled and added again."""
        self.pairing = pairing
        self.tables: dict[Table, None] = {}
        self.goes_first = False
        """Whether its urgent contests go ahead of other pairings' games."""
        self._deals = deals
        self._unfinished: set[int] = set()
        self._ready: list[int] = []
        self._series: deque[Series] = deque()
        """The series whose next game is due."""
        self._urgent: set[int] = set()
        """The unfinished places before `_urgent_below`. No later one is dealt until they end."""
        self._urgent_below = 0

    @property
    def is_ready(self) -> bool:
        """Whether it has a game to deal. While some contests are urgent, the others wait."""
        if self._series:
            return True
        return bool(self._ready) and (not self._urgent or self._ready[0] in self._urgent)

    @property
    def urgent_legs_are_held(self) -> bool:
        """Whether urgent contests wait for processes to exit, and no other is ready."""
        return len(self._urgent) > len(self.tables) and not self.is_ready

    def add(self, places: Iterable[int]) -> set[int]:
        """Add contests, and return the sessions that hold up any of them."""
        holders: set[int] = set()
        for place in places:
            if place in self._unfinished:
                continue
            self._unfinished.add(place)
            # Places may come in any order, and one that is not urgent would block those after it.
            if self._urgent and place < self._urgent_below:
                self._urgent.add(place)
            if deal := self._deal_of(place):
                heappush(deal.later_legs, place)
                holders |= deal.holders
                continue
            if self.pairing.legs > 1:
                key = self.pairing.id, place // self.pairing.legs
                self._deals[key] = DealInUse(key)
            heappush(self._ready, place)
        return holders

    def hurry(self, below: int) -> None:
        """Finish every contest before this place, in all its legs, before dealing later ones."""
        if not self._urgent:
            self._urgent_below = below + -below % self.pairing.legs
            self._urgent = {place for place in self._unfinished if place < self._urgent_below}

    def take(self) -> tuple[Series, DealInUse | None]:
        """Remove the next game from the queue. The deal is None if it has no other legs."""
        if self._series:
            series = self._series.popleft()
        else:
            series = Series(self.pairing.contest(heappop(self._ready)), [])
        return series, self._deal_of(series.contest.place)

    def game_ended(self, series: Series) -> None:
        if not series.over:
            self._series.append(series)
            return
        place = series.contest.place
        self._unfinished.discard(place)
        self._urgent.discard(place)
        self.goes_first = self.goes_first and bool(self._urgent)
        if deal := self._deal_of(place):
            deal.playing = False
            release(deal, self, self._deals)

    def make_ready(self, place: int) -> None:
        heappush(self._ready, place)

    def clear(self) -> None:
        """Drop every contest. Deals that live processes have seen stay on record."""
        for place in self._unfinished:
            if deal := self._deal_of(place):
                deal.playing, deal.later_legs = False, []
                release(deal, None, self._deals)
        self._unfinished, self._urgent, self._ready = set(), set(), []
        self._series.clear()

    def _deal_of(self, place: int) -> DealInUse | None:
        return self._deals.get((self.pairing.id, place // self.pairing.legs))


def release(deal: DealInUse, queue: GameQueue | None, deals: dict[DealKey, DealInUse]) -> None:
    """If nothing holds the deal any more, make its next leg ready, or else forget the deal."""
    if deal.playing or deal.holders:
        return
    if queue and deal.later_legs:
        deal.playing = True
        queue.make_ready(heappop(deal.later_legs))
    else:
        del deals[deal.key]
