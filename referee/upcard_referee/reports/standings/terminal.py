"""`upcard standings`, which `run` ends with too. The tables adapt to a narrow terminal."""

import json
import sys
import textwrap
from collections.abc import Iterator, Sequence
from itertools import count, pairwise
from pathlib import Path
from typing import Any

from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from upcard_referee import console
from upcard_referee.reports.game_text import flush_right
from upcard_referee.reports.source import Login, command_to_go_on
from upcard_referee.reports.spreadsheet import csv_bytes
from upcard_referee.reports.standings.compute import standings
from upcard_referee.reports.standings.model import Cell, Row, Standings, with_half
from upcard_referee.store.reader import Store, open_store, tournament_file
from upcard_referee.text import command_line, one_line, plural

_CLOSE = "≈"
_MOST_CLOSE_CALLS = 5
_MOST_MATCHES = 40
_MOST_BOTS = 40
"""With more bots than this a crosstable's row is too long to read, however wide the terminal is."""
_NAME_ROOM = 16
_LEAST_NAME = 10
_WIDEST_NAMED = 160
"""Beyond this width a crosstable's columns are headed by numbers, even in a file or a pipe."""
_REMARKS = {"points": " on points", "play-off": " after a play-off", "seed": " as the higher seed"}


def print_standings(
    source: Path | Login, as_json: bool = False, *, as_csv: bool = False, rank_by: str | None = None
) -> Standings:
    """Only the holder of the file is told each fault's message, and what to do next."""
    if isinstance(source, Login):
        result = Standings.from_json(source.arena().summary(rank_by))
        faults, steps = _faults(result, None), []
    else:
        path = tournament_file(source)
        with open_store(path) as store, console.progress_bar("Measuring luck") as progress:
            result = standings(store, rank_by, progress)
            faults, steps = _faults(result, store), list(_next_steps(result, store))
    if as_csv:
        sys.stdout.buffer.write(standings_csv(result))
    elif as_json:
        print(json.dumps(result.to_json(), allow_nan=False))
    else:
        out = console.results()
        parts = [
            faults,
            _rounds_text(result.rounds),
            standings_table(result, out.width) if result.rows else None,
            footnotes(result, out.width) + "".join(f"\n{one_line(step)}" for step in steps),
            crosstable(result, out.width),
            _totals(result),
        ]
        for place, part in enumerate(filter(None, parts)):
            if place:
                out.print()
            # The terminal wraps the text itself, so that a command or a seed can be copied whole.
            out.print(part, soft_wrap=isinstance(part, Text))
    return result


def standings_csv(result: Standings) -> bytes:
    """The columns are the keys of a row in the JSON."""
    rows = [row.to_json() for row in result.rows]
    always = [name for name in Row._fields if not name.startswith("skill_")]
    return csv_bytes(rows[0] if rows else always, (row.values() for row in rows))


def standings_table(result: Standings, width: int = 80) -> Table:
    rows, columns = result.rows, result.columns()
    digits = len(str(len(rows)))
    ranks = [
        f"{'-' if row.bot in result.house else row.rank:>{digits}}{_CLOSE * row.too_close_to_next}"
        for row in rows
    ]
    names = max((cell_len(one_line(row.bot)) for row in rows), default=0)

    def room(gap: int) -> int:
        taken = sum(gap + max(map(len, [each.title, *each.cells])) for each in columns)
        return width - taken - gap - max(map(len, ranks), default=1)

    for column in sorted(columns, key=lambda each: each.spare):
        if column.spare and room(2 if column.spare == 1 else 1) < min(names, _NAME_ROOM):
            columns.remove(column)
    gap = 2 if room(2) >= names else 1
    table = _grid(gap)
    table.add_column("#".rjust(digits), no_wrap=True)
    table.add_column("Bot", no_wrap=True)
    for title, *_ in columns:
        style = "red" if title == "Forfeits" else ""
        table.add_column(title, justify="right", no_wrap=True, style=style)
    for rank, row, *cells in zip(ranks, rows, *(each.cells for each in columns), strict=True):
        table.add_row(Text(rank), _name_cell(row.bot, room(gap)), *map(Text, cells))
    return table


def _grid(gap: int) -> Table:
    return Table(box=None, padding=(0, 0, 0, gap), pad_edge=False, header_style="bold")


