"""The standings as Rich renderables. `width` is the console's: tables adapt to narrow ones.

The crosstable, in the fullest form that fits the terminal.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from pathlib import Path

from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from upcard_referee import console
from upcard_referee.reports.standings.model import Cell, Faults, Row, Standings
from upcard_referee.reports.standings.rounds import rounds_text, with_half
from upcard_referee.text import command_line, one_line, plural, skill_percent

_MOST_BOTS = 40
"""With more bots than this a row is too long to read, however wide the terminal is."""
_LEAST_NAME = 10
_WIDEST_NAMED = 160
"""Beyond this width the columns are headed by numbers, even in a file or a pipe."""


def grid(gap: int) -> Table:
    return Table(box=None, padding=(0, 0, 0, gap), pad_edge=False, header_style="bold")


def name_cell(name: str, room: int) -> Text:
    """A long name loses its middle, since names often differ only at their ends."""
    name, room = one_line(name), max(room, 3)
    head, tail = name[: len(name) // 2], name[len(name) // 2 :]
    while cell_len(name) > room:
        head, tail = (head[:-1], tail) if len(head) > len(tail) else (head, tail[1:])
        name = f"{head}…{tail}"
    return Text(name)


def crosstable(result: Standings, width: int = 80) -> RenderableType | None:
    """Return None if there are no games. The columns are in the same order as the rows."""
    if not result.games:
        return None
    names = [row.bot for row in result.rows]
    if len(names) <= _MOST_BOTS:
        numbers = _labels(result)
        stacked = [[number[:-1] for number in numbers], [number[-1] for number in numbers]]
        whose = f"each row {'against' if result.players == 2 else 'at tables with'} each column"
        named = [list(map(one_line, names))]
        for caption, heads, show, gap, room in (
            (f"Wins-losses of {whose}", named, _record, 2, min(width, _WIDEST_NAMED)),
            (f"Wins-losses of {whose}", [numbers], _record, 2, width),
            (f"Score in % of {whose}", [numbers], _percent, 1, width),
            (f"Score of {whose}: 0 is under 10%, 9 is 90% up", stacked, _tenths, 1, width),
        ):
            if table := _matrix(result, heads, show, gap, room):
                return Group(Text(caption, "bold"), table)
    return Group(Text("Each bot's best and worst score", "bold"), _extremes(result, width))


def _labels(result: Standings) -> list[str]:
    """Number the rows. House bots take no rank, so they are counted apart, as H1, H2 and so on."""
    ranked, house = count(1), count(1)
    return [
        f"H{next(house)}" if row.bot in result.house else str(next(ranked)) for row in result.rows
    ]


def _matrix(
    result: Standings, heads: list[list[str]], show: Callable[[Cell], str], gap: int, width: int
) -> Text | None:
    """Build plain lines, because Rich lays out large tables slowly. None means it is too wide."""
    names = [row.bot for row in result.rows]
    cells = [[result.crosstable[name].get(other) for other in names] for name in names]
    texts = [[show(cell) if cell else "·" for cell in row] for row in cells]
    widths = [gap + max(map(cell_len, column)) for column in zip(*heads, *texts, strict=True)]
    numbers = _labels(result)
    digits = max(map(len, numbers))
    longest = max(cell_len(one_line(name)) for name in names)
    room = min(longest, width - sum(widths) - digits - 1)
    if room < min(longest, _LEAST_NAME):
        return None
    lines = (" " * (digits + 1 + room) + "".join(map(_flush_right, head, widths)) for head in heads)
    text = Text.assemble(("\n".join(lines), "bold"))
    for place, name in enumerate(names):
        label = name_cell(name, room)
        label.align("left", room)
        text.append(f"\n{numbers[place]:>{digits}} ", "dim").append(label)
        for cell, shown, cell_width in zip(cells[place], texts[place], widths, strict=True):
            text.append(shown.rjust(cell_width), _colour(cell, result.players))
    return text


def _extremes(result: Standings, width: int) -> Table:
    table = grid(2)
    for title in "Bot", "Best", "against", "Worst", "against":
        table.add_column(
            title, justify="right" if title in ("Best", "Worst") else "left", no_wrap=True
        )
    room = (width - 17) // 3
    for name, cells in result.crosstable.items():
        if cells:
            row = [name_cell(name, room)]
            for pick in max, min:
                opponent, cell = pick(cells.items(), key=lambda item: item[1].score)
                row += (
                    Text(f"{cell.score:.0%}", _colour(cell, result.players)),
                    name_cell(opponent, room),
                )
            table.add_row(*row)
    return table


def _flush_right(text: str, width: int) -> str:
    return " " * (width - cell_len(text)) + text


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


__all__ = [
    "crosstable",
    "faults_summary",
    "footnotes",
    "print_tables",
    "standings_table",
]

_CLOSE = "≈"
_MOST_CLOSE_CALLS = 5
_MOST_MATCHES = 40
_NAME_ROOM = 16
# On a narrow terminal these columns are dropped, in this order.
_SPARE_COLUMNS = "Think", "Draws", "Losses", "Wins", "Games", "Margin", "Left", "Forfeits"
_SPARE_BESIDE_SKILL = "Think", "Draws", "Margin", "Losses", "Left", "Games", "Wins", "Forfeits"


def print_tables(
    result: Standings, path: Path | None, examples: Mapping[Faults, str] | None, *, extendable: bool
) -> None:
    out = console.results()
    parts: list[RenderableType | None] = [
        rounds_text(result.rounds, _MOST_MATCHES),
        standings_table(result, out.width) if result.rows else None,
        footnotes(result, path, extendable=extendable),
        None if result.format == "knockout" else crosstable(result, out.width),
        faults_summary(result, path, examples),
        _totals(result),
    ]
    for place, part in enumerate(part for part in parts if part is not None):
        if place:
            out.print()
        # The terminal wraps the text itself, so that a command or hash can be copied whole.
        out.print(part, soft_wrap=isinstance(part, Text))


def standings_table(result: Standings, width: int = 80) -> Table:
    rows = result.rows
    columns = {
        "Games": [f"{row.games:,}" for row in rows],
        "Wins": [f"{row.wins:,}" for row in rows],
        "Losses": [f"{row.losses:,}" for row in rows],
        "Draws": [f"{row.draws:,}" for row in rows],
        "Forfeits": [f"{row.forfeits:,}" for row in rows],
        "Score": [f"{row.score:.1%}" if row.games else "-" for row in rows],
        "Margin": [f"{row.margin:+z.1f}" if row.games else "-" for row in rows],
    }
    spare = _SPARE_COLUMNS
    if result.rank_by == "skill":
        spare = _SPARE_BESIDE_SKILL
        columns["Skill"] = [_skill(row) for row in rows]
        columns["Skill Elo"] = _ratings(
            rows, [(row.skill_elo, row.skill_elo_error) for row in rows]
        )
    else:
        columns["Elo ± 95%"] = _ratings(rows, [(row.elo, row.elo_error) for row in rows])
    if result.match_points:
        columns = {"Matches": [with_half(result.match_points[row.bot]) for row in rows], **columns}
    if not result.complete:
        columns["Left"] = [f"{row.games_left:,}" if row.provisional else "" for row in rows]
    if any(times.mean for times in result.thinking.values()):
        columns["Think"] = [_duration(result.thinking[row.bot].mean) for row in rows]
    digits = len(str(len(rows)))
    ranks = [
        f"{'-' if row.bot in result.house else row.rank:>{digits}}{_CLOSE * row.too_close_to_next}"
        for row in rows
    ]
    names = max((cell_len(one_line(row.bot)) for row in rows), default=0)

    def room(gap: int) -> int:
        taken = sum(gap + max(map(len, [title, *cells])) for title, cells in columns.items())
        return width - taken - gap - max(map(len, ranks), default=1)

    for title in spare:
        if room(2 if title == "Think" else 1) < min(names, _NAME_ROOM):
            columns.pop(title, None)
    gap = 2 if room(2) >= names else 1
    table = grid(gap)
    table.add_column("#".rjust(digits), no_wrap=True)
    table.add_column("Bot", no_wrap=True)
    for title in columns:
        series = title == "Games" and result.best_of > 1
        table.add_column("Series" if series else title, justify="right", no_wrap=True)
    for place, row in enumerate(rows):
        cells = [
            Text(column[place], "red" if title == "Forfeits" and row.forfeits else "")
            for title, column in columns.items()
        ]
        name = name_cell(row.bot, room(gap) - (result.best_of > 1))
        table.add_row(Text(ranks[place]), name, *cells)
    return table


def _ratings(rows: list[Row], ratings: Sequence[tuple[float | None, float | None]]) -> list[str]:
    """Errors are rounded up, so that none reads as zero."""
    errors = [
        str(math.ceil(error or 0)) if row.games else ""
        for row, (_, error) in zip(rows, ratings, strict=True)
    ]
    digits = max(map(len, errors), default=0)
    return [
        f"{elo:+z.0f} ± {error:>{digits}}" if row.games else "-"
        for row, (elo, _), error in zip(rows, ratings, errors, strict=True)
    ]


def _skill(row: Row) -> str:
    return skill_percent(row.skill_score or 0) if row.games else "-"


def _duration(seconds: float) -> str:
    if not seconds:
        return "-"
    return (
        f"{seconds:.1f} s"
        if seconds >= 1
        else f"{seconds * 1000:.{2 if seconds < 0.01 else 0}f} ms"
    )


def footnotes(
    result: Standings, path: Path | None = None, *, extendable: bool = True
) -> Text | None:
    """Explain the table's order and marks. Given a path, also say how to settle close calls."""
    games = plural(0, result.noun).removeprefix("0 ")
    notes = []
    if not result.rows:
        notes.append("There are no bots yet.")
    if result.house:
        notes.append(f"House bots are benchmarks, and take no rank: {', '.join(result.house)}.")
    if not result.complete:
        left = plural(result.planned_games - result.games - result.waiting_games, result.noun)
        notes.append(f"Provisional, with {left} left to play.")
    if result.waiting_games:
        notes.append(
            f"The file also holds {plural(result.waiting_games, result.noun)} that will count "
            "once the other legs and the earlier games have ended."
        )
    if result.format == "knockout":
        notes.append("Ranked by the round reached. Bots that lost in one round share a rank.")
    elif not result.even_schedule:
        measures = {"points": "margin, allowing for opponents", "skill": "skill Elo"}
        measure = measures.get(result.rank_by, "Elo")
        notes.append(f"Ranked by {measure}, as not all bots have met equally often.")
    elif result.rank_by == "points":
        notes.append("Ranked by margin.")
    elif result.rank_by == "skill":
        notes.append("Ranked by skill.")
    if result.rank_by == "skill" and result.rows:
        notes.append("Skill is the score with the luck of the cards taken out.")
    neighbours = zip(result.rows, result.rows[1:], strict=False)
    close = [(row, below) for row, below in neighbours if row.too_close_to_next]
    if close:
        notes.append(f"{_CLOSE} The {games} so far cannot tell this bot from the next:")
    anew = "a new tournament with " if result.rounds else ""  # Rounds cannot be extended.
    for row, below in close[:_MOST_CLOSE_CALLS]:
        more = row.games_to_separate
        outlook = (
            f"{anew}about {more:,} more {games} a pairing may settle it"
            if more
            else "they are level"
        )
        notes.append(f"  {one_line(row.bot)} and {one_line(below.bot)}: {outlook}")
    if close[_MOST_CLOSE_CALLS:]:
        notes.append(f"  and {len(close) - _MOST_CLOSE_CALLS} more")
    needs = [row.games_to_separate for row, _ in close[:_MOST_CLOSE_CALLS] if row.games_to_separate]
    if path and extendable and result.complete and needs:
        command = command_line("upcard", "resume", path, "--games", min(needs))
        notes.append(f"  To play more: {one_line(command)}")
    if close and result.players == 2 and result.rank_by == "wins":
        where = [path] if path else []
        command = command_line("upcard", "standings", *where, "--rank-by", "skill")
        notes.append(f"  To take out the luck, and need far fewer {games}: {one_line(command)}")
    return Text("\n".join(notes)) if notes else None


