"""Decide what a reader may see of a game. Every page, download and report goes through here.

A finished game's cards, moves and scores are public, and so are the kind of each fault and the
referee's reason for refusing a move. Whatever a bot wrote (notes, messages, output and
tracebacks), and where its code came from, is only for its owner and the organizer. A secret seed is
for nobody: the store does not give it out.
"""

import builtins
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from upcard.rules.masks import NO_CARD
from upcard.rules.moves import DRAW, KNOCK
from upcard_referee.records.game import Entry, FaultRecord, GameRecord
from upcard_referee.records.replay import Position

_MOST_LINES = 8


@dataclass(frozen=True)
class Reader:
    """Who is looking. With no arguments, it is any member of the public."""

    owns: Collection[int] | None = ()
    """The ids of the reader's own bots, or None for all of them."""
    names: Mapping[int, str] = field(default_factory=dict)
    """The names under which this reader knows bots, by id, where they are not the stored ones."""
    seat: int | None = None
    """The reader sat in this seat, and knows only the cards that it saw."""
    graded_code: Mapping[str, str] | None = None
    """For games whose deals must stay secret: the text of the reader's source files, by name.

    This reader sees results and the outlines of faults, but no card and nothing that a bot wrote,
    since a bot can write down its cards.
    """

    def is_owner(self, bot: int) -> bool:
        return self.owns is None or bot in self.owns


PUBLIC = Reader()
ORGANIZER = Reader(owns=None)


def visible_to(reader: Reader, game: GameRecord) -> GameRecord:
    """Return the game without all that the reader may not see."""
    bots = [seat.bot for seat in game.seats]
    faults = tuple(fault_visible_to(reader, bots[fault.seat], fault) for fault in game.faults)
    if reader.graded_code is not None:
        seats = tuple(seat._replace(rng_seed=0) for seat in game.seats)
        return replace(game, packed_hands=b"", seats=seats, faults=faults, notes=())
    notes = tuple(note for note in game.notes if reader.is_owner(bots[note.seat]))
    return replace(game, faults=faults, notes=notes)


def fault_visible_to(reader: Reader, bot: int, fault: FaultRecord) -> FaultRecord:
    """Return a fault of that bot. An empty message means that it is withheld."""
    if not reader.is_owner(bot):
        told = fault.judged and reader.graded_code is None and reader.seat is None
        return FaultRecord(fault.seat, fault.kind, fault.message if told else "", judged=told)
    return fault if reader.graded_code is None else _outline(fault, reader.graded_code)


def bot_visible_to(reader: Reader, bot: Entry) -> Entry:
    name = reader.names.get(bot.id, bot.name)
    if reader.is_owner(bot.id):
        return replace(bot, name=name)
    return Entry(bot.id, name, bot.kind, version=bot.version, current=bot.current)


def position_visible_to(reader: Reader, position: Position) -> Position:
    """Turn face down the cards that a reader in one seat had not seen."""
    if reader.seat is None:
        return position
    seen = [cards & position.shown for cards in position.cards]
    if position.action == KNOCK:
        seen[position.seat] = 0  # A card that went missing from these would name the discard.
    seen[reader.seat] = position.cards[reader.seat]
    secret = position.action in (DRAW, KNOCK) and position.seat != reader.seat
    return position._replace(
        card=NO_CARD if secret else position.card,
        cards=tuple(seen),
        hidden=tuple((a ^ b).bit_count() for a, b in zip(position.cards, seen, strict=True)),
    )


def _outline(fault: FaultRecord, code: Mapping[str, str]) -> FaultRecord:
    """Keep a fault's kind, its exception's type and its lines in `code`.

    A bot's process can forge its traceback, so the result repeats none of its text. File names and
    lines come from `code`, and the type must be a built-in one or a word in `code`.
    """
    lines = []
    for path, number in re.findall(r'File "(.+)", line (\d{1,7})\b', fault.detail):
        ends = "/" + path.replace("\\", "/")
        name = max((name for name in code if ends.endswith(f"/{name}")), key=len, default=None)
        if name and (source := code[name].split("\n")[int(number) - 1 : int(number)]):
            lines.append(f'File "{name}", line {int(number)}\n    {source[0].strip()}')
    known = {*vars(builtins), *re.findall(r"\w+", " ".join(code.values()))}
    raised = re.match(r"raised (\w+)", fault.message)
    message = raised[0] if raised and raised[1] in known else ""
    return FaultRecord(fault.seat, fault.kind, message, "\n".join(lines[-_MOST_LINES:]))
