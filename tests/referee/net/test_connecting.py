import pytest

from tests.support.commands import upcard
from tests.support.runs import PATIENT, started

TYPO = """
import upcard

class Mine(upcard.bots.Simple):
    def draw(self, view):
        return view.top_card
"""


@pytest.mark.slow
def test_a_connected_bot_is_told_once_why_it_forfeits(tmp_path):
    (tmp_path / "typo.py").write_text(TYPO)
    bots = "simple", "remote:alice", "--listen", "127.0.0.1:0"
    with started(tmp_path, "run", *bots, "--games", 2, *PATIENT) as run:
        server, token = run.invitation()
        said = upcard("connect", tmp_path / "typo.py", "--server", server, "--token", token).stderr
    assert said.count("alice forfeited a game: it raised AttributeError") == 1
