"""Get bots ready, to launch or to run in this process, and tell of problems before any game."""

import ast
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from upcard import Bot
from upcard.client.loading import LoadError, SettingError, find_bot, set_up
from upcard_referee import limits
from upcard_referee.bots.program import Program
from upcard_referee.bots.source import parse
from upcard_referee.bots.spec import settings_of
from upcard_referee.errors import InputError
from upcard_referee.host.dependencies import INSTALL_ADVICE, compile_imports, with_requirements
from upcard_referee.host.java import with_java_compiled
from upcard_referee.host.launcher import HASH_SEED, ONE_THREAD, Launcher
from upcard_referee.host.machine import usable_cores
from upcard_referee.host.notebooks import with_notebooks_run
from upcard_referee.settings.conditions import Conditions
from upcard_referee.text import one_line, some_of

_NOT_BOTS = {"object", "NamedTuple", "Enum", "IntEnum", "Exception", "Module", "Protocol", "ABC"}


def prepare_programs(
    programs: Sequence[Program],
    launcher: Launcher,
    conditions: Conditions,
    say: Callable[[str], object],
    *,
    install_advice: str = INSTALL_ADVICE,
    stop: threading.Event | None = None,
) -> list[Program]:
    """Return the programs ready to launch, and `say` what their users should know.

    A notebook may run for minutes, unless `stop` is set. Raises InputError for a class or a
    parameter that a bot does not have.
    """
    programs = with_requirements(
        programs, launcher.python, say, install=launcher.install, advice=install_advice
    )
    if launcher.sandbox:
        compile_imports(programs, launcher.python, say)
    programs = with_notebooks_run(programs, launcher, say, stop)
    programs = [with_java_compiled(program, launcher, say, stop) for program in programs]
    doubtful = [program for program in programs if _needs_probe(program)]
    with ThreadPoolExecutor(usable_cores()) as pool:
        reports = list(pool.map(lambda p: _probe(p, launcher, conditions.start_time), doubtful))
    for program, report in zip(doubtful, reports, strict=True):
        if "refused" in report and settings_of(program.entry):
            raise InputError(one_line(f"{program.entry.name}: {report['refused']!s:.1000}"))
        if report.get("others") and not program.configured.class_name:
            say(class_notice(program, str(report.get("plays")), report["others"]))
    return programs


def class_notice(program: Program, plays: str, others: Sequence[str]) -> str:
    """Say which of a file's bot classes plays, and how to choose another."""
    entry = program.entry
    others = [str(each)[:100] for each in others]
    advice = f"name one, as in {Path(entry.source).name}:{others[0]}"
    # Nobody types the name of an upload, or of a bot that is stored already, as in a grading.
    if not entry.source or entry.entered_at is not None:
        settings = f'script = "{program.script}" and parameters = "{others[0]}"'
        advice = f"its author can add a bot.toml with {settings}"
    return one_line(
        f"{entry.name}: the class {plays[:100]} plays, and not {some_of(others)}. "
        f"To choose, {advice}"
    )


def _needs_probe(program: Program) -> bool:
    """A probe costs a process, so it runs only for parameters, or for a file of several classes."""
    if program.problem or program.command or program.entry.kind == "remote":
        return False
    if settings_of(program.configured):
        return True
    tree = parse(program.folder / program.script) if program.folder else None
    classes = [node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)] if tree else []
    bases = [{ast.unparse(base).rpartition(".")[2] for base in each.bases} for each in classes]
    return sum(bool(names - _NOT_BOTS) for names in bases) > 1


def _probe(program: Program, launcher: Launcher, seconds: float) -> dict[str, Any]:
    """Load the bot as a game would. If that fails, its real start will report why."""
    with tempfile.TemporaryFile() as file, suppress(OSError, ValueError, RecursionError):
        launcher.run_once(program, "upcard.client.loading", file, seconds)
        file.seek(0)
        report = json.loads(file.read(limits.OUTPUT_BYTES))
        if isinstance(report, dict) and isinstance(report.get("others", []), list):
            return report
    return {}


def load_here(program: Program, say: Callable[[str], object]) -> type[Bot]:
    """Load and set up the bot as a launch would. Raises LoadError, or InputError for a setting."""
    with_requirements([program], Path(sys.executable), say, advice="")
    (program,) = with_notebooks_run([program], Launcher(), say)
    if program.problem:
        raise LoadError(program.problem)
    if program.folder and not program.is_loose:
        os.chdir(program.folder / program.working_folder)
    try:
        bot_class, others = find_bot(*program.client_arguments())
    except SettingError as error:
        raise InputError(f"{program.entry.name}: {error}") from None
    if others and not program.configured.class_name:
        say(class_notice(program, bot_class.__name__, others))
    return set_up(bot_class)


def restart_with_fixed_hashes() -> None:
    """Run this same command again with the hash seed that launched bots have, unless it has it.

    Otherwise a set of strings would iterate in another order than in the game, and the bot could
    play differently. Python reads the seed only when it starts.
    """
    if os.environ.get("PYTHONHASHSEED") == HASH_SEED:
        return
    if "pydevd" in sys.modules or "pdb" in sys.orig_argv or sys.flags.ignore_environment:
        # A restart would detach the editor's debugger, or have no effect.
        print(f"Set PYTHONHASHSEED={HASH_SEED} to have sets iterate as in a run.", file=sys.stderr)
        return
    environment = {**ONE_THREAD, **os.environ, "PYTHONHASHSEED": HASH_SEED}
    command = [sys.executable, *sys.orig_argv[1:]]
    if sys.platform == "win32":  # There, exec would give the console back to the shell.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(command, env=environment))
    os.execve(sys.executable, command, environment)
