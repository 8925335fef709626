"""An arena's entrants.db, and the queries that only an arena makes of its tournament file.

entrants.db has the entrants, their tokens' hashes and the organizer's settings. The organizer's
commands write it while the arena runs. Its format is the whole folder's.
"""

import hashlib
import json
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from types import UnionType
from typing import Any, Literal, NamedTuple, get_args, get_origin

from upcard_referee.errors import InputError, UpcardError
from upcard_referee.records.privacy import Reader, bot_visible_to, visible_to
from upcard_referee.schedule.pairing import Pairing
from upcard_referee.store import migrations, schema
from upcard_referee.store.lock import sqlite_uri
from upcard_referee.store.reader import Store
from upcard_referee.store.writer import Writer

RESTORE = (
    "Use a copy that `upcard arena backup` made, or restore the whole folder from one. With no "
    "copy, start an arena in a new folder: every accepted upload is still in versions/."
)
_JSON_COLUMNS = "members", "extension", "unchecked"


class Entrant(NamedTuple):
    """A person or a team."""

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


class Remembered(NamedTuple):
    """The table `settings`, in which a missing row stands for the default."""

    identity: dict[str, str] | None = None
    closed: bool = False
    deadline: tuple[float, str] | None = None
    house: Sequence[str] = ()
    upload_limit: int | None = None
    python: str | None = None
    install: bool = False
    newest_bot: int = 0
    """The id of the last accepted bot, which shows an arena.db that is too old."""
    revision: int = 0
    """Counts the organizer's changes. arena.db has a copy, which shows an older entrants.db."""


