"""One card, as people write it and as bots handle it. Users' pickles name this module."""

from __future__ import annotations

import re
from functools import total_ordering
from typing import TYPE_CHECKING, Final, NoReturn

from upcard.rules import masks

_NUMBERS = {name.lower(): number for number, name in enumerate(masks.NAMES)}
# Phones follow a suit symbol with an invisible variation selector.
_PLAIN_SUITS = str.maketrans(masks.SUIT_SYMBOLS + "♤♧♢♡", masks.SUITS * 2, "\ufe0e\ufe0f")

_USUAL_GUESSES = {
    "Use card.rank (1 to 13) or card.points (its deadwood).": "value val number num face score",
    "Use card.suit, which is 's', 'c', 'd' or 'h'.": "suite color colour",
    "Use str(card).": "name text",
}


def no_attribute(owner: object, name: str, guesses: dict[str, str]) -> AttributeError:
    """Return the error for an unknown name. `guesses` has each advice, and the names it is for."""
    advice = [f". {text}" for text, names in guesses.items() if name in names.split()]
    message = f"{type(owner).__name__!r} object has no attribute {name!r}{''.join(advice)}"
    return AttributeError(message, name=name, obj=owner)


def parse_card(text: str) -> int:
    """The number of a card written as `Ts`, `10S` or `T♠`."""
    if not isinstance(text, str):
        raise TypeError(f"a card is written as text, such as 'Ts', not as {type(text).__name__}")
    name = text.strip().translate(_PLAIN_SUITS).lower()
    number = _NUMBERS.get("t" + name[2:] if name.startswith("10") else name)
    if number is None:
        raise ValueError(
            f"{text[:20]!r} is not a card: write a rank ({masks.RANKS}) "
            f"and then a suit ({masks.SUITS}), as in Ts"
        )
    return number


def parse_cards(text: str) -> list[int]:
    """The numbers of cards with spaces or commas between them, in the order written."""
    return [parse_card(word) for word in re.findall(r"[^\s,]+", text)]


@total_ordering
class Card:
    """One of the 52 cards: `Card("Ts")`. Cards sort by rank, then by suit."""

    __slots__ = ("index", "points", "rank", "suit")

    index: int
    """0 to 51: spades, clubs, diamonds, hearts, each from ace to king."""
    rank: int
    """1 (ace) to 13 (king)."""
    suit: str
    """`s`, `c`, `d` or `h`."""
    points: int
    """What the card counts as deadwood."""

    def __new__(cls, text: str | Card) -> Card:
        return text if isinstance(text, Card) else CARDS[parse_card(text)]

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a Card cannot be changed")

    if not TYPE_CHECKING:  # Type checkers still report a wrong name.

        def __getattr__(self, name):
            raise no_attribute(self, name, _USUAL_GUESSES)

    def __reduce__(self) -> tuple[type[Card], tuple[str]]:
        return Card, (str(self),)

    def __hash__(self) -> int:
        # The default hash is the address, which would order a set differently in each process.
        return self.index

    def __index__(self) -> int:
        """Lets a card stand for its `index` in a list or an array."""
        return self.index

    def __lt__(self, other: Card) -> bool:
        if not isinstance(other, Card):
            return NotImplemented
        return (self.rank, self.index) < (other.rank, other.index)

    def __str__(self) -> str:
        return masks.NAMES[self.index]

    def __repr__(self) -> str:
        return f"Card('{self}')"


def _make_card(number: int) -> Card:
    card = object.__new__(Card)
    object.__setattr__(card, "index", number)
    object.__setattr__(card, "rank", number % 13 + 1)
    object.__setattr__(card, "suit", masks.SUITS[number // 13])
    object.__setattr__(card, "points", masks.POINTS[number])
    return card


CARDS: Final = [_make_card(number) for number in range(52)]
CARD_OR_NONE: Final[list[Card | None]] = [*CARDS, None]
