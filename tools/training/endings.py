"""Count how hands between the house bots end, for `rollouts(..., value="win")`.

    python -m tools.training.endings

It takes about ten seconds on one core with the compiled core, and is seeded.
"""

from dataclasses import replace
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np

from upcard import Result, Rules
from upcard.bots import HOUSE_BOTS
from upcard.bots.policies import house_policy, play_to_end
from upcard.race import ENDINGS_FILE, KNOCK_LIMITS
from upcard.rules.deals import Deal, FastRandom
from upcard.rules.hand import Hand

HANDS = 4000
"""For each pair of bots and each knock limit."""
WAYS = [Result.KNOCK, Result.GIN, Result.UNDERCUT]
MOST_DEADWOOD = 100
OUTPUT = Path(__file__).parents[2] / "sdk" / "upcard" / ENDINGS_FILE.name


def main() -> None:
    names, deal, rng = list(HOUSE_BOTS), Deal(b"counting endings", 0, 0), FastRandom(0)
    shape = len(KNOCK_LIMITS), len(names), len(names), len(WAYS), MOST_DEADWOOD + 1
    counts = np.zeros(shape, np.uint16)
    for place, limit in enumerate(KNOCK_LIMITS):
        rules = replace(Rules.preset("eaai"), knock_limit=limit)
        for pair in combinations_with_replacement(range(len(names)), 2):
            policies = [house_policy(names[bot], rng) for bot in pair]
            for number in range(HANDS):
                hand = Hand(rules, number % 2, deal.deck(number))
                play_to_end(hand, policies, [0, 0])
                if (verdict := hand.verdict) and verdict.scorer is not None:
                    scorer, other = pair[verdict.scorer], pair[1 - verdict.scorer]
                    counts[
                        place, scorer, other, WAYS.index(verdict.result), verdict.difference
                    ] += 1
    np.savez_compressed(OUTPUT, counts=counts)


if __name__ == "__main__":
    main()
