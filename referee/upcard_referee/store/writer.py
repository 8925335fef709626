"""Write a tournament file. It is in WAL mode while open, and a single file once closed.

Contests end in any order, and the legs of a pair may end a long time apart. A contest is saved as
soon as it ends, so that it survives a kill, but in the `pending` table, whose contents only this
module reads. It moves to the tables that everything else reads once all the legs of its pair and
all the earlier contests of its pairing have ended. So no log, page or download can show cards that
are still to be played, and the visible games never depend on the order in which they ended.
"""

from __future__ import annotations

import hashlib
import json
import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from upcard_referee.errors import InputError
from upcard_referee.records.game import Entry, GameRecord
from upcard_referee.schedule import swiss
from upcard_referee.schedule.pairing import NewPairing, Pairing, whole_rotations
from upcard_referee.settings.conditions import Conditions
from upcard_referee.store import audit, migrations
from upcard_referee.store.files import cannot_write, replacing
from upcard_referee.store.lock import sole_writer
from upcard_referee.store.reader import Store, damaged, game_parts, open_store
from upcard_referee.store.schema import FORMAT, TABLES, checksum, format_of


class Writer(Store):
    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Store all the changes or none. Inside another transaction, this joins that one."""
        if self.db.in_transaction:
            yield
            return
        try:
            with self.db:
                self.db.execute("BEGIN IMMEDIATE")
                yield
        except sqlite3.OperationalError as error:
            raise cannot_write(self.path, error) from None

    def set_meta(self, key: str, value: Any) -> None:
        with self.transaction():
            self.db.execute("REPLACE INTO meta VALUES (?, ?)", (key, json.dumps(value)))
            if key == "conditions":
                self.seal()

    def add_bots(self, entries: Iterable[Entry]) -> None:
        rows = [
            (bot.id, bot.name, bot.kind, stored_path(bot.source), bot.digest, bot.version,
             bot.current, bot.class_name, json.dumps(dict(bot.params)),
             bot.entered_at or time.time())
            for bot in entries
        ]  # fmt: skip
        with self.transaction():
            self._insert("bots", rows)
            self.seal()

    def seal(self) -> None:
        """Call this after any change to the bots or the pairings, or `verify` will report it."""
        self.set_meta(audit.SEAL_KEY, audit.seal(self))

    def set_source(self, bot: int, source: str) -> None:
        """Record where a bot's code has moved to."""
        self._write("UPDATE bots SET source = ? WHERE id = ?", stored_path(source), bot)

    def retire_bot(self, bot: int) -> None:
        """Take a bot out of the standings. Its games stay in the file."""
        with self.transaction():
            self.db.execute("UPDATE bots SET current = 0 WHERE id = ?", [bot])
            self.seal()

    def add_seed(self, secret: bytes) -> int:
        """Store a seed, unpublished, and return its id."""
        digest = hashlib.sha256(secret).hexdigest()
        return self._write("INSERT INTO seeds VALUES (NULL, ?, ?, 0)", digest, secret)

    def schedule(self, new_pairings: Iterable[NewPairing], seed_id: int) -> list[Pairing]:
        """Store pairings that are dealt from that seed, and return them with their ids.

        A pairing is paired unless deals are fresh or shared, or one of its bots is remote.
        """
        with self.transaction():
            remote = {id_ for (id_,) in self.db.execute("SELECT id FROM bots WHERE kind='remote'")}
            deals = self.meta("conditions")["deals"]
            last_id, contest, pair = self.db.execute(
                "SELECT id, first_contest + contests,"
                " first_pair + paired * contests / json_array_length(bots)"
                " FROM pairings ORDER BY id DESC"
            ).fetchone() or (0, 1, 1)
            rows = []
            for id_, (bots, contests, round_, shared) in enumerate(new_pairings, last_id + 1):
                if deals == "shared" and shared is None:
                    shared = 0
                paired = deals == "paired" and shared is None and remote.isdisjoint(bots)
                paired = paired and contests % len(bots) == 0
                seated = json.dumps(bots)
                rows.append((id_, seated, paired, contests, contest, pair, seed_id, round_, shared))
                contest += contests
                pair += paired * contests // len(bots)
            self._insert("pairings", rows)
            self.seal()
        return self.pairings(after=last_id)

    def add_games(self, games: Sequence[GameRecord]) -> None:
        heads = [
            (g.id, g.pairing, g.contest, g.pair, g.leg, g.ended_at, g.hand_count, g.decisions,
             checksum(g), g.luck, g.redeal)
            for g in games
        ]  # fmt: skip
        with self.transaction():
            self._insert("games", heads)
            self._insert("plays", [(g.id, g.packed_hands) for g in games])
            self._insert("seats", [(g.id, i, *s) for g in games for i, s in enumerate(g.seats)])
            self._insert("faults", [(g.id, *fault) for g in games for fault in g.faults])
            self._insert("notes", [(g.id, *note) for g in games for note in g.notes])

    def end_pairing(self, pairing_id: int, contests: int) -> None:
        """Cut a pairing's schedule short, after that many contests."""
        with self.transaction():
            self.db.execute("UPDATE pairings SET contests = ? WHERE id = ?", (contests, pairing_id))
            self.db.execute("DELETE FROM pending WHERE pairing = ?", [pairing_id])
            self.seal()

    def publish_seed(self, seed_id: int) -> None:
        self._write("UPDATE seeds SET published = 1 WHERE id = ?", seed_id)

    def _write(self, statement: str, *values: object) -> int:
        with self.transaction():
            return self.db.execute(statement, values).lastrowid or 0

    def _insert(self, table: str, rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            places = ",".join("?" * len(rows[0]))
            self.db.executemany(f"INSERT INTO {table} VALUES ({places})", rows)


def create_store(
    path: Path,
    conditions: Conditions,
    bots: Sequence[Entry] = (),
    pairings: Sequence[NewPairing | tuple[int, ...]] = (),
    seed: bytes = b"",
    *,
    overwrite: bool = False,
    meta: Mapping[str, Any] | None = None,
) -> None:
    """Create a file, whole or not at all. Only its owner can read it, as it holds the seed.

    A pairing that is given as just its bots' ids plays `conditions.games` contests.
    """
    if conditions.format == "swiss":  # The file must not depend on a later release's default.
        conditions = replace(conditions, rounds=swiss.number_of_rounds(conditions, len(bots)))
    meta = {"conditions": conditions.to_json(), "created_at": time.time(), **(meta or {})}
    if meta.get("kind") != "grading" and _holds_a_grading(path):
        raise InputError(f"{path} holds a class's graded games.", hint="Choose another name.")
    contests = whole_rotations(conditions.games, conditions.rules.players)
    new = [p if isinstance(p, NewPairing) else NewPairing(p, contests) for p in pairings]
    with replacing(path, tournament=True, force=overwrite) as draft:
        draft.touch(0o600)
        try:
            with closing(sqlite3.connect(draft, isolation_level=None)) as db:
                db.execute("PRAGMA journal_mode = MEMORY")
                db.executescript(f"BEGIN; {TABLES}")
                writer = Writer(path, db)
                for key, value in meta.items():
                    writer.set_meta(key, value)
                writer.add_bots(bots)
                if new:
                    writer.schedule(new, writer.add_seed(seed))
                db.commit()
        except sqlite3.OperationalError as error:
            raise cannot_write(path, error) from None


def _holds_a_grading(path: Path) -> bool:
    with suppress(InputError), open_store(path) as store:
        return store.kind == "grading"
    return False


@contextmanager
def open_writer(path: Path) -> Iterator[Writer]:
    """Open a file as its only writer. A file in an older format is migrated first."""
    with open_store(path):
        pass  # This refuses a foreign or newer file before anything is written.
    with sole_writer(path), closing(sqlite3.connect(path, isolation_level=None, timeout=10)) as db:
        try:
            if db.execute("PRAGMA journal_mode").fetchone()[0] != "wal":
                # The switch rewrites one page. With a journal on the disk, a kill during the
                # switch would leave a file that read-only commands cannot open.
                db.execute("PRAGMA journal_mode = MEMORY")
                db.execute("PRAGMA journal_mode = WAL")
            # A power cut may lose the last games, which are played again, but never the file.
            db.execute("PRAGMA synchronous = NORMAL")
        except sqlite3.OperationalError as error:
            raise cannot_write(path, error) from None
        try:
            writer = Writer(path, db)
            if format_of(db) < FORMAT:
                with writer.transaction():
                    migrations.TOURNAMENT.migrate(db)
            yield writer
        finally:
            _merge_log(db)


def _merge_log(db: sqlite3.Connection) -> None:
    """Merge the `-wal` file into the main one. An open reader or a full disk prevents that."""
    db.execute("PRAGMA busy_timeout = 500")
    with suppress(sqlite3.OperationalError):
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        for _ in range(100):
            try:
                db.execute("PRAGMA journal_mode = MEMORY")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname != "SQLITE_BUSY":
                    raise
                time.sleep(0.02)


def stored_path(source: str) -> str | bytes:
    """A path that is not valid Unicode is stored as its bytes."""
    try:
        source.encode()
    except UnicodeEncodeError:
        return os.fsencode(source)
    return source


def pending_contests(store: Store) -> int:
    return int(store.db.execute("SELECT count(DISTINCT contest) FROM pending").fetchone()[0])


def bots_in_pending_games(store: Store) -> set[int]:
    games = (_game(*row) for row in store.db.execute("SELECT * FROM pending"))
    return {seat.bot for game in games for seat in game.seats if seat.answers}


class PendingContests:
    """The contests of one pairing that have ended and are not visible yet.

    Call the methods that write inside the transaction that adds the released games.
    """

    def __init__(self, writer: Writer, pairing: Pairing, released: int) -> None:
        self.released = released
        """How many of the pairing's first contests have left this buffer."""
        self._writer = writer
        self._pairing = pairing
        self._unsaved: dict[int, list[GameRecord]] = {}
        query = "SELECT contest - ? FROM pending WHERE game >= ? AND game < ?"
        ids = self._game_ids(released, pairing.contests)
        self._saved: set[int] = {
            place for (place,) in writer.db.execute(query, (pairing.first_contest, *ids))
        }

    def __len__(self) -> int:
        return len(self._saved) + len(self._unsaved)

    def __contains__(self, place: int) -> bool:
        return place in self._unsaved or place in self._saved

    def add(self, place: int, games: list[GameRecord]) -> bool:
        """Add a contest and return True. Return False for a repeat, which a cluster may send."""
        if place < self.released or place in self:
            return False
        self._unsaved[place] = games
        return True

    def release(self) -> list[list[GameRecord]]:
        """Remove and return the contests that may be shown now: whole pairs, in schedule order."""
        first = stop = self.released
        while stop in self:
            stop += 1
        self.released = stop = stop - stop % self._pairing.legs
        places = range(first, stop)
        if not self._saved.isdisjoint(places):
            self._unsaved |= self._take_saved(first, stop)
            self._saved.difference_update(places)
        return [self._unsaved.pop(place) for place in places]

    def save(self) -> None:
        """Write the contests that must wait to the file, and free their memory."""
        if self._unsaved:
            rows = [_row(game) for games in self._unsaved.values() for game in games]
            self._writer.db.executemany("INSERT INTO pending VALUES (?, ?, ?, ?, ?)", rows)
            self._saved.update(self._unsaved)
            self._unsaved.clear()

    def _take_saved(self, first: int, stop: int) -> dict[int, list[GameRecord]]:
        query = "SELECT * FROM pending WHERE game >= ? AND game < ? ORDER BY game"
        ids, contests = self._game_ids(first, stop), defaultdict(list)
        try:
            for row in self._writer.db.execute(query, ids):
                game = _game(*row)
                contests[game.contest - self._pairing.first_contest].append(game)
        except (ValueError, TypeError, KeyError) as error:
            raise damaged(self._writer.path, f"pairing {self._pairing.id}: {error}") from None
        self._writer.db.execute("DELETE FROM pending WHERE game >= ? AND game < ?", ids)
        return contests

    def _game_ids(self, *places: int) -> list[int]:
        best_of = self._writer.conditions.rules.best_of
        return [self._pairing.contest(place).game_id(0, best_of) for place in places]


def _row(game: GameRecord) -> tuple[Any, ...]:
    head = game.pair, game.leg, game.ended_at, game.hand_count, game.decisions
    facts = json.dumps((head, game.seats, game.faults, game.notes, game.redeal))
    return game.id, game.pairing, game.contest, facts, game.packed_hands


def _game(id_: int, pairing: int, contest: int, facts: str, hands: bytes) -> GameRecord:
    head, seats, faults, notes, *redeal = json.loads(facts)  # Format 2 has no redeal.
    pair, leg, ended_at, hand_count, decisions = head
    return GameRecord(
        id_, pairing, contest, pair, leg, ended_at, hand_count, decisions, hands,
        redeal=redeal[0] if redeal else 0, **game_parts(seats, faults, notes),
    )  # fmt: skip
