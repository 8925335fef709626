"""The stored facts about a finished game, and about a bot as it is entered in a tournament."""

from __future__ import annotations

import struct
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Literal, NamedTuple

from upcard import FaultKind, Outcome
from upcard.rules.game import winner_of
from upcard.rules.hand import Hand
from upcard_referee import limits
from upcard_referee.errors import InputError
from upcard_referee.text import one_line

_HAND_HEAD = struct.Struct(">B52sHB")  # dealer, deck, number of moves, number of melds


class HandRecord(NamedTuple):
    dealer: int
    deck: bytes
    moves: bytes
    """Each move is one byte, as `upcard.rules.moves` packs it."""
    melds: tuple[int, ...]
    """The masks of the melds that the knocker laid down."""

    @staticmethod
    def of(hand: Hand) -> HandRecord:
        verdict = hand.verdict
        knocked = verdict and verdict.knocker is not None and verdict.spreads[verdict.knocker]
        return HandRecord(hand.dealer, hand.deck, hand.moves, knocked.melds if knocked else ())


class SeatRecord(NamedTuple):
    bot: int
    """The id of the bot's `Entry`."""
    outcome: Outcome
    contest_outcome: Outcome | None
    """How the contest ended. In a series it is None for all games but the last."""
    score: int
    total: int
    hands_won: int
    knocks: int
    """How many hands the seat ended with a knock of any kind, including gin."""
    gins: int
    undercuts: int
    """How many hands the seat won by an undercut."""
    rng_seed: int
    answers: int
    thinking: float
    """The seconds that the bot took over all its answers."""
    longest_wait: float
    """The most seconds that its move clock ran for one answer."""


class FaultRecord(NamedTuple):
    seat: int
    kind: FaultKind
    message: str
    """One line that follows the bot's name, as in "exited with status 1"."""
    detail: str = ""
    """The traceback, or the process's last output."""
    position: str = ""
    legal_moves: str = ""
    judged: bool = False
    """Whether the message is the referee's reason to refuse a move, with no text of the bot's."""


def fault(kind: FaultKind, message: str, detail: str = "") -> FaultRecord:
    """Make a fault with no seat yet. A bot may have written the texts, so they are shortened."""
    message = one_line(message[: limits.FAULT_MESSAGE_LENGTH])[: limits.FAULT_MESSAGE_LENGTH]
    return FaultRecord(0, kind, message, detail[-limits.OUTPUT_BYTES :])


class Note(NamedTuple):
    hand: int
    move: int
    """The hand and the move both count from 0."""
    seat: int
    text: str


@dataclass(frozen=True, slots=True)
class GameRecord:
    id: int
    pairing: int
    contest: int
    """A contest is what the standings count: one game, or one series under `best_of`."""
    pair: int | None
    """The number that all legs on the same cards share, or None if the game is not paired."""
    leg: int
    ended_at: float
    hand_count: int
    decisions: int
    """The number of draws, discards and knocks. Passes do not count."""
    packed_hands: bytes
    seats: tuple[SeatRecord, ...]
    faults: tuple[FaultRecord, ...] = ()
    notes: tuple[Note, ...] = ()
    luck: float | None = field(default=None, compare=False)
    """Seat 0's luck in a game of two players, in wins. Seat 1's is its negative."""
    redeal: int = 0
    """The `Pairing.redeal` that its cards were derived with."""

    @property
    def hands(self) -> list[HandRecord]:
        return list(unpack_hands(self.packed_hands))

    @property
    def outcomes(self) -> list[Outcome]:
        return [seat.outcome for seat in self.seats]

    @property
    def winner(self) -> int | None:
        return winner_of(self.outcomes)


def pack_hands(hands: Iterable[HandRecord]) -> bytes:
    return b"".join(
        _HAND_HEAD.pack(dealer, deck, len(moves), len(melds))
        + moves
        + struct.pack(f">{len(melds)}Q", *melds)
        for dealer, deck, moves, melds in hands
    )


def unpack_hands(packed: bytes) -> Iterator[HandRecord]:
    """Raises struct.error if the bytes were damaged."""
    at = 0
    while at < len(packed):
        dealer, deck, move_count, meld_count = _HAND_HEAD.unpack_from(packed, at)
        moves_at = at + _HAND_HEAD.size
        melds_at = moves_at + move_count
        melds = struct.unpack_from(f">{meld_count}Q", packed, melds_at)
        yield HandRecord(dealer, deck, packed[moves_at:melds_at], melds)
        at = melds_at + 8 * meld_count


Kind = Literal["house", "file", "folder", "remote"]


@dataclass(frozen=True)
class Entry:
    id: int
    name: str
    kind: Kind
    source: str = ""
    """A house bot's name, or the path of a file or folder."""
    digest: str = ""
    """The SHA-256 of its code."""
    version: int = 1
    current: bool = True
    """False once the bot is replaced or withdrawn. Only current bots are in the standings."""
    class_name: str = ""
    """The class that plays, if the user named one, as in `mybot.py:Sparring`."""
    params: tuple[tuple[str, str], ...] = ()
    """The parameters' names and values as the user typed them, as in `mybot.py:hope=0.2`."""
    entered_at: float | None = field(default=None, compare=False)
    """When the bot was stored, in Unix time. A file of format 1 does not say."""


def checked_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name.strip())
    if not 0 < len(name) <= limits.NAME_LENGTH:
        raise InputError(
            f"A name must have 1 to {limits.NAME_LENGTH} characters, "
            f"and {name[:20]!r} has {len(name)}. Choose another, as in NAME=BOT."
        )
    if one_line(name) != name:
        raise InputError(f"The name {name!r} has a control character in it. Choose another.")
    return name


def unique_names(people: list[tuple[str, str]]) -> list[str]:
    """Return a valid name for each (name, id). Names that would clash get the id, or a number."""
    names = [one_line(name).strip()[: limits.NAME_LENGTH].strip() or "?" for name, _ in people]
    uses = Counter(name.casefold() for name in names)
    taken = set(uses)
    numbers = {name: map(str, count(1)) for name in uses}
    for at, (name, (_, id_)) in enumerate(zip(names, people, strict=True)):
        if uses[name.casefold()] > 1:
            marks = chain([one_line(id_)[:30]] if id_ else [], numbers[name.casefold()])
            marked = (f"{name[: limits.NAME_LENGTH - len(mark) - 3]} ({mark})" for mark in marks)
            names[at] = next(each for each in marked if each.casefold() not in taken)
            taken.add(names[at].casefold())
    return names
