"""Converts what a bot returns into a move for the engine."""

import reprlib
from collections.abc import Sequence
from typing import Any, Final

from mypy_extensions import i64

from upcard.bot import Bot, Knock, Pile
from upcard.rules.cards import Card, mask_of
from upcard.rules.masks import NO_CARD
from upcard.rules.moves import (
    ASK_DISCARD,
    ASK_OFFER,
    DISCARD,
    DRAW,
    KNOCK,
    PASS,
    TAKE,
    IllegalMoveError,
)
from upcard.view import View

Answer = tuple[int, int, list[int] | None]
"""The action, the card and any melds named."""

# These are looked up once, since reading an enum member costs more than the rest of `to_answer`.
_STOCK: Final[Any] = Pile.STOCK
_PILE: Final[Any] = Pile.DISCARD
_CARD: Final[Any] = Card
_KNOCK: Final[Any] = Knock


def decide_all(bot_class: type[Bot], turns: Sequence[tuple[Bot, View]]) -> list[object]:
    choices: list[object] = list(bot_class.decide_batch(turns))
    if len(choices) != len(turns):
        raise IllegalMoveError(f"gave {len(choices)} choices for a batch of {len(turns)}")
    return choices


def to_answer(choice: Any, ask: i64) -> Answer:
    """Convert what a bot returned into a move. The rules decide whether the move is legal."""
    if ask != ASK_DISCARD:
        if choice is _STOCK:
            return PASS if ask == ASK_OFFER else DRAW, NO_CARD, None
        if choice is _PILE:
            return TAKE, NO_CARD, None
        raise _bad_choice(choice, "draw", "Pile.STOCK or Pile.DISCARD")
    if type(choice) is _CARD:
        return DISCARD, choice.index, None
    if not isinstance(choice, _KNOCK):
        raise _bad_choice(choice, "discard", "a Card or a Knock")
    card, named = choice.card, choice.melds
    if card is not None and type(card) is not _CARD:
        raise _bad_choice(choice, "discard", "a Knock with a Card, or with None for big gin")
    try:
        melds: list[int] | None = None if named is None else [mask_of(meld) for meld in named]
    except (TypeError, ValueError):
        raise _bad_choice(named, "discard as its melds", "a list of Cards") from None
    return KNOCK, NO_CARD if card is None else card.index, melds


def _bad_choice(choice: object, method: str, wanted: str) -> IllegalMoveError:
    # An object's default repr holds its address, which would differ from run to run.
    plain = type(choice).__repr__ is object.__repr__
    shown = f"a {type(choice).__name__}" if plain else reprlib.repr(choice)
    return IllegalMoveError(f"returned {shown} from {method}, which must be {wanted}")
