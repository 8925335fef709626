"""Stored games as arrays, with an item for each hand or each turn.

The hands of several games are numbered one after another, and one seat in one hand is a *row*:
2 * hand + seat. So `row ^ 1` is the other seat.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from upcard import Rules
from upcard.rules.hand import Hand, mask_of_range, steps
from upcard.rules.masks import NO_CARD
from upcard.rules.moves import DISCARD, KNOCK, TAKE
from upcard.rules.showdown import Verdict
from upcard_referee.records.game import HandRecord
from upcard_referee.stats.luck.cards import BIT_OF_CARD, Array, from_engine


class Positions(NamedTuple):
    """Tables with all the cards face up, each from the side of the seat that is to act."""

    row: Array
    own: Array
    other: Array
    stock: Array
    """It is only a set. Luck must never depend on the order of its cards."""
    top: Array
    taken: Array
    """The cards that either seat has taken from the pile, so that both know where they are."""
    own_thrown: Array
    other_thrown: Array
    picked: Array
    """The last card that was picked up."""

    @property
    def unseen(self) -> Array:
        """The cards that the seat to act cannot place."""
        cards: Array = self.stock | self.other & ~self.taken
        return cards

    def select(self, index: Array) -> Positions:
        return Positions(*[column.take(index) for column in self])

    def turned(self) -> Positions:
        """Return the same tables, with the other seat to act."""
        return Positions(
            self.row ^ 1, self.other, self.own, self.stock, self.top, self.taken,
            self.other_thrown, self.own_thrown, self.picked,
        )  # fmt: skip

    def drawing(self, card: Array) -> Positions:
        return self._replace(own=self.own | card, stock=self.stock & ~card, picked=card)

    def taking(self) -> Positions:
        return self._replace(own=self.own | self.top, taken=self.taken | self.top, picked=self.top)

    def discarding(self, card: Array) -> Positions:
        """After the discard, it is the other seat's turn."""
        after = self._replace(own=self.own & ~card, top=card, own_thrown=self.own_thrown | card)
        return after.turned()


def all_of(parts: Sequence[Positions]) -> Positions:
    return Positions(*[np.concatenate(columns) for columns in zip(*parts, strict=True)])


class Moves(NamedTuple):
    """What was done in each turn: a pass, or a card picked up and then a discard or a knock."""

    number: Array
    """The place in its hand of the turn's first move, from 0."""
    asked: Array
    """`ASK_OFFER`, `ASK_DRAW` or `FORCED_DRAW`."""
    action: Array
    """`PASS`, `TAKE` or `DRAW`."""
    knocked: Array
    picked: Array
    discarded: Array
    """No card after a pass, a big gin or a forfeit."""


class Terms(NamedTuple):
    """What each row is played for."""

    knock_limit: Array
    multiplier: Array
    score: Array
    score_after: Array


class Played(NamedTuple):
    """All that luck needs to know of some games."""

    rules: Rules
    deals: Positions
    """The seat that did not deal is to act."""
    turns: Positions
    """The table as each turn began."""
    moves: Moves
    terms: Terms
    endings: list[Verdict | None]
    """None for a hand that was forfeited."""
    first_hands: list[int]
    """The number of each game's first hand, and then the number of hands."""

    def game_of(self, row: Array) -> Array:
        games = np.arange(len(self.first_hands) - 1, dtype=np.int16)
        return np.repeat(games, 2 * np.diff(self.first_hands)).take(row)

    def by_game(self, row: Array, wanted: Array) -> Array:
        """Return the indexes of the wanted rows, game by game, which is how networks take them."""
        index = np.flatnonzero(wanted)
        return index.take(self.game_of(row.take(index)).argsort(kind="stable"))

    def holding(self) -> Positions:
        """Return the table of each turn once its card was picked up."""
        took = self.moves.picked * (self.moves.action == TAKE)
        return self.turns.drawing(self.moves.picked)._replace(taken=self.turns.taken | took)


def replay(hands: list[HandRecord], rules: Rules) -> Played:
    """Play one game's stored hands again on the engine. There must be at least one."""
    deals: list[int] = []
    turns: list[int] = []
    moves: list[int] = []
    terms: list[int] = []
    endings, scores = [], [0, 0]
    for index, record in enumerate(hands):
        hand = Hand(rules, record.dealer, record.deck)
        stock, first = mask_of_range(hand.deck, hand.next_in_deck, 52), 1 - hand.dealer
        taken, thrown = 0, [0, 0]
        deals.extend((2 * index + first, hand.held_by(first), hand.held_by(1 - first), stock))
        deals.extend((1 << hand.upcard, 0, 0, 0, 0))
        for number, (seat, action, card) in enumerate(steps(hand, record.moves, record.melds)):
            if action < DISCARD:
                turns.extend((2 * index + seat, hand.held_by(seat), hand.held_by(1 - seat), stock))
                turns.extend((1 << hand.top, taken, thrown[seat], thrown[1 - seat], 0))
                moves.extend((number, hand.ask, action, 0, card, NO_CARD))
                stock &= ~(1 << card)
                if action == TAKE:
                    taken |= 1 << card
            elif moves:  # Otherwise the move is illegal, and the next step says so.
                moves[-3], moves[-1] = int(action == KNOCK), card
                thrown[seat] |= 1 << card
        endings.append(hand.verdict)
        for seat, won in enumerate(hand.verdict.points if hand.verdict else [0, 0]):
            terms.extend((hand.knock_limit, hand.multiplier, scores[seat], scores[seat] + won))
            scores[seat] += won

    tables = _columns(deals + turns, len(Positions._fields))
    tables[1:] = from_engine(tables[1:])
    by_move = _columns(moves, len(Moves._fields))
    by_move[-2:] = BIT_OF_CARD[by_move[-2:]]
    return Played(
        rules,
        Positions(*tables[:, : len(hands)]),
        Positions(*tables[:, len(hands) :]),
        Moves(*by_move),
        Terms(*_columns(terms, len(Terms._fields))),
        endings,
        [0, len(hands)],
    )


def _columns(items: list[int], width: int) -> Array:
    return np.array(items, np.int64).reshape(-1, width).T.copy()


def joined(games: Sequence[Played]) -> Played:
    """Join single games. On the arrays of one, NumPy spends most of its time in being called."""
    firsts: list[int] = np.cumsum([0, *[len(game.endings) for game in games]]).tolist()

    def renumbered(parts: list[Positions]) -> Positions:
        whole, sizes = all_of(parts), [len(part.row) for part in parts]
        return whole._replace(row=whole.row + 2 * np.repeat(firsts[:-1], sizes))

    return Played(
        games[0].rules,
        renumbered([game.deals for game in games]),
        renumbered([game.turns for game in games]),
        Moves(*map(np.concatenate, zip(*[game.moves for game in games], strict=True))),
        Terms(*map(np.concatenate, zip(*[game.terms for game in games], strict=True))),
        [ending for game in games for ending in game.endings],
        firsts,
    )
