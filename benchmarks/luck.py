"""How much the luck adjustment saves, and whether it is unbiased, on real games.

python -m benchmarks.luck savings [--pairs N] [--rules NAME ...]
python -m benchmarks.luck bias [--games N] [--target POINTS]

Games are played in this process from fixed seeds, so only the times depend on the machine.
"""

import argparse
import pickle
import time
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import tee
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks.luck_bots import Defensive, Greedy, Hopeful, Quitter, VeryHopeful
from examples.thrifty import Thrifty
from tools.training.luck.players import play
from upcard import Bot, FaultKind, Rules
from upcard.bots import Expert, GinOnly, Simple
from upcard.rules.settings import PRESETS
from upcard_referee.records.game import FaultRecord, GameRecord
from upcard_referee.records.recording import Series
from upcard_referee.schedule.pairing import Pairing
from upcard_referee.stats.luck import STYLE_GAMES, EarlierGame
from upcard_referee.stats.luck.game import lucks
from upcard_referee.stats.ratings import Z95
from upcard_referee.stats.skill import RESULTS, SkillSums

Bots = tuple[type[Bot], type[Bot]]
PAIRINGS: list[Bots] = [
    (Simple, GinOnly),
    (Expert, Simple),
    (Thrifty, Simple),
    (Hopeful, Simple),
    (VeryHopeful, Greedy),
    (Defensive, Greedy),
]


def games_of(bots: Bots, rules: Rules, count: int, *, paired: bool = True) -> Iterator[GameRecord]:
    """The first bot has id 0."""
    seed = f"benchmark {bots[0].__name__} {bots[1].__name__}".encode()
    pairing = Pairing(1, (0, 1), paired, count, 1, 1, 1, seed)
    for place in range(count):
        series = Series(contest := pairing.contest(place), [])
        game = play([bots[bot] for bot in contest.bots], rules, contest.deal(0))
        series.record(game, [FaultRecord(seat, FaultKind.ERROR, "") for seat in game.at_fault])
        yield series.games[0]


def kept_games(bots: Bots, preset: str, count: int, folder: Path | None) -> list[GameRecord]:
    path = folder and folder / f"{bots[0].__name__}-{bots[1].__name__}-{preset}-{count}.pickle"
    if path and path.exists():
        return pickle.loads(path.read_bytes())
    games = list(games_of(bots, PRESETS[preset], count))
    if path:
        path.write_bytes(pickle.dumps(games))
    return games


def with_earlier_games(
    games: Iterable[GameRecord],
) -> Iterator[tuple[GameRecord, list[EarlierGame]]]:
    """Give each of a pairing's games the earlier ones that a tournament file would."""
    last: deque[GameRecord] = deque(maxlen=STYLE_GAMES + 1)
    for game in games:
        earlier = [
            EarlierGame(each.id, each.packed_hands, each.seats[0].bot != game.seats[0].bot)
            for each in last
            if game.pair is None or each.pair != game.pair
        ]
        yield game, earlier[:STYLE_GAMES]
        last.appendleft(game)


def results_and_luck(games: Iterable[GameRecord], rules: Rules) -> np.ndarray:
    """Return two rows, both for the first bot, with a column for each game."""
    (listed, measured), columns = tee(games), []
    for game, luck in zip(listed, lucks(with_earlier_games(measured), rules), strict=True):
        seat = game.seats[0].bot
        columns.append((RESULTS[game.seats[seat].outcome], luck * (1 - 2 * seat)))
    return np.array(columns).T


def savings(presets: list[str], pairs: int, folder: Path | None) -> None:
    """Print how many times fewer games give the error of plain wins on fresh deals."""
    for preset in presets:
        print(f"\n{preset}, {pairs} pairs a row\n")
        print(
            "| Bots | Score | Paired | Luck, fresh | Both | Luck's ms a game |\n|---|" + "--:|" * 5
        )
        rows = []
        for bots in PAIRINGS:
            games = kept_games(bots, preset, 2 * pairs, folder)
            began = time.process_time()
            results, luck = results_and_luck(games, PRESETS[preset])
            cost = 1000 * (time.process_time() - began) / len(games)
            # One leg by itself is a game on a fresh deal, so the same games serve both columns.
            paired, both = (each.reshape(-1, 2).sum(axis=1) for each in (results, results - luck))
            variances = paired.var() / 2, (results - luck).var(), both.var() / 2
            rows.append([*(results.var() / each for each in variances), cost])
            cells = " | ".join(f"{figure:.1f}" for figure in rows[-1])
            names = ", ".join(bot.__name__ for bot in bots)
            print(f"| {names} | {results.mean():.0%} | {cells} |", flush=True)
        means = " | ".join(f"{geometric_mean(column):.2f}" for column in zip(*rows, strict=True))
        print(f"| Geometric mean | | {means} |")


def bias(games: int, target: int) -> None:
    """Print the mean luck, and how often the interval of 100 games holds the bot's real score.

    The real score is that of all the row's games.
    """
    rules = Rules(target=target)
    print(f"{games:,} games to {target} points, on fresh deals\n")
    print("| Bots | Games | Forfeits | Mean luck ± 95% | Intervals that hold |\n|---|" + "--:|" * 4)
    rows = []
    for bots in (Quitter, Simple), (Greedy, GinOnly):
        forfeits = 0

        def counted(bots: Bots = bots) -> Iterator[GameRecord]:
            nonlocal forfeits
            for game in games_of(bots, rules, games // 2, paired=False):
                forfeits += len(game.faults)
                yield game

        results, luck = results_and_luck(counted(), rules)
        holds = []
        for start in range(0, len(luck) - 99, 100):
            sums = SkillSums((0, 1))
            for result, own in zip(results[start:][:100], luck[start:][:100], strict=True):
                sums.add_deal(1, (result, 1 - result), own)
            score, error = sums.score(0)
            holds.append(abs(score - results.mean()) <= error)
        rows.append((", ".join(bot.__name__ for bot in bots), luck, forfeits, holds))
    _, lucks, forfeited, held = zip(*rows, strict=True)
    rows.append(("Both", np.concatenate(lucks), sum(forfeited), np.concatenate(held)))
    for names, luck, forfeits, holds in rows:
        mean = f"{luck.mean():+.4f} ± {Z95 * luck.std() / len(luck) ** 0.5:.4f}"
        print(f"| {names} | {len(luck):,} | {forfeits:,} | {mean} | {np.mean(holds):.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["savings", "bias"])
    parser.add_argument("--pairs", type=int, default=300)
    parser.add_argument("--rules", nargs="+", choices=list(PRESETS), default=list(PRESETS))
    parser.add_argument("--games", type=int, default=100_000)
    parser.add_argument("--target", type=int, default=100)
    parser.add_argument("--keep-games", type=Path, help="a folder in which to reuse the games")
    options = parser.parse_args()
    if options.what == "savings":
        savings(options.rules, options.pairs, options.keep_games)
    else:
        bias(options.games, options.target)


if __name__ == "__main__":
    main()
