"""Elo ratings, fitted to all games at once.

A bot wins a table with a chance in proportion to e^strength: Bradley-Terry for two players, and
Luce's extension of it for more. The prior gives each bot half a win and half a loss against an
opponent of strength 0, which keeps a clean sweep finite and links bots that have not met.

Strengths in points, fitted by least squares to the differences between the bots' totals.

Fitted strengths with their 95% errors, and whether two of them can be told apart.

The input to a rating fit. It holds only sums, so the order of the games cannot matter.

The linear algebra for the fits. Importing NumPy would take longer than most fits do.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import combinations_with_replacement
from operator import mul, sub
from typing import NamedTuple

Matrix = list[list[float]]


def dot(left: Iterable[float], right: Iterable[float]) -> float:
    """Return the dot product. If the lengths differ, the extra items are ignored."""
    total: float = sum(map(mul, left, right))
    return total


def diagonal(values: Sequence[float]) -> Matrix:
    matrix = [[0.0] * len(values) for _ in values]
    for place, value in enumerate(values):
        matrix[place][place] = value
    return matrix


class Cholesky:
    """Solves equations in a symmetric, positive definite matrix."""

    def __init__(self, matrix: Matrix) -> None:
        lower: Matrix = []
        for values in matrix:
            row: list[float] = []
            for value, above in zip(values, lower, strict=False):
                row.append((value - dot(row, above)) / above[-1])
            row.append(math.sqrt(values[len(row)] - dot(row, row)))
            lower.append(row)
        self._lower = lower
        # The transpose is stored in reverse order, so that back substitution can use the same
        # loop as forward substitution.
        self._upper = [
            [row[column] for row in reversed(lower[column:])]
            for column in reversed(range(len(lower)))
        ]

    def solve(self, values: Sequence[float]) -> list[float]:
        return _substitute(self._upper, _substitute(self._lower, values)[::-1])[::-1]


def _substitute(triangle: Matrix, values: Sequence[float]) -> list[float]:
    known: list[float] = []
    for row, value in zip(triangle, values, strict=True):
        known.append((value - dot(known, row)) / row[-1])
    return known


Z95 = 1.959964


class Estimates:
    """The errors are sandwich estimates: they use the variance that was seen between deals."""

    def __init__(
        self, strengths: Sequence[float], information: Matrix, noise: Matrix, unit: float = 1.0
    ) -> None:
        """`information` is the fit's curvature, and `noise` the variance of its gradient."""
        # Zero is the mean, weighted by how well each bot is known. In a plain mean, one bot that
        # loses everything, and so could be anywhere far below, would blur all the other ratings.
        known = [row[bot] for bot, row in enumerate(information)]
        all_known = sum(known)
        self.weights = [each / all_known for each in known]
        zero = dot(self.weights, strengths)
        self.values = [unit * (strength - zero) for strength in strengths]
        solver = Cholesky(information)
        self._influence = [
            solver.solve([unit * ((bot == i) - weight) for i, weight in enumerate(self.weights)])
            for bot in range(len(strengths))
        ]
        self._noise = [[dot(row, each) for row in noise] for each in self._influence]

    def error(self, bot: int) -> float:
        return _half_width(dot(self._influence[bot], self._noise[bot]))

    def gap(self, bot: int, other: int) -> tuple[float, float]:
        """Return how far `bot` is above `other`, and the error of that difference."""
        influence = map(sub, self._influence[bot], self._influence[other])
        noise = map(sub, self._noise[bot], self._noise[other])
        return self.values[bot] - self.values[other], _half_width(dot(influence, noise))


def _half_width(variance: float) -> float:
    return Z95 * math.sqrt(max(variance, 0.0))


def games_to_separate(gap: float, error: float, played: float) -> int | None:
    """Return how many more games would shrink the error to the size of the gap.

    The number is rounded up to two significant figures. It is None if the gap is zero.
    """
    if gap <= error * 1e-6:
        return None
    more = max(2.0, played * ((error / gap) ** 2 - 1))
    step: int = max(2, 10 ** (int(math.log10(more)) - 1))
    return step * math.ceil(more / step)


_ASSUMED_DEALS = 2


class Matchup(NamedTuple):
    """All the results of one group of bots against each other, as scores or as point totals.

    Each deal is one independent sample. A deal is a pair with all its legs, or an unpaired contest.
    """

    bots: tuple[int, ...]
    """The bots' indexes in the fit, from 0."""
    contests: int
    deals: int
    sums: Sequence[float]
    """Each bot's results, added up over all deals."""
    products: Sequence[float]
    """The products of two bots' results in a deal, added up over all deals. They are in the
    order of `combinations_with_replacement`."""

    def product_matrix(self) -> list[list[float]]:
        places = range(len(self.bots))
        matrix = [[0.0] * len(places) for _ in places]
        cells = combinations_with_replacement(places, 2)
        for (row, column), product in zip(cells, self.products, strict=True):
            matrix[row][column] = matrix[column][row] = product
        return matrix


def prior_shares(count: int, matchups: Sequence[Matchup]) -> list[float]:
    """Return for each matchup the share of independent games' variance to add to what was seen.

    A few deals can all end alike by luck, which would make the error look like zero. So each bot is
    assumed to have had about two more deals, as noisy as games that are not paired.
    """
    deals = [0] * count
    for matchup in matchups:
        for bot in matchup.bots:
            deals[bot] += matchup.deals
    return [
        _ASSUMED_DEALS / (_ASSUMED_DEALS - 1 + min(map(deals.__getitem__, matchup.bots)))
        for matchup in matchups
    ]


