"""The positions that the network values. In each, one seat has just chosen its discard."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from upcard_referee.stats.luck import card_arrays as cards
from upcard_referee.stats.luck.card_arrays import Array
from upcard_referee.stats.luck.style import (
    DISCARD_RULES,
    SURE,
    Discards,
    Styles,
    discard_by_rule,
    gain_from_taking,
    is_late,
)
from upcard_referee.stats.luck.turns import Deals, Played


class Positions(NamedTuple):
    """The arrays have an item for each position. The mover is the seat that discards."""

    mover: Array
    """2 * hand + seat, which is the mover's row in `Styles`."""
    own: Array
    other: Array
    stock: Array
    top: Array
    certainty: Array
    """How sure it is that the mover throws this card, from 0 to `SURE`."""
    knock_limit: Array
    knock_loose: Array
    """The mover's loose cards if it knocks instead, with its best discard."""
    may_knock: Array
    """Whether the mover has yet to choose between discarding and knocking."""
    dealt: Array
    """Whether the hand has only just been dealt, and `top` is the up-card."""

    def select(self, rows: Array) -> Positions:
        return Positions(*(column[rows] for column in self))


def joined(*parts: Positions) -> Positions:
    return Positions(*map(np.concatenate, zip(*parts, strict=True)))


def both_ways(deals: Deals) -> Deals:
    """Return the deals, followed by the same deals with the two seats' cards swapped."""
    swapped = deals._replace(dealer_cards=deals.other_cards, other_cards=deals.dealer_cards)
    return Deals(*np.hstack([deals, swapped]))


def after_deal(deals: Deals, styles: Styles, hand: Array) -> Positions:
    """The up-card counts as the dealer's discard, or as the other's if only the dealer wants it."""
    both = np.stack([deals.dealer_cards, deals.other_cards])
    loose = cards.unmelded(both.ravel()).reshape(2, -1)
    dealer = 2 * hand + deals.dealer
    wants = takes_card(both, loose, deals.upcard, styles, np.stack([dealer, dealer ^ 1]))
    turned = wants[0] & ~wants[1]
    own, other = np.where(turned, both[::-1], both)
    yes = np.ones(len(own), bool)
    table = own, other, deals.stock, deals.upcard, SURE * yes, deals.knock_limit
    return Positions(dealer ^ turned, *table, np.where(turned, loose[1], loose[0]), ~yes, yes)


def after_pickup(played: Played, styles: Styles, turn: Array, card: Array) -> Positions:
    """The positions if these turns had begun with these cards, from the stock or the pile."""
    turns = played.turns
    hand, other, stock = turns.hand[turn], turns.other[turn], turns.stock[turn]
    mover = 2 * hand + turns.seat[turn]
    held = turns.own[turn] | card
    allowed = held & ~(card & ~stock)  # a card from the pile cannot go straight back
    stock = stock & ~card
    loose = cards.unmelded(held)
    top, lead = expected_discard(held, loose, allowed, other, stock, styles, mover)
    yes = np.ones(len(held), bool)
    table = held ^ top, other, stock, top, lead, played.deals.knock_limit[hand]
    return Positions(mover, *table, loose & ~cards.highest(loose & allowed), yes, ~yes)


def after_discard(played: Played, turn: Array, card: Array) -> Positions:
    """The positions if these turns had ended with these discards, and with no knock."""
    turns = played.turns
    hand, picked = turns.hand[turn], turns.picked[turn]
    own = (turns.own[turn] | picked) & ~card
    no = np.zeros(len(own), bool)
    table = own, turns.other[turn], turns.stock[turn] & ~picked, card, SURE * ~no
    limit = played.deals.knock_limit[hand]
    return Positions(2 * hand + turns.seat[turn], *table, limit, cards.unmelded(own), no, no)


def useless_cards(played: Played, styles: Styles, turn: Array) -> Array:
    """Return the cards that the mover would throw at once, and the other seat would leave."""
    turns = played.turns
    stock, both = turns.stock[turn], np.concatenate([turns.own[turn], turns.other[turn]])
    own, other = cards.unmelded(both).reshape(2, -1)
    own_outs, other_outs = cards.outs(both).reshape(2, -1)
    mover = 2 * turns.hand[turn] + turns.seat[turn]
    rule = DISCARD_RULES[styles.discard_rule.take(2 * mover + is_late(stock & stock - 1))]
    per_out, share_per_out, bonus, tie = rule.T
    # Only the plainest rule is sure to throw a card of the same points as its highest.
    worth = cards.points_of_highest(own)
    higher = np.where(
        (tie == 0) & (bonus == 0), -cards.highest(own), ~cards.worth_at_most(worth + (bonus > 1))
    )
    combines = cards.neighbours(own) * (per_out + share_per_out > 0)
    # The other seat might take a lower card if that brought it near a knock.
    near_knock = cards.points(other) - 9 <= played.deals.knock_limit[turns.hand[turn]]
    tempting = cards.worth_at_most(cards.points_of_highest(other) - np.where(near_knock, 1, 4))
    useless: Array = stock & higher & ~(own_outs | other_outs | combines | tempting)
    return useless


def expected_discard(
    held: Array,
    loose: Array,
    allowed: Array,
    other: Array,
    stock: Array,
    styles: Styles,
    row: Array,
) -> Discards:
    """Return the discard that fits the seat's style, which is in that row of `styles`."""
    rule = styles.discard_rule.take(2 * row + is_late(stock))
    return discard_by_rule(held, loose, allowed, stock | other, rule)


def takes_card(hand: Array, loose: Array, card: Array, styles: Styles, row: Array) -> Array:
    """Return whether a seat of that style takes the card from the pile."""
    lowers = gain_from_taking(loose, card) >= styles.gain_to_take[row]
    return np.where(cards.outs(hand) & card != 0, styles.takes_melds[row], lowers)
