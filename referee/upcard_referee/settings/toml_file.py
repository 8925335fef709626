"""Read a TOML file as people type it."""

import json
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from upcard_referee import limits
from upcard_referee.errors import InputError, suggestion
from upcard_referee.text import one_line, read_text

# Word processors and web pages put these in place of plain quotes and spaces.
_TYPOGRAPHY = str.maketrans("“”‘’\u00a0", "\"\"'' ")
_ANY_CASE_BOOL = re.compile(r"(?im)(=[ \t]*)(true|false)(?=[ \t]*(?:#.*)?$)")
# An escape such as \t or \n, followed by what looks like the rest of a file's name.
_ESCAPE_IN_PATH = re.compile(r'(?<=[\w.:])\\[bfnrt][\w-]+(?:\.\w+|")')


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, limits.SETTINGS_FILE_BYTES)
    try:
        table = parse_toml(text)
    except ValueError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}.{_line_named(str(error), text)}\n"
            "Write each setting as KEY = VALUE, with a text in double quotes, and a path that has "
            "backslashes in single quotes."
        ) from None
    # TOML reads "bots\tom.py" as "bots", a tab and "om.py". JSON writes that tab as it was typed.
    for escape in _ESCAPE_IN_PATH.findall(json.dumps(list(_texts(table)), ensure_ascii=False)):
        if escape in text:
            raise InputError(
                f"{path}: in double quotes, the {escape[:2]} of {escape[:60]} stands for a control "
                "character. Put a path that has backslashes in single quotes, or write it with /."
            )
    return table


def parse_toml(text: str) -> dict[str, Any]:
    """Parse TOML that may have curly quotes, or True for true. Raises ValueError."""
    problem = ""
    for attempt in text, _ANY_CASE_BOOL.sub(lambda m: m[0].lower(), text.translate(_TYPOGRAPHY)):
        try:
            return tomllib.loads(attempt)
        except (ValueError, RecursionError) as error:
            problem = str(error)
    raise ValueError(problem)


def _texts(table: Mapping[str, Any]) -> Iterator[str]:
    """Yield the texts among the top-level values and in their lists, where paths are given."""
    for key, value in table.items():
        if plain_key(key) != "seed":  # A seed may be any text.
            items = value if isinstance(value, list) else [value]
            yield from (item for item in items if isinstance(item, str))


def _line_named(problem: str, text: str) -> str:
    """Quote the line of a parser's error. Before Python 3.14, only its text has the number."""
    number = re.search(r"at line (\d+)", problem)
    line = text.split("\n")[int(number[1]) - 1] if number else ""
    return f"\n  {one_line(line[:100])}" if line else ""


def plain_key(key: str) -> str:
    return re.sub(r"[\s-]+", "_", key.strip().lower())


def known_keys(table: Mapping[str, Any], known: Collection[str], where: object) -> dict[str, Any]:
    """Return the table with its keys in plain form. An unknown or repeated key is refused."""
    plain: dict[str, Any] = {}
    for key, value in table.items():
        name = plain_key(key)
        if name not in known:
            raise InputError(
                f"{where}: there is no setting {key[:60]!r}. {suggestion(name, known)}"
            )
        if name in plain:
            raise InputError(f"{where} sets {name} twice. Keep one.")
        plain[name] = value
    return plain
