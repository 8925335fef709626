"""The luck of one game, and the chance to win at each of its moves."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from upcard import Rules
from upcard.rules.moves import DRAW, PASS, TAKE
from upcard_referee.records.game import GameRecord, HandRecord, unpack_hands
from upcard_referee.records.replay import damage_named
from upcard_referee.stats.luck import STYLE_GAMES, EarlierGame
from upcard_referee.stats.luck import card_arrays as cards
from upcard_referee.stats.luck.batch import GAMES_A_BATCH, Batch
from upcard_referee.stats.luck.card_arrays import Array
from upcard_referee.stats.luck.positions import (
    after_deal,
    after_discard,
    after_pickup,
    both_ways,
    joined,
    useless_cards,
)
from upcard_referee.stats.luck.style import NO_HABITS, count_habits, styles_by_hand
from upcard_referee.stats.luck.turns import Played, replay
from upcard_referee.stats.luck.valuation import Valuation
from upcard_referee.stats.skill import RESULTS


class _Events(NamedTuple):
    """Seat 0's chance to win after each deal or draw, and its luck in it."""

    chance: Array
    luck: Array


class GameLuck(NamedTuple):
    valuation: Valuation
    deals: _Events
    draws: _Events

    @property
    def luck(self) -> float:
        """Seat 0's luck. Seat 1's is its negative."""
        return round(float(self.deals.luck.sum() + self.draws.luck.sum()), 6) + 0.0

    def by_move(self, hands: list[HandRecord], result: float) -> list[dict[str, Any]]:
        """For each hand, the chance and the luck after the deal and after each move."""
        played, styles = self.valuation.played, self.valuation.styles
        turns = played.turns
        takes = np.flatnonzero(turns.action == TAKE)
        discards = np.flatnonzero((turns.discarded != 0) & (turns.knocked == 0))
        with one_thread():
            values = self.valuation.of_positions(
                joined(
                    after_pickup(played, styles, takes, turns.picked[takes]),
                    after_discard(played, discards, turns.discarded[discards]),
                )
            )
        chances = np.zeros((len(hands), max(len(hand.moves) for hand in hands) + 1))
        lucks = np.full(chances.shape, np.nan)
        chances[:, 0], lucks[:, 0] = self.deals
        draws, passes = np.flatnonzero(turns.action == DRAW), np.flatnonzero(turns.action == PASS)
        for rows, step, chance in (
            (draws, 1, self.draws.chance),
            (passes, 1, self.deals.chance[turns.hand[passes]]),
            (takes, 1, values[: len(takes)]),
            (discards, 2, values[len(takes) :]),
        ):
            chances[turns.hand[rows], turns.move[rows] + step] = chance
        lucks[turns.hand[draws], turns.move[draws] + 1] = self.draws.luck
        for index, (hand, ending) in enumerate(zip(hands, played.endings, strict=True)):
            if ending:
                last = index == len(hands) - 1
                scores = played.scores[index + 1]
                chances[index, len(hand.moves)] = (
                    result if last else self.valuation.race.chance(*scores)
                )
        return [
            {
                "chance": _rounded(np.clip(chance[: len(hand.moves) + 1], 0, 1)),
                "luck": _rounded(luck[: len(hand.moves) + 1]),
            }
            for hand, chance, luck in zip(hands, chances, lucks, strict=True)
        ]


def measure(games: Sequence[tuple[Played, Array]], rules: Rules) -> list[GameLuck]:
    """Each game comes with its two seats' habits in games that were played on other deals."""
    with one_thread():
        valuations = [Valuation(each, styles_by_hand(each, seen), rules) for each, seen in games]
        batch = Batch(valuations, rules)
        turns = np.flatnonzero(batch.played.turns.action == DRAW)
        deals, draws = _value_every_card(batch, turns)
    first_draws = np.searchsorted(batch.played.turns.hand[turns], batch.first_hands)
    deals_by_game = np.split(np.array(deals), batch.first_hands[1:-1], axis=1)
    draws_by_game = np.split(np.array(draws), first_draws[1:-1], axis=1)
    return [
        GameLuck(valuation, _Events(*dealt), _Events(*drawn))
        for valuation, dealt, drawn in zip(valuations, deals_by_game, draws_by_game, strict=True)
    ]


