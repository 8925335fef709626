"""Add up a file's results in SQLite and NumPy, so that nothing reads its games one by one."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from upcard import FaultKind
from upcard_referee.records.progress import Progress
from upcard_referee.schedule.formats import contests_to_come
from upcard_referee.schedule.pairing import Results, Tally
from upcard_referee.stats.ratings import Array, Matchups
from upcard_referee.stats.skill import weight_in_series
from upcard_referee.store.game_list import COUNTED
from upcard_referee.store.reader import Store, damaged
from upcard_referee.store.writer import bots_in_pending_games, pending_contests

Spans = Sequence[tuple[int, int]]
"""Ranges of games, each as its first id and its last."""
LuckOf = Callable[[Array, Array], Array]
"""Takes games' ids and their stored luck, with NaN where there is none, and returns their luck."""

_MEASURES = "score", "draws", "total", "skill"
_ROWS_AT_A_TIME = 50_000
_FAULTS = "faults CROSS JOIN seats USING (game, seat) CROSS JOIN games ON id = game"


class FaultTally(NamedTuple):
    """One bot's faults of one kind."""

    bot: int
    kind: FaultKind
    games: int
    first_game: int


def tallies(store: Store) -> dict[tuple[int, int], Tally]:
    """Return the results by the ids of a pairing and a bot, in that order."""
    return _tallies(store, "pairing, bot", "1")


def bot_tallies(store: Store, *, counted: bool) -> dict[int, Tally]:
    """With `counted`, look only at the games that the standings count."""
    found = _tallies(store, "NULL, bot", COUNTED if counted else "1")
    return {bot: tally for (_, bot), tally in found.items()}


def _tallies(store: Store, keys: str, where: str) -> dict[tuple[int, int], Tally]:
    players = store.conditions.rules.players
    rows = store.db.execute(
        f"SELECT {keys}, count(contest_outcome), sum(contest_outcome IS 'win'),"
        " sum(contest_outcome IS 'draw'), sum(total), 0,"
        f" sum({players} * total - (SELECT sum(total) FROM seats WHERE game = id)),"
        f" count(contest_outcome) * {players - 1}, count(*), sum(outcome = 'win'), sum(hands),"
        " sum(decisions), sum(hands_won), sum(knocks), sum(gins), sum(undercuts), sum(answers),"
        " total(thinking), max(longest_wait)"
        f" FROM seats CROSS JOIN games ON id = game WHERE {where} GROUP BY 1, 2"
    )
    found = {row[:2]: Tally._make(row[2:]) for row in rows}
    for pairing, bot, contests in store.db.execute(
        f"SELECT {keys}, count(DISTINCT contest) FROM {_FAULTS} WHERE {where} GROUP BY 1, 2"
    ):
        found[pairing, bot] = found[pairing, bot]._replace(forfeits=contests)
    return found


class Schedule(NamedTuple):
    """The pairings that the standings count."""

    pairings: set[int]
    seeds: set[int]
    contests: dict[int, int]
    """How many each bot is to play, by its id."""


def counted_schedule(store: Store) -> Schedule:
    counted = f"(SELECT id AS pairing, * FROM pairings WHERE {COUNTED})"
    seeds = dict(store.db.execute(f"SELECT pairing, seed FROM {counted}"))
    by_bot = f"SELECT value, sum(contests) FROM {counted}, json_each(bots) GROUP BY 1"
    return Schedule(set(seeds), set(seeds.values()), dict(store.db.execute(by_bot)))


def id_spans(store: Store, pairings: Container[int] | None, limits: Mapping[int, int]) -> Spans:
    """Return the games of the pairings, or of the first contests of those that have a limit."""
    best_of, spans = store.conditions.rules.best_of, list[tuple[int, int]]()
    rows = store.db.execute("SELECT id, first_contest - 1, contests FROM pairings ORDER BY id")
    for id_, before, contests in rows:
        if pairings is None or id_ in pairings:
            first, last = before * best_of + 1, (before + limits.get(id_, contests)) * best_of
            if spans and spans[-1][1] + 1 == first:
                first, _ = spans.pop()
            spans.append((first, last))
    return spans


def matchups(
    store: Store, spans: Spans, luck_of: LuckOf | None, *, by_pairing: bool = False
) -> tuple[list[int], dict[str, Matchups]]:
    """Add up the "score", "draws", "total" and "skill" of each group of bots, or each pairing.

    Return the pairings' ids too. The bots are given by their ids, in ascending order. Without
    `luck_of`, the skill is the score.
    """
    players, measures = store.conditions.rules.players, len(_MEASURES)
    shapes = (1 + players,), (), (), (measures, players), (measures, players, players)
    found = [np.zeros((0, *shape)) for shape in shapes]
    for games in _whole_deals(store, spans):
        keys, contests, sums = _by_deal(store, games, luck_of)
        keys[:, 0] *= by_pairing
        deals = keys, contests, np.ones(len(keys)), sums, sums[..., None] * sums[..., None, :]
        keys, *values = map(np.concatenate, zip(found, deals, strict=True))
        order = np.lexsort(keys.T[::-1])
        starts = _starts(keys[order])
        found = [keys[order[starts]], *(np.add.reduceat(each[order], starts) for each in values)]
    keys, contests, counts, sums, products = found
    return keys[:, 0].astype(int).tolist(), {
        name: Matchups(keys[:, 1:].astype(np.intp), contests, counts, sums[:, at], products[:, at])
        for at, name in enumerate(_MEASURES)
    }


