"""A table's notices read back as the events that they describe."""

import random

import pytest

from upcard import Fault, FaultKind, Rules
from upcard.events import hand_end_of, hand_start_of
from upcard.rules.deals import Deal
from upcard.wire import codes
from upcard.wire.table import Seat, Table


def new_table(players, number=1):
    seats = [Seat(300) for _ in range(players)]
    return Table(Rules(players=players), seats, 0, Deal(b"seed", 1, number).deck, range(players))


@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_notices_of_a_hand_read_back_as_its_events(players):
    rng, before = random.Random(players), (0,) * players
    for number in range(1, 13):
        table = new_table(players, number)
        hand = table.hand
        _, start = table.seats[1].take_notices()
        assert codes.read_hand_start(start.hand_start) == hand_start_of(hand, 1, 1, before)
        while not hand.verdict:
            moves = hand.legal_moves()
            table.play(*(moves[-1] if len(moves) > 11 else rng.choice(moves)))
        end = table.seats[1].take_notices()[0]
        assert (start.table, end.table, end.seen) == (300, 300, hand.log)
        assert codes.read_hand_end(end.hand_end) == hand_end_of(hand, before)


def test_only_the_seat_at_fault_is_told_the_message():
    table = new_table(2)
    table.forfeit([Fault(0, FaultKind.ERROR, "é\udc80")])
    told = [codes.read_game_end(seat.notices[-1].game_end).faults for seat in table.seats]
    assert told == [(Fault(0, FaultKind.ERROR, "é?"),), (Fault(0, FaultKind.ERROR, ""),)]


def test_a_cancelled_game_ends_with_no_result():
    table = new_table(2)
    table.cancel()
    [notice] = table.seats[0].take_notices()
    assert notice.WhichOneof("news") == "game_end"
    assert not notice.game_end.outcomes
