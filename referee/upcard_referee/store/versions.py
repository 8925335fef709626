"""The queries that only an arena makes of its tournament file."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Literal

from upcard_referee.records.privacy import Reader, bot_visible_to, visible_to
from upcard_referee.schedule.pairing import Pairing
from upcard_referee.store import migrations, schema
from upcard_referee.store.entrants import Entrant
from upcard_referee.store.lock import sqlite_uri
from upcard_referee.store.reader import Store
from upcard_referee.store.writer import Writer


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


def label(store: Store, bot: int) -> str:
    """Return what a bot's owner called the upload, if anything."""
    row = store.db.execute("SELECT label FROM owners WHERE bot = ?", [bot]).fetchone()
    return str(row[0]) if row else ""


def rename(writer: Writer, bot: int, name: str) -> None:
    writer.db.execute("UPDATE bots SET name = ? WHERE id = ?", (name, bot))
    writer.seal()


def contests_done(store: Store, pairing: Pairing) -> int:
    best_of = store.conditions.rules.best_of
    ids = [pairing.contest(place).game_id(0, best_of) for place in (0, pairing.contests)]
    query = "SELECT count(DISTINCT contest) FROM games WHERE id >= ? AND id < ?"
    return int(store.db.execute(query, ids).fetchone()[0])


def copy_whole(store: Store, path: Path) -> None:
    path.touch(0o600, exist_ok=False)
    with closing(sqlite3.connect(path)) as copy:
        store.db.backup(copy)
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
