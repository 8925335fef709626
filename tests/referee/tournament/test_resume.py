"""However a run is stopped, resuming it goes on with what was started."""

import json
import random
import resource
import shutil
import signal
import sys
import time

import psutil
import pytest

from tests.support.commands import upcard, upcard_json, wait_until
from tests.support.runs import BOTS, PATIENT, counted, started
from tests.support.sample_files import output_of
from tests.support.tournaments import stored_games, write_tournament
from upcard import Rules
from upcard_referee.errors import InputError
from upcard_referee.records.game import Entry
from upcard_referee.store.reader import open_store
from upcard_referee.store.writer import open_writer
from upcard_referee.tournament.resume import possible_sources

pytestmark = pytest.mark.slow

FIELD = {"a": "simple", "b": "random"}
GAMES = 60
RUN = ["run", f"a={BOTS / 'braked.py'}", "b=random", "--games", GAMES, "--seed", "again"]
RUN += ["--out", "t.db", "--set", "target=1", "--tables", 2, "--rank-by", "wins", *PATIENT]
SLOW_BOT = """
import os, time, upcard.bots
class Held(upcard.bots.Simple):
    def on_hand_start(self, start):
        if os.path.exists("crash"):
            os.unlink("crash")
            os._exit(1)
        while os.path.exists("hold"):
            open("held", "w").close()
            time.sleep(0.05)
    def draw(self, view):
        self.note("VERSION")
        return super().draw(view)
"""

PEEKING_BOT = """
import os, pathlib, time, upcard.bots
class Peeks(upcard.bots.Simple):
    def on_hand_start(self, start):
        if os.path.exists("hold"):
            pathlib.Path("draft").write_text(" ".join(map(str, start.hand)))
            os.rename("draft", "seen")
            time.sleep(60)
"""


@pytest.fixture(autouse=True)
def _brake(tmp_path):
    """Runs in the test's folder are slow enough to be stopped. A resume elsewhere is quick."""
    (tmp_path / "brake").touch()


def standings(path):
    return json.loads(output_of("standings", path, "--json"))


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    path = tmp_path_factory.mktemp("plain") / "t.db"
    write_tournament(path, FIELD, seed="again", games=GAMES, deals="fresh", rules=Rules(target=1))
    return stored_games(path), standings(path)["standings"]


@pytest.mark.long
def test_kills_at_seeded_moments_lose_nothing_and_repeat_nothing(unbroken, tmp_path):
    rng, path, command, before = random.Random(7), tmp_path / "t.db", RUN, []
    for stop in signal.SIGKILL, signal.SIGINT, signal.SIGTERM, signal.SIGKILL:
        with started(tmp_path, *command) as run:
            run.said("1 pairing")
            goal = counted(path) + rng.choice([2, 4])
            wait_until(lambda goal=goal: counted(path) >= goal)
            time.sleep(rng.random() / 10)
            run.process.send_signal(stop)
            run.wait(-9 if stop == signal.SIGKILL else 130)
        if stop != signal.SIGKILL:
            assert "upcard resume t.db" in run.stderr
            assert [each.name for each in tmp_path.glob("t.db*")] == ["t.db"]
        now = stored_games(path)
        assert now[: len(before)] == before and goal <= counted(path) < GAMES
        before, command = now, ["resume", "t.db"]
    unfinished = standings(path)
    assert (unfinished["complete"], unfinished["seeds"][0]["seed"]) == (False, None)
    assert path.stat().st_mode & 0o077 == 0
    result = upcard_json("resume", path, "--jobs", 2)
    assert (stored_games(path), result["standings"]) == unbroken
    assert json.loads(output_of("resume", path, "--json")) == result


def test_a_full_disk_stops_the_run_and_charges_nobody(unbroken, tmp_path):
    with started(tmp_path, *RUN) as run:
        wait_until(lambda: counted(tmp_path / "t.db"))
        # No file of the referee's may grow from here on.
        size = (tmp_path / "t.db-wal").stat().st_size
        resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE, (size, size))
        (tmp_path / "brake").unlink()
        run.wait(1)
    assert "Free some disk space" in run.stderr and "upcard resume t.db" in run.stderr
    result = upcard_json("resume", tmp_path / "t.db")
    assert (stored_games(tmp_path / "t.db"), result["standings"]) == unbroken


def test_the_death_of_a_worker_is_charged_to_no_bot(unbroken, tmp_path):
    with started(tmp_path, *RUN, "--jobs", 2) as run:
        wait_until(lambda: counted(tmp_path / "t.db"))
        children = psutil.Process(run.process.pid).children()
        next(each for each in children if "jobs:work" in str(each.cmdline())).kill()
        run.wait(1)
    assert "A referee worker stopped" in run.stderr
    stored = stored_games(tmp_path / "t.db")
    assert stored == unbroken[0][: len(stored)]


