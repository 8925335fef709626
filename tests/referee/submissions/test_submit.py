import pytest

from tests.support.arenas import TRUSTING, Arena
from tests.support.commands import upcard
from tests.support.submissions import BOT, notebook, write_files, zipped


@pytest.mark.slow
def test_submit_takes_a_notebook_with_its_data_in_a_zip(tmp_path):
    cells = "WEIGHTS = open('weights.txt').read()", BOT, "upcard.play(Mine, 'nobody')"
    files = {"hw/gin.ipynb": notebook(*cells), "hw/weights.txt": "1"}
    write_files(tmp_path, {"hw.zip": zipped(files)})
    arena = Arena(tmp_path, "ann")
    with arena.serving(TRUSTING):
        done = upcard("submit", tmp_path / "hw.zip", *arena.flags("ann"))
    assert "accepted as version 1" in done.stdout and "gin.ipynb" in done.stderr
