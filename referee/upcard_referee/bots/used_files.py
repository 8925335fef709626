"""Find the files beside a single-file bot that its code uses, without running it."""

import ast
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from glob import escape
from itertools import takewhile
from pathlib import Path, PurePosixPath

from upcard.client.script import read_source, replaces_standard_module
from upcard_referee import limits
from upcard_referee.bots.spec import find_file
from upcard_referee.errors import InputError
from upcard_referee.text import read_text

_LARGEST_PARSED = limits.MIB
_COMPILED = (".so", ".pyd", ".pyc")
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%[-+0-9.]*[sdif]")
_INCLUDED = re.compile(r"(?m)^[ \t]*(?:-r|--requirement)[ =]*([^/\s]\S*)")
_GLOBBING_CALLS = {"glob", "iglob", "rglob"}


class UsedFiles:
    """The files and folders that a script imports or names, and those that they use in turn."""

    def __init__(
        self, script: Path, walk: Callable[[Path], Iterator[Path]], allowed: Callable[..., bool]
    ) -> None:
        """`walk` lists what to copy from a folder.

        `allowed` is asked about each path found, with `by_wildcard` if the code did not spell
        out its name.
        """
        self.code = {script}
        """The script, and the modules and packages that it imports."""
        self.named: list[Path] = []
        """The files and folders whose names are strings in the code."""
        self.folders: set[Path] = set()
        """The folders on the way to those strings. The bot may mean to write a new file there."""
        self._script, self._home, self._walk, self._allowed = script, script.parent, walk, allowed
        self._listings: dict[Path, list[str]] = {}
        self._pending = [(script, True)]
        parsed = set()
        while self._pending:
            if (item := self._pending.pop()) not in parsed:
                parsed.add(item)
                self._read(*item)

    def _read(self, path: Path, is_code: bool) -> None:
        if (tree := parse(path)) is None:
            return
        texts = set(_strings(tree))
        folders = dict.fromkeys([self._home, path.parent])
        for text in sorted(texts):
            for folder in folders:
                for found in self._matches(folder, text):
                    self._add_named(found)
        for name in sorted(imported_names(tree, relative=path.parent == self._home) - {"upcard"}):
            if name in sys.stdlib_module_names:
                module = self._home / f"{name}.py"
                if module.is_file() and replaces_standard_module(module, [read_source(path)]):
                    self._add_named(module)
            else:
                for found in self._modules(name):
                    (self._add_code if is_code and name != "__init__" else self._add_named)(found)
        if _calls(tree) & {"import_module", "__import__", "run_module"}:
            names = {text.partition(".")[0] for text in texts} - sys.stdlib_module_names
            for found in (each for name in sorted(names) for each in self._modules(name)):
                self._add_named(found)

    def _modules(self, name: str) -> Iterator[Path]:
        """Yield what `import name` may load from the script's folder."""
        for entry in self._list(self._home):
            stem, dot, _ = entry.partition(".")
            if not stem or not stem.startswith(name.partition("*")[0]):
                continue
            if not self._fits(path := self._home / entry, stem, name):
                continue
            is_module = entry == f"{stem}.py" or entry.endswith(_COMPILED)
            if is_module if dot else any(x.endswith((".py", *_COMPILED)) for x in self._list(path)):
                yield path
            elif not dot and any(path.glob("*/*.py")):
                self._add_named(path)

    def _matches(self, folder: Path, pattern: str) -> list[Path]:
        """Return the paths inside the folder that fit a pattern. Hidden files never do."""
        # A path may be appended to that of the script's folder, as in f"{HERE}/weights.npz".
        parts = PurePosixPath(re.sub(r"^\**/+", "", pattern.replace("\\", "/"))).parts
        if re.fullmatch(r"\.\w+", pattern):  # It may replace the script's own suffix.
            parts = (escape(self._script.stem) + pattern,)
        if not re.search(r"\w", "".join(parts)):
            return []
        found = [folder]
        for part in parts:
            self.folders.update(each for each in found if each != folder and each.is_dir())
            found = [
                parent / name
                for parent in found
                for name in self._candidates(parent, part)
                if not name.startswith(".") and self._fits(parent / name, name, part)
            ]
        return found

    def _fits(self, path: Path, name: str, pattern: str) -> bool:
        if not (name == pattern or fnmatchcase(name, pattern)):
            return False
        spelt_out = pattern == escape(name) or path.parent != self._home
        return spelt_out or self._allowed(path, by_wildcard=True)

    def _add_code(self, path: Path) -> None:
        if self._allowed(path):
            for each in self._walk(path) if path.is_dir() else [path]:
                if each.is_file() and each not in self.code and self._allowed(each):
                    self.code.add(each)
                    self._pending.append((each, True))

    def _add_named(self, path: Path) -> None:
        if path not in self.named and path not in self.code and self._allowed(path):
            self.named.append(path)
            self._pending.append((path, False))

    def _candidates(self, folder: Path, pattern: str) -> list[str]:
        """Most strings have no wildcard, and need not be compared with every name in turn."""
        names = self._list(folder)
        return names if "*" in pattern or "[" in pattern else [pattern] * (pattern in names)

    def _list(self, folder: Path) -> list[str]:
        if folder not in self._listings:
            self._listings[folder] = []
            with suppress(OSError):
                self._listings[folder] = sorted(os.listdir(folder))  # noqa: PTH208 - only names
        return self._listings[folder]


