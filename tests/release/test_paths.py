"""Each reader's path through the commands, with their defaults. CI runs it on the compiled core."""

import csv
import shutil
import subprocess
import sys

import pytest

from tests.support.commands import ROOT, upcard, upcard_json
from tests.support.runs import PATIENT, require_sandbox

pytestmark = pytest.mark.long

QUICK = "--games=4", *PATIENT
ASSIGNMENT = "--config", ROOT / "examples" / "assignment.toml"


def test_a_student(tmp_path):
    upcard("new", "mybot", cwd=tmp_path)
    subprocess.run([sys.executable, "mybot/test_bot.py"], cwd=tmp_path, check=True)
    assert upcard_json("check", "mybot", *PATIENT, cwd=tmp_path)["passed"]
    assert not upcard_json("run", "mybot", "expert", *QUICK, cwd=tmp_path)["faults"]
    assert upcard_json("analyze", "tournament-1.db", cwd=tmp_path)["games"] == 4
    assert "as in the game" in upcard("debug", "tournament-1.db", 1, "mybot", cwd=tmp_path).stdout
    trial = upcard("grade", "mybot", "--mine", *ASSIGNMENT, *QUICK, cwd=tmp_path)
    assert " of 100" in trial.stdout


def test_a_teacher(tmp_path):
    require_sandbox()
    (tmp_path / "class").mkdir()
    (tmp_path / "class.csv").write_text("Name,Mark\nAnn Lee,\nBo Berg,\n")
    for example, name in ("thrifty", "Ann Lee"), ("tracker", "Bo Berg"):
        shutil.copy(ROOT / "examples" / f"{example}.py", tmp_path / "class" / f"{name}.py")
    standings = upcard_json("run", "--entries", "class", *QUICK, cwd=tmp_path)
    assert (standings["sandbox"], standings["rank_by"], standings["faults"]) == (True, "skill", [])
    roster = "--roster", "class.csv", "--mark-column", "Mark"
    upcard("grade", "class", *ASSIGNMENT, *roster, "--out", "grades", *QUICK, cwd=tmp_path)
    with (tmp_path / "grades" / "gradebook.csv").open(encoding="utf-8-sig") as file:
        assert [0 <= float(row["Mark"]) <= 100 for row in csv.DictReader(file)] == [True, True]
    for results in "tournament-1.db", "grades":
        assert "Verified" in upcard("verify", results, cwd=tmp_path).stdout


def test_a_researcher(tmp_path):
    (tmp_path / "study.py").write_text(
        "from upcard_referee import run_tournament\n"
        f"bots = [{str(ROOT / 'examples' / 'searcher.py')!r}, 'expert']\n"
        "results = run_tournament(bots, games=2, set={'target': 20}, start_time=120, move_time=5)\n"
        "print([abs(game['luck_0']) < 2 for game in results.games()], results.summary['faults'])\n"
    )
    printed = subprocess.check_output([sys.executable, "study.py"], cwd=tmp_path, text=True)
    assert printed == "[True, True] []\n"
