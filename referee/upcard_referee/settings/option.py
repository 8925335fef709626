"""Declare an option of a run once, as a dataclass field.

The command-line flag, its help, the key in a tournament file, the Python keyword, the default and
the range check all follow from that field. `--help` imports this module, so it imports little.
"""

from collections.abc import Mapping
from dataclasses import field, fields
from types import NoneType, UnionType
from typing import Any, NamedTuple, TypeVar, get_args

from upcard_referee.errors import InputError

_Group = TypeVar("_Group")


class Option(NamedTuple):
    name: str
    kind: Any
    """The type of its value: bool, int, float, str, Path or list[str]."""
    default: Any
    metavar: str | None
    help: str
    limits: tuple[float, float] | None
    choices: tuple[str, ...]

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")


def option(
    default: Any,
    metavar: str | None,
    help: str,
    *,
    limits: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
) -> Any:
    """Return a dataclass field that users can set. A switch or a choice needs no `metavar`."""
    described = metavar or "|".join(choices) or None, help, limits, choices
    return field(default=default, metadata={"option": described})


def options_of(group: Any) -> list[Option]:
    """List the options that a dataclass declares."""
    return [
        Option(each.name, _without_none(each.type), each.default, *each.metadata["option"])
        for each in fields(group)
        if "option" in each.metadata
    ]


def from_given(group: type[_Group], given: Mapping[str, Any]) -> _Group:
    """Build a group from the values that belong to it. None stands for the default."""
    known = group.__dataclass_fields__  # type: ignore[attr-defined]
    values = {name: value for name, value in given.items() if name in known and value is not None}
    for each in options_of(group):
        if each.choices and each.name in values:
            values[each.name] = _choice_meant(values[each.name], each.choices)
    return group(**values)


def check_values(group: object) -> None:
    """Raise InputError if a value is outside its option's limits or choices."""
    for each in options_of(group):
        value = getattr(group, each.name)
        if each.limits and value is not None and not each.limits[0] <= value <= each.limits[1]:
            least, most = each.limits
            raise InputError(f"{each.flag} must be from {least} to {most:,}, not {value}.")
        if each.choices and value not in each.choices:
            *others, last = each.choices
            raise InputError(
                f"{each.flag} must be {', '.join(others)} or {last}, not {value!r:.60}."
            )


def _without_none(annotation: Any) -> Any:
    if isinstance(annotation, UnionType):
        return next(each for each in get_args(annotation) if each is not NoneType)
    return annotation


def _choice_meant(typed: str, choices: tuple[str, ...]) -> str:
    """Match a choice in any letter case and with any separators, as in `Round Robin`."""

    def letters(word: str) -> str:
        return "".join(filter(str.isalnum, word.lower()))

    return next((each for each in choices if letters(each) == letters(typed)), typed)
