"""Cards as numbers (13 * suit + rank - 1), and sets of cards as bit masks."""

from typing import Final

RANKS: Final = "A23456789TJQK"
SUITS: Final = "scdh"
SUIT_SYMBOLS: Final = "♠♣♦♥"

NO_CARD: Final = 52
"""Stands where a move has no card, or where the card is hidden."""

DECK: Final = (1 << 52) - 1
ONE_SUIT: Final = (1 << 13) - 1
ONE_RANK: Final = 1 | 1 << 13 | 1 << 26 | 1 << 39

BIT: Final = [1 << card for card in range(NO_CARD + 1)]
POINTS: Final = [min(card % 13 + 1, 10) for card in range(52)]
NAMES: Final = [rank + suit for suit in SUITS for rank in RANKS]


def _points_of_every_holding() -> bytes:
    totals = [0]
    for worth in POINTS[:13]:
        totals += [below + worth for below in totals]
    return bytes(totals)


SUIT_POINTS: Final = _points_of_every_holding()
"""For every possible holding in one suit. As bytes it stays in the processor's cache."""


def cards_in(mask: int) -> list[int]:
    """The cards of a mask, in ascending order."""
    cards = []
    while mask:
        lowest = mask & -mask
        cards.append(lowest.bit_length() - 1)
        mask ^= lowest
    return cards


def points(mask: int) -> int:
    return (
        SUIT_POINTS[mask & 8191]
        + SUIT_POINTS[mask >> 13 & 8191]
        + SUIT_POINTS[mask >> 26 & 8191]
        + SUIT_POINTS[mask >> 39]
    )


def spell(mask: int) -> str:
    return " ".join(NAMES[card] for card in cards_in(mask))
