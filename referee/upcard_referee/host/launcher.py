"""The command, folder and environment that start a bot."""

from __future__ import annotations

import os
import re
import shutil
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from subprocess import DEVNULL, Popen, TimeoutExpired, run
from typing import IO, Any, NamedTuple

from upcard import FaultKind
from upcard_referee.bots.program import Program, find_program
from upcard_referee.bots.requirements import find_python, python_in
from upcard_referee.bots.spec import as_json
from upcard_referee.errors import InputError, flag
from upcard_referee.host.child import OWN_GROUP
from upcard_referee.host.dependencies import find_uv
from upcard_referee.host.event_loop import kill_group
from upcard_referee.host.metering import Meter
from upcard_referee.host.sandbox import BOT_FOLDER, SOCKET, Sandbox
from upcard_referee.records.game import FaultRecord
from upcard_referee.settings.conditions import Conditions
from upcard_referee.text import one_line

FIRST_TURN = 3
"""A first turn has at most this many decisions: the offer, a draw and a discard."""
HASH_SEED = "0"
"""With one seed, sets of strings iterate alike in every process, so runs repeat."""
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
"""Each bot has a budget of one core, so numerical libraries should start no threads."""
FOR_EVERY_BOT = {
    "PYTHONHASHSEED": HASH_SEED,
    "PYTHONUNBUFFERED": "1",  # What a bot prints just before a crash is not lost.
    "PYTHONIOENCODING": "utf-8:backslashreplace",
    "GRPC_VERBOSITY": "NONE",
    "GRPC_ENABLE_FORK_SUPPORT": "0",
}
# Matches the SDK's own lines in the stack that is printed at a timeout or a segfault.
_SDK_FRAME = re.compile(
    r'(?m)^  File "(?:[^"\n]*upcard[/\\]client[/\\]\w+\.py|<frozen runpy>)", line \d+ in .*\n?'
)
# What some file system refuses or treats specially, and the % that escapes those.
_UNSAFE = re.compile(r'(?i)[<>:"/\\|?*%]|^\.|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)).')
# How Python, Node, Java and the C library report each lack, and what to do about it.
_WITHHELD = {
    r"name resolution|Network is unreachable|Connection refused|EAI_AGAIN|UnknownHost": (
        "The sandbox has no network. Put what the bot downloads in its folder"
    ),
    r"environ\b.*\n(.*\n){0,4}KeyError": (
        "The sandbox passes on no environment variables. Give the value as a parameter"
    ),
    r"MemoryError|Cannot allocate memory|out of memory|MiB of memory": (
        "The sandbox limits each bot's memory, and --memory sets the limit"
    ),
    r"Read-only file system|File too large|No space left on device|EROFS": (
        "The sandbox lets a bot write only small files, in /tmp or its own folder. Write there"
    ),
    r"Cannot find module": (
        "The sandbox shows only the bot's own files. Install the module in the bot's folder"
    ),
    r"FileNotFound|NoSuchFile|No such file|ENOENT": (
        "The sandbox shows only the bot's own files. Put all that it reads among them"
    ),
}


def _log_folder(folder: Path) -> Path:
    """Create the folder for --bot-output if need be, and return its absolute path."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        hint = f"Check {flag('bot_output')}."
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.", hint=hint) from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write in {folder}. Give {flag('bot_output')} another folder.")
    return folder.absolute()


def log_path(folder: Path, bot_name: str) -> Path:
    name = _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", bot_name)
    return folder / f"{name.encode()[:250].decode(errors='ignore')}.log"


class Launch(NamedTuple):
    command: list[str]
    folder: Path | None
    environment: dict[str, str]
    sandboxed: bool
    output: Path | None = None
    """The file in which to save what the process prints; see `OutputLog`."""

    @property
    def options(self) -> dict[str, Any]:
        """The keywords of `subprocess.Popen`, apart from those for the process's output."""
        return {"cwd": self.folder, "env": self.environment, "stdin": DEVNULL, **OWN_GROUP}


