"""Describe positions to the network."""

from typing import NamedTuple

import numpy as np

from upcard import Rules
from upcard.rules.hand import WALL
from upcard_referee.stats.luck import card_arrays as cards
from upcard_referee.stats.luck.card_arrays import Array
from upcard_referee.stats.luck.positions import Positions, expected_discard, takes_card
from upcard_referee.stats.luck.style import Styles

_LOW_KNOCK = 4


class Described(NamedTuple):
    inputs: Array
    """A row for each feature, and a column for each position."""
    can_knock: Array
    """The first row is for the mover, and the second for the other seat once it has taken the
    discard. So it is with the next two fields."""
    knocker_deadwood: Array
    defender_deadwood: Array


class _Hands(NamedTuple):
    """What is known of hands without looking at any other card."""

    loose: Array
    high_cards: Array
    """The highest loose card, the second highest and the third."""
    wanted: Array
    """Sets of cards that would help, in several ways. The first is all the cards that meld."""
    facts: Array


def describe(positions: Positions, styles: Styles, rules: Rules) -> Described:
    """If the other seat is expected to take the discard, it first does so and discards in turn."""
    mover, own, other, stock, top, certainty, limit, knock_loose, may_knock, dealt = positions
    size, stock_size = len(mover), cards.count(stock)
    at_wall = stock_size <= WALL
    other_loose, taker_loose = cards.unmelded(other), cards.unmelded(other | top)
    takes = takes_card(other, other_loose, top, styles, mover ^ 1) & ~at_wall
    taken = np.flatnonzero(takes)
    held = other[taken] | top[taken]
    thrown, _ = expected_discard(
        held, taker_loose[taken], other[taken], own[taken], stock[taken], styles, mover[taken] ^ 1
    )
    kept, new_top = other.copy(), top.copy()
    kept[taken], new_top[taken] = held ^ thrown, thrown

    both = np.stack([own, kept])
    hands = _look_at(both, limit)
    loose = hands.loose
    knocker_loose = np.stack([knock_loose, taker_loose & ~cards.highest(taker_loose & other)])
    knocker = cards.points(knocker_loose)
    defender_loose = np.stack([other_loose, loose[0]])
    if rules.layoffs:
        melded = np.stack([own ^ loose[0], kept ^ loose[1]])
        defender_loose &= ~(cards.layoffs(defender_loose, melded) * (knocker > 0))
    defender = cards.points(defender_loose)
    within_limit = (knocker <= limit) & np.stack([~dealt, ~at_wall])

    # Each of these has a row for the mover and a row for the other seat.
    per_stock_card = 1 / stock_size.astype(np.float32)
    their_loose, their_high = loose[::-1], hands.high_cards[:, ::-1]
    melding = hands.wanted[0]
    single = loose & ~cards.in_combinations(loose, stock)
    lower = stock & (hands.high_cards[0] - 1) & ~melding
    # A seat that draws one of these has no use for it, and throws it at once.
    thrown_on = stock & ~melding[::-1] & -their_high[0]
    on_offer = new_top * np.stack([takes, ~takes])
    by_seat = [
        *hands.facts,
        *cards.count(hands.wanted & stock) * per_stock_card,
        *cards.count(hands.wanted[[0, 1, 4, 6]] & their_loose),
        *cards.count(hands.wanted[[0, 4, 6]] & thrown_on) * per_stock_card,
        *(hands.wanted[[1, 4, 6]] & on_offer != 0),
        *(their_high & melding != 0),
        (their_high[0] | their_high[1]) & hands.wanted[4] != 0,
        (their_high[0] | their_high[1]) & hands.wanted[6] != 0,
        melding & on_offer != 0,
        cards.count(single),
        cards.points(single),
        cards.count(lower) * per_stock_card,
        cards.count(cards.neighbours(loose) & stock) * per_stock_card,
        defender[::-1],
        within_limit,
        within_limit * knocker,
        within_limit & (knocker == 0),
    ]
    shared = [
        stock_size,
        per_stock_card,
        stock_size & 1,
        at_wall,
        takes,
        dealt,
        certainty,
        cards.points(other_loose) - knocker[1],
        np.minimum(limit, 20),
        cards.points_of_highest(new_top),
        cards.count(stock & 0xFFFF) * per_stock_card,  # the aces to fours
        rules.layoffs,
        rules.wall == "showdown",
    ]
    inputs = np.empty((2 * len(by_seat) + len(shared), size), np.float32)
    for place, rows in enumerate(by_seat):
        inputs[2 * place : 2 * place + 2] = rows
    for place, row in enumerate(shared, 2 * len(by_seat)):
        inputs[place] = row
    within_limit[0] &= may_knock
    return Described(inputs, within_limit, knocker, defender)


def _look_at(hands: Array, knock_limit: Array) -> _Hands:
    """Most draws leave a hand as it was, so each distinct hand is worked out only once."""
    keys, index = np.unique((hands | knock_limit << 52).ravel(), return_inverse=True)
    hand, limit = keys & cards.DECK, keys >> 52
    loose = cards.unmelded(hand)
    deadwood, loose_count = cards.points(loose), cards.count(loose)
    first = cards.highest(loose)
    second = cards.highest(loose ^ first)
    third = cards.highest(loose ^ first ^ second)
    high_cards = np.stack([first, second, third])
    worth = cards.points_of_highest(high_cards)

    # Try each card that melds, followed by a discard of the highest loose card.
    melding = cards.outs(hand)
    source, bit = cards.each_bit(melding)
    left = cards.unmelded(hand.take(source) | np.int64(1) << bit)
    left ^= cards.highest(left)
    after, count_after = cards.points(left), cards.count(left)
    gain = deadwood.take(source) - after
    tests = [
        loose_count.take(source) - count_after >= 2,
        gain >= 14,
        gain >= 24,
        after <= limit.astype(np.int16).take(source),
        after <= _LOW_KNOCK,
        after == 0,
        count_after <= 2,
    ]
    wanted = np.vstack([melding, cards.sets_passing(tests, source, bit, len(hand))])
    # A low card that melds with nothing can also bring the deadwood down far enough.
    rest = deadwood - worth[0]
    wanted[4] |= cards.worth_at_most(limit - rest)
    wanted[5] |= cards.worth_at_most(_LOW_KNOCK - rest)

    facts = np.array(
        [
            deadwood,
            np.sqrt(deadwood),
            np.minimum(deadwood, 12),
            deadwood <= limit,
            np.clip(rest - worth[1] - limit, -10, 10),
            *worth,
            loose_count,
            loose_count <= 1,
            loose_count <= 2,
            loose_count <= 4,
        ],
        np.float32,
    )
    index = index.reshape(hands.shape)
    parts = loose, high_cards, wanted, facts
    return _Hands(*(part.take(index, axis=-1, mode="wrap") for part in parts))
