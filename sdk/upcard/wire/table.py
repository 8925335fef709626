"""Turns a game into notices and requests for each seat. A bot learns nothing any other way."""

from collections.abc import Callable, Sequence
from typing import Final, Generic, TypeVar

from mypy_extensions import i64

from upcard.events import Fault
from upcard.rules.game import Game
from upcard.rules.masks import NO_CARD
from upcard.rules.moves import ASK_DISCARD, ASK_NOTHING, DRAW, FORCED_DRAW, Request
from upcard.rules.settings import Rules
from upcard.rules.showdown import Verdict
from upcard.v1 import referee_pb2 as pb
from upcard.wire import codes

GAME_END_REQUEST: Final[Request] = (ASK_NOTHING, 0, NO_CARD, NO_CARD, 0, 0, 0, b"")
"""The request that carries a game's last notice. It asks for no move."""


class Seat:
    """The notices and moves that have not yet been sent to one seat."""

    __slots__ = ("notices", "number", "told")

    def __init__(self, number: int = 0) -> None:
        self.number = number
        """The table's number, as this seat's bot knows it."""
        self.notices: list[pb.Notice] = []
        self.told: i64 = 0
        """How many bytes of this hand's log the seat has been sent."""

    def take_notices(self) -> list[pb.Notice]:
        notices, self.notices = self.notices, []
        return notices


SeatT = TypeVar("SeatT", bound=Seat)


class Table(Generic[SeatT]):
    """A game that deals, scores and makes forced moves itself. Call `request`, then `play`."""

    __slots__ = ("game", "hand", "seats")

    def __init__(
        self,
        rules: Rules,
        seats: Sequence[SeatT],
        first_dealer: int,
        deck: Callable[[int], bytes],
        rng_seeds: Sequence[int],
    ) -> None:
        self.seats = list(seats)
        self.game = Game(rules, first_dealer, deck)
        for index, seat in enumerate(seats):
            start = pb.GameStart(seat=index, rng_seed=rng_seeds[index])
            seat.notices.append(pb.Notice(table=seat.number, game_start=start))
        self._deal()

    @property
    def on_turn(self) -> SeatT | None:
        return None if self.game.over else self.seats[self.hand.turn]

    def request(self, seat: Seat) -> Request:
        """Return the request for the seat on turn. After the game, any seat gets the last one."""
        if self.game.over:
            return GAME_END_REQUEST
        hand = self.hand
        told, seat.told = seat.told, 3 * hand.move_count
        return hand.request(told)

    def play(self, action: i64, card: i64, melds: Sequence[int] | None = None) -> SeatT | None:
        """Make a move, or raise IllegalMoveError. Returns the seat on turn next, if any."""
        hand = self.hand
        hand.play(action, card, melds)
        if hand.ask <= ASK_DISCARD:
            return self.seats[hand.turn]
        if hand.ask == FORCED_DRAW:
            hand.play(DRAW)
        else:
            self._announce_hand_end(self.game.score_hand())
            if self.game.over:
                self._announce_game_end(())
            else:
                self._deal()
        return self.on_turn

    def forfeit(self, faults: Sequence[Fault]) -> None:
        self.game.forfeit([fault.seat for fault in faults])
        assert self.hand.verdict is not None
        self._announce_hand_end(self.hand.verdict)
        self._announce_game_end(faults)

    def cancel(self) -> None:
        """End the game with no result."""
        self.game.over = True
        for seat in self.seats:
            seat.notices = [pb.Notice(table=seat.number, game_end=pb.GameEnd())]

    def _deal(self) -> None:
        self.hand = self.game.deal()
        for index, seat in enumerate(self.seats):
            start = codes.write_hand_start(self.game, index)
            seat.notices.append(pb.Notice(table=seat.number, hand_start=start))
            seat.told = 0

    def _announce_hand_end(self, verdict: Verdict) -> None:
        end = codes.write_hand_end(verdict, self.game.scores)
        for seat in self.seats:
            seen = self.hand.log_since(seat.told)
            seat.notices.append(pb.Notice(table=seat.number, seen=seen, hand_end=end))

    def _announce_game_end(self, faults: Sequence[Fault]) -> None:
        for index, seat in enumerate(self.seats):
            end = codes.write_game_end(self.game, index, faults)
            seat.notices.append(pb.Notice(table=seat.number, game_end=end))
