"""The chance to win a game from any scores, given how single hands tend to end."""

from functools import lru_cache
from math import comb
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from upcard.bots import HOUSE_NAMES, Expert
from upcard.rules.settings import Rules

Array = NDArray[Any]

ENDINGS_FILE = Path(__file__).with_name("race.npz")
"""How hands between the house bots end, which `python -m tools.training.endings` counts.

Its axes are the knock limit, the scorer, the other bot, how it scored (by a knock, by gin or by an
undercut) and the difference in deadwood.
"""
KNOCK_LIMITS = 0, 5, 10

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


@lru_cache(maxsize=64)
def house_race(first: type, second: type, rules: Rules) -> Race:
    """Return the race between two bots. Each counts as the house bot it extends, or as `expert`."""
    house = list(HOUSE_NAMES)
    a, b = (
        house.index(next((base for base in bot.__mro__ if base in house), Expert))
        for bot in (first, second)
    )
    limit = 5 if rules.knock_limit == "upcard" else rules.knock_limit
    nearest = min(KNOCK_LIMITS, key=lambda each: abs(each - limit))
    with np.load(ENDINGS_FILE) as file:
        counts = file["counts"][KNOCK_LIMITS.index(nearest), [a, b], [b, a]]
    bonuses = np.array([0, rules.gin_bonus, rules.undercut_bonus])
    single = bonuses[:, None] + np.arange(counts.shape[-1])
    doubled = 0.25 * rules.spades_double
    points = np.zeros((2, 2 * single.max() + 1))
    for seat in 0, 1:
        np.add.at(points[seat], single, (1 - doubled) * counts[seat])
        np.add.at(points[seat], 2 * single, doubled * counts[seat])
    return Race(points, rules.target)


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
