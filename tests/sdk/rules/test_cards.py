import copy
import pickle
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from upcard import Card, Cards

DECK = [Card(rank + suit) for suit in "scdh" for rank in "A23456789TJQK"]
card_sets = st.frozensets(st.sampled_from(DECK))


@pytest.mark.parametrize("text", ["Ts", "ts", "TS", "10s", "10S", "T♠", "10♠\ufe0f", " Ts\n"])
def test_a_card_is_read_however_it_is_written(text):
    card = Card(text)
    assert (str(card), card.rank, card.suit, card.points) == ("Ts", 10, "s", 10)


@pytest.mark.parametrize("text", ["", "T", "1s", "0s", "11s", "100s", "sT", "Tx", "T s", "As 2s"])
def test_what_is_no_card_is_refused_with_the_way_to_write_one(text):
    with pytest.raises(ValueError, match="is not a card: write a rank"):
        Card(text)


@pytest.mark.parametrize("make", [Card, Cards])
@pytest.mark.parametrize("value", [None, 7, b"Ts", [None]])
def test_other_types_are_refused(make, value):
    with pytest.raises(TypeError):
        make(value)


def test_the_deck_is_numbered_and_counted():
    assert [card.index for card in DECK] == list(range(52))
    assert [card.points for card in DECK[:13]] == [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10]
    assert Cards(DECK).points == 340


def test_cards_sort_by_rank_and_then_suit():
    assert list(map(str, sorted(Cards("Ks 2h Ah 2s")))) == ["Ah", "2s", "2h", "Ks"]


def test_a_card_cannot_be_changed_and_survives_copying():
    card, cards = Card("Qd"), Cards("As Qd")
    with pytest.raises(AttributeError):
        card.rank = 1
    assert (
        pickle.loads(pickle.dumps([card, cards])) == copy.deepcopy([card, cards]) == [card, cards]
    )


def test_cards_take_a_card_text_or_any_iterable():
    cards = Cards("Kh, as  2♠")
    assert str(cards) == "As 2s Kh"
    assert cards - Card("Kh") == cards - "Kh" == cards - ["Kh", Card("9c")] == Cards("2s As As")
    assert Card("9c") | cards == cards | "9c"
    assert "kh" in cards
    assert None not in cards
    assert random.Random(1).choice(cards) in cards
    assert not Cards()


@given(card_sets, card_sets)
def test_cards_behave_as_a_set(one, other):
    ours, theirs = Cards(one), Cards(other)
    assert list(ours) == sorted(one, key=lambda card: card.index)
    assert (len(ours), ours.points) == (len(one), sum(card.points for card in one))
    assert set(ours | theirs) == one | other
    assert set(ours & theirs) == one & other
    assert set(ours - theirs) == one - other
    assert (ours <= theirs, ours >= theirs) == (one <= other, one >= other)
    assert (ours == theirs) == (one == other)
    assert {Cards(str(ours)): 1}[ours] == 1


@settings(max_examples=400)
@given(st.text(max_size=8) | st.text("A2T10kKsScdh♠♥\ufe0f ,\t", max_size=8))
def test_any_text_is_read_or_refused(text):
    for make in Card, Cards:
        try:
            made = make(text)
        except ValueError as error:
            assert "is not a card" in str(error)
        else:
            assert make(str(made)) == made


def test_a_mask_gives_its_cards_back_even_from_numpy():
    cards = Cards("As Th Kh")
    assert Cards.from_mask(cards.mask) == Cards.from_mask(np.uint64(cards.mask)) == cards
    for mask in -1, 1 << 52, 1 << 200:
        with pytest.raises(ValueError, match="from 0 to 2"):
            Cards.from_mask(mask)
    with pytest.raises(TypeError):
        Cards.from_mask(1.0)


def test_a_card_indexes_a_list_or_an_array():
    assert list(range(52))[Card("2c")] == np.arange(52)[Card("2c")] == 14
    assert Card("As")  # Its index is 0, and bots write `if view.drawn`.


def test_cards_are_indexed_as_a_list_of_them_is():
    cards = Cards("As Th Kh")
    assert [cards[place] for place in range(-3, 3)] == [*cards, *cards]
    for place in -4, 3, 10**30:
        with pytest.raises(IndexError):
            cards[place]


class Tagged(Cards):
    def __init__(self, cards, tag):
        super().__init__(cards)
        self.tag = tag


def test_a_subclass_of_cards_compares_as_cards_and_pickles_with_its_own_attributes():
    loaded = pickle.loads(pickle.dumps(Tagged("As 2s", "mine")))
    assert (type(loaded), loaded.tag, hash(loaded)) == (Tagged, "mine", hash(Cards("As 2s")))
    assert loaded == Cards("As 2s") == Cards("As") | loaded
    assert loaded - "As" == Cards("2s")


def test_cards_are_a_sequence_to_reversed_and_to_numpy():
    cards = Cards("As 2s Kh")
    assert list(reversed(cards)) == list(cards)[::-1]
    assert np.array(cards).tolist() == list(cards)
    assert np.random.default_rng(1).choice(cards) in cards


@pytest.mark.parametrize(
    ("owner", "name", "advice"),
    [
        (Card("Kh"), "value", "card.rank .* card.points"),
        (Card("Kh"), "suite", "card.suit"),
        (Cards("Kh"), "remove", "hand - card"),
        (Cards("Kh"), "append", r"hand \| card"),
        (Cards("Kh"), "sort", r"sorted\(hand\)"),
        (Cards("Kh"), "other", "no attribute 'other'$"),
    ],
)
def test_a_usual_wrong_name_gets_the_right_one(owner, name, advice):
    with pytest.raises(AttributeError, match=advice):
        getattr(owner, name)
