"""`Settings`: all that a user chose for a command, from its flags or keywords and a TOML file.

To add an option, declare a field with `option` in `Conditions` if it can change a game's result,
in `ExecutionOptions` if it only says where games are played, and otherwise in `Settings`.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from upcard import Rules
from upcard.rules.settings import SETTINGS
from upcard_referee import limits
from upcard_referee.errors import InputError, flag, suggestion
from upcard_referee.settings.conditions import (
    Conditions,
    assign,
    base_rules,
    field_option,
    process_option,
    remote_option,
    scoring_option,
)
from upcard_referee.settings.option import MANY_GAMES, PLAYING, Option, option, options_of
from upcard_referee.settings.toml_file import known_keys, plain_key, read_toml
from upcard_referee.text import one_line

output_option = partial(option, section="Output", from_file="run")
machine_option = partial(option, section="Cores and machines", commands="run resume")
_WITH_RULES = "run duel tune check grade serve play"
_WITH_A_FILE = "run duel tune final play"


@dataclass(frozen=True, kw_only=True)
class ExecutionOptions:
    """Where the games are played. A resumed run may choose anew."""

    python: Path | None = process_option(
        None,
        "The Python, or venv, that runs the bots. It must have Upcard.",
        metavar="PATH",
        commands=f"{PLAYING} resume",
    )
    install: bool = process_option(
        False,
        "Install the packages that a bot requires, in a cached environment of its own.",
        commands=f"{PLAYING} resume",
        negatable=True,
    )
    bot_output: Path | None = output_option(
        None,
        "Save what each bot prints in DIR/NAME.log.",
        metavar="DIR",
        commands=f"{_WITH_A_FILE} resume grade",
    )
    listen: str | None = remote_option(
        None,
        "Where remote bots connect. The default is a port on loopback.",
        metavar="HOST:PORT",
        defaults={"serve": "127.0.0.1:7700"},
        helps={
            "serve": "Where entrants connect; 0.0.0.0 is every address.",
            "final": "Wait here for the remote bots too.",
        },
    )
    plaintext: bool = remote_option(False, "No TLS, even beyond this machine: tokens can be read.")
    tls_cert: Path | None = remote_option(None, "A PEM certificate, in place of one made for you.")
    tls_key: Path | None = remote_option(None, "That certificate's private key.")
    jobs: int | None = machine_option(
        None,
        "Referee processes. By default they suit the machine.",
        commands="run resume duel tune grade final",
        limits=(1, limits.JOBS),
    )
    processes: int | None = machine_option(
        None,
        "The most bot processes alive at once. By default, as many as fit in memory.",
        commands=f"{MANY_GAMES} resume",
        limits=(4, 1_000_000_000),
    )
    cluster: str | None = machine_option(
        None, "Play on the workers of this Dask scheduler.", metavar="ADDRESS"
    )

    def to_json(self) -> dict[str, Any]:
        """Return what the bots need in order to start, which a resumed run must not forget."""
        return {"python": self.python and str(self.python.absolute()), "install": self.install}

    @staticmethod
    def from_json(stored: Mapping[str, Any] | None) -> "ExecutionOptions":
        python, install = (stored["python"], stored["install"]) if stored else (None, False)
        return ExecutionOptions(python=Path(python) if python else None, install=install)


@dataclass(frozen=True, kw_only=True)
class _RuleOptions:
    """These two become `Conditions.rules`."""

    rules: str | None = option(
        None,
        "basic (the default), standard, eaai, oklahoma, or a TOML file of settings.",
        metavar="PRESET|FILE",
        commands=_WITH_RULES,
        helps={"check": "Check for these rules only, and not for all presets and table sizes."},
    )
    set: list[str] | None = scoring_option(
        None, "Change a rule; `upcard rules` lists them.", metavar="KEY=VALUE", commands=_WITH_RULES
    )


class NamedBot(NamedTuple):
    """A BOT as the user wrote it: the arguments of `bots.spec.parse_bot`."""

    text: str
    folder: Path = Path()
    """Where its path starts."""


class Benchmark(NamedTuple):
    bot: NamedBot
    marks: tuple[tuple[float, float], ...] = ()
    """Pairs of a skill score and its points, by rising score. A benchmark may have none."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    command: str = "run"
    conditions: Conditions = field(default_factory=Conditions)
    execution: ExecutionOptions = field(default_factory=ExecutionOptions)
    bots: tuple[NamedBot, ...] = ()
    """For `run`, the file's bots and then the command line's."""
    benchmarks: tuple[Benchmark, ...] = ()
    given: frozenset[str] = frozenset()
    """The names of the options that the user chose. It has "rules" after `--set` too."""
    flags: frozenset[str] = frozenset()
    """Those that were given as flags or keywords, and not only in the file."""
    names_rules: bool = False
    """Whether the user named a preset or a file of rules."""

    config: Path | None = option(None, "A TOML file of options. A flag overrides it.", from_file="")
    # The teacher hands an assignment's file out, so a seed in it must not deal the graded games.
    seed: str | None = option(
        None,
        "Makes the run repeatable. For practice: it can be guessed.",
        commands="run duel tune grade play",
        from_file="run duel tune",
        helps={
            "grade": "Deal from this text. By default a secret seed is drawn, and kept in DIR.",
            "play": "Deal the same games as another session with this seed.",
        },
    )
    out: Path | None = option(
        None,
        "Where to write the tournament file. The default is tournament-N.db.",
        commands=_WITH_A_FILE,
        from_file="run",
        helps={
            "duel": "Keep the games in this tournament file.",
            "tune": "Where to keep the games. The default is tune-N.db.",
            "play": "Where to save the games. The default is play-N.db.",
        },
    )
    force: bool = output_option(False, "Overwrite the file if it exists.", commands=_WITH_A_FILE)
    json: bool = output_option(
        False, "Print JSON.", commands="run resume duel tune check grade final"
    )
    entries: Path | None = field_option(
        None, "Enter every bot in this folder or zip of submissions.", metavar="DIR"
    )
    unsafe_no_sandbox: bool = process_option(
        False,
        "Let other people's code do all that you can on this machine.",
        commands="grade serve final",
        from_file="",
    )

    def over(self, stored: Conditions) -> Conditions:
        """Return stored conditions, changed only by what the user chose."""
        chosen = self._chosen(self.conditions)
        if chosen.get("rules", stored.rules).players != 2 and stored.rank_by == "skill":
            chosen.setdefault("rank_by", "wins")
        return replace(stored, **chosen)

    def execution_over(self, stored: ExecutionOptions) -> ExecutionOptions:
        return replace(stored, **self._chosen(self.execution))

    def _chosen(self, group: Any) -> dict[str, Any]:
        return {name: value for name, value in vars(group).items() if name in self.given}


