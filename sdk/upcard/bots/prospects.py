"""Where a hand stands, and where each card that melds would take it. Cards are bit masks."""

from functools import lru_cache
from typing import NamedTuple

from upcard.rules.masks import BIT, ONE_RANK, ONE_SUIT, cards_in, points
from upcard.rules.melds import best_melds

_RUN_STARTS = (ONE_SUIT >> 2) * ONE_RANK


class Prospects(NamedTuple):
    deadwood: int
    loose: int
    """How many cards are in no meld."""
    outs: list[tuple[int, int, int]]
    """Each card that would meld, with the deadwood and loose cards left after the next discard."""


def unmelded(hand: int) -> int:
    return hand - sum(best_melds(hand))


def top_points(cards: int) -> int:
    """The points of the highest card, or 0 for no cards."""
    return min(10, _ranks(cards).bit_length())


@lru_cache(maxsize=1 << 11)  # a hand often stays the same for several turns
def prospects(hand: int) -> Prospects:
    outs = []
    for card in cards_in(_melding_cards(hand)):
        left = unmelded(hand | BIT[card])
        outs.append((card, points(left) - top_points(left), left.bit_count() - 1))
    loose = unmelded(hand)
    return Prospects(points(loose), loose.bit_count(), outs)


def _ranks(cards: int) -> int:
    return (cards | cards >> 13 | cards >> 26 | cards >> 39) & ONE_SUIT


def _melding_cards(hand: int) -> int:
    """The cards that make a run or a set with two of the hand's."""
    second, third = hand >> 1, hand >> 2
    runs = (
        second & third & _RUN_STARTS
        | (hand & third & _RUN_STARTS) << 1
        | (hand & second & _RUN_STARTS) << 2
    )
    clubs, diamonds, hearts = hand >> 13, hand >> 26, hand >> 39
    pairs = hand & (clubs | diamonds | hearts) | clubs & (diamonds | hearts) | diamonds & hearts
    return (runs | (pairs & ONE_SUIT) * ONE_RANK) & ~hand
