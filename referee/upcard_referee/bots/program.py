"""What to launch for a bot, and the bot.toml that may say so."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from upcard_referee import limits
from upcard_referee.bots.source import is_code
from upcard_referee.bots.spec import (
    find_file,
    is_eaai_entry,
    main_script,
    settings_of,
    with_defaults,
    with_parameters,
)
from upcard_referee.errors import InputError
from upcard_referee.records.game import Entry
from upcard_referee.settings.toml_file import known_keys, read_toml

_KEYS = ["command", "script", "parameters", "protocol", "tables", "classpath", "class"]
_KEYS_OF_PROTOCOL = {
    "grpc": {"command", "script"},
    "lines": {"command", "tables"},
    "eaai": {"classpath", "class"},
}
_EXTENSIONS = ".exe", ".com", ".bat", ".cmd"
_JAVA_PLAYER = re.compile(r"([\w$]+(?:[./][\w$]+)*?)(?:\.class|\.java)?\s*(\([^\0]*\))?")
"""A class's name, perhaps written as its file's, and any arguments for its constructor."""


class Adapter(NamedTuple):
    """The arguments that `python -m upcard.adapters` takes before the bot's own command."""

    protocol: str
    argument: str
    """The number of tables for `lines`, and the player's class for `eaai`."""


@dataclass(frozen=True)
class Program:
    """A bot that is ready to launch. For a house bot or a remote bot, only `entry` is set."""

    entry: Entry
    folder: Path | None = None
    """The folder that holds the code to run, which is usually a copy."""
    script: str = ""
    """The path of the Python file within that folder. It is empty if there is a command."""
    command: tuple[str, ...] = ()
    problem: str = ""
    """Why the bot cannot be launched, if it cannot."""
    default_parameters: str = ""
    """The class and parameters from bot.toml, which the entry's own override."""
    notices: tuple[str, ...] = ()
    """What went wrong in its notebook, for its author and for whoever runs it."""
    from_notebook: bool = False
    """Whether the folder holds what a notebook left when it was run."""
    is_retried: bool = False
    """Whether to run its notebook again, if the run that is in the cache was cut short."""
    environment: Path | None = None
    """The virtual environment that was built for this bot's requirements, if one was."""
    adapter: Adapter | None = None
    """What speaks gRPC for the command, if it does not do so itself."""
    has_java_sources: bool = False
    """Whether it is an EAAI bot that Upcard compiles, rather than one with a `classpath`."""
    jar: Path | None = None
    """What was compiled for an EAAI bot."""

    @property
    def timeout_hint(self) -> str:
        """Text to append to the message of a timeout on the move clock."""
        if self.adapter and self.adapter.protocol == "lines":
            return " (if it printed a move, it forgot to flush stdout)"
        return ""

    @property
    def is_loose(self) -> bool:
        """Whether it is a single script, which outside a sandbox runs as if in its own place."""
        return self.entry.kind == "file" and not self.from_notebook

    @property
    def configured(self) -> Entry:
        """The entry with the class and parameters that are in force."""
        if not self.default_parameters:
            return self.entry
        return with_defaults(self.entry, with_parameters(self.entry, self.default_parameters))

    def client_arguments(self, folder: Path | None = None, original: str = "") -> list[str]:
        """Return the arguments of `python -m upcard.client`, with the code seen at `folder`."""
        folder = folder or self.folder
        words = ["file", str(folder / self.script)] if folder else ["house", self.entry.source]
        settings = settings_of(self.configured)
        return [*words, original, *settings] if original or settings else words

    @property
    def working_folder(self) -> PurePosixPath:
        """Where within its folder the bot runs: a script runs beside its own file."""
        return PurePosixPath(self.script).parent


def folder_program(entry: Entry, folder: Path) -> Program:
    """Return the program in a folder that has bot.toml, bot.py, a notebook or an EAAI entry."""
    try:
        if manifest := find_file(folder, "bot.toml"):
            settings = known_keys(read_toml(manifest), _KEYS, manifest)
            return _with_settings(Program(entry, folder), settings, manifest)
        if is_eaai_entry(folder):
            return _eaai_program(Program(entry, folder), {}, folder / "bot.toml")
    except InputError as error:
        return Program(entry, problem=str(error).replace(f"{folder}{os.sep}", ""))
    if script := main_script(folder):
        return Program(entry, folder, script.name)
    return Program(entry, problem="its folder has no bot.py or bot.toml")


def program_in_place(entry: Entry) -> Program:
    """Return a program that runs from the bot's own files. Raises InputError."""
    source = Path(entry.source)
    if entry.kind in ("house", "remote"):
        return Program(entry)
    if entry.kind == "file":
        return Program(entry, source.parent, source.name)
    program = folder_program(entry, source)
    if program.problem:
        raise InputError(f"{source}: {program.problem}")
    return program


def _with_settings(program: Program, settings: Mapping[str, Any], manifest: Path) -> Program:
    protocol = _protocol(settings, manifest)
    if not isinstance(parameters := settings.get("parameters", ""), str):
        raise InputError(f'{manifest} needs a line such as: parameters = "hope=0.2,depth=3"')
    program = replace(program, default_parameters=parameters.strip())
    class_name = program.configured.class_name
    if protocol == "eaai":
        return _eaai_program(program, settings, manifest)
    if "script" in settings and "command" in settings:
        raise InputError(f"{manifest} has both a script and a command. Keep one.")
    if "script" in settings:
        return replace(program, script=_checked_script(settings["script"], manifest))
    if settings.keys() == {"parameters"} and (script := main_script(manifest.parent)):
        return replace(program, script=script.name)
    if class_name:
        raise InputError(
            f"{manifest} has a command, so there is no class {class_name} to choose. "
            "Give only parameters, as KEY=VALUE."
        )
    program = replace(program, command=_checked_command(settings.get("command"), manifest))
    if protocol == "grpc":
        return program
    tables = str(settings.get("tables", 1)).strip()
    if not (re.fullmatch("[0-9]{1,9}", tables) and 1 <= int(tables) <= limits.TABLES):
        raise InputError(f"{manifest}: tables must be a number from 1 to {limits.TABLES:,}.")
    return replace(program, adapter=Adapter(protocol, str(int(tables))))


