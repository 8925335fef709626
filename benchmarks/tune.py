"""How near `upcard tune` comes to a planted optimum, beside grids with the same games or more.

python -m benchmarks.tune [RUNS]

Scores are simulated, so that the truth is known. A bot scores 55% at the optimum, and less with
the square of its distance from there. A game's skill score has a standard deviation of 0.22, and
half of its variance comes from the deal, which a grid's points share as the candidates do. Each
grid's figure is that of the best size for its games.
"""

import sys
from collections.abc import Sequence
from itertools import product
from statistics import fmean, stdev

import numpy as np

from upcard_referee.tournament.tune.search import Range, Scores, Values, search

DEVIATION = 0.22
GAMES = 4000


class Planted:
    def __init__(self, dimensions: int, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.parameters = [Range(f"p{at}", 0.0, 1.0) for at in range(dimensions)]
        self.optimum = self.rng.uniform(0.1, 0.9, dimensions)
        self.games = 0

    def loss(self, values: Values) -> float:
        """The defaults are in the middle of each range."""
        point = np.array(values, float) if values else 0.5
        return 0.5 * (1 - np.exp(-1.5 * np.square(point - self.optimum).sum()))

    def play(self, candidates: Sequence[Values], games: int) -> Scores:
        self.games += len(candidates) * games
        deals, *own = self.rng.normal(0, DEVIATION / 2**0.5, (1 + len(candidates), games))
        return {
            values: (0.55 - self.loss(values) + deals + noise).tolist()
            for values, noise in zip(candidates, own, strict=True)
        }

    def best_of_grid(self, steps: int, games: int) -> Values:
        axis = [str((at + 0.5) / steps) for at in range(steps)]
        points = list(product(axis, repeat=len(self.parameters)))
        scores = self.play(points, max(games // len(points), 1))
        return max(points, key=lambda point: fmean(scores[point]))


def grid_loss(dimensions: int, games: int, runs: int) -> float:
    bots = [Planted(dimensions, seed) for seed in range(runs)]
    sizes = [steps for steps in (3, 4, 5, 6, 8, 11, 16) if 8 * steps**dimensions <= games]
    return min(fmean(bot.loss(bot.best_of_grid(steps, games)) for bot in bots) for steps in sizes)


def main(runs: int = 30) -> None:
    print(f"Points of score lost against the optimum, as a mean of {runs} runs\n")
    budgets = [GAMES, 4 * GAMES, 16 * GAMES]
    grids = " | ".join(f"Grid, {games:,}" for games in budgets)
    print(f"| Parameters | tune, {GAMES:,} games | {grids} |\n" + "|--:" * 5 + "|")
    for dimensions in 1, 2, 3, 4:
        bots = [Planted(dimensions, seed) for seed in range(runs)]
        losses = [100 * bot.loss(search(bot.parameters, GAMES, 1, bot.play).best) for bot in bots]
        cells = [f"{fmean(losses):.2f} ± {1.96 * stdev(losses) / runs**0.5:.2f}"]
        cells += (f"{100 * grid_loss(dimensions, games, runs):.2f}" for games in budgets)
        print(f"| {dimensions} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
