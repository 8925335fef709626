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


def stored_checksum(store: Store, game_id: int) -> object:
    return store.db.execute("SELECT checksum FROM games WHERE id = ?", [game_id]).fetchone()[0]


def misplaced_games(store: Store) -> list[tuple[int, str]]:
    """Return the first game that has each flaw of structure, with the words for that flaw."""
    orphans = "".join(
        f" UNION ALL SELECT game FROM {table} WHERE game NOT IN (SELECT id FROM games)"
        for table in ("plays", "seats", "faults", "notes")
    )
    partial = f"SELECT id FROM games WHERE id NOT IN (SELECT game FROM plays){orphans}"
    unscheduled = (
        "SELECT games.id FROM games LEFT JOIN pairings ON pairings.id = pairing"
        " WHERE pairings.id IS NULL OR seed NOT IN (SELECT id FROM seeds) OR games.id NOT BETWEEN"
        " (first_contest - 1) * :best_of + 1 AND (first_contest + contests - 1) * :best_of"
    )
    flaws = {"is missing in part": partial, "is not in the schedule": unscheduled}
    if not store.meta("excerpt"):
        # A pairing that was deleted leaves a gap in the ids, after the games of the one before it.
        flaws["is missing"] = (
            "SELECT (first_contest + contests - 1) * :best_of + 1 AS id FROM (SELECT id AS pairing,"
            " first_contest, contests FROM pairings UNION ALL SELECT 0, 1, 0) WHERE pairing + 1"
            " NOT IN (SELECT id FROM pairings) AND pairing < (SELECT max(id) FROM pairings)"
        )
    values = {"best_of": store.conditions.rules.best_of}
    firsts = (
        (store.db.execute(f"SELECT min(id) FROM ({query})", values).fetchone()[0], words)
        for words, query in flaws.items()
    )
    return [(game_id, words) for game_id, words in firsts if game_id is not None]
