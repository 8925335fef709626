"""Find the games that `upcard log` was asked for, and write them as a list or as JSON."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.cells import cell_len
from rich.text import Text

from upcard_referee.errors import InputError, suggestion
from upcard_referee.records.as_json import game_json
from upcard_referee.records.game import GameRecord
from upcard_referee.reports.log import phrases
from upcard_referee.store.game_list import (
    RESULTS,
    GameFilter,
    bot_ids,
    last_game_id,
    list_games,
    related_games,
)
from upcard_referee.store.luck import luck_by_seat, with_luck
from upcard_referee.store.reader import Store, open_store
from upcard_referee.store.writer import pending_contests

_PAGE = 500


@dataclass(frozen=True)
class Selection:
    """The filters as the user typed them."""

    bot: str | None = None
    opponent: str | None = None
    result: str | None = None
    faults: bool = False

    def in_store(self, store: Store) -> GameFilter:
        result = self.result and self.result.strip().lower()
        if result is not None and result not in RESULTS:
            raise InputError(f"There is no result {result[:40]!r}. {suggestion(result, RESULTS)}")
        if result in ("win", "loss") and self.bot is None and self.opponent is None:
            raise InputError(f"Whose {result}? Add --bot NAME.")
        return GameFilter(
            bot=() if self.bot is None else bot_ids(store, self.bot),
            opponent=() if self.opponent is None else bot_ids(store, self.opponent),
            result=result,
            faults=self.faults,
        )


def pages(
    path: Path, selection: Selection, game_id: int | None = None
) -> Iterator[list[GameRecord]]:
    """Yield the games in pages. The file is closed in between, so a slow pipe cannot hold it."""
    after = 0
    while True:
        with open_store(path) as store:
            if game_id is None:
                page = list(list_games(store, selection.in_store(store), limit=_PAGE, after=after))
            else:
                page = [] if after else [stored_game(store, game_id)]
        if not page:
            return
        yield page
        after = page[-1].id


def json_lines(
    path: Path, selection: Selection, game_id: int | None, *, luck: bool = False
) -> Iterator[str]:
    for games in pages(path, selection, game_id):
        with open_store(path) as store:
            rules, bots = store.conditions.rules, store.bots()
            extras = _luck_fields(store, games) if luck else [{}] * len(games)
        for game, extra in zip(games, extras, strict=True):
            yield json.dumps(game_json(game, rules, bots) | extra)


def _luck_fields(store: Store, games: Sequence[GameRecord]) -> list[dict[str, Any]]:
    return [{"luck": luck_by_seat(game)} for game in with_luck(store, games)]


def stored_game(store: Store, game_id: int) -> GameRecord:
    if game := store.game(game_id):
        return game
    if pending_contests(store):
        raise InputError(
            f"There is no game {game_id}, or it is hidden until the other legs of its pair and the "
            "games before it have ended. Leave out its number to list the games."
        )
    raise InputError(f"There is no game {game_id}. Leave out its number to list the games.")


def seat_index(given: str, names: Sequence[str]) -> int:
    """Find a seat by its bot's name or by its number."""
    wanted = given.strip()
    numbers = [str(seat) for seat in range(len(names))]
    for choices, word in (
        (names, wanted),
        ([name.casefold() for name in names], wanted.casefold()),
        (numbers, wanted),
    ):
        if word in choices:
            return choices.index(word)
    seats = ", ".join(f"{seat} ({name})" for seat, name in enumerate(names))
    raise InputError(f"This game has no seat {given[:70]!r}. Give a name or a number: {seats}.")


def list_pages(path: Path, selection: Selection, width: int) -> Iterator[list[Text]]:
    """Yield the lines a page at a time. With no game selected there is not even a heading."""
    columns, series = None, None
    for page in pages(path, selection):
        lines = []
        with open_store(path) as store:
            labels = phrases.bot_labels(store.bots())
            if columns is None:
                columns = _Columns(store, labels, width)
                lines.append(columns.heading())
            for game in page:
                if store.conditions.rules.best_of > 1 and game.contest != series:
                    series = game.contest
                    lines += [Text(), Text(series_line(store, game, labels), "bold")]
                lines.append(columns.row(game, seat_names(game, labels)))
        yield lines


def series_line(store: Store, game: GameRecord, labels: Mapping[int, str]) -> str:
    games = [each for each in related_games(store, game) if each.contest == game.contest]
    return f"Series {game.contest}: {phrases.series_result(seat_names(game, labels), games)}"


def seat_names(game: GameRecord, labels: Mapping[int, str]) -> list[str]:
    return [labels.get(seat.bot, "?") for seat in game.seats]


class _Columns:
    """Fixes the column widths before the first line, so that a long list prints as it is read."""

    def __init__(self, store: Store, labels: Mapping[int, str], width: int) -> None:
        self._width = width
        rules = store.conditions.rules
        widest = sorted(cell_len(label) for label in labels.values())[-rules.players :]
        number = max(len("Game"), len(str(last_game_id(store))))
        points = (len(str(rules.target)) + 1) * rules.players - 1
        result = sum(widest) + len(" beat ") + len(" and ") * (rules.players - 2)
        self._number, self._result, self._points = number, result, max(points, len("Scores"))

    def heading(self) -> Text:
        return Text(self._line("Game", "Pair", "Result", "Scores", "Totals", "Hands"), "bold")

    def row(self, game: GameRecord, names: Sequence[str]) -> Text:
        outcomes = [seat.outcome for seat in game.seats]
        scores = [seat.score for seat in game.seats]
        order = phrases.best_first(outcomes, scores)
        line = Text(
            self._line(
                game.id,
                "-" if game.pair is None else game.pair,
                phrases.who_beat_whom(names, outcomes, order),
                phrases.dashed(scores, order),
                phrases.dashed([seat.total for seat in game.seats], order),
                game.hand_count,
            )
        )
        for each in game.faults:
            fault = phrases.fault_line(names[each.seat], each.kind, each.message)
            fits = line.cell_len + 2 + cell_len(fault) <= self._width
            line.append(f"  {fault}" if fits else f"\n{self._below(fault)}", "red")
        return line

    def _below(self, text: str) -> str:
        indent = " " * (self._number + 2)
        return textwrap.fill(text, self._width, initial_indent=indent, subsequent_indent=indent)

    def _line(
        self, game: object, pair: object, result: str, scores: str, totals: str, hands: object
    ) -> str:
        result += " " * (self._result - cell_len(result))
        return (
            f"{game:>{self._number}}  {pair:>{self._number}}  {result}  "
            f"{scores:{self._points}}  {totals:{self._points}}  {hands:>5}"
        )
