"""Compile each EAAI bot once, with `upcard.adapters.javac`, and keep its jar in the cache."""

import os
import shutil
import threading
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from upcard.adapters import javac
from upcard_referee import limits
from upcard_referee.bots.files import BotFiles
from upcard_referee.bots.program import Program
from upcard_referee.errors import InputError
from upcard_referee.host.dependencies import cache_path, draft_of
from upcard_referee.host.launcher import Launcher
from upcard_referee.text import one_line

_SECONDS = 120


def with_java_compiled(
    program: Program,
    launcher: Launcher,
    say: Callable[[str], object],
    stop: threading.Event | None = None,
) -> Program:
    """Return an EAAI bot with its jar, or with a `problem`. Any other program stays as it is.

    If the user named its class, a failure is an InputError, since it may be a typing mistake.
    """
    adapter = program.adapter
    if not adapter or adapter.protocol != "eaai" or program.problem or program.jar:
        return program
    assert program.folder
    *java, classpath = program.command
    name, bracket, values = adapter.argument.partition("(")
    arguments = [classpath, name] if program.has_java_sources else [classpath]
    compiling = str(launcher.python), "-P", "-m", javac.__name__, *arguments
    compiler = replace(program, command=compiling, adapter=None)
    search = launcher.sandbox.environment["PATH"] if launcher.sandbox else None
    try:
        if not (runtime := shutil.which("java", path=search)):
            raise InputError("it needs Java, which is not on the PATH. Install a JDK, 11 or later.")
        code = BotFiles.of(program.folder).digest if program.has_java_sources else ""
        tools = Path(runtime), Path(javac.BRIDGE)
        stamps = [(os.path.realpath(tool), tool.stat().st_mtime) for tool in tools]
        jar = cache_path("java", ascii([code, arguments, stamps])).with_suffix(".jar")
        if not jar.exists():
            say(f"Compiling {program.entry.name}...")
            with draft_of(jar, jar.name) as draft:
                with draft.open("wb") as output:
                    launcher.run_once(compiler, javac.__name__, output, _SECONDS, stop)
                if not zipfile.is_zipfile(draft):
                    said = draft.read_bytes()[: limits.OUTPUT_BYTES].decode(errors="replace")
                    raise InputError(said or "javac ran out of time or memory.")
                draft.chmod(0o644)  # A sandbox may run as another user.
    except InputError as error:
        problem = one_line(" ".join(str(error).split()))
        if program.entry.class_name:
            raise InputError(f"{program.entry.name}: {problem}") from None
        return replace(program, problem=problem)
    with zipfile.ZipFile(jar) as file:
        player = (file.comment.decode() or name) + bracket + values
    command = *java, os.pathsep.join([str(jar), classpath])
    return replace(program, command=command, adapter=adapter._replace(argument=player), jar=jar)
