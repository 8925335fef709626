"""Compare the value that sampled layouts predict for a knock with its real value.

    python -m benchmarks.hidden_hands [--knocks 1000]

`simple` plays each opponent, and every one of its knocks is valued from its view alone. The seeds
are not those that the model was trained on.
"""

import argparse
from collections.abc import Iterator
from itertools import count, islice, product
from random import Random
from statistics import fmean, stdev

import upcard
from upcard import Knock, State, View
from upcard.bots import HOUSE_BOTS, Simple, house_bot

LAYOUTS = 8


def knocks(rules: str, opponent: str) -> Iterator[tuple[View, Knock, int]]:
    """Yield each knock by `simple`, with its view and its real net points."""
    for number in count():
        state = State(rules, seed=f"held out {number}")
        bots = [Simple(), house_bot(opponent)()]
        bots[1].rng.seed(number)
        while not state.over:
            view = state.view()
            bot = bots[view.seat]
            choice = bot.draw(view) if view.drawn is None else bot.discard(view)
            state.apply(choice)
            if view.seat == 0 and isinstance(choice, Knock):
                own, other = state.hand_ends[-1].points
                yield view, choice, own - other


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--knocks", type=int, default=1000, help="for each row")
    wanted, rng = parser.parse_args().knocks, Random(1)
    print("| Rules | Opponent | Real | Default | Named | Uniform | The default's miss |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for rules, opponent in product(["basic", "eaai", "oklahoma"], HOUSE_BOTS):
        rows = [
            [real]
            + [
                upcard.rollouts(view, [knock], LAYOUTS, rng, opponent=guess)[0]
                for guess in (None, opponent, "uniform")
            ]
            for view, knock, real in islice(knocks(rules, opponent), wanted)
        ]
        means = " | ".join(f"{fmean(column):+.1f}" for column in zip(*rows, strict=True))
        misses = [default - real for real, default, _, _ in rows]
        error = 1.96 * stdev(misses) / len(misses) ** 0.5
        print(f"| `{rules}` | `{opponent}` | {means} | {fmean(misses):+.1f} ± {error:.1f} |")


if __name__ == "__main__":
    main()