def _value_every_card(batch: Batch, turns: Array) -> tuple[_Events, _Events]:
    """Return the deals, and the draws that these turns began with."""
    played, styles, hands = batch.played, batch.styles, np.arange(batch.first_hands[-1])
    stock, picked = played.turns.stock[turns], played.turns.picked[turns]
    # The cards that nobody can use all lead to much the same position, so one stands for them
    # all. It stands for the card that came as well, which keeps the mean luck at exactly zero.
    useless = useless_cards(played, styles, turns)
    stand_in = cards.highest(useless)
    draw, card = cards.each_card(stock ^ useless | stand_in)
    weight = np.where(card == stand_in[draw], cards.count(useless)[draw], 1)
    values = batch.of_positions(
        joined(
            after_deal(both_ways(played.deals), styles, np.tile(hands, 2)),
            after_pickup(played, styles, turns[draw], card),
        )
    )
    dealt, swapped, drawn = np.split(values, [len(hands), 2 * len(hands)])
    came = drawn[card == np.where(picked & useless, stand_in, picked)[draw]]
    mean = np.bincount(draw, weight * drawn, len(turns)) / cards.count(stock)
    # A deal is exactly as likely as the same deal with the two hands swapped. So its distance
    # from the mean of those two averages zero, with no need for the mean over all deals.
    return _Events(dealt, (dealt - swapped) / 2), _Events(came, came - mean)


def chances(game: GameRecord, rules: Rules, earlier: Sequence[EarlierGame] = ()) -> dict[str, Any]:
    """Return each seat's luck, and for each hand seat 0's `chance` and `luck` move by move.

    Item 0 of a hand's lists is for the deal, and item n for its nth move. The luck is None for
    any move but a draw from the stock.
    """
    with damage_named(game):
        hands = game.hands
        if not hands:
            return {"luck": [0.0, 0.0], "hands": []}
        played = replay(hands, rules)
    (measured,) = measure([(played, habits_in(earlier, rules))], rules)
    by_move = measured.by_move(hands, RESULTS[game.seats[0].outcome])
    return {"luck": [measured.luck, 0.0 - measured.luck], "hands": by_move}


def lucks(
    games: Iterable[tuple[GameRecord, Sequence[EarlierGame]]], rules: Rules
) -> Iterator[float]:
    """Yield seat 0's luck in each game. A forfeited game has its luck up to the forfeit."""
    remaining = iter(games)
    while batch := list(islice(remaining, GAMES_A_BATCH)):
        given = [
            (_replayed(game.id, game.packed_hands, rules), habits_in(earlier, rules))
            for game, earlier in batch
            if game.packed_hands
        ]
        measured = iter(measure(given, rules) if given else ())
        for game, _ in batch:
            yield next(measured).luck if game.packed_hands else 0.0


def habits_in(games: Sequence[EarlierGame], rules: Rules) -> Array:
    counts = (_habits(id_, hands, rules)[:: -1 if swapped else 1] for id_, hands, swapped in games)
    return sum(counts, NO_HABITS)


@lru_cache(maxsize=2 * GAMES_A_BATCH)
def _replayed(game_id: int, packed_hands: bytes, rules: Rules) -> Played:
    with damage_named(game_id):
        return replay(list(unpack_hands(packed_hands)), rules)


@lru_cache(maxsize=16 * STYLE_GAMES)
def _habits(game_id: int, packed_hands: bytes, rules: Rules) -> Array:
    if not packed_hands:
        return NO_HABITS
    with one_thread():
        habits: Array = count_habits(_replayed(game_id, packed_hands, rules)).sum(axis=0)
    return habits


def one_thread() -> Any:
    """Keep NumPy on one core. These matrices are too small for more, which bots may be using."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _rounded(values: Array) -> list[float | None]:
    return [None if np.isnan(value) else round(value, 4) + 0.0 for value in values.tolist()]
