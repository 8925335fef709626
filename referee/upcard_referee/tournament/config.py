"""Turn the bots and options of `upcard run`, and any TOML file, into a checked plan.

Read the options of `upcard run` from a TOML file or from Python keywords.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any

from upcard import Rules
from upcard.bots import HOUSE_BOTS
from upcard_referee.bots.spec import numbered, parse_bot
from upcard_referee.errors import InputError, suggestion
from upcard_referee.net.address import Listen
from upcard_referee.records.game import Entry
from upcard_referee.schedule.formats import chosen_format
from upcard_referee.schedule.pairing import NewPairing, Results
from upcard_referee.settings.conditions import Conditions, assign, base_rules
from upcard_referee.settings.run_options import RUN_OPTIONS, ExecutionOptions
from upcard_referee.settings.toml_file import known_keys, read_toml
from upcard_referee.text import plural

OPTIONS = {"bots": list[str], **{name: option.kind for name, option in RUN_OPTIONS.items()}}
"""The keys of a tournament file, with the types of their values."""

_WANTED = {
    list[str]: 'a list of texts, such as ["simple", "mybot.py"]',
    int: "a whole number",
    float: "a number of seconds",
    bool: "true or false",
    str: "a text in quotes",
    Path: "a path in quotes",
}


def read_run_file(path: Path) -> dict[str, Any]:
    options = known_keys(read_toml(path), OPTIONS, path)
    if not options:
        raise InputError(
            f'{path} has no settings. Write lines such as bots = ["simple", "mybot.py"] in it, '
            "and save it."
        )
    return {
        name: _checked(name, value, f"{path}: ", path.parent) for name, value in options.items()
    }


def checked_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Check the names and types of flags or Python keywords, and drop those that are None."""
    options = {}
    for name, value in given.items():
        if name not in RUN_OPTIONS:
            raise InputError(f"There is no option {name!r:.60}. {suggestion(name, RUN_OPTIONS)}")
        if name == "rules" and isinstance(value, os.PathLike):
            options[name] = os.fspath(value)
        elif _needs_no_conversion(name, value):
            options[name] = value
        elif value is not None:
            options[name] = _checked(name, value, "", Path())
    return options


def _needs_no_conversion(name: str, value: Any) -> bool:
    """A text that the user quoted on the command line is kept exactly, as a seed must be."""
    if name == "rules" and isinstance(value, Rules):
        return True
    return OPTIONS[name] in (str, Path) and isinstance(value, OPTIONS[name])


def _checked(name: str, value: Any, where: str, folder: Path) -> Any:
    if name == "set" and isinstance(value, Mapping):
        value = [f"{key}={each}" for key, each in value.items()]
    try:
        return _convert(value, OPTIONS[name], folder)
    except (ValueError, OverflowError):
        wanted = _WANTED[OPTIONS[name]]
        raise InputError(f"{where}{name} must be {wanted}, not {value!r:.60}.") from None


def _convert(value: Any, kind: Any, folder: Path) -> Any:
    if kind == list[str]:
        if isinstance(value, list | tuple) and all(isinstance(each, str) for each in value):
            return [_convert(each, str, folder) for each in value]
    elif isinstance(value, bool):
        if kind is bool:
            return value
    elif isinstance(value, str) and "\0" not in value:
        text = value.strip()
        if kind is Path and text:
            return folder / os.path.expanduser(text)  # noqa: PTH111 - Path's raises on ~nobody
        if kind is bool and text.lower() in ("true", "false"):
            return text.lower() == "true"
        if kind in (str, int, float):
            return kind(text)
    elif isinstance(value, Real) and (kind in (str, float) or (kind is int and not value % 1)):
        return kind(value)
    raise ValueError


@dataclass(frozen=True)
class Plan:
    bots: list[Entry]
    """They have the ids that `bot_spec.numbered` gives."""
    conditions: Conditions
    execution: ExecutionOptions = field(default_factory=ExecutionOptions)
    seed: str | None = None
    out: Path | None = None
    force: bool = False
    json: bool = False

    @cached_property
    def first_pairings(self) -> list[NewPairing]:
        """The whole schedule, or the first round if the format has rounds."""
        players = self.conditions.rules.players
        if len(self.bots) < players:
            raise InputError(
                f"A table needs {players} bots, and you gave {plural(len(self.bots), 'bot')}. "
                f"Add a file, a folder or a house bot: {', '.join(HOUSE_BOTS)}."
            )
        results = Results(self.conditions, [bot.id for bot in self.bots])
        return chosen_format(self.conditions)(results)


def make_plan(
    arguments: Sequence[str | Entry],
    flags: Mapping[str, Any],
    say: Callable[[str], object] = lambda _: None,
) -> Plan:
    """Each argument is a bot or a tournament file, whose options the flags override.

    The flags have the names in `RUN_OPTIONS`, and None stands for the default. `rules` may also be
    a `Rules`, and `set` a dict. A relative path in a tournament file starts at that file's folder.
    """
    files = [each for each in arguments if isinstance(each, str) and _is_run_file(each)]
    if len(files) > 1:
        raise InputError(f"Give one tournament file, not {len(files)}.")
    saved = read_run_file(Path(files[0])) if files else {}
    folder = Path(files[0]).parent if files else Path()
    flags = checked_options(flags)
    options = saved | flags

    rules = options.get("rules", "basic")
    if not isinstance(rules, Rules):
        rules = base_rules(rules, Path() if "rules" in flags else folder)
    rules = assign(rules, [*saved.get("set", ()), *flags.get("set", ())])
    conditions = Conditions.given(**options | {"rules": rules})

    bots = [parse_bot(each, folder) for each in saved.get("bots", ())]
    for each in arguments:
        if each not in files:
            bots.append(each if isinstance(each, Entry) else parse_bot(each))
    if "entries" in options:
        from upcard_referee.submissions.download import entries_in

        bots += entries_in(options["entries"], say, options.get("out", Path("new")).parent)
    execution = ExecutionOptions.given(options)
    listen_settings(execution)
    return Plan(
        numbered(bots or map(parse_bot, HOUSE_BOTS)),
        conditions,
        execution,
        options.get("seed"),
        options.get("out"),
        options.get("force", False),
        options.get("json", False),
    )


def listen_settings(execution: ExecutionOptions) -> Listen:
    """Return where and how remote bots connect, or raise InputError if the options conflict."""
    if execution.listen is None:
        return Listen("127.0.0.1:0")
    return Listen(execution.listen, execution.plaintext, execution.tls_cert, execution.tls_key)


def _is_run_file(argument: str) -> bool:
    """A bot's parameter may end in .toml too, as in `mybot.py:config=deep.toml`."""
    is_toml = argument.lower().endswith(".toml")
    return is_toml and ("=" not in argument or os.path.isfile(argument))  # noqa: PTH113
