import pytest

from upcard import DECK, Card, Cards, best_discard, best_melds, deadwood, meldable

CROSSED = "7s 7c 7d 8d 9d Kh"


def test_a_card_that_could_serve_twice_goes_where_it_saves_more():
    assert best_melds(CROSSED) == (Cards("7d 8d 9d"),)
    assert deadwood(CROSSED) == 24
    assert meldable(CROSSED) == Cards(CROSSED) - "Kh"


def test_the_best_discard_is_the_highest_of_equals_among_those_allowed():
    assert best_discard("Ts Qd Kh Kd Kc 2c") == Card("Qd")
    assert best_discard("Ts Qd Kh Kd Kc 2c", among="Ts 2c 9h") == Card("Ts")
    with pytest.raises(ValueError, match="nothing to discard"):
        best_discard("Ts", among="9h")


@pytest.mark.parametrize("arrange", [deadwood, best_melds, best_discard])
def test_more_cards_than_can_be_searched_are_refused(arrange):
    arrange(list(DECK)[:24])
    with pytest.raises(ValueError, match="25 cards are too many"):
        arrange(list(DECK)[:25])
