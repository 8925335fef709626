"""Questions about a hand, answered by the referee's own engine."""

from upcard.rules import masks, melds
from upcard.rules.cards import CARDS, Card, Cards, CardsLike, cards_of, mask_of

DECK = cards_of(masks.DECK)
"""All 52 cards. `DECK[card.index]` is that card."""

_MOST_CARDS = 24  # the search for melds grows sixfold with each further set of four


def deadwood(cards: CardsLike) -> int:
    """The points left unmelded in the best arrangement of the cards."""
    held = mask_of(cards)
    if held.bit_count() > _MOST_CARDS:
        raise _too_many(held)
    return melds.deadwood(held)


def best_melds(cards: CardsLike) -> tuple[Cards, ...]:
    """The melds of a least-deadwood arrangement: the one the referee takes for a knock."""
    held = mask_of(cards)
    if held.bit_count() > _MOST_CARDS:
        raise _too_many(held)
    return tuple(map(cards_of, melds.best_melds(held)))


def meldable(cards: CardsLike) -> Cards:
    """The cards that are in some set or run, whether or not the best arrangement uses it."""
    return cards_of(melds.meldable(mask_of(cards)))


def best_discard(hand: CardsLike, among: CardsLike | None = None) -> Card:
    """The discard that leaves the least deadwood, and of equals the highest card.

    `among` narrows the choice, usually to `view.legal_discards`.
    """
    held = mask_of(hand)
    if held.bit_count() > _MOST_CARDS:
        raise _too_many(held)
    allowed = held if among is None else held & mask_of(among)
    if not allowed:
        raise ValueError("there is nothing to discard: none of those cards is in the hand")
    return CARDS[melds.best_discard(held, allowed)]


def _too_many(held: int) -> ValueError:
    return ValueError(
        f"{held.bit_count()} cards are too many to arrange into melds: give at most {_MOST_CARDS}, "
        "or use .points for their sum"
    )
