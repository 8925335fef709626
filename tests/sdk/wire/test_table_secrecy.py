"""A seat must be told exactly the same, byte for byte, however the cards hidden from it lie."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.watching import any_rules
from upcard import Fault, FaultKind
from upcard.rules.masks import NO_CARD
from upcard.rules.moves import DISCARD, KNOCK
from upcard.wire.table import Seat, Table

SHOWDOWNS = {"knock", "gin", "big_gin", "undercut", "tie"}


def tell(rules, dealer, deck, viewer, next_move):
    """Play one hand. Returns it, and all that `viewer` is sent up to and with the hand's end."""
    seats = [Seat(number) for number in range(rules.players)]
    table = Table(rules, seats, dealer, lambda _: bytes(deck), range(rules.players))
    hand, told = table.hand, []
    while hand.verdict is None:
        if hand.turn == viewer:
            told += [*seats[viewer].take_notices(), table.request(seats[viewer])]
        if move := next_move(hand):
            table.play(*move)
        else:
            table.forfeit([Fault((viewer + 1) % rules.players, FaultKind.ERROR, str(hand.cards))])
    told += seats[viewer].take_notices()
    if not table.game.over:
        told.pop()  # the next deal
    return hand, told


@settings(max_examples=200)
@given(any_rules, st.randoms(use_true_random=True), st.integers(0, 150))
def test_a_seat_is_told_nothing_that_depends_on_a_hidden_card(rules, rng, length):
    deck = rng.sample(range(52), 52)
    dealer, viewer = rng.randrange(rules.players), rng.randrange(rules.players)
    moves, seen = [], set()

    def any_move_but_a_knock(hand):
        seen.update(card for card in range(52) if hand.cards[viewer] >> card & 1)
        seen.add(hand.top)
        if len(moves) == length:
            return None
        moves.append(rng.choice([move for move in hand.legal_moves() if move[0] != KNOCK]))
        return moves[-1]

    hand, told = tell(rules, dealer, deck, viewer, any_move_but_a_knock)
    seen.add(hand.top)
    hidden = [card for card in deck if card not in seen]
    swapped = dict(zip(hidden, rng.sample(hidden, len(hidden)), strict=True))
    other_deck = [swapped.get(card, card) for card in deck]
    again = iter(moves)
    _, told_again = tell(rules, dealer, other_deck, viewer, lambda _: next(again, None))
    if hand.verdict.result == "wall" and rules.wall == "showdown":
        before = next(i for i, news in enumerate(told) if getattr(news, "seen", None))
        told, told_again = told[:before], told_again[:before]
    assert told == told_again


@settings(max_examples=60)
@given(any_rules, st.randoms(use_true_random=True))
def test_a_showdown_shows_the_hands_and_not_the_card_knocked_with(rules, rng):
    def knock_when_possible(hand):
        legal = hand.legal_moves()
        return rng.choice([move for move in legal if move[0] == KNOCK] or legal)

    hand, told = tell(rules, 0, rng.sample(range(52), 52), 1, knock_when_possible)
    [notice] = [news for news in told if type(news) is not tuple and news.HasField("hand_end")]
    result = hand.verdict.result
    shown = result in SHOWDOWNS or (result, rules.wall) == ("wall", "showdown")
    assert [each.cards for each in notice.hand_end.shown] == (hand.cards if shown else [])
    last = (KNOCK, NO_CARD) if result in SHOWDOWNS else (DISCARD, hand.top)
    assert tuple(notice.seen[-2:]) == last
