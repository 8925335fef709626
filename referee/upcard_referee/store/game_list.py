"""List the games of a file, filtered and a page at a time."""

import unicodedata
from bisect import insort
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from upcard_referee.errors import InputError, suggestion
from upcard_referee.records.game import GameRecord
from upcard_referee.schedule.pairing import Tally
from upcard_referee.store.reader import Seed, Store, damaged

RESULTS = ("win", "loss", "draw", "forfeit")

COUNTED = (
    "(NOT EXISTS (SELECT 1 FROM bots WHERE NOT current) OR pairing NOT IN (SELECT pairings.id"
    " FROM pairings, json_each(pairings.bots)"
    " WHERE value IN (SELECT id FROM bots WHERE NOT current)))"
)
"""The SQL condition for a game that the standings count: all of its bots are still in play."""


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
    newest_first: bool = False,
    limit: int | None = None,
    offset: int = 0,
    after: int = 0,
) -> Iterator[GameRecord]:
    """List games. For long lists prefer `after`, an id, since `offset` reads what it skips."""
    where, values = _where(wanted)
    ordering = "ended_at DESC, id DESC" if newest_first else "id"
    # Without `after`, a range on the id would lead SQLite away from the index of end times.
    start = f"id > {_bounded(after)} AND" if after else ""
    rows = store.db.execute(
        f"SELECT id FROM games WHERE {start} {where} ORDER BY {ordering} LIMIT ? OFFSET ?",
        [*values, -1 if limit is None else _bounded(limit), _bounded(offset)],
    )
    return filter(None, (whole_game(store, game_id) for (game_id,) in rows))


def whole_game(store: Store, game_id: int) -> GameRecord | None:
    """Return a game to show, or None if there is none. One that has lost a part is refused."""
    if game := store.game(game_id):
        (seats,) = store.db.execute(
            "SELECT count(*) FROM seats JOIN bots ON bots.id = bot"
            " JOIN pairings ON pairings.id = ? WHERE game = ?",
            (game.pairing, game.id),
        ).fetchone()
        if seats != store.conditions.rules.players:
            raise damaged(store.path, f"game {game.id} lacks a seat, a bot or its pairing")
    return game


def related_games(store: Store, game: GameRecord) -> list[GameRecord]:
    """Return a game with its other legs and the rest of their series, whose ids are consecutive."""
    rules = store.conditions.rules
    first = (game.contest - game.leg - 1) * rules.best_of + 1
    legs = 1 if game.pair is None else rules.players
    return list(store.games(first, first + legs * rules.best_of - 1))


def same_cards(store: Store, game: GameRecord) -> list[int]:
    """Return the ids of a game and its other legs. Game N of each leg's series is dealt alike."""
    best_of = store.conditions.rules.best_of
    return [each.id for each in related_games(store, game) if (each.id - game.id) % best_of == 0]


def last_game_id(store: Store) -> int:
    return store.db.execute("SELECT max(id) FROM games").fetchone()[0] or 0


def worst_losses(store: Store, limit: int, *, counted: bool = False) -> dict[int, list[int]]:
    """Return every bot's heaviest defeats by totals, the heaviest first, in one pass."""
    only_counted = f"AND game IN (SELECT id FROM games WHERE {COUNTED})" if counted else ""
    rows = store.db.execute(
        "SELECT bot, total - (SELECT max(total) FROM seats WHERE game = own.game"
        f" AND seat != own.seat), game FROM seats own WHERE outcome = 'loss' {only_counted}"
    )
    worst: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for bot, margin, game in rows:
        insort(worst[bot], (margin, game))
        del worst[bot][limit:]
    return {bot: [game for _, game in losses] for bot, losses in worst.items()}


def counted_play(store: Store) -> dict[int, Tally]:
    """Return the parts of each bot's tally that the standings need besides its results."""
    rows = store.db.execute(
        "SELECT bot, count(DISTINCT iif(faults.game, contest, NULL)), sum(hands), sum(decisions),"
        " sum(answers), total(thinking), max(longest_wait) FROM seats CROSS JOIN games"
        f" ON id = seats.game LEFT JOIN faults USING (game, seat) WHERE {COUNTED} GROUP BY bot"
    )
    names = "forfeits", "hands", "decisions", "answers", "thinking", "longest_wait"
    return {bot: Tally(**dict(zip(names, sums, strict=True))) for bot, *sums in rows}


def seed_of(store: Store, pairing_id: int) -> Seed:
    id_, hash_, secret = store.db.execute(
        "SELECT seeds.id, hash, iif(published, secret, NULL)"
        " FROM seeds JOIN pairings ON seed = seeds.id WHERE pairings.id = ?",
        [pairing_id],
    ).fetchone()
    return Seed(id_, hash_, secret.hex() if secret else None)


def _where(wanted: GameFilter) -> tuple[str, list[Any]]:
    terms, values = ["1"], list[Any]()
    if wanted.faults or wanted.result == "forfeit":
        terms.append("id IN (SELECT game FROM faults)")
    if wanted.counted:
        terms.append(COUNTED)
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
    return f"{column} IN ({','.join(map(str, ids))})" if ids else "1"


def _bounded(number: int) -> int:
    return max(0, min(number, 2**62))
