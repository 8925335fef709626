"""Allow only one writer to a tournament file at a time.

The lock is SQLite's own, on an empty file beside the tournament's. It works on every system,
and is freed when its holder dies.
"""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from upcard_referee.errors import InputError


def sqlite_uri(path: Path) -> str:
    """Return the file's URI. SQLite accepts no host, so a network share's goes in the path."""
    uri = path.resolve().as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    lock_path = _lock_path(path)
    try:
        lock_path.touch()
        identity = lock_path.stat().st_ino
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
    with closing(sqlite3.connect(lock_path, isolation_level=None, timeout=0.3)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
            # The last holder removes the file, so what we locked may no longer be the lock.
            if lock_path.stat().st_ino != identity:
                raise _taken(path)
        except (sqlite3.OperationalError, FileNotFoundError):
            raise _taken(path) from None
        try:
            yield
        finally:
            if sys.platform == "win32":
                lock.close()  # Windows cannot remove an open file.
            with suppress(OSError):
                lock_path.unlink()


def has_writer(path: Path) -> bool:
    """Return whether a run or an arena is writing the file now."""
    uri = f"{sqlite_uri(_lock_path(path))}?mode=ro"
    try:
        with closing(sqlite3.connect(uri, uri=True, timeout=0)) as lock:
            lock.execute("PRAGMA schema_version")
    except sqlite3.OperationalError as error:
        return error.sqlite_errorname == "SQLITE_BUSY"
    return False


def refuse_if_written(path: Path) -> None:
    if has_writer(path):
        raise _taken(path)


def _taken(path: Path) -> InputError:
    return InputError(f"Another run is writing {path}. Wait for it, or stop it first.")


def _lock_path(path: Path) -> Path:
    return Path(f"{path.resolve()}.lock")
