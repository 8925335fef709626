"""The generalized sequential probability ratio test, over pairs.

Each hypothesis fixes only a strength. The test takes the likeliest distribution of pair scores
that has that strength, and compares how well the two explain what was seen.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from upcard_referee.stats.pairs import (
    NORMALIZED_ELO,
    SCORES,
    AdjustedPairs,
    Pentanomial,
    mean_and_deviation,
    score_of,
)
from upcard_referee.stats.ratings import dot

ERROR_RATE = 0.05
"""The chance of a false "better", and also the chance of a false "not better"."""
BOUND = math.log((1 - ERROR_RATE) / ERROR_RATE)
"""The test ends when the log-likelihood ratio is this far from zero."""

_UNSEEN = 0.001


@dataclass(frozen=True)
class Hypotheses:
    """The two hypotheses: that the first bot leads by `low` Elo, or that it leads by `high`."""

    low: float
    high: float
    normalized: bool = False

    def llr(self, results: Pentanomial) -> float:
        """The log-likelihood ratio. Above zero, it favours `high`."""
        counts = [count or _UNSEEN for count in results.counts]
        pairs = sum(counts)
        seen = [count / pairs for count in counts]
        fit = _with_normalized_elo if self.normalized else _with_elo
        low, high = fit(seen, self.low), fit(seen, self.high)
        return dot(counts, [math.log(p / q) for p, q in zip(high, low, strict=True)])

    def adjusted_llr(self, adjusted: AdjustedPairs, results: Pentanomial) -> float:
        """The same ratio from luck-adjusted scores, whose mean is taken to be normal.

        Normalized Elo keeps its meaning: its unit is the spread of the real `results`.
        """
        low, high = (
            0.5 + elo * results.deviation / NORMALIZED_ELO if self.normalized else score_of(elo)
            for elo in (self.low, self.high)
        )
        return (high - low) * (adjusted.score - (low + high) / 2) / adjusted.variance_of_score


def _with_elo(seen: Sequence[float], elo: float) -> list[float]:
    mean = score_of(elo)
    return _likeliest(seen, [score - mean for score in SCORES])


def _with_normalized_elo(seen: Sequence[float], elo: float) -> list[float]:
    """The constraint is not linear, so it is linearized repeatedly until the answer converges."""
    lead = elo / NORMALIZED_ELO
    fitted = [1 / len(SCORES)] * len(SCORES)
    for _ in range(100):
        mean, deviation = mean_and_deviation(fitted)
        offsets = [
            score - 0.5 - lead * (deviation + (score - mean) ** 2 / deviation) / 2
            for score in SCORES
        ]
        last, fitted = fitted, _likeliest(seen, offsets)
        if math.dist(last, fitted) < 1e-10:
            break
    return fitted


def _likeliest(seen: Sequence[float], offsets: Sequence[float]) -> list[float]:
    """The likeliest distribution in which the offsets average zero.

    It is seen / (1 + tilt * offset) for one tilt, found by Newton's method within a bracket.
    """
    low, high, tilt = -1 / max(offsets), -1 / min(offsets), 0.0
    for _ in range(200):
        pulls = [offset / (1 + tilt * offset) for offset in offsets]
        excess = dot(seen, pulls)
        low, high = (tilt, high) if excess > 0 else (low, tilt)
        step = excess / dot(seen, [pull * pull for pull in pulls])
        if abs(excess) < 1e-12 or tilt + step == tilt:
            break
        tilt = tilt + step if low < tilt + step < high else (low + high) / 2
    return [share / (1 + tilt * offset) for share, offset in zip(seen, offsets, strict=True)]
