"""The luck of a file's games. It is worked out when it is first asked for, and then cached."""

from __future__ import annotations

from collections.abc import Callable, Container, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from upcard import Outcome
from upcard_referee.records.game import GameRecord
from upcard_referee.stats.luck.results import RESULTS, SkillSums, contest_luck, require_two_players
from upcard_referee.store.luck_cache import LuckCache, Row
from upcard_referee.store.reader import Store, damaged
from upcard_referee.store.schema import checksum

if TYPE_CHECKING:
    from upcard_referee.stats.luck.pairing import PairingLuck

Progress = Callable[[int, int], None]
"""Called with the games done and the games in all, whenever a game's luck had to be worked out."""

_GAMES_A_QUERY = 2000
_GAMES_A_SAVE = 200


class _Game(NamedTuple):
    id: int
    checksum: bytes
    pairing: int
    deal: int
    contest: int
    first_bot: int
    second_bot: int
    first_outcome: Outcome
    second_outcome: Outcome
    first_final: Outcome
    second_final: Outcome
    """The contest's outcomes. Only its last game has them."""
    luck: float = 0.0
    """The luck of seat 0."""


class LuckReader:
    """Use one in a `with` block for many games of a file. It saves what it worked out."""

    def __init__(self, store: Store) -> None:
        require_two_players(store.conditions.rules)
        self._store = store
        self.cache = LuckCache(store)
        self._unsaved: list[Row] = []
        self._pairing: tuple[int, PairingLuck] | None = None

    def __enter__(self) -> LuckReader:
        return self

    def __exit__(self, *_: object) -> None:
        self._save()

    def lucks(self, games: Sequence[GameRecord]) -> Iterator[tuple[float, float]]:
        """Yield each seat's luck. A seat's adjusted result is its result minus its luck."""
        keys = [(game.id, checksum(game)) for game in games]
        cached = [self.cache.get([key])[0] for key in keys]
        missing = (game for game, luck in zip(games, cached, strict=True) if luck is None)
        return ((luck, 0.0 - luck) for luck in self.completed(keys, cached, missing))

    def completed(
        self,
        keys: Iterable[tuple[int, bytes]],
        cached: Iterable[float | None],
        missing: Iterable[GameRecord],
    ) -> Iterator[float]:
        """Yield seat 0's luck for each id and checksum. `missing` has the games not `cached`."""
        fresh = self._work_out(missing)
        for key, luck in zip(keys, cached, strict=True):
            if luck is None:
                luck = next(fresh)
                self._unsaved.append((*key, luck))
                if len(self._unsaved) >= _GAMES_A_SAVE:
                    self._save()
            yield luck

    def _work_out(self, games: Iterable[GameRecord]) -> Iterator[float]:
        for pairing, its_games in groupby(games, attrgetter("pairing")):
            yield from self.luck_of_pairing(pairing).lucks(its_games)

    def luck_of_pairing(self, pairing: int) -> PairingLuck:
        from upcard_referee.stats.luck.pairing import PairingLuck

        if not self._pairing or self._pairing[0] != pairing:
            rules, ids = self._store.conditions.rules, _id_range(self._store, pairing)
            self._pairing = pairing, PairingLuck(rules, self._store.games(*ids))
        return self._pairing[1]

    def _save(self) -> None:
        self.cache.put(self._unsaved)
        self._unsaved = []


