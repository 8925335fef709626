"""List the games of a file, filtered and a page at a time, without reading their cards."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from upcard import FaultKind, Outcome
from upcard.rules.game import winner_of
from upcard_referee.errors import InputError, suggestion
from upcard_referee.store.reader import Store

RESULTS = ("win", "loss", "draw", "forfeit")

Order = Literal["id", "latest", "worst"]
"""Games are listed by id, or newest first, or with the bot's heaviest defeat first."""

COUNTED = (
    "pairing NOT IN (SELECT pairings.id FROM pairings, json_each(pairings.bots)"
    " WHERE value IN (SELECT id FROM bots WHERE NOT current))"
)
"""The SQL condition for a game that the standings count: all of its bots are still in play."""

_LARGEST = 2**62


@dataclass(frozen=True, kw_only=True)
class GameFilter:
    """A game must meet every condition that is given. `bot_ids` turns a name into ids."""

    bot: Sequence[int] = ()
    opponent: Sequence[int] = ()
    result: str | None = None
    """One of RESULTS, for `bot`, or else for any seat. `forfeit` is a fault of its own."""
    faults: bool = False
    """Only games with a fault, whoever made it."""
    counted: bool = False
    """Only games that the standings count."""
    series: int | None = None
    pair: int | None = None


class ListedSeat(NamedTuple):
    bot: int
    outcome: Outcome
    contest_outcome: Outcome | None
    score: int
    total: int
    fault: FaultKind | None
    fault_message: str | None
    """Only the bot's owner and the organizer may see this."""


class ListedGame(NamedTuple):
    id: int
    pairing: int
    contest: int
    pair: int | None
    leg: int
    ended_at: float
    hand_count: int
    seats: tuple[ListedSeat, ...]

    @property
    def winner(self) -> int | None:
        return winner_of([seat.outcome for seat in self.seats])


def bot_ids(store: Store, name: str) -> list[int]:
    """Return the ids of a bot's versions. Letter case is ignored if no name matches exactly."""
    bots = store.bots().values()
    name = unicodedata.normalize("NFC", name.strip())
    exact = [bot.id for bot in bots if bot.name == name]
    if ids := exact or [bot.id for bot in bots if bot.name.casefold() == name.casefold()]:
        return ids
    way_out = suggestion(name, dict.fromkeys(bot.name for bot in bots)) if bots else "None plays."
    raise InputError(f"There is no bot called {name[:70]!r}. {way_out}")


def count_games(store: Store, wanted: GameFilter) -> int:
    where, values = _where(wanted)
    return int(store.db.execute(f"SELECT count(*) FROM games WHERE {where}", values).fetchone()[0])


def list_games(
    store: Store,
    wanted: GameFilter,
    *,
    order: Order = "id",
    limit: int | None = None,
    offset: int = 0,
    after: int = 0,
) -> Iterator[ListedGame]:
    """List games. For long lists prefer `after`, an id, since `offset` reads what it skips."""
    where, values = _where(wanted)
    ordering = {
        "id": "id",
        "latest": "ended_at DESC, id DESC",
        "worst": "(SELECT min(own.total - other.total) FROM seats own JOIN seats other USING (game)"
        f" WHERE game = id AND own.seat != other.seat AND {_among('own.bot', wanted.bot)}), id",
    }[order]
    # Without `after`, a range on the id would lead SQLite away from the index of end times.
    start = f"id > {_bounded(after)} AND" if after else ""
    rows = store.db.execute(
        "SELECT id, pairing, contest, pair, leg, ended_at, hands FROM games"
        f" WHERE {start} {where} ORDER BY {ordering} LIMIT ? OFFSET ?",
        [*values, -1 if limit is None else _bounded(limit), _bounded(offset)],
    )
    for row in rows:
        yield ListedGame._make((*row, _seats(store, row[0])))


def series_games(store: Store, number: int) -> list[ListedGame]:
    best_of = store.conditions.rules.best_of
    following = list_games(store, GameFilter(), after=(number - 1) * best_of, limit=best_of)
    return [game for game in following if game.contest == number]


def last_game_id(store: Store) -> int:
    return store.db.execute("SELECT max(id) FROM games").fetchone()[0] or 0


def _seats(store: Store, game_id: int) -> tuple[ListedSeat, ...]:
    rows = store.db.execute(
        "SELECT bot, outcome, contest_outcome, score, total, kind, message"
        " FROM seats LEFT JOIN faults USING (game, seat) WHERE game = ? ORDER BY seat",
        [game_id],
    )
    return tuple(
        ListedSeat(
            bot, Outcome(outcome), final and Outcome(final), score, total,
            kind and FaultKind(kind), message,
        )
        for bot, outcome, final, score, total, kind, message in rows
    )  # fmt: skip


def _where(wanted: GameFilter) -> tuple[str, list[Any]]:
    terms, values = ["1"], list[Any]()
    if wanted.faults or wanted.result == "forfeit":
        terms.append("id IN (SELECT game FROM faults)")
    if wanted.counted:
        terms.append(COUNTED)
    if wanted.series is not None:
        terms.append("contest = ?")
        values.append(_bounded(wanted.series))
    if wanted.pair is not None:
        terms.append("pair = ?")
        values.append(_bounded(wanted.pair))
    own = [_among("own.bot", wanted.bot)]
    if wanted.result == "forfeit":
        own.append("EXISTS (SELECT 1 FROM faults WHERE game = id AND seat = own.seat)")
    elif wanted.result:
        own.append("own.outcome = ?")
        values.append(wanted.result)
    if wanted.opponent:
        other = _among("bot", wanted.opponent)
        own.append(f"EXISTS (SELECT 1 FROM seats WHERE game = id AND seat != own.seat AND {other})")
    if own != ["1"]:
        terms.append(
            f"EXISTS (SELECT 1 FROM seats own WHERE own.game = id AND {' AND '.join(own)})"
        )
    return " AND ".join(terms), values


def _among(column: str, ids: Sequence[int]) -> str:
    return f"{column} IN ({','.join(str(_bounded(each)) for each in ids)})" if ids else "1"


def _bounded(number: int) -> int:
    return max(0, min(number, _LARGEST))
