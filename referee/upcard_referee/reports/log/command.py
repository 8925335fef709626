"""`upcard log`: print a list of games, one game, or their JSON."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from upcard_referee import console
from upcard_referee.errors import InputError
from upcard_referee.records.game import GameRecord
from upcard_referee.records.privacy import ORGANIZER, Reader, visible_to
from upcard_referee.records.replay import replay
from upcard_referee.reports.log.game_text import (
    GameText,
    best_first,
    bot_labels,
    dashed,
    fault_line,
    headline,
    listed,
    series_result,
    who_beat_whom,
)
from upcard_referee.reports.log.records import (
    Selection,
    hand_columns,
    hand_rows,
    json_lines,
    pages,
    seat_index,
    stored_game,
)
from upcard_referee.reports.rulebook import rules_name
from upcard_referee.reports.source import command_to_go_on
from upcard_referee.reports.spreadsheet import csv_lines
from upcard_referee.reports.standings.model import waiting_note
from upcard_referee.store.game_list import last_game_id, related_games, same_cards
from upcard_referee.store.reader import Store, open_store
from upcard_referee.store.writer import pending_contests


def print_log(
    path: Path,
    game_id: int | None,
    selection: Selection,
    *,
    seat: str | None = None,
    as_json: bool = False,
    as_csv: bool = False,
    luck: bool = False,
) -> None:
    if game_id is not None and selection != Selection():
        raise InputError("Filters choose from the list of games. Leave out GAME, or the filters.")
    if seat is not None and (game_id is None or as_json):
        raise InputError("--seat is for showing one game. Give a GAME, and leave out --json.")
    if as_csv:
        _print_hands_csv(path, game_id, selection)
    elif as_json:
        for line in json_lines(path, selection, game_id, luck=luck):
            print(line)
    elif game_id is None:
        _print_list(path, selection)
    else:
        out = console.results()
        _print(out, _game_lines(out, path, game_id, seat))
    sys.stdout.flush()  # A closed pipe is handled quietly here, but would not be at exit.


def _print_hands_csv(path: Path, game_id: int | None, selection: Selection) -> None:
    with open_store(path) as store:
        columns = hand_columns(store.conditions.rules.players)
        # A wrong name or number is refused here, before the heading is printed.
        selection.in_store(store)
        if game_id is not None:
            stored_game(store, game_id)
    rows = (row.values() for row in hand_rows(path, selection, game_id))
    sys.stdout.buffer.writelines(csv_lines(columns, rows))


def _print_list(path: Path, selection: Selection) -> None:
    out, empty = console.results(), True
    for page in list_pages(path, selection, out.width):
        _print(out, page)
        empty = False
    with open_store(path) as store:
        waiting, go_on = pending_contests(store), command_to_go_on(store)
        noun = "series" if store.conditions.rules.best_of > 1 else "game"
    if empty:
        console.say("No game " + ("is shown yet." if selection == Selection() else "matches."))
    if waiting:
        console.say(waiting_note(waiting, noun) + (f" To play the rest: {go_on}" if go_on else ""))
    elif out.is_terminal and not empty:
        console.say("\nTo see a game, give its number to upcard log.", "dim")


def _game_lines(out: Console, path: Path, game_id: int, seat: str | None) -> list[Text]:
    with open_store(path) as store:
        rules, bots = store.conditions.rules, store.bots()
        game = stored_game(store, game_id)
        labels = bot_labels(bots)
        played = replay(game, rules)
        names = seat_names(game, labels)
        lines = [Text(f"Game {game.id}: {headline(played, names)}", "bold")]
        if rules.best_of > 1 and seat is None:  # A seat did not know how later games would end.
            lines.append(Text(series_line(store, game, labels)))
        others = [str(id_) for id_ in same_cards(store, game) if id_ != game.id]
    if others:
        games = f"Game{'s' * (len(others) > 1)} {listed(others)}"
        lines.append(Text(f"{games} had the same cards, with the bots in other seats."))
    lines.append(Text(f"Rules: {rules_name(rules)}."))
    reader = ORGANIZER
    if seat is not None:
        index = seat_index(seat, [bots[each.bot].name for each in game.seats])
        reader = Reader(owns=[game.seats[index].bot], seat=index)
        lines.append(Text(f"This is only what {names[index]} knew."))
    if played.hands:
        lines.append(Text("Melds are in brackets, and each hand ends with its deadwood.", "dim"))
    lines += GameText(out, rules, names, reader).write(played, visible_to(reader, game))
    if game.faults and played.hands and out.is_terminal:
        hint = f"To play it again into a Python bot: upcard debug FILE {game.id} BOT"
        lines += [Text(), Text(hint, "dim")]
    return lines


def _print(out: Console, lines: Iterable[Text]) -> None:
    if out.color_system is None:  # many times faster, for long lists in a pipe
        print("\n".join(line.plain for line in lines))
    else:
        out.print(Text("\n").join(lines), soft_wrap=True)


def list_pages(path: Path, selection: Selection, width: int) -> Iterator[list[Text]]:
    """Yield the lines a page at a time. With no game selected there is not even a heading."""
    columns, series = None, None
    for games, rules, bots in pages(path, selection):
        lines, labels = [], bot_labels(bots)
        with open_store(path) as store:
            if columns is None:
                columns = _Columns(store, labels, width)
                lines.append(columns.heading())
            for game in games:
                if rules.best_of > 1 and game.contest != series:
                    series = game.contest
                    lines += [Text(), Text(series_line(store, game, labels), "bold")]
                lines.append(columns.row(game, seat_names(game, labels)))
        yield lines


def series_line(store: Store, game: GameRecord, labels: Mapping[int, str]) -> str:
    games = [each for each in related_games(store, game) if each.contest == game.contest]
    return f"Series {game.contest}: {series_result(seat_names(game, labels), games)}"


def seat_names(game: GameRecord, labels: Mapping[int, str]) -> list[str]:
    return [labels[seat.bot] for seat in game.seats]


class _Columns:
    """Fixes the column widths before the first line, so that a long list prints as it is read."""

    def __init__(self, store: Store, labels: Mapping[int, str], width: int) -> None:
        self._width = width
        self._paired = store.conditions.deals == "paired"
        rules = store.conditions.rules
        widest = sorted(cell_len(label) for label in labels.values())[-rules.players :]
        number = max(len("Game"), len(str(last_game_id(store))))
        points = (len(str(rules.target)) + 1) * rules.players - 1
        result = sum(widest) + len(" beat ") + len(" and ") * (rules.players - 2)
        self._number, self._result, self._points = number, result, max(points, len("Scores"))

    def heading(self) -> Text:
        return Text(self._line("Game", "Pair", "Result", "Scores", "Totals", "Hands"), "bold")

    def row(self, game: GameRecord, names: Sequence[str]) -> Text:
        outcomes, scores = game.outcomes, [seat.score for seat in game.seats]
        order = best_first(outcomes, scores)
        line = Text(
            self._line(
                game.id,
                "-" if game.pair is None else game.pair,
                who_beat_whom(names, outcomes, order),
                dashed(scores, order),
                dashed([seat.total for seat in game.seats], order),
                game.hand_count,
            )
        )
        for each in game.faults:
            fault = fault_line(names[each.seat], each.kind, each.message)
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
        pair = f"{pair:>{self._number}}  " if self._paired else ""
        return (
            f"{game:>{self._number}}  {pair}{result}  "
            f"{scores:{self._points}}  {totals:{self._points}}  {hands:>5}"
        )
