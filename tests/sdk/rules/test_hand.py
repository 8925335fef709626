import pytest

from tests.support.positions import dealt, mask, play
from upcard import IllegalMoveError, Result
from upcard.rules.cards import parse_card
from upcard.rules.hand import MOST_TURNS
from upcard.rules.masks import NAMES, NO_CARD
from upcard.rules.moves import DISCARD, DRAW, KNOCK, PASS, TAKE

READY = "As 2s 3s 7c 7d 7h Tc Jc Qc Kh"
FAR = "2c 4c 6c 8d Td Qd Ah 3h 5h 9h"
SEVENS = (
    "As 2s 3s 7c 7d 7h Kh",
    "2c 4c 6c 8d Td Qd Ah",
    "3h 5h 9h Js Ks 9c Jd",
    "2d 6d 8s Ts Qh 6h Kc",
)


def opening(**settings):
    return dealt(READY, FAR, upcard="4d", stock="4s 9s", **settings)


def draw_and_discard_it(hand):
    hand.play(DRAW)
    hand.play(DISCARD, hand.drawn)


def test_the_upcard_is_offered_to_the_non_dealer_and_then_the_dealer():
    hand = opening()
    for seat in 0, 1:
        assert (hand.turn, hand.legal_moves()) == (seat, [(PASS, NO_CARD), (TAKE, hand.upcard)])
        play(hand, "pass")
    assert (hand.turn, hand.legal_moves()) == (0, [(DRAW, NO_CARD)])


def test_play_goes_on_from_the_dealer_who_takes_the_upcard():
    hand = play(opening(), "pass, take, discard Qd")
    assert (hand.turn, hand.legal_moves()) == (0, [(DRAW, NO_CARD), (TAKE, parse_card("Qd"))])


def test_four_players_are_offered_the_upcard_clockwise():
    hand = dealt(*SEVENS, upcard="4d")
    turns = []
    for move in "pass", "pass", "pass", "pass", "draw", "discard Kh", "take":
        turns.append(hand.turn)
        play(hand, move)
    assert turns == [0, 1, 2, 3, 0, 0, 1]


@pytest.mark.parametrize(
    ("before", "move", "complaint"),
    [
        ("pass, pass", "take", "had to draw from the stock, since everybody passed"),
        ("pass", "draw", "had to take the up-card or pass"),
        ("take, discard Kh", "pass", "passed when it had to draw"),
        ("take, discard Kh", "knock Qd", "knocked when it had to draw"),
        ("take", "draw", "had to discard or knock"),
        ("take", "discard 4d", "discarded 4d, which it had just taken"),
        ("take", "knock 4d", "discarded 4d, which it had just taken"),
        ("take", "discard Qd", "discarded Qd, which is not in its hand"),
        ("take", "discard", "which is no card"),
        ("take", "knock As", "knocked with 19 deadwood, where the limit is 10"),
        ("take", "knock", "big gin, which these rules do not have"),
        ("take, knock Kh", "draw", "after the hand had ended"),
    ],
)
def test_an_illegal_move_is_named_and_changes_nothing(before, move, complaint):
    hand = play(opening(), before)
    state = hand.request(), bytes(hand.moves), list(hand.cards)
    with pytest.raises(IllegalMoveError, match=complaint):
        play(hand, move)
    assert (hand.request(), bytes(hand.moves), hand.cards) == state


def test_a_card_drawn_from_the_stock_may_be_discarded_at_once():
    assert play(opening(), "pass, pass, draw, discard 4s").top == parse_card("4s")


def test_a_card_taken_may_be_discarded_a_turn_later():
    hand = play(opening(), "take, discard Kh, draw, discard 4s, draw, discard 4d")
    assert NAMES[hand.top] == "4d"


@pytest.mark.parametrize(
    ("melds", "complaint"),
    [
        (["As 2s"], "neither a set nor a run"),
        (["As 2s 3s 4s"], "4s, not in its hand"),
        (["As 2s 3s", "As 2s 3s"], "in two melds"),
        (["As 2s 3s", "7c 7d 7h"], "34 deadwood"),
        ([], "61 deadwood"),
    ],
)
def test_false_melds_are_refused(melds, complaint):
    with pytest.raises(IllegalMoveError, match=complaint):
        play(opening(), "take, knock Kh", [mask(meld) for meld in melds])


def test_named_melds_are_counted_as_named():
    melds = [mask("7c 7d 7h"), mask("Tc Jc Qc")]
    assert play(opening(), "take, knock Kh", melds).verdict.spreads[0].deadwood == 10


@pytest.mark.parametrize(
    ("setting", "upcard", "limit"),
    [(10, "4d", 10), (0, "4d", 0), ("upcard", "4d", 4), ("upcard", "Kd", 10), ("upcard", "Ad", 0)],
)
def test_the_knock_limit(setting, upcard, limit):
    assert dealt(READY, FAR, upcard=upcard, knock_limit=setting).knock_limit == limit


@pytest.mark.parametrize(("limit", "may"), [(3, False), (4, True)])
def test_a_knock_may_be_on_the_limit_but_not_over_it(limit, may):
    hand = play(opening(knock_limit=limit), "take")
    assert ((KNOCK, parse_card("Kh")) in hand.legal_moves()) == may


def test_big_gin_needs_every_card_in_a_meld():
    with pytest.raises(IllegalMoveError, match="declared big gin with 14 deadwood"):
        play(opening(big_gin_bonus=31), "take, knock")


@pytest.mark.parametrize(
    ("hands", "draws"),
    [((READY, FAR), 29), ((READY, FAR, "5s 6s 8s Js Ks 3c 9c 2d 6d Qh"), 19), (SEVENS, 21)],
)
def test_the_last_two_cards_are_never_drawn(hands, draws):
    hand = play(dealt(*hands, upcard="4d"), ",".join(["pass"] * len(hands)))
    for _ in range(draws):
        draw_and_discard_it(hand)
    verdict = hand.verdict
    assert (verdict.result, verdict.scorer, verdict.shown) == (Result.WALL, None, False)
    assert len(hand.stock) == 2


def test_whoever_draws_the_last_card_may_still_knock():
    hand = play(opening(), "pass, pass")
    for _ in range(28):
        draw_and_discard_it(hand)
    hand.play(DRAW)
    hand.play(KNOCK, hand.drawn)
    assert (hand.verdict.result, len(hand.stock)) == (Result.KNOCK, 2)


def test_a_hand_in_which_both_always_take_the_discard_stalls():
    hand = opening()
    while not hand.verdict:
        hand.play(TAKE)
        hand.play(*hand.legal_moves()[0])
    assert (hand.verdict.result, hand.verdict.points) == (Result.STALLED, [0, 0])
    assert len(hand.moves) == 2 * MOST_TURNS == 400


def test_the_log_hides_a_drawn_card_and_the_discard_of_a_knock():
    hand = play(opening(), "pass, take, discard Qd, draw, knock Kh")
    assert [tuple(hand.log[at : at + 3]) for at in range(0, len(hand.log), 3)] == [
        (0, PASS, NO_CARD),
        (1, TAKE, parse_card("4d")),
        (1, DISCARD, parse_card("Qd")),
        (0, DRAW, NO_CARD),
        (0, KNOCK, NO_CARD),
    ]
