"""Run a notebook's cells with IPython, and save what they leave.

The referee runs this once, confined like the bot, with the arguments of `upcard.client`. The cells
are in NOTEBOOK.cells. It prints each cell's name as the cell begins, and at the end a zip of the
files that the notebook wrote, of NOTEBOOK.report, and of the pickle that `restore_notebook` loads.
"""

import functools
import io
import json
import linecache
import marshal
import os
import pickle
import random
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
import zipfile
from contextlib import suppress
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import numpy as np
from IPython.core.compilerop import CachingCompiler
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.process import arg_split
from traitlets.config import Config

from upcard.bot import Bot
from upcard.client.loading import advice_for
from upcard.client.script import SAVED

_MOST_BYTES, _MOST_FILES = 60 * 2**20, 4000
_CONTENT = re.compile(r"""(?<=["'\s=])/content(/g?drive/My\\? ?Drive)?(?![\w-])""")
_TITLE = re.compile(r"\A(\s*#.*\n)+\s*(?=%%)")
_INSTALL = re.compile(r"\b(pip3?|conda|mamba|apt|apt-get) +(-\S+ +)*((un)?install|update)\b")


class _Compiler(CachingCompiler):  # type: ignore[misc]
    cell = ""
    """What tracebacks call the running cell, as in "hw.ipynb, cell 3"."""

    def get_code_name(self, *_: object) -> str:
        # A magic such as %run compiles further cells, and each needs a name of its own.
        names = (f"{_Compiler.cell}{f' (part {n})' * (n > 1)}" for n in range(1, 10**9))
        return next(name for name in names if name not in linecache.cache)


class _Shell(InteractiveShell):  # type: ignore[misc]
    """IPython with Colab's habits. It installs nothing, shows nothing, and notes each error."""

    def __init__(self, home: Path) -> None:
        config = Config({"HistoryManager": {"enabled": False}})
        with tempfile.TemporaryDirectory() as profile:
            super().__init__(profile, config=config)
        self.compiler_class, self.compile = _Compiler, _Compiler()
        self.home = home
        self.errors: dict[BaseException, str] = {}
        self.written: list[Path] = []
        self.stopped: list[str] = []
        self.user_ns.pop("open", None)  # IPython's own version of it would be saved with the bot.
        for name in "matplotlib", "conda", "mamba":
            self.register_magic_function(lambda line: None, magic_name=name)

    def run_cell(self, raw_cell: str, *arguments: Any, **keywords: Any) -> Any:
        text = _CONTENT.sub(lambda _: self.home.as_posix(), _TITLE.sub("", raw_cell))
        result = super().run_cell(text, *arguments, **keywords)
        if result.error_before_exec:
            self.errors.setdefault(result.error_before_exec, _Compiler.cell)
        return result

    async def run_code(self, code: Any, result: Any = None, **keywords: Any) -> bool:
        """A package or a magic that only the author's machine has does not end its cell."""
        failed = await super().run_code(code, result, **keywords)
        if failed and result and (error := result.error_in_exec):
            self.errors.setdefault(error, _Compiler.cell)
            if isinstance(error, ModuleNotFoundError | UsageError):
                failed = result.error_in_exec = None
        return bool(failed)

    def run_cell_magic(self, magic_name: str, line: str, cell: str) -> Any:
        if magic_name in ("writefile", "file") and (words := arg_split(self.var_expand(line))):
            self.written.append(Path(words[-1].strip("'\"")).resolve())
            self.written[-1].parent.mkdir(parents=True, exist_ok=True)
        return super().run_cell_magic(magic_name, line, cell)

    def system(self, cmd: str) -> None:
        if not _INSTALL.search(cmd):
            subprocess.run(self.var_expand(cmd, depth=1), shell=True)

    def showtraceback(self, *arguments: object, **keywords: object) -> None:
        pass

    def ask_exit(self) -> None:
        pass


