"""Seat 0's chance to win the game from positions in one of its hands."""

from functools import lru_cache

import numpy as np

from upcard import Rules
from upcard.race import Race
from upcard.rules.deals import Deal
from upcard.rules.hand import knock_limit_for
from upcard_referee.stats.luck import network as endings
from upcard_referee.stats.luck.card_arrays import BIT_OF_CARD, Array
from upcard_referee.stats.luck.features import Described, describe
from upcard_referee.stats.luck.network import shipped_network
from upcard_referee.stats.luck.positions import Positions, after_deal, both_ways
from upcard_referee.stats.luck.style import NO_HABITS, Styles, styles_from
from upcard_referee.stats.luck.turns import Deals, Played

_SAMPLE_DEALS = 24


class Valuation:
    def __init__(self, played: Played, styles: Styles, rules: Rules) -> None:
        self.played, self.styles, self._rules = played, styles, rules
        self._multiplier = played.deals.multiplier
        self._scores = np.array(played.scores)
        self.race = _race_between(styles.inputs[:2].tobytes(), rules)

        # Work out the chance to win after each class of ending, for each hand and mover.
        first, second = self._scores[:-1].T[:, :, None]
        points = np.arange(rules.target + 1)
        after = np.stack(
            [self.race.chance(first + points, second), self.race.chance(first, second + points)]
        )
        spreads = np.array([endings.points_by_range(rules, each) for each in (1, 2)])
        by_range = np.einsum("shp,hrp->hsr", after, spreads[self._multiplier - 1])
        values = np.zeros((len(first), 2, endings.CLASSES), np.float32)
        values[:, :, endings.NO_SCORE] = after[0, :, :1]
        values[:, :, endings.MOVER_SCORES] = by_range
        values[:, :, endings.OTHER_SCORES] = by_range[:, ::-1]
        self._by_class = values.reshape(-1, endings.CLASSES)

    def of_positions(self, positions: Positions) -> Array:
        return self.of_described(describe(positions, self.styles, self._rules), positions.mover)

    def of_described(self, described: Described, mover: Array) -> Array:
        inputs, can_knock, knocker, defender = described
        chances = shipped_network().predict(inputs, can_knock, self.styles.inputs, mover).T
        values: Array = np.einsum("cp,cp->p", chances, self._by_class.T.take(mover, axis=1))
        values = values.astype(np.float64)
        for ending in endings.MOVER_KNOCKS, endings.OTHER_TAKES_AND_KNOCKS:
            rows = np.flatnonzero(can_knock[ending])
            points = endings.knock_points(
                knocker[ending, rows], defender[ending, rows], self._rules
            )
            hand, seat = np.divmod(mover[rows] ^ ending, 2)
            gain = points * self._multiplier[hand] * (1 - 2 * seat)
            values[rows] += chances[ending, rows] * self.of_scoring(hand, gain)
        return values

    def of_scoring(self, hand: Array, gain: Array) -> Array:
        """The chance once these hands have given seat 0 `gain` points, or seat 1 if negative."""
        first, second = self._scores[hand].T
        return self.race.chance(first + np.maximum(gain, 0), second + np.maximum(-gain, 0))


@lru_cache(maxsize=4)
def _race_between(styles: bytes, rules: Rules) -> Race:
    """Predict what hands give two seats of these styles. They are bytes, to serve as a key."""
    positions, inputs, can_knock = _sample_deals(rules)
    both = np.frombuffer(styles, np.float32).reshape(2, -1)
    chances = shipped_network().predict(inputs, can_knock, both, positions.mover)
    first, second = (chances[positions.mover == seat].sum(axis=0) for seat in (0, 1))
    own, other = endings.MOVER_SCORES, endings.OTHER_SCORES
    by_range = np.array([first[own] + second[other], first[other] + second[own]]) / len(chances)
    doubled = 0.25 * rules.spades_double
    single, double = (endings.points_by_range(rules, each) for each in (1, 2))
    return Race(by_range @ ((1 - doubled) * single + doubled * double), rules.target)


@lru_cache(maxsize=4)
def _sample_deals(rules: Rules) -> tuple[Positions, Array, Array]:
    """Describe some fixed deals, each from both seats and with the cards both ways round."""
    source = Deal(b"sample deals", 0, 0)
    decks = np.array([list(source.deck(hand)) for hand in range(_SAMPLE_DEALS)] * 2)
    parts = np.split(BIT_OF_CARD[decks], [10, 20, 21], axis=1)
    first, second, upcard, stock = (part.sum(axis=1) for part in parts)
    limits = np.array([knock_limit_for(rules, int(card)) for card in decks[:, 20]])
    dealer, zeros = np.repeat([0, 1], _SAMPLE_DEALS), np.zeros(len(decks), np.int64)
    deals = Deals(dealer, first, second, upcard, stock, limits, zeros + 1)
    styles = styles_from(NO_HABITS)
    positions = after_deal(both_ways(deals), styles, np.tile(zeros, 2))
    described = describe(positions, styles, rules)
    return positions, described.inputs, described.can_knock
