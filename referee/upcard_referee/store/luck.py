"""The luck of a file's games.

A run that goes by skill stores each game's luck with it, so its results never change with a later
model. Any other game has its luck worked out whenever it is asked for, and the file stays as it is.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from upcard_referee.records.game import GameRecord
from upcard_referee.stats.luck import STYLE_GAMES, EarlierGame
from upcard_referee.stats.ratings import Array
from upcard_referee.stats.skill import SkillSums, require_two_players
from upcard_referee.store.lock import has_writer
from upcard_referee.store.reader import Store, damaged, open_store
from upcard_referee.store.results import LuckOf, Spans, id_spans, matchups, read_progress
from upcard_referee.store.schema import checksum_with_luck
from upcard_referee.store.writer import Writer

Progress = Callable[[int, int], None]
"""Called with the games done and the games in all, whenever luck has had to be worked out."""

_GAMES_A_QUERY = 128
_MOST_GAMES_TO_WAIT_FOR = 1000
_MOST_LUCK = 1000


def with_luck(store: Store, games: Iterable[GameRecord]) -> list[GameRecord]:
    """Return the games, each with its `luck`. A seat's adjusted result is its result less that."""
    require_two_players(store.conditions.rules)
    games = list(games)
    lucks = measured(store, [game for game in games if game.luck is None])
    return [replace(game, luck=lucks[game.id]) if game.luck is None else game for game in games]


def luck_by_seat(game: GameRecord) -> list[float]:
    """Return both seats' luck in a game that `with_luck` returned."""
    assert game.luck is not None
    return [game.luck, 0.0 - game.luck]


def chances_of(store: Store, game: GameRecord) -> dict[str, Any]:
    """Return the chance to win move by move, as `stats.luck.game.chances` describes it.

    The totals are the stored ones, so that a replay agrees with the standings.
    """
    from upcard_referee.stats.luck.game import chances

    require_two_players(store.conditions.rules)
    found = chances(game, store.conditions.rules, _earlier_games(store, game))
    return found if game.luck is None else found | {"luck": luck_by_seat(game)}


def measured(store: Store, games: Sequence[GameRecord]) -> dict[int, float]:
    """Work out seat 0's luck in each game, by id, whether or not it is stored."""
    if not games:
        return {}
    from upcard_referee.stats.luck.game import lucks

    found = lucks(((game, _earlier_games(store, game)) for game in games), store.conditions.rules)
    return {game.id: luck for game, luck in zip(games, found, strict=True)}


def _earlier_games(store: Store, game: GameRecord) -> list[EarlierGame]:
    """Return the pairing's last games on other deals before this one, the latest first."""
    rows = store.db.execute(
        "SELECT id, plays.hands, bot != :bot FROM games CROSS JOIN plays ON plays.game = id"
        " CROSS JOIN seats ON seats.game = id AND seat = 0"
        " WHERE id < :id AND id > (SELECT (first_contest - 1) * :best_of FROM pairings"
        " WHERE id = :pairing) AND coalesce(pair, contest) != coalesce(:pair, :contest)"
        " ORDER BY id DESC LIMIT :most",
        {
            "id": game.id,
            "bot": game.seats[0].bot,
            "pairing": game.pairing,
            "pair": game.pair,
            "contest": game.contest,
            "best_of": store.conditions.rules.best_of,
            "most": STYLE_GAMES,
        },
    )
    return list(map(EarlierGame._make, rows))


def unmeasured_games(store: Store) -> dict[int, range]:
    """Return, by pairing, the ids of the contests that have games with no stored luck."""
    best_of = store.conditions.rules.best_of
    rows = store.db.execute(
        "SELECT pairing, min(contest), max(contest) FROM games WHERE luck IS NULL GROUP BY pairing"
    )
    return {id_: range((first - 1) * best_of + 1, last * best_of + 1) for id_, first, last in rows}


def measure_games(path: Path, ranges: Iterable[range]) -> dict[int, float]:
    """Work out the luck that the games with these ids lack. A worker process calls this."""
    with open_store(path) as store:
        games = (game for ids in ranges for game in store.games(ids.start, ids.stop - 1))
        return measured(store, [game for game in games if game.luck is None])


def store_luck(writer: Writer, lucks: Mapping[int, float]) -> None:
    writer.db.create_function("with_luck", 2, checksum_with_luck)
    with writer.transaction():
        writer.db.executemany(
            "UPDATE games SET luck = ?, checksum = with_luck(checksum, ?)"
            " WHERE id = ? AND luck IS NULL",
            [(luck, luck, id_) for id_, luck in lucks.items()],
        )


def _is_measuring(store: Store) -> bool:
    """Return whether a run or an arena is at work on the file, and will store the missing luck.

    Once its games are all played, the results must be final, so readers no longer leave the luck
    to it. The exception is an arena that has begun on the many games of an earlier release.
    """
    if store.conditions.rank_by != "skill" or not has_writer(store.path):
        return False
    (missing,) = store.db.execute("SELECT count(*) FROM games WHERE luck IS NULL").fetchone()
    done, planned, _ = read_progress(store)
    return done < planned or (bool(store.meta("arena")) and missing > _MOST_GAMES_TO_WAIT_FOR)


def skill_sums(
    store: Store,
    pairings: Container[int] | None = None,
    progress: Progress | None = None,
    *,
    first_contests: Mapping[int, int] | None = None,
) -> dict[int, SkillSums]:
    """Add up the adjusted results of each pairing that has games, or only of those given.

    `first_contests` says, by pairing id, how many of the first contests to count.
    """
    spans = id_spans(store, pairings, first_contests or {})
    luck = luck_of(store, spans, progress, live=False)
    ids, found = matchups(store, spans, luck, by_pairing=True)
    bots, contests, deals, sums, products = found["skill"]
    counts = contests.astype(int), deals.astype(int)
    columns = bots, *counts, sums, products.diagonal(0, 1, 2), found["score"].sums
    return dict(zip(ids, map(SkillSums, *(each.tolist() for each in columns)), strict=True))


def luck_of(store: Store, spans: Spans, progress: Progress | None, *, live: bool = True) -> LuckOf:
    """Return a function that works out the luck that some of these games lack.

    In `live` standings, a game whose luck a run will store counts with its real result until then.
    That has the same expected value, and keeps pages from waiting.
    """
    require_two_players(store.conditions.rules)
    count = "SELECT count(*) FROM games WHERE luck IS NULL AND id BETWEEN ? AND ?"
    done, missing = 0, sum(store.db.execute(count, span).fetchone()[0] for span in spans)
    leave_to_run = live and missing and _is_measuring(store)

    def filled(ids: Array, luck: Array) -> Array:
        nonlocal done
        if len(wrong := ids[abs(luck) >= _MOST_LUCK]):
            raise damaged(store.path, f"the luck of game {wrong[0]:.0f} is no number of wins")
        gaps, luck = np.flatnonzero(np.isnan(luck)), np.nan_to_num(luck)
        for start in range(0, 0 if leave_to_run else len(gaps), _GAMES_A_QUERY):
            rows = gaps[start : start + _GAMES_A_QUERY]
            games = [_record(store, int(id_)) for id_ in ids[rows]]
            luck[rows] = list(measured(store, games).values())
            if progress:
                progress(done := done + len(rows), missing)
        return luck

    return filled


def _record(store: Store, game_id: int) -> GameRecord:
    if (game := store.game(game_id)) is None:
        raise damaged(store.path, f"game {game_id} has no cards")
    return game