def faults_summary(
    result: Standings, path: Path | None = None, examples: Mapping[Faults, str] | None = None
) -> Text | None:
    """`examples` are the first faults' messages, which are not for the bots' opponents."""
    if not result.faults:
        return None
    text = Text.assemble(("Faults", "bold"))
    for faults in result.faults:
        name, kind = one_line(faults.bot), one_line(faults.kind)
        text.append(f"\n{name}: ").append(kind, "red").append(f" in {plural(faults.games, 'game')}")
        if message := (examples or {}).get(faults):
            text.append(f"\n  {name} {one_line(message)}")
        if path:
            command = command_line("upcard", "log", path, faults.first_game)
            text.append(f"\n  See: {one_line(command)}", "dim")
        else:
            text.append(f", first in game {faults.first_game}")
    return text


def _totals(result: Standings) -> Text:
    counts = [(result.games, result.noun), (result.hands, "hand"), (result.decisions, "decision")]
    sandbox = "on" if result.sandbox else "off"
    lines = [f"{', '.join(plural(*count) for count in counts)}. The sandbox was {sandbox}."]
    if len(result.seeds) == 1:
        (seed,) = result.seeds
        lines.append(one_line(f"Seed: {seed.seed}" if seed.seed else f"Seed's hash: {seed.hash}"))
    return Text("\n".join(lines), "dim")