def parse(path: Path) -> ast.Module | None:
    """Return the syntax tree of a Python file, or None if it is too large or not valid."""
    try:
        if path.suffix.lower() != ".py" or not _is_small_file(path):
            return None
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(read_source(path))
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):
        return None  # The bot's own process will report it.


def script_header(script: Path) -> str | None:
    """Return the TOML in a script's `# /// script` header (PEP 723), if it has one."""
    with suppress(OSError):
        lines = read_source(script).splitlines() if _is_small_file(script) else []
        lines = [line.replace("\u00a0", " ").rstrip() for line in lines]
        if "# /// script" in lines:
            rest = lines[lines.index("# /// script") + 1 :]
            header = takewhile(lambda line: line.startswith("#") and line != "# ///", rest)
            return "\n".join(line[1:] for line in header)
    return None


def requirement_files(folder: Path) -> list[Path]:
    """Return a folder's requirements.txt, and the files inside the folder that it includes."""
    files: list[Path] = []
    with suppress(OSError, InputError, ValueError):
        pending = [find_file(folder, "requirements.txt")]
        while pending and len(files) < 20:
            path = pending.pop()
            inside = path and path.is_file() and path.resolve().is_relative_to(folder.resolve())
            if path and inside and path not in files:
                files.append(path)
                names = _INCLUDED.findall(read_text(path, limits.MIB))
                pending += [path.parent / name for name in names if ".." not in name]
    return files


def _is_small_file(path: Path) -> bool:
    return path.is_file() and path.stat().st_size <= _LARGEST_PARSED


def imported_names(tree: ast.Module, *, relative: bool = False) -> set[str]:
    """Return the top-level names that the code imports, with those of `from . import` if asked."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            names.add(node.module or "")
        elif isinstance(node, ast.ImportFrom) and relative and node.level == 1:
            names.add("__init__")
            names |= {node.module} if node.module else {alias.name for alias in node.names} - {"*"}
    return {name.partition(".")[0] for name in names}


def _strings(tree: ast.Module) -> Iterator[str]:
    """Yield the strings that may be paths, as patterns with * for each part that is computed."""
    skipped: set[ast.AST] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr):
            skipped.add(node.value)  # A docstring names no file.
        elif isinstance(node, ast.Call) and _called_name(node) in _GLOBBING_CALLS:
            yield from (text for each in ast.walk(node) if (text := _text(each)))
        elif isinstance(node, ast.JoinedStr | ast.BinOp) and node not in skipped:
            yield from _if_specific(_pattern(node))
        elif (text := _text(node)) and node not in skipped:
            yield escape(text)
            if _PLACEHOLDER.search(text):
                yield from _if_specific(_PLACEHOLDER.sub("*", escape(text)))
            elif " " in text:  # It may be a command line.
                yield from (escape(word) for word in text.split() if word.startswith("./"))


def _text(node: ast.AST) -> str:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value if len(node.value) < 256 and node.value.isprintable() else ""
    return ""


def _pattern(node: ast.AST, depth: int = 0) -> str:
    if isinstance(node, ast.JoinedStr):
        return "".join(map(_pattern, node.values))
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add) and depth < 20:
        return _pattern(node.left, depth + 1) + _pattern(node.right, depth + 1)
    return escape(_text(node)) or "*"


def _if_specific(pattern: str) -> Iterator[str]:
    """Most f-strings are messages, so one counts only with a suffix, a folder or a prefix_."""
    if "*" in pattern and re.search(r"\.\w+$|\w/|^\w\w+[_.]\*$", pattern):
        yield pattern


def _called_name(call: ast.Call) -> str:
    return getattr(call.func, "attr", "") or getattr(call.func, "id", "")


def _calls(tree: ast.Module) -> set[str]:
    return {_called_name(node) for node in ast.walk(tree) if isinstance(node, ast.Call)}
