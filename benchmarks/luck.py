"""How much the luck adjustment saves, and whether it is unbiased, on real games.

python -m benchmarks.luck savings [--games N] [--rules NAME ...]
python -m benchmarks.luck changing [--games N]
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

from benchmarks.luck_bots import (
    Calculating,
    Defensive,
    Greedy,
    Hopeful,
    Impatient,
    Quitter,
    VeryHopeful,
    Wary,
)
from examples.thrifty import Thrifty
from examples.tracker import Tracker
from tools.training.luck.players import play
from upcard import Bot, FaultKind, Rules
from upcard.bots import Expert, GinOnly, Random, Simple
from upcard.rules.settings import PRESETS
from upcard_referee.records.game import FaultRecord, GameRecord
from upcard_referee.records.recording import Series
from upcard_referee.schedule.pairing import Pairing
from upcard_referee.stats.luck import STYLE_GAMES, EarlierGame
from upcard_referee.stats.luck.game import lucks
from upcard_referee.stats.ratings import Z95
from upcard_referee.stats.skill import RESULTS, SkillSums

Bots = tuple[type[Bot], type[Bot]]
GROUPS: dict[str, list[Bots]] = {
    "Simple and mixed bots": [
        (Simple, GinOnly),
        (Expert, Simple),
        (Thrifty, Simple),
        (Hopeful, Simple),
        (VeryHopeful, Greedy),
        (Defensive, Greedy),
    ],
    "Strong bots": [(Impatient, Expert), (Wary, Impatient), (Calculating, Wary), (Tracker, Wary)],
}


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
    games = list(games_of(bots, PRESETS[preset], count, paired=False))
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


def savings(presets: list[str], count: int, folder: Path | None) -> None:
    """Print how many times fewer games give the error of the baseline, which is plain wins."""
    for preset in presets:
        print(f"\n{preset}, {count} games a row on fresh deals\n")
        print("| Bots | Score | Variance by wins | By skill | Saving | Luck's ms a game |")
        print("|---|" + "--:|" * 5)
        for group, pairings in GROUPS.items():
            rows = []
            for bots in pairings:
                games = kept_games(bots, preset, count, folder)
                began = time.process_time()
                results, luck = results_and_luck(games, PRESETS[preset])
                cost = 1000 * (time.process_time() - began) / len(games)
                before, after = results.var(), (results - luck).var()
                rows.append((before / after, cost))
                names = ", ".join(bot.__name__ for bot in bots)
                cells = f"{results.mean():.0%} | {before:.3f} | {after:.3f} | {before / after:.1f}"
                print(f"| {names} | {cells} | {cost:.1f} |", flush=True)
            saving, cost = map(geometric_mean, zip(*rows, strict=True))
            print(f"| **{group}** | | | | **{saving:.2f}** | {cost:.1f} |")


def changing(count: int) -> None:
    """Print the saving for a bot that plays its first games at random, and for a steady one."""
    rules, bad_games = Rules(), 24
    steady = list(games_of((Thrifty, Simple), rules, count, paired=False))
    changed = [*games_of((Random, Simple), rules, bad_games, paired=False), *steady[bad_games:]]
    print(f"| The first {bad_games} games | Saving in the next {count - bad_games} |\n|---|--:|")
    for name, games in ("Like the rest", steady), ("At random", changed):
        results, luck = results_and_luck(games, rules)[:, bad_games:]
        print(f"| {name} | {results.var() / (results - luck).var():.1f} |")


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
            own = (results - luck)[start : start + 100]
            sums = SkillSums((0, 1), 100, 100, (own.sum(), 0), (own @ own, 0), (0, 0))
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
    parser.add_argument("what", choices=["savings", "changing", "bias"])
    parser.add_argument("--rules", nargs="+", choices=list(PRESETS), default=list(PRESETS))
    parser.add_argument("--games", type=int, help="400 a row by default, or 20,000 for bias")
    parser.add_argument("--target", type=int, default=100)
    parser.add_argument("--keep-games", type=Path, help="a folder in which to reuse the games")
    options = parser.parse_args()
    if options.what == "savings":
        savings(options.rules, options.games or 400, options.keep_games)
    elif options.what == "changing":
        changing(options.games or 400)
    else:
        bias(options.games or 20_000, options.target)


if __name__ == "__main__":
    main()
