"""The one writer of whole files."""

import errno

import pytest

from tests.support.tournaments import write_tournament
from upcard_referee.errors import InputError
from upcard_referee.settings.conditions import Conditions
from upcard_referee.store.files import WriteError, replacing, write_file
from upcard_referee.store.writer import create_store, open_writer

BOTS = {"a": "simple", "b": "random"}


@pytest.mark.parametrize("name", ["t.db", "link.html", "t.db-wal", "t.db.lock"])
def test_nothing_else_takes_the_place_of_a_tournament_or_its_side_files(name, tmp_path):
    path = write_tournament(tmp_path / "t.db", BOTS, stop_after=0)
    (tmp_path / "link.html").symlink_to(path)
    before = path.read_bytes()
    with pytest.raises(InputError, match="is never overwritten"):
        write_file(tmp_path / name, b"<html>")
    assert path.read_bytes() == before


def test_not_even_a_tournament_replaces_one_that_is_being_written(tmp_path):
    path = write_tournament(tmp_path / "t.db", BOTS, stop_after=0)
    refusal = pytest.raises(InputError, match="Another run is writing")
    with open_writer(path), refusal, replacing(path, tournament=True):
        pass


@pytest.mark.parametrize(("name", "kind"), [("arena.db", "arena"), ("games.db", "grading")])
def test_a_new_tournament_never_replaces_an_arena_or_a_grading(name, kind, tmp_path):
    create_store(path := tmp_path / name, Conditions(), meta={kind: True})
    (tmp_path / "entrants.db").touch()
    before = path.read_bytes()
    with pytest.raises(InputError, match="holds a"):
        create_store(path, Conditions(), overwrite=True)
    assert path.read_bytes() == before


def test_a_full_disk_is_reported_with_the_path_and_the_old_file_stays(tmp_path):
    (path := tmp_path / "page.html").write_text("old")
    with pytest.raises(WriteError) as failure, replacing(path) as draft:
        draft.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert str(path) in failure.value.message and "disk space" in failure.value.hint
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
