"""Questions about a hand, answered by the referee's own engine."""

from upcard.rules import masks, melds
from upcard.rules.cards import CARDS, Card, Cards, CardsLike, cards_of, mask_of, mask_to_arrange

DECK = cards_of(masks.DECK)
"""All 52 cards. `DECK[card.index]` is that card."""


def deadwood(cards: CardsLike) -> int:
    """The points left unmelded in the best arrangement of the cards."""
    return melds.deadwood(mask_to_arrange(cards))


def best_melds(cards: CardsLike) -> tuple[Cards, ...]:
    """The melds of a least-deadwood arrangement: the one the referee takes for a knock."""
    return tuple([cards_of(meld) for meld in melds.best_melds(mask_to_arrange(cards))])


def meldable(cards: CardsLike) -> Cards:
    """The cards that are in some set or run, whether or not the best arrangement uses it."""
    return cards_of(melds.meldable(mask_of(cards)))


def best_discard(hand: CardsLike, among: CardsLike | None = None) -> Card:
    """The discard that leaves the least deadwood, and of equals the highest card.

    `among` narrows the choice, usually to `view.legal_discards`.
    """
    held = mask_to_arrange(hand)
    allowed = held if among is None else held & mask_of(among)
    if not allowed:
        raise ValueError("there is nothing to discard: none of those cards is in the hand")
    return CARDS[melds.best_discard(held, allowed)]