ELO = 400 / math.log(10)
"""Elo points in one unit of strength."""


def fit_elo(count: int, matchups: Sequence[Matchup], prior_noise: float = 1.0) -> Estimates:
    """Fit to scores of 1 for a win and ½ for a draw. A game that every seat loses is ignored.

    `prior_noise` is the variance to expect of a result, as a share of that of a plain win or loss.
    """
    strengths = _first_guess(count, matchups)
    while True:
        gradient, information = _derivatives(strengths, matchups)
        step = Cholesky(information).solve(gradient)
        reach = max([0.0, *step]) - min([0.0, *step])
        # Newton's step can overshoot when a bot wins every game. A step that is shortened by
        # this factor always raises the likelihood.
        damping = math.log1p(reach) / reach if reach else 1.0
        strengths = [old + damping * change for old, change in zip(strengths, step, strict=True)]
        if reach < 1e-4:  # the error that remains is about the square of this step
            noise = _gradient_variance(strengths, matchups, prior_noise)
            return Estimates(strengths, information, noise, ELO)


def _first_guess(count: int, matchups: Sequence[Matchup]) -> list[float]:
    won, lost = [0.5] * count, [0.5] * count
    for matchup in matchups:
        decided = sum(matchup.sums)
        for bot, score in zip(matchup.bots, matchup.sums, strict=True):
            won[bot] += score
            lost[bot] += (decided - score) / (len(matchup.bots) - 1)
    return [math.log(wins / losses) for wins, losses in zip(won, lost, strict=True)]


def _derivatives(strengths: list[float], matchups: Sequence[Matchup]) -> tuple[list[float], Matrix]:
    """Return the gradient of the log-posterior, and its curvature."""
    powers = [math.exp(strength) for strength in strengths]
    gradient = [0.5 - power / (1 + power) for power in powers]
    information = diagonal([power / (1 + power) / (1 + power) for power in powers])
    for bots, _, _, sums, _ in matchups:
        table = sum(map(powers.__getitem__, bots))
        scale = sum(sums) / table
        for bot, score in zip(bots, sums, strict=True):
            expected = scale * powers[bot]
            gradient[bot] += score - expected
            row = information[bot]
            row[bot] += expected
            for other in bots:
                row[other] -= expected * powers[other] / table
    return gradient, information


def _gradient_variance(
    strengths: list[float], matchups: Sequence[Matchup], prior_noise: float
) -> Matrix:
    """Sum, over the deals, the products of two bots' residuals (score less expected score)."""
    powers = [math.exp(strength) for strength in strengths]
    # The prior's half win and half loss have residuals too. They keep the error above zero for a
    # bot that has won every game.
    noise = diagonal([0.5 - power / (1 + power) / (1 + power) for power in powers])
    for matchup, prior_share in zip(matchups, prior_shares(len(powers), matchups), strict=True):
        table = sum(map(powers.__getitem__, matchup.bots))
        products = matchup.product_matrix()
        with_all = list(map(sum, products))
        assumed = prior_noise * prior_share * sum(matchup.sums)
        squares = sum(with_all) - assumed
        chances = [powers[bot] / table for bot in matchup.bots]
        for i, bot in enumerate(matchup.bots):
            row, chance = noise[bot], chances[i]
            row[bot] += assumed * chance
            for j, other in enumerate(matchup.bots):
                row[other] += (
                    products[i][j]
                    - chance * with_all[j]
                    - chances[j] * with_all[i]
                    + chance * chances[j] * squares
                )
    return noise


_PRIOR = 0.01
"""The weight, in games, of a pull toward zero. It only links bots that have not met."""


def fit_points(count: int, matchups: Sequence[Matchup]) -> Estimates:
    """Fit to matchups whose results are the bots' point totals."""
    information = diagonal([_PRIOR] * count)
    ahead = [0.0] * count
    for bots, contests, _, sums, _ in matchups:
        for bot, total in zip(bots, _centred(sums), strict=True):
            ahead[bot] += total
            for other in bots:
                information[bot][other] += contests * ((bot == other) - 1 / len(bots))
    strengths = Cholesky(information).solve(ahead)

    # The prior assumes that the standard deviation of a total is about the mean total.
    seats = sum(matchup.contests * len(matchup.bots) for matchup in matchups)
    variance = (sum(sum(matchup.sums) for matchup in matchups) / max(seats, 1)) ** 2
    noise = diagonal([_PRIOR * variance] * count)
    for matchup, prior_share in zip(matchups, prior_shares(count, matchups), strict=True):
        bots, contests, deals, sums, _ = matchup
        seen = _centred(sums)
        expected = _centred([strengths[bot] * contests / deals for bot in bots])
        by_rows = map(_centred, matchup.product_matrix())
        products = [_centred(column) for column in zip(*by_rows, strict=True)]
        for i, bot in enumerate(bots):
            for j, other in enumerate(bots):
                noise[bot][other] += (
                    products[i][j]
                    - seen[i] * expected[j]
                    - expected[i] * seen[j]
                    + deals * expected[i] * expected[j]
                    + prior_share * contests * variance * ((i == j) - 1 / len(bots))
                )
    return Estimates(strengths, information, noise)


def _centred(values: Sequence[float]) -> list[float]:
    mean = sum(values) / len(values)
    return [value - mean for value in values]
