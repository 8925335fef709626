"""Each command works on Windows, and plays the games that it plays on Linux."""

import json
import re
import shutil
import subprocess
import zipfile

import pytest

from tests.support.arenas import TRUSTING, Arena
from tests.support.commands import ROOT, require, wait_until
from tests.support.runs import BOTS, PATIENT, games_stored, started
from tests.support.tournaments import stored_games
from tests.windows.machine import WINE, windows_path

pytestmark = pytest.mark.long
needs_wine = pytest.mark.skipif(not WINE, reason="needs Linux beside Windows")

FORMAT_1 = ROOT / "tests" / "release" / "format-1"
"""These files were played on Linux."""
HOUSE = "random", "simple", "gin-only", "expert", "--games=2", "--seed=format 1", "--deals=paired"

THINKER = """
import time, upcard

class Thinker(upcard.bots.Simple):
    thought = False

    def discard(self, view):
        if not Thinker.thought:
            Thinker.thought = True
            time.sleep(8)
        return super().discard(view)
"""
DAWDLER = """
import os, time, upcard

class Dawdler(upcard.bots.Simple):
    games = 0

    def on_game_start(self, start):
        Dawdler.games += 1
        while Dawdler.games > 2 and os.path.exists("hold"):
            time.sleep(0.05)
"""
STUDY = """
import _thread, os, threading, time, upcard
from upcard_referee import run_duel, run_tournament

class Mine(upcard.bots.Simple):
    def on_game_start(self, start):
        open("began", "w").close()

def interrupt():
    while not os.path.exists("began"):
        time.sleep(0.05)
    _thread.interrupt_main()

quick = {"set": {"target": 1}, "start_time": 120, "move_time": 60}
print(run_duel("simple", "random", games=2, **quick).summary["games"])
threading.Thread(target=interrupt).start()
try:
    run_tournament([Mine, "simple"], games=100_000, **quick)
except KeyboardInterrupt as stop:
    print(stop.__notes__[0].split()[0])
"""
LINES = 'protocol = "lines"\ncommand = "python play.py"'
FIRST_LEGAL_MOVE = """
import json, sys, time
{before}
for line in sys.stdin:
    if legal := json.loads(line).get("legal"):
        print(legal[0], flush=True)
"""


def write_bot(folder, manifest, **files):
    folder.mkdir()
    (folder / "bot.toml").write_text(manifest)
    for name, text in files.items():
        (folder / name.replace("_", ".")).write_text(text)


def test_run_plays_linuxs_games_and_prints_its_signs_to_a_pipe(windows):
    printed = windows.upcard("run", *HOUSE, "--out", "cup.db", *PATIENT).stdout
    assert "≈" in printed
    assert "\\u" not in printed
    assert stored_games(windows.folder / "cup.db") == stored_games(FORMAT_1 / "house.db")
    assert [path.name for path in windows.folder.iterdir()] == ["cup.db"]
    assert "Hand 1" in windows.upcard("log", "cup.db", 1).stdout
    windows.upcard("verify", "cup.db")


def test_resume_finishes_a_file_from_linux(windows):
    shutil.copy(FORMAT_1 / "unfinished.db", windows.folder)
    assert windows.upcard_json("resume", "unfinished.db")["complete"]
    games = stored_games(windows.folder / "unfinished.db")
    expected = json.loads((FORMAT_1 / "expected.json").read_text())["unfinished.db"]
    assert [[g["id"], g["bots"], g["totals"], len(g["hands"])] for g in games] == expected


def test_a_new_bot_passes_check(windows):
    windows.upcard("new", "mybot")
    result = windows.upcard_json("check", "mybot", "--rules", "basic", *PATIENT)
    assert result["passed"]
    assert {each["name"]: each["status"] for each in result["checks"]}["goodbye"] == "ok"


