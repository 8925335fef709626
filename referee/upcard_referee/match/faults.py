"""Decide which game a fault costs. These functions only read the seats that they are given."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from upcard.events import FaultKind
from upcard.rules.moves import ASK_DISCARD, ASK_NOTHING
from upcard_referee.match.table import Seat, age
from upcard_referee.records.game import FaultRecord, fault


class Search(NamedTuple):
    """A search for the game that caused a crash or a hang while several requests were open.

    A new process is asked those decisions one at a time, until the fault happens again. If it
    does not, the bot forfeits the oldest of those games, which is asked last for that reason.
    """

    fault: FaultRecord
    suspects: tuple[Seat, ...]
    """The seats that are still to be asked, with the oldest game last."""

    @property
    def lost_a_suspect(self) -> bool:
        """Return True if one of the suspected games ended before it could be asked again.

        That game may have caused the fault, so no other game is forfeited for it.
        """
        return any(seat.table.game.over for seat in self.suspects)

    @property
    def playing(self) -> list[Seat]:
        return [seat for seat in self.suspects if not seat.table.game.over]


class Blame(NamedTuple):
    forfeits: list[tuple[Seat, FaultRecord]]
    search: Search | None


def blame(
    record: FaultRecord,
    asked: Sequence[Seat],
    seats: Collection[Seat],
    search: Search | None,
    *,
    only_game_ends: bool,
) -> Blame:
    """Judge a process that has died or hung. One fault costs at most one game.

    `asked` are its open requests, `seats` its unfinished games, and `search` is any search for
    an earlier fault. `only_game_ends` says that it was never told of an unfinished game.
    """
    if asked and all(seat.asked == ASK_NOTHING for seat in asked):
        # It failed on hearing that games had ended, which costs no game. If that is all that
        # this process was ever told, then the earlier fault was the same one, and its search ends.
        return Blame([], None if only_game_ends else search)
    forfeits = []
    deciding = [seat for seat in asked if seat.asked <= ASK_DISCARD]
    if search and not deciding and not search.lost_a_suspect:
        # It failed in a replay or between turns, so this is a second fault. The search for
        # the first one cannot go on, and its oldest suspect is forfeited.
        forfeits.append((search.suspects[-1], search.fault))
        seats = [seat for seat in seats if seat is not search.suspects[-1]]
    if deciding and len(asked) > 1:
        return Blame([], Search(record, tuple(sorted(deciding, key=age, reverse=True))))
    # A fault in a decision whose game has ended meanwhile costs no other game.
    if not (deciding and deciding[0].table.game.over) and (seat := oldest_game(asked, seats)):
        forfeits.append((seat, record))
    return Blame(forfeits, None)


def after_answer(search: Search, seat: Seat) -> Blame:
    """Judge a suspected seat that has answered its request without a fault."""
    if seat.table.game.over:
        return Blame([], search)
    if left := tuple(each for each in search.suspects if each is not seat):
        return Blame([], search._replace(suspects=left))
    return Blame([(seat, search.fault)], None)


def oldest_game(likely: Iterable[Seat], seats: Collection[Seat]) -> Seat | None:
    """Return the oldest unfinished game among the likely ones, or else the oldest of all."""
    return min([seat for seat in likely if seat in seats] or seats, key=age, default=None)


def no_start(record: FaultRecord) -> FaultRecord:
    """Turn the fault of a process that never sent Hello into one that names the likely cause."""
    lines = []
    if record.message.startswith("exited"):
        lines = re.findall(r"(?m)^[\w.]{0,80}(?:Error|Exception)\b.*", record.detail)
    # Runtimes and launchers use these codes after they print why they failed. With any other
    # code, the last line of output may be about anything.
    if re.fullmatch("exited with code (1|126|127)", record.message):
        lines = lines or record.detail.splitlines()
    cause = lines[-1] if lines else record.message
    cause = cause.removeprefix("setpriv: ").removeprefix("prlimit: ")
    return fault(FaultKind.NO_START, f"could not start: {cause}", record.detail)
