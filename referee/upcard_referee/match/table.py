"""One open game, its seats, and the queue in which a seat waits for its bot."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import Final

from upcard.events import Fault
from upcard.rules.masks import NAMES, NO_CARD, spell
from upcard.rules.moves import VERBS, Request, unpack
from upcard.rules.settings import Rules
from upcard.v1 import referee_pb2 as pb
from upcard.wire import table as wire
from upcard_referee import limits
from upcard_referee.records.game import FaultRecord, HandRecord, Note
from upcard_referee.records.recording import Series

REPLAYED: Final = 99
"""The value of `Seat.asked` for a past request, which a new process gets to rebuild its memory."""


class Changes:
    """What happened during one event, for the core to follow up before it returns."""

    __slots__ = ("ended", "sessions")

    def __init__(self) -> None:
        self.ended: list[Table] = []
        self.sessions: dict[int, None] = {}
        """The ids of the sessions that may have something new to do."""


class SeatQueue:
    """The seats of one session."""

    __slots__ = ("changes", "seats", "session", "tables_opened", "waiting")

    def __init__(self, session: int, changes: Changes) -> None:
        self.session = session
        self.changes = changes
        self.seats: dict[Seat, None] = {}
        """The seats in unfinished games, oldest first."""
        self.waiting: list[Seat] = []
        """The seats that have a request for the next batch."""
        self.tables_opened = 0


class Seat(wire.Seat):
    __slots__ = (
        "answers", "asked", "away", "index", "longest_wait", "notes", "past", "queue", "queued",
        "table", "thinking", "waited",
    )  # fmt: skip

    def __init__(self, table: Table, index: int, queue: SeatQueue) -> None:
        queue.tables_opened += 1
        super().__init__(queue.tables_opened)
        self.table = table
        self.index = index
        self.queue = queue
        self.queued = False
        """Whether the seat is waiting for a batch, or is in an open one."""
        self.asked = 0
        """What its latest request asked."""
        self.past: deque[tuple[list[pb.Notice], Request]] | None = None
        """The requests that are still to be replayed."""
        self.answers = 0
        self.notes = 0
        self.thinking = 0.0
        """Its share of the time of its batches, which is what the game clock counts."""
        self.waited = 0.0
        """The whole time of its batches."""
        self.longest_wait = 0.0
        self.away = 0.0
        """The time for which a dropped link has stopped its clock."""

    def enqueue(self) -> None:
        """Put the seat in its session's next batch."""
        if not self.queued:
            self.queued = True
            queue = self.queue
            if not queue.waiting:
                queue.changes.sessions[queue.session] = None
            if self.table.game.over:
                # A bot that limits its tables must hear of one's end before the next one's start.
                queue.waiting.insert(0, self)
            else:
                queue.waiting.append(self)

    def requeue(self) -> None:
        """Close the seat's request without a move, and enqueue the seat if it has another."""
        self.queued = False
        on_turn = self.table.on_turn
        if self.past or on_turn is self or on_turn is None:
            self.enqueue()

    def leave(self) -> None:
        """Break the reference cycle with the table, so that the game is freed at once."""
        self.table.seats = [seat for seat in self.table.seats if seat is not self]


class Table(wire.Table[Seat]):
    __slots__ = ("_dealing", "_last_notices", "faults", "notes", "serial", "series", "sessions")

    def __init__(
        self, serial: int, rules: Rules, series: Series, queues: Sequence[SeatQueue]
    ) -> None:
        """Deal the next game of `series`. `queues` is by seat."""
        deal = series.contest.deal(len(series.games))
        rng_seeds = [deal.rng_seed(seat) for seat in range(rules.players)]
        self._dealing = deal.first_dealer(rules.players), deal.deck, rng_seeds
        seats = [Seat(self, index, queue) for index, queue in enumerate(queues)]
        super().__init__(rules, seats, *self._dealing)
        self.serial = serial
        """An older table has a lower number."""
        self.series = series
        self.sessions = [queue.session for queue in queues]
        self.faults: list[FaultRecord] = []
        self.notes: list[Note] = []
        self._last_notices: list[pb.Notice] = []
        for seat in seats:
            seat.queue.seats[seat] = None
            seat.requeue()

    def note(self, seat: Seat, text: str) -> None:
        """Keep a note on the move that is about to be played."""
        if seat.notes < limits.NOTES_PER_GAME:
            seat.notes += 1
            place = len(self.game.hands) - 1, len(self.hand.moves)
            self.notes.append(Note(*place, seat.index, text))

    def charge(self, seat: Seat, fault: FaultRecord) -> None:
        """End the game with a forfeit by this seat."""
        moves = self.hand.legal_moves() if self.on_turn is seat else []
        fault = fault._replace(
            seat=seat.index, position=self._position(seat), legal_moves=_spell_moves(moves)
        )
        self.faults.append(fault)
        self.forfeit([Fault(fault.seat, fault.kind, fault.message)])
        self.finish()

    def finish(self) -> None:
        """Hand a game that is over to the core for recording, and tell its seats."""
        self.seats[0].queue.changes.ended.append(self)
        self._release_seats()

    def abandon(self) -> None:
        """End the game with no result and no record."""
        self.cancel()
        self._release_seats()

    def prepare_replay(self, seat: Seat) -> None:
        """Collect what a new process must be told, by playing the game again on a second table."""
        copies = [wire.Seat(seat.number) for _ in range(self.game.rules.players)]
        own = copies[seat.index]
        second = wire.Table(self.game.rules, copies, *self._dealing)
        if self.game.over:
            end = self._last_notices[seat.index]
            seat.notices = [own.notices[0], end] if end.game_end.outcomes else [end]
            return
        seat.past = deque()
        for hand in self.game.hands:
            copy, melds = second.hand, HandRecord.of(hand).melds
            while len(copy.moves) < len(hand.moves):
                if second.on_turn is own:
                    seat.past.append((own.notices, second.request(own)))
                    own.notices = []
                second.play(*unpack(hand.moves[len(copy.moves)]), melds)
        seat.notices, seat.told = own.notices, own.told

    def _release_seats(self) -> None:
        self._last_notices = [seat.notices[-1] for seat in self.seats]
        for seat in self.seats:
            if seat.past:  # the replay is cut short: the bot only hears how the game ended
                untold = [each for each in seat.past[0][0] if each.HasField("game_start")]
                seat.notices, seat.past = [*untold, seat.notices[-1]], None
            del seat.queue.seats[seat]
            seat.enqueue()

    def _position(self, seat: Seat) -> str:
        hand = self.hand
        facts = [
            f"hand {len(self.game.hands)}, move {len(hand.moves) + 1}",
            f"holding {spell(hand.cards[seat.index])}",
            f"top discard {NAMES[hand.top]}",
            f"{len(hand.stock)} in the stock",
        ]
        if self.on_turn is not seat:
            facts.append("not its turn")
        elif hand.drawn != NO_CARD:
            facts.append(f"just picked up {NAMES[hand.drawn]}")
        return "; ".join(facts)


def age(seat: Seat) -> int:
    """A sort key that puts the seat of the oldest game first."""
    return seat.table.serial


def _spell_moves(moves: list[tuple[int, int]]) -> str:
    cards: dict[int, list[str]] = {}
    for action, card in moves:
        cards.setdefault(action, []).append("" if card == NO_CARD else NAMES[card])
    return "; ".join(" ".join([VERBS[action], *names]).strip() for action, names in cards.items())