OPTIONS = {
    each.name: each
    for group in (_RuleOptions, Conditions, Settings, ExecutionOptions)
    for each in options_of(group)
}
"""Every option, by its name in a TOML file and in Python."""

_BOTS = Option(None, "", name="bots", kind=list[str])
FILE_KEYS = ["bots", "benchmarks", *(name for name, each in OPTIONS.items() if each.from_file)]


def options_for(command: str) -> dict[str, Option]:
    return {name: each for name, each in OPTIONS.items() if command in each.commands.split()}


def read_settings(command: str, keywords: Mapping[str, Any], bots: Sequence[str] = ()) -> Settings:
    """Check a command's flags or keywords, and lay them over its TOML file and its defaults.

    None stands for the default. `rules` may also be a `Rules`, and `set` a dict. One of `bots`
    may be the TOML file. A relative path in that file starts at the file's folder.
    """
    flags = _read_keywords(command, keywords)
    files = [Path(each) for each in bots if _is_toml_file(each)]
    files += [flags["config"]] if "config" in flags else []
    if len(files) > 1:
        raise InputError(f"Give one tournament file, not {len(files)}.")
    saved = _read_file(command, files[0]) if files else {}
    folder = files[0].parent if files else Path()

    chosen = saved | flags
    rules = chosen.get("rules", "basic")
    if not isinstance(rules, Rules):
        rules = base_rules(rules, Path() if "rules" in flags else folder)
    rules = assign(rules, [*saved.get("set", ()), *flags.get("set", ())])
    given = set(chosen) | ({"rules"} if "set" in chosen else set())

    values = {name: each.default_for(command) for name, each in OPTIONS.items()} | chosen
    if "unsafe_no_sandbox" in options_for(command):
        values["sandbox"] = not values["unsafe_no_sandbox"]
        given.add("sandbox")  # An arena that once ran without it does not stay so.
        if values["deals"] == "shared":
            raise InputError(
                f"{flag('deals', 'shared')} is for comparing your own bots.",
                hint="Choose fresh or paired.",
            )
    if rules.players != 2 and "rank_by" not in given:
        values["rank_by"] = "wins"
    values |= {"command": command, "rules": rules, "given": frozenset(given)}
    values |= {"flags": frozenset(flags), "names_rules": "rules" in chosen}
    values["config"] = files[0] if files else None
    values["bots"] = (
        *(NamedBot(each, folder) for each in saved.get("bots", ())),
        *(NamedBot(each) for each in bots if not _is_toml_file(each)),
    )
    return Settings(
        conditions=Conditions(**_fields_of(Conditions, values)),
        execution=ExecutionOptions(**_fields_of(ExecutionOptions, values)),
        **_fields_of(Settings, values),
    )


