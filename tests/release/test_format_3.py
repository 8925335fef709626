"""Every later release opens what release 3 stored. Never change the files in format-3."""

import json
import shutil
from pathlib import Path

import pytest

from tests.release.make_format_3 import FOLDER, skill_scores, summary
from tests.support.arenas import SIMPLE, TRUSTING, stored_arena
from tests.support.commands import upcard_json
from tests.support.in_process import play_on
from tests.support.runs import require_sandbox
from tests.support.sample_files import output_of

EXPECTED = json.loads((FOLDER / "expected.json").read_text("utf-8"))


@pytest.mark.parametrize("name", ["cup.db", "duel.db", "arena/arena.db"])
def test_a_stored_file_opens_whole(name):
    before = (FOLDER / name).read_bytes()
    assert summary(FOLDER / name) == EXPECTED[name]
    assert "Verified" in output_of("verify", FOLDER / name)
    assert (FOLDER / name).read_bytes() == before


def test_a_finished_table_keeps_its_skill_scores():
    assert skill_scores(FOLDER / "cup.db") == pytest.approx(EXPECTED["skill"])


def test_an_unfinished_run_plays_on(tmp_path):
    path = Path(shutil.copy(FOLDER / "unfinished.db", tmp_path))
    play_on(path)
    assert summary(path)["games"] == EXPECTED["unfinished.db"]["games"]


@pytest.mark.slow
def test_a_duel_keeps_its_question_and_its_count(tmp_path):
    found = upcard_json("resume", shutil.copy(FOLDER / "duel.db", tmp_path), expect=4)
    for key in "hypotheses", "games", "pentanomial", "skill_score":
        assert found[key] == pytest.approx(EXPECTED["verdict"][key])


@pytest.mark.long
def test_a_grading_keeps_its_marks_and_takes_a_late_student(tmp_path):
    require_sandbox()
    folder = shutil.copytree(FOLDER / "grades", tmp_path / "grades")
    assert "follow from these games" in output_of("verify", folder)
    (tmp_path / "Di Wu.py").write_text(SIMPLE)
    students = upcard_json("grade", tmp_path / "Di Wu.py", "--out", folder)["students"]
    marks = EXPECTED["marks"] | {"Di Wu": EXPECTED["marks"]["Ann Lee"]}
    assert {each["name"]: each["mark"] for each in students} == pytest.approx(marks)


@pytest.mark.long
def test_an_arena_plays_on(tmp_path):
    arena = stored_arena(3, tmp_path)
    with arena.serving(TRUSTING):
        assert arena.accept("ben", f"{SIMPLE}# Version 2.\n").version == 2
        rows = arena.wait_until_complete()
    found = {name: (row["version"], row["games"]) for name, row in rows.items()}
    assert found == {"ann": (1, 4), "Knocker": (2, 4), "random": (1, 4)}
    assert "Verified" in output_of("verify", arena.folder)
