"""The queries with which `verify` checks a file's structure."""

import hashlib
import json

from upcard_referee.store.reader import Store

SEAL_KEY = "seal"


def seal(store: Store) -> str:
    """Return a checksum of what decides the standings, other than the games."""
    facts = [
        store.db.execute("SELECT id, name, kind, version, current FROM bots ORDER BY 1").fetchall(),
        store.db.execute("SELECT count(*), total(contests) FROM pairings").fetchone(),
        [store.meta("conditions").get(key) for key in ("rank_by", "format")],
    ]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]


def is_sealed(store: Store) -> bool:
    """Return whether those facts are as Upcard left them. Only format 3 has a seal."""
    return store.meta(SEAL_KEY) in (None, seal(store))


def damage(store: Store) -> str | None:
    """Return what SQLite finds wrong with the file, if anything."""
    (finding,) = store.db.execute("PRAGMA quick_check(1)").fetchone()
    return None if finding == "ok" else " ".join(finding.split())


def last_game_ids(store: Store) -> dict[int, int]:
    """Return the id of each pairing's last game."""
    return dict(store.db.execute("SELECT pairing, max(id) FROM games GROUP BY pairing"))


def checksums(store: Store, first: int, last: int) -> dict[int, bytes]:
    query = "SELECT id, checksum FROM games WHERE id BETWEEN ? AND ?"
    return dict(store.db.execute(query, (first, last)))


def first_unscheduled_game(store: Store) -> int | None:
    """Find a game whose id does not belong to the pairing that it names."""
    (game_id,) = store.db.execute(
        "SELECT min(games.id) FROM games LEFT JOIN pairings ON pairings.id = pairing"
        " WHERE pairings.id IS NULL OR seed NOT IN (SELECT id FROM seeds) OR games.id"
        " NOT BETWEEN (first_contest - 1) * ?1 + 1 AND (first_contest + contests - 1) * ?1",
        [store.conditions.rules.best_of],
    ).fetchone()
    return game_id  # type: ignore[no-any-return]


def first_partial_game(store: Store) -> int | None:
    """Find a game that is in some of the tables and not in others."""
    orphans = [
        f"SELECT game FROM {table} WHERE game NOT IN (SELECT id FROM games)"
        for table in ("plays", "seats", "faults", "notes")
    ]
    (game_id,) = store.db.execute(
        "SELECT min(id) FROM (SELECT id FROM games WHERE id NOT IN (SELECT game FROM plays)"
        f" UNION ALL {' UNION ALL '.join(orphans)})"
    ).fetchone()
    return game_id  # type: ignore[no-any-return]
