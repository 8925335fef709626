"""Set a bot's class attributes from text, as in `mybot.py:hope=0.2`."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from enum import Enum
from inspect import getattr_static
from typing import Any

from upcard.bot import Bot

_SWITCHES = dict.fromkeys(["true", "yes", "on", "1"], True)
_SWITCHES |= dict.fromkeys(["false", "no", "off", "0"], False)
_WANTED = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    list: "a list, such as [1,2]",
    tuple: "a list, such as [1,2]",
    dict: "a dictionary, such as {1:2}",
}


def set_parameters(bot_class: type[Bot], given: Mapping[str, str]) -> None:
    """Raises ValueError for a name that is not a class attribute, or a value of the wrong type."""
    defaults = _defaults(bot_class)
    for key, text in given.items():
        if key not in defaults:
            advice = suggestion(key, sorted(defaults))
            advice = advice or "It has none, since a parameter is a class attribute."
            raise ValueError(f"{bot_class.__name__} has no parameter {key!r}. {advice}")
        default = defaults[key]
        try:
            value = _convert(text, default)
        except Exception:  # The default's type may be the bot's own, and raise anything.
            raise ValueError(
                f"{key} must be {_describe(default)}, as its default {default!r:.60} is, "
                f"and not {text[:60]!r}."
            ) from None
        setattr(bot_class, key, value)
        _set_dataclass_default(bot_class, key, value)


def suggestion(word: str, known: list[str]) -> str:
    """Return a sentence that offers the known words, or nothing if there are none."""
    by_lower_case = {each.lower(): each for each in known}
    if close := get_close_matches(word.lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[close[0]]}?"
    return f"Choose from {', '.join(known[:30])}." if known else ""


def _defaults(bot_class: type[Bot]) -> dict[str, object]:
    """Return the class attributes that are plain data, rather than methods or properties."""
    names = [name for name in dir(bot_class) if not name.startswith(("__", "_upcard", "_abc"))]
    values = {name: getattr_static(bot_class, name, None) for name in names}
    return {
        name: value
        for name, value in values.items()
        if name != "shared_caches" and not callable(value) and not hasattr(type(value), "__get__")
    }


def _convert(text: str, default: Any) -> object:
    kind = type(default)
    if kind is bool:
        return _SWITCHES[text.lower()]
    if isinstance(default, Enum):
        members = kind.__members__.items()
        return next(m for name, m in members if text.lower() in (name.lower(), str(m.value)))
    if kind is int:
        with suppress(ValueError):
            return int(text)
        if not float(text).is_integer():
            raise ValueError(text)
        return int(float(text))
    if kind is str:
        return text[1:-1] if len(text) > 1 and text[0] == text[-1] in "'\"" else text
    if default is None:
        return _guess(text)
    if kind is dict:
        return dict(ast.literal_eval(text))
    if kind in (list, tuple, set, frozenset):
        items = _guess(text)
        if isinstance(items, str):
            items = [_guess(item.strip()) for item in items.strip("[]()").split(",") if item]
        return kind(items if isinstance(items, list | tuple | set) else [items])
    return kind(text)


def _guess(text: str) -> object:
    """Read a value that has no type to go by: as a Python literal if it is one."""
    with suppress(ValueError, SyntaxError, TypeError):
        return ast.literal_eval(text)
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)


def _describe(default: object) -> str:
    if isinstance(default, Enum):
        return f"one of {', '.join(type(default).__members__)}"
    return _WANTED.get(type(default), f"a {type(default).__name__}")


def _set_dataclass_default(bot_class: type[Bot], key: str, value: object) -> None:
    """A dataclass's __init__ would otherwise put the old default back on each instance."""
    init: Any = bot_class.__init__
    if key not in getattr(bot_class, "__dataclass_fields__", ()) or not hasattr(init, "__code__"):
        return
    if key in (init.__kwdefaults__ or ()):
        init.__kwdefaults__[key] = value
    elif init.__defaults__:
        names = init.__code__.co_varnames[: init.__code__.co_argcount][-len(init.__defaults__) :]
        pairs = zip(names, init.__defaults__, strict=True)
        init.__defaults__ = tuple(value if name == key else old for name, old in pairs)
