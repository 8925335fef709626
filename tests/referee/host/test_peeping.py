"""Under each command's defaults, no bot reads another's cards, its code, the list or the seed."""

import pytest

from tests.support.arenas import Arena
from tests.support.commands import upcard
from tests.support.peeping import assert_nothing_was_read, class_of_peepers, peeper
from tests.support.runs import PATIENT, faults_of, require_sandbox
from tests.support.tournaments import stored_games

pytestmark = pytest.mark.slow

SHORT = "--games", 2, "--set", "target=1"


def test_run_entries(tmp_path):
    words = "run", "--entries", class_of_peepers(tmp_path), *SHORT, *PATIENT
    upcard(*words, "--out", tmp_path / "t.db")
    assert_nothing_was_read(tmp_path / "t.db")
    # The same bots do find all of it without the sandbox.
    upcard(*words, "--out", "u.db", "--no-sandbox", cwd=tmp_path, env={"TMPDIR": str(tmp_path)})
    said = " ".join(fault["message"] for fault in faults_of(stored_games(tmp_path / "u.db")))
    assert {".hand", ".csv", ".py", ".db"} <= set(said.split())


@pytest.mark.long
def test_grade(tmp_path):
    (tmp_path / "teacher.py").write_text(peeper(tmp_path, "teacher"))
    words = class_of_peepers(tmp_path), "--against", "teacher.py", "--out", "grades"
    upcard("grade", *words, *SHORT, *PATIENT, cwd=tmp_path)
    assert_nothing_was_read(tmp_path / "grades" / "games.db")


def test_an_arena(tmp_path):
    require_sandbox()
    arena = Arena(tmp_path, "ann", "ben")
    with arena.serving(*SHORT):
        for name in "ann", "ben":
            arena.accept(name, peeper(tmp_path, name))
        arena.wait_until_complete()
    assert_nothing_was_read(arena.file)
