"""Run a notebook once before the games, and turn what it leaves into an ordinary bot.

`upcard.client.notebook` runs the cells in a copy of the bot's files. That copy, with the files that
the notebook wrote and a pickle of its classes, is then what plays. A sandboxed run depends on
nothing but the files and the packages, so it is kept in the cache: an arena that restarts, or a
later grading, plays the very same bot.
"""

import atexit
import json
import shutil
import tempfile
import threading
import zipfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from upcard.client.script import SAVED
from upcard_referee import limits
from upcard_referee.bots.archives import ArchiveLimits, Budget, extract
from upcard_referee.bots.files import BotFiles, list_files
from upcard_referee.bots.program import Program
from upcard_referee.bots.requirements import installed_in
from upcard_referee.bots.source import bot_classes, code_cells, is_notebook
from upcard_referee.console import progress_bar
from upcard_referee.errors import InputError
from upcard_referee.host.dependencies import cache_path, draft_of
from upcard_referee.host.launcher import Launcher
from upcard_referee.host.machine import usable_cores
from upcard_referee.temporary import temporary_folder
from upcard_referee.text import one_line, some_of

_MOST_PROBLEMS = 5


class _Report(NamedTuple):
    """What the notebook's process says that it left. It comes from the bot, so it may lie."""

    problems: list[str]
    classes: list[str]
    """The bot classes that it defines, and that no other extends."""
    bases: list[str]
    imported: list[str]
    """The bot classes that it took from its own modules."""
    extends: list[str]
    """The files that its classes' bases are in."""
    written: list[str]
    """The files of its `%%writefile` cells."""
    unsaved: list[str]
    cut_short: list[str]
    """The cells that were stopped or left out, which on a quieter machine they might not be."""


def with_notebooks_run(
    programs: Sequence[Program],
    launcher: Launcher,
    say: Callable[[str], object],
    stop: threading.Event | None = None,
) -> list[Program]:
    """Return the programs, with each notebook replaced by what it leaves. `stop` ends the runs."""
    ready, stop = list(programs), stop or threading.Event()
    places = [at for at, each in enumerate(ready) if _is_to_run(each)]
    if not places:
        return ready
    packages = installed_in(launcher.python) if launcher.sandbox else None
    with ThreadPoolExecutor(usable_cores()) as pool, progress_bar("Running notebooks") as progress:
        try:
            runs = [pool.submit(_after_run, ready[at], launcher, packages, stop) for at in places]
            for done, (at, run) in enumerate(zip(places, runs, strict=True)):
                if threading.current_thread() is threading.main_thread():
                    progress(done, len(places))
                ready[at] = run.result()
                for notice in ready[at].notices:
                    say(f"{ready[at].entry.name}: {notice}")
        except BaseException:
            stop.set()
            raise
    return ready


def _is_to_run(program: Program) -> bool:
    if program.problem or program.from_notebook or not (program.folder and program.script):
        return False
    return is_notebook(program.folder / program.script)


def _after_run(
    program: Program, launcher: Launcher, packages: object, stop: threading.Event
) -> Program:
    assert program.folder
    is_lone = program.entry.kind == "file"
    ran = replace(program, from_notebook=True)
    try:
        files = BotFiles.of(program.folder / program.script if is_lone else program.folder)
        if files.is_folder:  # What the notebook wrote could be unpacked through a link.
            files = replace(files, code=list_files(program.folder))
        if launcher.sandbox:
            facts = [files.digest, program.script, packages, program.environment]
            folder = cache_path("notebooks", ascii([*facts, launcher.sandbox.memory_bytes]))
            notebook = folder / program.script
            if program.is_retried and folder.exists() and _read_report(notebook).cut_short:
                shutil.rmtree(folder, ignore_errors=True)
            if not folder.exists():
                with draft_of(folder, "bot") as draft:
                    _run(ran, files.copy_to(draft).root, launcher, stop)
        else:  # The saved values may hold the folder's path, so it stays where it ran.
            folder = Path(tempfile.mkdtemp(dir=_folder_until_exit()), "bot").resolve()
            _run(ran, files.copy_to(folder).root, launcher, stop)
        return _what_plays(ran, folder, set(files.paths))
    except InputError as error:
        return replace(program, problem=one_line(str(error)))


@cache
def _folder_until_exit() -> Path:
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(temporary_folder())


