"""Read a tournament file, finished or still running."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from upcard import FaultKind, Outcome
from upcard_referee.errors import InputError
from upcard_referee.records.game import Entry, FaultRecord, GameRecord, Note, SeatRecord
from upcard_referee.schedule.pairing import Pairing
from upcard_referee.settings.conditions import Conditions
from upcard_referee.store import migrations
from upcard_referee.store.lock import sqlite_uri
from upcard_referee.store.schema import APPLICATION_ID, FORMAT, format_of, pragma, require_sqlite

ARENA_FILE = "arena.db"

_WAYS_OUT = {
    "BUSY": "Close the program that has it open, and try again.",
    "FULL": "Free some disk space.",
    "NOMEM": "Free some memory.",
    "IOERR": "Copy it to a local disk that has free space.",
    "PROTOCOL": "Copy it to a local disk.",
}
"""What to do about the errors of SQLite that are not the file's fault."""


class Seed(NamedTuple):
    id: int
    hash: str
    published: str | None
    """The seed in hex, once its games are over."""


class Store:
    """An open tournament file. Other modules of this package run their own queries on `db`."""

    def __init__(self, path: Path, db: sqlite3.Connection) -> None:
        self.path = path
        self.db = db

    @cached_property
    def conditions(self) -> Conditions:
        try:
            return Conditions.from_json(self.meta("conditions"))
        except (TypeError, ValueError, KeyError) as error:
            raise damaged(self.path, error) from None

    @property
    def kind(self) -> str:
        """What wrote the file: "tournament", "duel", "tune", "play", "grading" or "arena"."""
        marked = (kind for kind in ("arena", "grading") if self.meta(kind) is not None)
        return next(marked, self.meta("kind") or "tournament")

    def meta(self, key: str) -> Any:
        row = self.db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else None

    def bots(self) -> dict[int, Entry]:
        rows = self.db.execute("SELECT * FROM bots ORDER BY id")
        return {row[0]: _entry(*row) for row in rows}

    def seeds(self) -> list[Seed]:
        rows = self.db.execute("SELECT * FROM seeds ORDER BY id")
        return [Seed(id_, hash_, secret.hex() if out else None) for id_, hash_, secret, out in rows]

    def pairings(self, after: int = 0) -> list[Pairing]:
        """Return the pairings. Each holds its secret seed, so never show one to a user."""
        rows = self.db.execute(
            "SELECT pairings.id, bots, paired, contests, first_contest, first_pair, seed, secret,"
            " round, shared_deals, ? FROM pairings JOIN seeds ON seeds.id = seed"
            " WHERE pairings.id > ? ORDER BY pairings.id",
            (bool(self.meta("chosen_seed")), after),
        )
        return [
            Pairing(id_, tuple(json.loads(bots)), bool(paired), *rest)
            for id_, bots, paired, *rest in rows
        ]

    def contests_done(self) -> dict[int, int]:
        """Count each pairing's visible contests, which are always the first of its schedule."""
        query = "SELECT pairing, count(DISTINCT contest) FROM games GROUP BY pairing"
        return dict(self.db.execute(query))

    def game(self, game_id: int) -> GameRecord | None:
        return next(self.games(game_id, game_id), None)

    def games(self, first: int = 0, last: int = 2**62) -> Iterator[GameRecord]:
        """Yield the games whose ids are in that range, in order."""
        rows = self.db.execute(
            "SELECT id, pairing, contest, pair, leg, ended_at, games.hands, decisions, plays.hands,"
            " luck, redeal FROM games JOIN plays ON game = id WHERE id BETWEEN ? AND ? ORDER BY id",
            [max(0, min(bound, 2**62)) for bound in (first, last)],
        )
        for *row, luck, redeal in rows:
            try:
                yield GameRecord(*row, **self._parts(row[0]) | {"luck": luck, "redeal": redeal})
            except ValueError as error:
                raise damaged(self.path, f"game {row[0]}: {error}") from None

    def _parts(self, game_id: int) -> dict[str, Any]:
        def rows(table: str, keys: int = 1) -> list[Any]:
            query = f"SELECT * FROM {table} WHERE game = ? ORDER BY 2, 3"
            return [row[keys:] for row in self.db.execute(query, [game_id])]

        return game_parts(rows("seats", keys=2), rows("faults"), rows("notes"))


def game_parts(seats: list[Any], faults: list[Any], notes: list[Any]) -> dict[str, Any]:
    """Turn rows of plain values into those fields of a `GameRecord`."""
    return {
        "seats": tuple(
            SeatRecord(bot, Outcome(outcome), final and Outcome(final), *rest)
            for bot, outcome, final, *rest in seats
        ),
        "faults": tuple(FaultRecord(seat, FaultKind(kind), *rest) for seat, kind, *rest in faults),
        "notes": tuple(map(Note._make, notes)),
    }


def tournament_file(path: Path) -> Path:
    """Return an arena's file if `path` is its folder, and otherwise `path` itself."""
    inside = path / ARENA_FILE
    return inside if os.path.isfile(inside) else path  # noqa: PTH113 - as in `open_store`


@contextmanager
def open_store(path: Path) -> Iterator[Store]:
    """Open the file read-only. All queries see it as it was at one moment.

    Close it soon, because a run that ends cannot merge its `-wal` file while a reader is open.
    """
    require_sqlite()
    if os.path.isdir(path):  # noqa: PTH112
        raise InputError(
            f"{path} is a folder. Give the file that `upcard run` wrote, "
            "or the folder of an arena that has been served."
        )
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on an overlong name
        raise InputError(f"There is no file {path}. Give the file that `upcard run` wrote.")
    try:
        uri = f"{sqlite_uri(path)}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True, isolation_level=None, timeout=10)) as db:
            db.execute("BEGIN")
            _check_format(path, db)
            migrations.TOURNAMENT.emulate(db)
            yield Store(path, db)
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")  # Ours and Python's have none.
        if name == "SQLITE_NOTADB":
            raise _not_a_tournament(path) from None
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_ERROR", "SQLITE_MISMATCH")):
            raise damaged(path, error) from None
        hint = _WAYS_OUT.get(name.split("_")[1], "Check the permissions on it and on its folder.")
        raise InputError(f"Cannot read {path}: {error}.", hint=hint) from None


def _entry(*row: Any) -> Entry:
    id_, name, kind, source, digest, version, current, class_name, params, entered_at = row
    return Entry(
        id_, name, kind, os.fsdecode(source), digest, version, bool(current),
        class_name, tuple(json.loads(params).items()), entered_at,
    )  # fmt: skip


def _check_format(path: Path, db: sqlite3.Connection) -> None:
    if pragma(db, "application_id") != APPLICATION_ID or format_of(db) < 1:
        raise _not_a_tournament(path)
    version = format_of(db)
    if version > FORMAT:
        raise InputError(
            f"{path} was written by a newer Upcard (format {version}; this one reads up to "
            f"{FORMAT}). Upgrade Upcard to open it. The file was not touched."
        )


def _not_a_tournament(path: Path) -> InputError:
    return InputError(f"{path} is not a tournament file. Give the file that `upcard run` wrote.")


def damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path} is damaged ({cause}). Restore it from a copy.")
