"""How often the error bars hold the truth, and how often a duel is wrong, by simulation.

python -m benchmarks.coverage [RUNS]

Bots have known strengths, and a seat wins if its bot's strength plus its luck is the highest.
In 30% of pairs the luck stays with the seat in every leg, as good cards do. That removes 30% of
the variance between equal bots, which is about what pairing does in real games.
"""

import math
import random
import statistics
import sys
from collections.abc import Iterator, Sequence
from itertools import combinations, combinations_with_replacement, pairwise
from typing import NamedTuple

from upcard_referee.stats.pairs import AdjustedPairs, score_of
from upcard_referee.stats.ratings import ELO, Matchup, dot, fit_elo, fit_points
from upcard_referee.stats.sprt import Hypotheses
from upcard_referee.tournament.duel import defaults
from upcard_referee.tournament.duel.state import SequentialTest, Verdict

CARDS_DECIDE = 0.3
UNEXPLAINED = 0.45
"""This leaves 26% of a pair's variance after the luck adjustment, about as in real games."""


class Field(NamedTuple):
    name: str
    elos: Sequence[float]
    games: int
    players: int = 2
    paired: bool = True
    gauntlet: bool = False
    by_points: bool = False


FIVE = 120, 50, 0, -20, -150
FIELDS = (
    Field("2 bots, 100 games", (30, 0), 100),
    Field("2 bots, 10 games", (30, 0), 10),
    Field("2 bots, 2 games", (30, 0), 2),
    Field("2 bots 600 Elo apart, 100 games", (600, 0), 100),
    Field("5 bots, 100 games", FIVE, 100),
    Field("5 bots, 100 games, unpaired", FIVE, 100, paired=False),
    Field("5 bots and a hopeless one, 100 games", (*FIVE, -800), 100),
    Field("5 bots in a gauntlet, 100 games", FIVE, 100, gauntlet=True),
    Field("20 bots, 2 games", range(0, 400, 20), 2),
    Field("5 bots at tables of 3, 60 games", FIVE, 60, players=3),
    Field("5 bots at tables of 4, 60 games", FIVE, 60, players=4),
    Field("5 bots at tables of 4, unpaired", FIVE, 60, players=4, paired=False),
    Field("5 bots by points, 100 games", FIVE, 100, by_points=True),
    Field("5 bots by points at tables of 3", FIVE, 60, players=3, by_points=True),
)


def deal(rng: random.Random, elos: Sequence[float], paired: bool) -> Iterator[list[float]]:
    """Each leg's performances, by bot. Gumbel luck gives exactly the chances that Elo promises."""
    cards_decide = rng.random() < CARDS_DECIDE
    luck: list[float] = []
    for leg in range(len(elos) if paired else 1):
        if not (luck and cards_decide):
            luck = [-ELO * math.log(rng.expovariate(1)) for _ in elos]
        yield [elo + luck[bot - leg] for bot, elo in enumerate(elos)]


def wins(legs: Iterator[list[float]]) -> list[float]:
    by_leg = [[each == max(leg) for each in leg] for leg in legs]
    return [sum(own) for own in zip(*by_leg, strict=True)]


def totals(legs: Iterator[list[float]]) -> list[float]:
    return [sum(own) for own in zip(*legs, strict=True)]


def meet(rng: random.Random, field: Field, bots: tuple[int, ...]) -> Matchup:
    elos = [field.elos[bot] for bot in bots]
    measure = totals if field.by_points else wins
    count = field.games // (field.players if field.paired else 1)
    deals = [measure(deal(rng, elos, field.paired)) for _ in range(count)]
    by_bot = list(zip(*deals, strict=True))
    products = [dot(*two) for two in combinations_with_replacement(by_bot, 2)]
    return Matchup(bots, field.games, count, [sum(own) for own in by_bot], products)


def coverage(field: Field, runs: int) -> tuple[float, float]:
    """The shares of ratings, and of gaps between neighbours, whose interval holds the truth."""
    rng = random.Random(field.name)
    bots = range(len(field.elos))
    tables = [t for t in combinations(bots, field.players) if not field.gauntlet or 0 in t]
    fit = fit_points if field.by_points else fit_elo
    ratings, gaps = [], []
    for _ in range(runs):
        found = fit(len(bots), [meet(rng, field, table) for table in tables])
        zero = dot(found.weights, field.elos)
        for bot in bots:
            ratings.append(abs(found.values[bot] - field.elos[bot] + zero) <= found.error(bot))
        for bot, other in pairwise(bots):
            gap, error = found.gap(bot, other)
            gaps.append(abs(gap - field.elos[bot] + field.elos[other]) <= error)
    return statistics.fmean(ratings), statistics.fmean(gaps)


def pair_luck(rng: random.Random, won: int, elo: float) -> float:
    """Return the luck of a pair with so many wins. It leaves some of the variance unexplained.

    Luck explains a random share of the result's distance from its mean. So what is left has
    heavier tails than a normal distribution, as it has in real games.
    """
    explained = 1 - min(1.0, rng.expovariate(1) * UNEXPLAINED)
    return explained * (won - 2 * score_of(elo))


def duels(
    elo: float, hypotheses: Hypotheses, runs: int, *, by_skill: bool = False
) -> tuple[dict[Verdict, float], float]:
    """Each verdict's share, and the mean number of games, when the new bot is `elo` stronger."""
    rng = random.Random(f"duel {elo}")
    tests = [SequentialTest(hypotheses, AdjustedPairs() if by_skill else None) for _ in range(runs)]
    for test in tests:
        while not test.decided and 2 * test.results.pairs < defaults.GAMES:
            won = int(wins(deal(rng, (elo, 0), paired=True))[0])
            test.add_pair(2 * won, pair_luck(rng, won, elo) if by_skill else 0.0)
    shares = {each: statistics.fmean(t.verdict is each for t in tests) for each in Verdict}
    return shares, statistics.fmean(2 * test.results.pairs for test in tests)


def main(runs: int = 2000) -> None:
    print(f"{runs:,} runs each\n\n| Tournament | Ratings covered | Gaps covered |\n|---|--:|--:|")
    for field in FIELDS:
        ratings, gaps = coverage(field, runs)
        print(f"| {field.name} | {ratings:.1%} | {gaps:.1%} |", flush=True)
    print_duels(runs)


def print_duels(runs: int) -> None:
    print("\n| True gain | Better by wins | Mean games | Better by skill | Mean games |")
    print("|--:" * 5 + "|")
    for elo in -20, 0, 10, 20, 50, 200:
        cells = []
        for by_skill in False, True:
            shares, games = duels(elo, Hypotheses(0, defaults.ELO), runs, by_skill=by_skill)
            cells += f"{shares[Verdict.BETTER]:.1%}", f"{games:,.0f}"
        print(f"| {elo} Elo | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
