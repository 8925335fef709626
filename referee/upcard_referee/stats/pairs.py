"""One bot against one other, summed up as how many pairs gave it 0, ½, 1, 1½ and 2 wins.

One bot against one other, as the luck-adjusted scores of their pairs of games.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

from upcard_referee.stats.ratings import ELO, Z95, dot

SCORES = 0.0, 0.25, 0.5, 0.75, 1.0
NORMALIZED_ELO = math.sqrt(2) * ELO
"""The normalized Elo of a lead of one standard deviation in a pair's score."""


def elo_of(score: float) -> float:
    return ELO * math.log(score / (1 - score))


def score_of(elo: float) -> float:
    return 1 / (1 + math.exp(-elo / ELO))


def mean_and_deviation(frequencies: Sequence[float]) -> tuple[float, float]:
    mean = dot(frequencies, SCORES)
    return mean, math.sqrt(dot(frequencies, [(score - mean) ** 2 for score in SCORES]))


@dataclass(frozen=True)
class Pentanomial:
    """Every figure is finite, whatever the counts. Errors are half of a 95% interval."""

    counts: tuple[int, ...] = (0, 0, 0, 0, 0)

    def with_pair(self, half_wins: int) -> "Pentanomial":
        return Pentanomial(tuple(n + (at == half_wins) for at, n in enumerate(self.counts)))

    @property
    def pairs(self) -> int:
        return sum(self.counts)

    @property
    def score(self) -> float:
        return dot(self.counts, SCORES) / self.pairs if self.pairs else 0.5

    @property
    def deviation(self) -> float:
        """The standard deviation of a pair's score."""
        return self._moments()[1]

    @property
    def elo(self) -> float:
        return elo_of(self._moments()[0])

    @property
    def elo_error(self) -> float:
        mean, _, error = self._moments()
        reach = Z95 * error
        if 2 * reach < min(mean, 1 - mean):
            return (elo_of(mean + reach) - elo_of(mean - reach)) / 2
        # Near a score of 0 or 1 the interval has no finite Elo, so use the slope at the mean.
        return ELO * reach / (mean * (1 - mean))

    @property
    def normalized_elo(self) -> float:
        mean, deviation, _ = self._moments()
        return NORMALIZED_ELO * (mean - 0.5) / deviation

    @property
    def normalized_elo_error(self) -> float:
        _, deviation, error = self._moments()
        return NORMALIZED_ELO * Z95 * error / deviation

    @property
    def superiority(self) -> float:
        """The likelihood that the first bot is the stronger of the two."""
        mean, _, error = self._moments()
        return NormalDist().cdf((mean - 0.5) / error)

    def _moments(self) -> tuple[float, float, float]:
        """A pair's mean score, its standard deviation, and the mean's standard error."""
        # A pair lost twice, or won twice, that has not been seen yet still counts as half of one.
        # Otherwise a bot that won every game would have infinite Elo, and a few equal results
        # would have no error.
        lost, *between, won = self.counts
        counts = [lost or 0.5, *between, won or 0.5]
        pairs = sum(counts)
        mean, deviation = mean_and_deviation([count / pairs for count in counts])
        return mean, deviation, deviation / math.sqrt(pairs)


_PRIOR_SQUARES = 0.25
"""Added to the squared deviations, as if one more pair had been far from the mean. Without it a
few pairs that happen to be alike would look certain."""


@dataclass(frozen=True)
class AdjustedPairs:
    """A pair's score is the mean of its two adjusted results. It can lie outside 0 to 1."""

    pairs: int = 0
    total: float = 0.0
    squares: float = 0.0

    def with_pair(self, score: float) -> "AdjustedPairs":
        return AdjustedPairs(self.pairs + 1, self.total + score, self.squares + score * score)

    @property
    def score(self) -> float:
        return self.total / self.pairs if self.pairs else 0.5

    @property
    def variance_of_score(self) -> float:
        deviations = self.squares - self.total * self.score
        return (deviations + _PRIOR_SQUARES) / max(self.pairs, 1) ** 2

    @property
    def elo(self) -> float:
        return elo_of(self._score_with_finite_elo)

    @property
    def elo_error(self) -> float:
        """Half the width of the 95% interval."""
        score = self._score_with_finite_elo
        return ELO * Z95 * math.sqrt(self.variance_of_score) / (score * (1 - score))

    @property
    def _score_with_finite_elo(self) -> float:
        least = 0.5 / (self.pairs + 1)
        return min(max(self.score, least), 1 - least)
