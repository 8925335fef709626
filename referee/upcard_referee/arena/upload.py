"""Send and receive a bot's files as a stream of pieces, which cannot hold links or devices."""

import asyncio
import os
import re
import sys
import zlib
from collections.abc import Awaitable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypeVar

from upcard.v1.arena_pb2 import SubmitRequest
from upcard_referee.arena.errors import BadRequestError, OverLimitError, StalledError
from upcard_referee.bots.files import files_to_upload, largest_files
from upcard_referee.limits import BOT_FOLDER_BYTES, KIB, MIB
from upcard_referee.records.game import Entry
from upcard_referee.text import one_line

T = TypeVar("T")

PIECE_BYTES = 256 * KIB
FILES = 5000
"""Folders count too."""
PATH_BYTES = 512
STALL_SECONDS = 60
_LONGEST_PART = 255
_PIECES = 4 * FILES


class UploadLimits(NamedTuple):
    sent: int = 32 * MIB
    """The most bytes as they are sent, which is compressed."""
    unpacked: int = 128 * MIB

    @staticmethod
    def of(mebibytes: int) -> "UploadLimits":
        """Return the limits under `--upload-limit`."""
        return UploadLimits(mebibytes * MIB, min(4 * mebibytes * MIB, BOT_FOLDER_BYTES))

    def check(self, *, files: int = 0, unpacked: int = 0, sent: int = 0) -> None:
        if files > FILES:
            over = f"{FILES:,} files and folders"
        elif unpacked > self.unpacked:
            over = f"{self.unpacked // MIB} MiB unpacked"
        elif sent > self.sent:
            over = f"{self.sent // MIB} MiB compressed"
        else:
            return
        raise OverLimitError(f"The bot is over the limit of {over}. Keep only what the bot needs.")


async def unless_stalled(step: Awaitable[T]) -> T:
    """Wait for one step of a transfer, but not for ever."""
    try:
        return await asyncio.wait_for(step, STALL_SECONDS)
    except TimeoutError:
        raise StalledError(f"Nothing moved for {STALL_SECONDS} s. Try again.") from None


def pieces(files: Mapping[str, Path], label: str = "") -> Iterator[SubmitRequest]:
    """Split files into pieces. The keys of `files` are their paths inside the bot's folder."""
    for name, path in files.items():
        with path.open("rb") as file:
            data = file.read(PIECE_BYTES)
            # Windows has no executable bit, so a program is also recognized by its first bytes.
            executable = bool(path.stat().st_mode & 0o100) or data.startswith((b"#!", b"\x7fELF"))
            yield SubmitRequest(
                path=name, executable=executable, data=zlib.compress(data), label=label
            )
            while data := file.read(PIECE_BYTES):
                yield SubmitRequest(data=zlib.compress(data))
    yield SubmitRequest(last=True)


def checked_files(bot: Entry, scratch: Path, limits: UploadLimits) -> dict[str, Path]:
    """Return the files to send for a bot. Raise at once if the arena would refuse them."""
    files = files_to_upload(bot, scratch)
    for name in files:
        checked_path(name)
    size = sum(path.stat().st_size for path in files.values())
    try:
        limits.check(files=len(files), unpacked=size)
        if size > limits.sent:
            limits.check(sent=sum(len(piece.data) for piece in pieces(files)))
    except OverLimitError as error:
        raise OverLimitError(f"{error} {largest_files(files)}") from None
    return files


def checked_path(name: str) -> PurePosixPath:
    parts = name.split("/")
    if one_line(name) != name or re.search(r"\\|^\w:" + "|:" * (sys.platform == "win32"), name):
        flaw = "has a backslash, a drive or a control character"
    elif any(part.strip(". ") == "" for part in parts):
        flaw = "does not stay inside the bot's folder"
    elif len(name.encode()) > PATH_BYTES or max(len(p.encode()) for p in parts) > _LONGEST_PART:
        flaw = "is too long"
    else:
        return PurePosixPath(name)
    raise BadRequestError(f"The path {name[:100]!a} {flaw}. Rename the file, or leave it out.")


class Unpacker:
    """Writes pieces into an empty folder, and refuses the first that breaks a rule."""

    def __init__(self, folder: Path, limits: UploadLimits) -> None:
        self._folder = folder
        self._limits = limits
        self.unpacked = 0
        self._sent = self._pieces = self._files = 0
        self._last: Path | None = None
        folder.chmod(0o755)  # A sandbox may run as another user.

    def add(self, piece: SubmitRequest) -> None:
        self._sent += len(piece.data)
        self._pieces += 1
        self._limits.check(sent=self._sent)
        if self._pieces > _PIECES:
            raise OverLimitError(f"The upload has over {_PIECES:,} pieces. Send larger ones.")
        data = _inflated(piece.data)
        self.unpacked += len(data)
        self._limits.check(unpacked=self.unpacked)
        if piece.path:
            self._begin(checked_path(piece.path), piece.executable)
        if self._last is None:
            raise BadRequestError("The upload's first piece has no path. Name the file.")
        with self._last.open("ab") as file:
            file.write(data)

    def _begin(self, path: PurePosixPath, executable: bool) -> None:
        folders = (self._folder / each for each in reversed(path.parents[:-1]))
        new_folders, self._last = [f for f in folders if not f.is_dir()], self._folder / path
        self._files += len(new_folders) + 1
        self._limits.check(files=self._files)
        try:
            for each in new_folders:
                each.mkdir()
                each.chmod(0o755)
            self._last.touch(exist_ok=False)
        except FileExistsError:
            raise BadRequestError(f"The upload has {str(path)!a} twice. Send it once.") from None
        self._last.chmod(0o755 if executable else 0o644)


def flush_to_disk(*paths: Path) -> None:
    for path in paths:
        if sys.platform == "win32" and path.is_dir():
            continue
        descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _inflated(data: bytes) -> bytes:
    inflater = zlib.decompressobj()
    try:
        plain = inflater.decompress(data, PIECE_BYTES + 1)
    except zlib.error:
        plain = b""
    if len(plain) > PIECE_BYTES:
        raise OverLimitError(f"A piece unpacks to over {PIECE_BYTES:,} bytes. Split it.")
    if data and (not inflater.eof or inflater.unused_data):
        raise BadRequestError("A piece of the upload is not in the zlib format. Send it again.")
    return plain
