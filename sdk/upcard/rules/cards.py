"""A set of cards, as bots handle it."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, SupportsIndex

from upcard.rules import masks
from upcard.rules.card import CARD_OR_NONE, CARDS, Card, no_attribute, parse_card, parse_cards

__all__ = [
    "CARDS", "CARD_OR_NONE", "Card", "Cards", "CardsLike", "cards_of", "mask_of", "parse_card",
    "parse_cards",
]  # fmt: skip

_USUAL_GUESSES = {
    "Cards never change: `hand - card` gives the others.": "remove discard pop difference",
    "Cards never change: `hand | card` gives one more.": "append add extend insert update union",
    "Use sorted(hand).": "sort",
    "Use list(hand).": "cards index count reverse",
    "Cards never change, so they need no copy.": "copy",
    "Use upcard.deadwood(hand) or upcard.best_melds(hand).": "deadwood melds value score",
}


class Cards:
    """An immutable set of cards: `Cards("As 2s")`, or `Cards(some_cards)`.

    It iterates in the order of `Card.index`. `|`, `-` and `&` take a card or cards.
    """

    __slots__ = ("_mask",)

    def __init__(self, cards: CardsLike = ()) -> None:
        self._mask = mask_of(cards)

    @staticmethod
    def from_mask(mask: SupportsIndex) -> Cards:
        """The cards whose `index` bits are set: the reverse of `cards.mask`."""
        bits = operator.index(mask)
        if not 0 <= bits <= masks.DECK:
            raise ValueError("a mask of cards must be from 0 to 2**52 - 1")
        return cards_of(bits)

    @property
    def mask(self) -> int:
        """Bit `card.index` is set for each card."""
        return self._mask

    @property
    def points(self) -> int:
        """The points of all the cards, melded or not."""
        return masks.points(self._mask)

    def __iter__(self) -> Iterator[Card]:
        return iter(masks.select(CARDS, self._mask))

    def __len__(self) -> int:
        return self._mask.bit_count()

    def __getitem__(self, position: SupportsIndex) -> Card:
        """Lets `rng.choice(cards)` work."""
        if isinstance(position, slice):
            raise TypeError("Cards is a set and cannot be sliced: slice list(cards) instead")
        place, size = operator.index(position), len(self)
        if not -size <= place < size:
            raise IndexError(f"there is no position {place} among {size} cards")
        return CARDS[masks.nth_card(self._mask, place % size)]

    def __contains__(self, card: object) -> bool:
        if type(card) is Card:
            return self._mask >> card.index & 1 == 1
        return isinstance(card, str) and Card(card) in self

    def __or__(self, other: CardsLike) -> Cards:
        return cards_of(self._mask | mask_of(other))

    def __and__(self, other: CardsLike) -> Cards:
        return cards_of(self._mask & mask_of(other))

    __ror__, __rand__ = __or__, __and__

    def __sub__(self, other: CardsLike) -> Cards:
        return cards_of(self._mask & ~mask_of(other))

    def __le__(self, other: CardsLike) -> bool:
        return not self._mask & ~mask_of(other)

    def __ge__(self, other: CardsLike) -> bool:
        return not mask_of(other) & ~self._mask

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Cards) and self._mask == other._mask

    def __hash__(self) -> int:
        return self._mask

    if not TYPE_CHECKING:  # Type checkers still report a wrong name.

        def __getattr__(self, name):
            raise no_attribute(self, name, _USUAL_GUESSES)

    def __str__(self) -> str:
        return masks.spell(self._mask)

    def __repr__(self) -> str:
        return f"Cards('{self}')"


CardsLike = Cards | Card | str | Iterable[Card | str]


def cards_of(mask: int) -> Cards:
    cards = object.__new__(Cards)
    cards._mask = mask
    return cards


def mask_of(cards: Any) -> int:
    """Return the mask of anything that is `CardsLike`."""
    if type(cards) is Cards:
        return cards._mask
    if type(cards) is Card:
        return 1 << cards.index
    if isinstance(cards, str):
        return sum({1 << number for number in parse_cards(cards)})
    if not isinstance(cards, Iterable):
        raise TypeError(f"expected a card or cards, not {cards!r}")
    return sum({1 << (card.index if type(card) is Card else parse_card(card)) for card in cards})
