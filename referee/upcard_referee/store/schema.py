"""The format of a tournament file.

Format 2 is format 1 plus some columns and tables. The additions are listed once, and the list
serves to create a new file, to migrate an old one, and to read an old one without changing it.
"""

import hashlib
import sqlite3
from pathlib import Path
from typing import Any

from upcard_referee.records.game import GameRecord

FORMAT = 2
APPLICATION_ID = int.from_bytes(b"UpCd")

_FORMAT_1 = f"""
PRAGMA application_id = {APPLICATION_ID};

CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);  -- values are JSON

CREATE TABLE bots (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, kind TEXT NOT NULL, source TEXT NOT NULL,
    digest TEXT NOT NULL, version INTEGER NOT NULL, current INTEGER NOT NULL
);

CREATE TABLE seeds (
    id INTEGER PRIMARY KEY, hash TEXT NOT NULL, secret BLOB NOT NULL, published INTEGER NOT NULL
);

CREATE TABLE pairings (
    id INTEGER PRIMARY KEY, bots TEXT NOT NULL, paired INTEGER NOT NULL, contests INTEGER NOT NULL,
    first_contest INTEGER NOT NULL, first_pair INTEGER NOT NULL, seed INTEGER NOT NULL
);

CREATE TABLE games (
    id INTEGER PRIMARY KEY, pairing INTEGER NOT NULL, contest INTEGER NOT NULL, pair INTEGER,
    leg INTEGER NOT NULL, ended_at REAL NOT NULL, hands INTEGER NOT NULL,
    decisions INTEGER NOT NULL, checksum BLOB NOT NULL
);
CREATE INDEX games_by_end ON games (ended_at);

-- This is separate from `games`, so that counting games does not read their cards.
CREATE TABLE plays (game INTEGER PRIMARY KEY, hands BLOB NOT NULL);

CREATE TABLE seats (
    game INTEGER NOT NULL, seat INTEGER NOT NULL, bot INTEGER NOT NULL, outcome TEXT NOT NULL,
    contest_outcome TEXT, score INTEGER NOT NULL, total INTEGER NOT NULL,
    hands_won INTEGER NOT NULL, knocks INTEGER NOT NULL, gins INTEGER NOT NULL,
    undercuts INTEGER NOT NULL, rng_seed INTEGER NOT NULL, answers INTEGER NOT NULL,
    thinking REAL NOT NULL, longest_wait REAL NOT NULL,
    PRIMARY KEY (game, seat)
) WITHOUT ROWID;

CREATE TABLE faults (
    game INTEGER NOT NULL, seat INTEGER NOT NULL, kind TEXT NOT NULL, message TEXT NOT NULL,
    detail TEXT NOT NULL, position TEXT NOT NULL, legal_moves TEXT NOT NULL,
    PRIMARY KEY (game, seat)
);

CREATE TABLE notes (
    game INTEGER NOT NULL, hand INTEGER NOT NULL, move INTEGER NOT NULL, seat INTEGER NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (game, hand, move)
) WITHOUT ROWID;
"""

_ADDED_COLUMNS = {
    # For each table: the column, its type, and its value in the rows that format 1 wrote.
    "bots": [
        ("class_name", "TEXT NOT NULL", "''"),
        ("params", "TEXT NOT NULL", "'{}'"),  # a JSON object
        ("entered_at", "REAL", "NULL"),
    ],
    "pairings": [
        ("round", "INTEGER", "NULL"),
        ("shared_deals", "INTEGER", "NULL"),
    ],
}

_ADDED_TABLES = [
    # Games that have ended but may not be shown yet. Only store/pending.py reads their contents.
    """pending (
        game INTEGER PRIMARY KEY, pairing INTEGER NOT NULL, contest INTEGER NOT NULL,
        facts TEXT NOT NULL, hands BLOB NOT NULL
    )""",
    # In an arena, the id in entrants.db of each bot's entrant, whose name may change.
    "owners (bot INTEGER PRIMARY KEY, entrant INTEGER NOT NULL)",
]

_MIGRATION = [
    *(
        f"ALTER TABLE {table} ADD COLUMN {column} {kind} DEFAULT {default}"
        for table, columns in _ADDED_COLUMNS.items()
        for column, kind, default in columns
    ),
    *(f"CREATE TABLE {table}" for table in _ADDED_TABLES),
    f"PRAGMA user_version = {FORMAT}",
]

TABLES = f"{_FORMAT_1}{';'.join(_MIGRATION)};"
"""The script that creates an empty file in the current format."""
TABLES_OF_FORMAT_1 = f"{_FORMAT_1}PRAGMA user_version = 1;"

_CONDITIONS_OF_FORMAT_1 = {"rules", "games", "rank_by", "tables", "strikes", "sandbox", "memory"}
_CONDITIONS_OF_FORMAT_1 |= {"move_time", "game_time", "start_time", "grace"}


def conditions_in_format_1(conditions: dict[str, Any]) -> dict[str, Any]:
    """Leave out of the stored conditions all that a reader of format 1 would refuse."""
    kept = {key: value for key, value in conditions.items() if key in _CONDITIONS_OF_FORMAT_1}
    return {**kept, "rank_by": "wins"} if kept["rank_by"] == "skill" else kept


def format_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def migrate(db: sqlite3.Connection) -> None:
    """Bring a format 1 file up to date. Run it in one transaction, so that a kill undoes it all."""
    for statement in _MIGRATION:
        db.execute(statement)


def emulate_current_format(db: sqlite3.Connection) -> None:
    """Make a format 1 file look current to this connection, without writing to the file.

    SQLite looks a name up among the connection's temporary views and tables first.
    """
    for table, columns in _ADDED_COLUMNS.items():
        added = ", ".join(f"{default} AS {column}" for column, _, default in columns)
        db.execute(f"CREATE TEMP VIEW {table} AS SELECT *, {added} FROM main.{table}")
    for table in _ADDED_TABLES:
        db.execute(f"CREATE TEMP TABLE {table}")


def checksum(game: GameRecord) -> bytes:
    """Return a short hash that exposes a legal edit, such as one discard swapped for another."""
    faults = [f"{fault.seat} {fault.kind}" for fault in game.faults]
    facts = " ".join([str(game.id), *faults]).encode()
    return hashlib.sha256(facts + b"\n" + game.packed_hands).digest()[:8]


def is_tournament_file(path: Path) -> bool:
    """Check a file's header. Closing it drops SQLite's locks, so it must not be open as a store."""
    with path.open("rb") as file:
        header = file.read(72)
    return header.startswith(b"SQLite format 3\0") and header[68:] == APPLICATION_ID.to_bytes(4)
