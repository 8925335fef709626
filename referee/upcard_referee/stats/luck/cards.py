"""Arithmetic on many sets of cards at once. Each set is a bit mask in an array of int64.

A card's bit is 4 * rank + suit, unlike in the engine. In this order the highest card is the
highest bit, and a run is three bits that lie four apart.

Nothing here decides a game. These functions only describe positions to the networks, so they may
be approximate where that is faster.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from upcard.rules.masks import POINTS

Array: TypeAlias = NDArray[Any]

DECK = (1 << 52) - 1
BIT_OF_CARD = np.array([1 << 4 * (card % 13) + card // 13 for card in range(52)] + [0])
"""The bit for each of the engine's card numbers. `NO_CARD` has none."""

FIRST_SUIT = DECK // 15
_EXPONENT = 0x7FF << 52
_POINT_DIGITS = [
    sum(int(BIT_OF_CARD[card]) for card in range(52) if POINTS[card] >> digit & 1)
    for digit in range(4)
]
_POINTS_BY_EXPONENT = np.array([0] * 1023 + [min(bit // 4 + 1, 10) for bit in range(52)], np.int16)
_WORTH_AT_MOST = np.array([(1 << 4 * worth) - 1 for worth in range(10)] + [DECK])
_FROM_ENGINE = np.array([0])
for _rank in range(13):
    _FROM_ENGINE = np.concatenate([_FROM_ENGINE, _FROM_ENGINE | 1 << 4 * _rank])


def from_engine(masks: ArrayLike) -> Array:
    """Convert the engine's masks to the order of bits that is used here."""
    given = np.asarray(masks, np.int64)
    suits = [_FROM_ENGINE.take(given >> 13 * suit & 8191) << suit for suit in range(4)]
    cards: Array = suits[0] | suits[1] | suits[2] | suits[3]
    return cards


def count(cards: Array) -> Array:
    counts: Array = np.bitwise_count(cards).view(np.int8)
    return counts


def points(cards: Array) -> Array:
    """Add up the cards' points, one binary digit at a time. The sum must be under 256."""
    total: Array = np.bitwise_count(cards & _POINT_DIGITS[3])
    for digit in _POINT_DIGITS[2::-1]:
        total += total
        total += np.bitwise_count(cards & digit)
    return total.astype(np.int16)


def points_of_highest(cards: Array) -> Array:
    """Return the points of each set's highest card, or 0 for an empty set."""
    return _POINTS_BY_EXPONENT.take(cards.astype(np.float64).view(np.int64) >> 52)


def highest(cards: Array) -> Array:
    """Return the highest card of each set, or no card for an empty set."""
    # A float holds 52 bits exactly, and clearing its fraction leaves the highest of them.
    powers = cards.astype(np.float64).view(np.int64) & _EXPONENT
    card: Array = powers.view(np.float64).astype(np.int64)
    return card


def lowest(cards: Array) -> Array:
    card: Array = cards & -cards
    return card


def worth_at_most(worth: Array) -> Array:
    """Return all the cards that count no more than the given points."""
    return _WORTH_AT_MOST.take(worth, mode="clip")


def each_card(cards: Array) -> tuple[Array, Array]:
    """List every card of every set: the index of the set that it came from, and the card."""
    source, bit = each_bit(cards)
    return source, np.int64(1) << bit


def each_bit(cards: Array) -> tuple[Array, Array]:
    """Like `each_card`, but give the number of each card's bit."""
    as_bytes = cards.astype("<i8").view(np.uint8)
    (found,) = np.unpackbits(as_bytes, bitorder="little").view(bool).nonzero()
    return found >> 6, found & 63


def sets_passing(tests: Sequence[Array], source: Array, bit: Array, size: int) -> Array:
    """Undo `each_bit` once for each of up to eight tests, keeping only the cards that passed it."""
    passed = sum(test.view(np.uint8) * np.uint8(1 << place) for place, test in enumerate(tests))
    by_card = np.zeros(64 * size, np.uint8)
    by_card[source << 6 | bit] = passed
    rows = [np.packbits(by_card & 1 << place, bitorder="little") for place in range(len(tests))]
    return np.array(rows).view("<i8")


def unmelded(hand: Array) -> Array:
    """Return the cards that count as deadwood.

    It takes the better of melding runs first and melding sets first. That is the best
    arrangement for more than 99% of hands.
    """
    in_runs, in_sets = _in_runs(hand), _in_sets(hand)
    loose: Array = hand & ~(in_runs | in_sets)
    (contested,) = (in_runs & in_sets != 0).nonzero()
    # The first row melds the runs first, and the second row the sets.
    left = hand.take(contested) ^ np.array([in_runs.take(contested), in_sets.take(contested)])
    left[0] ^= _in_sets(left[0])
    left[1] ^= _in_runs(left[1])
    runs_first, sets_first = points(left)
    loose[contested] = np.where(runs_first <= sets_first, left[0], left[1])
    return loose


def outs(hand: Array) -> Array:
    """Return the cards that would make a set or a run with two of the hand's."""
    below, above = hand >> 4, hand << 4
    runs = below & hand >> 8 | below & above | above & hand << 8
    cards: Array = (runs | ranks_with(2, hand)) & (DECK ^ hand)
    return cards


def neighbours(cards: Array) -> Array:
    """Return the cards that could be in one meld with any of these."""
    near: Array = ranks_with(1, cards) | cards >> 4 | cards >> 8 | cards << 4 | cards << 8
    return near


def spare(hand: Array) -> Array:
    """Return the cards that could leave a meld of four or more, and leave a meld behind."""
    starts = hand & hand >> 4 & hand >> 8 & hand >> 12
    pairs = hand & hand >> 1
    cards: Array = starts | starts << 12 | (pairs & pairs >> 2 & FIRST_SUIT) * 15
    return cards


def in_combinations(loose: Array, live: Array) -> Array:
    """Return the loose cards that would meld with another loose card and one of the live cards."""
    adjacent = loose & loose >> 4 & (live >> 8 | live << 4)
    gapped = loose & loose >> 8 & live >> 4
    paired = loose & ranks_with(2, loose) & ranks_with(1, live)
    cards: Array = adjacent | adjacent << 4 | gapped | gapped << 8 | paired
    return cards


def layoffs(loose: Array, melded: Array) -> Array:
    """Return the loose cards that extend the other seat's melds."""
    runs = _in_runs(melded)
    first = loose & (runs << 4 | runs >> 4)
    cards: Array = first | loose & (first << 4 | first >> 4 | ranks_with(3, melded ^ runs))
    return cards


def _in_runs(hand: Array) -> Array:
    starts = hand & hand >> 4 & hand >> 8
    cards: Array = starts | starts << 4 | starts << 8
    return cards


def _in_sets(hand: Array) -> Array:
    cards: Array = hand & ranks_with(3, hand)
    return cards


def ranks_with(least: int, cards: Array) -> Array:
    """Return all four cards of each rank of which the cards have at least 1, 2 or 3."""
    # Each rank's answer is worked out in the bit of its first suit.
    next_suit = cards >> 1
    if least == 1:
        either = cards | next_suit
        found = either | either >> 2
    else:
        either, both = cards | next_suit, cards & next_suit
        if least == 2:
            found = both | both >> 2 | either & either >> 2
        else:
            found = both & either >> 2 | either & both >> 2
    ranks: Array = (found & FIRST_SUIT) * 15
    return ranks
