"""`upcard log`: print a list of games, one game, or their JSON."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from rich.console import Console
from rich.text import Text

from upcard_referee import console
from upcard_referee.errors import InputError
from upcard_referee.records.game import GameRecord
from upcard_referee.records.privacy import ORGANIZER, Reader, visible_to
from upcard_referee.records.replay import replay
from upcard_referee.reports.log import phrases
from upcard_referee.reports.log.game_text import GameText, headline
from upcard_referee.reports.log.listing import (
    Selection,
    json_lines,
    list_pages,
    seat_index,
    series_line,
    stored_game,
)
from upcard_referee.reports.log.records import hand_columns, hand_rows
from upcard_referee.reports.rulebook import rules_name
from upcard_referee.reports.spreadsheet import csv_lines
from upcard_referee.store.game_list import related_games
from upcard_referee.store.reader import Store, open_store


def print_log(
    path: Path,
    game_id: int | None,
    selection: Selection,
    *,
    seat: str | None,
    as_json: bool,
    luck: bool = False,
) -> None:
    _check_filters(game_id, selection)
    if seat is not None and (game_id is None or as_json):
        raise InputError("--seat is for showing one game. Give a GAME, and leave out --json.")
    if as_json:
        for line in json_lines(path, selection, game_id, luck=luck):
            print(line)
    elif game_id is None:
        _print_list(path, selection)
    else:
        out = console.results()
        _print(out, _game_lines(out, path, game_id, seat))
    sys.stdout.flush()  # A closed pipe is handled quietly here, but would not be at exit.


def print_hands_csv(path: Path, game_id: int | None, selection: Selection) -> None:
    _check_filters(game_id, selection)
    with open_store(path) as store:
        columns = hand_columns(store.conditions.rules.players)
        # A wrong name or number is refused here, before the heading is printed.
        selection.in_store(store)
        if game_id is not None:
            stored_game(store, game_id)
    rows = (row.values() for row in hand_rows(path, selection, game_id))
    sys.stdout.buffer.writelines(csv_lines(columns, rows))
    sys.stdout.flush()


def _check_filters(game_id: int | None, selection: Selection) -> None:
    if game_id is not None and selection != Selection():
        raise InputError("Filters choose from the list of games. Leave out GAME, or the filters.")


def _print_list(path: Path, selection: Selection) -> None:
    out, aside = console.results(), console.progress()
    empty = True
    for page in list_pages(path, selection, out.width):
        _print(out, page)
        empty = False
    if empty:
        aside.print(
            "There is no game to show yet." if selection == Selection() else "No game matches."
        )
    elif out.is_terminal:
        aside.print("\nTo see a game, give its number to upcard log.", style="dim")


def _game_lines(out: Console, path: Path, game_id: int, seat: str | None) -> list[Text]:
    with open_store(path) as store:
        rules, bots = store.conditions.rules, store.bots()
        game = stored_game(store, game_id)
        labels = phrases.bot_labels(bots)
        played = replay(game, rules)
        names = [labels.get(each.bot, "?") for each in game.seats]
        lines = [Text(f"Game {game.id}: {headline(played, names)}", "bold")]
        if rules.best_of > 1:
            lines.append(Text(series_line(store, game, labels)))
        lines += map(Text, _other_legs(store, game))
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


def _other_legs(store: Store, game: GameRecord) -> Iterator[str]:
    best_of = store.conditions.rules.best_of
    others = [
        str(other.id)
        for other in related_games(store, game)
        if other.id != game.id and (other.id - game.id) % best_of == 0
    ]
    if others:
        games = "Games" if len(others) > 1 else "Game"
        yield f"{games} {phrases.listed(others)} had the same cards, with the bots in other seats."


def _print(out: Console, lines: Iterable[Text]) -> None:
    if out.color_system is None:  # many times faster, for long lists in a pipe
        print("\n".join(line.plain for line in lines))
    else:
        out.print(Text("\n").join(lines), soft_wrap=True)
