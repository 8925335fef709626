from itertools import islice

import pytest

from tests.support.watching import turns
from upcard import Card, Cards, Knock, Pile, Rules, View, deadwood
from upcard.bots import HOUSE_BOTS, GinOnly, Random, Simple

NINE_MELDED = "As 2s 3s 4h 4d 4c 7d 8d 9d Kh"


def answers(bot, view):
    bot.rng.seed(1)
    return {bot.decide_batch([(bot, view)])[0] for _ in range(200)}


def test_random_makes_every_legal_move():
    hand = "As 3s 5s 7c 9c Jc 2d 4d Qh Kh"
    assert answers(Random(), View.example(hand, "8h")) == set(Pile)
    assert answers(Random(), View.example(hand, "8h", drawn="8h")) == set(Cards(hand))


def test_random_knocks_whenever_it_can():
    view = View.example(NINE_MELDED, "Qc", drawn="Js")
    assert answers(Random(), view) == {Knock(Card("Js")), Knock(Card("Kh"))}


@pytest.mark.parametrize(
    ("top", "pile"), [("Td", Pile.DISCARD), ("4s", Pile.DISCARD), ("Ac", Pile.STOCK)]
)
def test_simple_takes_only_a_card_that_melds(top, pile):
    assert Simple().draw(View.example(NINE_MELDED, top)) is pile


def test_simple_discards_to_the_least_deadwood_and_knocks_at_once():
    for _, view, choice in islice(turns(Simple, Rules(), 1), 300):
        if view.drawn is not None:
            assert isinstance(choice, Knock) == bool(view.legal_knocks)
            card = choice.card if view.legal_knocks else choice
            least = min(deadwood(view.hand - each) for each in view.legal_discards)
            assert deadwood(view.hand - card) == least


def test_gin_only_lets_a_knock_go_by():
    assert GinOnly().discard(View.example(NINE_MELDED, "Qc", drawn="Ac")) == Card("Kh")


@pytest.mark.parametrize("name", ["simple", "gin-only", "expert"])
def test_gin_is_never_missed(name):
    view = View.example(NINE_MELDED, "Qc", drawn="Td")
    assert HOUSE_BOTS[name]().discard(view) == Knock(Card("Kh"))


@pytest.mark.parametrize("bot", HOUSE_BOTS.values())
def test_big_gin_is_never_missed(bot):
    view = View.example("As 2s 3s 4h 4d 4c 7d 8d 9d Td", "Qc", drawn="Jd", rules="standard")
    assert bot().discard(view) == Knock(None)