def _run(program: Program, folder: Path, launcher: Launcher, stop: threading.Event) -> None:
    """Run the cells, and add what they leave to `folder`, a copy of the bot. Raises InputError.

    A cell that ends the process, or cannot be interrupted, is left out of one more run.
    """
    program, notebook = replace(program, folder=folder), folder / program.script
    problems: list[str] = []
    cells = {f"{notebook.name}, {name}": text for name, text in code_cells(notebook).items()}
    request, result = Path(f"{notebook}.cells"), folder.with_name("result.zip")
    while len(problems) < 2 and not stop.is_set():
        facts = {"seconds": limits.NOTEBOOK_SECONDS, "depth": len(program.working_folder.parts)}
        request.write_text(json.dumps({"cells": cells, **facts}))
        request.chmod(0o644)
        with result.open("w+b") as output:
            seconds = limits.NOTEBOOK_SECONDS + limits.NOTEBOOK_SAVING_SECONDS
            launcher.run_once(program, "upcard.client.notebook", output, seconds, stop)
            output.seek(0)
            begun = output.read(limits.MIB).split(b"\n")
        if zipfile.is_zipfile(result):
            extract(result, folder, Budget(ArchiveLimits(64 * limits.MIB)))
            request.write_text(json.dumps(problems))
            return
        names = {json.dumps(name).encode(): name for name in ("", *cells)}
        cell = next((names[line] for line in reversed(begun) if line in names), None)
        if cell is None:
            raise InputError(f"IPython could not run {notebook.name}. Install Upcard again.")
        if not cell:
            raise InputError(f"what {notebook.name} leaves is too large to save. Keep less.")
        del cells[cell]
        problems.append(f"{cell} crashed, took too much memory or would not stop. It is left out.")
    raise InputError(" ".join(problems) or "it was stopped")


def _read_report(notebook: Path) -> _Report:
    try:
        given = json.loads(Path(f"{notebook}.report").read_bytes())
        left_out = json.loads(Path(f"{notebook}.cells").read_bytes())
        for key in "problems", "cut_short":
            given[key] = left_out + given.get(key, [])
        lists = (given.get(key, [])[:1000] for key in _Report._fields)
        return _Report(*([one_line(f"{each!s:.500}") for each in texts] for texts in lists))
    except (OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise InputError(f"{notebook.name} overwrote the record of its run.") from None


def _what_plays(program: Program, folder: Path, handed_in: set[Path]) -> Program:
    """Choose between the notebook's own class and the bots in the files that it wrote."""
    name, report = Path(program.script).name, _read_report(folder / program.script)
    notices = report.problems[:_MOST_PROBLEMS]
    if more := len(report.problems[_MOST_PROBLEMS:]):
        notices.append(f"{name} has {more} more such problems.")
    scripts = [p for p in list_files(folder) if p.suffix == ".py" and not p.match("test_*")]
    if program.script not in report.written:  # An exported bot.py may write over itself.
        scripts = [path for path in scripts if path != Path(program.script)]
    bots = bot_classes(folder, scripts)
    written = [p for p in bots if p.as_posix() in {*report.written} - {*report.extends}]
    if program.configured.class_name in report.classes + report.bases:
        written = []
    elif not (written or report.classes):
        written = [path for path in bots if path not in handed_in]
    written = [path for path in written if path.name == "bot.py"] or written
    # A file with the notebook's own classes in it is the same bot.
    is_rival = written and written[0].name != "bot.py" and {*report.classes} - bots[written[0]]
    own = [f"the class {each}" for each in report.classes]
    script, problem = program.script + SAVED, ""
    if len(written) > 1 or is_rival:
        both = some_of([path.as_posix() for path in written] + own)
        problem = f"{name} leaves several bots ({both}). Write the one that plays to bot.py."
    elif written:
        script = written[0].as_posix()
        notices += [f"{script}, which {name} wrote, plays, and not {some_of(own)}."] * bool(own)
    elif not (report.classes or report.imported):
        problem = " ".join([f"{name} leaves no subclass of upcard.Bot.", *notices[:2]])
    elif report.unsaved:
        problem = f"the bot uses {report.unsaved[0]}, which cannot be saved. Create it in setup."
    elif len(own) == 1 and report.bases and not program.configured.class_name:
        notices.append(f"In {name}, {own[0]} plays, and not {some_of(report.bases)}.")
    problem = one_line(problem)
    return replace(program, folder=folder, script=script, problem=problem, notices=tuple(notices))
