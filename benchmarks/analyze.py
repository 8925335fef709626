"""Whether `upcard analyze` names a planted flaw, and whether its costs add up to the real loss.

python -m benchmarks.analyze [GAMES]

Each bot plays `simple`. The real loss is the luck-adjusted score of `expert` less the bot's.
"""

import sys
import time

from benchmarks.luck import games_of, results_and_luck
from benchmarks.luck_bots import KnocksAtOnce, NeverKnocks, NeverTakes, ThrowsLowest
from upcard import Rules
from upcard.bots import Expert, Simple
from upcard_referee.reports.analysis.costs import KINDS
from upcard_referee.reports.analysis.summary import findings


def main(count: int = 200) -> None:
    rules, best = Rules(), None
    print("| Bot | Draws | Discards | Knocks | All three | Real loss | ms a game |")
    print("|---|" + "--:|" * 6)
    for bot in Expert, NeverTakes, ThrowsLowest, NeverKnocks, KnocksAtOnce, Simple:
        games = list(games_of((bot, Simple), rules, count))
        results, luck = results_and_luck(games, rules)
        score = (results - luck).mean()
        if best is None:
            best = score
            continue
        began = time.process_time()
        leaks = findings(games, 0, rules, Expert, {1: "simple"}, lambda done, total: None)["leaks"]
        costs = {leak["decision"]: leak["cost"] for leak in leaks}
        figures = *(costs[kind] for kind in KINDS), sum(costs.values()), best - score
        cells = " | ".join(f"{figure:z.0%}" for figure in figures)
        cost = 1000 * (time.process_time() - began) / count
        print(f"| {bot.__name__} | {cells} | {cost:.0f} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
