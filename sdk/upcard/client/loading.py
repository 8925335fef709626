"""Load a bot: run its file, choose its class, set its parameters and call its `setup`.

Before the first game, the referee runs this module with the arguments of `upcard.client`, to learn
which class would play.
"""

import ast
import json
import os
import sys
import traceback
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from enum import Enum
from inspect import getattr_static
from pathlib import Path
from types import ModuleType
from typing import Any

from upcard.bot import Bot, overrides
from upcard.bots import house_bot
from upcard.client.script import SAVED, restore_notebook, run_script

# Tracebacks leave out the frames of these files. Those of the compiled core have relative paths.
_SDK_FILES = str(Path(__file__).parent.parent), "upcard/", "upcard\\", "<frozen"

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


class LoadError(Exception):
    """The file gives no usable bot. The text ends with a line that says why."""


class SettingError(LoadError):
    """The user named a class or a parameter that the bot lacks, or gave a bad value."""


def load_from_arguments(*arguments: str) -> type[Bot]:
    """Return the bot that this process is to play, set up. See `upcard.client.__main__`."""
    return set_up(find_bot(*arguments)[0])


def set_up(bot_class: type[Bot]) -> type[Bot]:
    try:
        bot_class.setup()
    except (Exception, SystemExit) as error:
        raise _load_error(error) from error
    return bot_class


def find_bot(
    kind: str, source: str, original: str = "", *settings: str
) -> tuple[type[Bot], list[str]]:
    """Return the bot with its parameters set, and the names of the file's other bot classes."""
    class_name = next((each for each in settings if "=" not in each), "")
    try:
        if kind == "house":
            bot_class, others = house_bot(source), list[str]()
            if settings:  # A subclass keeps the parameters from other uses of the house bot.
                bot_class = type(bot_class.__name__, (bot_class,), {})
        else:
            path = Path(source)
            if path.suffix == SAVED:
                module = restore_notebook(path)
            else:
                module = run_script(path, Path(original or source))
            bot_class, others = _choose_class(module, path.name.removesuffix(SAVED), class_name)
        set_parameters(bot_class, dict(each.split("=", 1) for each in settings if "=" in each))
    except LoadError:
        raise
    except (Exception, SystemExit) as error:
        raise _load_error(error) from error
    return bot_class, others


def bot_traceback(error: BaseException) -> str:
    """Return the traceback from the first line of the bot's own code."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_SDK_FILES):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))


def advice_for(error: BaseException) -> str:
    """Say how to give a bot the module or the data that it misses, if that is its error."""
    if isinstance(error, ModuleNotFoundError) and error.name and "." not in error.name:
        return (
            f"Add {error.name}.py to the bot's files, or if that is a package, have it installed."
        )
    if isinstance(error, FileNotFoundError):
        return "A bot with data must be a folder: put the bot and its data in one, and give that."
    return ""


def _load_error(error: BaseException) -> LoadError:
    text, advice = bot_traceback(error).rstrip(), advice_for(error)
    return LoadError(f"{text.rstrip('.')}. {advice}" if advice else text)


def _choose_class(module: ModuleType, file_name: str, wanted: str) -> tuple[type[Bot], list[str]]:
    """Return the class named, or else the one that no other extends, and the others' names."""
    classes = {name: each for name, each in vars(module).items() if isinstance(each, type)}
    bots = {name: each for name, each in classes.items() if Bot in each.__mro__[1:]}
    if not bots:
        raise LoadError(f"{file_name} has no subclass of upcard.Bot: add `class MyBot(upcard.Bot)`")
    if wanted and wanted not in bots:
        advice = suggestion(wanted, sorted(bots))
        raise SettingError(f"{file_name} has no bot class {wanted!r}. {advice}")
    own = {each for each in bots.values() if each.__module__ == module.__name__}
    candidates = {bots[wanted]} if wanted else own or set(bots.values())
    leaves = candidates - {base for each in candidates for base in each.__mro__[1:]}
    if len(leaves) > 1:
        names = sorted(each.__name__ for each in leaves)
        raise LoadError(
            f"{file_name} has several bots ({', '.join(names)}): "
            f"name one, as in {file_name}:{names[0]}, or keep one in each file"
        )
    [chosen] = leaves
    for method in "draw", "discard":
        if not overrides(chosen, method) and not overrides(chosen, "decide_batch"):
            raise LoadError(f"{chosen.__name__} has no {method}: add `def {method}(self, view)`")
    return chosen, sorted(each.__name__ for each in own - leaves)


def set_parameters(bot_class: type[Bot], given: Mapping[str, str]) -> None:
    """Set class attributes from text, as in `mybot.py:hope=0.2`. Raises SettingError."""
    defaults = _defaults(bot_class)
    for key, text in given.items():
        if key not in defaults:
            advice = suggestion(key, sorted(defaults))
            advice = advice or "It has none, since a parameter is a class attribute."
            raise SettingError(f"{bot_class.__name__} has no parameter {key!r}. {advice}")
        default = defaults[key]
        try:
            value = _convert(text, default)
        except Exception:  # The default's type may be the bot's own, and raise anything.
            raise SettingError(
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


def probe(*arguments: str) -> None:
    """Load a bot without its `setup`, and print as JSON which class would play."""
    report = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What the bot prints must not mix with the report.
    try:
        bot_class, others = find_bot(*arguments)
        print(json.dumps({"plays": bot_class.__name__, "others": others}), file=report)
    except SettingError as error:
        print(json.dumps({"refused": str(error)}), file=report)
    except LoadError:
        print("{}", file=report)  # The bot's real start will report the failure.
    report.flush()
    os._exit(0)  # The bot may have left threads running.


if __name__ == "__main__":
    probe(*sys.argv[1:])
