"""Kill the referee and cut links at seeded moments, and check that no game suffers.

UPCARD_SOAK sets the number of kills and cuts in all. Before a release, run 1,000.

After every kill, the file must open, hold every game that had been counted, show the games that it
showed before unchanged, and show no leg without the rest of its pair. At the end of a tournament,
each scheduled game must be there exactly once, and equal the game that the same bots play on the
same cards in this process. The seed fixes the choices, but the machine's timing still varies.
"""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
import traceback
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import replace
from multiprocessing.sharedctypes import RawValue
from pathlib import Path

import pytest

from tests.support.arenas import TRUSTING, Arena
from tests.support.commands import ROOT
from tests.support.proxy import Proxy
from tests.support.runs import started
from tests.support.tournaments import play_contest
from upcard.bots import house_bot
from upcard_referee.reports.verify import verify
from upcard_referee.settings.run_options import read_settings
from upcard_referee.store.reader import open_store
from upcard_referee.store.results import read_progress
from upcard_referee.tournament.coordinator import Observer
from upcard_referee.tournament.plan import make_plan
from upcard_referee.tournament.resume import play_unfinished
from upcard_referee.tournament.run import run_tournament

PATIENT = {"move_time": 60, "start_time": 120, "grace": 120}
FIELD = ["a=simple", "b=random", "c=gin-only"]
TOURNAMENTS = [
    (FIELD, {"games": 60}),
    (FIELD, {"games": 40, "format": "swiss", "rounds": 3}),
    (FIELD, {"games": 90, "set": ["target=1", "players=3"]}),
    ([*FIELD, "d=simple"], {"games": 40, "format": "knockout"}),
    (FIELD[:2], {"games": 60, "deals": "fresh", "set": ["target=1", "best_of=3"]}),
    (FIELD, {"games": 60, "jobs": 2}),
    None,  # This stands for resuming a file of format 1, which migrates it.
]
FORMAT_1 = ROOT / "tests" / "release" / "format-1" / "unfinished.db"
KILLS_A_TOURNAMENT = 8
CUTS_A_KILL = 6
PATIENCE = 180


class Audit:
    """Watches one file across all the kills."""

    def __init__(self, path):
        self.path = path
        self.seen = {}

    def progress(self):
        if not self.path.exists():
            return 0, 1
        with open_store(self.path) as store:
            return read_progress(store)[:2]

    def after_a_kill(self, counted):
        assert self.progress()[0] >= counted, f"{counted} games were counted, and some are lost"
        if not self.path.exists():
            return
        with open_store(self.path) as store:
            games, players = (
                {game.id: game for game in store.games()},
                store.conditions.rules.players,
            )
        assert all(games.get(id_) == game for id_, game in self.seen.items()), "a game changed"
        legs = Counter(pair for pair, _ in {(g.pair, g.leg) for g in games.values()} if pair)
        assert set(legs.values()) <= {players}, "a leg is shown before its pair is over"
        self.seen = games

    def at_the_end(self):
        """Return the number of games."""
        self.after_a_kill(0)
        assert verify(self.path).unplayed == 0, "games are left"
        with open_store(self.path) as store:
            rules, pairings = store.conditions.rules, store.pairings()
            classes = {
                id_: house_bot(bot.source if bot.kind == "house" else "simple")
                for id_, bot in store.bots().items()
            }
        # A contest that was dealt again after a kill has other cards, and says which.
        redeals = {game.contest: game.redeal for game in self.seen.values()}
        expected = []
        for pairing in pairings:
            for place in range(pairing.contests):
                dealt = replace(pairing, redeal=redeals[pairing.contest(place).number])
                expected += map(facts, play_contest(dealt.contest(place), classes, rules))
        assert list(map(facts, self.seen.values())) == expected, "games differ from unbroken play"
        return len(expected)


def facts(game):
    return game.id, game.packed_hands, game.faults, [seat[:10] for seat in game.seats]


class Referee(Observer):
    """A run or a resume in a forked process, which starts faster than a new interpreter."""

    def __init__(self, path, bots, options):
        self.counted = RawValue("q", 0)
        """What the terminal would show."""
        self.invitation = path.with_name("invitation")
        self.invitation.unlink(missing_ok=True)
        self.exit_code = None
        self.pid = os.fork()
        if not self.pid:
            try:
                settings = read_settings(
                    "run",
                    {
                        "deals": "paired",
                        "rank_by": "wins",
                        "sandbox": False,
                        **options,
                        "out": path,
                    },
                    bots,
                )
                if path.exists():
                    play_unfinished(path, settings.execution, self)
                else:
                    run_tournament(make_plan(settings), self)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)

    def progressed(self, progress):
        self.counted.value = progress.done

    def invite(self, bot, connect_line):
        self.invitation.with_suffix(".draft").write_text(connect_line)
        self.invitation.with_suffix(".draft").rename(self.invitation)

    def has_ended(self):
        if self.exit_code is None:
            pid, status = os.waitpid(self.pid, os.WNOHANG)
            self.exit_code = os.waitstatus_to_exitcode(status) if pid else None
        assert self.exit_code in (None, 0, -signal.SIGKILL), "the referee failed"
        return self.exit_code is not None

    def wait_for_a_game(self, after):
        wait(lambda: self.counted.value > after or self.has_ended())

    def kill(self):
        """Return whether it was still running."""
        if not self.has_ended():
            os.kill(self.pid, signal.SIGKILL)
            wait(self.has_ended)
        return self.exit_code != 0


