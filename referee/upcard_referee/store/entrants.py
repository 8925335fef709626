"""An arena's second file: its entrants, their tokens' hashes and the organizer's settings.

The organizer's commands write it while the arena runs. Its format is the whole folder's.
"""

import hashlib
import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from upcard_referee.errors import InputError, UpcardError
from upcard_referee.store import migrations
from upcard_referee.store.schema import (
    ENTRANTS_APPLICATION_ID,
    ENTRANTS_TABLES,
    FORMAT,
    format_of,
    pragma,
    require_sqlite,
)

RESTORE = (
    "Use a copy that `upcard arena backup` made, or restore the whole folder from one. With no "
    "copy, start an arena in a new folder: every accepted upload is still in versions/."
)
_JSON_COLUMNS = "members", "extension", "unchecked"


class Entrant(NamedTuple):
    """A person or a team. The fields are in the order of the table's columns."""

    name: str
    token_hash: str | None
    """None once the token is revoked."""
    invited_at: float
    withdrawn: int
    """The entrant's versions up to this one are out of play."""
    id: int
    invited_as: str
    """The name before any renaming."""
    alias: str | None = None
    email: str = ""
    members: Sequence[tuple[str, str]] = ()
    """The name and email address of each member of a team."""
    extension: tuple[float, str] | None = None
    """This entrant's own deadline, as a Unix time and a time zone."""
    removed: bool = False
    unchecked: tuple[str, int] | None = None
    """The label of the latest upload that was not refused, and the version that it should be."""

    @property
    def public_name(self) -> str:
        """The name that the entrant's bots have in arena.db, and so on every public page."""
        return self.alias or self.name


def token_hash(token: str) -> str:
    """A token has 128 random bits, so a quick hash with no salt is enough."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


class EntrantStore:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Every write goes through this, and so migrates an older file. Reads never do."""
        if self._db.in_transaction:
            yield
            return
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            migrations.ENTRANTS.migrate(self._db)
            yield

    def all(self) -> list[Entrant]:
        """Return the entrants in the order of their invitations, including removed ones."""
        return self._select("ORDER BY id")

    def with_token(self, hashed: str | None) -> Entrant | None:
        return next(iter(self._select("WHERE token_hash = ?", hashed)), None)

    def with_id(self, entrant_id: int) -> Entrant:
        return self._select("WHERE id = ?", entrant_id)[0]

    def add(self, name: str, hashed: str, **details: Any) -> Entrant:
        with self.transaction():
            (id_,) = self._db.execute("SELECT coalesce(max(id), 0) + 1 FROM entrants").fetchone()
            self._db.execute(
                "INSERT INTO entrants (name, token_hash, invited_at, withdrawn, id, invited_as)"
                " VALUES (?1, ?2, ?3, 0, ?4, ?1)",
                (name, hashed, time.time(), id_),
            )
            self.change(id_, **details)
            return self.with_id(id_)

    def change(self, entrant_id: int, **fields: Any) -> None:
        """Set fields of `Entrant`."""
        with self.transaction():
            for field, value in fields.items():
                assert field in Entrant._fields
                stored = json.dumps(value) if field in _JSON_COLUMNS else value
                query = f"UPDATE entrants SET {field} = ? WHERE id = ?"
                self._db.execute(query, (stored, entrant_id))

    def setting(self, key: str) -> Any:
        rows = self._db.execute("SELECT value FROM settings WHERE key = ?", [key]).fetchall()
        return json.loads(rows[0][0]) if rows else None

    def change_setting(self, key: str, value: Any) -> None:
        with self.transaction():
            self._db.execute("REPLACE INTO settings VALUES (?, ?)", (key, json.dumps(value)))

    def change_count(self) -> int:
        """Return a number that changes whenever another process writes to the file."""
        return int(self._db.execute("PRAGMA data_version").fetchall()[0][0])

    def copy_to(self, path: Path) -> None:
        path.touch(0o600, exist_ok=False)
        with closing(sqlite3.connect(path)) as copy:
            self._db.backup(copy)

    def _select(self, clause: str, *values: object) -> list[Entrant]:
        rows = self._db.execute(f"SELECT * FROM entrants {clause}", values).fetchall()
        return [_entrant(*row) for row in rows]


@contextmanager
def open_entrants(path: Path) -> Iterator[EntrantStore]:
    """Open the file, and create its tables if it is empty."""
    require_sqlite()
    try:
        with closing(sqlite3.connect(path, isolation_level=None, timeout=30)) as db:
            if pragma(db, "schema_version") == 0:
                db.executescript(f"BEGIN IMMEDIATE; {ENTRANTS_TABLES} COMMIT;")
            if pragma(db, "application_id") != ENTRANTS_APPLICATION_ID:
                raise InputError(f"{path} is not an arena's file. Choose another folder.")
            if (version := format_of(db)) > FORMAT:
                raise InputError(
                    f"{path.parent} was written by a newer Upcard (format {version}; this one "
                    f"reads up to {FORMAT}). Upgrade Upcard to open it. It was not touched."
                )
            if (finding := db.execute("PRAGMA quick_check(1)").fetchall()[0][0]) != "ok":
                raise sqlite3.DatabaseError(" ".join(finding.split()))
            migrations.ENTRANTS.emulate(db)
            yield EntrantStore(db)
    except sqlite3.OperationalError as error:
        raise UpcardError(
            f"Cannot use {path}: {error}. Free some disk space, or check permissions."
        ) from None
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path} is damaged ({error}).", hint=RESTORE) from None


def _entrant(*columns: Any) -> Entrant:
    fields = dict(zip(Entrant._fields, columns, strict=True))
    return Entrant(**fields | {name: json.loads(fields[name]) for name in _JSON_COLUMNS})
