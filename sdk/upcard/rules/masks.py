"""Cards as numbers (13 * suit + rank - 1), and sets of cards as bit masks.

`i64` is `int` to the interpreter. Compiled, it is a machine integer that is never allocated.
"""

from collections.abc import Callable
from functools import lru_cache
from types import FunctionType
from typing import Any, Final

from mypy_extensions import i64

RANKS: Final = "A23456789TJQK"
SUITS: Final = "scdh"
SUIT_SYMBOLS: Final = "♠♣♦♥"

NO_CARD: Final = 52
"""Stands where a move has no card, or where the card is hidden."""

DECK: Final = (1 << 52) - 1
ONE_SUIT: Final = (1 << 13) - 1
ONE_RANK: Final = 1 | 1 << 13 | 1 << 26 | 1 << 39

BIT: Final = [1 << card for card in range(NO_CARD + 1)]
NAMES: Final = [rank + suit for suit in SUITS for rank in RANKS]
# Tables of numbers are bytes, which compiled code reads without touching a Python object.
POINTS: Final = bytes([min(card % 13 + 1, 10) for card in range(52)])


def _sum_for_every_holding(values: bytes) -> bytes:
    totals = [0]
    for value in values:
        totals += [below + value for below in totals]
    return bytes(totals)


# These are indexed by the 13 bits of one suit.
SUIT_POINTS: Final = _sum_for_every_holding(POINTS[:13])
_SUIT_COUNT: Final = _sum_for_every_holding(bytes([1] * 13))
SUIT_TOP: Final = b"\0" + b"".join([bytes([rank + 1]) * (1 << rank) for rank in range(13)])
"""The highest rank held, from 1 for the ace, or 0 for no cards."""


def points(mask: i64) -> i64:
    # Once one term is an i64 they are all added as such, with no checks for overflow.
    spades: i64 = SUIT_POINTS[mask & 8191]
    return (
        spades
        + SUIT_POINTS[mask >> 13 & 8191]
        + SUIT_POINTS[mask >> 26 & 8191]
        + SUIT_POINTS[mask >> 39]
    )


def count(mask: i64) -> i64:
    spades: i64 = _SUIT_COUNT[mask & 8191]
    return (
        spades
        + _SUIT_COUNT[mask >> 13 & 8191]
        + _SUIT_COUNT[mask >> 26 & 8191]
        + _SUIT_COUNT[mask >> 39]
    )


def _positions_by_remainder() -> bytes:
    positions = bytearray(67)
    for position in range(NO_CARD + 1):
        positions[(1 << position) % 67] = position
    return bytes(positions)


# Each power of two below 2**66 leaves a different remainder when divided by 67.
_POSITIONS: Final = _positions_by_remainder()


def lowest_card(mask: i64) -> i64:
    """Return the lowest-numbered card of a mask that is not empty."""
    return _POSITIONS[(mask & -mask) % 67]


def highest_ranked(mask: i64) -> i64:
    """Return the card of the highest rank, and among those of the last suit."""
    rank: i64 = SUIT_TOP[(mask | mask >> 13 | mask >> 26 | mask >> 39) & 8191] - 1
    card = rank + 39
    while not mask >> card & 1:
        card -= 13
    return card


def nth_card(mask: i64, position: i64) -> i64:
    """Return `cards_in(mask)[position]` without making the list."""
    for _ in range(position):
        mask &= mask - 1
    return lowest_card(mask)


def cards_in(mask: i64) -> list[int]:
    """Return the cards of a mask, in ascending order."""
    cards: list[int] = []
    while mask:
        cards.append(_POSITIONS[(mask & -mask) % 67])
        mask &= mask - 1
    return cards


def select(items: list[Any], mask: i64) -> list[Any]:
    """Return `items[card]` for each card of a mask, in ascending order."""
    selected = []
    while mask:
        selected.append(items[_POSITIONS[(mask & -mask) % 67]])
        mask &= mask - 1
    return selected


def spell(mask: i64) -> str:
    return " ".join([NAMES[card] for card in cards_in(mask)])


def cache_if_interpreted(namespace: dict[str, Any], *functions: Callable[..., object]) -> None:
    """Replace functions of a module with caching ones, unless the module is compiled.

    Compiled code works these answers out faster than a cache could look them up.
    """
    for function in functions:
        if isinstance(function, FunctionType):
            namespace[function.__name__] = lru_cache(maxsize=1 << 14)(function)
