"""The conditions of play, which a tournament's file keeps, and the rules among them."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from upcard import Rules
from upcard.rules.settings import PRESETS, SETTINGS
from upcard_referee import limits
from upcard_referee.errors import InputError, flag, suggestion
from upcard_referee.settings.option import MANY_GAMES, option, options_of
from upcard_referee.settings.toml_file import known_keys, plain_key, read_toml

_DAY = 86_400

# Each of these declares an option under one heading of `--help`.
field_option = partial(option, section="Who plays whom", commands="run")
scoring_option = partial(option, section="Rules, deals and ranks", commands="run duel serve final")
clock_option = partial(option, section="Clocks and faults", limits=(0.001, _DAY))
process_option = partial(option, section="The bots' processes")
remote_option = partial(option, section="Remote bots", commands="run resume serve final")


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """All that can change a result. `run_options.read_settings` makes it from a user's input."""

    rules: Rules = field(default_factory=Rules)
    games: int = option(
        100,
        "Games for each pairing.",
        commands=MANY_GAMES,
        from_file="run duel grade serve",
        limits=(1, limits.GAMES_PER_PAIRING),
        defaults={"duel": 10_000, "tune": 10_000, "grade": 200},
        helps={
            "duel": "Give up after this many games.",
            "tune": "The games that the search may use.",
            "grade": "Games against each benchmark.",
        },
    )
    """`games` counts contests, which are series under `best_of`."""
    format: str = field_option(
        "round-robin",
        "Who meets whom: everyone, bots with like scores in rounds, or a seeded bracket.",
        commands="run final",
        choices=("round-robin", "swiss", "knockout"),
    )
    rounds: int | None = field_option(
        None, "Swiss rounds. By default they suit the field.", commands="run final", limits=(1, 255)
    )
    gauntlet: bool = field_option(False, "Play only the first bot's pairings.", negatable=True)
    seatings: int | None = field_option(None, "Play a balanced sample of N of the pairings.")
    deals: str = scoring_option(
        "fresh",
        "Play each deal once, once from every seat, or once in every pairing.",
        choices=("fresh", "paired", "shared"),
        defaults={"duel": "paired", "tune": "shared"},
    )
    rank_by: str = scoring_option(
        "wins",
        "Rank by wins with the luck taken out (for two players), by wins, or by point margin.",
        choices=("skill", "wins", "points"),
        defaults=dict.fromkeys(["run", "duel", "tune", "serve"], "skill"),
        helps={"duel": "What decides: wins with the luck taken out, or plain wins."},
    )
    move_time: float = clock_option(1.0, "Time for each decision.")
    game_time: float | None = clock_option(
        None, "A bot's thinking time over a whole game.", commands=MANY_GAMES
    )
    start_time: float = clock_option(10.0, "Time for a bot to start.", limits=(0.1, _DAY))
    grace: float = remote_option(
        20.0, "Time for a remote bot to return.", commands="run serve final", limits=(0, _DAY)
    )
    strikes: int = clock_option(
        5,
        "Crashes, timeouts, disconnects or protocol faults in a row that forfeit the rest of a "
        "pairing; 0 for never.",
        commands=MANY_GAMES,
        limits=(0, 1_000_000),
    )
    tables: int = clock_option(
        512,
        "Games at once in a bot's process; 1 gives strict clocks.",
        commands=MANY_GAMES,
        limits=(1, limits.TABLES),
        defaults={"duel": 64, "tune": 64},  # Games still open at a verdict are wasted.
    )
    sandbox: bool = process_option(
        False,
        "Keep each bot from your files, from the other bots and from the network.",
        commands="run duel tune check play",
        helps={"run": "Confine each bot. It is on when two or more different programs play."},
        negatable=True,
    )
    memory: int = process_option(
        2048, "Memory for each sandboxed bot.", metavar="MIB", limits=(128, 1_048_576)
    )

    def __post_init__(self) -> None:
        for each in options_of(self):
            each.check(getattr(self, each.name))
        players, format_ = self.rules.players, flag("format", self.format)
        gauntlet, seatings = flag("gauntlet", True), flag("seatings")
        if self.gauntlet and self.seatings is not None:
            raise InputError(f"Choose {gauntlet} or {seatings}, not both.")
        if self.rank_by == "skill" and players != 2:
            raise InputError(
                f"{flag('rank_by', 'skill')} is for two players, and these rules seat {players}.",
                hint="Rank by wins or points.",
            )
        if self.rounds is not None and self.format != "swiss":
            raise InputError(
                f"{flag('rounds')} is for {flag('format', 'swiss')}.",
                hint=f"Add that, or leave {flag('rounds')} out.",
            )
        if self.has_rounds and (self.gauntlet or self.seatings is not None):
            raise InputError(
                f"{format_} chooses its own pairings.",
                hint=f"Leave out {gauntlet if self.gauntlet else seatings}.",
            )
        if self.has_rounds and self.deals == "shared":
            raise InputError(
                f"With {flag('deals', 'shared')}, each round would replay the cards of the first.",
                hint=f"Play a round robin or {gauntlet}.",
            )
        if self.has_rounds and players != 2:
            raise InputError(
                f"{format_} is for two players, and these rules seat {players}.",
                hint=f"Play a round robin, or a sample of it with {seatings}.",
            )

    @property
    def has_rounds(self) -> bool:
        return self.format != "round-robin"

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "Conditions":
        return Conditions(**{**stored, "rules": Rules(**stored["rules"])})


_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def choose_rules(preset_or_file: str | None, assignments: Iterable[str] | None = None) -> Rules:
    rules = base_rules("basic" if preset_or_file is None else preset_or_file)
    return assign(rules, assignments or ())


def base_rules(preset_or_file: str, folder: Path = Path()) -> Rules:
    """Return a preset, or read a file of settings, which may start from `preset = "NAME"`."""
    name, path = preset_or_file.strip().lower(), folder / preset_or_file
    if not name:
        hint = f"Give a TOML file or one of {', '.join(PRESETS)}."
        raise InputError("The name of the rules is empty.", hint=hint)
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
            raise InputError(
                f"{flag('set')} takes KEY=VALUE, as in target=50, not {assignment[:60]!r}."
            )
        rules = change(rules, {key: value}, flag("set"))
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
