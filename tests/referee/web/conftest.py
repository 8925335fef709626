import pytest

from tests.support.tournaments import write_tournament
from tests.support.viewer import MARKUP, ODD_NAME, Raiser, Talker, serving, write_arena
from upcard import Rules


@pytest.fixture(scope="session")
def cup(tmp_path_factory):
    """Games 1 to 4 are the first two bots', and `constructor` forfeits all of its own."""
    path = tmp_path_factory.mktemp("viewer") / "Spring cup.db"
    bots = {MARKUP: Talker, ODD_NAME: "gin-only", "constructor": Raiser}
    return write_tournament(path, bots, rules=Rules.preset("standard"))


@pytest.fixture(scope="session")
def arena(tmp_path_factory):
    return write_arena(tmp_path_factory.mktemp("viewer") / "arena.db")


@pytest.fixture(scope="module")
def site(cup):
    with serving(cup, private=True) as url:
        yield url
