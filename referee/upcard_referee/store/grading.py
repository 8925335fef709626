"""The queries that grading needs: a bot's results in one pairing, and relabelling a stored bot."""

from typing import NamedTuple

from upcard import FaultKind
from upcard_referee.records.game import Entry, FaultRecord
from upcard_referee.store.reader import Store
from upcard_referee.store.writer import Writer, stored_path


class Tally(NamedTuple):
    """One bot's results in one pairing. Under `best_of`, all but the forfeits count series."""

    games: int
    wins: int
    draws: int
    forfeits: int


def tallies(store: Store) -> dict[tuple[int, int], Tally]:
    """Return the results by pairing and bot."""
    rows = store.db.execute(
        "SELECT pairing, bot, count(contest_outcome), total(contest_outcome = 'win'),"
        " total(contest_outcome = 'draw'), count(kind)"
        " FROM games JOIN seats ON game = id LEFT JOIN faults USING (game, seat) GROUP BY 1, 2"
    )
    return {(pairing, bot): Tally(*map(int, counts)) for pairing, bot, *counts in rows}


def first_faults(store: Store) -> dict[tuple[int, int], FaultRecord]:
    """Return each bot's earliest fault in each pairing, by pairing and bot."""
    rows = store.db.execute(
        "SELECT pairing, bot, min(game), seat, kind, message, detail"
        " FROM faults JOIN seats USING (game, seat) JOIN games ON id = game GROUP BY 1, 2"
    )
    return {
        (pairing, bot): FaultRecord(seat, FaultKind(kind), message, detail)
        for pairing, bot, _, seat, kind, message, detail in rows
    }


def bots_that_failed_to_start(store: Store) -> set[int]:
    query = "SELECT DISTINCT bot FROM faults JOIN seats USING (game, seat) WHERE kind = ?"
    return {bot for (bot,) in store.db.execute(query, [FaultKind.NO_START.value])}


def relabel_bot(writer: Writer, bot: Entry) -> None:
    """Bring a stored bot back into the standings, with the name and the files that it has now."""
    with writer.transaction():
        writer.db.execute(
            "UPDATE bots SET name = ?, version = ?, kind = ?, source = ?, digest = ?, current = 1"
            " WHERE id = ?",
            (bot.name, bot.version, bot.kind, stored_path(bot.source), bot.digest, bot.id),
        )
        writer.seal()
