import subprocess
import sys

import pytest

from upcard_referee.temporary import temporary_folder

HOLDER = """
import sys
from upcard_referee.temporary import temporary_folder
with temporary_folder(sys.argv[1]) as folder:
    (folder / "bot.py").touch()
    print(folder, flush=True)
    input()
"""


@pytest.mark.slow
def test_a_folder_is_removed_by_the_next_one_only_once_its_process_is_killed(tmp_path):
    command = [sys.executable, "-c", HOLDER, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with temporary_folder(tmp_path):
            assert len(list(tmp_path.rglob("bot.py"))) == 1
        holder.kill()
    assert list(tmp_path.rglob("bot.py"))
    with temporary_folder(tmp_path):
        pass
    assert not list(tmp_path.iterdir())


def test_this_processs_own_folders_and_the_users_are_left_alone(tmp_path):
    (tmp_path / "upcard-notes").mkdir()
    with temporary_folder(tmp_path) as first, temporary_folder(tmp_path) as second:
        assert first.is_dir() and not list(second.iterdir())
    assert [path.name for path in tmp_path.iterdir()] == ["upcard-notes"]
