"""The standings as plain values, field for field as in their JSON, and the columns of their table.

The terminal, the pages and a notebook all show `Standings.columns` and `Standings.notes`. Under
`best_of`, every count of games is a count of series. All of these values are public.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from upcard_referee.text import one_line, plural, skill_percent, some_of

_Value = TypeVar("_Value")


class Row(NamedTuple):
    """One bot's line in the standings. It holds no times, so a seed always gives the same rows."""

    rank: int
    bot: str
    games: int
    wins: int
    losses: int
    draws: int
    forfeits: int
    score: float
    elo: float
    elo_error: float
    margin: float
    """The bot's total less the mean of its opponents' totals, averaged over its games."""
    too_close_to_next: bool
    """Whether the games cannot yet tell this bot from the one in the next row."""
    games_to_separate: int | None
    """About how many more games in each pairing would tell them apart, if any number would."""
    provisional: bool
    games_left: int
    version: int
    skill_score: float | None = None
    """The score with the luck taken out. The skill fields are set only when ranking by skill."""
    skill_elo: float | None = None
    skill_elo_error: float | None = None

    def to_json(self) -> dict[str, Any]:
        items = self._asdict().items()
        by_skill = self.skill_score is not None
        return {name: value for name, value in items if by_skill or not name.startswith("skill_")}


class Cell(NamedTuple):
    """One bot's record at the tables that it shared with another."""

    games: int
    wins: int
    losses: int
    draws: int
    score: float
    margin: float


class Faults(NamedTuple):
    """One bot's faults of one kind."""

    bot: str
    kind: str
    games: int
    """This counts single games, even under `best_of`."""
    first_game: int


class Seed(NamedTuple):
    hash: str
    seed: str | None
    """The seed in hex, or None until it is published."""


class Column(NamedTuple):
    title: str
    cells: list[str]
    spare: int
    """Where room is short, columns are dropped from 1 upward. One with 0 always stays."""
    decides: bool
    """Whether the ranking goes by this measure."""


@dataclass(frozen=True, kw_only=True)
class Standings:
    complete: bool
    games: int
    planned_games: int
    hands: int
    decisions: int
    players: int
    best_of: int
    rank_by: str
    even_schedule: bool
    """Whether all bots have met equally often. If not, ranks allow for who met whom."""
    sandbox: bool
    rows: list[Row]
    """The JSON calls this field `standings`."""
    crosstable: dict[str, dict[str, Cell]]
    """By bot, then opponent. Bots that have not met have no cell."""
    thinking: dict[str, dict[str, float]]
    """By bot, the `mean` and the `worst` seconds that it took for a decision."""
    faults: list[Faults]
    seeds: list[Seed]
    waiting_games: int = 0
    """These are stored, but wait for their other legs or earlier games, and are not in `games`."""
    format: str = "round-robin"
    planned_rounds: int = 0
    rounds: list[dict[str, Any]] = field(default_factory=list)
    """The rounds that have begun, each with its matches."""
    match_points: dict[str, float] = field(default_factory=dict)
    """By bot, in a Swiss tournament."""
    rules_name: str = ""
    """The nearest preset, and the settings that differ from it."""
    house: list[str] = field(default_factory=list)
    """An arena's house bots. Their rows are in order, but their `rank` is below every entrant's."""

    @property
    def noun(self) -> str:
        """The word for what the standings count, to pass to `text.plural`."""
        return "series" if self.best_of > 1 else "game"

    def columns(self) -> list[Column]:
        """Return the columns that follow the rank and the name. An empty one is left out."""
        raw, fitted = (each.title() for each in _MEASURES[self.rank_by])
        deciding = raw if self.even_schedule or self.rank_by == "points" else fitted
        found = []
        for title, spare, text in _COLUMNS:
            if any(cells := [text(row, self) for row in self.rows]):
                decides = title == deciding and self.format != "knockout"
                shown = "Series" if title == "Games" and self.best_of > 1 else title
                found.append(Column(shown, cells, 0 if title == raw else spare, decides))
        return found

    def notes(self) -> list[str]:
        """Explain the order of the rows, and say what they do not count yet."""
        if not self.rows:
            return ["There are no bots yet."]
        notes = [self._basis()]
        if self.rank_by == "skill":
            notes[0] += " Skill is the real Score with the luck of the cards taken out."
        if self.format == "knockout" and any(0 < row.games == row.forfeits for row in self.rows):
            notes.append("A bot that forfeited all its games ranks last, whatever byes it had.")
        if self.format == "swiss":
            notes.append(
                "Match points only decide who meets whom. A win or a bye gives 1 and a draw ½. "
                "A bye has no games, so it changes no rank."
            )
        if self.house:
            notes.append(f"House bots are benchmarks, and take no rank: {some_of(self.house)}.")
        if not self.complete:
            left = plural(self.planned_games - self.games - self.waiting_games, self.noun)
            notes.append(f"Provisional, with {left} left to play.")
        if self.waiting_games:
            notes.append(waiting_note(self.waiting_games, self.noun))
        return list(map(one_line, notes))

    def _basis(self) -> str:
        if self.format == "knockout":
            return "Ranked by the round reached. Bots that lost in one round share a rank."
        raw, fitted = _MEASURES[self.rank_by]
        if self.even_schedule:
            return f"Ranked by {raw}."
        return f"Ranked by {fitted}, which allows for who met whom."

    def to_json(self) -> dict[str, Any]:
        parts = {
            "standings": [row.to_json() for row in self.rows],
            "crosstable": crosstable_json(self.crosstable),
            "thinking": self.thinking,
            "faults": [faults._asdict() for faults in self.faults],
            "seeds": [seed._asdict() for seed in self.seeds],
        }
        plain = {key: value for key, value in vars(self).items() if key not in ("rows", *parts)}
        return plain | parts

    @staticmethod
    def from_json(data: dict[str, Any]) -> Standings:
        parts = {
            "rows": [_read(Row, row) for row in data["standings"]],
            "crosstable": {
                bot: {opponent: _read(Cell, cell) for opponent, cell in cells.items()}
                for bot, cells in data["crosstable"].items()
            },
            "faults": [_read(Faults, faults) for faults in data["faults"]],
            "seeds": [_read(Seed, seed) for seed in data["seeds"]],
        }
        return _read(Standings, data | parts)