def wait(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the tournament has stalled"
        time.sleep(0.005)


@contextmanager
def refereeing(*arguments):
    referee = Referee(*arguments)
    try:
        yield referee
    finally:
        referee.kill()


def soak_run(folder, rng, tally, goal, number):
    audit, case = Audit(folder / "t.db"), TOURNAMENTS[number % len(TOURNAMENTS)]
    bots, options = case or ([], {})
    options = {**PATIENT, "tables": 4, "set": ["target=1"], "seed": str(rng.random()), **options}
    goal = min(goal, tally["kills"] + KILLS_A_TOURNAMENT)
    if case is None:
        shutil.copy(FORMAT_1, audit.path)
    while True:
        before = audit.progress()[0]
        with refereeing(audit.path, bots, options) as referee:
            if tally["kills"] >= goal:
                wait(referee.has_ended)
            elif rng.random() < 0.6 and case:
                referee.wait_for_a_game(before)
                time.sleep(rng.random() * 0.15)
            else:
                # These kills land while the file is created, migrated or opened.
                time.sleep(rng.expovariate(20 if rng.random() < 0.8 else 1))
            if not referee.kill():
                return audit
        tally["kills"] += 1
        audit.after_a_kill(referee.counted.value)


def soak_remote(folder, rng, tally, goal, number):
    audit = Audit(folder / "t.db")
    options = {
        **PATIENT,
        "games": 20 + 15 * min(goal - tally.total(), 40),
        "tables": 4,
        "set": ["target=1"],
        "seed": str(rng.random()),
    }
    bots = ["random", "remote:far"]
    if number % 2 == 0:
        # The remote bot has a bye, then plays the final.
        bots = ["remote:far", "random", "gin-only"]
        options |= {"format": "knockout", "games": options["games"] // 2}
    while True:
        with refereeing(audit.path, bots, options) as referee:
            wait(lambda referee=referee: referee.invitation.exists() or referee.has_ended())
            if referee.has_ended():
                return audit
            *_, server, _, token = referee.invitation.read_text().split()
            with Proxy(server) as proxy, connected(folder, proxy, token):
                for cuts in range(CUTS_A_KILL + 1):
                    if tally.total() >= goal:
                        wait(referee.has_ended)
                    referee.wait_for_a_game(audit.progress()[0])
                    time.sleep(rng.random() * 0.05)
                    if referee.has_ended():
                        return audit
                    if cuts < CUTS_A_KILL and proxy.carried:
                        proxy.cut()
                        proxy.carried = 0
                        tally["cuts"] += 1
                if not referee.kill():
                    return audit
        tally["kills"] += 1
        audit.after_a_kill(referee.counted.value)


def soak_arena(folder, rng, tally, goal, number):
    arena, games = Arena(folder, "ann", "ben", "far"), 20 + 10 * min(goal - tally.total(), 40)
    audit, flags = Audit(arena.file), (TRUSTING, f"--games={games}", "--set=target=1", "--tables=4")

    def is_over():
        return audit.progress()[0] == 3 * games

    def wait_for_a_game():
        before = audit.progress()[0]
        wait(lambda: audit.progress()[0] > before or is_over())
        time.sleep(rng.random() * 0.05)

    while True:
        with arena.serving(*flags, "--grace=120") as server, Proxy(arena.address) as proxy:
            if not audit.progress()[1]:
                arena.accept("ann")
                arena.accept("ben")
            with connected(folder, proxy, arena.tokens["far"]):
                # Until it plays, `connect` exits with an error if its link is cut.
                wait(lambda: "Playing as" in (folder / "far" / "stderr").read_text())
                for _ in range(rng.randrange(CUTS_A_KILL)):
                    wait(lambda: proxy.carried)
                    wait_for_a_game()
                    if tally.total() < goal and not is_over():
                        proxy.cut()
                        proxy.carried = 0
                        tally["cuts"] += 1
                wait_for_a_game()
                if tally.total() >= goal or is_over():
                    wait(is_over)
                    return audit
                counted = audit.progress()[0]
                server.process.kill()
                server.process.wait()
        tally["kills"] += 1
        audit.after_a_kill(counted)


@contextmanager
def connected(folder, proxy, token):
    flags = "--server", proxy.address, "--token", token
    with started(folder / "far", "connect", "simple", *flags) as bot:
        try:
            yield
        finally:
            with suppress(OSError):
                bot.process.kill()


@pytest.mark.long
@pytest.mark.timeout(0)  # Each wait has a limit of its own.
@pytest.mark.parametrize(
    ("soak", "share"),
    [(soak_run, 0.5), (soak_remote, 0.3), (soak_arena, 0.2)],
    ids=["run", "remote", "arena"],
)
def test_no_game_is_lost_doubled_or_changed(soak, share, tmp_path):
    """It runs in a new Python, because it forks referees, and this one may have used gRPC."""
    goal = round(int(os.environ.get("UPCARD_SOAK", 20)) * share)
    command = [sys.executable, "-m", "tests.referee.test_soak", soak.__name__, str(goal), tmp_path]
    subprocess.run(command, cwd=ROOT, check=True)


def main(name, goal, parent):
    tally, games, number = Counter(), 0, 0
    while tally.total() < int(goal):
        folder = Path(parent, str(number))
        folder.mkdir()
        rng = random.Random(f"{name} {number}")
        games += globals()[name](folder, rng, tally, int(goal), number).at_the_end()
        shutil.rmtree(folder, ignore_errors=True)
        number += 1
    print(f"{name}: {dict(tally)} in {number} tournaments, and {games:,} games checked")


if __name__ == "__main__":
    main(*sys.argv[1:])