def _whole_deals(store: Store, spans: Spans) -> Iterator[Array]:
    """Yield the games as rows of numbers, in bounded memory, without splitting a deal."""
    seats = range(store.conditions.rules.players)
    columns = "".join(
        f", s{n}.bot, s{n}.total, CASE s{n}.contest_outcome"
        " WHEN 'win' THEN 1 WHEN 'draw' THEN 0.5 WHEN 'loss' THEN 0 END"
        for n in seats
    )
    joins = "".join(f" LEFT JOIN seats s{n} ON s{n}.game = id AND s{n}.seat = {n}" for n in seats)
    query = (
        "SELECT pairing, coalesce(pair, contest), id, luck,"
        f" (s0.outcome = 'win') - (s1.outcome = 'win'){columns}"
        f" FROM games{joins} WHERE id BETWEEN ? AND ? ORDER BY id"
    )
    rows: list[Any] = []
    try:
        for row in chain.from_iterable(store.db.execute(query, span) for span in spans):
            if len(rows) >= _ROWS_AT_A_TIME and row[:2] != rows[-1][:2]:
                yield np.array(rows, float)
                rows = []
            rows.append(row)
        if rows:
            yield np.array(rows, float)
    except ValueError as error:
        raise damaged(store.path, f"a game's luck or total is no number: {error}") from None


def _by_deal(store: Store, games: Array, luck_of: LuckOf | None) -> tuple[Array, Array, Array]:
    """Return each deal's pairing and bots, its number of contests, and its sums of the measures."""
    (ids, luck, gains), best_of = games[:, 2:5].T, store.conditions.rules.best_of
    bots, totals, results = (games[:, column::3] for column in (5, 6, 7))
    starts = _starts(games[:, :2])
    # Only the last game of a series has its result.
    contests = np.add.reduceat(~np.isnan(results).any(1), starts, dtype=float)
    if np.isnan(bots).any() or not contests.all():
        raise damaged(store.path, "a game has no result")
    skill = scores = np.nan_to_num(results)
    if luck_of:
        luck = luck_of(ids, luck)
        if best_of > 1:
            before, sums = ((ids - 1) % best_of).astype(int), gains.cumsum() - gains
            leads = (sums - sums[np.arange(len(ids)) - before]).astype(int).tolist()
            luck = luck * list(map(weight_in_series, leads, (best_of - 1 - before).tolist()))
        skill = scores - luck[:, None] * [1, -1]
    measures = np.stack([scores, scores == 0.5, totals, skill], 1)
    in_order = np.take_along_axis(measures, bots.argsort()[:, None], 2)
    keys = np.column_stack([games[starts, 0], np.sort(bots[starts])])
    return keys, contests, np.add.reduceat(in_order, starts)


def _starts(keys: Array) -> NDArray[np.intp]:
    """Return the index of each row that differs from the one before it."""
    return np.flatnonzero(np.diff(keys, axis=0, prepend=np.nan).any(1))


def fault_tallies(store: Store, *, counted: bool) -> Iterator[FaultTally]:
    """With `counted`, look only at the games that the standings count."""
    rows = store.db.execute(
        f"SELECT bot, kind, count(*), min(game) FROM {_FAULTS}"
        f" WHERE {COUNTED if counted else 1} GROUP BY bot, kind"
    )
    return (FaultTally(bot, FaultKind(kind), *rest) for bot, kind, *rest in rows)


SPEED_KEY = "contests_per_second"
"""The key in `meta` under which a running tournament records its speed."""


def stored_results(store: Store) -> Results:
    # A name keeps the place of its first version, and gets the id of its last.
    latest = {bot.name: bot for bot in store.bots().values()}
    bots = [bot.id for bot in latest.values() if bot.current]
    return Results(store.conditions, bots, store.pairings(), cache(lambda: tallies(store)))


def read_progress(store: Store) -> Progress:
    """Count the contests of the current bots."""
    results, done = stored_results(store), store.contests_done()
    current = set(results.bots)
    pairings = [pairing for pairing in results.pairings if current.issuperset(pairing.bots)]
    visible = sum(done.get(pairing.id, 0) for pairing in pairings)
    planned = sum(pairing.contests for pairing in pairings) + contests_to_come(results)
    return Progress(visible + pending_contests(store), planned, store.meta(SPEED_KEY))


def bots_that_played(store: Store) -> set[int]:
    """Return the bots that have made a decision in a stored game, shown or not."""
    shown = store.db.execute("SELECT DISTINCT bot FROM seats WHERE answers > 0")
    return {bot for (bot,) in shown} | bots_in_pending_games(store)
