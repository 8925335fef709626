"""Results with the luck taken out."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from upcard import Outcome, Rules
from upcard_referee.errors import InputError
from upcard_referee.records.game import GameRecord
from upcard_referee.stats.ratings import Z95

RESULTS = {Outcome.WIN: 1.0, Outcome.DRAW: 0.5, Outcome.LOSS: 0.0}

_PRIOR_VARIANCE = 0.2
"""Added to the variance of a sum of adjusted results. It is about that of three more games."""


class SkillScore(NamedTuple):
    score: float
    """The mean adjusted result. By chance it can lie a little outside 0 to 1."""
    error: float
    """Half the width of its 95% interval."""


def require_two_players(rules: Rules) -> None:
    if rules.players != 2:
        raise InputError(
            f"Luck can be measured only in games of two players, and these have {rules.players}. "
            "For larger tables, go by wins or points."
        )


def series_luck(games: Iterable[GameRecord], best_of: int) -> float:
    """Return seat 0's luck in a contest whose games have their `luck`."""
    lead, total = 0, 0.0
    for number, game in enumerate(games, 1):
        total += (game.luck or 0.0) * weight_in_series(lead, best_of - number)
        lead += (game.winner == 0) - (game.winner == 1)
    return total


@cache
def weight_in_series(lead: int, left: int) -> float:
    """Return how much a game can change the chance of winning a series between equal bots.

    Its luck counts by that much. `lead` is from before the game, and `left` games may follow it.
    """
    return _series_chance(lead + 1, left) - _series_chance(lead - 1, left)


def _series_chance(lead: int, left: int) -> float:
    finals = ((lead + 2 * wins - left, math.comb(left, wins)) for wins in range(left + 1))
    return sum(ways * ((final > 0) + (final >= 0)) for final, ways in finals) / (2 << left)


class SkillSums(NamedTuple):
    """The adjusted results of a pairing's two bots, in the order of their ids."""

    bots: Sequence[int]
    contests: int
    deals: int
    sums: Sequence[float]
    squares: Sequence[float]
    """The square of each bot's result in a deal, summed over the deals."""
    real: Sequence[float]
    """The sums of the results before the adjustment."""

    def score(self, bot: int) -> SkillScore:
        return SkillSums.combined([self], bot)

    @staticmethod
    def combined(pairings: Sequence[SkillSums], bot: int) -> SkillScore:
        """Return a bot's score over several of its pairings."""
        contests = sum(each.contests for each in pairings)
        total = sum(each.sums[each.bots.index(bot)] for each in pairings)
        variance = _PRIOR_VARIANCE
        for each in pairings:
            place, deals = each.bots.index(bot), each.deals
            own, squares = each.sums[place], each.squares[place]
            if deals > 1:
                variance += (squares - own * own / deals) * deals / (deals - 1)
            else:  # One deal has no spread of its own, so measure it from the bot's mean.
                variance += (own - each.contests * total / contests) ** 2
        error = Z95 * math.sqrt(variance) / contests
        return SkillScore(round(total / contests, 6) + 0.0, round(error, 6))
