import pytest
from playwright.sync_api import expect

from tests.support.arenas import TRUSTING, Arena, choose, sign_in
from tests.support.commands import upcard
from tests.support.runs import require_sandbox
from tests.support.submissions import BOT, notebook, write_files, zipped
from tests.support.tournaments import stored_games


@pytest.mark.long
def test_submit_takes_a_notebook_with_its_data_in_a_zip(tmp_path):
    cells = "WEIGHTS = open('weights.txt').read()", BOT, "upcard.play(Mine, 'nobody')"
    files = {"hw/gin.ipynb": notebook(*cells), "hw/weights.txt": "1"}
    write_files(tmp_path, {"hw.zip": zipped(files)})
    arena = Arena(tmp_path, "ann")
    with arena.serving(TRUSTING):
        done = upcard("submit", tmp_path / "hw.zip", *arena.flags("ann"))
    assert "accepted as version 1" in done.stdout and "gin.ipynb" in done.stderr


LUCKY = notebook(
    "import os, upcard.bots\nMARK = os.urandom(8).hex()",
    "class Mine(upcard.bots.Simple):\n"
    "    def draw(self, view):\n        self.note(MARK)\n        return super().draw(view)",
    "plot()",
)


@pytest.mark.long
def test_a_notebook_from_the_site_is_the_same_bot_after_a_restart(tmp_path, page):
    require_sandbox()
    arena = Arena(tmp_path, "ann", "bo")
    flags = "--games=2", "--set=target=1", "--house=simple", "--web-tls=127.0.0.1:0"
    with arena.serving(*flags):
        sign_in(page, arena.account, arena.tokens["ann"])
        choose(page, "#submit-file", "hw 3.ipynb", LUCKY)
        shown = expect(page.locator("#submission"))
        shown.to_contain_text("Accepted", timeout=90_000)
        shown.to_contain_text("hw 3.ipynb, cell 3, line 1 raised NameError")
        arena.wait_until_complete()
    with arena.serving(*flags):
        write_files(tmp_path, {"bo.ipynb": notebook(BOT)})
        upcard("submit", tmp_path / "bo.ipynb", *arena.flags("bo"))
        arena.wait_until_complete()
    games = stored_games(arena.file)
    assert len(games) == 6 and not any(game["faults"] for game in games)
    assert len({note["text"] for game in games for note in game["notes"]}) == 1
