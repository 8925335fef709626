"""Every later release opens a folder that release 2 graded. Never change the files in grading-2.

Release 2 wrote `grades` and `expected.json` when it graded submissions.zip with --json and OPTIONS.
"""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from tests.support.commands import upcard_json
from tests.support.sample_files import output_of
from tests.support.submissions import BOT

FOLDER = Path(__file__).parent / "grading-2"
EXPECTED = json.loads((FOLDER / "expected.json").read_text("utf-8"))["students"]
OPTIONS = [
    *("--roster=class.csv", "--against=simple", "--against=rnd=random", "--games=4"),
    *("--set=target=30", "--move-time=20", "--out=grades", "--unsafe-no-sandbox"),
]


def facts(row):
    counts = {name: (r["games"], r["wins"], r["forfeits"]) for name, r in row["results"].items()}
    return row["name"], row["id"], row["late"], row["duplicate_of"], counts


def test_its_games_open_whole():
    shown = output_of("verify", FOLDER / "grades")
    assert "16 games" in shown and "students follow from these games" in shown


@pytest.mark.long
def test_a_late_student_is_graded_on_its_deals_and_the_others_keep_their_games(tmp_path):
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)
    with zipfile.ZipFile(tmp_path / "submissions.zip", "w") as download:
        download.writestr("wudi_104_19004_bot.py", f"{BOT}# Late.\n")
    *earlier, late = upcard_json("grade", "submissions.zip", *OPTIONS, cwd=tmp_path)["students"]
    assert list(map(facts, earlier)) == list(map(facts, EXPECTED[:3]))
    assert late["results"] == earlier[0]["results"]
    assert "24 games" in output_of("verify", tmp_path / "grades" / "games.db")
    kept = (tmp_path / "grades" / "earlier" / "grades-1.csv").read_bytes()
    assert kept == (FOLDER / "grades" / "grades.csv").read_bytes()


def test_a_team_keeps_the_games_that_its_members_shared(tmp_path):
    folder = shutil.copytree(FOLDER / "grades", tmp_path / "grades")
    listed = (folder / "grades.csv").read_bytes()
    (folder / "grades.csv").write_bytes(listed.replace(b'FALSE,"Lee, Ann"', b"FALSE,"))
    assert "3 students follow" in output_of("verify", folder)
