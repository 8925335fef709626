"""The conditions of play: the options that a tournament's file keeps.

Turn `--rules` and `--set` into the rules in force.
"""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from upcard import Rules
from upcard.rules.settings import PRESETS, SETTINGS
from upcard_referee import limits
from upcard_referee.errors import InputError, suggestion
from upcard_referee.settings import defaults
from upcard_referee.settings.option import check_values, from_given, option
from upcard_referee.settings.toml_file import known_keys, plain_key, read_toml

if TYPE_CHECKING:
    from upcard import Rules


_DAY = 86_400


def _rules(**settings: Any) -> "Rules":
    from upcard import Rules  # `--help` imports this module, and must not wait for the SDK.

    return Rules(**settings)


@dataclass(frozen=True, kw_only=True)
class Conditions:
    rules: "Rules" = field(default_factory=_rules)
    games: int = option(
        defaults.GAMES,
        "N",
        "Games for each pairing, rounded up to whole pairs.",
        limits=(1, limits.GAMES_PER_PAIRING),
    )
    """`games` counts contests, which are series under `best_of`."""
    format: str = option(
        "round-robin",
        None,
        "Who meets whom: everyone, bots with like scores in rounds, or a seeded bracket.",
        choices=("round-robin", "swiss", "knockout"),
    )
    rounds: int | None = option(
        None, "N", "Rounds of a Swiss tournament.  [default: to suit the field]", limits=(1, 255)
    )
    gauntlet: bool = option(False, None, "Play only the first bot against each of the rest.")
    seatings: int | None = option(None, "N", "Play a balanced sample of N of the pairings.")
    deals: str = option(
        "paired",
        None,
        "Play each deal once from every seat, or never play a deal twice.",
        choices=("paired", "fresh"),
    )
    rank_by: str = option(
        "wins",
        None,
        "Rank by games won, by point margin, or by wins with the luck taken out.",
        choices=("wins", "points", "skill"),
    )
    move_time: float = option(
        defaults.MOVE_TIME, "SECONDS", "Time for each decision.", limits=(0.001, _DAY)
    )
    game_time: float | None = option(
        None, "SECONDS", "A bot's thinking time over a whole game.", limits=(0.001, _DAY)
    )
    start_time: float = option(
        defaults.START_TIME, "SECONDS", "Time for a bot to start.", limits=(0.1, _DAY)
    )
    grace: float = option(
        defaults.GRACE, "SECONDS", "Time for a remote bot to return.", limits=(0, _DAY)
    )
    strikes: int = option(
        defaults.STRIKES,
        "N",
        "Crashes, timeouts, disconnects or protocol faults in a row that forfeit the rest of a "
        "pairing; 0 for never.",
        limits=(0, 1_000_000),
    )
    tables: int = option(
        defaults.TABLES,
        "N",
        "Games at once in a bot's process; 1 gives strict clocks.",
        limits=(1, limits.TABLES),
    )
    sandbox: bool = option(False, None, "Run each bot under bubblewrap.")
    memory: int = option(
        defaults.MEMORY, "MIB", "Memory for each sandboxed bot.", limits=(128, 1_048_576)
    )

    def __post_init__(self) -> None:
        check_values(self)
        if self.gauntlet and self.seatings is not None:
            raise InputError("Choose --gauntlet or --seatings, not both.")
        if self.rank_by == "skill" and self.rules.players != 2:
            raise InputError(
                f"--rank-by skill is for two players, and these rules seat {self.rules.players}. "
                "Rank by wins or points."
            )
        if self.rounds is not None and self.format != "swiss":
            raise InputError("--rounds is for --format swiss. Add that, or leave --rounds out.")
        if self.has_rounds and (self.gauntlet or self.seatings is not None):
            flag = "--gauntlet" if self.gauntlet else "--seatings"
            raise InputError(f"--format {self.format} chooses its own pairings. Leave out {flag}.")
        if self.has_rounds and self.rules.players != 2:
            raise InputError(
                f"--format {self.format} is for two players, and these rules seat "
                f"{self.rules.players}. Play a round robin, or a sample of it with --seatings N."
            )

    @property
    def has_rounds(self) -> bool:
        return self.format != "round-robin"

    @staticmethod
    def given(**options: Any) -> "Conditions":
        """Pick the conditions out of a command's options. None stands for the default."""
        return from_given(Conditions, options)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "Conditions":
        return Conditions(**{**stored, "rules": _rules(**stored["rules"])})


_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def choose_rules(preset_or_file: str | None, assignments: Iterable[str] | None = None) -> Rules:
    rules = base_rules("basic" if preset_or_file is None else preset_or_file)
    return assign(rules, assignments or ())


def base_rules(preset_or_file: str, folder: Path = Path()) -> Rules:
    """Return a preset, or read a file of settings, which may start from `preset = "NAME"`."""
    name, path = preset_or_file.strip().lower(), folder / preset_or_file
    if not name:
        raise InputError(
            f"The name of the rules is empty. Give a TOML file or one of {', '.join(PRESETS)}."
        )
    if name in PRESETS or not (name.endswith(".toml") or os.access(path, os.F_OK)):
        return _preset(name)
    table = read_toml(path)
    match list(table.items()):
        case [(heading, dict() as under_it)] if plain_key(heading) == "rules":
            table = under_it
    settings = known_keys(table, ["preset", *SETTINGS], path)
    if not settings:
        raise InputError(
            f'{path} has no settings. Write lines such as preset = "standard" or target = 50 in '
            "it, and save it."
        )
    preset = settings.pop("preset", "basic")
    if not isinstance(preset, str):
        raise InputError(f'{path}: preset must be a name in quotes, such as "standard".')
    return change(_preset(preset.strip().lower()), settings, path)


def assign(rules: Rules, assignments: Iterable[str]) -> Rules:
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, as in target=50, not {assignment[:60]!r}.")
        rules = change(rules, {key: value}, "--set")
    return rules


def change(rules: Rules, settings: Mapping[str, Any], where: object) -> Rules:
    known = known_keys(settings, SETTINGS, where)
    try:
        return replace(rules, **{key: _value(value) for key, value in known.items()})
    except ValueError as error:
        raise InputError(f"{where}: {error}.") from None


def _preset(name: str) -> Rules:
    if name not in PRESETS:
        raise InputError(f"There are no rules called {name[:60]!r}. {suggestion(name, PRESETS)}")
    return PRESETS[name]


def _value(given: Any) -> Any:
    if isinstance(given, float) and given.is_integer():
        return int(given)
    if not isinstance(given, str):
        return given
    word = given.strip().strip("\"'").lower()
    return int(word) if re.fullmatch(r"[+-]?\d{1,9}", word) else _SWITCHES.get(word, word)
