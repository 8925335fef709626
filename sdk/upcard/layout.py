"""A guess at where the hidden cards lie."""

from dataclasses import dataclass

from upcard.rules.cards import CARDS, Card, Cards, cards_of
from upcard.rules.hand import Hand
from upcard.rules.history import rebuild_hand
from upcard.rules.masks import NO_CARD
from upcard.rules.moves import DRAW
from upcard.view import View


@dataclass(frozen=True, slots=True)
class Layout:
    """One way that the cards may lie: every seat's hand, and the stock from its top."""

    hands: tuple[Cards, ...]
    stock: tuple[Card, ...]


def layout_of(hands: list[int], stock: bytes) -> Layout:
    return Layout(tuple(map(cards_of, hands)), tuple(map(CARDS.__getitem__, stock)))


def hand_at(view: View, layout: Layout) -> Hand:
    """Return the engine's hand as it stands at the view, if the cards lie as in the layout."""
    known, size = view.known, view.rules.hand_size
    fits = (
        len(layout.hands) == len(known)
        and len(layout.stock) == view.stock_size
        and all(
            sure <= hand and len(hand) == max(size, len(sure))
            for sure, hand in zip(known, layout.hands, strict=True)
        )
        # With the counts right, this leaves no room for a card to be there twice.
        and view.unseen <= Cards([*layout.stock, *(card for hand in layout.hands for card in hand)])
    )
    if not fits:
        raise ValueError(
            "the layout does not fit the view: each hand must be full and hold its view.known "
            "cards, and each of view.unseen must be in one hand or in the stock"
        )
    return unchecked_hand_at(view, [cards.mask for cards in layout.hands], bytes(layout.stock))


def unchecked_hand_at(view: View, hands: list[int], stock: bytes) -> Hand:
    log = view._log
    return rebuild_hand(
        view.rules,
        view.dealer,
        view.upcard.index,
        log,
        hands,
        stock,
        dealt={view.seat: view._start().hand.mask},
        drawn=view._request[3] if log and log[-2] == DRAW else NO_CARD,
    )
