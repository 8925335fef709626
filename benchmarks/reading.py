"""How long the viewer's pages, `standings`, `log` and `verify` take on large files.

A file is made quickly: 200 real games are played, and their records are stored again and again
under new ids and bots, ranked by skill and with a made-up luck. Readers do the same work on it as
on a real one, but `verify` would refuse it, so that is timed on real games of `simple`.
Each page is asked for once, from a server that has just printed its address.
"""

import random
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import psutil

from benchmarks.measure import UPCARD, measure, print_machine, print_table
from tests.support.tournaments import write_tournament
from upcard_referee.records.game import Entry, GameRecord
from upcard_referee.reports.verify import verify
from upcard_referee.schedule.formats import all_seatings
from upcard_referee.settings.conditions import Conditions
from upcard_referee.store.reader import open_store
from upcard_referee.store.writer import create_store, open_writer

GAMES = 100_000
FIELDS = 5, 100, 256
"""The numbers of bots: a few long pairings, and many short ones."""
VERIFIED_GAMES = 552
GAME = GAMES // 2 + 1
PAGES = {
    "standings, at once": "summary",
    "standings, for the next browser": "summary",
    "crosstable": "crosstable",
    "list of games": "games",
    "a late page of it": f"games?offset={GAME}",
    "a cell's games": "games?bot=bot-2&opponent=bot-4",
    "a bot's losses": "games?bot=bot-4&result=loss",
    "a bot's page": "bot?name=bot-2",
    "a replay": f"games/{GAME}",
}


def build(path: Path, bots: int, real: list[GameRecord]) -> None:
    entries = [Entry(id_, f"bot-{id_}", "house", "simple") for id_ in range(1, bots + 1)]
    seatings = all_seatings([entry.id for entry in entries], 2)
    games = max(2, GAMES // len(seatings) // 2 * 2)
    conditions = Conditions(games=games, rank_by="skill")
    create_store(path, conditions, entries, seatings, bytes(32))
    won_by = [[game for game in real if game.winner == seat] for seat in (0, 1)]
    rng = random.Random(1)
    with open_writer(path) as writer:
        for pairing in writer.pairings():
            games = []
            for contest in map(pairing.contest, range(pairing.contests)):
                first, second = contest.bots
                game = rng.choice(won_by[rng.random() < 0.5 + 0.4 * (first - second) / bots])
                seats = game.seats[0]._replace(bot=first), game.seats[1]._replace(bot=second)
                place = {"contest": contest.number, "pair": contest.pair, "leg": contest.leg}
                ids = {"id": contest.number, "pairing": pairing.id, "luck": rng.gauss(0, 0.3)}
                games.append(replace(game, **ids, **place, ended_at=contest.number, seats=seats))
            writer.add_games(games)


@contextmanager
def viewer(path: Path) -> Iterator[tuple[str, psutil.Process]]:
    command = [*UPCARD, "watch", str(path), "--web"]
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            site = server.stdout.readline().decode().strip()
            fetch(site)
            yield site, server
        finally:
            server.terminate()


def fetch(url: str) -> None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(urllib.request.Request(url, headers={"Accept-Encoding": "gzip"})) as answer:
        answer.read()


def time_everything(path: Path) -> dict[str, str]:
    times = {}
    with viewer(path) as (site, server):
        for name, route in PAGES.items():
            began, used = time.perf_counter(), sum(server.cpu_times()[:2])
            fetch(f"{site}api/{route}")
            times[name] = time.perf_counter() - began, sum(server.cpu_times()[:2]) - used
    for name, words in {
        "upcard standings": ["standings", path],
        "upcard log FILE GAME": ["log", path, GAME],
        "upcard report --no-luck": [
            "report",
            path,
            "--no-luck",
            "--out",
            path.with_suffix(".html"),
        ],
    }.items():
        measured = measure([*UPCARD, *words])
        times[name] = measured.wall, measured.cpu
    return {name: f"{wall:.2f} ({cpu:.2f})" for name, (wall, cpu) in times.items()}


def time_verify(folder: Path) -> None:
    """Verify as many games in one pairing, and in pairings of two games each."""
    rows = []
    for bots in 2, 24, 256:
        path, pairings = folder / f"verify-{bots}.db", bots * (bots - 1) // 2
        field = {f"bot-{number}": "simple" for number in range(bots)}
        write_tournament(path, field, games=max(2, VERIFIED_GAMES // pairings))
        began = time.process_time()
        games = verify(path).games
        rows.append(
            [str(bots), f"{games:,}", f"{1000 * (time.process_time() - began) / games:.2f}"]
        )
    print_table(["Bots", "Games", "verify, CPU ms a game"], rows)


def main() -> None:
    columns = {}
    with tempfile.TemporaryDirectory() as folder:
        played = Path(folder, "real.db")
        write_tournament(played, {"a": "simple", "b": "gin-only"}, games=200)
        with open_store(played) as store:
            real = list(store.games())
        for bots in FIELDS:
            path = Path(folder, f"{bots}.db")
            build(path, bots, real)
            with open_store(path) as store:
                games = sum(store.contests_done().values())
            columns[f"{bots} bots, {games:,} games"] = time_everything(path)
    print_machine()
    print(f"{len(real)} real games, repeated under new ids. Seconds of wall time (and of CPU).\n")
    names = next(iter(columns.values()))
    rows = [[name, *(times[name] for times in columns.values())] for name in names]
    print_table(["", *columns], rows)
    with tempfile.TemporaryDirectory() as folder:
        time_verify(Path(folder))


if __name__ == "__main__":
    main()
