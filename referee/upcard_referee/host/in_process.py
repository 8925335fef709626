"""Run a Python bot in this process, for `connect` and `debug`, as if it had been launched."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from upcard import Bot
from upcard.client.loading import LoadError, SettingError, find_bot, set_up
from upcard_referee.bots.program import Program
from upcard_referee.errors import InputError
from upcard_referee.host.dependencies import with_requirements
from upcard_referee.host.launcher import HASH_SEED, ONE_THREAD, Launcher
from upcard_referee.host.notebooks import with_notebooks_run
from upcard_referee.host.preparation import class_notice


def load_here(program: Program, say: Callable[[str], object]) -> type[Bot]:
    """Load the bot and call its `setup`. Raises LoadError, or InputError for a bad parameter."""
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