def _protocol(settings: Mapping[str, Any], manifest: Path) -> str:
    if settings.keys() <= {"parameters", "class"} and is_eaai_entry(manifest.parent):
        return "eaai"
    given = str(settings.get("protocol", "grpc"))
    if (protocol := given.strip().lower()) not in _KEYS_OF_PROTOCOL:
        raise InputError(
            f'{manifest}: protocol must be "grpc", "lines" or "eaai", not {given[:40]!r}.'
        )
    for other, keys in _KEYS_OF_PROTOCOL.items():
        for key in sorted(keys.intersection(settings) - _KEYS_OF_PROTOCOL[protocol]):
            raise InputError(
                f'{manifest}: {key} goes with protocol = "{other}", not "{protocol}". '
                f"Remove it, or change the protocol."
            )
    return protocol


def _eaai_program(program: Program, settings: Mapping[str, Any], manifest: Path) -> Program:
    """Its command lacks the main class, which its adapter adds."""
    player = str(settings.get("class", "")).replace("\u00a0", " ").strip()
    if player or "classpath" in settings:  # Otherwise the compiler finds the player.
        if not (match := _JAVA_PLAYER.fullmatch(player)):
            raise InputError(f'{manifest} needs a line such as: class = "ginrummy.MyPlayer"')
        player = match[1].replace("/", ".") + (match[2] or "")
    jars = sorted(path.relative_to(manifest.parent) for path in manifest.parent.rglob("[!.]*.jar"))
    given = settings.get("classpath", [".", *map(str, jars)])
    paths = given if isinstance(given, list) and given else [given]
    if not all(isinstance(path, str) and path.strip() and "\0" not in path for path in paths):
        raise InputError(f'{manifest} needs a line such as: classpath = ["classes", "lib/*"]')
    paths = [path.strip().replace("\\", "/") for path in paths]
    for path in paths:
        # Java ignores a path that does not exist, and would only report a missing class.
        if not os.path.exists(manifest.parent / path.removesuffix("*")):  # noqa: PTH110
            raise InputError(
                f"{manifest}: the classpath has {path[:100]!r}, which is not in the bot's folder. "
                "List each folder or jar as an item, or remove classpath to compile the sources."
            )
    # Each process has a budget of one core, which the serial collector keeps to.
    java = "java", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp", os.pathsep.join(paths)
    adapter = Adapter("eaai", program.configured.class_name or player)
    return replace(
        program, command=java, adapter=adapter, has_java_sources="classpath" not in settings
    )


def _checked_script(given: Any, manifest: Path) -> str:
    if not isinstance(given, str) or not is_code(Path(given.strip())) or "\0" in given:
        raise InputError(f'{manifest} needs a line such as: script = "src/gin.py"')
    script = PurePosixPath(given.strip().replace("\\", "/"))
    inside = not script.is_absolute() and ".." not in script.parts and ":" not in str(script)[:2]
    if not inside or not os.path.isfile(manifest.parent / script):  # noqa: PTH113 - never raises
        raise InputError(f"{manifest}: the bot's folder has no {given[:100]!r}. Check the path.")
    return str(script)


def _checked_command(command: Any, manifest: Path) -> tuple[str, ...]:
    if isinstance(command, str):
        command = command.replace("\u00a0", " ")  # Text pasted from a web page may have these.
        try:
            command = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
        except ValueError as error:
            raise InputError(f"{manifest}: cannot read the command: {error}.") from None
    words = command if isinstance(command, list) else []
    if not words or not all(isinstance(word, str) and "\0" not in word for word in words):
        raise InputError(f'{manifest} needs a line such as: command = "node bot.js"')
    # Refuse a script with CRLF in its #! line. The system would only say "No such file".
    path = manifest.parent / words[0]
    if os.name != "nt" and "/" in words[0] and os.path.isfile(path):  # noqa: PTH113
        with suppress(OSError), path.open("rb") as file:  # The launch will report such an error.
            if re.fullmatch(rb"(\xef\xbb\xbf)?#!.*\r\n", file.readline(256)):
                hint = "Save it with Unix line endings (LF)."
                raise InputError(f"{words[0]} has Windows line endings (CRLF).", hint=hint)
    return tuple(words)


def find_program(word: str, folder: Path, search_path: Sequence[str]) -> str:
    """On Windows, return the file that a command's first word names, or else the word.

    Windows would look in the referee's folder and on the referee's PATH. A bot's command means
    the bot's own folder, and the PATH that the bot is given.
    """
    if word.lower() == "python3":
        word = "python"  # On Windows, python3 is usually a link to the Microsoft Store.
    has_extension = word.lower().endswith(_EXTENSIONS)
    names = [word] if has_extension else [word + extension for extension in _EXTENSIONS]
    is_path = "/" in word or "\\" in word
    for place in [folder] if is_path else [folder, *map(Path, search_path)]:
        for name in names:
            if os.path.isfile(place / name):  # noqa: PTH113 - Path.is_file raises on odd names.
                return str((place / name).absolute())
    return word
