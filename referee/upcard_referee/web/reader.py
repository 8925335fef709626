"""Read a tournament file for the pages. This module alone decides what is private."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from upcard_referee.errors import InputError
from upcard_referee.records.game import Entry, FaultRecord, GameRecord
from upcard_referee.store import viewing
from upcard_referee.store.game_list import GameFilter, ListedGame, Order, bot_ids, list_games
from upcard_referee.store.reader import Store, open_store
from upcard_referee.text import one_line

Json = dict[str, Any]


class NotFoundError(InputError):
    """The file has no such game or bot."""


class PageReader:
    """Reads one snapshot of a file. Without `private`, it removes all text that a bot wrote."""

    def __init__(self, store: Store, private: bool) -> None:
        self.store = store
        self.rules = store.conditions.rules
        self.bots = store.bots()
        self._private = private

    @cached_property
    def habits(self) -> dict[int, viewing.Habits]:
        return viewing.habits(self.store)

    @cached_property
    def fault_counts(self) -> dict[int, dict[str, int]]:
        return viewing.fault_counts(self.store)

    @cached_property
    def has_retired_bots(self) -> bool:
        """Whether any bot was replaced or withdrawn, so that the standings may omit some games."""
        return not all(bot.current for bot in self.bots.values())

    @cached_property
    def counted_habits(self) -> dict[int, viewing.Habits]:
        return viewing.habits(self.store, counted=True)

    @cached_property
    def counted_fault_counts(self) -> dict[int, dict[str, int]]:
        return viewing.fault_counts(self.store, counted=True)

    def versions(self, name: str) -> list[Entry]:
        """Return every version of the named bot, newest first."""
        found = [bot for bot in self.bots.values() if bot.name == name]
        try:
            found = found or [self.bots[id_] for id_ in bot_ids(self.store, name)]
        except InputError as error:
            raise NotFoundError(str(error)) from None
        return sorted(found, key=lambda bot: -bot.version)

    def bot(self, name: str, version: int | None = None) -> Entry:
        """Return a version of a bot: by default the one in play, or a withdrawn bot's last."""
        versions = self.versions(name)
        if version is None:
            return max(versions, key=lambda bot: bot.current)
        for bot in versions:
            if bot.version == version:
                return bot
        raise NotFoundError(f"{versions[0].name} has no version {version}.")

    def record(self, game_id: int) -> GameRecord:
        game = self.store.game(game_id)
        if game is None:
            raise NotFoundError(f"There is no game {game_id}, or it is not over yet.")
        if self._private:
            return game
        faults = tuple(FaultRecord(fault.seat, fault.kind, "") for fault in game.faults)
        return replace(game, faults=faults, notes=())

    def listed(self, game_id: int) -> ListedGame:
        """Return the list entry of a game that is known to be stored."""
        return next(list_games(self.store, GameFilter(), after=game_id - 1, limit=1))

    def rows(self, wanted: GameFilter, order: Order, limit: int, offset: int = 0) -> list[Json]:
        games = list_games(self.store, wanted, order=order, limit=limit, offset=offset)
        return [self.row(game) for game in games]

    def row(self, game: ListedGame) -> Json:
        """Return a game as `log --json` prints it, without its hands and notes."""
        bots = [self.bots[seat.bot] for seat in game.seats]
        return {
            "id": game.id,
            "pair": game.pair,
            "leg": game.leg,
            "series": game.contest if self.rules.best_of > 1 else None,
            "bots": [bot.name for bot in bots],
            "versions": [bot.version for bot in bots],
            "winner": game.winner,
            "outcomes": [seat.outcome for seat in game.seats],
            "scores": [seat.score for seat in game.seats],
            "totals": [seat.total for seat in game.seats],
            "faults": [
                {
                    "seat": at,
                    "kind": seat.fault,
                    "message": one_line(seat.fault_message or "") if self._private else "",
                }
                for at, seat in enumerate(game.seats)
                if seat.fault
            ],
        }

    def related_games(self, game_id: int) -> list[ListedGame]:
        """Return a game, its other legs and the rest of their series, if the game is stored."""
        reach = self.rules.players * self.rules.best_of  # The ids of a pair are consecutive.
        near = list(list_games(self.store, GameFilter(), after=game_id - reach, limit=2 * reach))
        own = next((game for game in near if game.id == game_id), None)
        if own is None:
            return []
        if own.pair is None:
            return [game for game in near if game.contest == own.contest]
        return [game for game in near if game.pair == own.pair]


@contextmanager
def read(path: Path, private: bool) -> Iterator[PageReader]:
    with open_store(path) as store:
        yield PageReader(store, private)
