"""An arena under load, with the default sandbox, over TLS on loopback.

`python -m benchmarks.arena PART N` runs one part at another size:

speed    N entrants play two games a pairing, and then the arena stands idle
run      the same bots and games under `upcard run`, to compare with `speed`
crowd    N uploads at once in an empty arena, and N more while those play
remotes  N bots connect from afar, each a process on this machine
"""

import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil

from benchmarks.measure import UPCARD, print_machine, print_table, run_upcard
from upcard.v1.arena_pb2 import Accepted
from upcard_referee.arena import upload
from upcard_referee.arena.folder import open_folder
from upcard_referee.arena.invitations import invite
from upcard_referee.bots.spec import parse_bot
from upcard_referee.net.arena_client import ArenaClient
from upcard_referee.net.connect import connect
from upcard_referee.store.reader import open_store

BOT = Path(__file__).parents[1] / "examples" / "thrifty.py"
PLAY_SECONDS = 10
Rows = list[tuple[str, object]]


class Arena:
    def __init__(self, folder: Path, process: subprocess.Popen[str], tokens: list[str]) -> None:
        assert process.stdout
        self.address = process.stdout.readline().split()[1]
        self.tokens = tokens
        self._folder = folder
        self._process = psutil.Process(process.pid)

    def news(self, words: str) -> int:
        return (self._folder / "log").read_text().count(words)

    def count(self, table: str) -> int:
        with open_store(self._folder / "arena" / "arena.db") as store:
            return int(store.db.execute(f"SELECT count(*) FROM {table}").fetchone()[0])

    def submit_at_once(self, tokens: list[str]) -> list[float]:
        """Return how long each entrant waited to be accepted."""

        def submit(token: str) -> float:
            began, pieces = time.perf_counter(), upload.pieces({BOT.name: BOT})
            result = ArenaClient(self.address, token).submit(pieces, lambda _: None)
            assert isinstance(result, Accepted), result
            return time.perf_counter() - began

        with ThreadPoolExecutor(len(tokens)) as threads:
            return list(threads.map(submit, tokens))

    def processes(self) -> list[psutil.Process]:
        return [self._process, *self._process.children(recursive=True)]


@contextmanager
def serving(entrants: int, *flags: str) -> Iterator[Arena]:
    with tempfile.TemporaryDirectory() as name, Path(name, "log").open("w") as log:
        folder = Path(name)
        invited = invite(folder / "arena", [f"entrant-{n}" for n in range(entrants)], None, print)
        with open_folder(folder / "arena") as opened:
            identity = opened.identity()
        # Given outright, as loopback would otherwise be served in plain text.
        (folder / "tls.pem").write_text(identity.certificate + identity.key)
        command = [*UPCARD, "serve", "arena", "--listen", "127.0.0.1:0", "--web", "127.0.0.1:0"]
        command += ["--tls-cert", "tls.pem", "--tls-key", "tls.pem", *flags]
        with subprocess.Popen(
            command, cwd=folder, stdout=subprocess.PIPE, stderr=log, text=True
        ) as process:
            try:
                yield Arena(folder, process, [token for _, token in invited])
            finally:
                process.terminate()


def speed(count: int) -> Rows:
    games = count * (count - 1)
    with serving(count, "--games", "2") as arena:
        began = time.perf_counter()
        arena.submit_at_once(arena.tokens)
        accepted, early = time.perf_counter(), arena.count("games")
        # A run's time includes the luck of its games, so the arena's does too.
        while arena.count("games WHERE luck IS NOT NULL") < games:
            time.sleep(0.2)
        ended = time.perf_counter()
        return [
            ("games a second, from the first upload", f"{games / (ended - began):.0f}"),
            ("games a second, from the last upload", f"{(games - early) / (ended - accepted):.0f}"),
            ("faults", arena.count("faults")),
            *_idle(arena),
        ]


def _cpu_seconds(arena: Arena) -> dict[psutil.Process, float]:
    return {each: sum(each.cpu_times()[:2]) for each in arena.processes()}


def _idle(arena: Arena) -> Rows:
    time.sleep(PLAY_SECONDS)
    before = _cpu_seconds(arena)
    time.sleep(PLAY_SECONDS)
    after = _cpu_seconds(arena)  # A worker that measured luck may have exited in between.
    used = sum(seconds - before.get(each, 0) for each, seconds in after.items())
    bots = [each for each in after if "upcard.client" in each.cmdline()]
    return [
        ("bot processes when idle", len(bots)),
        ("share of a core when idle", f"{used / PLAY_SECONDS:.1%}"),
    ]


def run(count: int) -> Rows:
    with tempfile.TemporaryDirectory() as folder:
        bots = [shutil.copy(BOT, Path(folder, f"entrant_{n}.py")) for n in range(count)]
        measured, _ = run_upcard(*bots, "--games", 2, "--sandbox")
    return [("games a second", f"{measured.output['games'] / measured.wall:.0f}")]


def crowd(count: int) -> Rows:
    with serving(2 * count) as arena:
        first = arena.submit_at_once(arena.tokens[:count])
        time.sleep(PLAY_SECONDS)
        played = arena.count("games")
        second = arena.submit_at_once(arena.tokens[count:])
        faults = arena.count("faults")
    empty, busy = map(statistics.median, (first, second))
    return [
        ("median and longest wait, in an empty arena", f"{empty:.1f} s, {max(first):.1f} s"),
        (f"the same, with {count} bots in play", f"{busy:.1f} s, {max(second):.1f} s"),
        ("ratio of the medians", f"{busy / empty:.2f}"),
        ("games stored between the two crowds", played),
        ("faults", faults),
    ]


def play_remotely(address: str, token: str) -> None:
    """What `upcard connect simple` does."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    connect(parse_bot("simple"), ArenaClient(address, token), None)


def remotes(count: int) -> Rows:
    # Forked from one process that has done the imports, so that 200 fit in a laptop's memory.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([connect.__module__])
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
            connected = time.perf_counter() - began
            time.sleep(3 * PLAY_SECONDS)
            return [
                ("time until all are connected", f"{connected:.1f} s"),
                (f"games stored {3 * PLAY_SECONDS} s later", arena.count("games")),
                ("faults", arena.count("faults")),
                ("links dropped", arena.news(" disconnected")),
            ]
        finally:
            for bot in bots:
                if bot.pid:
                    bot.kill()


PARTS = {"speed": (speed, 100), "run": (run, 100), "crowd": (crowd, 50), "remotes": (remotes, 200)}


def main(part: str = "", size: str = "") -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    print_machine()
    for name in [part] if part else PARTS:
        measure, usual = PARTS[name]
        count = int(size or usual)
        print_table([f"{name}, with {count} entrants", ""], measure(count))


if __name__ == "__main__":
    main(*sys.argv[1:])
