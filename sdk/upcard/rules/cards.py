"""A set of cards, as bots handle it.

It is compiled, because bots make a set for each card that they consider. The end of the module
restores what mypyc leaves out of a class.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator
from typing import Any, Final, NoReturn, SupportsIndex

from mypy_extensions import i64, mypyc_attr

from upcard.rules import masks
from upcard.rules.card import CARD_OR_NONE, CARDS, Card, no_attribute, parse_card, parse_cards

__all__ = [
    "CARDS", "CARD_OR_NONE", "Card", "Cards", "CardsLike", "cards_of", "mask_of", "parse_card",
    "parse_cards",
]  # fmt: skip

_MOST_TO_ARRANGE: Final = 24  # The search for melds grows sixfold with each further set of four.
_NO_CARDS: Final[Any] = ()
_USUAL_GUESSES = {
    "Cards never change: `hand - card` gives the others.": "remove discard pop difference",
    "Cards never change: `hand | card` gives one more.": "append add extend insert update union",
    "Use sorted(hand).": "sort",
    "Use list(hand).": "cards index count reverse",
    "Cards never change, so they need no copy.": "copy",
    "Use upcard.deadwood(hand) or upcard.best_melds(hand).": "deadwood melds value score",
}


@mypyc_attr(allow_interpreted_subclasses=True, acyclic=True)
class Cards:
    __slots__ = ("_mask",)

    def __init__(self, cards: CardsLike = _NO_CARDS) -> None:
        self._mask: i64 = 0 if cards is _NO_CARDS else mask_of(cards)

    @staticmethod
    def from_mask(mask: SupportsIndex) -> Cards:
        bits = operator.index(mask)
        if not 0 <= bits <= masks.DECK:
            raise ValueError("a mask of cards must be from 0 to 2**52 - 1")
        return cards_of(bits)

    @property
    def mask(self) -> int:
        return self._mask

    @property
    def points(self) -> int:
        return masks.points(self._mask)

    def __iter__(self) -> Iterator[Card]:
        return iter(masks.select(CARDS, self._mask))

    def __len__(self) -> int:
        return masks.count(self._mask)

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
            return self._mask & mask_of(card) != 0
        return isinstance(card, str) and Card(card) in self

    def __or__(self, other: CardsLike) -> Cards:
        return cards_of(self._mask | mask_of(other))

    def __and__(self, other: CardsLike) -> Cards:
        return cards_of(self._mask & mask_of(other))

    def __ror__(self, other: CardsLike) -> Cards:
        return cards_of(self._mask | mask_of(other))

    def __rand__(self, other: CardsLike) -> Cards:
        return cards_of(self._mask & mask_of(other))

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

    def __getstate__(self) -> object:
        return get_state(self, {"_mask": self._mask})

    def __setstate__(self, state: Any) -> None:
        set_state(self, state)

    def __str__(self) -> str:
        return masks.spell(self._mask)

    def __repr__(self) -> str:
        return f"Cards('{self}')"


CardsLike = Cards | Card | str | Iterable[Card | str]


def cards_of(mask: i64) -> Cards:
    cards = Cards()
    cards._mask = mask
    return cards


def mask_of(cards: Any) -> i64:
    """Return the mask of anything that is `CardsLike`."""
    if type(cards) is Cards:
        return cards._mask
    if type(cards) is Card:
        index: i64 = cards.index
        return 1 << index
    if isinstance(cards, str):
        return sum({1 << number for number in parse_cards(cards)})
    if not isinstance(cards, Iterable):
        raise TypeError(f"expected a card or cards, not {cards!r}")
    return sum({1 << (card.index if type(card) is Card else parse_card(card)) for card in cards})


def mask_to_arrange(cards: Any) -> i64:
    """Return the mask of cards that are few enough to search for melds."""
    mask = mask_of(cards)
    if masks.count(mask) > _MOST_TO_ARRANGE:
        raise ValueError(
            f"{masks.count(mask)} cards are too many to arrange into melds: "
            f"give at most {_MOST_TO_ARRANGE}, or use .points for their sum"
        )
    return mask


def get_state(instance: object, fields: dict[str, Any]) -> object:
    """Return a compiled class's state to pickle, in the form that Python gives a class with slots.

    So a pickle loads whether or not the class is compiled, and a subclass keeps its attributes.
    """
    state: Any = object.__getstate__(instance)
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    return attributes, slots | fields


def set_state(instance: object, state: Any) -> None:
    attributes, slots = state
    if attributes:
        vars(instance).update(attributes)
    for name, value in slots.items():
        object.__setattr__(instance, name, value)


def _finish_class(cls: Any) -> None:
    cls.__doc__ = """An immutable set of cards: `Cards("As 2s")`, or `Cards(some_cards)`.

    It iterates in the order of `Card.index`. `|`, `-` and `&` take a card or cards. `points` is the
    sum of their points. `mask` has the bit of each card's `index`, and `from_mask` is its reverse.
    """

    # This is added here, so that type checkers still report a wrong name.
    def wrong_name(cards: object, name: str) -> NoReturn:
        raise no_attribute(cards, name, _USUAL_GUESSES)

    cls.__getattr__ = wrong_name
    # `reversed` and NumPy need the C slots of a sequence, and mypyc fills only those of a mapping.
    # Assigning a Python function fills both, and they stay filled when the method is put back.
    for name in "__getitem__", "__len__":
        method = vars(cls)[name]
        setattr(cls, name, lambda: None)
        setattr(cls, name, method)


_finish_class(Cards)
