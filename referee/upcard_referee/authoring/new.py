"""`upcard new`: a folder with a working bot and its test."""

import os
import re
import shutil
import sys
from importlib.resources import files
from pathlib import Path
from string import Template

from upcard.bots import HOUSE_BOTS
from upcard_referee import limits
from upcard_referee.errors import InputError
from upcard_referee.text import command_line, one_line


def write_bot(name: str) -> Path:
    """Write a starter bot and its tests in a new folder, and return that folder."""
    folder = Path(os.path.expanduser(name.strip()))  # noqa: PTH111 - pathlib raises on ~nobody
    if folder.suffix.lower() == ".py":
        folder = folder.with_suffix("")
    _check_name(folder)
    try:
        folder.mkdir(parents=True)
    except FileExistsError:
        raise InputError(
            f"{folder} exists already, and was left alone. Use another name."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot make {folder}: {error.strerror}. Use another place.") from None
    try:
        for file in "bot.py", "test_bot.py":
            template = Template((files(__package__) / "template" / f"{file}.txt").read_text())
            text = template.substitute(class_name=_class_name(folder.name))
            (folder / file).write_text(text, encoding="utf-8")
    except OSError as error:
        shutil.rmtree(folder, ignore_errors=True)
        raise InputError(f"Cannot write in {folder}: {error.strerror}.") from None
    return folder


def next_steps(folder: Path) -> str:
    bot = f".{os.sep}{folder}" if str(folder).startswith("-") else folder
    steps = {
        "Test it": command_line(_python(), os.path.join(bot, "test_bot.py")),  # noqa: PTH118
        "Check it": command_line("upcard", "check", bot),
        "Play it": command_line("upcard", "run", bot, "simple", "random"),
        "Try a change": command_line("upcard", "duel", bot, "simple"),
    }
    listed = [f"  {purpose + ':':14}{command}" for purpose, command in steps.items()]
    if os.name == "nt" and steps["Test it"].startswith('"'):
        listed.insert(1, f"  {'':14}(In PowerShell, type & and a space before that line.)")
    return "\n".join([f"Wrote a bot to edit, {folder / 'bot.py'}, and its tests.", *listed])


def _check_name(folder: Path) -> None:
    name = folder.name
    if not 0 < len(name) <= limits.NAME_LENGTH or one_line(str(folder)) != str(folder):
        raise InputError(
            f"Give a name of 1 to {limits.NAME_LENGTH} printable characters, "
            "as in: upcard new mybot"
        )
    if name.lower() in HOUSE_BOTS or name.lower().startswith("remote:"):
        raise InputError(f"{name} would be taken for a house or remote bot. Use another name.")


def _class_name(name: str) -> str:
    joined = "".join(word[0].upper() + word[1:] for word in re.findall(r"[^\W_]+", name))
    return joined if joined.isidentifier() and joined not in ("None", "True", "False") else "MyBot"


def _python() -> str:
    """Return the command for the Python that has Upcard. After pipx, it is not on the PATH."""
    found = shutil.which("python")
    same = found and Path(found).parent == Path(sys.executable).parent
    return "python" if same else sys.executable
