"""Run a bot's file as `python bot.py` would, but without its `__main__` block.

A notebook has been run already, and only its classes are loaded.
"""

import builtins
import linecache
import os
import pickle
import re
import sys
from contextlib import suppress
from importlib import import_module, machinery
from importlib.machinery import FileFinder, ModuleSpec
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from upcard.decoding import decode

SAVED = ".saved"
"""What follows a notebook's name in that of the file with the classes that it left."""
# The package of a bot that uses relative imports.
_PACKAGE = "upcard_bot_package"
_RELATIVE_IMPORT = re.compile(r"(?m)^[ \t]*from[ \t]*\.[\w.]*[ \t]+import\b")
_BOT_CLASS = re.compile(r"(?m)^class \w+\(.*(Bot|Simple|Expert|bots\.)")


def run_script(path: Path, original: Path) -> ModuleType:
    """Run the code in `path` as if it were the file `original`, and return its module.

    The modules that were copied along with `path` also seem to be in their original places, so
    that they find the data there. The module becomes the process's `__main__`, which pickles and
    `multiprocessing` refer to.
    """
    home, copy = original.absolute().parent, path.absolute().parent
    file = str(home / original.name)
    _search_first(home, copy, original.stem)
    source = read_source(path)
    name = _module_name(original)
    module = ModuleType(name)
    module.__file__, module.__loader__ = file, _Loader(name, file, path)
    vars(module).update(__builtins__=builtins, __cached__=None)
    sys.modules[name] = sys.modules["__main__"] = module
    sys.argv = [file]
    if _RELATIVE_IMPORT.search(source) and _join_package(module, home, copy, original.stem):
        return module
    exec(_compile(source, file), vars(module))
    return module


def restore_notebook(path: Path) -> ModuleType:
    """Return a module with the classes that `upcard.client.notebook` saved."""
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(builtins).setdefault("display", lambda *values, **_: print(*values))
    with path.open("rb") as file:
        folder, import_path, lines = pickle.load(file)
        with suppress(OSError):  # It may have been a temporary one.
            os.chdir(folder)
        sys.path[:0] = import_path
        linecache.cache.update(lines)
        classes, module_state = pickle.load(file)
    vars(module).update(classes)
    for owner, name, value in module_state:
        with suppress(AttributeError):  # An enum's members cannot be set, and need not be.
            setattr(owner, name, value)
    return module


def read_source(path: Path) -> str:
    return re.sub(r"\r\n?", "\n", decode(path.read_bytes()))


def replaces_standard_module(path: Path, users: list[str]) -> bool:
    """Return True if a file named like a standard module is the one that `users` mean.

    `users` are the sources that may import it. Python always prefers such a file, but here it
    may be another entrant's random.py. So it must define all that the users take from it.
    """
    name, used = re.escape(path.stem), set()
    for source in users:
        for imported in re.findall(rf"(?m)^\s*from {name} import (\([^)]*|[^#;\n]*)", source):
            used.update(re.findall(r"(?:^|[,(])\s*(\w+|\*)", imported))
        for alias in re.findall(rf"(?m)^\s*import (?:.*, *)?{name}\b(?: as (\w+))?", source):
            used.update(re.findall(rf"(?<![\w.]){alias or name}\.(?!py\b)(\w+)", source))
    try:
        own = read_source(path)
        defined = {"*", *compile(own, path.name, "exec", dont_inherit=True).co_names}
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return bool(used) and used <= defined and not _BOT_CLASS.search(own)


def _compile(source: str, file: str) -> CodeType:
    _keep_lines(source, file)
    return compile(source, file, "exec", dont_inherit=True)


def _keep_lines(source: str, file: str) -> None:
    """Have tracebacks and `inspect` show the lines that run, even if the file is edited later."""
    lines = [f"{line}\n" for line in source.split("\n")]
    linecache.cache[file] = len(source), None, lines, file


def _module_name(script: Path) -> str:
    """Use the file's own name if possible, so that a helper that imports it gets this module."""
    name = script.stem
    loaded = sys.modules.get(name)
    taken = loaded and not isinstance(getattr(loaded, "__loader__", None), _Loader)
    if taken or name in sys.stdlib_module_names or "." in name or script.suffix != ".py":
        return "__mp_main__"  # The children of `multiprocessing` know the script by this name.
    return name