def _run_cells(shell: _Shell, cells: dict[str, str], seconds: float, out: Any) -> list[str]:
    """Return what went wrong. After the limit, each further cell gets a moment to define things."""
    problems, limit = [], time.monotonic() + seconds
    deadline = float("inf")

    def watch() -> None:
        while True:
            time.sleep(0.25)
            if time.monotonic() > deadline:
                if sys.platform == "win32":
                    signal.raise_signal(signal.SIGINT)
                else:
                    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

    def interrupt(*_: object) -> None:
        nonlocal deadline
        if time.monotonic() > deadline:
            deadline = time.monotonic() + 1  # The cell may catch this, and need another.
            shell.stopped.append(_Compiler.cell)
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    threading.Thread(target=watch, daemon=True).start()
    for name, text in cells.items():
        out.write(f"{json.dumps(name)}\n".encode())
        out.flush()
        _Compiler.cell, now = name, time.monotonic()
        with suppress(KeyboardInterrupt):
            deadline = max(limit, now + (3 if now < limit + 20 else 0.25))
            shell.run_cell(text, store_history=True)
        deadline = float("inf")
        problems += [_described(error, cell) for error, cell in shell.errors.items()]
        shell.errors.clear()
        if name in shell.stopped:
            problems.append(f"{name} was stopped, as a notebook may run for {seconds:.0f} seconds.")
    return [problem for problem in problems if problem]


def _described(error: BaseException, cell: str) -> str:
    if isinstance(error, KeyboardInterrupt):
        return ""
    lines = [n for f, n in traceback.walk_tb(error.__traceback__) if f.f_code.co_filename == cell]
    where = f"{cell}, line {lines[-1]}" if lines else cell
    text = str(error)
    if isinstance(error, SyntaxError) and error.filename == cell:
        where, text = f"{cell}, line {error.lineno}", error.msg
    text = text.partition("\n")[0][:200].rstrip(".")
    return f"{where} raised {type(error).__name__}: {text}. {advice_for(error)}".rstrip()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Also saves the things in notebooks that cloudpickle refuses or would look up by name."""

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, type(functools.cache(len))) and obj.__module__ == "__main__":
            return _cached, (obj.__wrapped__, obj.cache_parameters())
        if isinstance(obj, CodeType):  # cloudpickle would drop the name of its cell.
            return marshal.loads, (marshal.dumps(obj),)
        if isinstance(obj, np.lib.npyio.NpzFile):
            return dict, (dict(obj),)
        for make in threading.Lock, threading.RLock:
            if type(obj) is type(make()):
                return _new_lock, (make is threading.RLock,)
        if isinstance(obj, io.IOBase) and os.path.isfile(name := str(getattr(obj, "name", ""))):  # noqa: PTH113
            return open, (name, re.sub("[wx]", "a", getattr(obj, "mode", "r")))
        return super().reducer_override(obj)


# This module runs as __main__, so these two are saved whole, and a bot's start imports no IPython.
def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _new_lock(reentrant: bool) -> Any:
    return threading.RLock() if reentrant else threading.Lock()


def _pickled(value: object) -> bytes:
    _Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()


def _can_be_saved(value: object) -> bool:
    with suppress(Exception):
        return bool(_pickled(value))
    return False


def _module_state(modules: list[ModuleType]) -> list[tuple[object, str, object]]:
    """Return the values in the bot's own modules and their classes, which a cell may have set."""
    state = []
    for module in modules:
        classes = (each for each in vars(module).values() if isinstance(each, type))
        for owner in module, *(each for each in classes if each.__module__ == module.__name__):
            for name, value in vars(owner).items():
                is_from_a_cell = getattr(value, "__module__", "") == "__main__"
                is_code = hasattr(value, "__get__") and not is_from_a_cell
                if not (is_code or name.startswith("__")) and _can_be_saved(value):
                    state.append((owner, name, value))
    return state


