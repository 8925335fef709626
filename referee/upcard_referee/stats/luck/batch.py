"""Several games as one set of arrays.

On the arrays of a single game, NumPy spends more time being called than calculating.
"""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from upcard import Rules
from upcard_referee.stats.luck.card_arrays import Array
from upcard_referee.stats.luck.features import Described, describe
from upcard_referee.stats.luck.positions import Positions
from upcard_referee.stats.luck.style import Styles
from upcard_referee.stats.luck.turns import Deals, Played, Turns
from upcard_referee.stats.luck.valuation import Valuation

GAMES_A_BATCH = 8
"""With more, the arrays outgrow the CPU's cache."""


class Batch:
    """The games' hands are numbered one after another."""

    def __init__(self, games: Sequence[Valuation], rules: Rules) -> None:
        _keep_freed_memory()
        self._games, self._rules = games, rules
        parts = [game.played for game in games]
        self.first_hands = np.cumsum([0, *(len(part.endings) for part in parts)])
        """The number of each game's first hand, and then the number of hands."""
        deals = Deals(*np.hstack([part.deals for part in parts]))
        turns = Turns(*np.hstack([part.turns for part in parts]))
        earlier_hands = np.repeat(self.first_hands[:-1], [len(part.turns.hand) for part in parts])
        self.played = Played(deals, turns._replace(hand=turns.hand + earlier_hands), [], [])
        """It has no endings or scores, which belong to the single games."""
        self.styles = Styles(*map(np.concatenate, zip(*(g.styles for g in games), strict=True)))

    def of_positions(self, positions: Positions) -> Array:
        """Return exactly the values that each game's own `Valuation` gives its positions."""
        game = np.searchsorted(2 * self.first_hands[1:], positions.mover, side="right")
        order = np.argsort(game, kind="stable")
        positions = positions.select(order)
        described = describe(positions, self.styles, self._rules)
        bounds = np.searchsorted(game[order], np.arange(len(self._games) + 1)).tolist()
        values = np.empty(len(order))
        # The features are exact, but the network's rounding can depend on the shape of its input.
        # So it takes one game at a time, and no value depends on what else is in the batch.
        for index, (start, stop) in enumerate(pairwise(bounds)):
            own = Described(*(part[:, start:stop] for part in described))
            mover = positions.mover[start:stop] - 2 * self.first_hands[index]
            values[order[start:stop]] = self._games[index].of_described(own, mover)
        return values


@cache
def _keep_freed_memory() -> None:
    """Stop glibc from returning a batch's arrays to the system, only to fault them in again.

    It keeps free memory up to twice the size of the largest block that has been freed.
    """
    np.empty(16 << 20, np.uint8)
