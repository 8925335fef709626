"""Cards as numbers (13 * suit + rank - 1), and sets of cards as bit masks."""

RANKS = "A23456789TJQK"
SUITS = "scdh"
SUIT_SYMBOLS = "♠♣♦♥"

NO_CARD = 52
"""Stands where a move has no card, or where the card is hidden."""

DECK = (1 << 52) - 1
ONE_SUIT = (1 << 13) - 1
ONE_RANK = 1 | 1 << 13 | 1 << 26 | 1 << 39

BIT = [1 << card for card in range(NO_CARD + 1)]
POINTS = [min(card % 13 + 1, 10) for card in range(52)]
NAMES = [rank + suit for suit in SUITS for rank in RANKS]

SUIT_POINTS = [0]
"""The points of every possible holding in one suit."""
for _points in POINTS[:13]:
    SUIT_POINTS += [below + _points for below in SUIT_POINTS]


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
