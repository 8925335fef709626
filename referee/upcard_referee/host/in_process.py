"""Run a Python bot in this process, for `connect` and `debug`, as if it had been launched."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from upcard import Bot
from upcard.client.loading import SettingError, find_bot, set_up
from upcard_referee.bots.program import Program
from upcard_referee.errors import InputError
from upcard_referee.host.dependencies import with_requirements
from upcard_referee.host.preparation import class_notice


def load_here(program: Program, say: Callable[[str], object]) -> type[Bot]:
    """Load the bot and call its `setup`. Raises LoadError, or InputError for a bad parameter."""
    with_requirements([program], Path(sys.executable), say, advice="")
    if program.folder and program.entry.kind == "folder":
        os.chdir(program.folder / program.working_folder)
    try:
        bot_class, others = find_bot(*program.client_arguments())
    except SettingError as error:
        raise InputError(f"{program.entry.name}: {error}") from None
    if others and not program.configured.class_name:
        say(class_notice(program, bot_class.__name__, others))
    return set_up(bot_class)
