"""Every later release opens what release 2 stored. Never change the files in format-2."""

import json
import shutil
from pathlib import Path

import pytest

from tests.release.make_format_3 import summary
from tests.support.arenas import TRUSTING, stored_arena
from tests.support.in_process import play_on
from tests.support.sample_files import output_of
from upcard_referee.store.reader import open_store

FOLDER = Path(__file__).parent / "format-2"
EXPECTED = json.loads((FOLDER / "expected.json").read_text("utf-8"))


@pytest.mark.parametrize("name", ["swiss.db", "changed.db", "arena/arena.db"])
def test_a_stored_file_opens_whole(name):
    before = (FOLDER / name).read_bytes()
    assert summary(FOLDER / name) == EXPECTED[name]
    assert "Verified" in output_of("verify", FOLDER / name)
    assert (FOLDER / name).read_bytes() == before


def test_a_bots_class_and_parameters_are_still_there():
    with open_store(FOLDER / "changed.db") as store:
        bot = store.bots()[1]
    assert (bot.class_name, bot.params) == ("Chatty", (("hope", "0.2"),))


def test_a_knock_out_with_waiting_legs_plays_on(tmp_path):
    path = Path(shutil.copy(FOLDER / "unfinished.db", tmp_path))
    play_on(path)
    assert summary(path) == EXPECTED["unfinished.db"]


@pytest.mark.slow
def test_an_arena_plays_on_with_its_tokens_aliases_and_house_bot(tmp_path):
    arena = stored_arena(2, tmp_path)
    before = arena.games()
    with arena.serving(TRUSTING):
        info = arena.client("ben").info()
        assert (info["deals"], info["rank_by"], info["alias"]) == ("paired", "wins", "Knocker")
        assert arena.accept("ben").version == 2
        rows = arena.wait_until_complete()
    found = {name: (row["version"], row["games"], row["forfeits"]) for name, row in rows.items()}
    assert found == {"ann": (2, 4, 0), "Knocker": (2, 4, 0), "random": (1, 4, 0)}
    assert arena.games()[: len(before)] == before
    assert "Verified" in output_of("verify", arena.folder)
