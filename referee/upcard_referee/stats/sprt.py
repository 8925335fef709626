"""The statistics of a duel: its scores, their Elo, and its sequential test.

The test asks whether the mean score is `low` or `high`, and keeps one likelihood ratio against
each. A score multiplies a ratio by 1 + weight * (how far the score lies from that hypothesis,
towards the other). If the hypothesis is true, the factor averages 1 whatever the distribution of
the scores, so the ratio ever reaches 20 in at most one test in 20 (Ville's inequality). This keeps
the error rates when most pairs are tied, where a normal approximation fails.

The weight is chosen before the score is seen, to make the ratio grow fastest if the hypothesis is
false. For normal scores, the result is Wald's sequential probability ratio test.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import NormalDist

from upcard_referee.stats.ratings import ELO, Z95, dot

ERROR_RATE = 0.05
"""The highest chance of either wrong verdict."""
BOUND = -math.log(ERROR_RATE)
"""The test ends when the log-likelihood ratio is this far from zero."""
SCORES = 0.0, 0.25, 0.5, 0.75, 1.0
NORMALIZED_ELO = math.sqrt(2) * ELO
"""The normalized Elo of a lead of one standard deviation in a pair's score."""

_PRIOR_SQUARES = 0.25
"""Added to the squared deviations, as if one more score had been far from the mean. Without it a
few scores that happen to be alike would look certain."""
_USUAL_VARIANCE, _USUAL_PAIRS = 0.03, 20
"""The test's estimate of the variance starts as if it had seen this many pairs of a usual duel."""
_MOST_LOST = 0.9
"""The weight is held so low that a score of 0 or 1 takes at most this share of a ratio."""
_LEAST_FACTOR = 0.01
"""Taking the luck out can move a score past 0 or 1, and a factor must stay positive."""


def elo_of(score: float) -> float:
    return ELO * math.log(score / (1 - score))


def score_of(elo: float) -> float:
    return 1 / (1 + math.exp(-elo / ELO))


@dataclass(frozen=True)
class Pentanomial:
    """How many pairs of games gave a bot 0, ½, 1, 1½ and 2 wins.

    Every figure is finite, whatever the counts. Errors are half of a 95% interval.
    """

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
        mean = dot(counts, SCORES) / pairs
        deviation = math.sqrt(dot(counts, [(score - mean) ** 2 for score in SCORES]) / pairs)
        return mean, deviation, deviation / math.sqrt(pairs)


@dataclass
class Mean:
    """The mean of scores. With the luck taken out, a score can lie outside 0 to 1."""

    count: int = 0
    total: float = 0.0
    squares: float = 0.0

    def add(self, score: float) -> None:
        self.count += 1
        self.total += score
        self.squares += score * score

    @property
    def score(self) -> float:
        return self.total / self.count if self.count else 0.5

    @property
    def deviations(self) -> float:
        """The sum of the squared distances from the mean."""
        return self.squares - self.total * self.score

    @property
    def error(self) -> float:
        """Half the width of the 95% interval."""
        return Z95 * math.sqrt(self.deviations + _PRIOR_SQUARES) / max(self.count, 1)

    @property
    def elo(self) -> float:
        return elo_of(self.score_with_finite_elo)

    @property
    def elo_error(self) -> float:
        score = self.score_with_finite_elo
        return ELO * self.error / (score * (1 - score))

    @property
    def score_with_finite_elo(self) -> float:
        least = 0.5 / (self.count + 1)
        return min(max(self.score, least), 1 - least)


@dataclass
class Comparison:
    """Two bots' scores against others, on the same deals."""

    new: Mean = field(default_factory=Mean)
    old: Mean = field(default_factory=Mean)
    pairs: Mean = field(default_factory=Mean)
    """A pair is the new bot's score, and what the old bot failed to score. It is 0.5 in a tie."""

    def add(self, new: float, old: float) -> float:
        """Count one deal, and return its pair's score."""
        pair = (new + 1 - old) / 2
        self.new.add(new)
        self.old.add(old)
        self.pairs.add(pair)
        return pair

    @property
    def difference(self) -> float:
        return self.new.score - self.old.score

    @property
    def error(self) -> float:
        return 2 * self.pairs.error

    @property
    def elo(self) -> float:
        return self.new.elo - self.old.elo

    @property
    def elo_error(self) -> float:
        score = (self.new.score_with_finite_elo + self.old.score_with_finite_elo) / 2
        return ELO * self.error / (score * (1 - score))


@dataclass
class SequentialTest:
    seen: Mean = field(default_factory=Mean)
    _against_low: float = 0.0
    _against_high: float = 0.0

    @property
    def llr(self) -> float:
        """The larger log-likelihood ratio. Above zero it favours `high`, and below zero `low`."""
        if self._against_low > self._against_high:
            return max(self._against_low, 0.0)
        return min(-self._against_high, 0.0)

    @property
    def decided(self) -> bool:
        return abs(self.llr) >= BOUND

    def add(self, scores: Sequence[float], low: float, high: float) -> None:
        """Add one pair's score against each opponent.

        They share one weight, so the test holds for their mean even if the opponents differ.
        The hypotheses may depend on earlier scores, but not on these.
        """
        up = self._weight(self.seen.score - low, high - low, low)
        down = self._weight(high - self.seen.score, high - low, 1 - high)
        for score in scores:
            self._against_low += math.log(max(1 + up * (score - low), _LEAST_FACTOR))
            self._against_high += math.log(max(1 + down * (high - score), _LEAST_FACTOR))
            self.seen.add(score)

    def _weight(self, mean_lead: float, gap: float, worst: float) -> float:
        """`worst` is how far a score can fall on the other side of the hypothesis."""
        count = self.seen.count
        variance = (self.seen.deviations + _USUAL_VARIANCE * _USUAL_PAIRS) / (count + _USUAL_PAIRS)
        # A lead that is clearly wider than the gap deserves more weight, and ends the test sooner.
        expected = max(gap, mean_lead - 2 * math.sqrt(variance / max(count, 1)))
        return min(expected / (variance + expected**2), _MOST_LOST / worst)