def _join_package(module: ModuleType, home: Path, copy: Path, stem: str) -> bool:
    """Make the script's folder a package. Return True if its __init__.py ran the script."""
    for name in [name for name in sys.modules if name.partition(".")[0] == _PACKAGE]:
        del sys.modules[name]
    spec = ModuleSpec(_PACKAGE, None, is_package=True)
    spec.submodule_search_locations = [str(home)]
    package = sys.modules[_PACKAGE] = module_from_spec(spec)
    module.__package__, member = _PACKAGE, f"{_PACKAGE}.{stem}"
    if (copy / "__init__.py").is_file() and stem != "__init__":
        package.__file__ = str(home / "__init__.py")
        exec(_compile(read_source(copy / "__init__.py"), package.__file__), vars(package))
    if member in sys.modules:
        vars(module).update(vars(import_module(member)))
        return True
    sys.modules[member] = module
    return False


def _search_first(home: Path, copy: Path, script: str) -> None:
    """Put the script's folder first on the import path."""
    clashes = sys.stdlib_module_names & ({*_module_names(home), *_module_names(copy)} - {script})
    ignored = set()
    for name in clashes:
        users = [read_source(each) for each in copy.glob("*.py") if each.stem != name]
        if replaces_standard_module(copy / f"{name}.py", users):
            # Only Upcard has loaded the standard one, and its references to that stay valid.
            spec = getattr(sys.modules.get(name), "__spec__", None)
            if spec and spec.origin not in ("built-in", "frozen"):
                del sys.modules[name]
        elif home != copy:
            ignored.add(name)

    def finder_for(entry: str) -> FileFinder:
        folder = Path(entry)
        if not folder.is_relative_to(home) or not (copy / folder.relative_to(home)).is_dir():
            raise ImportError("not a folder of the bot's")
        return _CopyFinder(folder, copy / folder.relative_to(home), ignored)

    sys.path_hooks.insert(0, finder_for)
    sys.path_importer_cache.pop(str(home), None)
    sys.path.insert(0, str(home))


def _module_names(folder: Path) -> list[str]:
    try:
        return [name.removesuffix(".py") for name in os.listdir(folder)]  # noqa: PTH208 - quicker
    except OSError:
        return []


class _Loader(machinery.SourceFileLoader):
    """Loads a module in any encoding that `decode` knows, and from its copy if it has one."""

    def __init__(self, name: str, path: str, copy: Path | None = None) -> None:
        super().__init__(name, path)
        self._source = copy or Path(path)

    def get_source(self, fullname: str) -> str:
        return read_source(self._source)

    def source_to_code(self, *_: Any, **__: Any) -> CodeType:  # type: ignore[override]
        return _compile(read_source(self._source), self.path)

    def get_code(self, fullname: str) -> CodeType | None:
        """A large module takes seconds to compile at each launch, so one in place has a .pyc."""
        if self._source != Path(self.path):
            return self.source_to_code()
        _keep_lines(read_source(self._source), self.path)
        return super().get_code(fullname)


_LOADERS: Any = (
    (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
    (_Loader, machinery.SOURCE_SUFFIXES),
    (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
)


class _CopyFinder(FileFinder):
    """Finds the modules of one of the bot's folders, and prefers those that were copied."""

    def __init__(self, folder: Path, copy: Path, ignored: set[str]) -> None:
        super().__init__(str(folder), *_LOADERS)
        self._in_copy = FileFinder(str(copy), *_LOADERS)
        self._ignored = ignored

    def find_spec(self, fullname: str, target: ModuleType | None = None) -> ModuleSpec | None:
        if fullname in self._ignored:
            return None
        spec = self._in_copy.find_spec(fullname, target)
        if not spec or not spec.origin:
            return super().find_spec(fullname, target)
        if not isinstance(spec.loader, _Loader):
            return spec
        original = str(self.path / Path(spec.origin).relative_to(self._in_copy.path))
        loader = _Loader(fullname, original, Path(spec.origin))
        return spec_from_file_location(fullname, original, loader=loader)
