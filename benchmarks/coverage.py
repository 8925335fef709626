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
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from upcard_referee.records.game import Entry
from upcard_referee.stats.ratings import ELO, Matchups, fit_elo, fit_points
from upcard_referee.stats.sprt import score_of
from upcard_referee.tournament.duel.state import Duel, Question, Result, Verdict

CARDS_DECIDE = 0.3
UNEXPLAINED = 0.45
"""This leaves 26% of a pair's variance after the luck adjustment, about as in real games."""
MOST_GAMES = 10_000
POOL = 150, 0, -100

Pairs = Callable[[random.Random], list[Result]]
"""Gives a duel's next results: one pair of games against each opponent."""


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


def stacked(rows: list[tuple], players: int = 2) -> Matchups:
    """Each row is one group's bots, contests, deals, sums and products."""
    shapes = (players,), (), (), (players,), (players, players)
    bots, *rest = (
        np.array([row[at] for row in rows], float).reshape(len(rows), *shape)
        for at, shape in enumerate(shapes)
    )
    return Matchups(bots.astype(int), *rest)


def meet(rng: random.Random, field: Field, bots: tuple[int, ...]) -> tuple:
    elos = [field.elos[bot] for bot in bots]
    measure = totals if field.by_points else wins
    count = field.games // (field.players if field.paired else 1)
    deals = [measure(deal(rng, elos, field.paired)) for _ in range(count)]
    by_bot = list(zip(*deals, strict=True))
    products = np.inner(by_bot, by_bot)
    return bots, field.games, count, [sum(own) for own in by_bot], products


def coverage(field: Field, runs: int) -> tuple[float, float]:
    """The shares of ratings, and of gaps between neighbours, whose interval holds the truth."""
    rng = random.Random(field.name)
    bots = range(len(field.elos))
    tables = [t for t in combinations(bots, field.players) if not field.gauntlet or 0 in t]
    fit = fit_points if field.by_points else fit_elo
    ratings, gaps = [], []
    for _ in range(runs):
        found = fit(
            len(bots), stacked([meet(rng, field, table) for table in tables], field.players)
        )
        zero = found.weights @ field.elos
        for bot in bots:
            ratings.append(abs(found.values[bot] - field.elos[bot] + zero) <= found.error(bot))
        for bot, other in pairwise(bots):
            gap, error = found.gap(bot, other)
            gaps.append(abs(gap - field.elos[bot] + field.elos[other]) <= error)
    return statistics.fmean(ratings), statistics.fmean(gaps)


def usual(elo: float) -> Pairs:
    """Two bots play each other, and the new one is `elo` stronger."""

    def pair(rng: random.Random) -> list[Result]:
        legs = [leg[0] > leg[1] for leg in deal(rng, (elo, 0), paired=True)]
        luck = explained(rng) * (sum(legs) / 2 - score_of(elo))
        return [Result(2 * won, luck) for won in legs]

    return pair


def rare(elo: float) -> Pairs:
    """The whole difference comes from a few pairs that one bot sweeps. The rest are tied."""
    swept = 2 * abs(score_of(elo) - 0.5)

    def pair(rng: random.Random) -> list[Result]:
        legs = [elo > 0] * 2 if rng.random() < swept else [True, False]
        return [Result(2 * won, 0.0) for won in legs]

    return pair


def pool(elo: float) -> Pairs:
    """Both bots meet three opponents, over whom the old one has a lead of 150, 0 and -100 Elo."""

    def pairs(rng: random.Random) -> list[Result]:
        results = []
        for lead in POOL:
            cards, share = rng.random(), explained(rng)
            same_cards_decide = rng.random() < CARDS_DECIDE
            for chance in score_of(lead + elo), score_of(lead):
                won = (cards if same_cards_decide else rng.random()) < chance
                results.append(Result(2 * won, share * (won - chance)))
        return results

    return pairs


def explained(rng: random.Random) -> float:
    """Return the share of a result's distance from its mean that luck explains.

    It is random, so what is left has heavier tails than a normal distribution, as in real games.
    """
    return 1 - min(1.0, rng.expovariate(1) * UNEXPLAINED)


def duels(pairs: Pairs, question: Question, runs: int) -> tuple[Counter[Verdict], float]:
    """Return how many duels end with each verdict, and their mean number of games."""
    rng = random.Random("duels")
    new, old, *others = (Entry(id_, str(id_), "house") for id_ in range(2 + len(POOL)))
    opponents = others if len(pairs(rng)) > 2 else []
    played = [Duel(new, old, question, opponents) for _ in range(runs)]
    for duel in played:
        while not duel.test.decided and duel.games < MOST_GAMES:
            duel.add_results(pairs(rng))
    return Counter(d.verdict for d in played), statistics.fmean(d.games for d in played)


def main(runs: int = 2000) -> None:
    print(f"{runs:,} runs each\n\n| Tournament | Ratings covered | Gaps covered |\n|---|--:|--:|")
    for field in FIELDS:
        ratings, gaps = coverage(field, runs)
        print(f"| {field.name} | {ratings:.1%} | {gaps:.1%} |", flush=True)
    print_duels(runs)


def print_duels(runs: int) -> None:
    cases = {f"{elo} Elo": usual(elo) for elo in (-20, 0, 10, 20, 50, 200)}
    cases["20 Elo, from rare sweeps among ties"] = rare(20)
    cases |= {f"{elo} Elo, against a pool of three": pool(elo) for elo in (0, 20)}
    print("\n| True gain | Better by skill | Mean games | Better by wins | Mean games |")
    print("|---" + "|--:" * 4 + "|")
    for name, pairs in cases.items():
        cells = []
        for by_skill in True, False:
            verdicts, games = duels(pairs, Question(by_skill=by_skill), runs)
            cells += f"{verdicts[Verdict.BETTER] / runs:.1%}", f"{games:,.0f}"
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