def _fields_of(group: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    names = (each.name for each in fields(group))
    return {name: values[name] for name in names if values.get(name) is not None}


def _is_toml_file(argument: str) -> bool:
    """A bot's parameter may end in .toml too, as in `mybot.py:config=deep.toml`."""
    is_toml = argument.lower().endswith(".toml")
    return is_toml and ("=" not in argument or os.path.isfile(argument))  # noqa: PTH113


def _read_keywords(command: str, keywords: Mapping[str, Any]) -> dict[str, Any]:
    known = options_for(command)
    for name in keywords:
        if name not in known:
            raise InputError(
                f"`{command}` has no option {name!r:.60}.", hint=suggestion(name, known)
            )
    return {name: _read(name, value) for name, value in keywords.items() if value is not None}


def _read(name: str, value: Any, folder: Path = Path()) -> Any:
    if name == "rules" and isinstance(value, Rules):
        return value
    if name == "set" and isinstance(value, Mapping):
        value = [f"{key}={each}" for key, each in value.items()]
    return OPTIONS[name].read(value, folder)


def _read_file(command: str, path: Path) -> dict[str, Any]:
    """Check the whole file, and return the values that apply to the command."""
    typed = read_toml(path)
    try:
        repr(typed)  # The messages below quote values, and Python prints no huge integer.
    except ValueError:
        raise InputError(f"{path} has a number that is too long.", hint="Shorten it.") from None
    for key, value in typed.items():
        if (name := plain_key(key)) in SETTINGS:
            line = one_line(f'set = ["{name}={str(value).lower():.20}"]')
            raise InputError(f"{path}: {name} is a rule of the game.", hint=f"Write {line}.")
    table = known_keys(typed, FILE_KEYS, path)
    if not table:
        raise InputError(
            f"{path} has no settings.", hint="Write lines such as games = 200 in it, and save it."
        )
    try:
        benchmarks = _benchmarks(table.pop("benchmarks", []), path.parent)
        bots = _BOTS.read(table.pop("bots", []))
        values = {name: _read(name, _stripped(each), path.parent) for name, each in table.items()}
    except InputError as error:
        raise InputError(f"{path}: {error.message}", hint=error.hint) from None
    taken = [key for key, each in options_for(command).items() if command in each.from_file.split()]
    values = {name: each for name, each in values.items() if name in taken}
    bots = [each.strip() for each in bots] if command == "run" else []
    return {**values, "bots": bots, "benchmarks": benchmarks}


def _stripped(value: Any) -> Any:
    return value.strip() if isinstance(value, str) else value


def _benchmarks(tables: Any, folder: Path) -> tuple[Benchmark, ...]:
    if not (isinstance(tables, list) and all(isinstance(each, dict) for each in tables)):
        raise InputError(
            "benchmarks must be a list of tables.",
            hint='Begin each with the line [[benchmarks]], and then write bot = "simple".',
        )
    benchmarks = []
    for number, typed in enumerate(tables, 1):
        if misplaced := [key for key in typed if plain_key(key) in FILE_KEYS and key != "bots"]:
            raise InputError(
                f"{misplaced[0]} is in benchmark {number}.",
                hint="Move its line above the first [[benchmarks]].",
            )
        table = known_keys(typed, ["bot", "marks"], f"benchmark {number}")
        if not isinstance(bot := _stripped(table.get("bot")), str) or not bot:
            raise InputError(
                f"benchmark {number} names no bot.", hint='Add a line such as bot = "simple".'
            )
        marks = _marks(table["marks"], bot) if "marks" in table else ()
        benchmarks.append(Benchmark(NamedBot(bot, folder), marks))
    return tuple(benchmarks)


def _marks(typed: Any, bot: str) -> tuple[tuple[float, float], ...]:
    def is_pair(pair: Any) -> bool:
        is_two = isinstance(pair, list) and len(pair) == 2
        return is_two and all(type(each) in (int, float) and 0 <= each < 1e9 for each in pair)

    if not (isinstance(typed, list) and len(typed) >= 2 and all(map(is_pair, typed))):
        problem = "must be two or more pairs of a skill score and its points, none below 0"
    elif any(score > 1 for score, _ in typed):
        problem = "have a skill score above 1, and 50% is written 0.50"
    elif any(low[0] >= high[0] for low, high in pairwise(typed)):
        problem = "must have their skill scores in rising order"
    else:
        return tuple((float(score), float(points)) for score, points in typed)
    raise InputError(
        f"the marks of {bot:.60} {problem}.",
        hint="Write them as in marks = [[0.20, 0], [0.50, 60]].",
    )
