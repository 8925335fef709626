"""Everything that knows how an earlier format differs from the current one.

Formats have only gained tables, and columns at the ends of tables. So an old file needs whatever
`schema.py` has and it lacks, and its rows get each new column's default. A writer migrates an old
file. A reader must leave it as it is, and instead gives its own connection temporary views and
tables, in which SQLite looks a name up first.
"""

import json
import math
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from upcard_referee.records.game import Entry
from upcard_referee.store import schema
from upcard_referee.store.schema import FORMAT, format_of

_NEW_TABLES = "pending", "owners"
"""A file that lacks any other table is damaged."""
_COMPUTED = {("entrants", "id"): "rowid", ("entrants", "invited_as"): "name"}
"""The SQL for a column's value in old rows, where that is not its default."""


class History(NamedTuple):
    """How one kind of file came to have its current tables."""

    tables: str
    has_conditions: bool

    def migrate(self, db: sqlite3.Connection) -> None:
        """Bring a file up to date. Run it in one transaction, so that a kill undoes it all."""
        for kind, name in db.execute("SELECT type, name FROM sqlite_temp_master").fetchall():
            db.execute(f"DROP {kind} IF EXISTS temp.{name}")  # This undoes `emulate`.
        if format_of(db) < FORMAT:
            self._complete_tables(db, "main", _add_columns)
            if self.has_conditions:
                _spell_out_conditions(db)
            db.execute(f"PRAGMA user_version = {FORMAT}")

    def emulate(self, db: sqlite3.Connection) -> None:
        """Make a file look current to this connection, without writing to the file."""
        if format_of(db) < FORMAT:
            self._complete_tables(db, "temp", _add_view)
            if self.has_conditions:
                db.execute("CREATE TEMP TABLE meta AS SELECT * FROM main.meta")
                _spell_out_conditions(db)

    def _complete_tables(
        self, db: sqlite3.Connection, where: str, widen: Callable[..., None]
    ) -> None:
        with closing(sqlite3.connect(":memory:")) as current:
            current.executescript(self.tables)
            query = "SELECT name, sql FROM sqlite_master WHERE type = 'table'"
            for table, sql in current.execute(query):
                old = _columns(db, table)
                if not old and table in _NEW_TABLES:
                    db.execute(f"CREATE TABLE {where}.{table} {sql[sql.index('(') :]}")
                elif old and (new := _columns(current, table)[len(old) :]):
                    widen(db, table, new)


def _columns(db: sqlite3.Connection, table: str) -> list[Any]:
    """Return each column's name, its type, whether it is NOT NULL, and its default."""
    return [row[1:5] for row in db.execute(f"PRAGMA main.table_info({table})")]


def _add_columns(db: sqlite3.Connection, table: str, columns: list[Any]) -> None:
    for name, kind, required, default in columns:
        clauses = [kind, "NOT NULL" if required else "", f"DEFAULT {default}" if default else ""]
        db.execute(f"ALTER TABLE {table} ADD COLUMN {name} {' '.join(clauses)}")
        if value := _COMPUTED.get((table, name)):
            db.execute(f"UPDATE {table} SET {name} = {value}")


def _add_view(db: sqlite3.Connection, table: str, columns: list[Any]) -> None:
    # The old columns are named, because `*` would grow if another process migrated the file.
    values = [name for name, *_ in _columns(db, table)]
    for name, _, _, default in columns:
        values.append(f"{_COMPUTED.get((table, name), default or 'NULL')} AS {name}")
    db.execute(f"CREATE TEMP VIEW {table} AS SELECT {', '.join(values)} FROM main.{table}")


def _spell_out_conditions(db: sqlite3.Connection) -> None:
    """Add the conditions that an old file left unsaid, since the defaults have changed."""
    try:
        meta = {key: json.loads(value) for key, value in db.execute("SELECT * FROM meta")}
        conditions = meta["conditions"]
        conditions.setdefault("deals", "paired")
        if "gauntlet" not in conditions and not meta.get("arena"):
            conditions |= _seatings_of_format_1(db, conditions["rules"]["players"])
    except (TypeError, ValueError, KeyError, AttributeError) as error:
        raise sqlite3.DatabaseError(f"its conditions: {error}") from None
    db.execute("UPDATE meta SET value = ? WHERE key = 'conditions'", [json.dumps(conditions)])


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


TOURNAMENT = History(schema.TABLES, has_conditions=True)
ENTRANTS = History(schema.ENTRANTS_TABLES, has_conditions=False)
