"""Ratings with their 95% errors, fitted to all games at once.

In the Elo fit, a bot wins a table with a chance in proportion to e^strength: Bradley-Terry for two
players, and Luce's extension of it for more. The prior gives each bot half a win and half a loss
against an opponent of strength 0, which keeps a clean sweep finite and links bots that have not
met. The fit of points is by least squares, to the differences between the bots' totals.

The input holds only sums, so the order of the games cannot matter.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

Z95 = 1.959964
ELO = 400 / math.log(10)
"""Elo points in one unit of strength."""
_ASSUMED_DEALS = 2
_POINTS_PRIOR = 0.01
"""The weight, in games, of a pull toward zero. It only links bots that have not met."""


def dot(left: Sequence[float], right: Sequence[float]) -> float:
    return sum(a * b for a, b in zip(left, right, strict=True))


class Matchups(NamedTuple):
    """The results of groups of bots against each other, as scores or as point totals.

    Each array's first axis is the group, and any other is its seats. Each deal is one independent
    sample. A deal is a pair with all its legs, or an unpaired contest.
    """

    bots: NDArray[np.intp]
    """The bots' indexes in the fit, from 0."""
    contests: Array
    deals: Array
    sums: Array
    """Each bot's results, added up over all deals."""
    products: Array
    """The products of two bots' results in a deal, added up over all deals."""


class Estimates:
    """The errors are sandwich estimates: they use the variance that was seen between deals."""

    def __init__(self, strengths: Array, information: Array, noise: Array, unit: float = 1) -> None:
        """`information` is the fit's curvature, and `noise` the variance of its gradient."""
        # Zero is the mean, weighted by how well each bot is known. In a plain mean, one bot that
        # loses everything, and so could be anywhere far below, would blur all the other ratings.
        self.weights = information.diagonal() / information.trace()
        self.values: list[float] = (unit * (strengths - self.weights @ strengths)).tolist()
        centring = np.eye(len(strengths)) - self.weights[:, None]
        self._influence = np.linalg.solve(information, unit * centring).T
        self._noise = noise

    def error(self, bot: int) -> float:
        return self._half_width(self._influence[bot])

    def gap(self, bot: int, other: int) -> tuple[float, float]:
        """Return how far `bot` is above `other`, and the error of that difference."""
        error = self._half_width(self._influence[bot] - self._influence[other])
        return self.values[bot] - self.values[other], error

    def _half_width(self, influence: Array) -> float:
        return Z95 * math.sqrt(max(float(influence @ self._noise @ influence), 0.0))


def games_to_separate(gap: float, error: float, played: float) -> int | None:
    """Return how many more games would shrink the error to the size of the gap.

    The number is rounded up to two significant figures. It is None if the gap is zero.
    """
    if gap <= error * 1e-6:
        return None
    more = max(2.0, played * ((error / gap) ** 2 - 1))
    step: int = max(2, 10 ** (int(math.log10(more)) - 1))
    return step * math.ceil(more / step)


class _Tables:
    """The matchups of a field of `count` bots, with their counts as columns."""

    def __init__(self, count: int, matchups: Matchups) -> None:
        self.count, self.players = count, matchups.bots.shape[1]
        self.bots, contests, deals, self.sums, self.products = matchups
        self.contests, self.deals = contests[:, None], deals[:, None]
        self.decided = self.sums.sum(1, keepdims=True)

    def by_bot(self, values: Array) -> Array:
        """Add up values that are given by matchup and seat."""
        weights = np.broadcast_to(values, self.bots.shape).ravel()
        return np.bincount(self.bots.ravel(), weights, self.count).astype(float)

    def by_two_bots(self, values: Array) -> Array:
        """Add up values that are given by matchup and two seats."""
        cells = self.bots[:, :, None] * self.count + self.bots[:, None, :]
        sums = np.bincount(cells.ravel(), values.ravel(), self.count**2)
        return sums.astype(float).reshape(self.count, self.count)

    def prior_shares(self) -> Array:
        """Return the share of independent games' variance to add to what each matchup has seen.

        A few deals can all end alike by luck, which would make the error look like zero. So each
        bot is assumed to have had about two more deals, as noisy as games that are not paired.
        """
        fewest: Array = self.by_bot(self.deals)[self.bots].min(1, keepdims=True)
        return _ASSUMED_DEALS / (_ASSUMED_DEALS - 1 + fewest)


def fit_elo(count: int, matchups: Matchups, prior_noise: float = 1.0) -> Estimates:
    """Fit to scores of 1 for a win and ½ for a draw. A game that every seat loses is ignored.

    `prior_noise` is the variance to expect of a result, as a share of that of a plain win or loss.
    """
    tables = _Tables(count, matchups)
    won = 0.5 + tables.by_bot(tables.sums)
    lost = 0.5 + tables.by_bot((tables.decided - tables.sums) / (tables.players - 1))
    strengths, reach = np.log(won / lost), math.inf
    while True:
        powers = np.exp(strengths)
        chances = powers[tables.bots] / powers[tables.bots].sum(1, keepdims=True)
        game_variance = np.eye(tables.players) * chances[:, None] - _outer(chances, chances)
        prior_variance = powers / (1 + powers) / (1 + powers)
        information = tables.by_two_bots(tables.decided[:, None] * game_variance)
        information += np.diag(prior_variance)
        if reach < 1e-4:  # The error that remains is about the square of the last step.
            break
        gradient = tables.by_bot(tables.sums - tables.decided * chances)
        step = np.linalg.solve(information, gradient + 0.5 - powers / (1 + powers))
        reach = step.max(initial=0) - step.min(initial=0)
        # Newton's step can overshoot when a bot wins every game. A step that is shortened by
        # this factor always raises the likelihood.
        strengths += step * (math.log1p(reach) / reach if reach else 1.0)

    # A bot's residual in a deal is its score less its chance times the table's score.
    to_residuals = np.eye(tables.players) - chances[:, :, None]
    seen = to_residuals @ tables.products @ to_residuals.transpose(0, 2, 1)
    assumed = (prior_noise * tables.prior_shares() * tables.decided)[:, None] * game_variance
    # The prior's half win and half loss have residuals too. They keep the error above zero for a
    # bot that has won every game.
    noise = tables.by_two_bots(seen + assumed) + np.diag(0.5 - prior_variance)
    return Estimates(strengths, information, noise, ELO)


def fit_points(count: int, matchups: Matchups) -> Estimates:
    """Fit to matchups whose results are the bots' point totals."""
    tables = _Tables(count, matchups)
    centring = np.eye(tables.players) - 1 / tables.players
    weights, prior = tables.contests[:, None] * centring, _POINTS_PRIOR * np.eye(count)
    information, ahead = tables.by_two_bots(weights) + prior, tables.sums @ centring
    strengths = np.linalg.solve(information, tables.by_bot(ahead)).astype(float)

    expected = (strengths[tables.bots] * tables.contests / tables.deals) @ centring
    seen = centring @ tables.products @ centring + _outer(tables.deals * expected, expected)
    seen -= _outer(ahead, expected) + _outer(expected, ahead)
    # The prior assumes that the standard deviation of a total is about the mean total.
    variance = (tables.sums.sum() / max(tables.contests.sum() * tables.players, 1)) ** 2
    assumed = variance * tables.prior_shares()[:, None] * weights
    return Estimates(strengths, information, tables.by_two_bots(seen + assumed) + variance * prior)


def _outer(left: Array, right: Array) -> Array:
    return left[:, :, None] * right[:, None, :]