def _name_cell(name: str, room: int) -> Text:
    """A long name loses its middle, since names often differ only at their ends."""
    name, room = one_line(name), max(room, 3)
    head, tail = name[: len(name) // 2], name[len(name) // 2 :]
    while cell_len(name) > room:
        head, tail = (head[:-1], tail) if len(head) > len(tail) else (head, tail[1:])
        name = f"{head}…{tail}"
    return Text(name)


def footnotes(result: Standings, width: int = 1000) -> Text:
    """Say how sure the order is and what it goes by."""
    if len(result.rows) == 2 and result.games and not result.rounds:
        sentences = [(_verdict(result), "bold"), *((each, "") for each in result.notes())]
    else:
        sentences = [(each, "") for each in [*result.notes(), *_close_calls(result)]]
    lines = (Text(textwrap.fill(one_line(each), width), style) for each, style in sentences)
    return Text("\n").join(lines)


def _verdict(result: Standings) -> str:
    """Say which of two bots is ahead, and how sure that is."""
    first, second = result.rows
    if 2 * second.forfeits > second.losses and first.rank < second.rank:
        forfeited = f"{second.forfeits:,} of {plural(second.games, result.noun)}"
        return f"{first.bot} is ahead of {second.bot}, which forfeited {forfeited}."
    if first.rank == second.rank:
        return f"{first.bot} and {second.bot} are level."
    ahead = f"{first.bot} is ahead of {second.bot}"
    if result.rank_by == "skill" and second.wins > first.wins:
        ahead = f"{second.bot} won more, with better cards. On skill {first.bot} is ahead"
    if not first.too_close_to_next:
        return f"{ahead}, by more than chance can explain."
    return f"{ahead}, but that may be chance: {_outlook(result, first)}."


def _close_calls(result: Standings) -> Iterator[str]:
    close = [(row, below) for row, below in pairwise(result.rows) if row.too_close_to_next]
    if close:
        yield f"{_CLOSE} The results so far cannot tell this bot from the next:"
    for row, below in close[:_MOST_CLOSE_CALLS]:
        yield f"  {row.bot} and {below.bot}: {_outlook(result, row)}"
    if close[_MOST_CLOSE_CALLS:]:
        yield f"  and {len(close) - _MOST_CLOSE_CALLS} more"


def _outlook(result: Standings, row: Row) -> str:
    if not row.games_to_separate:
        return "they are about level"
    anew = "a new tournament with " if result.rounds else ""  # Rounds cannot be extended.
    more = plural(row.games_to_separate, f"more {result.noun}")
    return f"{anew}about {more}{' a pairing' * (len(result.rows) > 2)} may settle it"


def _next_steps(result: Standings, store: Store) -> Iterator[str]:
    def typed(command: str, *words: object) -> str:
        return command_line("upcard", command, store.path, *words)

    close = [row for row in result.rows if row.too_close_to_next][:_MOST_CLOSE_CALLS]
    needs = [row.games_to_separate for row in close if row.games_to_separate]
    own = [bot.name for bot in store.bots().values() if bot.current and bot.kind != "house"]
    go_on = command_to_go_on(store)
    if go_on and not result.complete:
        yield f"To play the rest: {go_on}"
    elif go_on and needs and store.kind == "tournament" and not result.rounds:
        yield f"To play more: {typed('resume', '--games', min(needs))}"
    if needs and result.players == 2 and result.rank_by == "wins":
        yield f"To take out the luck, and need fewer: {typed('standings', '--rank-by', 'skill')}"
    if len(own) == 1 and result.players == 2 and result.games and not result.faults:
        yield f"To see why {own[0]} wins and loses: {typed('analyze')}"


def _faults(result: Standings, store: Store | None) -> Text | None:
    text, bots = Text.assemble(("Faults", "bold")), store.bots() if store else {}
    for bot, kind, games, first in result.faults:
        name = one_line(bot)
        text.append(f"\n{name}: ").append(one_line(kind), "red")
        text.append(f" in {plural(games, 'game')}")
        if store is None:
            text.append(f", first in game {first}")
            continue
        for game in store.games(first, first):
            for fault in game.faults:
                if fault.message and bots[game.seats[fault.seat].bot].name == bot:
                    text.append(f"\n  {name} {one_line(fault.message)}")
        command = command_line("upcard", "log", store.path, first)
        text.append(f"\n  See: {one_line(command)}", "dim")
    return text if result.faults else None


def _totals(result: Standings) -> Text:
    counts = f"{plural(result.games, result.noun)}, {plural(result.hands, 'hand')}"
    sandbox = "on" if result.sandbox else "off"
    lines = [f"{counts}. Rules: {result.rules_name}. The sandbox was {sandbox}."]
    if len(result.seeds) == 1:
        (seed,) = result.seeds
        lines.append(f"Seed: {seed.seed}" if seed.seed else f"Seed's hash: {seed.hash}")
    return Text("\n".join(map(one_line, lines)), "dim")


def _rounds_text(rounds: Sequence[dict[str, Any]]) -> Text:
    """List the matches of as many of the latest rounds as fit, and at least of the last one."""
    shown = list(rounds)
    while len(shown) > 1 and sum(len(each["matches"]) for each in shown) > _MOST_MATCHES:
        del shown[0]
    lines = []
    if len(shown) < len(rounds):
        lines.append(Text("For the earlier rounds, add --json or see `upcard report`.", "dim"))
    for each in shown:
        lines.append(Text(one_line(each["name"]), "bold"))
        lines += [Text(f"  {one_line(_match_line(match))}") for match in each["matches"]]
    return Text("\n").join(lines)


def _match_line(match: dict[str, Any]) -> str:
    if not match["bots"]:
        return "Nobody is left to play"
    if len(match["bots"]) == 1:
        return f"{match['bots'][0]} has a bye"
    step = -1 if match["winner"] == match["bots"][1] else 1
    first, second = match["bots"][::step]
    figures = match["points" if match["decided_by"] == "points" else "scores"][::step]
    score = "-".join(map(with_half, figures))
    if not match["finished"]:
        return f"{first} plays {second}, {score} so far"
    if match["decided_by"] == "forfeit":
        return f"{first} and {second} both forfeited every game"
    verb = "drew with" if match["winner"] is None else "beat"
    if match["decided_by"] == "seed":
        verb = "went through against"
    return f"{first} {verb} {second} {score}{_REMARKS.get(match['decided_by'], '')}"


def crosstable(result: Standings, width: int = 80) -> RenderableType | None:
    """Return the fullest form that fits, or None where it would add little to the standings.

    That is so for a single table, a knock-out, and where most bots have not met, as in a gauntlet.
    """
    names, cells = [row.bot for row in result.rows], sum(map(len, result.crosstable.values()))
    few_met = 2 * cells <= len(names) * (len(names) - 1)
    if len(names) <= result.players or result.format == "knockout" or few_met:
        return None
    matrix = _matrix(result, names, width) if len(names) <= _MOST_BOTS else None
    return matrix or _extremes(result, width)


def _matrix(result: Standings, names: list[str], width: int) -> Group | None:
    """Build plain lines, because Rich lays out large tables slowly. None means it is too wide."""
    # House bots take no rank, so they are numbered apart, as H1, H2 and so on.
    ranked, house = count(1), count(1)
    numbers = [f"H{next(house)}" if name in result.house else str(next(ranked)) for name in names]
    stacked = [[number[:-1] for number in numbers], [number[-1] for number in numbers]]
    named, digits = list(map(one_line, names)), max(map(len, numbers))
    longest = max(map(cell_len, named))
    cells = [[result.crosstable[name].get(other) for other in names] for name in names]
    whose = f"each row {'against' if result.players == 2 else 'at tables with'} each column"
    for caption, heads, show, gap, widest in (
        (f"Wins-losses of {whose}", [named], _record, 2, min(width, _WIDEST_NAMED)),
        (f"Wins-losses of {whose}", [numbers], _record, 2, width),
        (f"Score in % of {whose}", [numbers], _percent, 1, width),
        (f"Score of {whose}: 0 is under 10%, 9 is 90% up", stacked, _tenths, 1, width),
    ):
        texts = [[show(cell) if cell else "·" for cell in row] for row in cells]
        widths = [gap + max(map(cell_len, column)) for column in zip(*heads, *texts, strict=True)]
        room = min(longest, widest - sum(widths) - digits - 1)
        if room < min(longest, _LEAST_NAME):
            continue
        top = (" " * (digits + 1 + room) + "".join(map(flush_right, row, widths)) for row in heads)
        text = Text.assemble(("\n".join(top), "bold"))
        for place, name in enumerate(names):
            label = _name_cell(name, room)
            label.align("left", room)
            text.append(f"\n{numbers[place]:>{digits}} ", "dim").append(label)
            for cell, shown, cell_width in zip(cells[place], texts[place], widths, strict=True):
                text.append(shown.rjust(cell_width), _colour(cell, result.players))
        return Group(Text(caption, "bold"), text)
    return None


def _extremes(result: Standings, width: int) -> Group:
    table, room = _grid(2), (width - 17) // 3
    table.add_column("Bot", no_wrap=True)
    for title in "Best", "Worst":
        table.add_column(title, justify="right", no_wrap=True)
        table.add_column("against", no_wrap=True)
    for name, cells in result.crosstable.items():
        if cells:
            row = [_name_cell(name, room)]
            for pick in max, min:
                opponent, cell = pick(cells.items(), key=lambda item: item[1].score)
                row.append(Text(f"{cell.score:.0%}", _colour(cell, result.players)))
                row.append(_name_cell(opponent, room))
            table.add_row(*row)
    return Group(Text("Each bot's best and worst score", "bold"), table)


def _record(cell: Cell) -> str:
    return f"{cell.wins}-{cell.losses}"


def _percent(cell: Cell) -> str:
    return f"{100 * cell.score:.0f}"


def _tenths(cell: Cell) -> str:
    return str(min(9, 5 * (2 * cell.wins + cell.draws) // cell.games))


def _colour(cell: Cell | None, players: int) -> str:
    if cell is None:
        return "dim"
    above_par = cell.score - 1 / players
    return "green" if above_par > 0.05 else "red" if above_par < -0.05 else ""
