import shutil
import sqlite3

import pytest

from tests.support.commands import ROOT
from upcard_referee.errors import UpcardError
from upcard_referee.settings.conditions import Conditions
from upcard_referee.store.arenas import open_entrants
from upcard_referee.store.reader import open_store
from upcard_referee.store.writer import create_store, open_writer


@pytest.mark.parametrize(
    "use",
    [
        lambda folder: create_store(folder / "new.db", Conditions()),
        lambda folder: open_store(folder / "house.db").__enter__(),
        lambda folder: open_writer(folder / "house.db").__enter__(),
        lambda folder: open_entrants(folder / "entrants.db").__enter__(),
    ],
    ids=["run", "read", "resume", "arena"],
)
def test_an_old_sqlite_is_named_before_any_file_is_touched(use, tmp_path, monkeypatch):
    shutil.copy(ROOT / "tests/release/format-1/house.db", tmp_path)
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.26.0")
    with pytest.raises(UpcardError, match=r"needs SQLite 3.32 or later.* has SQLite 3.26.0"):
        use(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["house.db"]


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("SQLITE_BUSY_RECOVERY", "Cannot read.*Close the program"),
        ("SQLITE_IOERR_SHMMAP", "Cannot read.*local disk"),
        ("SQLITE_LOCKED", "Cannot read"),
        ("SQLITE_NOLFS", "Cannot read"),
        ("SQLITE_CORRUPT_INDEX", "is damaged"),
    ],
)
def test_only_an_error_about_a_files_contents_is_called_damage(name, said):
    error = sqlite3.OperationalError("a cause")
    error.sqlite_errorname = name
    healthy = ROOT / "tests/release/format-1/house.db"
    with pytest.raises(UpcardError, match=f"(?s){said}"), open_store(healthy):
        raise error
