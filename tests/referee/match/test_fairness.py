"""Bots that cheat, and honest bots that are hard to time, as real processes."""

import sys

import pytest

from tests.support.commands import ROOT, upcard
from tests.support.runs import faults_of, require_sandbox
from tests.support.tournaments import stored_games

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="Linux only")]

CASES = ROOT / "tests" / "cases" / "fairness"
ONE_HAND = ["--set", "target=1", "--seed", "s", "--start-time", 120]
THINKS = """import time, upcard
class Honest(upcard.bots.Simple):
    left = 2
    def on_game_start(self, start):
        self.budget = 0.7 * start.move_time
    def discard(self, view):
        self.left -= 1
        until = time.thread_time() + self.budget * (self.left >= 0)
        while time.thread_time() < until:
            pass
        return super().discard(view)
"""


def play(folder, *args):
    upcard("run", *args, "--out", "t.db", cwd=folder)
    return stored_games(folder / "t.db")


def faults_by_bot(games):
    return [(game["bots"][f["seat"]], f["kind"]) for game in games for f in game["faults"]]


@pytest.mark.parametrize(
    "options", [["--games", 8, "--jobs", 2], ["--set", "players=3", "--games", 3]]
)
@pytest.mark.long
def test_a_sandboxed_bot_learns_nothing_from_its_other_legs(options, tmp_path):
    require_sandbox()
    others = ["a=simple", "b=simple"][: 1 + ("players=3" in options)]
    games = play(
        tmp_path, CASES / "peek.py", *others, "--sandbox", "--deals=paired", *ONE_HAND, *options
    )
    assert not faults_of(games)
    assert [note for game in games for note in game["notes"]] == []


@pytest.mark.long
def test_load_between_turns_costs_the_bot_that_makes_it_and_no_other(tmp_path):
    require_sandbox()
    (tmp_path / "honest.py").write_text(THINKS)
    options = ["--sandbox", "--move-time", 0.4, "--games", 2, *ONE_HAND]
    # The honest bot thinks only in its first two turns, so the load need not last long.
    hog = (CASES / "hog.py").read_text().replace("SECONDS<12", "SECONDS<4")
    (tmp_path / "hog.py").write_text(hog)
    games = play(tmp_path, "honest.py", "hog.py", *options)
    assert set(faults_by_bot(games)) <= {("hog", "timeout")}


def test_a_sandboxed_bot_gets_no_free_cpu_time_between_its_turns(tmp_path):
    require_sandbox()
    (tmp_path / "ponders.py").write_text(
        "import threading, time, upcard\n"
        "def spin():\n"
        "    while True: pass\n"
        "class Ponders(upcard.bots.Simple):\n"
        "    def on_game_start(self, start):\n"
        "        self.began = time.process_time()\n"
        "        threading.Thread(target=spin, daemon=True).start()\n"
        "    def discard(self, view):\n"
        "        self.note(time.process_time() - self.began)\n"
        "        return super().discard(view)\n"
    )
    (tmp_path / "sleeps.py").write_text(
        "import time, upcard\n"
        "class Sleeps(upcard.bots.Simple):\n"
        "    naps = [2]\n"
        "    def discard(self, view):\n"
        "        time.sleep(self.naps.pop() if self.naps else 0)\n"
        "        return super().discard(view)\n"
    )
    options = ["--sandbox", "--move-time", 5, "--games", 2, "--tables", 1, *ONE_HAND]
    for game in play(tmp_path, "ponders.py", "sleeps.py", *options):
        assert float(game["notes"][1]["text"]) < 1


@pytest.mark.long
def test_slow_calls_that_hold_the_gil_are_no_timeout(tmp_path):
    code = (CASES / "gil.py").read_text().replace("% 300 >= 297", "in (300, 301, 302)")
    (tmp_path / "gil.py").write_text(code)
    options = ["--games", 40, "--deals", "fresh", "--set", "target=30", "--start-time", 120]
    games = play(tmp_path, "gil.py", "simple", *options, "--seed", "s")
    assert not faults_of(games)


def test_napping_threads_buy_no_time(tmp_path):
    options = ["--games", 2, "--deals", "fresh", "--strikes", 1, *ONE_HAND]
    games = play(tmp_path, CASES / "sleeper.py", "simple", *options)
    assert ("sleeper", "timeout") in faults_by_bot(games)


def test_a_forked_bot_holds_no_other_bots_token_or_state(tmp_path):
    (tmp_path / "tells.py").write_text(
        "import os, random, sys, upcard\n"
        "known = hasattr(upcard, 'left_by_another'), os.environ['UPCARD_TOKEN'], random.random()\n"
        "upcard.left_by_another = True\n"
        "class Tells(upcard.bots.Simple):\n"
        "    def on_game_start(self, start):\n"
        "        files = sorted(os.readlink(f'/proc/self/fd/{n}')[:5] for n in range(3))\n"
        "        parent = open(f'/proc/{os.getppid()}/environ').read()\n"
        "        self.note(f'{known} {files} {known[1] in parent}')\n"
    )
    games = play(tmp_path, "a=tells.py", "b=tells.py", "--games", 2, "--deals=paired", *ONE_HAND)
    notes = {note["text"] for game in games for note in game["notes"]}
    assert len(notes) == len({note.split()[1] for note in notes}) == 4
    assert len({note.split()[2] for note in notes}) == 4
    assert all(note.startswith("(False,") for note in notes)
    assert all(note.endswith("['/dev/', 'pipe:', 'pipe:'] False") for note in notes)
