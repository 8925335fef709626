"""Read the BOT arguments of a command, such as `v2=mybot.py:Sparring,hope=0.2`."""

import json
import math
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from upcard.bots import HOUSE_BOTS
from upcard_referee import limits
from upcard_referee.bots.source import bot_classes, is_code
from upcard_referee.errors import InputError, suggestion
from upcard_referee.records.game import Entry, checked_name
from upcard_referee.text import one_line

# A comma starts another parameter only before `KEY=`, so that a value may be a list.
_SEPARATOR = re.compile(r",(?=\s*[^\W\d][\w-]*\s*=)")
_EXAMPLE = "Write a class, parameters or both, as in mybot.py:Sparring,hope=0.2,depth=3"


def with_parameters(entry: Entry, text: str) -> Entry:
    """Return the entry with the class and the parameters that the text gives."""
    text = text.replace("\u00a0", " ").strip().removesuffix(",")
    if len(text) > limits.PARAMETERS_LENGTH or one_line(text) != text:
        raise InputError(
            f"A bot's parameters must be one line of at most {limits.PARAMETERS_LENGTH:,} "
            "characters. Put larger values in a file."
        )
    items, class_name = _SEPARATOR.split(text), ""
    if items[0].strip().isidentifier():
        class_name = items.pop(0).strip()
    params: dict[str, str] = {}
    for item in items:
        key, equals, value = (part.strip() for part in item.partition("="))
        key = key.replace("-", "_")
        if not equals or not key.isidentifier():
            raise InputError(f"Cannot read {text[:60]!r} after the colon. {_EXAMPLE}")
        if key in params:
            raise InputError(f"The parameter {key} is given twice in {text[:60]!r}. Keep one.")
        params[key] = value
    return replace(entry, class_name=class_name, params=tuple(params.items()))


def with_defaults(entry: Entry, defaults: Entry) -> Entry:
    """Return the entry with the class and parameters of `defaults` wherever it has none."""
    params = dict(defaults.params) | dict(entry.params)
    class_name = entry.class_name or defaults.class_name
    return replace(entry, class_name=class_name, params=tuple(params.items()))


def settings_of(entry: Entry) -> list[str]:
    """Return the class's name, if there is one, and then each parameter as `KEY=VALUE`."""
    return [entry.class_name] * bool(entry.class_name) + [f"{k}={v}" for k, v in entry.params]


def as_json(entry: Entry) -> str:
    """Return the value of UPCARD_PARAMS. A value that is not valid JSON becomes a string."""
    return json.dumps({key: _json_value(text) for key, text in entry.params})


def _json_value(text: str) -> object:
    with suppress(ValueError, RecursionError):
        value = json.loads(text.lower() if text.lower() in ("true", "false") else text)
        json.dumps(value, allow_nan=False)
        return value
    if re.fullmatch(r"[+-]?(\d+\.|\.\d+)", text) and math.isfinite(float(text)):
        return float(text)
    return text


_ADVICE = {
    **dict.fromkeys([".zip", ".7z", ".rar", ".tar", ".gz", ".tgz"], "Unpack it first."),
    **dict.fromkeys(
        [".c", ".cpp", ".exe", ".go", ".jar", ".js", ".rs"],
        "Put it in a folder with a bot.toml that says how to start it: see docs/adapters.md.",
    ),
    ".java": "Give its folder. Unless it is an EAAI entry, add a bot.toml: see docs/adapters.md.",
}
_WHAT_A_BOT_IS = "A bot is a .py file, a notebook, or a folder with bot.py or bot.toml."
_PLAIN_VALUE = re.compile(r"(?i)[-+]?\d*\.?\d+|true|false")


def parse_bot(given: str, folder: Path = Path()) -> Entry:
    """Return an entry with id 0, from `[NAME=]BOT[:PARAMETERS]`.

    A relative path starts at `folder`. A path may itself contain = or :, so one that exists wins.
    """
    name: str | None = None
    source, parameters = split_parameters(given, folder)
    if "=" in source and not _exists(folder / source):
        name, _, rest = given.partition("=")
        source, parameters = split_parameters(rest, folder)
        if _PLAIN_VALUE.fullmatch(source) and not _exists(folder / source):
            raise InputError(
                f"{given[:60]!r} is not a bot. A parameter follows its bot after a colon, with no "
                f"space, as in mybot.py:{given[:60]}"
            )
    entry = _entry(source, folder)
    entry = replace(entry, name=checked_name(entry.name if name is None else name))
    if not parameters.strip():
        return entry
    entry = with_parameters(entry, parameters)
    if entry.kind == "house" and entry.class_name:
        raise InputError(f"{entry.source} is a house bot, so there is no class to choose.")
    if name is None:  # With its parameters in its name, several settings of one file can meet.
        name = f"{entry.name}:{','.join(settings_of(entry))}"
        if len(name) > limits.NAME_LENGTH:
            name = f"{name[: limits.NAME_LENGTH - 7]}~{sha256(name.encode()).hexdigest()[:6]}"
    return replace(entry, name=checked_name(name))


