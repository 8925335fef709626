"""Write a bot class that exists only in this process to a folder that the referee can launch.

The class is pickled by value, with the functions and data that it uses, as they are at this
moment. So it may come from a script, a notebook's cell or a function.
"""

import functools
import hashlib
import io
import linecache
import marshal
import os
import pickle
import sys
import sysconfig
import threading
from contextlib import ExitStack
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from upcard import Bot
from upcard_referee.errors import InputError
from upcard_referee.submissions.download import file_name_for

_SCRIPT = '''\
"""Loads a bot class that was given to upcard_referee.run_tournament or run_duel."""

import linecache
import os
import pickle
import sys
from pathlib import Path

with Path(__file__).with_name("bot.pickle").open("rb") as file:
    working_folder, import_path, sources = pickle.load(file)
    if os.path.isdir(working_folder):  # A relative path then means what it meant to the caller.
        os.chdir(working_folder)
    sys.path += [folder for folder in import_path if folder not in sys.path]
    linecache.cache.update(sources)
    ExportedBot = pickle.load(file)
'''
_CACHED_FUNCTION = type(functools.cache(len))
_REGISTRY_LOCK = threading.Lock()
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_NOT_PICKLABLE = pickle.PickleError, TypeError, AttributeError, RecursionError, ValueError


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Also pickles cached functions, and collects the source lines that tracebacks will need."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.sources: dict[str, tuple[int, None, list[str], str]] = {}

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _CACHED_FUNCTION) and _is_users_own(value.__module__):
            return functools.lru_cache(**value.cache_parameters()), (value.__wrapped__,)
        if isinstance(value, FunctionType) and value.__code__.co_name == "_modified_open":
            # A notebook's `open` is IPython's wrapper, and every bot process would import IPython.
            return getattr, (io, "open")
        if isinstance(value, CodeType):
            # cloudpickle would replace the file's name, and tracebacks would lose their lines.
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, FunctionType) and _is_users_own(value.__module__):
            name = value.__code__.co_filename
            self.sources[name] = 0, None, linecache.getlines(name), name
        return super().reducer_override(value)


def export_class(bot: type[Bot], home: Path) -> Path:
    """Return a new folder in `home` that plays as the class."""
    try:
        content = _pickled(bot, _users_modules())
    except _NOT_PICKLABLE:
        # One of the user's modules may hold something that only an import can make.
        try:
            content = _pickled(bot, [])
        except _NOT_PICKLABLE as error:
            raise InputError(
                f"{bot.__name__} cannot be sent to a process of its own: {error}. "
                "Make such objects in its `setup` method, or save the bot in a file."
            ) from None
    folder = home / f"{file_name_for(bot.__name__)}-{hashlib.sha256(content).hexdigest()[:10]}"
    try:
        home.mkdir(exist_ok=True)
        folder.mkdir(exist_ok=True)
        (folder / "bot.pickle").write_bytes(content)
        (folder / "bot.py").write_text(_SCRIPT, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write in {home.parent}: {error.strerror}.") from None
    return folder


def _pickled(bot: type[Bot], modules: list[ModuleType]) -> bytes:
    file = io.BytesIO()
    pickler = _Pickler(file)
    with _REGISTRY_LOCK, ExitStack() as undo:
        for module in modules:
            if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        pickler.dump(bot)
    # A method may import one of the user's modules when it runs, so the bot gets their folders.
    folders = [os.path.abspath(each) for each in sys.path]  # noqa: PTH100 - "" is a valid entry
    own_folders = [folder for folder in folders if not _is_installed(folder)]
    return pickle.dumps((str(Path.cwd()), own_folders, pickler.sources)) + file.getvalue()


def _users_modules() -> list[ModuleType]:
    return [
        module
        for name, module in list(sys.modules.items())
        if name != "__main__" and _is_users_own(name) and module.__name__ == name
    ]


def _is_users_own(name: str | None) -> bool:
    """Return True for a module of Python source that is neither installed nor Upcard's."""
    if name == "__main__":
        return True
    module = sys.modules.get(name or "")
    if type(module) is not ModuleType or str(name).split(".")[0] in ("upcard", "upcard_referee"):
        return False
    file = vars(module).get("__file__") or ""
    return file.endswith(".py") and not _is_installed(file)


def _is_installed(path: str) -> bool:
    return path.startswith(_STANDARD_LIBRARY) or "site-packages" in path or "dist-packages" in path