def _read(kind: type[_Value], data: dict[str, Any]) -> _Value:
    """Keys that a newer Upcard has added are ignored."""
    return kind(**{name: data[name] for name in kind.__annotations__ if name in data})


def crosstable_json(table: dict[str, dict[str, Cell]]) -> dict[str, Any]:
    return {bot: {name: cell._asdict() for name, cell in row.items()} for bot, row in table.items()}


def waiting_note(count: int, noun: str) -> str:
    """Explain the contests that are in the file and in no list or table."""
    return (
        f"{plural(count, noun)} {'is' if count == 1 else 'are'} stored but not yet shown. A game "
        "waits for the earlier games between its bots, and for any others on the same cards."
    )


def with_half(number: float) -> str:
    """Write a whole or half number as 3 or 3.5."""
    return f"{number:.1f}".removesuffix(".0")


def _rating(row: Row, elo: float | None, error: float | None) -> str:
    """An error is rounded up, so that it never reads as zero."""
    if elo is None or error is None:
        return ""
    return f"{elo:+z.0f} ± {math.ceil(error)}" if row.games else "-"


def _skill(row: Row) -> str:
    return "" if row.skill_score is None else skill_percent(row.skill_score) if row.games else "-"


def _duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.1f} s"
    return f"{seconds * 1000:.{2 if seconds < 0.01 else 0}f} ms" if seconds else ""


def _if_any(count: int) -> str:
    return f"{count:,}" if count else ""


_MEASURES = {
    "wins": ("score", "Elo"),
    "points": ("margin", "a fit of the margins"),
    "skill": ("skill", "skill Elo"),
}
"""For each ranking, what decides it in an even schedule, and in any other."""

_COLUMNS: list[tuple[str, int, Callable[[Row, Standings], str]]] = [
    ("Match points", 7, lambda r, s: with_half(s.match_points[r.bot]) if s.match_points else ""),
    ("Games", 6, lambda r, s: f"{r.games:,}"),
    ("Wins", 8, lambda r, s: f"{r.wins:,}"),
    ("Losses", 4, lambda r, s: f"{r.losses:,}"),
    ("Draws", 2, lambda r, s: _if_any(r.draws)),
    ("Forfeits", 9, lambda r, s: _if_any(r.forfeits)),
    ("Margin", 3, lambda r, s: f"{r.margin:+z.1f}" if r.games else "-"),
    ("Score", 0, lambda r, s: f"{r.score:.1%}" if r.games else "-"),
    ("Skill", 0, lambda r, s: _skill(r)),
    ("Skill Elo", 10, lambda r, s: _rating(r, r.skill_elo, r.skill_elo_error)),
    ("Elo", 10, lambda r, s: "" if s.rank_by == "skill" else _rating(r, r.elo, r.elo_error)),
    ("Left", 5, lambda r, s: _if_any(r.games_left)),
    ("Think", 1, lambda r, s: _duration(s.thinking[r.bot]["mean"])),
]
"""Each column's title, its `Column.spare`, and its text for a row."""
