"""How often `expert` wins, and what it costs: `python -m benchmarks.expert [GAMES]`.

GAMES are played against `simple` under `eaai`, and a tenth as many in each other row. The bots
rotate through the seats on the same cards. The seeds here were never used to fit its weights.
"""

import statistics
import sys
import time
from collections.abc import Sequence
from dataclasses import replace

import upcard
from benchmarks.measure import print_table
from upcard import Choice, Rules, View
from upcard.bots import Expert
from upcard.rules.settings import PRESETS

ROWS = [
    *((preset, 2, opponent) for opponent in ("simple", "gin-only") for preset in PRESETS),
    *((preset, players, "simple") for players in (3, 4) for preset in ("basic", "eaai")),
]


def play_row(rules: Rules, opponent: str, games: int, name: str) -> list[str]:
    spent: list[float] = []

    class Timed(Expert):
        @classmethod
        def decide_batch(cls, turns: Sequence[tuple["Timed", View]]) -> Sequence[Choice]:
            began = time.process_time()
            choices = super().decide_batch(turns)
            spent.append(time.process_time() - began)
            return choices

    seats = range(rules.players)
    shares = []  # one for each deal, since the games on the same cards are not independent
    for deal in range(max(2, games // rules.players)):
        wins = 0
        for seat in seats:
            bots = [Timed if each == seat else opponent for each in seats]
            wins += upcard.play(*bots, rules=rules, seed=f"held out {name} {deal}").winner == seat
        shares.append(wins / rules.players)
    error = 1.96 * statistics.stdev(shares) / len(shares) ** 0.5
    return [
        f"{len(shares) * rules.players:,}",
        f"{statistics.fmean(shares):.1%} ± {100 * error:.1f}",
        f"{1 / rules.players:.0%}",
        f"{1e6 * statistics.fmean(spent):.0f} µs",
    ]


def main(games: int = 4000) -> None:
    table = []
    for row in ROWS:
        preset, players, opponent = row
        count = games if row == ("eaai", 2, "simple") else games // 10
        rules = replace(PRESETS[preset], players=players)
        name = f"{preset}, {players} players, {opponent}"
        table.append([*row, *play_row(rules, opponent, count, name)])
        print(*table[-1], file=sys.stderr)
    header = ["rules", "players", "against", "games", "won, 95%", "even share", "CPU a decision"]
    print_table(header, table)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
