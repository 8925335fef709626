"""Sum up results in SQLite, so that the standings never read the games one by one."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations_with_replacement
from typing import Literal, NamedTuple

from upcard import FaultKind
from upcard_referee.records.progress import Progress
from upcard_referee.schedule.pairing import Results, Tally
from upcard_referee.schedule.rounds import contests_to_come
from upcard_referee.store.game_list import COUNTED
from upcard_referee.store.reader import Store
from upcard_referee.store.writer import bots_in_pending_games, pending_contests

_MEASURES = {
    "score": "CASE contest_outcome WHEN 'win' THEN 1 WHEN 'draw' THEN 0.5 ELSE 0 END",
    "total": "total",
}
_FAULTS = "faults CROSS JOIN seats USING (game, seat) CROSS JOIN games ON id = game"


class FaultTally(NamedTuple):
    """One bot's faults of one kind."""

    bot: int
    kind: FaultKind
    games: int
    first_game: int


def tallies(store: Store) -> dict[tuple[int, int], Tally]:
    """Return the results by the ids of a pairing and a bot, in that order."""
    rows = store.db.execute(
        "SELECT pairing, bot, count(contest_outcome), sum(contest_outcome IS 'win'),"
        " sum(contest_outcome IS 'draw'), sum(total), 0,"
        " sum(?1 * total - (SELECT sum(total) FROM seats WHERE game = id)),"
        " count(contest_outcome) * (?1 - 1), count(*), sum(outcome = 'win'), sum(hands),"
        " sum(decisions), sum(hands_won), sum(knocks), sum(gins), sum(undercuts), sum(answers),"
        " total(thinking), max(longest_wait)"
        " FROM seats CROSS JOIN games ON id = game GROUP BY pairing, bot ORDER BY pairing, bot",
        [store.conditions.rules.players],
    )
    found = {row[:2]: Tally._make(row[2:]) for row in rows}
    for pairing, bot, contests in store.db.execute(
        f"SELECT pairing, bot, count(DISTINCT contest) FROM {_FAULTS} GROUP BY pairing, bot"
    ):
        found[pairing, bot] = found[pairing, bot]._replace(forfeits=contests)
    return found


def products(store: Store, measure: Literal["score", "total"]) -> dict[int, tuple[float, ...]]:
    """Return each pairing's number of deals, then its sums of the products of two measures.

    A deal is a pair, or a contest that is not paired, and a bot's measure is summed over it.
    Bots go in the order of their ids, and products as in `combinations_with_replacement`.
    """
    places = range(store.conditions.rules.players)
    by_id = "SELECT value FROM json_each(bots) ORDER BY value LIMIT 1 OFFSET"
    bots = ", ".join(f"({by_id} {place}) AS bot{place}" for place in places)
    sums = ", ".join(
        f"total({_MEASURES[measure]}) FILTER (WHERE bot = bot{place}) AS sum{place}"
        for place in places
    )
    terms = ", ".join(
        f"total(sum{a} * sum{b})" for a, b in combinations_with_replacement(places, 2)
    )
    # `LIMIT -1` makes SQLite parse each pairing's JSON once, rather than once for each seat.
    rows = store.db.execute(
        f"SELECT pairing, count(*), {terms} FROM ("
        f" SELECT pairing, {sums} FROM seats CROSS JOIN games ON games.id = game"
        f" CROSS JOIN (SELECT id, {bots} FROM pairings LIMIT -1) AS seated ON seated.id = pairing"
        " GROUP BY pairing, coalesce(pair, contest)"
        ") GROUP BY pairing"
    )
    return {row[0]: row[1:] for row in rows}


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
