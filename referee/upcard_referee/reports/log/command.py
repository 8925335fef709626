"""`upcard log`: print a list of games, one game, or their JSON."""

import json
import sys
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from upcard import Outcome
from upcard_referee import console
from upcard_referee.errors import InputError
from upcard_referee.records.game import GameRecord
from upcard_referee.records.privacy import ORGANIZER, Reader, visible_to
from upcard_referee.records.replay import replay
from upcard_referee.reports import game_text
from upcard_referee.reports.game_text import dashed
from upcard_referee.reports.log import records
from upcard_referee.reports.log.records import Selection
from upcard_referee.reports.rulebook import rules_name
from upcard_referee.reports.source import command_to_go_on
from upcard_referee.reports.spreadsheet import csv_lines
from upcard_referee.reports.standings.model import waiting_note
from upcard_referee.store.game_list import last_game_id, related_games, same_cards
from upcard_referee.store.reader import Store, open_store
from upcard_referee.store.writer import pending_contests


def print_log(
    path: Path, selection: Selection, seat: str | None, *, as_json: bool, as_csv: bool, luck: bool
) -> None:
    if selection.game is not None and selection != Selection(game=selection.game):
        raise InputError("Filters choose from the list of games. Leave out GAME, or the filters.")
    if seat is not None and (selection.game is None or as_json):
        raise InputError("--seat is for showing one game. Give a GAME, and leave out --json.")
    if as_csv:
        with open_store(path) as store:
            columns = records.hand_columns(store.conditions.rules.players)
            selection.page(store)  # A wrong name or number is refused before the heading.
        rows = (row.values() for row in records.hand_rows(path, selection))
        sys.stdout.buffer.writelines(csv_lines(columns, rows))
    elif as_json:
        for game in records.games_json(path, selection, luck=luck):
            print(json.dumps(game))
    elif selection.game is None:
        _print_list(console.results(), path, selection)
    else:
        _print_game(console.results(), path, selection.game, seat)
    sys.stdout.flush()  # A closed pipe is handled quietly here, but would not be at exit.


def _print_game(out: Console, path: Path, game_id: int, seat: str | None) -> None:
    with open_store(path) as store:
        rules, bots = store.conditions.rules, store.bots()
        game, labels = records.stored_game(store, game_id), game_text.bot_labels(bots)
        played, names = replay(game, rules), [labels[each.bot] for each in game.seats]
        lines = [Text(f"Game {game.id}: {game_text.headline(played, names)}", "bold")]
        if rules.best_of > 1 and seat is None:  # A seat did not know how later games would end.
            lines.append(Text(_series_line(store, game, names)))
        others = [str(id_) for id_ in same_cards(store, game) if id_ != game.id]
    if others:
        games = f"Game{'s' * (len(others) > 1)} {game_text.listed(others)}"
        lines.append(Text(f"{games} had the same cards, with the bots in other seats."))
    lines.append(Text(f"Rules: {rules_name(rules)}."))
    reader = ORGANIZER
    if seat is not None:
        index = records.seat_index(seat, [bots[each.bot].name for each in game.seats])
        reader = Reader(owns=[game.seats[index].bot], seat=index)
        lines.append(Text(f"This is only what {names[index]} knew."))
    if played.hands:
        lines.append(Text("Melds are in brackets, and each hand ends with its deadwood.", "dim"))
    lines += game_text.GameText(out, rules, names, reader).write(played, visible_to(reader, game))
    if game.faults and played.hands and out.is_terminal:
        hint = f"To play it again into a Python bot: upcard debug FILE {game.id} BOT"
        lines += [Text(), Text(hint, "dim")]
    for line in lines:
        _print(out, line)


def _print_list(out: Console, path: Path, selection: Selection) -> None:
    empty = True
    for line in list_lines(path, selection, out.width):
        _print(out, line)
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


def _print(out: Console, line: Text) -> None:
    if out.color_system is None:  # many times faster, for long lists in a pipe
        print(line.plain)
    else:
        out.print(line, soft_wrap=True)


def list_lines(path: Path, selection: Selection, width: int) -> Iterator[Text]:
    """With no game selected there is not even a heading.

    The columns' widths are fixed before the first line, so that a long list prints as it is read.
    """
    with open_store(path) as store:
        rules, paired = store.conditions.rules, store.conditions.deals == "paired"
        widest = sorted(map(cell_len, game_text.bot_labels(store.bots()).values()))
        number = max(len("Game"), len(str(last_game_id(store))))
    words = sum(widest[-rules.players :]) + len(" beat ") + len(" and ") * (rules.players - 2)
    points = max((len(str(rules.target)) + 1) * rules.players - 1, len("Scores"))

    def row(id_: object, pair: object, result: str, scores: str, totals: str, hands: object) -> str:
        start = f"{id_:>{number}}  {pair:>{number}}" if paired else f"{id_:>{number}}"
        result += " " * (words - cell_len(result))
        return f"{start}  {result}  {scores:{points}}  {totals:{points}}  {hands:>5}"

    contest, indent = None, " " * (number + 2)
    for game, _, names, _ in records.selected_games(path, selection):
        if contest is None:
            yield Text(row("Game", "Pair", "Result", "Scores", "Totals", "Hands"), "bold")
        if rules.best_of > 1 and game.contest != contest:
            with open_store(path) as store:
                series = _series_line(store, game, names)
            yield from (Text(), Text(series, "bold"))
        contest, scores = game.contest, [seat.score for seat in game.seats]
        result, order = game_text.who_beat_whom(names, game.outcomes, scores)
        figures = dashed(scores, order), dashed([seat.total for seat in game.seats], order)
        line = Text(row(game.id, game.pair or "-", result, *figures, game.hand_count))
        for each in game.faults:
            fault = game_text.fault_line(names[each.seat], each.kind, each.message)
            below = textwrap.fill(fault, width, initial_indent=indent, subsequent_indent=indent)
            fits = line.cell_len + 2 + cell_len(fault) <= width
            line.append(f"  {fault}" if fits else f"\n{below}", "red")
        yield line


def _series_line(store: Store, game: GameRecord, names: Sequence[str]) -> str:
    """Write a series' result as in tennis: `a beat b 2-1 (104-31, 45-110, 12-88 forfeit)`."""
    games = [each for each in related_games(store, game) if each.contest == game.contest]
    outcomes = [seat.contest_outcome or Outcome.DRAW for seat in games[-1].seats]
    wins = [sum(each.winner == seat for each in games) for seat in range(len(names))]
    result, order = game_text.who_beat_whom(names, outcomes, wins)
    scores = ", ".join(
        dashed([seat.score for seat in each.seats], order) + (" forfeit" if each.faults else "")
        for each in games
    )
    return f"Series {game.contest}: {result} {dashed(wins, order)} ({scores})"