def chances_of(store: Store, game: GameRecord) -> dict[str, Any]:
    """Return the chance to win move by move, as `model.luck.game.chances` describes it."""
    from upcard_referee.stats.luck.game import chances

    earlier = LuckReader(store).luck_of_pairing(game.pairing).habits_before(game)
    return chances(game, store.conditions.rules, earlier)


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
    best_of, found = store.conditions.rules.best_of, dict[int, SkillSums]()
    games = _games_with_luck(store, pairings, progress, first_contests or {})
    for (pairing, _), deal in groupby(games, attrgetter("pairing", "deal")):
        contests, low, high, luck = 0, 0.0, 0.0, 0.0
        for _, grouped in groupby(deal, attrgetter("contest")):
            *_, last = contest = list(grouped)
            if last.first_final not in RESULTS or last.second_final not in RESULTS:
                raise damaged(store.path, f"game {last.id} has no result")
            played = [(game.first_outcome, game.second_outcome, game.luck) for game in contest]
            order = 1 if last.first_bot < last.second_bot else -1
            results = (RESULTS[last.first_final], RESULTS[last.second_final])[::order]
            contests, low, high = contests + 1, low + results[0], high + results[1]
            luck += order * (contest_luck(played, best_of) if best_of > 1 else last.luck)
        if pairing not in found:
            bots = last.first_bot, last.second_bot
            found[pairing] = SkillSums((min(bots), max(bots)))
        found[pairing].add_deal(contests, (low, high), luck)
    return found


def fill_cache(
    store: Store, pairings: Container[int] | None = None, most: int | None = None
) -> int:
    """Work out the luck that is not cached yet, or `most` games of it, and return how many.

    Several processes may do this at once. Give each of them different pairings.
    """
    worked_out = 0

    def count(done: int, total: int) -> None:
        nonlocal worked_out
        worked_out += 1

    with closing(_games_with_luck(store, pairings, count, {})) as games:
        for _ in games:
            if worked_out == most:
                break
    return worked_out


def _games_with_luck(
    store: Store,
    pairings: Container[int] | None,
    progress: Progress | None,
    limits: Mapping[int, int],
) -> Generator[_Game, None, None]:
    """Go through the games in the order of their ids, in constant memory."""
    done, total, stops, ids = 0, 0, {}, (0, 2**62)
    if pairings is not None:  # Grading asks for each student's games, so it must not read them all.
        every = store.db.execute("SELECT id FROM pairings")
        ends = [end for (id_,) in every if id_ in pairings for end in _id_range(store, id_)]
        ids = min(ends, default=0), max(ends, default=0)
    for id_, count, first in store.db.execute(
        "SELECT pairing, count(*), min(contest) FROM games WHERE id BETWEEN ? AND ?"
        " GROUP BY pairing",
        ids,
    ):
        if pairings is None or id_ in pairings:
            stops[id_] = first + limits.get(id_, count)
            total += min(count, limits.get(id_, count) * store.conditions.rules.best_of)
    cursor = store.db.execute(
        "SELECT id, checksum, pairing, coalesce(pair, contest), contest, a.bot, b.bot,"
        " a.outcome, b.outcome, a.contest_outcome, b.contest_outcome FROM games"
        " CROSS JOIN seats a ON a.game = id AND a.seat = 0"
        " CROSS JOIN seats b ON b.game = id AND b.seat = 1 WHERE id BETWEEN ? AND ? ORDER BY id",
        ids,
    )
    with LuckReader(store) as reader:
        while fetched := cursor.fetchmany(_GAMES_A_QUERY):
            rows = [row for row in fetched if row[4] < stops.get(row[2], 0)]
            keys = [row[:2] for row in rows]
            cached = reader.cache.get(keys) if rows else []
            missing = (
                _record(store, row[0])
                for row, luck in zip(rows, cached, strict=True)
                if luck is None
            )
            lucks = reader.completed(keys, cached, missing)
            for row, known, luck in zip(rows, cached, lucks, strict=True):
                done += 1
                if known is None and progress:
                    progress(done, total)
                yield _Game._make((*row, luck))


def _id_range(store: Store, pairing: int) -> tuple[int, int]:
    """Return the lowest and the highest id that a game of the pairing can have."""
    before, contests = store.db.execute(
        "SELECT first_contest - 1, contests FROM pairings WHERE id = ?", [pairing]
    ).fetchone()
    best_of = store.conditions.rules.best_of
    return before * best_of + 1, (before + contests) * best_of


def _record(store: Store, game_id: int) -> GameRecord:
    if (game := store.game(game_id)) is None:
        raise damaged(store.path, f"game {game_id} has no cards")
    return game
