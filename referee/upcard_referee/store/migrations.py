"""Everything that knows how an earlier format differs from the current one.

Formats have only gained columns and tables, so each is a list of names, whose definitions are
taken from `schema.py`. A writer migrates an old file. A reader must leave it as it is, and instead
gives its own connection temporary views and tables, in which SQLite looks a name up first.
"""

import json
import math
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from upcard_referee.records.game import Entry
from upcard_referee.store import schema
from upcard_referee.store.schema import FORMAT, format_of


@dataclass(frozen=True)
class History:
    """How one kind of file came to have its current tables."""

    tables: str
    added: dict[int, list[str]]
    """What each format added, as `table` or `table.column`. Old rows get a column's default."""
    computed: dict[str, str] = field(default_factory=dict)
    """The SQL for a column's value in old rows, where that is not its default."""
    upgrade_meta: Callable[[sqlite3.Connection, dict[str, Any]], None] | None = None
    """Changes the values of the table `meta`, which it is given as a dictionary."""

    def migrate(self, db: sqlite3.Connection) -> None:
        """Bring a file up to date. Run it in one transaction, so that a kill undoes it all."""
        for kind, name in db.execute("SELECT type, name FROM sqlite_temp_master").fetchall():
            db.execute(f"DROP {kind} IF EXISTS temp.{name}")  # This undoes `emulate`.
        if format_of(db) == FORMAT:
            return
        for table, definition in self._new_tables(db):
            db.execute(f"CREATE TABLE {table} {definition}")
        for table, column, definition, _ in self._new_columns(db):
            db.execute(f"ALTER TABLE {table} ADD COLUMN {column} {definition}")
            if value := self.computed.get(f"{table}.{column}"):
                db.execute(f"UPDATE {table} SET {column} = {value}")
        self._upgrade_meta(db)
        db.execute(f"PRAGMA user_version = {FORMAT}")

    def emulate(self, db: sqlite3.Connection) -> None:
        """Make a file look current to this connection, without writing to the file."""
        if format_of(db) == FORMAT:
            return
        for table, definition in self._new_tables(db):
            db.execute(f"CREATE TEMP TABLE {table} {definition}")
        added: dict[str, list[str]] = {}
        for table, column, _, default in self._new_columns(db):
            value = self.computed.get(f"{table}.{column}", default)
            added.setdefault(table, []).append(f"{value} AS {column}")
        for table, columns in added.items():
            old = [row[1] for row in db.execute(f"PRAGMA main.table_info({table})")]
            query = f"SELECT {', '.join(old + columns)} FROM main.{table}"
            db.execute(f"CREATE TEMP VIEW {table} AS {query}")
        if self.upgrade_meta:
            db.execute("CREATE TEMP TABLE meta AS SELECT * FROM main.meta")
            self._upgrade_meta(db)

    def _missing(self, db: sqlite3.Connection) -> list[str]:
        return [name for new in range(format_of(db), FORMAT) for name in self.added[new + 1]]

    def _new_tables(self, db: sqlite3.Connection) -> Iterator[tuple[str, str]]:
        missing = self._missing(db)
        for table, sql in self._describe("SELECT name, sql FROM sqlite_master"):
            if table in missing:
                yield table, sql[sql.index("(") :]

    def _new_columns(self, db: sqlite3.Connection) -> Iterator[tuple[str, str, str, str]]:
        """Yield the table, name, definition and default of each column that an old table lacks."""
        missing = self._missing(db)
        for table, column, kind, required, default in self._describe(
            'SELECT m.name, c.name, c.type, c."notnull", c.dflt_value'
            " FROM sqlite_master AS m, pragma_table_info(m.name) AS c ORDER BY m.name, c.cid"
        ):
            if f"{table}.{column}" in missing and table not in missing:
                clauses = [kind, "NOT NULL" * required, f"DEFAULT {default}" if default else ""]
                yield table, column, " ".join(clauses), default or "NULL"

    def _describe(self, query: str) -> list[Any]:
        with closing(sqlite3.connect(":memory:")) as current:
            current.executescript(self.tables)
            return current.execute(query).fetchall()

    def _upgrade_meta(self, db: sqlite3.Connection) -> None:
        if self.upgrade_meta:
            try:
                meta = {key: json.loads(value) for key, value in db.execute("SELECT * FROM meta")}
                self.upgrade_meta(db, meta)
            except (TypeError, ValueError, KeyError, AttributeError) as error:
                raise sqlite3.DatabaseError(f"its conditions: {error}") from None
            rows = [(key, json.dumps(value)) for key, value in meta.items()]
            db.execute("DELETE FROM meta")
            db.executemany("INSERT INTO meta VALUES (?, ?)", rows)


def _upgrade_meta(db: sqlite3.Connection, meta: dict[str, Any]) -> None:
    """Spell out the conditions that an old file left unsaid, since the defaults have changed."""
    conditions = meta["conditions"]
    conditions.setdefault("deals", "paired")
    if "gauntlet" not in conditions and not meta.get("arena"):
        conditions |= _seatings_of_format_1(db, conditions["rules"]["players"])


def _seatings_of_format_1(db: sqlite3.Connection, players: int) -> dict[str, Any]:
    """Format 1 did not store --gauntlet or --seatings, so tell them from the first schedule."""
    rows = db.execute("SELECT bots FROM pairings WHERE seed = 1")
    tables = [set(json.loads(bots)) for (bots,) in rows]
    bots = set[int]().union(*tables)
    if len(tables) == math.comb(len(bots), players):
        return {}
    if all(min(bots) in table for table in tables):
        return {"gauntlet": True}
    return {"seatings": len(tables)}


def owners_by_name(bots: Iterable[Entry], invited: dict[str, int]) -> dict[int, int]:
    """Format 1 recorded no owners, and stored each bot under the name that was invited."""
    return {bot.id: invited[bot.name] for bot in bots if bot.name in invited}


def is_clutter_of_format_2(path: Path) -> bool:
    """The digests of formats 1 and 2 cover all of a bot's folder but these."""
    caches = "__pycache__", ".hypothesis", ".mypy_cache", ".pytest_cache", ".ruff_cache"
    return path.name in (".git", ".hg", "__MACOSX", ".DS_Store", *caches)


TOURNAMENT = History(
    schema.TABLES,
    added={
        2: [
            "bots.class_name",
            "bots.params",
            "bots.entered_at",
            "pairings.round",
            "pairings.shared_deals",
            "pending",
            "owners",
        ],
        3: [
            "faults.judged",
            "games.luck",
            "games.redeal",
            "owners.label",
        ],
    },
    upgrade_meta=_upgrade_meta,
)

ENTRANTS = History(
    schema.ENTRANTS_TABLES,
    added={
        2: [
            "entrants.id",
            "entrants.invited_as",
            "entrants.alias",
            "entrants.email",
            "entrants.members",
            "entrants.extension",
            "entrants.removed",
        ],
        3: ["entrants.unchecked"],
    },
    computed={"entrants.id": "rowid", "entrants.invited_as": "name"},
)
