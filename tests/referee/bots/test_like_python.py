"""Bots that work under `python bot.py` work in each way that Upcard runs them."""

import shutil
import subprocess
import sys
import sysconfig

import pytest

from tests.support.arenas import Arena
from tests.support.bot_files import write
from tests.support.commands import ROOT, require, upcard
from tests.support.runs import PATIENT, faults_of, require_sandbox, started
from tests.support.tournaments import stored_games

pytestmark = pytest.mark.slow

# It asserts what a script can notice about how it was started.
OBSERVANT = """
import argparse, atexit, getpass, importlib, inspect, json, os, pickle, pwd, subprocess, sys
from pathlib import Path
import __main__, helper, upcard

HERE = Path(__file__).parent
argparse.ArgumentParser().parse_args()
assert Path(sys.argv[0]).name == Path(__file__).name == "observant.py"
assert Path(sys.path[0]).samefile(HERE) and Path(helper.__file__).parent.samefile(HERE)
assert __main__.__file__ == __file__ and __spec__ is None and __builtins__.len
assert getpass.getuser() and pwd.getpwuid(os.getuid())
assert json.loads(Path("weights.json").read_text()) == helper.TABLE == [1]
assert importlib.import_module("style").NAME == "calm"
assert subprocess.check_output(["./engine"]) == b"ready\\n"
(HERE / "logs" / "started").write_text("yes")

class Model:
    pass

assert type(pickle.loads(b"c__main__\\nModel\\n)\\x81.")) is Model
assert type(pickle.loads(pickle.dumps(Model()))) is Model
assert "pass" in inspect.getsource(Model)

class Observant(upcard.bots.Simple):
    hope = 0.5

    def draw(self, view):
        self.note(f"hope {self.hope}")
        return super().draw(view)

print("loaded")
atexit.register(print, "exiting")
"""
BESIDE = {
    "helper.py": "import json, os\nTABLE = json.load(open(os.path.dirname(__file__) + '/t.json'))",
    "t.json": "[1]",
    "weights.json": "[1]",
    "style.py": "NAME = 'calm'",
    "engine": "#!/bin/sh\necho ready",
    "logs/": "",
}
SHORT = ["--games", 2, "--set", "target=1", "--seed", "s", *PATIENT]


@pytest.fixture
def home(tmp_path):
    home = write(tmp_path / "home", {"observant.py": OBSERVANT, **BESIDE})
    (home / "engine").chmod(0o755)
    return home


def as_a_folder(home):
    """Outside its own place, a bot has its data only if it is a folder."""
    folder = write(home.with_name("observant"), {"observant.py": OBSERVANT, **BESIDE})
    (folder / "engine").chmod(0o755)
    return write(folder, {"bot.toml": "script = 'observant.py'"})


def notes_of(games):
    return {note["text"] for game in games for note in game["notes"]}


def test_the_observant_bot_is_right_about_python(home):
    printed = subprocess.check_output([sys.executable, "observant.py"], cwd=home)
    assert printed == b"loaded\nexiting\n"


@pytest.mark.parametrize(
    "sandbox", [pytest.param("--no-sandbox", marks=pytest.mark.long), "--sandbox"]
)
def test_awkward_bots_play_in_a_run(home, sandbox):
    if sandbox == "--sandbox":
        require_sandbox()
    cases = shutil.copytree(ROOT / "tests/cases/loading", home / "cases")
    module = cases / f"compiled-helper/fast{sysconfig.get_config_var('EXT_SUFFIX')}"
    build = [require("gcc", "apt install gcc"), "-shared", f"-I{sysconfig.get_path('include')}"]
    subprocess.run([*build, "-fPIC", cases / "compiled-helper/fast.c", "-o", module], check=True)
    logger = "from upcard.bots import Simple\nopen('logs/a', 'w')"
    write(home, {"logger/bot.py": logger.encode("utf-16"), "logger/logs/": ""})
    bots = [f"observant={as_a_folder(home)}:hope=0.2", "logger", "cases/helper-imports-bot/split"]
    bots += ["cases/relative-import/team"]
    bots += [
        f"{n}=cases/{n}/mybot.py"
        for n in ("spawn-pool", "compiled-helper", "helper-subclass-plays")
    ]
    bots += ["--bot-output", "printed", "--deals", "fresh"]
    done = upcard("run", "simple", *bots, "--gauntlet", *SHORT, sandbox, "--out", "t.db", cwd=home)
    games = stored_games(home / "t.db")
    assert faults_of(games) == []
    assert notes_of(games) == {"hope 0.2", "rollout policy"}
    assert (
        "class Rollout plays, and not MyBot. To choose, name one, as in mybot.py:MyBot"
        in done.stderr
    )
    printed = (home / "printed/observant.log").read_text()
    assert set(printed.splitlines()) == {"loaded", "exiting"}


def test_debug_repeats_a_game_with_its_parameters_and_its_order_of_sets(home):
    shutil.copy(ROOT / "tests/cases/loading/debug-hash-order/mybot.py", home)
    options = ["--games", 2, "--set=target=40", "--seed", "s", "--no-sandbox", *PATIENT]
    upcard("run", "observant.py:hope=0.2", "mybot.py", *options, "--out", "t.db", cwd=home)
    said = upcard("debug", "t.db", 1, "mybot.py", cwd=home, env={"PYTHONHASHSEED": "1"}).stdout
    assert "mybot plays as in the game" in said
    said = upcard("debug", "t.db", 1, "observant.py", cwd=home).stdout
    assert "It plays with hope=0.2." in said and "plays as in the game" in said


@pytest.mark.long
def test_a_bot_plays_when_it_is_submitted_and_when_it_connects(home, tmp_path):
    require_sandbox()
    arena = Arena(tmp_path, "ann", "bo")
    with arena.serving("--games", 2, "--set", "target=1"):
        upcard("submit", f"{as_a_folder(home)}:hope=0.2", *arena.flags("ann"), cwd=home)
        with started(home, "connect", "observant.py:hope=0.3", *arena.flags("bo")) as remote:
            remote.said("Playing as bo")
            arena.wait_until_complete()
    games = stored_games(arena.file)
    assert faults_of(games) == []
    assert notes_of(games) == {"hope 0.2", "hope 0.3"}
