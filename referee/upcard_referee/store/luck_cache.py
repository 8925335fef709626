"""Each game's luck, kept so that it is worked out only once.

The cache is a file of its own. So reading a tournament never changes it, a reader need not wait
for its writer, and nobody can hand out a tournament with forged luck in it.
"""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from upcard_referee.stats.luck import VERSION
from upcard_referee.store.reader import Store

Row = tuple[int, bytes, float]
"""A game's id, its checksum, and seat 0's luck."""

_TABLE = """CREATE TABLE IF NOT EXISTS luck (
    version INTEGER, game INTEGER, checksum BLOB NOT NULL, luck REAL NOT NULL,
    PRIMARY KEY (version, game)
) WITHOUT ROWID"""

_unsaved: dict[Path, dict[tuple[int, bytes], float]] = {}
"""The luck that could not be written, as on a read-only disk, is kept in memory here."""


def beside(path: Path) -> Path:
    """Return the path that holds the cache if it exists, as it does in an arena's folder."""
    return path.with_name(f"{path.name}.luck")


class LuckCache:
    """A cache that cannot be read or written only costs time, so no method raises an error."""

    def __init__(self, store: Store) -> None:
        self._path = beside(store.path)
        if not os.path.isfile(self._path):  # noqa: PTH113 - it never raises
            from platformdirs import user_cache_path

            # A tournament keeps its cache when its file is moved, copied or extended.
            identity = json.dumps([store.meta("created_at"), repr(store.conditions.rules)])
            name = hashlib.sha256(identity.encode()).hexdigest()[:24]
            folder = os.environ.get("UPCARD_CACHE") or user_cache_path("upcard", appauthor=False)
            self._path = Path(folder, "luck", f"{name}.db")

    def get(self, games: Sequence[tuple[int, bytes]]) -> list[float | None]:
        """Look up games by id and checksum. They must be in the order of their ids."""
        found: dict[tuple[int, bytes], float] = {}
        if os.path.isfile(self._path):  # noqa: PTH113 - it never raises
            with suppress(sqlite3.Error, OSError), self._open() as db:
                rows = db.execute(
                    "SELECT game, checksum, luck FROM luck"
                    " WHERE version = ? AND game BETWEEN ? AND ?",
                    (VERSION, games[0][0], games[-1][0]),
                )
                found = {(game, checksum): luck for game, checksum, luck in rows}
        unsaved = _unsaved.get(self._path, {})
        return [found.get(game, unsaved.get(game)) for game in games]

    def put(self, rows: Sequence[Row]) -> None:
        if not rows:
            return
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._open() as db, db:
                db.execute(_TABLE)
                db.executemany(f"REPLACE INTO luck VALUES ({VERSION}, ?, ?, ?)", rows)
        except (sqlite3.Error, OSError):
            _unsaved.setdefault(self._path, {}).update({row[:2]: row[2] for row in rows})

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=5)) as db:
                yield db
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorname", "") in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
                self._path.write_bytes(b"")  # an empty file is an empty database
            raise