def test_a_student_tries_a_bot_under_the_assignments_conditions(windows):
    windows.upcard("new", "mybot")
    shutil.copy(ROOT / "examples" / "assignment.toml", windows.folder / "hw.toml")
    quick = "--games=2", "--set=target=1", *PATIENT
    assert (
        " of 100" in windows.upcard("grade", "mybot", "--mine", "--config=hw.toml", *quick).stdout
    )


def test_a_duel_reaches_its_verdict(windows):
    quick = "--set=target=20", "--elo=200", "--games=40", "--seed=1", *PATIENT
    said = windows.upcard("duel", "simple", "random", *quick).stdout
    assert "simple is better" in said


def test_a_folder_completed_by_powershell_plays_and_is_analyzed(windows):
    windows.upcard("new", "my bot")
    line = r'-m upcard_referee run ".\my bot\" simple --games 2 --set target=1 --out R&D.db'
    line = " ".join([line, *map(str, PATIENT)])
    code = f"import subprocess, sys; subprocess.run(f'\"{{sys.executable}}\" ' + {line!r})"
    (windows.folder / "shell.py").write_text(code)
    assert 'upcard watch "R&D.db"' in windows.run_python("shell.py").stdout
    assert windows.upcard_json("analyze", "R&D.db")["bot"] == "my bot"
    windows.upcard("report", "R&D.db")
    assert (windows.folder / "R&D.html").exists()


def test_grade_reads_a_moodle_download(windows):
    with zipfile.ZipFile(windows.folder / "all.zip", "w") as download:
        bot = (ROOT / "examples" / "thrifty.py").read_text()
        download.writestr("José Núñez_71_assignsubmission_file/bot.py", bot)
    grade = "grade", "all.zip", "--against", "simple", "--out", "grades", "--unsafe-no-sandbox"
    [student] = windows.upcard_json(*grade, "--games", 2, "--set", "target=1", *PATIENT)["students"]
    assert (student["name"], student["results"]["simple"]["games"]) == ("José Núñez", 2)
    assert (windows.folder / "grades" / student["feedback"]).exists()


def test_a_script_plays_a_duel_and_interrupts_a_tournament(windows):
    (windows.folder / "study.py").write_text(STUDY)
    done = windows.run_python("study.py")
    assert done.stdout.split() == ["2", "Stopped."]
    assert "Traceback" not in done.stderr


def test_a_bot_that_waits_long_for_its_opponent_stays_connected(windows):
    (windows.folder / "thinker.py").write_text(THINKER)
    result = windows.upcard_json("run", "thinker.py", "simple", "--games", 2, *PATIENT)
    assert result["faults"] == []


def test_crashes_and_timeouts_cost_only_the_bot_at_fault(windows):
    bots = windows_path(BOTS / "exits.py"), "simple"
    result = windows.upcard_json(
        "run", *bots, "--games=16", "--seed=21", "--deals=paired", *PATIENT
    )
    assert [(each["kind"], each["games"]) for each in result["faults"]] == [("crash", 3)]
    bots = windows_path(BOTS / "always_hangs.py"), "simple"
    result = windows.upcard_json("run", *bots, "--games", 2, "--move-time", 3, "--start-time", 120)
    assert [(each["bot"], each["kind"]) for each in result["faults"]] == [
        ("always_hangs", "timeout")
    ]


def test_a_command_is_found_in_the_bots_folder_and_python_is_the_one_given(windows):
    windows.run_python("-m", "venv", "--without-pip", "env")
    site = windows.run_python("-c", "import upcard; print(upcard.__path__[0] + '/..')").stdout
    grpc = windows.run_python("-c", "import grpc; print(grpc.__path__[0] + '/..')").stdout
    packages = windows.folder / "env" / "Lib" / "site-packages"
    (packages / "outer.pth").write_text(site + grpc)
    (packages / "only_here.py").write_text("")
    play = FIRST_LEGAL_MOVE.format(before="import only_here")
    write_bot(windows.folder / "a", LINES, play_py=play)
    play = "import only_here, upcard; upcard.connect(upcard.bots.Simple)"
    write_bot(windows.folder / "b", 'command = "./go"', go_bat="@python play.py", play_py=play)
    run = "run", "a", "b", "--games", 2, "--set", "target=1", "--python", "env", *PATIENT
    assert windows.upcard_json(*run)["faults"] == []


