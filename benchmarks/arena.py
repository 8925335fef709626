"""An arena under a crowd: many uploads at once, and then many remote bots.

Each crowd gets a new arena with the default games, clocks and sandbox, over TLS on loopback.
Every entrant is a process of its own on the same machine, so they compete with the arena for it.
`python -m benchmarks.arena SUBMITTERS REMOTES SECONDS` tries other sizes.
"""

import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

import psutil

from benchmarks.measure import UPCARD, print_machine, print_table
from upcard_referee.arena import entrant_commands
from upcard_referee.arena.folder import open_folder
from upcard_referee.arena.invitations import invite
from upcard_referee.bots.spec import parse_bot
from upcard_referee.net.arena_client import ArenaClient
from upcard_referee.net.connect import connect
from upcard_referee.store.reader import open_store
from upcard_referee.store.results import tallies

BOT = Path(__file__).parents[1] / "examples" / "thrifty.py"
Rows = list[tuple[str, object]]


class Arena:
    def __init__(self, folder: Path, process: subprocess.Popen[str], tokens: list[str]) -> None:
        assert process.stdout
        self.address = process.stdout.readline().split()[1]
        self.tokens = tokens
        self.stopped = Event()
        self._folder = folder
        self._process = psutil.Process(process.pid)
        (self._query_process,) = self._process.children()
        self._own_peak = self._bots_peak = 0

    def watch_memory(self) -> None:
        while not self.stopped.wait(1):
            with suppress(psutil.Error):
                own = self._process.memory_info().rss + self._query_process.memory_info().rss
                self._own_peak = max(self._own_peak, own)
                bots = [
                    each for each in self._process.children(True) if each != self._query_process
                ]
                self._bots_peak = max(self._bots_peak, sum(b.memory_info().rss for b in bots))

    def news(self, words: str) -> int:
        return (self._folder / "log").read_text().count(words)

    def everyone_has_played(self) -> bool:
        with open_store(self._folder / "arena" / "arena.db") as store:
            return len({bot for _, bot in tallies(store)}) == len(self.tokens)

    def play_for(self, seconds: float) -> Rows:
        """And then until every bot has a stored game, or ten times as long has passed."""
        began = time.perf_counter()
        time.sleep(seconds)
        while not self.everyone_has_played() and time.perf_counter() - began < 10 * seconds:
            time.sleep(5)
        played = time.perf_counter() - began
        began = time.perf_counter()
        rows = ArenaClient(self.address, self.tokens[0]).summary()["standings"]
        waited = time.perf_counter() - began
        with open_store(self._folder / "arena" / "arena.db") as store:
            games = list(store.games())
        longest = max((seat.longest_wait for game in games for seat in game.seats), default=0)
        return [
            ("further time of play", f"{played:.0f} s"),
            ("games stored", f"{len(games):,}"),
            ("bots with a stored game", sum(row["games"] > 0 for row in rows)),
            ("faults, timeouts among them", sum(len(game.faults) for game in games)),
            ("longest move clock, of 1 s", f"{longest:.2f} s"),
            ("time to get the standings", f"{waited:.1f} s"),
            ("peak memory of the arena and its site", f"{self._own_peak / 1e6:,.0f} MB"),
            ("peak memory of launched bots, summed", f"{self._bots_peak / 1e6:,.0f} MB"),
        ]


@contextmanager
def serving(entrants: int) -> Iterator[Arena]:
    with tempfile.TemporaryDirectory() as name, Path(name, "log").open("w") as log:
        folder = Path(name)
        invited = invite(folder / "arena", [f"entrant-{n}" for n in range(entrants)], None, print)
        tokens = {entrant.name: token for entrant, token in invited}
        with open_folder(folder / "arena") as opened:
            identity = opened.identity()
        # Given outright, as loopback would otherwise be served in plain text.
        (folder / "tls.pem").write_text(identity.certificate + identity.key)
        command = [*UPCARD, "serve", "arena", "--listen", "127.0.0.1:0", "--web", "127.0.0.1:0"]
        command += ["--tls-cert", "tls.pem", "--tls-key", "tls.pem"]
        with subprocess.Popen(
            command, cwd=folder, stdout=subprocess.PIPE, stderr=log, text=True
        ) as process:
            try:
                arena = Arena(folder, process, list(tokens.values()))
                Thread(target=arena.watch_memory, daemon=True).start()
                yield arena
                arena.stopped.set()
            finally:
                process.terminate()


def submitters(count: int, seconds: float) -> Rows:
    with serving(count) as arena, ThreadPoolExecutor(count) as threads:
        began = time.perf_counter()

        def submit(token: str) -> tuple[bool, float]:
            command = [*UPCARD, "submit", str(BOT), "--server", arena.address, "--token", token]
            done = subprocess.run(command, capture_output=True)
            return done.returncode == 0, time.perf_counter() - began

        accepted, waits = zip(*threads.map(submit, arena.tokens), strict=True)
        return [
            ("accepted", sum(accepted)),
            ("median wait for the result", f"{statistics.median(waits):.1f} s"),
            ("longest wait", f"{max(waits):.1f} s"),
            *arena.play_for(seconds),
        ]


def play_remotely(address: str, token: str) -> None:
    """What `upcard connect simple` does."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    bot, arena = parse_bot("simple"), ArenaClient(address, token)
    connect(bot, arena.contact, None, lambda: entrant_commands.announce(bot, arena))


def remotes(count: int, seconds: float) -> Rows:
    # Forked from one process that has done the imports, so that 200 fit in a laptop's memory.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([entrant_commands.__name__, connect.__module__])
    with serving(count) as arena:
        bots = [
            context.Process(target=play_remotely, args=(arena.address, t)) for t in arena.tokens
        ]
        began = time.perf_counter()
        try:
            for bot in bots:
                bot.start()
            while arena.news(" connected.") < count and all(bot.is_alive() for bot in bots):
                time.sleep(0.5)
            return [
                ("time until all are connected", f"{time.perf_counter() - began:.1f} s"),
                *arena.play_for(seconds),
                ("links dropped", arena.news(" disconnected")),
                ("still connected", sum(bot.is_alive() for bot in bots)),
            ]
        finally:
            for bot in bots:
                if bot.pid:
                    bot.kill()


def main(uploads: int = 50, connections: int = 200, seconds: int = 30) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    print_machine()
    if uploads:
        print_table([f"{uploads} entrants submit at once", ""], submitters(uploads, seconds))
    if connections:
        print_table([f"{connections} remote bots", ""], remotes(connections, seconds))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
