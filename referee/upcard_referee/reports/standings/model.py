"""The standings as plain values, field for field as in their JSON.

Under `best_of`, every count of games is a count of series. All of these values are public.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar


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
        fields = self._asdict().items()
        by_skill = self.skill_score is not None
        return {name: value for name, value in fields if by_skill or not name.startswith("skill_")}


class Cell(NamedTuple):
    """One bot's record at the tables that it shared with another."""

    games: int
    wins: int
    losses: int
    draws: int
    score: float
    margin: float


class Thinking(NamedTuple):
    """The seconds that a bot took for a decision."""

    mean: float
    worst: float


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
    thinking: dict[str, Thinking]
    faults: list[Faults]
    seeds: list[Seed]
    waiting_games: int = 0
    """These are stored, but wait for their other legs or earlier games, and are not in `games`."""
    format: str = "round-robin"
    planned_rounds: int = 0
    rounds: list[dict[str, Any]] = field(default_factory=list)
    """The rounds that have begun, as `rounds.rounds_json` writes them."""
    match_points: dict[str, float] = field(default_factory=dict)
    """By bot, in a Swiss tournament."""
    house: list[str] = field(default_factory=list)
    """An arena's house bots. Their rows are in order, but their `rank` is below every entrant's."""

    @property
    def noun(self) -> str:
        """The word for what the standings count, to pass to `text.plural`."""
        return "series" if self.best_of > 1 else "game"

    def to_json(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in _PLAIN_FIELDS},
            "standings": [row.to_json() for row in self.rows],
            "crosstable": {
                bot: {opponent: cell._asdict() for opponent, cell in cells.items()}
                for bot, cells in self.crosstable.items()
            },
            "thinking": {bot: times._asdict() for bot, times in self.thinking.items()},
            "faults": [faults._asdict() for faults in self.faults],
            "seeds": [seed._asdict() for seed in self.seeds],
        }

    @staticmethod
    def from_json(data: dict[str, Any]) -> Standings:
        """Keys that a newer Upcard has added are ignored."""
        return Standings(
            **{name: data[name] for name in _PLAIN_FIELDS},
            rows=[_read(Row, row) for row in data["standings"]],
            crosstable={
                bot: {opponent: _read(Cell, cell) for opponent, cell in cells.items()}
                for bot, cells in data["crosstable"].items()
            },
            thinking={bot: _read(Thinking, times) for bot, times in data["thinking"].items()},
            faults=[_read(Faults, faults) for faults in data["faults"]],
            seeds=[_read(Seed, seed) for seed in data["seeds"]],
        )


_PLAIN_FIELDS = (
    *("complete", "games", "planned_games", "hands", "decisions"),
    *("players", "best_of", "rank_by", "even_schedule", "sandbox"),
    *("waiting_games", "format", "planned_rounds", "rounds", "match_points", "house"),
)
_Part = TypeVar("_Part", Row, Cell, Thinking, Faults, Seed)


def _read(part: type[_Part], data: dict[str, Any]) -> _Part:
    return part(**{name: data[name] for name in part._fields if name in data})
