"""The current format of a tournament file, and of an arena's file of entrants.

A new column goes at the end of its table, with a default. `migrations.py` lists each new table.
"""

import hashlib
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

from upcard_referee.errors import UpcardError
from upcard_referee.records.game import GameRecord

FORMAT = 3
OLDEST_SQLITE = (3, 32)
APPLICATION_ID = int.from_bytes(b"UpCd")
ENTRANTS_APPLICATION_ID = int.from_bytes(b"UpCa")

TABLES = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};

CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);  -- values are JSON

CREATE TABLE bots (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, kind TEXT NOT NULL, source TEXT NOT NULL,
    digest TEXT NOT NULL, version INTEGER NOT NULL, current INTEGER NOT NULL,
    class_name TEXT NOT NULL DEFAULT '',
    params TEXT NOT NULL DEFAULT '{{}}',  -- a JSON object
    entered_at REAL DEFAULT NULL
);

-- In an arena, the id in entrants.db of each bot's entrant, whose name may change.
CREATE TABLE owners (
    bot INTEGER PRIMARY KEY, entrant INTEGER NOT NULL,
    label TEXT NOT NULL DEFAULT ''  -- the upload's file name, which only its owner may see
);

CREATE TABLE seeds (
    id INTEGER PRIMARY KEY, hash TEXT NOT NULL, secret BLOB NOT NULL, published INTEGER NOT NULL
);

CREATE TABLE pairings (
    id INTEGER PRIMARY KEY, bots TEXT NOT NULL, paired INTEGER NOT NULL, contests INTEGER NOT NULL,
    first_contest INTEGER NOT NULL, first_pair INTEGER NOT NULL, seed INTEGER NOT NULL,
    round INTEGER DEFAULT NULL, shared_deals INTEGER DEFAULT NULL
);

CREATE TABLE games (
    id INTEGER PRIMARY KEY, pairing INTEGER NOT NULL, contest INTEGER NOT NULL, pair INTEGER,
    leg INTEGER NOT NULL, ended_at REAL NOT NULL, hands INTEGER NOT NULL,
    decisions INTEGER NOT NULL, checksum BLOB NOT NULL,
    luck REAL DEFAULT NULL,  -- seat 0's, in a game of two players
    redeal INTEGER NOT NULL DEFAULT 0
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
    judged INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (game, seat)
);

CREATE TABLE notes (
    game INTEGER NOT NULL, hand INTEGER NOT NULL, move INTEGER NOT NULL, seat INTEGER NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (game, hand, move)
) WITHOUT ROWID;

-- Games that have ended but may not be shown yet. Only `PendingContests` reads their contents.
CREATE TABLE pending (
    game INTEGER PRIMARY KEY, pairing INTEGER NOT NULL, contest INTEGER NOT NULL,
    facts TEXT NOT NULL, hands BLOB NOT NULL
);
"""

ENTRANTS_TABLES = f"""
PRAGMA application_id = {ENTRANTS_APPLICATION_ID};
PRAGMA user_version = {FORMAT};

CREATE TABLE IF NOT EXISTS settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);  -- values are JSON

CREATE TABLE IF NOT EXISTS entrants (
    name TEXT PRIMARY KEY, token_hash TEXT UNIQUE, invited_at REAL NOT NULL,
    withdrawn INTEGER NOT NULL, id INTEGER, invited_as TEXT, alias TEXT,
    email TEXT NOT NULL DEFAULT '',
    members TEXT NOT NULL DEFAULT '[]',
    extension TEXT NOT NULL DEFAULT 'null',
    removed INTEGER NOT NULL DEFAULT 0,
    unchecked TEXT NOT NULL DEFAULT 'null'
);
"""


def require_sqlite() -> None:
    """Refuse an SQLite that would fail on one of our queries, as if the file were at fault."""
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        problem = f"Upcard needs SQLite {'.'.join(map(str, OLDEST_SQLITE))} or later"
    elif not _has_json():
        problem = "Upcard needs an SQLite with JSON functions"
    else:
        return
    raise UpcardError(
        f"{problem}, and this Python has SQLite {sqlite3.sqlite_version}. No file was touched.",
        hint="Run Upcard on a Python that brings its own SQLite: add --managed-python to your "
        "`uv` command, or use conda's or python.org's.",
    )


@cache
def _has_json() -> bool:
    with closing(sqlite3.connect(":memory:")) as db:
        try:
            db.execute("SELECT json_array_length('[]')")
        except sqlite3.OperationalError:  # They were optional before SQLite 3.38.
            return False
    return True


def pragma(db: sqlite3.Connection, name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchall()[0][0])


def format_of(db: sqlite3.Connection) -> int:
    return pragma(db, "user_version")


def checksum(game: GameRecord) -> bytes:
    """Return a short hash that exposes a legal edit, such as one discard swapped for another."""
    faults = [f"{fault.seat} {fault.kind}" for fault in game.faults]
    facts = " ".join([str(game.id), *faults]).encode()
    played = hashlib.sha256(facts + b"\n" + game.packed_hands).digest()[:8]
    return played if game.luck is None else checksum_with_luck(played, game.luck)


def checksum_with_luck(played: bytes, luck: float) -> bytes:
    """Luck is stored after its game, and then extends the game's checksum."""
    return hashlib.sha256(played + repr(luck).encode()).digest()[:8]


def is_tournament_file(path: Path) -> bool:
    """Check a file's header. Closing it drops SQLite's locks, so it must not be open as a store."""
    with path.open("rb") as file:
        header = file.read(72)
    return header.startswith(b"SQLite format 3\0") and header[68:] == APPLICATION_ID.to_bytes(4)
