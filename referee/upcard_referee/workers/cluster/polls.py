"""The messages that a run sends to its agents, with the bots' code in pieces that fit a task."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from upcard_referee import limits
from upcard_referee.bots.program import Program
from upcard_referee.settings.conditions import Conditions
from upcard_referee.settings.run_options import ExecutionOptions
from upcard_referee.workers.jobs import Assign, Cancel, Finish

BATCH_BYTES = 4 * limits.MIB


class Chunk(NamedTuple):
    path: str
    """The file's path, under a folder that is named by the bot's id."""
    mode: int
    content: bytes = b""
    link: str = ""
    is_folder: bool = False
    """Only an empty folder needs a chunk of its own."""


def batches(programs: Iterable[Program]) -> Iterator[list[Chunk]]:
    batch: list[Chunk] = []
    size = 0
    for program in programs:
        for chunk in _chunks(program):
            batch.append(chunk)
            size += len(chunk.content) + len(chunk.path)
            if size >= BATCH_BYTES:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch


def unpack(chunk: Chunk, folder: Path) -> None:
    """Append a chunk to its file. The chunks of a file must arrive in order."""
    path = folder / chunk.path
    for parent in reversed(Path(chunk.path).parents[:-1]):
        (folder / parent).mkdir(exist_ok=True)
        (folder / parent).chmod(0o755)  # A sandbox may run as another user.
    if chunk.link:
        path.symlink_to(chunk.link)
        return
    if chunk.is_folder:
        path.mkdir()
    else:
        with path.open("ab") as file:
            file.write(chunk.content)
    path.chmod(chunk.mode)


def _chunks(program: Program) -> Iterator[Chunk]:
    if program.folder is None:
        return
    for parent, folders, files in os.walk(program.folder):
        for path in (Path(parent, name) for name in folders + files):
            name = f"{program.entry.id}/{path.relative_to(program.folder).as_posix()}"
            if path.is_symlink():
                yield Chunk(name, 0, link=str(path.readlink()))
            elif path.is_dir() and not any(path.iterdir()):
                yield Chunk(name, 0o755, is_folder=True)
            elif path.is_file():
                mode = path.stat().st_mode & 0o777
                with path.open("rb") as file:
                    yield Chunk(name, mode, file.read(BATCH_BYTES))
                    while content := file.read(BATCH_BYTES):
                        yield Chunk(name, mode, content)


SILENCE_SECONDS = 30.0
"""After this long without a message, each side assumes that the other has died."""
BOTS_AT_ONCE = 8
"""How many bots one runner plays at a time."""


class AgentSetup(NamedTuple):
    """An agent's first order."""

    conditions: Conditions
    programs: Sequence[Program]
    options: ExecutionOptions
    """Of these, an agent uses `python`, `install` and `bot_output`."""
    commands: dict[str, str]
    """The commands that must be on the PATH, each with the name of a bot that needs it."""
    cores: int


class Prepare(NamedTuple):
    """Check the bots, whose code has all been sent, and then start the runners.

    An install may take minutes, so the run repeats this order until the answer is `done`.
    """


class Preparation(NamedTuple):
    """An agent's answer to `Prepare`."""

    notices: list[str]
    done: bool


class Poll(NamedTuple):
    """Orders for an agent, which answers with a list of reports."""

    orders: Sequence[AgentSetup | Chunk | Prepare | Assign | Cancel | Finish]
    seconds: float = 0.0
    """How long the agent collects reports before it answers."""


def runners_for(cores: int) -> int:
    """Return how many runners to start. Two slow bots keep two cores busy on one runner."""
    return max(1, cores // 2)