@dataclass(frozen=True)
class Launcher:
    python: Path = Path(sys.executable)
    sandbox: Sandbox | None = None
    install: bool = False
    """Whether to build an environment for each bot whose requirements `python` does not meet."""
    output: Path | None = None
    """The folder in which to save what each bot prints."""
    on_worker: bool = False
    """Whether this is a cluster's worker, which may not have the bots' original files."""

    @staticmethod
    def prepare(
        conditions: Conditions,
        python: Path | None,
        private: Iterable[Path],
        *,
        install: bool = False,
        output: Path | None = None,
    ) -> Launcher:
        """`private` are the folders that a sandbox must not show. Raises InputError."""
        python, sandbox = find_python(python), None
        if install:
            find_uv()
        if conditions.sandbox:
            private = [*private, output] if output and output.exists() else private
            sandbox = Sandbox.prepare(python, conditions.memory, private)
        return Launcher(python, sandbox, install, output and _log_folder(output))

    def launch(self, program: Program, address: str, token: str) -> Launch:
        launch = self._launch(program, "upcard.client", Path(address.partition(":")[2]))
        address = f"unix:{SOCKET}" if self.sandbox else address
        launch.environment.update(UPCARD_ADDRESS=address, UPCARD_TOKEN=token)
        return launch._replace(output=self.output and log_path(self.output, program.entry.name))

    def run_once(
        self,
        program: Program,
        module: str,
        output: IO[bytes],
        seconds: float,
        stop: threading.Event | None = None,
    ) -> None:
        """Run one of the SDK's modules on a bot, until it ends or runs out of time or memory.

        `output` is a file rather than a pipe, which a child of the bot could hold open.
        """
        launch = self._launch(program, module, None)
        memory = self.sandbox.memory_bytes if self.sandbox else 0
        deadline = time.monotonic() + seconds
        with Popen(launch.command, stdout=output, stderr=DEVNULL, **launch.options) as process:
            try:
                while process.returncode is None and time.monotonic() < deadline:
                    is_too_large = memory and Meter(process.pid).memory_bytes(memory) > memory
                    if is_too_large or (stop and stop.is_set()):
                        break
                    with suppress(TimeoutExpired):
                        process.wait(0.25)
            finally:
                process.kill()
                kill_group(process.pid)

    def with_own_paths(self, program: Program, text: str) -> str:
        """Rewrite a bot's output to name its original files rather than their copies."""
        text = _SDK_FRAME.sub("", text)
        if self.sandbox:  # Java repeats the options that the sandbox gave it.
            text = re.sub(r"(?m)^Picked up JAVA_TOOL_OPTIONS: .*\n?", "", text)
        if program.folder is None:
            return text
        source = Path(program.entry.source)
        home = source if program.entry.kind == "folder" else source.parent
        own = one_line(f"{home}{os.sep}") if home.parts else ""
        if self.sandbox:
            return text.replace(f'"{BOT_FOLDER}/', f'"{own}')
        return text.replace(f"{program.folder}{os.sep}", own)

    def explain(self, program: Program, fault: FaultRecord, decisions: int = 0) -> FaultRecord:
        """Add advice to the fault of a bot that had made that many decisions in its game."""
        advice = ""
        if fault.kind is FaultKind.TIMEOUT:
            if program.script and decisions < FIRST_TURN:
                advice = "Load models and tables in setup, which has its own clock"
        elif self.sandbox and program.folder:
            ending = "\n".join((fault.detail or fault.message).splitlines()[-8:])
            advice = next((text for sign, text in _WITHHELD.items() if re.search(sign, ending)), "")
            if "FileNotFoundError" in ending and not program.command:
                advice = advice.partition(". ")[0]  # The SDK has given the way out already.
        message = f"{fault.message.rstrip('.')}. {advice}" if advice else fault.message
        return fault._replace(message=message, detail=self.with_own_paths(program, fault.detail))

    def _launch(self, program: Program, module: str, socket: Path | None) -> Launch:
        """Run the program's own command, or else this module of the SDK."""
        python = python_in(program.environment) if program.environment else self.python
        search_path = [str(python.parent), *os.get_exec_path()]
        prefix = [] if self.sandbox else _dying_with_us()
        command = list(program.command)
        own = {"UPCARD_PARAMS": as_json(program.configured)} if command else {}
        if not command:
            command = [str(python), "-P", "-m", module, *self._client_arguments(program)]
        elif os.name == "nt" and program.folder:
            command[0] = find_program(command[0], program.folder, search_path)
        if program.adapter:
            command[:0] = [str(python), "-P", "-m", "upcard.adapters", *program.adapter, *prefix]
        if self.sandbox:
            environment = ONE_THREAD | self.sandbox.environment_for(program) | FOR_EVERY_BOT | own
            return Launch(self.sandbox.wrap(command, program, socket), None, environment, True)
        folder = None  # A single file runs where the user is, as `python mybot.py` would.
        if program.folder and (not program.is_loose or self.on_worker):
            folder = program.folder / program.working_folder
        environment = own_environment() | own | {"PATH": os.pathsep.join(search_path)}
        return Launch([*prefix, *command], folder, environment, False)

    def _client_arguments(self, program: Program) -> list[str]:
        if self.sandbox and program.folder:
            return program.client_arguments(BOT_FOLDER)
        # A single file seems to be in its original place, and so finds the data beside it.
        original = program.entry.source if program.is_loose else ""
        if self.on_worker and not os.path.exists(original):  # noqa: PTH110 - never raises
            original = ""
        return program.client_arguments(original=original)


def own_environment() -> dict[str, str]:
    """Return the environment of a bot outside the sandbox: ours, without any token."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("UPCARD_")}
    return {**ONE_THREAD, **inherited, **FOR_EVERY_BOT}


@cache
def _dying_with_us() -> list[str]:
    """Return a prefix that ends a command when the referee dies, if setpriv here can do so."""
    if not (setpriv := shutil.which("setpriv")):
        return []
    prefix = [setpriv, "--pdeathsig=KILL", "--"]
    tried = run([*prefix, setpriv, "--version"], capture_output=True)
    return [] if tried.returncode else prefix
