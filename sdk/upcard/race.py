"""The chance to win a game from any scores, given how single hands tend to end."""

from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_LONGEST = 300
"""A race in which more points than this are needed is scaled down to about this length."""
_MOST_WINS = 48
_WAYS = np.array(
    [[comb(wins + losses, losses) for losses in range(_MOST_WINS)] for wins in range(_MOST_WINS)],
    np.float64,
)


class Race:
    """Each seat needs some number of won hands, and the game goes to the first to have them."""

    def __init__(self, points: Array, target: int) -> None:
        """`points[seat, n]` is the chance that a hand gives that seat n points."""
        self._target = target
        scoring = points[:, 1:].sum(axis=1) + 1e-9
        first, second = (
            _wins_needed(points[seat] / scoring[seat], min(target, _LONGEST)) for seat in (0, 1)
        )
        chance = scoring[0] / scoring.sum()
        wins, losses = np.arange(1, len(first) + 1)[:, None], np.arange(len(second))
        # This is the chance that seat 0 wins i + 1 hands before it loses j + 1.
        ways = _WAYS[: len(first), : len(second)]
        ahead = np.cumsum(ways * chance**wins * (1 - chance) ** losses, axis=1)
        self._by_needs = np.zeros((first.shape[1] + 1,) * 2)
        self._by_needs[1:, 1:] = first.T @ ahead @ second
        self._by_needs[0] = 1

    def chance(self, first_score: Array | int, second_score: Array | int) -> Array:
        """Return seat 0's chance to win from these scores, before the next hand is dealt."""
        first = np.maximum(self._target - np.asarray(first_score), 0)
        second = np.maximum(self._target - np.asarray(second_score), 0)
        if self._target > _LONGEST:
            first, second = _shortened(first, second)
        chances: Array = self._by_needs[first, second]
        return chances


def _wins_needed(points: Array, length: int) -> Array:
    """Row i, column n is the chance that it takes exactly i + 1 won hands to score n + 1."""
    step = np.concatenate([[0], points[1:length]])
    total = np.zeros(length)
    total[0] = 1
    totals = [total]
    while len(totals) < _MOST_WINS and total.sum() > 1e-3:
        total = np.convolve(total, step)[:length]
        totals.append(total)
    still_short = np.cumsum([*totals, np.zeros(length)], axis=1)
    needed: Array = still_short[:-1] - still_short[1:]
    return needed


def _shortened(first: Array, second: Array) -> tuple[Array, Array]:
    """A lead counts in proportion to the square root of the length of the race."""
    middle = np.maximum((first + second) / 2, 1)
    new_middle = np.minimum(middle, _LONGEST * 2 / 3)
    half_lead = (first - second) / 2 * np.sqrt(new_middle / middle)
    first, second = (
        np.clip(np.rint(new_middle + change), 1, _LONGEST).astype(int) * (need > 0)
        for need, change in ((first, half_lead), (second, -half_lead))
    )
    return first, second
