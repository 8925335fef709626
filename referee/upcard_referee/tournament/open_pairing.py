"""A pairing that is being played: which contests to hand out, and which results to store.

After too many faults in a row, a bot forfeits the rest of the pairing. Faults are counted in
schedule order, so the results are the same on one table or on many, in one go or resumed.
"""

import time
from collections.abc import Iterable

from upcard import FaultKind
from upcard_referee.records.game import FaultRecord, GameRecord
from upcard_referee.records.recording import Series, walk_over
from upcard_referee.schedule.pairing import Pairing
from upcard_referee.store.writer import PendingContests, Writer
from upcard_referee.text import plural

STRIKE_KINDS = {FaultKind.CRASH, FaultKind.TIMEOUT, FaultKind.DISCONNECT, FaultKind.PROTOCOL}
"""The faults that cost the referee a wait or a restart. An error or an illegal move does not."""


class Strikes:
    """Counts each bot's faults in a row within one pairing."""

    def __init__(self, limit: int) -> None:
        self.struck_out: dict[int, FaultRecord] = {}
        """The bots that forfeit the rest of the pairing, with the fault that each is charged."""
        self._limit = limit
        self._streaks: dict[int, int] = {}

    def count(self, games: Iterable[GameRecord]) -> None:
        """Count the next games of the schedule, which end with a contest's last game."""
        strikes: dict[int, FaultKind] = {}
        for game in games:
            strikes = {
                game.seats[fault.seat].bot: fault.kind
                for fault in game.faults
                if fault.kind in STRIKE_KINDS
            }
            self._streaks = {bot: self._streaks.get(bot, 0) + 1 for bot in strikes}
        for bot, kind in strikes.items():
            if 0 < self._limit <= self._streaks[bot]:
                message = f"forfeited unplayed, after {plural(self._limit, 'fault')} in a row"
                self.struck_out[bot] = FaultRecord(0, kind, message)


WALKOVERS_AT_ONCE = 120
"""This is a whole number of pairs at any table size. More at once would delay other games."""


class OpenPairing:
    def __init__(self, writer: Writer, pairing: Pairing, visible: int, resumable: bool) -> None:
        """The file shows the first `visible` contests already, and may have more pending."""
        self.pairing = pairing
        self.pending = PendingContests(writer, pairing, visible)
        self.assigned = visible
        """Every contest before this place has been handed out, or has ended."""
        self._resumable = resumable
        self._rules = writer.conditions.rules
        self._strikes = Strikes(limit := writer.conditions.strikes)
        if visible:
            first, stop = (
                pairing.contest(place).game_id(0, self._rules.best_of)
                for place in (max(0, visible - limit), visible)
            )
            self._strikes.count(writer.games(first, stop - 1))

    @property
    def ended(self) -> int:
        return self.pending.released + len(self.pending)

    @property
    def complete(self) -> bool:
        return self.pending.released >= self.pairing.contests

    @property
    def struck_out(self) -> bool:
        return bool(self._strikes.struck_out)

    def add(self, place: int, games: list[GameRecord]) -> bool:
        """Take a finished contest, and return whether it counts."""
        return not self.struck_out and self.pending.add(place, games)

    def settle(self) -> list[GameRecord]:
        """Save the contests that must wait, and return the games that the caller must store."""
        first, games = self.pending.released, []
        if self.struck_out:
            for place in range(first, self.pairing.contests)[:WALKOVERS_AT_ONCE]:
                self.pending.add(place, [])
        for place, contest in enumerate(self.pending.release(), first):
            if self.struck_out:
                # Whether a later contest had been played by now depends on timing, so none counts.
                games += self._walkover(place)
            else:
                self._strikes.count(contest)
                games += contest
        if self._resumable:
            self.pending.save()
        return games

    def next_block(self, size: int) -> list[int]:
        """Return the places to hand out now, if any.

        A bot's process is restarted between the legs of a block, so blocks are few and large. The
        next one is due when half of the last has ended, so that the runner never waits for it.
        No more than two blocks are out at once, which bounds the contests that are pending.
        """
        pairing, start = self.pairing, max(self.assigned, self.pending.released)
        size += -size % pairing.legs
        if start - self.ended > size // 2 or start - self.pending.released > size:
            return []
        self.assigned = min(pairing.contests, start + size)
        places = range(start, self.assigned)
        return [each for each in places if each not in self.pending] if self.pending else [*places]

    def _walkover(self, place: int) -> list[GameRecord]:
        series = Series(self.pairing.contest(place), [])
        walk_over(series, self._rules, self._strikes.struck_out, ended_at=time.time())
        return series.games