def test_a_lines_bots_loading_is_not_on_its_move_clock(windows):
    play = FIRST_LEGAL_MOVE.format(before="time.sleep(8)")
    write_bot(windows.folder / "slow", LINES, play_py=play)
    run = "run", "slow", "simple", "--games", 2, "--move-time", 4, "--start-time", 120
    assert windows.upcard_json(*run)["faults"] == []


@needs_wine
def test_a_file_on_a_network_share_is_written_and_read(windows, tmp_path):
    share = WINE / "wine" / "dosdevices" / "unc" / "campus" / tmp_path.name
    share.parent.mkdir(parents=True, exist_ok=True)
    share.unlink(missing_ok=True)
    share.symlink_to(windows.folder)
    path = rf"\\campus\{share.name}\cup #1.db"
    windows.upcard("run", "simple", "random", "--games", 2, "--out", path, *PATIENT)
    assert windows.upcard_json("resume", path, "--games", 2)["games"] == 4
    assert "Hand 1" in windows.upcard("log", path, 1).stdout


@needs_wine
def test_ctrl_c_stops_a_run_which_then_resumes(windows):
    (windows.folder / "dawdler.py").write_text(DAWDLER)
    (windows.folder / "hold").touch()
    words = "dawdler.py", "simple", "--games", 10, "--tables", 1, "--out", "t.db", *PATIENT
    with windows.started("run", *words) as run:
        run.wait_for("/10 games")
        run.press_ctrl_c()
        run.wait(130)
    (windows.folder / "hold").unlink()
    assert "upcard resume t.db" in run.output
    assert windows.upcard_json("resume", "t.db")["faults"] == []
    assert games_stored(windows.folder / "t.db") == 10


@needs_wine
def test_connect_plays_at_a_linux_referee_over_tls(windows, tmp_path):
    # With a certificate, the referee speaks TLS on loopback too, and its tokens carry a pin.
    make = "req -x509 -newkey rsa:2048 -nodes -subj /CN=arena.example -keyout key.pem -out cert.pem"
    openssl = require("openssl", "install OpenSSL")
    subprocess.run([openssl, *make.split()], cwd=tmp_path, check=True, capture_output=True)
    words = "run", "simple", "remote:ann", "--games", 4, "--listen", "127.0.0.1:0", *PATIENT
    tls = "--tls-cert", "cert.pem", "--tls-key", "key.pem"
    with started(tmp_path, *words, *tls, "--json") as run:
        server, token = run.invitation()
        windows.upcard("connect", "simple", "--server", server, "--token", token)
        run.wait()
    result = json.loads(run.stdout)
    assert (result["games"], result["faults"]) == (4, [])


@needs_wine
@pytest.mark.parametrize("bot", ["simple", "lines"])
def test_ctrl_c_ends_an_idle_connect(windows, tmp_path, bot):
    write_bot(windows.folder / "lines", LINES, play_py=FIRST_LEGAL_MOVE.format(before=""))
    arena = Arena(tmp_path, "ann")
    with arena.serving(TRUSTING), windows.started("connect", bot, *arena.flags("ann")) as run:
        run.wait_for("Playing as ann")
        run.press_ctrl_c()
        run.wait(0)
    assert "Finishing the open games" in run.output


@needs_wine
def test_a_submitted_script_is_executable_at_a_linux_arena(windows, tmp_path):
    script = "#!/usr/bin/env python3" + FIRST_LEGAL_MOVE.format(before="")
    write_bot(windows.folder / "mybot", 'protocol = "lines"\ncommand = "./play"', play=script)
    arena = Arena(tmp_path, "ann")
    with arena.serving(TRUSTING):
        said = windows.upcard("submit", "mybot", *arena.flags("ann")).stdout
        assert re.search(r"(?i)accepted", said), said
        assert wait_until(arena.rows)["ann"]["version"] == 1
