"""A stored game as arrays, with a row for each turn."""

from typing import NamedTuple

import numpy as np

from upcard import Rules
from upcard.rules.hand import Hand, mask_of_range
from upcard.rules.masks import NO_CARD
from upcard.rules.moves import DISCARD, KNOCK
from upcard.rules.replay import steps
from upcard.rules.showdown import Verdict
from upcard_referee.records.game import HandRecord
from upcard_referee.stats.luck.card_arrays import BIT_OF_CARD, Array, from_engine


class Deals(NamedTuple):
    """The arrays have an item for each hand."""

    dealer: Array
    dealer_cards: Array
    other_cards: Array
    upcard: Array
    stock: Array
    knock_limit: Array
    multiplier: Array


class Turns(NamedTuple):
    """A turn is a pass, or a card picked up and the discard or knock that follows it."""

    hand: Array
    move: Array
    """The place in its hand of the turn's first move, from 0."""
    seat: Array
    action: Array
    """`PASS`, `TAKE` or `DRAW`."""
    asked: Array
    """What the seat was asked: `ASK_OFFER`, `ASK_DRAW` or `FORCED_DRAW`."""
    own: Array
    """The seat's cards. These and the next three are as they were when the turn began."""
    other: Array
    stock: Array
    top: Array
    picked: Array
    discarded: Array
    """No card after a pass, a big gin or a forfeit."""
    knocked: Array


class Played(NamedTuple):
    """All that luck needs to know of one game."""

    deals: Deals
    turns: Turns
    endings: list[Verdict | None]
    """None for a hand that was forfeited."""
    scores: list[tuple[int, int]]
    """The scores before each hand, and then those after the last."""


def replay(hands: list[HandRecord], rules: Rules) -> Played:
    """Play the stored hands again on the engine. There must be at least one."""
    deals, endings, scores = [], [], [(0, 0)]
    turns: list[int] = []
    for index, record in enumerate(hands):
        hand = Hand(rules, record.dealer, record.deck)
        dealer = hand.dealer
        # The stock is kept as a set. Luck must never depend on the order of its cards.
        stock = mask_of_range(hand.deck, hand.next_in_deck, 52)
        dealt = hand.held_by(dealer), hand.held_by(1 - dealer), 1 << hand.upcard, stock
        deals.append((dealer, *dealt, hand.knock_limit, hand.multiplier))
        for move, (seat, action, card) in enumerate(steps(hand, record.moves, record.melds)):
            if action < DISCARD:
                own, other = hand.held_by(seat), hand.held_by(1 - seat)
                turns.extend((index, move, seat, action, hand.ask, own, other, stock))
                turns.extend((1 << hand.top, card, NO_CARD, 0))
                stock &= ~(1 << card)
            elif turns:  # Otherwise the move is illegal, and the next step says so.
                turns[-2], turns[-1] = card, int(action == KNOCK)
        endings.append(hand.verdict)
        won = hand.verdict.points if hand.verdict else [0, 0]
        scores.append((scores[-1][0] + won[0], scores[-1][1] + won[1]))

    by_hand = np.array(deals, np.int64).T.copy()
    by_hand[1:5] = from_engine(by_hand[1:5])
    by_turn = np.array(turns, np.int64).reshape(-1, len(Turns._fields)).T.copy()
    by_turn[5:9] = from_engine(by_turn[5:9])
    by_turn[9:11] = BIT_OF_CARD[by_turn[9:11]]
    return Played(Deals(*by_hand), Turns(*by_turn), endings, scores)