def token_hash(token: str) -> str:
    """A token has 128 random bits, so a quick hash with no salt is enough."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


@dataclass(frozen=True)
class EntrantStore:
    """Its reads raise InputError for a value that Upcard cannot have written."""

    path: Path
    db: sqlite3.Connection

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Every write goes through this, and so migrates an older file. Reads never do."""
        if self.db.in_transaction:
            yield
            return
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            migrations.ENTRANTS.migrate(self.db)
            yield

    @contextmanager
    def revising(self) -> Iterator[None]:
        """Open a transaction for a change of the organizer's, and count it.

        An upload's writes are not counted, since a copy of this file that lacks them is still good.
        """
        with self.transaction():
            self.remember(revision=self.remembered().revision + 1)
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
            (id_,) = self.db.execute("SELECT coalesce(max(id), 0) + 1 FROM entrants").fetchone()
            self.db.execute(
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
                self.db.execute(query, (stored, entrant_id))

    def remembered(self) -> Remembered:
        stored = dict(self.db.execute("SELECT key, value FROM settings"))
        return Remembered(**self._decoded(stored, Remembered, Remembered._fields, "the settings"))

    def remember(self, **fields: Any) -> None:
        """Set fields of `Remembered`."""
        with self.transaction():
            rows = [(key, json.dumps(value)) for key, value in fields.items()]
            self.db.executemany("REPLACE INTO settings VALUES (?, ?)", rows)

    def _select(self, clause: str, *values: object) -> list[Entrant]:
        query = f"SELECT {', '.join(Entrant._fields)} FROM entrants {clause}"
        rows = [dict(zip(Entrant._fields, r, strict=True)) for r in self.db.execute(query, values)]
        return [Entrant(**self._decoded(row, Entrant, _JSON_COLUMNS, row["name"])) for row in rows]

    def _decoded(
        self, stored: Mapping[str, Any], kind: type, as_json: Collection[str], whose: str
    ) -> dict[str, Any]:
        """Return the stored fields of `kind`, each checked against its annotation."""
        fields = {}
        for name in stored.keys() & kind.__annotations__:
            try:
                fields[name] = json.loads(stored[name]) if name in as_json else stored[name]
                is_valid = _fits(fields[name], kind.__annotations__[name])
            except (ValueError, TypeError, RecursionError):
                is_valid = False
            if not is_valid:
                raise _damaged(self.path, f"a wrong value for `{name}` of {whose}")
        return fields


def _fits(value: Any, annotation: Any) -> bool:
    """JSON has lists in place of tuples, and SQLite has 0 and 1 in place of booleans."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is UnionType:
        return any(_fits(value, part) for part in parts)
    if origin in (tuple, Sequence) and isinstance(value, list):
        parts = parts if origin is tuple else parts * len(value)
        return len(value) == len(parts) and all(map(_fits, value, parts))
    if annotation is bool:
        return value in (0, 1)
    return type(value) is (origin or annotation) or (type(value), annotation) == (int, float)


@contextmanager
def open_entrants(path: Path) -> Iterator[EntrantStore]:
    """Open the file, and create its tables if it is empty."""
    schema.require_sqlite()
    try:
        with closing(sqlite3.connect(path, isolation_level=None, timeout=30)) as db:
            # A power cut must not undo a change that arena.db has recorded.
            db.execute("PRAGMA synchronous = EXTRA")
            if schema.pragma(db, "schema_version") == 0:
                db.executescript(f"BEGIN IMMEDIATE; {schema.ENTRANTS_TABLES} COMMIT;")
            if schema.pragma(db, "application_id") != schema.ENTRANTS_APPLICATION_ID:
                raise InputError(f"{path} is not an arena's file. Choose another folder.")
            if (version := schema.format_of(db)) > schema.FORMAT:
                raise InputError(
                    f"{path.parent} was written by a newer Upcard (format {version}; this one "
                    f"reads up to {schema.FORMAT}). Upgrade Upcard to open it. It was not touched."
                )
            if (finding := db.execute("PRAGMA quick_check(1)").fetchall()[0][0]) != "ok":
                raise sqlite3.DatabaseError(" ".join(finding.split()))
            migrations.ENTRANTS.emulate(db)
            yield EntrantStore(path, db)
    except sqlite3.DatabaseError as error:
        # A missing table is an SQLITE_ERROR. Our errors and Python's have no name.
        name = getattr(error, "sqlite_errorname", "SQLITE_ERROR")
        if name == "SQLITE_ERROR" or not isinstance(error, sqlite3.OperationalError):
            raise _damaged(path, error) from None
        raise UpcardError(
            f"Cannot use {path}: {error}. Free some disk space, or check permissions."
        ) from None


def _damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path} is damaged ({cause}).", hint=RESTORE)


@contextmanager
def durably(writer: Writer) -> Iterator[None]:
    """Open a transaction that even a power cut does not undo once it is committed."""
    writer.db.execute("PRAGMA synchronous = FULL")
    try:
        with writer.transaction():
            yield
    finally:
        writer.db.execute("PRAGMA synchronous = NORMAL")


def owners(store: Store, entrants: Sequence[Entrant]) -> dict[int, int]:
    """Return the id of each bot's entrant, by the bot's id."""
    invited = {each.invited_as: each.id for each in reversed(entrants)}
    recorded = dict(store.db.execute("SELECT bot, entrant FROM owners"))
    return migrations.owners_by_name(store.bots().values(), invited) | recorded


def set_owner(writer: Writer, bot: int, entrant: int, label: str = "") -> None:
    writer.db.execute("INSERT OR IGNORE INTO owners VALUES (?, ?, ?)", (bot, entrant, label))


def label_of(store: Store, bot: int) -> str:
    """Return what a bot's owner called the upload, if anything."""
    row = store.db.execute("SELECT label FROM owners WHERE bot = ?", [bot]).fetchone()
    return str(row[0]) if row else ""


def rename_bot(writer: Writer, bot: int, name: str) -> None:
    writer.db.execute("UPDATE bots SET name = ? WHERE id = ?", (name, bot))
    writer.seal()


def contests_done(store: Store, pairing: Pairing) -> int:
    best_of = store.conditions.rules.best_of
    ids = [pairing.contest(place).game_id(0, best_of) for place in (0, pairing.contests)]
    query = "SELECT count(DISTINCT contest) FROM games WHERE id >= ? AND id < ?"
    return int(store.db.execute(query, ids).fetchone()[0])


def copy_file(db: sqlite3.Connection, path: Path) -> None:
    """Copy either file as it is at one moment, even while it is being written."""
    path.touch(0o600, exist_ok=False)
    with closing(sqlite3.connect(path)) as copy:
        db.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")


def games_by_pairing(store: Store, bots: Collection[int]) -> dict[int, int]:
    """Count the games of each pairing that has one of these bots, newest pairing first."""
    rows = store.db.execute(
        "SELECT pairings.id, (SELECT count(*) FROM games WHERE id BETWEEN"
        " (first_contest - 1) * ?1 + 1 AND (first_contest + contests - 1) * ?1) FROM pairings"
        " WHERE EXISTS (SELECT 1 FROM json_each(pairings.bots)"
        " WHERE value IN (SELECT value FROM json_each(?2))) ORDER BY pairings.id DESC",
        [store.conditions.rules.best_of, json.dumps(list(bots))],
    )
    return dict(rows)


def latest_games_with(
    store: Store, table: Literal["faults", "notes"], bot: int, pairings: Iterable[int], limit: int
) -> list[int]:
    """Return the last games of those pairings, in turn, where a bot has a row in that table."""
    query = (
        f"SELECT DISTINCT game FROM pairings CROSS JOIN {table} ON game BETWEEN"
        " (first_contest - 1) * ?1 + 1 AND (first_contest + contests - 1) * ?1"
        " CROSS JOIN seats USING (game, seat) WHERE id = ?2 AND bot = ?3"
        " ORDER BY game DESC LIMIT ?4"
    )
    best_of = store.conditions.rules.best_of
    rows = (row for id_ in pairings for row in store.db.execute(query, (best_of, id_, bot, limit)))
    return [game for (game,) in islice(rows, limit)]


def copy_for_entrant(
    store: Store, path: Path, bots: Collection[int], pairings: Collection[int]
) -> int:
    """Write a new file with those pairings, as the owner of `bots` may see them.

    Return how many games it has. Only what is allowed is written, so no free page holds the rest.
    """
    reader, best_of = Reader(owns=set(bots)), store.conditions.rules.best_of
    schedule = {
        "pairings": "* FROM arena.pairings WHERE id IN (SELECT value FROM json_each(:pairings))",
        "seeds": "id, hash, iif(published, secret, x''), published FROM arena.seeds"
        " WHERE id IN (SELECT seed FROM main.pairings)",
    }
    with closing(sqlite3.connect(sqlite_uri(path), uri=True, isolation_level=None)) as db:
        db.executescript(f"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; {schema.TABLES}")
        db.execute("ATTACH ? AS arena", [f"{sqlite_uri(store.path)}?mode=ro"])
        db.execute("BEGIN")
        for table, query in schedule.items():
            db.execute(f"INSERT INTO main.{table} SELECT {query}", {"pairings": f"{[*pairings]}"})
        copy = Writer(path, db)
        for key in "conditions", "created_at", "arena":
            copy.set_meta(key, store.meta(key))
        copy.set_meta("excerpt", True)
        copy.add_bots(bot_visible_to(reader, bot) for bot in store.bots().values())
        for pairing in copy.pairings():
            before = (pairing.first_contest - 1) * best_of
            games = store.games(before + 1, before + pairing.contests * best_of)
            copy.add_games([visible_to(reader, game) for game in games])
        db.commit()
        return int(db.execute("SELECT count(*) FROM main.games").fetchone()[0])
