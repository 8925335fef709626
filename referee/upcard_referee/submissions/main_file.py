"""Choose which file of a submission plays.

Find the bot classes in Python source without running it.
"""

import ast
import os
import re
import warnings
from collections.abc import Collection, Iterable
from pathlib import Path

from upcard.bots import HOUSE_BOTS, house_bot
from upcard.decoding import decode
from upcard_referee.errors import InputError
from upcard_referee.limits import MIB
from upcard_referee.submissions.archives import is_clutter
from upcard_referee.text import one_line, some_of

LARGEST_SOURCE = 4 * MIB
"""The most source that is parsed for one submission. A syntax tree is many times larger."""


def parse(source: str) -> ast.Module | None:
    """Return the syntax tree, or None if the source is not Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def read_source(path: Path) -> str:
    """Return a script's text, or nothing if it cannot be read or is too large to be a script."""
    try:
        return decode(path.read_bytes()) if path.stat().st_size <= LARGEST_SOURCE else ""
    except (OSError, UnicodeError):
        return ""


def bot_classes(tree: ast.Module, known: Collection[str] = ()) -> dict[str, set[str]]:
    """Return the module's top-level bot classes, each with the names of its base classes.

    `known` are the bot classes that other files of the same submission define.
    """
    bots = {"Bot", *known, *(house_bot(name).__name__ for name in HOUSE_BOTS)}
    found: dict[str, set[str]] = {}
    original_names: dict[str, str] = {}
    for node in tree.body:
        if isinstance(node, ast.ImportFrom):
            original_names |= {each.asname: each.name for each in node.names if each.asname}
        elif isinstance(node, ast.ClassDef):
            names = [_last_name(base) for base in node.bases]
            bases = {original_names.get(name, name) for name in names}
            if bases & (bots | found.keys()):
                found[node.name] = bases
    return found


def _last_name(base: ast.expr) -> str:
    if isinstance(base, ast.Attribute):
        return base.attr
    return base.id if isinstance(base, ast.Name) else ""


STANDARD_NAMES = "bot.toml", "bot.py"
_NEVER_A_BOT = re.compile(r"(?i)(setup|conftest|noxfile|tests?|test_.*|.*_tests?)\.py")
_TEST_FOLDERS = {"test", "tests"}
_SAMPLE_FOLDERS = {"example", "examples", "starter", "docs", "opponents"}
_DOCUMENT = re.compile(
    r"(?i).*\.(pdf|docx?|odt|rtf|pages|pptx?|md)|(readme|license)(\.txt)?|\.git(ignore|attributes)"
)
_BROKEN_BOT = re.compile(r"(?m)^class \w+\(.*Bot\b")


def is_document(path: Path) -> bool:
    """Return True for a report or the like, which is handed in with a bot but is no part of it."""
    return bool(_DOCUMENT.fullmatch(path.name))


def list_files(folder: Path) -> list[Path]:
    """Return the files below a folder, relative to it, without links, clutter or environments.

    Links are never followed, since one could pass off somebody else's code as the student's.
    """
    files = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [
            name
            for name in folders
            if not is_clutter(name) and not os.path.lexists(Path(parent, name, "pyvenv.cfg"))
        ]
        paths = (Path(parent, name) for name in names if not is_clutter(name))
        files += [p.relative_to(folder) for p in paths if p.is_file() and not p.is_symlink()]
    return sorted(files)


def choose_main(folder: Path, files: list[Path]) -> Path | None:
    """Return the bot.toml or bot.py nearest the top, or else the one script that defines a bot.

    Raises InputError if several files have an equal claim, as a guess could grade the wrong one.
    """
    files = [path for path in files if not _lies_in(path, _TEST_FOLDERS)]
    own = [path for path in files if not _lies_in(path, _SAMPLE_FOLDERS)]
    return _choose(folder, own) or _choose(folder, files)


def scripts_among(files: Iterable[Path]) -> list[Path]:
    """Return the Python files that could be a bot, going by their names."""
    return [
        path
        for path in files
        if path.suffix.lower() == ".py"
        and not _NEVER_A_BOT.fullmatch(path.name)
        and not _lies_in(path, _TEST_FOLDERS)
    ]


def package_launcher(folder: Path, main: Path) -> tuple[Path, str] | None:
    """Return the path and text of a script that imports `main`, if `main` cannot run as a script.

    That is so when it imports the package that it lies in by name, as in `from mybot import odds`.
    Its author runs it with `python -m`, or installs the package.
    """
    parts, source = main.with_suffix("").parts, read_source(folder / main)
    imported = set(re.findall(r"(?m)^[ \t]*(?:from|import) +(\w+)", source))
    for at in reversed(range(len(parts) - 1)):
        beside = folder / main.with_name(parts[at])
        if parts[at] not in imported or beside.exists() or beside.with_suffix(".py").exists():
            continue
        if all(part.isidentifier() for part in parts[at:]):
            tree = parse(source)
            names = ", ".join(bot_classes(tree) if tree else ()) or "*"
            module = ".".join(parts[at:]).removesuffix(".__init__")
            return Path(*parts[:at], "upcard_main.py"), f"from {module} import {names}\n"
    return None


def listed(paths: Iterable[Path]) -> str:
    return some_of([one_line(path.as_posix()) for path in paths], 5)


def _choose(folder: Path, files: list[Path]) -> Path | None:
    standard = [path for path in files if path.name.lower() in STANDARD_NAMES]
    if standard:
        depth = min(len(path.parts) for path in standard)
        nearest = [path for path in standard if len(path.parts) == depth]
        if len({path.parent for path in nearest}) > 1:
            raise InputError(f"There are several bots ({listed(nearest)}). Keep only one.")
        return min(nearest, key=lambda path: STANDARD_NAMES.index(path.name.lower()))
    scripts = _defining_a_bot(folder, scripts_among(files))
    if len(scripts) > 1:
        raise InputError(
            f"Several files define a bot ({listed(scripts)}). Name the main one bot.py."
        )
    return scripts[0] if scripts else None


def _defining_a_bot(folder: Path, scripts: list[Path]) -> list[Path]:
    """A file is passed over if all its bot classes are only base classes for other files."""
    sources, size = {}, 0
    for path in sorted(scripts, key=lambda path: len(path.parts)):
        if "class" in (source := read_source(folder / path)):
            if (size := size + len(source)) > LARGEST_SOURCE:
                break
            sources[path] = source
    trees = {path: tree for path, source in sources.items() if (tree := parse(source))}
    broken = [path for path in sources if path not in trees and _BROKEN_BOT.search(sources[path])]
    known: set[str] = set()
    while True:
        classes = {path: bot_classes(tree, known) for path, tree in trees.items()}
        names = {name for each in classes.values() for name in each}
        if names <= known:
            break
        known |= names
    extended = {
        base
        for each in classes.values()
        for name, bases in each.items()
        for base in bases
        if base != name
    }
    return sorted([path for path, each in classes.items() if each.keys() - extended] + broken)


def _lies_in(path: Path, folders: set[str]) -> bool:
    return any(part.lower() in folders for part in path.parts[:-1])
