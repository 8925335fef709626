"""Declare an option once, as a dataclass field.

Its flag, its help, its key in a TOML file, its Python keyword, its default, the check of its value
and the commands that take it all follow from that field.
"""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from pathlib import Path
from types import UnionType
from typing import Any, get_args

from upcard_referee.errors import InputError, flag

PLAYING = "run duel tune check grade serve final play"
"""The commands that start games. `resume` has its conditions from the file."""
MANY_GAMES = "run duel tune grade serve final"

_WANTED = {
    list[str]: 'a list of texts, such as ["simple", "mybot.py"]',
    int: "a whole number",
    float: "a number of seconds",
    bool: "true or false",
    str: "a text in quotes",
    Path: "a path in quotes",
}


@dataclass(frozen=True)
class Option:
    default: Any
    help: str
    metavar: str = ""
    """By default it follows from the type, or lists the choices."""
    section: str = ""
    """Its heading in `--help`. The options that most users need have none."""
    commands: str = PLAYING
    """The commands that take it, with spaces between."""
    from_file: str = PLAYING
    """Those of them that also read it from a TOML file."""
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    negatable: bool = False
    """Whether a switch also has a --no- flag."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """The commands that have another default."""
    helps: Mapping[str, str] = field(default_factory=dict)
    """The commands that have another help."""
    name: str = ""
    kind: Any = None
    """The type of its value: bool, int, float, str, Path or list[str]."""

    def default_for(self, command: str) -> Any:
        return self.defaults.get(command, self.default)

    def check(self, value: Any) -> None:
        """Raise InputError if a value is outside the limits or the choices."""
        if self.limits and value is not None and not self.limits[0] <= value <= self.limits[1]:
            least, most = self.limits
            raise InputError(f"{flag(self.name)} must be from {least} to {most:,}, not {value}.")
        if self.choices and value not in self.choices:
            *others, last = self.choices
            raise InputError(
                f"{flag(self.name)} must be {', '.join(others)} or {last}, not {value!r:.60}."
            )

    def read(self, typed: Any, folder: Path = Path()) -> Any:
        """Convert and check a value as a user typed it. A relative path starts at `folder`."""
        try:
            value = _convert(typed, self.kind, folder)
        except (ValueError, OverflowError):
            wanted = _WANTED[self.kind]
            raise InputError(f"{self.name} must be {wanted}, not {typed!r:.60}.") from None
        # A choice may have any letter case and any separators, as in `Round Robin`.
        value = next((each for each in self.choices if _letters(each) == _letters(value)), value)
        self.check(value)
        return value


def option(default: Any, help: str, **facts: Any) -> Any:
    """Return a dataclass field that users can set. The keywords are the fields of `Option`."""
    return field(default=default, metadata={"option": Option(default, help, **facts)})


def options_of(group: Any) -> Iterator[Option]:
    """Yield the options that a dataclass declares."""
    for each in fields(group):
        if declared := each.metadata.get("option"):
            # An optional type is always written as `kind | None`.
            kind = get_args(each.type)[0] if isinstance(each.type, UnionType) else each.type
            yield replace(declared, name=each.name, kind=kind)


def _letters(word: str) -> str:
    return "".join(filter(str.isalnum, word.lower()))


def _convert(value: Any, kind: Any, folder: Path) -> Any:
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    if kind == list[str]:
        if isinstance(value, list | tuple) and all(isinstance(each, str) for each in value):
            return [_convert(each, str, folder) for each in value]
    elif isinstance(value, bool):
        if kind is bool:
            return value
    elif isinstance(value, str) and "\0" not in value:
        if kind is Path and value.strip():
            return folder / os.path.expanduser(value)  # noqa: PTH111 - Path's raises on ~nobody
        if kind is bool and value.lower() in ("true", "false"):
            return value.lower() == "true"
        if kind in (str, int, float):
            return kind(value)
    elif isinstance(value, Real) and (kind in (str, float) or (kind is int and not value % 1)):
        return kind(value)
    raise ValueError
