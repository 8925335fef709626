"""A file of an earlier format is never changed by reading, and is migrated safely by writing."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.commands import ROOT
from tests.support.results import in_order, write_results
from tests.support.sample_files import output_of
from upcard_referee.errors import InputError
from upcard_referee.store.arenas import open_entrants
from upcard_referee.store.reader import open_store
from upcard_referee.store.results import read_progress
from upcard_referee.store.schema import FORMAT, format_of
from upcard_referee.store.writer import open_writer

STORED = ROOT / "tests" / "release"
FORMAT_1 = STORED / "format-1"


def contents(path):
    with open_store(path) as store:
        facts = store.conditions, store.bots(), store.pairings(), store.seeds()
        return *facts, list(store.games()), read_progress(store)


def layout(path):
    with closing(sqlite3.connect(path)) as db:
        names = [row[0] for row in db.execute("SELECT name FROM sqlite_master ORDER BY name")]
        columns = {name: db.execute(f"PRAGMA table_info({name})").fetchall() for name in names}
        return format_of(db), columns


@pytest.mark.parametrize("command", ["standings", "log", "verify", "rules", "resume"])
def test_a_command_that_plays_no_game_leaves_the_file_as_it_was(command, tmp_path):
    path = Path(shutil.copy(FORMAT_1 / "house.db", tmp_path))
    output_of(command, path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == (FORMAT_1 / "house.db").read_bytes()


@pytest.mark.parametrize(
    "name",
    [
        *(f"format-1/{name}.db" for name in ("faults", "unfinished", "arena/arena")),
        *(f"format-2/{name}.db" for name in ("swiss", "unfinished", "arena/arena")),
    ],
)
def test_a_migrated_file_has_the_same_contents_and_the_layout_of_a_new_one(name, tmp_path):
    path = Path(shutil.copy(STORED / name, tmp_path))
    with open_writer(path):
        pass
    assert contents(path) == contents(STORED / name)
    assert layout(path) == layout(write_results(tmp_path / "new.db", "ab", in_order(*"ab")))


@pytest.mark.parametrize("folder", ["format-1", "format-2"])
def test_an_arenas_entrants_are_migrated_by_the_first_change(folder, tmp_path):
    stored = STORED / folder / "arena" / "entrants.db"
    path = Path(shutil.copy(stored, tmp_path))
    with open_entrants(path) as entrants, open_entrants(tmp_path / "new.db"):
        before = entrants.all()
        assert [(each.id, each.invited_as) for each in before[:2]] == [(1, "ann"), (2, "ben")]
        assert path.read_bytes() == stored.read_bytes()
        added = entrants.add("zoe", "hash")
        assert entrants.all() == [*before, added]
    assert layout(path) == layout(tmp_path / "new.db")


@pytest.mark.parametrize(
    ("dropped", "gauntlet", "seatings"),
    [("", False, None), ("4, 5, 6", True, None), ("1", False, 5)],
)
def test_format_1_keeps_its_paired_deals_and_its_seatings(dropped, gauntlet, seatings, tmp_path):
    path = Path(shutil.copy(FORMAT_1 / "house.db", tmp_path))
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(f"DELETE FROM pairings WHERE id IN ({dropped})")
    with open_store(path) as store:
        found = store.conditions
    assert (found.deals, found.gauntlet, found.seatings) == ("paired", gauntlet, seatings)


def test_an_old_file_that_has_lost_a_table_is_damaged_and_gets_no_empty_one(tmp_path):
    path = Path(shutil.copy(FORMAT_1 / "house.db", tmp_path))
    with closing(sqlite3.connect(path)) as db:
        db.execute("DROP TABLE faults")
    with pytest.raises(InputError, match="is damaged"):
        contents(path)


@pytest.mark.long
def test_a_kill_before_any_statement_of_the_migration_leaves_a_whole_file(tmp_path, monkeypatch):
    (tmp_path / "live").mkdir()
    path = Path(shutil.copy(FORMAT_1 / "unfinished.db", tmp_path / "live"))
    expected, left_by_kills, connect = contents(path), [], sqlite3.connect

    def copy_the_disk(_statement):
        folder = shutil.copytree(path.parent, tmp_path / str(len(left_by_kills)))
        left_by_kills.append(folder / path.name)

    def traced(*arguments, **options):
        db = connect(*arguments, **options)
        db.set_trace_callback(copy_the_disk)
        return db

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", traced)
        with open_writer(path):
            pass
    formats = set()
    for left in left_by_kills:
        assert contents(left) == expected
        formats.add(layout(left)[0])
        with open_writer(left):
            pass
        assert (contents(left), layout(left)) == (expected, layout(path))
    assert formats == {1, FORMAT}