@pytest.mark.long
def test_changed_code_is_never_mixed_in_and_two_runs_cannot_share_a_file(tmp_path):
    bot, hold = tmp_path / "held.py", tmp_path / "hold"
    bot.write_text(SLOW_BOT.replace("VERSION", "old"))
    hold.touch()
    args = [
        "run",
        "held.py",
        "random",
        "--games",
        4,
        "--set=target=1",
        "--rank-by=wins",
        *PATIENT,
        "--out",
    ]
    with started(tmp_path, *args, "t.db") as run:
        wait_until((tmp_path / "held").exists)
        for second in ["resume", "t.db"], [*args, "t.db", "--force"]:
            assert "Another run is writing" in upcard(*second, cwd=tmp_path, expect=2).stderr
        for part in tmp_path.glob("t.db*"):
            shutil.copy(part, tmp_path / part.name.replace("t.db", "copy.db"))
        bot.write_text(SLOW_BOT.replace("VERSION", "new"))
        (tmp_path / "crash").touch()
        hold.unlink()
        run.wait()
    games = stored_games(tmp_path / "t.db")
    assert sum(len(game["faults"]) for game in games) == 1
    assert {note["text"] for game in games for note in game["notes"]} == {"old"}

    refused = upcard("resume", "copy.db", cwd=tmp_path, expect=2)
    assert "The code of held has changed" in refused.stderr
    bot.write_text(SLOW_BOT.replace("VERSION", "old"))
    assert upcard_json("resume", "copy.db", cwd=tmp_path)["complete"]


def test_the_bots_python_is_remembered_and_a_bot_that_no_longer_starts_is_not_charged(tmp_path):
    path, python, package = tmp_path / "t.db", tmp_path / "python", tmp_path / "lib" / "rare.py"
    python.write_text(f'#!/bin/sh\nPYTHONPATH="{package.parent}" exec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    package.parent.mkdir()
    package.touch()
    bot = tmp_path / "bots" / "needs.py"
    bot.parent.mkdir()
    bot.write_text("import rare, upcard.bots\nclass Needs(upcard.bots.Simple):\n    pass\n")
    flags = "--games=2", "--set=target=1", "--rank-by=wins", "--out=t.db", *PATIENT
    upcard("run", bot, "random", "--python=./python", *flags, cwd=tmp_path)
    result = upcard_json("resume", path, "--games=2")
    assert (result["games"], result["faults"]) == (4, [])
    assert len({seed["seed"] for seed in result["seeds"]} - {None}) == 2

    package.unlink()
    refused = upcard("resume", path, "--games=2", expect=2)
    assert "No module named 'rare'" in refused.stderr and "--forfeit needs" in refused.stderr
    assert (standings(path)["games"], standings(path)["faults"]) == (4, [])
    assert upcard_json("resume", path, "--forfeit=Needs")["faults"][0]["games"] == 2

    python.unlink()
    with pytest.raises(InputError, match="which is not there now"):
        output_of("resume", path, "--games=2")


@pytest.mark.parametrize(
    ("meta", "said"),
    [
        ({"arena": True}, "comes from an arena.* upcard serve"),
        ({"grading": {}}, "comes from a grading.*`upcard grade`"),
        ({"kind": "play"}, "comes from `upcard play`"),
    ],
)
def test_what_another_command_started_is_left_to_that_command(meta, said, tmp_path):
    path = write_tournament(tmp_path / "t.db", FIELD, stop_after=0)
    with open_writer(path) as writer:
        writer.set_meta(*meta.popitem())
    before = path.read_bytes()
    with pytest.raises(InputError, match=said):
        output_of("resume", path, "--games=2")
    assert path.read_bytes() == before


def test_a_game_that_was_open_at_a_kill_gets_other_cards_which_verify(tmp_path):
    (tmp_path / "peeks.py").write_text(PEEKING_BOT)
    (tmp_path / "hold").touch()
    flags = "--games=2", "--set=target=1", "--rank-by=wins", "--out=t.db", *PATIENT
    with started(tmp_path, "run", "peeks.py", "random", *flags) as run:
        wait_until((tmp_path / "seen").exists)
        run.process.kill()
        run.wait(-9)
    (tmp_path / "hold").unlink()
    upcard("resume", "t.db", cwd=tmp_path)
    games, seen = stored_games(tmp_path / "t.db"), (tmp_path / "seen").read_text().split()
    hands = [set(hand.split()) for game in games for hand in game["hands"][0]["hands"]]
    assert len(seen) == 10 and set(seen) not in hands
    assert all(game["redeal"] for game in games)
    assert "2 games got other cards" in output_of("verify", tmp_path / "t.db")


def test_a_run_that_was_stopped_after_its_last_game_gets_its_luck_stored(tmp_path):
    path = write_tournament(tmp_path / "t.db", FIELD, games=2, rank_by="skill")
    upcard("resume", path)
    with open_store(path) as store:
        assert [game.luck is None for game in store.games()] == [False, False]


def test_a_moved_folder_is_looked_for_whatever_kind_of_code_it_holds(tmp_path):
    (tmp_path / "bots" / "java").mkdir(parents=True)
    (tmp_path / "bots" / "java" / "Player.java").touch()
    bot = Entry(1, "java", "folder", "/old/place/bots/java")
    assert list(possible_sources(bot, tmp_path / "cup.db")) == [tmp_path / "bots" / "java"]