def _save(names: dict[str, Any], root: Path, first_path: list[str]) -> tuple[bytes, dict[str, Any]]:
    """Return the pickle of the notebook's classes, and a report of the bots among them."""
    own = {}
    for name, module in list(sys.modules.items()):
        file = str(vars(module).get("__file__")) if isinstance(module, ModuleType) else ""
        if file.startswith(f"{root}{os.sep}") and name != "__main__":
            own[name] = Path(file).relative_to(root).as_posix()
    classes = {n: each for n, each in names.items() if isinstance(each, type) and n[0] != "_"}
    classes = {n: each for n, each in classes.items() if each.__module__ in ("__main__", *own)}
    bots = {n: each for n, each in classes.items() if issubclass(each, Bot)}
    # Another name, such as a loop's, may still hold a class that a later cell has replaced.
    bots = {n: each for n, each in bots.items() if n == each.__name__} or bots
    defined = [each for each in bots.values() if each.__module__ == "__main__"]
    bases = {base for each in defined for base in each.__mro__[1:]}
    report: dict[str, Any] = {
        "classes": [each.__name__ for each in defined if each not in bases],
        "bases": [each.__name__ for each in defined if each in bases],
        "extends": [own[base.__module__] for base in bases if base.__module__ in own],
        "imported": [name for name, each in bots.items() if each not in defined],
    }
    # A pickle that the bot loads may name the other classes.
    others = {n: c for n, c in classes.items() if not issubclass(c, Bot) and _can_be_saved(c)}
    paths = [str(Path(each).absolute()) for each in sys.path if each not in first_path]
    lines = {name: each for name, each in linecache.cache.items() if ", cell " in name}
    try:
        state = _pickled((others | bots, _module_state([sys.modules[name] for name in own])))
    except Exception as error:
        plain = (n for n, each in names.items() if not callable(each) and n[0] != "_")
        guilty = ", ".join(name for name in plain if not _can_be_saved(names[name]))
        return b"", report | {"unsaved": [f"{guilty or 'a value'} ({error})"]}
    if len(state) > _MOST_BYTES:
        return b"", report | {"unsaved": [f"{len(state) >> 20} MiB of values"]}
    return pickle.dumps((str(Path.cwd()), paths, lines)) + state, report


def _stamps(root: Path) -> dict[Path, tuple[int, int]]:
    files = (Path(folder, name) for folder, _, names in os.walk(root) for name in names)
    plain = (path for path in files if path.is_file() and path.suffix != ".pyc")
    return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in plain}


def main(_kind: str, source: str, *_: str) -> None:
    out = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What the cells print must not mix with the result.
    notebook = Path(source).resolve()
    request = json.loads(Path(f"{notebook}.cells").read_bytes())
    root, first_path = notebook.parents[request["depth"]], list(sys.path)
    before = _stamps(root)
    sys.path[:0] = ["", str(notebook.parent), str(Path(__file__).with_name("colab"))]
    sys.argv = [str(notebook)]
    os.environ.update(MPLBACKEND="agg", PIP_NO_INDEX="1", PIP_DRY_RUN="1")
    random.seed(0)  # A notebook that trains then leaves the same bot each time.
    np.random.seed(0)
    shell = _Shell.instance(notebook.parent)
    if notebook.suffix.lower() == ".py":
        shell.user_ns["__file__"] = str(notebook)
    problems = _run_cells(shell, request["cells"], request["seconds"], out)
    out.write(b'""\n')
    saved, report = _save(shell.user_ns, root, first_path)
    name, size = notebook.relative_to(root).as_posix(), len(saved)
    changed = sorted((stamp, p) for p, stamp in _stamps(root).items() if before.get(p) != stamp)
    with zipfile.ZipFile(out, "w") as result:
        result.writestr(name + SAVED, saved)
        for count, ((file_size, _time), path) in enumerate(changed):
            if (size := size + file_size) > _MOST_BYTES or count > _MOST_FILES:
                problems.append(f"{path.name} and any larger files that it wrote are left out.")
                break
            result.write(path, path.relative_to(root))
        written = [p.relative_to(root).as_posix() for p in shell.written if p.is_relative_to(root)]
        report |= {"problems": problems, "written": written, "cut_short": shell.stopped}
        result.writestr(f"{name}.report", json.dumps(report))
    out.flush()
    os._exit(0)  # A cell may have left threads running.


if __name__ == "__main__":
    main(*sys.argv[1:])