def split_parameters(given: str, folder: Path = Path()) -> tuple[str, str]:
    """Split at the colon that follows a bot. If there is none, the parameters are empty."""
    if _exists(folder / given) or given.strip().lower().startswith("remote:"):
        return given, ""
    drive = len(os.path.splitdrive(given)[0])
    for colon in reversed([m.start() for m in re.finditer(":", given[:4096]) if m.start() > drive]):
        source, parameters = given[:colon].rstrip(), given[colon + 1 :]
        # In `expert:old=old.py`, the colon is part of a name.
        named = source.lower() in HOUSE_BOTS and _is_bot(parameters.partition("=")[2], folder)
        if _is_bot(source, folder) and not named:
            return source, parameters
    # The bot is missing, and the error should name it without its parameters.
    missing, value = re.match(r"([^=]+?):(?![/\\])(.*)", given), given.partition("=")[2]
    if missing and not re.search(r"(?i)\.(py|ipynb)\b|^remote:", value):
        return (given, "") if _is_bot(value.partition(":")[0], folder) else (missing[1], missing[2])
    return given, ""


def _is_bot(source: str, folder: Path) -> bool:
    path = folder / os.path.expanduser(source)  # noqa: PTH111 - pathlib raises on ~nobody
    return source.strip().lower() in HOUSE_BOTS or (bool(source) and _exists(path))


def numbered(entries: Iterable[Entry]) -> list[Entry]:
    """Give the entries ids from 1. Raises InputError if two have the same name."""
    field: dict[str, Entry] = {}
    for entry in entries:
        if other := field.get(entry.name.casefold()):
            raise InputError(
                f"Two bots are called {entry.name} ({other.source or 'remote'} and "
                f"{entry.source or 'remote'}). Rename one, or name them apart, "
                "as in a=simple b=simple."
            )
        field[entry.name.casefold()] = replace(entry, id=len(field) + 1)
    if len(field) > limits.BOTS:
        raise InputError(f"That is {len(field)} bots, and the limit is {limits.BOTS}. Split them.")
    return list(field.values())


def find_file(folder: Path, name: str) -> Path | None:
    """Return the folder's file of that name, in any letter case."""
    found = [path for path in folder.iterdir() if path.name.lower() == name and path.is_file()]
    return max(found, default=None)


def main_script(folder: Path) -> Path | None:
    """Return the folder's bot.py or bot.ipynb, or else its one notebook with a bot in it."""
    if standard := find_file(folder, "bot.py") or find_file(folder, "bot.ipynb"):
        return standard
    notebooks = [path for path in folder.glob("[!.]*.ipynb") if path.is_file()]
    notebooks = list(bot_classes(Path(), notebooks)) if len(notebooks) > 1 else notebooks
    return notebooks[0] if len(notebooks) == 1 else None


def is_eaai_entry(folder: Path) -> bool:
    """Return whether the folder has Java sources for the EAAI framework, and no other bot."""

    def within(pattern: str) -> Iterator[Path]:
        return (path for depth in range(6) for path in folder.glob("*/" * depth + pattern))

    sources = (path for path in within("*.java") if path.is_file() and os.access(path, os.R_OK))
    if main_script(folder) or not any(b"GinRummyPlayer" in path.read_bytes() for path in sources):
        return False
    return not any(folder.glob("*/bot.py")) and not any(folder.glob("*/bot.toml"))


def _entry(source: str, folder: Path) -> Entry:
    word = source.strip().lower()
    if word.startswith("remote:"):
        return Entry(0, source.partition(":")[2], "remote")
    if word in HOUSE_BOTS:
        return Entry(0, word, "house", word)
    path = folder / os.path.expanduser(source)  # noqa: PTH111 - pathlib raises on ~nobody
    if not word or not _exists(path):
        advice = _advice_for_missing(word, path)
        raise InputError(f"There is no bot at '{one_line(source[:300])}'. {advice}")
    whole = Path(os.path.abspath(path))  # noqa: PTH100 - a link keeps its own name
    if path.is_file() and is_code(path):
        return Entry(0, whole.stem, "file", str(whole))
    if not path.is_dir():
        advice = _ADVICE.get(path.suffix.lower(), _WHAT_A_BOT_IS)
        if _exists(whole.with_name("bot.toml")):
            advice = f"Give its folder, {path.parent}, which has a bot.toml."
        raise InputError(f"{path} is not a bot. {advice}")
    readable = os.access(path, os.R_OK | os.X_OK)
    if readable and not (main_script(path) or find_file(path, "bot.toml") or is_eaai_entry(path)):
        raise InputError(
            f"{path} has no bot.py or bot.toml. Add one. A folder of bots is for `run --entries`."
        )
    return Entry(0, whole.name, "folder", str(whole))


def _advice_for_missing(word: str, path: Path) -> str:
    if word.startswith("'"):
        return "Put a path in double quotes, because cmd does not understand single ones."
    # Windows hides extensions, so a file that shows as bot.py may really be bot.py.txt.
    for ending, advice in (".py", "Give that name."), (".txt", "Rename that file."):
        if word and _exists(Path(f"{path}{ending}")):
            return f"There is a {one_line(path.name)}{ending}. {advice}"
    if {".", "/", "\\"}.isdisjoint(word):
        return f"Check the path. Or is it a house bot? {suggestion(word, HOUSE_BOTS)}"
    return "Check the path."


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 - pathlib raises on a name that is too long
