"""Deals are part of the file format: a change here would fail every stored tournament."""

import hashlib
import hmac
from collections import Counter
from itertools import pairwise

import pytest

from upcard.rules.deals import Deal, FastRandom, seed_from_text
from upcard.rules.masks import NAMES

SEED = bytes(range(32))


def test_a_seed_always_deals_the_same():
    deal = Deal(SEED, 1, 0)
    assert " ".join(NAMES[card] for card in deal.deck(0)) == (
        "Td As 6d 5s 3s 8c 6s 3h Th 7d 7c 7h 3c 9d 8d Ks 4d 5c 4c Jc 8s Qh Qs 4s 9c 9s "
        "2c Kd 7s Jh 2s Ad Ac 5h 2d 3d Kc 2h Tc Jd Qc Js 6h Kh 9h Ts 8h Qd 4h 5d Ah 6c"
    )
    assert [deal.first_dealer(players) for players in (2, 3, 4)] == [0, 2, 2]
    assert [deal.rng_seed(seat) for seat in (0, 1)] == [30122387332117, 101237365784897]
    assert seed_from_text("café").hex()[:32] == "3429070bc116403177c2aa174c0043c0"


def test_the_shuffle_follows_its_specification():
    digest = hmac.new(SEED, b"deck 7 12 2 3", hashlib.sha256).digest()
    stream = hashlib.shake_256(digest).digest(52 * 8)
    deck = sorted(range(52), key=lambda card: stream[8 * card : 8 * card + 8])
    assert list(Deal(SEED, 7, 12, 2).deck(3)) == deck


def test_no_two_places_in_a_schedule_share_a_deck():
    numbers = 0, 1, 11
    decks = [
        Deal(seed, pairing, number, game).deck(hand)
        for seed in (SEED, SEED[::-1])
        for pairing in numbers
        for number in numbers
        for game in numbers
        for hand in numbers
    ]
    assert len(set(decks)) == len(decks)


def near_uniform(counts, cells, freedom):
    """Pearson's statistic is within five standard deviations of its mean."""
    expected = counts.total() / cells
    statistic = sum((count - expected) ** 2 / expected for count in counts.values())
    return len(counts) == cells and abs(statistic - freedom) < 5 * (2 * freedom) ** 0.5


def test_cards_fall_evenly_by_place_and_by_neighbour():
    decks = [Deal(SEED, 1, number).deck(0) for number in range(2600)]
    assert all(sorted(deck) == list(range(52)) for deck in decks)
    assert near_uniform(Counter(each for deck in decks for each in enumerate(deck)), 52**2, 52 * 51)
    assert near_uniform(Counter(each for deck in decks for each in pairwise(deck)), 52 * 51, 51**2)


def test_the_cut_is_even():
    for players in 2, 3, 4:
        cuts = Counter(Deal(SEED, 1, number).first_dealer(players) for number in range(2000))
        assert near_uniform(cuts, players, players - 1)


def test_every_order_of_a_shuffle_is_as_likely():
    rng, deck, orders = FastRandom(1), bytearray(4), Counter()
    for _ in range(6000):
        rng.shuffle_into(deck, 1, 1 << 5 | 1 << 20 | 1 << 51)
        orders[tuple(deck)] += 1
    assert {(first, *sorted(rest)) for first, *rest in orders} == {(0, 5, 20, 51)}
    assert list(orders.values()) == pytest.approx([1000] * 6, abs=100)
