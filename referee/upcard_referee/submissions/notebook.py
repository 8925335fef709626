"""Turn a Jupyter notebook into a script that defines its bot.

A bot's script runs each time the bot starts. So the script leaves out the statements that only
try the bot or draw charts, and those that use their results.
"""

import ast
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from upcard_referee.errors import InputError
from upcard_referee.limits import MIB
from upcard_referee.submissions.main_file import LARGEST_SOURCE, bot_classes, parse
from upcard_referee.text import one_line, read_text

_LARGEST = 64 * MIB
_NOTEBOOK_NAMES = {"display", "get_ipython", "input"}
_NOTEBOOK_MODULES = (
    *("IPython", "ipywidgets", "google.colab"),
    *("matplotlib", "seaborn", "plotly", "upcard_referee"),
)
_WRITE_FILE = re.compile(r"\s*%%(?:writefile|file) +(-a +)?([\w-]+\.\w+) *\n")
_CELL_MAGIC = re.compile(r"\s*%%(\w+)")
_MAGICS_AROUND_PYTHON = "time", "capture"
# A shell command, a magic or a request for help, possibly with its result assigned to a name.
_NOT_PYTHON = re.compile(r"(?m)^([ \t]*)((?:\w+ *= *)?[!%].*|pip3? install .*|\?*[\w.]+\?+ *)$")
_DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef
_IMPORTS = ast.Import, ast.ImportFrom


@dataclass
class Converted:
    script: str = ""
    files: dict[str, str] = field(default_factory=dict)
    """What the notebook's `%%writefile` cells would write, by file name."""
    trimmed_cells: list[int] = field(default_factory=list)
    """The code cells, counted from 1, that the script leaves out wholly or in part."""


def convert_notebook(path: Path) -> Converted:
    converted, cells = Converted(), {}
    for number, text in enumerate(_code_cells(path), 1):
        if written := _WRITE_FILE.match(text):
            before = converted.files.get(written[2], "") if written[1] else ""
            converted.files[written[2]] = f"{before}{text[written.end() :]}\n"
        elif (python := _as_python(text)) is None:
            converted.trimmed_cells.append(number)
        else:
            cells[number] = python
    trees = {number: parse(text) for number, text in cells.items()}
    dropped = _trials([node for tree in trees.values() if tree for node in tree.body])
    parts = []
    for number, text in cells.items():
        tree, lines = trees[number], text.split("\n")
        nodes = [node for node in tree.body if node in dropped] if tree else []
        kept = [node for node in tree.body if node not in dropped] if tree else []
        # Statements may share a line, and a line that holds a kept one must stay.
        for index in _line_indexes(nodes) - _line_indexes(kept):
            lines[index] = f"# {lines[index]}"
        if any(not isinstance(node, _IMPORTS) for node in nodes):
            converted.trimmed_cells.append(number)
        parts.append("\n".join([f"# Code cell {number}", *lines]))
    converted.script = "\n\n".join(parts) + "\n"
    converted.trimmed_cells.sort()
    return converted


def _code_cells(path: Path) -> list[str]:
    try:
        cells = json.loads(read_text(path, _LARGEST))["cells"]
        texts = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
        if sum(map(len, texts)) > LARGEST_SOURCE:
            raise InputError(
                f"{one_line(path.name)} has over {LARGEST_SOURCE // MIB} MiB of code. "
                "Move its data to a file of its own."
            )
        return [text.encode(errors="replace").decode().replace("\r\n", "\n") for text in texts]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(
            f"{one_line(path.name)} is not a Jupyter notebook. Open it, and save it again."
        ) from None


def _as_python(text: str) -> str | None:
    """Return the cell without IPython's additions, or None if it is of no use to a script."""
    if magic := _CELL_MAGIC.match(text):
        if magic[1] not in _MAGICS_AROUND_PYTHON:
            return None
        text = text.lstrip().partition("\n")[2]
    if parse(text):
        return text
    plain = _NOT_PYTHON.sub(r"\1pass  # \2", text)
    # A broken cell that holds a class stays, so that its author is shown the syntax error.
    return plain if parse(plain) or re.search(r"(?m)^class \w+\(", plain) else None


def _trials(statements: list[ast.stmt]) -> set[ast.stmt]:
    """Return the statements that play games or display things, and the imports only they use."""
    bots = set(bot_classes(ast.Module(statements, [])))
    unwanted = {*_NOTEBOOK_NAMES, *bots}
    dropped = set()
    for node in statements:
        if isinstance(node, _IMPORTS):
            unwanted |= {name for name, source in _imported(node) if _is_for_trials(source)}
        elif isinstance(node, _DEFINITIONS):
            if isinstance(node, ast.FunctionDef) and _uses(node, unwanted):
                unwanted.add(node.name)
        elif _uses(node, unwanted) and not _sets_attribute_of(node, bots):
            dropped.add(node)
            unwanted |= _assigned(node)
        else:
            unwanted -= _assigned(node)
    kept = [node for node in statements if node not in dropped]
    used = {each.id for node in kept for each in ast.walk(node) if isinstance(each, ast.Name)}
    for node in kept:
        if isinstance(node, _IMPORTS) and not any(
            name in used or name == "*" or source.startswith("__future__")
            for name, source in _imported(node)
        ):
            dropped.add(node)
    return dropped


def _imported(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str]]:
    """Yield each name that the import binds, with the full name of what it refers to."""
    for each in node.names:
        if isinstance(node, ast.Import):
            yield each.asname or each.name.partition(".")[0], each.name
        else:
            yield each.asname or each.name, f"{node.module}.{each.name}"


def _is_for_trials(source: str) -> bool:
    return source == "upcard.play" or source.startswith(_NOTEBOOK_MODULES)


def _uses(node: ast.stmt, names: set[str]) -> bool:
    """Return True if the statement reads one of the names, or calls `upcard.play`."""
    own = _assigned(node) if isinstance(node, ast.For | ast.FunctionDef) else set()
    for each in ast.walk(node):
        if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load):
            if each.id in names and each.id not in own:
                return True
        elif isinstance(each, ast.Attribute) and each.attr == "play" and _root(each) == "upcard":
            return True
    return False


def _assigned(node: ast.stmt) -> set[str]:
    names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
    return {each.id for each in names if isinstance(each.ctx, ast.Store)}


def _sets_attribute_of(node: ast.stmt, classes: set[str]) -> bool:
    """A statement such as `MyBot.depth = 3` is part of the bot."""
    targets = node.targets if isinstance(node, ast.Assign) else []
    return any(not isinstance(each, ast.Name) and _root(each) in classes for each in targets)


def _root(node: ast.expr) -> str:
    """Return the name with which an expression such as `a.b[0].c` begins."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _line_indexes(nodes: list[ast.stmt]) -> set[int]:
    return {at for node in nodes for at in range(node.lineno - 1, node.end_lineno or node.lineno)}
